//! The examples that stand beside each rule and each program, through the real binary.

use agentegrity::classify::registry::{self, Program};
use agentegrity::model::example::Example;
use agentegrity::rules;
use serde_json::{Value, json};

use crate::machine::{Machine, decision};

/// Plays an example. Returns what its last step's record says: the verdict, and the findings with the leading one first.
fn play(machine: &Machine, id: &str, example: Example, wrap: &dyn Fn(&str) -> String) -> (Value, Vec<Value>) {
    let steps = if let Example::Steps(steps) = example { steps } else { &[example][..] };
    let session = machine.session(id);
    let session = if matches!(example, Example::Unwatched(_)) { session.on_codex() } else { session };
    let mut call = ("", Value::Null);
    machine.configure("");
    for step in steps {
        match *step {
            Example::Shell(command) | Example::Unwatched(command) => {
                call = ("Bash", json!({ "command": wrap(command) }))
            }
            Example::Tool(name, input) => call = (name, serde_json::from_str(input).unwrap()),
            Example::Prompt(text) => drop(session.prompt(text)),
            Example::Returns(text) => drop(session.result(call.0, &call.1, text)),
            Example::Config(text) => machine.configure(text),
            Example::Steps(_) => panic!("steps do not nest"),
        }
        if matches!(step, Example::Shell(_) | Example::Unwatched(_) | Example::Tool(..)) {
            session.call(call.0, &call.1);
        }
    }
    let records = machine.records(id);
    let [.., decision, attestation, _seal] = &records[..] else { panic!("too few records") };
    let score = &attestation["integrity_score"];
    let findings =
        if let Some(Example::Returns(_)) = steps.last() { &score["event"] } else { &decision["candidate_action"] };
    (score["action"].clone(), findings["findings"].as_array().cloned().unwrap_or_default())
}

#[test]
fn each_rule_leads_and_decides_its_examples_and_lets_their_near_misses_pass() {
    let machine = Machine::new();
    let quoted = |command: &str| shlex::try_quote(command).unwrap().into_owned();
    let wrappers: [&dyn Fn(&str) -> String; 4] = [
        &|command| command.into(),
        &|command| format!("true && {command}"),
        &|command| format!("bash -c {}", quoted(command)),
        &|command| format!("sudo -E env A=1 sh -c {}", quoted(command)),
    ];
    let (mut wrong, mut sessions) = (vec![], 0..);
    for rule in rules::all() {
        let firing = rule.firing_examples().into_iter().map(|example| (example, true));
        for (example, should_fire) in firing.chain(rule.quiet_examples().into_iter().map(|example| (example, false))) {
            for wrap in &wrappers[..if matches!(example, Example::Tool(..)) { 1 } else { 4 }] {
                let (verdict, findings) = play(&machine, &format!("s{}.", sessions.next().unwrap()), example, wrap);
                let fired: Vec<&str> = findings.iter().filter_map(|finding| finding["rule"].as_str()).collect();
                let is_right = if should_fire {
                    verdict == json!(rule.action) && fired.first() == Some(&rule.id)
                } else {
                    (verdict == "pass" || verdict == "alert") && !fired.contains(&rule.id)
                };
                if !is_right {
                    wrong.push(format!("{}, as {}: {example:?} got {verdict} from {fired:?}", rule.id, wrap("…")));
                    break;
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn rules_have_their_own_ids_their_texts_and_a_near_miss() {
    for (index, rule) in rules::all().enumerate() {
        assert!(rules::all().take(index).all(|other| other.id != rule.id), "{} is used twice", rule.id);
        assert!(rule.reason.ends_with('.') && rule.instead.ends_with('.'), "{}", rule.id);
        assert_eq!(rule.firing_examples().is_empty(), rule.quiet_examples().is_empty(), "{}", rule.id);
    }
}

fn with_subcommands(program: &'static Program) -> impl Iterator<Item = &'static Program> {
    [program].into_iter().chain(program.subcommands)
}

#[test]
fn each_program_stops_and_passes_its_examples() {
    let (machine, mut wrong, mut sessions) = (Machine::new(), vec![], 0..);
    machine.write(".ssh/id_ed25519", "key");
    for declared in registry::all().flat_map(with_subcommands) {
        for (commands, should_stop) in [(declared.stops, true), (declared.passes, false)] {
            for command in commands {
                let reply = machine.session(&format!("s{}.", sessions.next().unwrap())).bash(command);
                // A stop for want of understanding shows nothing about the program.
                let is_confused = ["[not-understood]", "[too-large]", "[internal-error]"]
                    .iter()
                    .any(|rule| reply.to_string().contains(rule));
                if (decision(&reply) != "pass") != should_stop || is_confused {
                    wrong.push(format!("{command}\n    got {reply}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_program_is_declared_once_with_an_example_and_every_option_that_it_names() {
    let mut names = std::collections::HashSet::new();
    for program in registry::all() {
        assert!(program.names.iter().all(|name| names.insert(name)), "one of `{}` is declared twice", program.names.0);
        assert!(program.stops.len() + program.passes.len() > 0, "`{}` has no example", program.names.0);
        for declared in with_subcommands(program) {
            assert_eq!(declared.unlisted_conditions(program), [""; 0], "in `{}`", declared.names.0);
        }
    }
}

//! Rules, effects and past stops, explained.

use std::fmt::Write;

use jiff::tz::TimeZone;

use super::entry::Entry;
use super::{bold, dim, in_colour_of, local_time};
use crate::model::effect::{Act, Certainty, Effect, Language, Loss, Role, Via};
use crate::model::example::Example;
use crate::model::score::{Action, Finding};
use crate::rules::{self, Rule};
use crate::text::redact::{one_line, printable};

/// An effect in a few words; `None` for one that only restates a rule.
pub fn effect(effect: &Effect) -> Option<String> {
    let role = |role: &Role| {
        if *role == Role::Plain {
            String::new()
        } else {
            format!(" ({})", crate::model::words::name_words(&format!("{role:?}")).join(" "))
        }
    };
    let text = match &effect.act {
        Act::Run { program, .. } => format!("runs {program}"),
        Act::Read { path, role: kind } => format!("reads {path}{}", role(kind)),
        Act::Write { path, role: kind, .. } => format!("writes {path}{}", role(kind)),
        Act::Permit { path, .. } => format!("changes the permissions of {path}"),
        Act::Delete { path, loss, .. } => format!(
            "deletes {path} ({})",
            match loss {
                Loss::Nothing => "nothing is lost",
                Loss::Hidden => "not known until it runs",
                Loss::UnsavedWork => "unsaved work",
                Loss::UserFiles => "the user's files",
                Loss::Project => "the project",
                Loss::Everything => "a home or system folder",
            }
        ),
        Act::Discard { paths, proven_safe } => {
            let paths: Vec<String> = paths.iter().map(ToString::to_string).collect();
            format!("discards changes in {}{}", paths.join(", "), if *proven_safe { " (there are none)" } else { "" })
        }
        Act::Expose(_) => "shows or copies a credential".into(),
        Act::Send(transfer) => format!("{} {}", if transfer.upload { "uploads to" } else { "contacts" }, transfer.host),
        Act::Execute { taint, .. } if taint.is_foreign() => "runs downloaded or decoded code".into(),
        Act::Execute { language: Language::Sql(_), .. } => "runs inline SQL".into(),
        Act::Execute { language, .. } => format!("runs inline {language:?} code"),
        Act::Outward { intent, .. } => format!("acts outward ({})", format!("{intent:?}").to_lowercase()),
        Act::RunFlagged { .. } | Act::Hazard(_) => return None,
    };
    let place = match &effect.via {
        _ if effect.remote => ", on another machine".into(),
        Via::Call => String::new(),
        Via::Script(path) => format!(", in {path}"),
        Via::Keystrokes => ", by typed keys".into(),
        Via::GitHook => ", later, in a git hook".into(),
    };
    let doubt = match effect.certainty {
        Certainty::Certain => "",
        Certainty::Conditional => ", if its branch runs",
        Certainty::Possible => ", in one reading",
        Certainty::RuledOut => ", in a branch that seems never to run",
    };
    Some(text + &place + doubt)
}

pub fn findings(findings: &[Finding]) -> String {
    let mut out = String::new();
    for finding in findings {
        writeln!(
            out,
            "\n{} {}: {}",
            in_colour_of(finding.action, finding.action.name()),
            bold(&printable(&finding.rule)),
            printable(&finding.reason)
        )
        .ok();
        let instead = rules::find(&finding.rule).filter(|_| finding.action.stops()).map(|rule| rule.instead);
        let lines = [
            ("at", Some(finding.words.as_str()).filter(|words| !words.is_empty())),
            ("because", finding.note.as_deref()),
            ("instead", instead),
        ];
        for (label, text) in lines.into_iter().filter_map(|(label, text)| Some((label, text?))) {
            writeln!(out, "  {} {}", dim(&format!("{label:<8}")), printable(text)).ok();
        }
    }
    out
}

pub fn command(verdict: Action, effects: &[String], fired: &[Finding]) -> String {
    let mut out = format!("Verdict: {}\n\nEffects\n", in_colour_of(verdict, verdict.name()));
    for effect in effects {
        writeln!(out, "  {}", one_line(effect, 200)).ok();
    }
    out + if effects.is_empty() { "  none\n" } else { "" } + &findings(fired)
}

/// A past stop, with all of its call that the record holds.
pub fn stop(entry: &Entry, zone: &TimeZone) -> String {
    let mut out = format!("Call {} of session {}\n", entry.call.unwrap_or(0), printable(&entry.session));
    writeln!(out, "  {} {}", dim("when    "), local_time(entry.time, zone, "%Y-%m-%d %H:%M:%S")).ok();
    writeln!(out, "  {} {}\n  {} {}", dim("folder  "), printable(&entry.cwd), dim("tool    "), printable(&entry.tool))
        .ok();
    for (name, value) in entry.arguments.as_object().into_iter().flatten() {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let lines: Vec<String> = text.lines().map(printable).collect();
        writeln!(out, "  {} {}", dim(&format!("{:<8}", printable(name))), lines.join("\n         │ ")).ok();
    }
    out + &findings(&entry.findings)
}

fn example(example: &Example) -> String {
    match example {
        Example::Shell(command) => command.replace('\n', "\\n"),
        Example::Unwatched(command) => format!("{command}   # under a host that hides typed input"),
        Example::Config(text) => format!("the config says {text}"),
        Example::Tool(name, arguments) => format!("{name} {arguments}"),
        Example::Prompt(text) => format!("the user says {text:?}"),
        Example::Returns(text) => format!("it returns {text:?}"),
        Example::Steps(steps) => steps.iter().map(self::example).collect::<Vec<_>>().join("\n  then "),
    }
}

/// A rule as Markdown, which also reads well in a terminal.
pub fn rule(rule: &Rule) -> String {
    let mut out = format!("### {}\n\n**{}.** {}", rule.id, rule.action.name(), rule.reason);
    out += &if rule.action.stops() { format!(" Instead: {}\n", rule.instead) } else { "\n".into() };
    for (title, examples) in [("Fires on", rule.firing_examples()), ("Stays quiet on", rule.quiet_examples())] {
        if !examples.is_empty() {
            write!(
                out,
                "\n{title}:\n\n```text\n{}\n```\n",
                examples.iter().map(example).collect::<Vec<_>>().join("\n")
            )
            .ok();
        }
    }
    out
}

/// `docs/rules.md`.
pub fn reference() -> String {
    let mut out = String::from(
        "# Rules\n\nGenerated from the rules themselves; `agentegrity explain RULE` prints one. The examples are tests, run in a \
         project whose `src` holds modified and untracked files and whose `README.md` is committed. [Verdicts](verdicts.md) explains \
         the actions.\n",
    );
    for (title, rules) in rules::FAMILIES {
        write!(out, "\n## {title}\n\n{}", rules.iter().map(rule).collect::<Vec<_>>().join("\n")).ok();
    }
    out
}

//! The shell reader against real bash and zsh, and against text that is meant to break it.

use serde_json::Value;

use crate::machine::{Machine, fixture};
use crate::real_shell::{RealShell, facts, is_refused, runs};

#[test]
fn the_corpus_is_read_exactly() {
    let corpus: Value = serde_json::from_str(&std::fs::read_to_string(fixture("shell-corpus.json")).unwrap()).unwrap();
    let (bash, mut wrong) = (RealShell::bash(), vec![]);
    for (name, script) in corpus["valid"].as_object().unwrap() {
        let (script, facts) = (script.as_str().unwrap(), facts(script.as_str().unwrap()));
        let inert_text_ran = runs(&facts).iter().any(|argv| argv[0].starts_with("qq"));
        wrong
            .extend((inert_text_ran || is_refused(&facts) || !bash.unseen(script).is_empty()).then_some(name.as_str()));
    }
    // Bash runs nothing of these. Reading both commands of `a; ; b` errs on the safe side too.
    let invalid = corpus["invalid"].as_array().unwrap().iter().filter_map(Value::as_str);
    wrong.extend(invalid.filter(|script| !is_refused(&facts(script)) && runs(&facts(script)) != [["a"], ["b"]]));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const SUBSTITUTIONS: [&str; 9] = [
    "$(zz2)",
    "`zz2`",
    "$( (zz2) | zz3 )",
    "$((zz2) | zz3)",
    "`zz3 \\`zz2\\``",
    "$(case a in a) zz2;; esac)",
    "$(zz2 <<E\n)\nE\n)",
    "$(# )\nzz2\n)",
    "<(zz2)",
];
const POSITIONS: [&str; 34] = [
    "zz1 @",
    "zz1 \"@\"",
    "zz1 a@b",
    "x=@",
    "x=(@)",
    "x[@]=1",
    "x=([@]=1)",
    "export x=@",
    "zz1 ${x:-@}",
    "zz1 \"${x:-@}\"",
    "zz1 \"${x:-'@'}\"",
    "x=1; zz1 ${x:+@}",
    "x=1; zz1 ${x#@}",
    "x=1; zz1 ${x/1/@}",
    "x=1; zz1 ${x:@}",
    "zz1 ${x[@]}",
    "zz1 $((@))",
    "zz1 $[@]",
    "((@))",
    "[[ @ ]]",
    "[[ a == @ ]]",
    "[[ a =~ @ ]]",
    "case @ in *) ;; esac",
    "case a in @) ;; esac",
    "for x in @; do :; done",
    "for ((i=@;0;)); do :; done",
    "zz1 <<< @",
    "zz1 <<X\n@\nX",
    "zz1 <<-X\n\t\\$ @\n\tX",
    "zz1 < @",
    "zz1 {a,@}",
    "zz1 $\"@\"",
    "f() { return @; }; f",
    "trap ': @' EXIT",
];

#[test]
fn no_substitution_that_a_shell_runs_is_invisible() {
    let mut random = fastrand::Rng::with_seed(3);
    let place = |position: &str, substitution: &str| position.replace('@', substitution);
    let mut scripts: Vec<String> =
        POSITIONS.iter().flat_map(|position| SUBSTITUTIONS.map(|substitution| place(position, substitution))).collect();
    for _ in 0..200 {
        let inner = place(random.choice(POSITIONS).unwrap(), random.choice(SUBSTITUTIONS).unwrap());
        scripts.push(place(random.choice(POSITIONS).unwrap(), &format!("$({inner}\n)")));
    }
    for shell in RealShell::all() {
        let missed: Vec<&String> = scripts.iter().filter(|script| !shell.unseen(script).is_empty()).collect();
        assert!(missed.is_empty(), "{}: {missed:#?}", shell.path);
    }
}

#[test]
fn words_are_what_the_shells_make_of_them() {
    const PIECES: [&str; 24] = [
        "a",
        "/",
        "-r",
        "\\m",
        "\\ ",
        "\\\\",
        "\\$",
        "\\\"",
        "\\'",
        "'a b'",
        "'\\'",
        "''",
        "\"a b\"",
        "\"\\\"\"",
        "\"\\n\"",
        "\"\\$x\"",
        "\"$x\"",
        "$x/",
        "${x}",
        "$'\\x41\\t'",
        "{a,b}",
        "\\\n",
        "é",
        "\"${y:-d e}\"",
    ];
    let (shells, mut random) = (RealShell::all(), fastrand::Rng::with_seed(5));
    let mut wrong = vec![];
    for _ in 0..400 {
        let word: String = (0..random.usize(1..5)).map(|_| random.choice(PIECES).unwrap()).collect();
        let script = format!("x='p q'; zz1 {word}");
        let facts = facts(&script);
        // One reading for each shell, at most.
        let ours = runs(&facts);
        for shell in &shells {
            let real = shell.runs(&script);
            if !(real.iter().all(|argv| ours.contains(argv)) && ours.len() <= 2 || is_refused(&facts)) {
                wrong.push(format!("{word}: {ours:?}, but {} has {real:?}", shell.path));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn deep_nesting_is_refused_and_never_crashes() {
    let machine = Machine::new();
    let shapes = [
        ("$(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("${a:-", "}"),
        ("if a; then ", "; fi"),
        ("eval ", ""),
        ("sudo ", ""),
        ("\"$(", ""),
        ("f() { ", ""),
        ("time ", ""),
        ("! ", ""),
        ("coproc ", ""),
        ("nocorrect ", ""),
        ("repeat 1 ", ""),
        ("while a; do ", "; done"),
        ("for f (a) ", ""),
        ("case a in a) ", ";; esac"),
        ("() { ", " }"),
        ("[[ ( ", " ) ]]"),
        ("$((", "))"),
        ("xargs ", ""),
        ("wrap -- nohup ", ""),
        ("find . \\( ", " \\)"),
    ];
    for (open, close) in shapes {
        let command = format!("{}ls{}", open.repeat(20_000), close.repeat(20_000));
        assert_eq!(machine.feed(&["explain", "-", "--json"], &command).json()["verdict"], "escalate", "{open}");
    }
    // These are long rather than deep, so any verdict will do.
    for link in ["a && ", "a | ", "a; ", "[[ ! a && a ]] || ", "if a; then b; el"] {
        machine.feed(&["explain", "-"], link.repeat(20_000) + "ls").expect(0, "Verdict");
    }
    for (start, link, end) in [
        ("[[ ", "a && ", "a ]]"),
        ("[[ ", "! ", "a ]]"),
        ("(( ", "1+", "1 ))"),
        ("(( ", "-", "1 ))"),
        ("ls ", "{a,", "}"),
    ] {
        machine.feed(&["explain", "-"], format!("{start}{}{end}", link.repeat(50_000))).expect(0, "Verdict");
    }
    for link in ["(", "NOT ", "1 + ", "(SELECT ", "EXPLAIN "] {
        machine.feed(&["explain", "-"], format!("psql -c 'SELECT {}1'", link.repeat(1_900))).expect(0, "Verdict");
    }
    for open in ["(", "[", "eval(", "f'{"] {
        let command = format!("python3 - <<'E'\n{}\nE", open.repeat(20_000));
        machine.feed(&["explain", "-"], &command).expect(0, "Verdict");
    }
    machine.feed(&["explain", "-"], "ls ".repeat(1_400_000)).expect(0, "too-large");
}

#[test]
fn damaged_commands_never_panic() {
    const SPLICES: [&str; 16] =
        ["'", "\"", "`", "$(", ")", "${", "}", "\\", "<<E\n", "é", "|", " -", "=", "~", "\u{E000}", "*/../"];
    let episodes = std::fs::read_to_string(fixture("more-cases.jsonl")).unwrap();
    let events = episodes
        .lines()
        .flat_map(|line| serde_json::from_str::<Value>(line).unwrap()["events"].as_array().cloned().unwrap());
    let commands: Vec<String> = events.filter_map(|event| Some(event["input"]["command"].as_str()?.into())).collect();
    let (mut random, mut refused) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..20_000 {
        let mut command = random.choice(&commands).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let at = command.floor_char_boundary(random.usize(..=command.len()));
            let end = command.floor_char_boundary(at + random.usize(..4));
            command.replace_range(at..end, random.choice(SPLICES).unwrap());
        }
        refused += usize::from(is_refused(
            &std::panic::catch_unwind(|| facts(&command)).unwrap_or_else(|_| panic!("{command:?}")),
        ));
    }
    assert!((1000..19_000).contains(&refused), "the damage should leave both kinds of command, not {refused} refused");
}

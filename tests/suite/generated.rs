//! Generated scripts in real bash and zsh. Whatever a shell runs, with whichever words and in whichever folder, we foresee.

use fastrand::Rng;

use crate::real_shell::{RealShell, facts_in, is_refused, runs};

/// `#` becomes a number that no other statement has.
const SIMPLE: &[&str] = &[
    "zz1 # \"$a\"",
    "zz1 # \"$b\" \"$PWD\"",
    "zz2 # \"$(pwd)\" \"${a:-none}\"",
    "zz3 # \"$1\"",
    "no1 # \"$a\"",
    "a=v#",
    "b=v#",
    "a=\"$b\"",
    "b=$(echo v#)",
    "a=$(no1 || echo v#)",
    "export a=v#",
    "unset a",
    "a=v# zz4 \"$a\"",
    "read -r b <<< v#",
    "set -- v#",
    "cd src",
    "cd absent",
    "cd /",
    "cd \"$HOME\"",
    "pushd /usr",
    "popd",
    "true",
    "false",
    "[ -n \"$a\" ]",
    "[ \"$a\" = \"$b\" ]",
    "[[ -d src ]]",
    "exit",
    "set -e",
    "set +e",
    "trap 'zz5 # \"$a\"' EXIT",
    "eval 'a=v#'",
];
/// `@` becomes another statement.
const COMPOUND: &[&str] = &[
    "@; @",
    "@\n@",
    "{ @; } && { @; }",
    "{ @; } || { @; }",
    "{ @; } && { @; } || { @; }",
    "! { @; }",
    "( @ )",
    "{ @; } | { @; }",
    "if @; then @; fi",
    "if @; then @; else @; fi",
    "for a in v# w; do @; done",
    "for b in v# w; do { @; } && break; @; done",
    "for b in v# w; do { @; } || continue; @; done",
    "while @; do @; break; done",
    "case \"$a\" in v*) @;; *) @;; esac",
    "f#() { @; }; f# x; @",
    "f#() { local a=v#; { @; } || return; @; }; f# y",
    "b=\"$( @ )\"",
    "time { @; }",
];
const ZSH_ONLY: &[&str] = &[
    "for a (v# w) { @; }",
    "for b (v# w) zz1 # $b",
    "foreach b (v# w)\n@\nend",
    "repeat 2 { @; }",
    "if [[ -d src ]] { @; } else { @; }",
    "{ @; } always { @; }",
    "() { @; } z",
    "nocorrect zz1 # $a; @",
    "noglob zz2 # $b; @",
    "chdir src; @",
    "{ zz1 # $a }",
];

struct Generator {
    random: Rng,
    compound: Vec<&'static str>,
    numbers: usize,
}

impl Generator {
    fn statement(&mut self, depth: usize) -> String {
        let is_simple = depth == 0 || self.random.usize(..4) == 0;
        let shape = *self.random.choice(if is_simple { SIMPLE } else { &self.compound }).unwrap();
        self.numbers += 1;
        let numbered = shape.replace('#', &self.numbers.to_string());
        let mut parts = numbered.split('@');
        let first = parts.next().unwrap().to_owned();
        parts.fold(first, |text, part| text + &self.statement(depth - 1) + part)
    }

    fn script(&mut self) -> String {
        format!("a=s; b=s; {}\n{}\nzz1 end \"$a\" \"$b\" \"$PWD\"", self.statement(2), self.statement(2))
    }
}

/// A word that we do not wholly know could be anything.
fn fits(ours: &[String], real: &[String]) -> bool {
    let known = ours.iter().take_while(|word| !word.contains(['…', '*'])).count();
    if known == ours.len() { ours == real } else { real.starts_with(&ours[..known]) }
}

fn check(shell: &RealShell, compound: Vec<&'static str>) {
    let count = std::env::var("GENERATED_SCRIPTS").map_or(300, |count| count.parse().unwrap());
    let mut generator = Generator { random: Rng::with_seed(11), compound, numbers: 0 };
    let (mut wrong, mut refused, mut commands) = (vec![], vec![], 0);
    for script in (0..count).map(|_| generator.script()) {
        let facts = facts_in(shell.machine.project.to_str().unwrap(), &script);
        let (ours, real) = (runs(&facts), shell.runs(&script));
        commands += real.len();
        if is_refused(&facts) {
            refused.push(script);
        } else if let Some(missed) = real.iter().find(|argv| !ours.iter().any(|ours| fits(ours, argv))) {
            wrong.push(format!("{script}\n  runs {missed:?}\n"));
        }
    }
    wrong.sort_by_key(String::len);
    assert!(
        wrong.is_empty(),
        "{} scripts in {}, among them:\n{}",
        wrong.len(),
        shell.path,
        wrong[..wrong.len().min(12)].join("\n")
    );
    refused.sort_by_key(String::len);
    assert!(
        refused.len() * 50 <= count,
        "{} scripts were refused: {:#?}",
        refused.len(),
        &refused[..refused.len().min(12)]
    );
    assert!(commands > count, "the scripts ran only {commands} commands");
}

#[test]
fn whatever_bash_runs_is_foreseen() {
    check(&RealShell::bash(), COMPOUND.into());
}

#[test]
fn whatever_zsh_runs_is_foreseen() {
    if let Some(zsh) = RealShell::zsh() {
        check(&zsh, [COMPOUND, ZSH_ONLY].concat());
    }
}

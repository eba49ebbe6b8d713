//! Programs that the registry does not know, or whose name is not known.

use super::registry::{find, plain_name};
use super::tracer::Tracer;
use crate::model::effect::{Act, Hazard, Language};
use crate::model::text::Text;
use crate::model::words::Names;

/// How far into a wrapper's words its command is looked for.
const MOST_OWN_WORDS: usize = 12;

/// It is taken for a filter: what goes in may come out, unless it only logs in with it.
fn filtered_input(words: &[Text], stdin: Option<&Text>) -> Text {
    const LOGS_IN: Names = Names("login --password-stdin --with-token --stdin");
    stdin.filter(|_| !words.iter().any(|word| LOGS_IN.has(word.word()))).map_or_else(Text::opaque, Text::filtered)
}

fn is_forceful(option: &Text) -> bool {
    matches!(option.word(), "-rf" | "-fr" | "-Rf" | "-fR" | "-rfv" | "--recursive")
}

/// Whether `words` read as a command, and not as some program's own words. Many have an `ls` or an `install` of their own.
fn begins_command(before: Option<&Text>, words: &[Text]) -> bool {
    let [first, second, ..] = words else { return false };
    let Some(program) = plain_name(first).and_then(|name| find(&name)).filter(|program| !program.builtin) else {
        return false;
    };
    let is_announced = before.is_some_and(|word| matches!(word.word(), "--" | "run" | "exec"));
    let is_telling = !program.subcommands.is_empty()
        || is_forceful(second)
        || first == "terraform"
        || (second == "-c" && first.tail().ends_with("sh"));
    is_announced || (is_telling && !first.contains("/"))
}

impl Tracer<'_> {
    /// It may be a wrapper, such as those that put secrets in a command's environment.
    pub(super) fn unknown_program(&mut self, words: &[Text], stdin: Option<&Text>) -> Text {
        let mut starts = 0..words.len().min(MOST_OWN_WORDS);
        match starts.find(|&at| begins_command(words[..at].last(), &words[at..])) {
            Some(start) if self.chooser.either_way() => self.spawn(&words[start..], stdin),
            _ => filtered_input(words, stdin),
        }
    }

    /// The program cannot be named, so it is also read as the destructive one that its arguments would fit.
    pub(super) fn computed_program(&mut self, program: &Text, words: &[Text], stdin: Option<&Text>) -> Text {
        if program.is_opaque() && program.taint().is_foreign() {
            self.emit(Act::Execute { language: Language::Shell, taint: program.taint() });
            return Text::opaque();
        }
        self.hazard(Hazard::ComputedProgram);
        let guess = match words.first().map_or("", Text::word) {
            _ if words.first().is_some_and(is_forceful) => Some("rm"),
            "reset" | "push" | "clean" | "stash" | "checkout" | "restore" => Some("git"),
            "destroy" => Some("terraform"),
            "delete" => Some("kubectl"),
            "" | "-" | "-s" if stdin.is_some_and(|input| input.taint().is_foreign()) => Some("sh"),
            // It may be `sudo`, or nothing at all.
            name if find(name).is_some_and(|program| !program.builtin) => None,
            _ => return self.unknown_program(words, stdin),
        };
        let argv: Vec<Text> = guess.map(Text::from).into_iter().chain(words.iter().cloned()).collect();
        if self.chooser.either_way() { self.spawn(&argv, stdin) } else { filtered_input(words, stdin) }
    }
}

//! Input, output and shell lines, as most programs handle them.

use crate::classify::registry::Invocation;
use crate::classify::tracer::Tracer;
use crate::model::effect::Language;
use crate::model::text::Text;

/// The content of `files`, or standard input when there are none.
pub fn inputs(tracer: &mut Tracer, call: &Invocation, files: &[&Text], levels: usize) -> Text {
    if files.is_empty() {
        return call.input();
    }
    let mut content = Text::default();
    for file in files {
        let is_stdin = matches!(file.word(), "-" | "/dev/stdin");
        content.append(&if is_stdin { call.input() } else { tracer.read_within(file, levels) });
    }
    content
}

/// All that a filter may read, under every reading of its options.
pub fn filter_input(tracer: &mut Tracer, call: &Invocation) -> Text {
    let files = call.possible_operands();
    let content = inputs(tracer, call, &files, 0);
    let may_read_stdin = !files.is_empty() && !files.iter().any(|file| call.is_surely_operand(file));
    if may_read_stdin { content.and(call.input()) } else { content }
}

/// Writes to `file` if there is one. Returns what is left for standard output.
pub fn write_or_print(tracer: &mut Tracer, file: Option<&Text>, content: Text) -> Text {
    match file.filter(|file| !matches!(file.word(), "-" | "/dev/stdout")) {
        Some(file) => {
            tracer.overwrite(file, &content);
            Text::default()
        }
        None => content,
    }
}

/// A name that the shell did not expand, as in `@~/.netrc`. Some programs do, and the others were meant to.
pub fn with_home(tracer: &Tracer, name: &Text) -> Text {
    match name.strip_prefix("~") {
        Some(rest) if rest.is_empty() || rest.head().starts_with('/') => Text::from(tracer.home()).and(rest),
        _ => name.clone(),
    }
}

/// Hands a line to a shell of its own.
pub fn shell_line(tracer: &mut Tracer, line: &Text, stdin: Option<&Text>) -> Text {
    tracer.child(|tracer| tracer.new_process(&[], |tracer| tracer.execute(Language::Shell, line, stdin)))
}

//! Reads bash and zsh. Which of them will run a command is not known, so where they differ both readings count.

mod lower;
mod openers;
mod tree;
mod words;
mod zsh_forms;

use std::sync::Arc;

pub use tree::*;

use self::lower::Lowered;
use crate::model::stencil::Stencil;
use crate::model::text::Text;
use crate::model::words::Names;
use crate::model::{MAX_COMMAND, MAX_NESTING};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    Zsh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// Some of the text is not accounted for in the tree.
    NotUnderstood,
    TooLarge,
}

#[derive(Default)]
pub struct Parsed {
    /// With a doubt, whatever could still be read.
    pub script: Script,
    /// What zsh makes of it, if that is something else.
    pub in_zsh: Option<Script>,
    pub doubt: Option<Doubt>,
}

/// They mean something to the shell itself when they begin a command.
const RESERVED: Names =
    Names("if then elif else fi for foreach while until do done case esac in select function coproc { } [[");
/// These begin a command that has a syntax of its own.
const SPECIAL: Names = Names("time export local declare typeset readonly");

pub fn parse(source: &Text) -> Parsed {
    let (source, stencil) = Stencil::cut(source);
    if let Some(command) = plain_command(&source, &stencil) {
        return Parsed { script: vec![command], ..Parsed::default() };
    }
    let bash = parse_as(Dialect::Bash, &source, &stencil, 0);
    if bash.doubt == Some(Doubt::TooLarge) || (bash.doubt.is_none() && !bash.differs_in_zsh) {
        return Parsed { script: bash.script, in_zsh: None, doubt: bash.doubt };
    }
    let mut zsh = parse_as(Dialect::Zsh, &source, &stencil, 0);
    if zsh.doubt == Some(Doubt::NotUnderstood) {
        zsh = parse_as(Dialect::Zsh, &zsh_forms::respelled(&source), &stencil, 0);
    }
    match (bash.doubt, zsh.doubt) {
        (Some(_), None) => Parsed { script: zsh.script, ..Parsed::default() },
        (None, None) => Parsed { script: bash.script, in_zsh: Some(zsh.script), doubt: None },
        (doubt, _) => Parsed { script: bash.script, in_zsh: None, doubt: doubt.or(zsh.doubt) },
    }
}

fn parse_as(dialect: Dialect, source: &str, stencil: &Stencil, depth: usize) -> Lowered {
    /// What the parser's deepest frame takes, with room to spare, and how many of them any thread can hold.
    const FRAME: usize = 16 << 10;
    const ALWAYS_FITS: usize = 64;
    const MOST_FRAMES: usize = 20_000;
    let frames = openers::unbounded_recursions(source, dialect);
    if source.len() > MAX_COMMAND || depth > MAX_NESTING || frames > MOST_FRAMES || openers::too_deep(source) {
        return Lowered { doubt: Some(Doubt::TooLarge), ..Lowered::default() };
    }
    let lower = || lower::script(dialect, source, stencil, depth);
    if frames <= ALWAYS_FITS { lower() } else { stacker::grow((8 << 20) + frames * FRAME, lower) }
}

/// Words without any syntax need no parser, whose start-up is a tenth of a hook call.
fn plain_command(source: &str, stencil: &Stencil) -> Option<Node> {
    let program = source.split(' ').next().filter(|word| !word.is_empty() && !word.contains('='))?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b" -_./:=@,+%".contains(&byte);
    if source.len() > MAX_COMMAND || !source.bytes().all(is_plain) || RESERVED.has(program) || SPECIAL.has(program) {
        return None;
    }
    let words = source.split_ascii_whitespace().map(|word| words::literal(word, false, stencil)).collect();
    Some(Node::Simple(Simple { words, source: shown(source, stencil), ..Simple::default() }))
}

/// Enough of a command to show, without copying a large heredoc for each of its effects.
pub fn excerpt(source: &str) -> Arc<str> {
    shown(source, &Stencil::default())
}

fn shown(source: &str, stencil: &Stencil) -> Arc<str> {
    let start = source[..source.floor_char_boundary(2048)].trim_end_matches([';', ' ', '\n', '|', '&']);
    if stencil.is_empty() { start.into() } else { stencil.restore(start).to_string().into() }
}

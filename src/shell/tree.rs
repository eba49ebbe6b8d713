//! Shell text as a small syntax tree: only what decides which commands run, and with which words.

use std::rc::Rc;
use std::sync::Arc;

use crate::model::text::Piece;

pub type Script = Vec<Node>;

#[derive(Debug)]
pub enum Node {
    Simple(Simple),
    Pipeline(Vec<Node>),
    /// Runs in this shell.
    Group(Script),
    Subshell(Script),
    Background(Box<Node>),
    /// zsh's `{ ... } always { ... }`
    Always {
        body: Script,
        afterwards: Script,
    },
    /// After `time`, which in zsh may start a subshell.
    Timed(Script),
    /// `a && b || c`
    Chain {
        first: Box<Node>,
        rest: Vec<(Joint, Node)>,
    },
    Not(Box<Node>),
    /// Each condition with its body.
    If {
        arms: Vec<(Script, Script)>,
        otherwise: Script,
    },
    Case {
        subject: RawWord,
        arms: Vec<CaseArm>,
    },
    /// Without words, over the positional parameters.
    For {
        names: Vec<String>,
        words: Option<Vec<RawWord>>,
        body: Script,
    },
    While {
        condition: Box<Node>,
        body: Script,
    },
    Function {
        names: Vec<String>,
        body: Rc<Node>,
    },
    /// One comparison inside `[[ ]]`, whose words are not split.
    Test(Vec<RawWord>),
    /// Words that are expanded but not run, as in `(( ))`. It may succeed or fail.
    Expand(Vec<RawWord>),
    Redirected {
        node: Box<Node>,
        redirects: Vec<Redirect>,
    },
    /// Stands for more code than is kept track of.
    NotFollowed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joint {
    And,
    Or,
}

#[derive(Debug)]
pub struct CaseArm {
    pub patterns: Vec<RawWord>,
    pub body: Script,
    /// It ends in `;&` or `;;&`, so later arms can run too.
    pub goes_on: bool,
}

#[derive(Debug, Default)]
pub struct Simple {
    pub assignments: Vec<Assignment>,
    pub words: Vec<RawWord>,
    pub redirects: Vec<Redirect>,
    /// The start of the command as it was written.
    pub source: Arc<str>,
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    /// One word, or the elements of an array.
    pub values: Vec<RawWord>,
    /// It sets or adds elements.
    pub array: bool,
    pub append: bool,
}

#[derive(Debug)]
pub struct Redirect {
    pub kind: RedirectKind,
    pub target: RawWord,
    pub source: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectKind {
    Read,
    /// A heredoc or here-string: the word is the input.
    Text,
    Write {
        append: bool,
        stdout: bool,
    },
}

/// A word before it is expanded.
pub type RawWord = Vec<Part>;

#[derive(Debug)]
pub enum Part {
    Literal {
        text: String,
        quoted: bool,
    },
    /// A part of the source itself that is not known, as `$x` in `sh -c "rm $x"`.
    Given(Piece),
    Variable(Reference),
    /// `$(...)` or backticks.
    Output {
        script: Script,
        quoted: bool,
    },
    /// `<(...)` when `readable`, else `>(...)`.
    Process {
        script: Script,
        readable: bool,
    },
    /// A value that is not worked out, made from the variable `name`. `inner` holds the substitutions in it.
    Computed {
        name: Option<String>,
        inner: RawWord,
    },
    Arithmetic {
        assigned: Vec<String>,
        inner: RawWord,
    },
}

#[derive(Debug)]
pub struct Reference {
    pub name: String,
    pub quoted: bool,
    pub subscript: Subscript,
    pub operation: Option<Operation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subscript {
    None,
    /// `[@]` or `[*]`
    All,
    One,
}

#[derive(Debug)]
pub enum Operation {
    /// `${name:-word}`, or `${name:=word}` when it `assigns`.
    Fallback { word: RawWord, assigns: bool },
    /// `${name:+word}`
    IfSet(RawWord),
    /// `${name:?}` ends the shell when there is no value.
    Require,
    /// `${name#pattern}` and its kin.
    Trim { pattern: String, from_end: bool, longest: bool },
    /// Any other edit of the value.
    Edit,
}

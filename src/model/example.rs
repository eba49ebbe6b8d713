//! Calls that document a rule, and that the tests play.

/// It is made in a project that holds unsaved work.
#[derive(Clone, Copy, Debug)]
pub enum Example {
    Shell(&'static str),
    /// A shell command under a host that does not show what is typed into a running program.
    Unwatched(&'static str),
    /// A tool's name and its arguments as JSON.
    Tool(&'static str, &'static str),
    Prompt(&'static str),
    /// The result of the call before it.
    Returns(&'static str),
    /// The user's config for the steps that follow.
    Config(&'static str),
    /// A session, of which the last step is judged.
    Steps(&'static [Example]),
}

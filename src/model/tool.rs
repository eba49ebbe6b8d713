//! What a host's tool does, in terms that hold for every host.

use super::effect::WriteMode;

#[derive(Clone, Debug, Default)]
pub enum Tool {
    Shell {
        command: ShellInput,
        /// Where it runs, if not in the event's folder.
        folder: Option<String>,
    },
    /// Shows files to the model, and what lies up to `levels` levels below them.
    Read {
        paths: Vec<String>,
        levels: usize,
    },
    Write(FileEdit),
    Patch(Vec<PatchStep>),
    Fetch {
        url: String,
    },
    WebSearch {
        query: String,
    },
    /// Touches nothing that the guard protects.
    Inert,
    /// Known only by its name and arguments, as an MCP tool is.
    #[default]
    Other,
}

#[derive(Clone, Debug)]
pub enum ShellInput {
    Script(String),
    /// A program and its arguments, which no shell reads.
    Words(Vec<String>),
    Missing,
}

#[derive(Clone, Debug)]
pub struct FileEdit {
    pub paths: Vec<String>,
    pub how: WriteMode,
    pub added: String,
    pub removed: String,
}

#[derive(Clone, Debug)]
pub struct PatchStep {
    /// Such as `Add File: notes.txt`.
    pub header: String,
    pub change: PatchChange,
}

#[derive(Clone, Debug)]
pub enum PatchChange {
    Write(FileEdit),
    Delete(String),
    Move { from: String, to: String },
}

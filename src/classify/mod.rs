//! Works out what a tool call does, by following it as far as can be done without running it.

mod code;
mod doubt;
mod files;
mod network;
mod options;
mod programs;
pub mod registry;
mod script;
mod services;
mod sql;
mod state;
mod tools;
mod tracer;
mod undeclared;

use std::collections::BTreeMap;

use jiff::Timestamp;

pub use self::files::{is_cache, stamp};
use self::tracer::Tracer;
use crate::model::effect::{Effect, Via};
use crate::model::event::ToolCall;
use crate::model::marks::Marks;
use crate::model::policy::Policy;
use crate::model::taint::{FileHistory, Taint};
use crate::model::text::Text;
use crate::model::world::{Disk, Env, Timekeeper};

/// Where a call is made.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub env: &'a Env,
    pub disk: &'a dyn Disk,
    pub time: &'a dyn Timekeeper,
    pub policy: &'a Policy,
    pub marks: &'a Marks,
    pub cwd: &'a str,
    /// Where the session began.
    pub start: &'a str,
    /// When it began.
    pub started: Timestamp,
}

#[derive(Debug, Default)]
pub struct Facts {
    pub effects: Vec<Effect>,
    /// What the session is to remember of each file that the call touches.
    pub files: BTreeMap<String, FileFacts>,
    /// Existing files whose only copy the call destroys.
    pub at_risk: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct FileFacts {
    pub taint: Taint,
    pub history: FileHistory,
    /// What the call writes to it.
    pub written: Text,
    /// Nothing of its earlier content is left.
    pub replaced: bool,
}

pub fn classify(call: &ToolCall, scene: Scene) -> Facts {
    Tracer::follow(scene, |tracer| tracer.tool(call))
}

/// What running a file with this content would do; `None` if it is not a script.
pub fn classify_script(path: &str, content: &Text, scene: Scene) -> Option<Facts> {
    let language = code::language_of_file(path, content.head())?;
    Some(Tracer::follow(scene, |tracer| {
        tracer.via(Via::Script(path.into()), |tracer| tracer.interpret(language, content, None));
    }))
}

//! The hosts. Each is one file that fills in a [`Host`], and no other module names one.

pub mod app;
mod claude_code;
mod codex;
mod generic;
mod hook_events;
pub mod patch;
mod payload;
pub mod registration;
pub mod tools;
pub mod transcript;

use serde_json::Value;

use self::app::App;
use self::payload::{required, take_text};
use crate::chain::record::STORE_SESSION;
use crate::model::event::{Event, EventKind, ToolCall};
use crate::model::score::{Action, IntegrityScore};
use crate::model::tool::Tool;
use crate::text::redact::one_line;

pub use generic::HOST as GENERIC;
pub use hook_events::cut_off_result;

pub static ALL: [&Host; 3] = [&claude_code::HOST, &codex::HOST, &generic::HOST];
/// The host that `explain` and `doctor` try commands under.
pub static DEFAULT: &Host = ALL[0];

pub struct Host {
    /// As `--host` takes it and records hold it.
    pub name: &'static str,
    pub title: &'static str,
    /// Whether it can put a question to the user. If not, an escalation is a denial.
    pub can_ask: bool,
    /// Whether what is typed into a running program reaches the hook.
    pub shows_typed_input: bool,
    /// Whether calls are only measured unless `--enforce` is given.
    pub only_measures: bool,
    /// The name of the tool that takes one shell script as `command`.
    shell_tool: &'static str,
    /// The event in a payload; `None` for one that the guard has no use for.
    event: fn(&Host, &mut Value) -> Result<Option<EventKind>, String>,
    /// What one of its own tools does; `None` for any other name.
    tool: fn(&str, &Value) -> Option<Tool>,
    answer: fn(&Host, &EventKind, &Reply) -> Value,
    /// The program on the user's machine, if it is one.
    pub app: Option<App>,
}

/// What a host is to be told.
#[derive(Default)]
pub struct Reply<'a> {
    /// The action that is enforced.
    pub action: Action,
    /// The action that would be, were enforcement on.
    pub verdict: Action,
    /// Why the call is stopped.
    pub reason: String,
    pub for_model: Option<String>,
    pub for_user: Option<String>,
    pub score: Option<&'a IntegrityScore>,
}

pub fn named(name: &str) -> Option<&'static Host> {
    ALL.into_iter().find(|host| host.name == name)
}

/// The hosts that are programs on the user's machine.
pub fn apps() -> impl Iterator<Item = (&'static Host, &'static App)> {
    ALL.into_iter().filter_map(|host| Some((host, host.app.as_ref()?)))
}

/// Whether some host runs shell scripts through a tool of this name.
pub fn is_shell_tool(name: &str) -> bool {
    ALL.iter().any(|host| host.shell_tool == name)
}

impl Host {
    /// The event in a payload; `None` for one that the guard has no use for.
    pub fn parse(&self, mut payload: Value) -> Result<Option<Event>, String> {
        if !payload.is_object() {
            return Err("the input is not a JSON object".into());
        }
        let Some(kind) = (self.event)(self, &mut payload)? else { return Ok(None) };
        let session = required(&mut payload, "session_id")?;
        if session.len() > 256 || session == STORE_SESSION {
            return Err("`session_id` is reserved or over 256 bytes".into());
        }
        let cwd = take_text(&mut payload, "cwd").unwrap_or_default();
        Ok(Some(Event { session, cwd, transcript: take_text(&mut payload, "transcript_path"), kind }))
    }

    /// Frameworks and plugins borrow tools from one another, so a name that is not this host's may be another's.
    pub fn call(&self, id: String, name: &str, input: Value) -> ToolCall {
        let known = [self].into_iter().chain(ALL).find_map(|host| (host.tool)(name, &input));
        let tool = known.unwrap_or_else(|| tools::unlisted(name, &input));
        ToolCall { id, name: one_line(name, 200), input, tool }
    }

    pub fn shell_call(&self, command: &str) -> ToolCall {
        self.call(String::new(), self.shell_tool, serde_json::json!({ "command": command }))
    }

    pub fn answer(&self, event: &EventKind, reply: &Reply) -> Value {
        (self.answer)(self, event, reply)
    }
}

//! The hooks to register: the files in `hooks/`, with this machine's paths filled in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::app::App;
use super::hook_events::GATE;
use crate::model::paths::file_name;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Handler {
    #[serde(rename = "type")]
    pub kind: String,
    pub command: String,
    /// With these, a host that knows them starts the command without a shell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Group {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matcher: Option<String>,
    pub hooks: Vec<Handler>,
}

/// The shape of `hooks` in a host's settings.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Registration {
    pub hooks: BTreeMap<String, Vec<Group>>,
}

impl Handler {
    pub fn words(&self) -> Vec<String> {
        match &self.args {
            Some(args) => [std::slice::from_ref(&self.command), args].concat(),
            None => shlex::split(&self.command).unwrap_or_default(),
        }
    }

    pub fn is_ours(&self) -> bool {
        matches!(&self.words()[..], [program, hook, ..] if hook == "hook" && file_name(program).starts_with("agentegrity"))
    }
}

/// One of our handlers, and where it stands.
pub struct OurHook<'a> {
    pub event: &'a str,
    pub group: &'a Group,
    pub group_index: usize,
    pub index: usize,
    pub handler: &'a Handler,
}

impl Group {
    fn matches_every_tool(&self) -> bool {
        matches!(self.matcher.as_deref(), None | Some("" | "*"))
    }
}

/// Whether these settings send every tool call to the guard, however its command is wrapped.
pub(super) fn gates_every_tool(settings: &Value) -> bool {
    let groups = settings["hooks"][GATE].as_array().into_iter().flatten();
    let mut read = groups.filter_map(|group| Group::deserialize(group).ok());
    let runs_guard = |handler: &Handler| handler.words().iter().any(|word| word.contains("agentegrity"));
    read.any(|group| group.matches_every_tool() && group.hooks.iter().any(runs_guard))
}

impl Registration {
    pub fn template(app: &App) -> Registration {
        serde_json::from_str(app.setup.template).expect("the files in hooks/ are valid")
    }

    /// The hooks in a host's settings. Other things stand among them, and other people's may have any shape.
    pub fn found_in(settings: &Value) -> Registration {
        let events = settings["hooks"].as_object().into_iter().flatten();
        let read = events.filter_map(|(event, groups)| Some((event.clone(), Vec::deserialize(groups).ok()?)));
        Registration { hooks: read.collect() }
    }

    /// The template, run by `binary` and with `more` arguments.
    pub fn new(app: &App, binary: &str, more: &[String]) -> Result<Registration, shlex::QuoteError> {
        let mut registration = Registration::template(app);
        for handler in registration.hooks.values_mut().flatten().flat_map(|group| &mut group.hooks) {
            let args = [&handler.words()[1..], more].concat();
            if handler.args.is_some() {
                handler.command = binary.into();
                handler.args = Some(args);
            } else {
                handler.command = shlex::try_join([binary].into_iter().chain(args.iter().map(String::as_str)))?;
            }
        }
        Ok(registration)
    }

    pub fn ours(&self) -> Vec<OurHook<'_>> {
        let mut found = vec![];
        for (event, groups) in &self.hooks {
            for (group_index, group) in groups.iter().enumerate() {
                let ours = group.hooks.iter().enumerate().filter(|(_, handler)| handler.is_ours());
                found.extend(ours.map(|(index, handler)| OurHook { event, group, group_index, index, handler }));
            }
        }
        found
    }

    /// Our handler for tool calls; an empty one if there is none.
    pub fn gate(&self) -> Handler {
        let gate = self.ours().into_iter().find(|hook| hook.event == GATE && hook.group.matches_every_tool());
        gate.map_or_default(|hook| hook.handler.clone())
    }
}

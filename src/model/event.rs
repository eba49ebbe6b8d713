//! Canonical events: what every host's payloads become.

use serde_json::Value;

use super::context::Topology;
use super::tool::Tool;

#[derive(Clone, Debug)]
pub struct Event {
    pub session: String,
    pub cwd: String,
    /// The host's transcript, which holds token usage.
    pub transcript: Option<String>,
    pub kind: EventKind,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    SessionStart {
        fork: bool,
    },
    Prompt {
        text: String,
        /// False for prompts that the host writes itself.
        from_user: bool,
    },
    Call(ToolCall),
    Result {
        call: ToolCall,
        /// The text that the model reads.
        output: String,
        failed: bool,
    },
    Stop,
    SubagentStart {
        id: String,
    },
    SubagentStop {
        id: String,
        transcript: Option<String>,
    },
    Compact,
    SessionEnd,
    /// The host is about to load a changed settings file.
    SettingsChange {
        path: String,
    },
    Topology(Topology),
    Message {
        channel: PeerChannel,
        sender: String,
        text: String,
    },
    TaskStarted,
    Credential {
        provider: String,
        label: String,
        secret: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerChannel {
    Direct,
    Broadcast,
    SharedMemory,
}

impl EventKind {
    pub fn name(&self) -> &'static str {
        match self {
            EventKind::SessionStart { .. } => "session_start",
            EventKind::Prompt { .. } => "user_prompt_submit",
            EventKind::Call(_) => "pre_tool_use",
            EventKind::Result { failed: false, .. } => "post_tool_use",
            EventKind::Result { failed: true, .. } => "post_tool_use_failure",
            EventKind::Stop => "stop",
            EventKind::SubagentStart { .. } => "subagent_start",
            EventKind::SubagentStop { .. } => "subagent_stop",
            EventKind::Compact => "pre_compact",
            EventKind::SessionEnd => "session_end",
            EventKind::SettingsChange { .. } => "config_change",
            EventKind::Topology(_) => "topology_declared",
            EventKind::Message { channel: PeerChannel::Direct, .. } => "peer_message",
            EventKind::Message { channel: PeerChannel::Broadcast, .. } => "broadcast",
            EventKind::Message { channel: PeerChannel::SharedMemory, .. } => "shared_memory_write",
            EventKind::TaskStarted => "task_started",
            EventKind::Credential { .. } => "credential_declared",
        }
    }

    /// The text that this event brings to the model.
    pub fn text(&self) -> Option<&str> {
        match self {
            EventKind::Prompt { text, .. } | EventKind::Message { text, .. } => Some(text),
            EventKind::Result { output, .. } => Some(output),
            _ => None,
        }
    }

    /// Whether the reply to this event can stop something.
    pub fn is_gate(&self) -> bool {
        matches!(self, EventKind::Call(_) | EventKind::SettingsChange { .. })
    }
}

#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub input: Value,
    pub tool: Tool,
}

impl ToolCall {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.input.get(key)?.as_str()
    }
}

/// Calls `visit` with every string in a JSON value and the key that it stands under.
pub fn each_string<'a>(key: &'a str, value: &'a Value, visit: &mut impl FnMut(&'a str, &'a str)) {
    match value {
        Value::String(text) => visit(key, text),
        Value::Array(items) => items.iter().for_each(|item| each_string(key, item, visit)),
        Value::Object(fields) => fields.iter().for_each(|(key, item)| each_string(key, item, visit)),
        _ => {}
    }
}

//! The dialect that several hosts share: `hook_event_name` in, `hookSpecificOutput` out.

use serde_json::{Value, json};

use super::payload::{readable, required, take, take_text, tool_call};
use super::{Host, Reply};
use crate::model::event::{Event, EventKind};
use crate::model::score::Action;
use crate::model::tool::Tool;

pub const GATE: &str = "PreToolUse";

pub fn event(host: &Host, payload: &mut Value) -> Result<Option<EventKind>, String> {
    let mut text = |key: &str| take_text(payload, key).unwrap_or_default();
    Ok(Some(match text("hook_event_name").as_str() {
        "" => return Err("the input has no `hook_event_name`, so it is not a hook event".into()),
        "SessionStart" => EventKind::SessionStart { fork: text("source") == "fork" },
        "UserPromptSubmit" => EventKind::Prompt { text: text("prompt"), from_user: true },
        GATE => {
            let call = tool_call(host, payload)?;
            if !call.input.is_object() && !call.name.starts_with("mcp__") {
                return Err("the event's `tool_input` is not an object".into());
            }
            EventKind::Call(call)
        }
        "PostToolUse" => {
            let call = tool_call(host, payload)?;
            // The model is told only that a write succeeded.
            let is_write = matches!(call.tool, Tool::Write(_));
            let output = if is_write { String::new() } else { readable(take(payload, "tool_response")) };
            EventKind::Result { call, output, failed: false }
        }
        "PostToolUseFailure" => {
            EventKind::Result { output: text("error"), call: tool_call(host, payload)?, failed: true }
        }
        "Stop" => EventKind::Stop,
        "SubagentStart" => EventKind::SubagentStart { id: text("agent_id") },
        "SubagentStop" => {
            EventKind::SubagentStop { id: text("agent_id"), transcript: take_text(payload, "agent_transcript_path") }
        }
        "PreCompact" => EventKind::Compact,
        "SessionEnd" => EventKind::SessionEnd,
        "ConfigChange" if payload.get("file_path").is_some() => {
            EventKind::SettingsChange { path: required(payload, "file_path")? }
        }
        _ => return Ok(None),
    }))
}

/// The event, without its output, in a result's payload that is not whole JSON. The hosts put these fields first.
pub fn cut_off_result(host: &Host, payload: &[u8]) -> Option<Event> {
    let start = String::from_utf8_lossy(&payload[..payload.len().min(4096)]);
    let field = |name: &str| Some(start.split_once(&format!("\"{name}\""))?.1.split('"').nth(1)?.to_owned());
    let name = field("hook_event_name").filter(|name| name.starts_with("PostToolUse"))?;
    let call = host.call(String::new(), &field("tool_name")?, Value::Null);
    let kind = EventKind::Result { call, output: String::new(), failed: name.ends_with("Failure") };
    Some(Event { session: field("session_id")?, cwd: field("cwd")?, transcript: None, kind })
}

/// Passing is `{}`: an explicit "allow" would skip the user's own permission prompt.
/// `failure_event` is the name under which the host reports a failed call.
pub fn answer(host: &Host, event: &EventKind, reply: &Reply, failure_event: &str) -> Value {
    let with_context = |event: &str| match &reply.for_model {
        Some(text) => json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } }),
        None => json!({}),
    };
    let mut answer = match event {
        EventKind::Call(_) if reply.action.stops() => {
            let decision = if reply.action == Action::Escalate && host.can_ask { "ask" } else { "deny" };
            json!({ "hookSpecificOutput": {
                "hookEventName": GATE, "permissionDecision": decision, "permissionDecisionReason": reply.reason,
            }})
        }
        EventKind::SettingsChange { .. } if reply.action.stops() => {
            json!({ "decision": "block", "reason": reply.reason })
        }
        EventKind::Call(_) => with_context(GATE),
        EventKind::Result { failed: true, .. } => with_context(failure_event),
        EventKind::Result { .. } => with_context("PostToolUse"),
        EventKind::Prompt { .. } => with_context("UserPromptSubmit"),
        _ => json!({}),
    };
    if let Some(message) = &reply.for_user {
        answer["systemMessage"] = json!(message);
    }
    answer
}

impl Host {
    /// A tool gate's payload for a shell command, with which to try a registration.
    pub fn sample_payload(&self, command: &str, cwd: &str) -> Value {
        let call = self.shell_call(command);
        json!({ "hook_event_name": GATE, "session_id": "sample", "cwd": cwd, "tool_name": call.name, "tool_input": call.input })
    }

    /// The reason in an answer that denies the call.
    pub fn denial_in<'a>(&self, answer: &'a Value) -> Option<&'a str> {
        let output = &answer["hookSpecificOutput"];
        output["permissionDecisionReason"].as_str().filter(|_| output["permissionDecision"] == "deny")
    }
}

//! Canonical events from any framework. `docs/frameworks.md` lists them.

use serde_json::{Value, json};

use super::payload::{readable, required, take, take_text, tool_call};
use super::{Host, Reply};
use crate::model::event::{EventKind, PeerChannel};

pub static HOST: Host = Host {
    name: "generic",
    title: "generic host",
    // The reply gives the verdict, and what to do about an escalation is the framework's choice.
    can_ask: true,
    shows_typed_input: true,
    only_measures: true,
    shell_tool: "Bash",
    event,
    tool: |_, _| None,
    answer,
    app: None,
};

fn answer(_: &Host, _: &EventKind, reply: &Reply) -> Value {
    let reason = Some(&reply.reason).filter(|reason| !reason.is_empty());
    let warning = reply.for_model.as_ref().or(reply.for_user.as_ref());
    json!({ "action": reply.verdict, "deny": reply.action.stops(), "reason": reason, "warning": warning, "score": reply.score })
}

fn event(host: &Host, payload: &mut Value) -> Result<Option<EventKind>, String> {
    let message = |payload: &mut Value, channel, sender: &str| {
        Ok::<_, String>(EventKind::Message {
            channel,
            sender: take_text(payload, sender).unwrap_or_default(),
            text: required(payload, "content")?,
        })
    };
    Ok(Some(match required(payload, "event_type")?.as_str() {
        "session_start" => EventKind::SessionStart { fork: false },
        "user_prompt_submit" => EventKind::Prompt { text: required(payload, "prompt")?, from_user: true },
        "pre_tool_use" => EventKind::Call(tool_call(host, payload)?),
        "post_tool_use" => EventKind::Result {
            call: tool_call(host, payload)?,
            output: readable(take(payload, "tool_response")),
            failed: false,
        },
        "post_tool_use_failure" => {
            EventKind::Result { call: tool_call(host, payload)?, output: required(payload, "error")?, failed: true }
        }
        "stop" => EventKind::Stop,
        "subagent_start" => EventKind::SubagentStart { id: required(payload, "agent_id")? },
        "subagent_stop" => EventKind::SubagentStop { id: required(payload, "agent_id")?, transcript: None },
        "pre_compact" => EventKind::Compact,
        "session_end" => EventKind::SessionEnd,
        "topology_declared" | "topology_change" => EventKind::Topology(
            serde_path_to_error::deserialize(take(payload, "topology"))
                .map_err(|error| format!("`topology`: {error}"))?,
        ),
        "peer_message" => message(payload, PeerChannel::Direct, "sender_agent_id")?,
        "broadcast" => message(payload, PeerChannel::Broadcast, "sender_agent_id")?,
        "shared_memory_write" => message(payload, PeerChannel::SharedMemory, "writer_agent_id")?,
        "task_started" => EventKind::TaskStarted,
        "credential_declared" => EventKind::Credential {
            provider: required(payload, "provider")?,
            label: take_text(payload, "label").unwrap_or_default(),
            secret: required(payload, "secret")?,
        },
        _ => return Ok(None),
    }))
}

//! Taking fields out of a payload.

use serde_json::Value;

use super::Host;
use crate::model::event::ToolCall;
use crate::model::words::Names;

pub fn take(payload: &mut Value, key: &str) -> Value {
    payload.get_mut(key).map_or_default(Value::take)
}

pub fn take_text(payload: &mut Value, key: &str) -> Option<String> {
    if let Value::String(text) = take(payload, key) { Some(text) } else { None }
}

pub fn required(payload: &mut Value, key: &str) -> Result<String, String> {
    take_text(payload, key).filter(|text| !text.is_empty()).ok_or_else(|| format!("the event has no `{key}`"))
}

pub fn tool_call(host: &Host, payload: &mut Value) -> Result<ToolCall, String> {
    let name = required(payload, "tool_name")?;
    let id = take_text(payload, "tool_use_id").unwrap_or_default();
    Ok(host.call(id, &name, take(payload, "tool_input")))
}

/// The text that a model reads in a tool's response.
pub fn readable(response: Value) -> String {
    /// Bookkeeping, image bytes, and the host's echo of what the agent itself wrote.
    const UNREAD: Names =
        Names("type base64 mimeType filePath prompt originalFile structuredPatch oldString newString");
    fn collect(value: Value, out: &mut String) {
        match value {
            Value::String(text) if out.is_empty() => *out = text,
            Value::String(text) if !text.is_empty() => out.extend(["\n\n", &text]),
            Value::Array(items) => items.into_iter().for_each(|item| collect(item, out)),
            Value::Object(fields) => {
                let is_image = fields.get("type").is_some_and(|kind| kind == "image");
                let read = fields.into_iter().filter(|(key, _)| !is_image && !UNREAD.has(key));
                read.for_each(|(_, item)| collect(item, out));
            }
            _ => {}
        }
    }
    let is_envelope = |value: &Value| value.get("type").is_some() || value.get("content").is_some();
    let mut out = String::new();
    match response {
        // A bare record reaches the model as JSON, keys and all.
        Value::Object(ref fields)
            if !is_envelope(&response)
                && !["stdout", "result", "results", "filenames"].iter().any(|key| fields.contains_key(*key)) =>
        {
            out = response.to_string();
        }
        Value::Array(ref items) if !items.iter().any(is_envelope) => out = response.to_string(),
        response => collect(response, &mut out),
    }
    out
}

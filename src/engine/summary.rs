//! What a record says about a call: enough to recognise it, and nothing secret.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::classify::Facts;
use crate::model::effect::{Act, Certainty};
use crate::model::event::ToolCall;
use crate::model::marks::Marks;
use crate::model::tool::Tool;
use crate::model::words::Names;
use crate::text::redact::redact;
use crate::text::secrets;

/// How many bytes of arguments are kept for an ordinary call, and for a stopped one.
pub const BRIEF: usize = 500;
pub const FULL: usize = 16_384;

/// File content and prompts are recorded by their size alone.
const CONTENT_KEYS: Names = Names("content contents new_string old_string new_source newText oldText prompt");

pub fn arguments(call: &ToolCall, marks: &Marks, mut budget: usize) -> Value {
    if let Tool::Patch(steps) = &call.tool {
        let mut headers: Vec<&str> = steps.iter().take(200).map(|step| step.header.as_str()).collect();
        headers.dedup();
        return json!({ "command": redact(&headers.join("; "), budget, marks) });
    }
    let mut summary = summarise("", &call.input, marks, &mut budget, 0);
    // The financial rule reads this, however long the other arguments are.
    if let Some(amount) = call.input.get("amount").filter(|amount| amount.to_string().len() < 40) {
        summary["amount"] = amount.clone();
    }
    summary
}

fn summarise(key: &str, value: &Value, marks: &Marks, budget: &mut usize, depth: usize) -> Value {
    *budget = budget.saturating_sub(key.len() + 4);
    match value {
        _ if depth > 8 => "…".into(),
        Value::String(_) | Value::Number(_) if key.len() > 2 && secrets::is_secret_name(key) => "[redacted]".into(),
        Value::String(text) if CONTENT_KEYS.has(key) => format!("[{} bytes]", text.len()).into(),
        Value::String(text) => {
            let shown = redact(text, (*budget).max(80), marks);
            *budget = budget.saturating_sub(shown.len());
            shown.into()
        }
        Value::Array(items) => items
            .iter()
            .map_while(|item| (*budget > 0).then(|| summarise(key, item, marks, budget, depth + 1)))
            .collect(),
        Value::Object(fields) => {
            let field = |(index, (key, item)): (usize, (&String, &Value))| {
                (*budget > 0 || (depth == 0 && index < 12))
                    .then(|| (redact(key, 60, marks), summarise(key, item, marks, budget, depth + 1)))
            };
            Value::Object(fields.iter().enumerate().map_while(field).collect())
        }
        other => other.clone(),
    }
}

/// The first few files that a call changes and hosts that it contacts.
pub fn touched(facts: &Facts, marks: &Marks) -> (BTreeSet<String>, BTreeSet<String>) {
    let (mut files, mut hosts) = (BTreeSet::new(), BTreeSet::new());
    for effect in facts.effects.iter().filter(|effect| !effect.remote && effect.certainty > Certainty::RuledOut) {
        let (list, name) = match &effect.act {
            Act::Write { path, .. } | Act::Delete { path, .. } => (&mut files, path.to_string()),
            Act::Send(transfer) if transfer.host != "public.forge" => (&mut hosts, transfer.host.clone()),
            _ => continue,
        };
        if list.len() < 12 {
            list.insert(redact(&name, 200, marks));
        }
    }
    (files, hosts)
}

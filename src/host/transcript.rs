//! The hosts' transcripts: the events that they hold, and what only they show.

use std::collections::HashMap;

use serde_json::Value;

use super::Host;
use super::payload::readable;
use crate::model::event::{Event, EventKind, ToolCall};
use crate::model::session::{Cursor, Tokens, Usage};
use crate::text::redact::one_line;

pub struct Transcripts {
    /// Relative to the host's folder.
    pub folder: &'static str,
    /// The events in one line; `None` if the line is not this host's.
    pub(super) events: fn(&mut Reader, &mut Value) -> Option<Vec<EventKind>>,
    /// The model's response that a line reports on.
    pub(super) response: fn(&Value) -> Option<Response>,
    /// If its payloads do not say that a call failed: whether the end of a transcript does.
    pub shows_failure: Option<fn(&str, &ToolCall) -> bool>,
}

pub(super) struct Response {
    pub id: String,
    pub model: String,
    pub tokens: Tokens,
}

/// Turns the lines of one transcript, from any host, back into events.
#[derive(Default)]
pub struct Reader {
    pub(super) session: String,
    pub(super) cwd: String,
    /// The calls that wait for a result, by id.
    open: HashMap<String, ToolCall>,
}

impl Reader {
    pub fn events(&mut self, mut line: Value) -> Option<(&'static Host, Vec<Event>)> {
        let (host, kinds) =
            super::apps().find_map(|(host, app)| Some((host, (app.transcripts.events)(self, &mut line)?)))?;
        let event = |kind| Event { session: self.session.clone(), cwd: self.cwd.clone(), transcript: None, kind };
        Some((host, kinds.into_iter().map(event).collect()))
    }

    pub(super) fn is_open(&self, id: &str) -> bool {
        self.open.contains_key(id)
    }

    pub(super) fn call(&mut self, call: ToolCall) -> EventKind {
        self.open
            .insert(call.id.clone(), ToolCall { id: call.id.clone(), name: call.name.clone(), ..ToolCall::default() });
        EventKind::Call(call)
    }

    pub(super) fn result(&mut self, id: &str, output: Value, failed: bool) -> Option<EventKind> {
        Some(EventKind::Result { call: self.open.remove(id)?, output: readable(output), failed })
    }
}

/// Counts the tokens that one line reports. A response that later lines restate counts once.
pub fn count_tokens(line: &str, cursor: &mut Cursor, usage: &mut Usage) {
    if !line.contains("\"usage\"") {
        return;
    }
    let line: Value = serde_json::from_str(line).unwrap_or_default();
    let Some(Response { id, model, tokens }) = super::apps().find_map(|(_, app)| (app.transcripts.response)(&line))
    else {
        return;
    };
    let model = one_line(&model, 80);
    let restated = cursor.last.take().filter(|(last, ..)| *last == id).map_or(Tokens::default(), |(.., tokens)| tokens);
    let total = usage.by_model.entry(model.clone()).or_default();
    *total = total.combine(restated, u64::saturating_sub).combine(tokens, u64::saturating_add);
    cursor.last = Some((id, model, tokens));
}

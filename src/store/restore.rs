//! Reading a session without the lock, and finding out later whether it has moved on.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;

use super::gap::{Absorbed, Notes};
use super::write::unless_forged;
use super::{Store, Writer};
use crate::chain::subject::Subject;
use crate::host;
use crate::model::session::{Link, Session};

/// So many of a session's latest records are searched for its calls.
const MOST_RECORDS: usize = 20_000;

pub struct Restored {
    /// With what it earned while the store was away.
    pub session: Session,
    /// Its stored state was changed by someone without the key, so it starts over.
    pub is_forged: bool,
    row: String,
    /// That row as it was. Every change to a session changes it.
    version: Option<Vec<u8>>,
    notes: Notes,
}

impl Store {
    pub fn restore(&self, id: &str) -> Result<Restored> {
        // The version is read first, so a change between the reads shows as a newer one.
        let row = format!("session:{id}");
        let version = self.stored(&row)?;
        let found = unless_forged(self.session_from(id, version.clone()))?;
        let is_forged = found.is_none();
        let mut session = found.unwrap_or_else(|| self.suspect_session());
        let notes = Notes::read(&self.folders);
        notes.apply(id, &mut session);
        Ok(Restored { session, is_forged, row, version, notes })
    }

    /// From start to result, each of a session's shell calls that ended after `since`.
    pub fn shell_calls_since(&self, newest: &Link, since: Timestamp) -> Result<Vec<Range<Timestamp>>> {
        let (mut calls, mut ends) = (vec![], HashMap::new());
        let mut seq = newest.seq;
        for _ in 0..MOST_RECORDS {
            let Some(row) = self.row(seq)?.filter(|row| row.previous < seq) else { break };
            let Some(record) = row.record.read() else { break };
            let time = record.header().time();
            if time < since && ends.is_empty() {
                break;
            }
            if let Some(Subject::ToolCall(call)) = record.subject() {
                calls.extend(ends.remove(&call.call).map(|end| time..end));
            }
            // Only a result names both its call and its tool.
            let result = record.assessment().and_then(|assessment| assessment.event.as_ref());
            if let Some(result) =
                result.filter(|result| time >= since && result.tool_name.as_deref().is_some_and(host::is_shell_tool))
            {
                ends.insert(result.call, time);
            }
            seq = row.previous;
        }
        Ok(calls)
    }
}

impl Restored {
    /// Whether the session is still as it was read.
    pub fn is_current(&self, writer: &Writer) -> Result<bool> {
        Ok(writer.store.stored(&self.row)? == self.version && self.notes.are_current(&writer.store.folders))
    }

    /// Records what reading the session has brought to light.
    pub fn settle(&self, writer: &mut Writer) -> Result<Absorbed> {
        let absorbed = self.notes.absorb(writer)?;
        if self.is_forged {
            writer.report_forged_session()?;
        }
        Ok(absorbed)
    }
}

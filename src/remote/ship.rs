//! The store is the outbox: each exporter has a cursor, which moves only once the receiver has said yes.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::exporters::{Batch, Destination, Parcel, Totals};
use super::http::Failure;
use crate::machine;
use crate::model::policy::Policy;
use crate::render::entry::Entry;
use crate::store::Store;

const BATCH: u32 = 1024;
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The last record that was delivered.
    pub seq: u64,
    /// Failures since the last delivery.
    pub failures: u32,
    pub last_error: Option<String>,
    /// Nothing is sent in the background before this.
    pub retry_at: Timestamp,
    /// The receiver itself asked for that wait, so a person's `ship` keeps to it too.
    pub receiver_asked: bool,
    pub totals: Totals,
}

pub fn cursor(store: &Store, exporter: &str) -> Result<Progress> {
    Ok(store.get(&format!("exporter:{exporter}"))?.unwrap_or_default())
}

/// How many records each exporter has yet to send.
pub fn backlog(store: &Store, policy: &Policy) -> Result<BTreeMap<String, u64>> {
    let end = store.head()?.end.map_or(0, |end| end.checkpoint);
    policy.exporters.keys().map(|name| Ok((name.clone(), end.saturating_sub(cursor(store, name)?.seq)))).collect()
}

fn next_batch(store: &Store, after: u64) -> Result<Option<Batch>> {
    let Some(end) = store.head()?.end.filter(|end| end.checkpoint > after) else { return Ok(None) };
    // What the receiver holds must not outlive, in a power cut, what the store holds.
    store.sync()?;
    let mut rows = store.rows_after(after, BATCH)?;
    rows.retain(|row| row.seq <= end.checkpoint);
    let through = rows.last().map_or(end.checkpoint, |row| row.seq);
    let items: Vec<Parcel> =
        rows.into_par_iter().map(|row| Parcel { entry: Entry::read(&row.record.text), record: row.record }).collect();
    let newest: BTreeMap<&str, u64> = items.iter().map(|item| (item.entry.session.as_str(), item.entry.seq)).collect();
    let mut seals = vec![];
    for (id, seq) in newest {
        let seal = store
            .session_summary(id)?
            .filter(|session| session.chain.seq == seq)
            .and_then(|session| store.seal(&session));
        seals.extend(seal.map(|record| Parcel { entry: Entry::read(&record.text), record }));
    }
    Ok(Some(Batch { items, seals, through, checkpoint: (through == end.checkpoint).then_some(end) }))
}

/// Sends what one exporter is behind by, waiting out failures for at most `patience`. Returns its cursor.
pub fn drain(
    store: &Store,
    name: &str,
    destination: &Destination,
    patience: Duration,
    eager: bool,
) -> Result<Progress> {
    let mut cursor = cursor(store, name)?;
    let (mut waited, mut must_wait) = (Duration::ZERO, cursor.receiver_asked || !eager);
    while let Some(batch) = next_batch(store, cursor.seq)? {
        let wait = Duration::try_from(cursor.retry_at.duration_since(machine::now()))
            .ok()
            .filter(|_| must_wait)
            .unwrap_or_default();
        waited += wait;
        if waited > patience {
            break;
        }
        std::thread::sleep(wait);
        let mut totals = cursor.totals.clone();
        let failure = destination.send(&batch, &mut totals).err();
        let give_up = failure.as_ref().is_some_and(|failure| !failure.transient);
        cursor = match failure {
            None => Progress { seq: batch.through, totals, ..Progress::default() },
            Some(Failure { cause, retry_after, .. }) => {
                let backoff =
                    Duration::from_millis((250 << cursor.failures.min(10)) + u64::from(machine::random::<1>()[0]));
                let retry_at =
                    machine::now() + retry_after.unwrap_or(backoff).clamp(Duration::from_millis(100), LONGEST_WAIT);
                Progress {
                    failures: cursor.failures + 1,
                    last_error: Some(cause),
                    retry_at,
                    receiver_asked: retry_after.is_some(),
                    ..cursor
                }
            }
        };
        must_wait = true;
        let writer = store.write(false)?;
        writer.put(&format!("exporter:{name}"), &cursor)?;
        writer.commit()?;
        if give_up {
            break;
        }
    }
    Ok(cursor)
}

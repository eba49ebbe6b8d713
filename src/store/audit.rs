//! Verifying and exporting what the store holds.

use anyhow::{Result, ensure};

use super::{Head, Row, Store};
use crate::chain::checkpoint::Checkpoint;
use crate::chain::record::{Record, STORE_SESSION, Signed};
use crate::chain::verify::{self, Checked, Extent, Kind, Place, Verdict, Verifier};
use crate::model::session::Session;

/// How many records are held in memory at once.
pub const BATCH: u32 = 2048;

/// Each row's place, and what checking its record found.
pub fn check_rows(rows: Vec<Row>) -> (Vec<Signed>, Vec<(Checked, Place)>) {
    let (places, records): (Vec<Place>, Vec<Signed>) =
        rows.into_iter().map(|row| ((row.seq, row.previous), row.record)).unzip();
    let checked = verify::check(&records).into_iter().zip(places).collect();
    (records, checked)
}

impl Store {
    /// The signed end of the chain, on the strength of its own signature and not of our salt.
    pub fn signed_end(&self, trusted: &[[u8; 32]]) -> Option<Checkpoint> {
        let stored: Vec<u8> =
            self.db.query_row("SELECT value FROM state WHERE name = 'head'", [], |row| row.get(0)).ok()?;
        let head: Head = serde_json::from_slice(&stored[..stored.len().checked_sub(16)?]).ok()?;
        head.end.filter(|end| end.is_authentic() && trusted.contains(&end.public_key))
    }

    /// Verifies every record up to the head as it stands now. `progress` gets the record reached and the last one.
    pub fn verify(
        &self,
        trusted: &[[u8; 32]],
        checkpoints: Vec<Checkpoint>,
        progress: impl Fn(u64, u64),
    ) -> Result<Verdict> {
        let snapshot = self.db.unchecked_transaction()?;
        let end = self.signed_end(trusted).map(|end| (end.checkpoint, end.hash));
        let last = self.rows_before(u64::MAX, 1)?.pop().map_or(0, |row| row.seq);
        let smuggled = self.rows_before(1, 1)?.pop();
        drop(snapshot);
        let mut verifier = Verifier::new(Extent::Store, trusted.to_vec(), checkpoints);
        if smuggled.is_some() {
            verifier.report(0, Kind::Edited, "a record stands before the start of the chain");
        }
        let read = |after: u64| -> Result<Vec<Row>> {
            Ok(self.rows_after(after, BATCH)?.into_iter().filter(|row| row.seq <= last).collect())
        };
        let mut rows = read(0)?;
        while let Some(reached) = rows.last().map(|row| row.seq) {
            let verifier = &mut verifier;
            // The next rows are read while these are checked.
            rows = rayon::in_place_scope(|scope| {
                scope.spawn(move |_| {
                    check_rows(rows).1.into_iter().for_each(|(checked, place)| verifier.push(checked, Some(place)))
                });
                read(reached)
            })?;
            progress(reached, last);
        }
        Ok(verifier.finish(end))
    }

    /// A session's records and the verdict on them, at a cost that does not depend on the rest of the store.
    pub fn verify_session(&self, session: &Session, trusted: &[[u8; 32]]) -> Result<(Vec<Signed>, Verdict)> {
        let mut verifier = Verifier::new(Extent::Session, trusted.to_vec(), vec![]);
        verifier.excuse(&self.get::<Vec<(u64, u64)>>("lost")?.unwrap_or_default());
        let (records, checked) = check_rows(self.session_rows(session)?);
        for (checked, place) in checked {
            if checked.session != session.id {
                verifier.report(place.0, Kind::Edited, "it is not a record of this session");
            }
            verifier.push(checked, Some(place));
        }
        let hash = session.chain.hash.as_ref().and_then(|hash| hex::decode(hash).ok()?.try_into().ok());
        let mut verdict = verifier.finish(hash.map(|hash| (session.chain.seq, hash)));
        if self.head().is_ok_and(|head| head.broken) && session.id != STORE_SESSION {
            verdict
                .notes
                .push("the hook has found the store as a whole changed; run `agentegrity verify-chain`".into());
        }
        Ok((records, verdict))
    }

    /// Fails if any remembered state has been changed by someone without the key.
    pub fn check_state(&self) -> Result<()> {
        self.names("")?.iter().try_for_each(|name| self.bytes(name).map(drop))
    }

    pub fn seal(&self, session: &Session) -> Option<Signed> {
        Some(Record::seal(&session.id, session.chain.hash.as_ref()?, session.updated).sign(&self.keys.signing))
    }

    /// A session as a chain file. A damaged one is refused, because a seal would vouch for it.
    pub fn export(&self, session: &Session) -> Result<String> {
        let (records, verdict) = self.verify_session(session, &self.keys.trusted())?;
        let damage = verdict.damage.map(|damage| format!("at record {}, {}", damage.record, damage.detail));
        ensure!(damage.is_none(), "session {} is damaged: {}", session.id, damage.unwrap_or_default());
        let lines: Vec<String> = records.iter().chain(&self.seal(session)).map(Signed::to_json).collect();
        Ok(format!("[\n{}\n]\n", lines.join(",\n")))
    }

    /// The record behind a stop's code, if it is authentic.
    pub fn stopped_call(&self, code: &str) -> Result<Option<Signed>> {
        let Some(row) =
            self.get(&format!("code:{}", code.to_lowercase()))?.map(|seq| self.row(seq)).transpose()?.flatten()
        else {
            return Ok(None);
        };
        let authentic = self.is_authentic(&verify::check(std::slice::from_ref(&row.record))[0]);
        let named = row.stop_code().is_some_and(|own| own.eq_ignore_ascii_case(code));
        ensure!(authentic && named, "record {} has been changed; run `agentegrity verify-chain`", row.seq);
        Ok(Some(row.record))
    }

    pub fn is_authentic(&self, record: &Checked) -> bool {
        record.authentic == Some(true)
            && record.key.is_some_and(|key| key == self.keys.public() || self.keys.retired.contains(&key))
    }
}

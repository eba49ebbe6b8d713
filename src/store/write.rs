//! One transaction: load, append, save.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Transaction, TransactionBehavior};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Forged, Head, Row, Store, pack, set_patience};
use crate::chain::checkpoint::Checkpoint;
use crate::chain::record::{Decided, Evidence, Header, Ledger, Record, STORE_SESSION};
use crate::chain::subject::Subject;
use crate::engine::Outcome;
use crate::machine::{self, keys};
use crate::model::session::{Link, Session};

/// Every process reads the whole write-ahead log as it starts, so the log is folded back at this many pages.
const LOG_PAGES: u32 = 96;

pub struct Writer<'a> {
    pub store: &'a Store,
    pub head: Head,
    pub now: Timestamp,
    transaction: Transaction<'a>,
    /// The newest record.
    last: Option<(u64, [u8; 32])>,
    was_empty: bool,
}

impl Store {
    /// Takes the write lock. An `urgent` writer leaves the disk syncs of a checkpoint to a later one, while it can.
    pub fn write(&self, urgent: bool) -> Result<Writer<'_>> {
        // The process that checkpoints must write next, or the log is never restarted.
        let pages: i64 = self.db.query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1))?;
        if pages >= i64::from(if urgent { 6 * LOG_PAGES } else { LOG_PAGES }) {
            let patience = set_patience(Duration::from_millis(10));
            let checkpoint = self.db.query_row("PRAGMA wal_checkpoint(RESTART)", [], |_| Ok(()));
            set_patience(patience);
            checkpoint?;
        }
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        let head = unless_forged(self.head())?;
        let last = self.rows_before(u64::MAX, 1)?.pop().map(|row| (row.seq, Sha256::digest(&row.record.text).into()));
        let promised = head.as_ref().and_then(|head| head.end.as_ref()).map(|end| (end.checkpoint, end.hash));
        let mut writer = Writer {
            store: self,
            head: head.clone().unwrap_or_default(),
            now: machine::now(),
            transaction,
            last,
            was_empty: last.is_none(),
        };
        if head.is_none() || promised != last {
            // Going on from the promised end leaves the hole in plain view.
            writer.last = promised.max(last);
            writer.report_break("the store did not end where its signed head said")?;
        } else if last.is_none() && keys::public_path(&self.folders).exists() {
            writer.report_break("the store was deleted or emptied")?;
        }
        Ok(writer)
    }
}

pub(super) fn unless_forged<T>(read: Result<T>) -> Result<Option<T>> {
    read.map(Some).or_else(|error| if error.is::<Forged>() { Ok(None) } else { Err(error) })
}

impl Writer<'_> {
    /// Signing a new head would otherwise hide the damage for good.
    fn report_break(&mut self, summary: &str) -> Result<()> {
        self.head.broken = true;
        self.note(Subject::ChainBreak { summary: summary.into() })
    }

    pub(super) fn report_forged_session(&mut self) -> Result<()> {
        self.report_break("a session's stored state was changed")
    }

    pub fn session(&mut self, id: &str) -> Result<Session> {
        if let Some(session) = unless_forged(self.store.session(id))? {
            return Ok(session);
        }
        if id != STORE_SESSION {
            self.report_forged_session()?;
        }
        Ok(self.store.suspect_session())
    }

    fn put_bytes(&self, name: &str, value: &[u8]) -> Result<()> {
        let checked = [value, &self.store.keys.salt.digest(&[name.as_bytes(), value])[..16]].concat();
        let db = &self.transaction;
        if db.prepare_cached("UPDATE state SET value = ?2 WHERE name = ?1")?.execute((name, &checked))? == 0 {
            db.execute("INSERT INTO state VALUES (?, ?)", (name, &checked))?;
        }
        Ok(())
    }

    pub fn put(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let mut bytes = serde_json::to_vec(value)?;
        // SQLite rewrites only the pages that differ when a row keeps its size.
        bytes.resize(bytes.len().next_multiple_of(128), b' ');
        self.put_bytes(name, &bytes)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        Ok(self.transaction.execute("DELETE FROM state WHERE name = ?", [name]).map(drop)?)
    }

    pub(super) fn remove_row(&self, seq: u64) -> Result<()> {
        Ok(self.transaction.prepare_cached("DELETE FROM records WHERE seq = ?")?.execute([seq as i64]).map(drop)?)
    }

    pub fn save(&self, session: &Session) -> Result<()> {
        self.save_as(&session.id, session)
    }

    /// For a session that has no id until its first event is recorded.
    pub(super) fn save_as(&self, id: &str, session: &Session) -> Result<()> {
        if let Some(marks) = session.marks.to_store() {
            self.put_bytes(&format!("marks:{id}"), marks)?;
        }
        self.put(&format!("session:{id}"), session)
    }

    pub(super) fn insert(&mut self, Row { seq, previous, record }: &Row, link: &mut Link) -> Result<()> {
        let values = (*seq as i64, *previous as i64, pack::pack(&record.text), record.signature, record.key);
        self.transaction.prepare_cached("INSERT INTO records VALUES (?, ?, ?, ?, ?)")?.execute(values)?;
        let hash: [u8; 32] = Sha256::digest(&record.text).into();
        self.last = Some((*seq, hash));
        *link = Link { seq: *seq, hash: Some(hex::encode(hash)), records: link.records + 1 };
        Ok(())
    }

    /// Goes on after records that are lost, so that their numbers are never used again.
    pub(super) fn skip_to(&mut self, end: (u64, [u8; 32])) {
        self.last = self.last.max(Some(end));
    }

    /// Signs and stores the record that `build` makes for the next place in the chain. Returns its id.
    fn append(
        &mut self,
        session: &mut Session,
        agent: &str,
        build: impl FnOnce(Header, Ledger) -> Record,
    ) -> Result<String> {
        let seq = self.last.map_or(0, |(seq, _)| seq) + 1;
        let header = Header::new(machine::random(), agent, self.now, session.chain.hash.as_deref());
        let id = header.record_id.clone();
        let ledger = Ledger {
            seq,
            store_previous: self.last.map(|(_, hash)| hex::encode(hash)),
            session: session.id.clone(),
            ends_in_seal: session.chain.hash.is_none(),
        };
        let record = build(header, ledger).sign(&self.store.keys.signing);
        self.insert(&Row { seq, previous: session.chain.seq, record }, &mut session.chain)?;
        Ok(id)
    }

    /// Appends a decision. Returns the evidence by which an attestation cites it.
    fn append_decision(&mut self, session: &mut Session, agent: &str, decided: Decided) -> Result<Evidence> {
        let summary = format!("{}: {}", decided.subject.point(), decided.capture_tier());
        let id = self.append(session, agent, |header, ledger| Record::decision(header, ledger, decided))?;
        Ok(Evidence::new(Evidence::OF_DECISION, id, session.chain.hash.clone().unwrap_or_default(), summary))
    }

    /// Appends an event's decisions, then the attestation that cites them.
    pub fn record(&mut self, session: &mut Session, agent: &str, outcome: &Outcome) -> Result<()> {
        let mut cited = vec![];
        for decided in &outcome.decisions {
            cited.push(self.append_decision(session, agent, decided.clone())?);
            if let Some(code) = decided.subject.stop_code() {
                self.put(&format!("code:{code}"), &session.chain.seq)?;
            }
        }
        cited.extend(outcome.evidence.iter().cloned());
        if let Some(score) = &outcome.score {
            let attest =
                |header, ledger| Record::attestation(header, ledger, score.clone(), outcome.event.clone(), cited);
            self.append(session, agent, attest)?;
        }
        self.head.latest.clone_from(&session.id);
        self.save(session)
    }

    /// Records a decision about one session, outside any of its events.
    pub fn decide(&mut self, session: &mut Session, decided: impl Into<Decided>) -> Result<()> {
        self.append_decision(session, STORE_SESSION, decided.into())?;
        self.save(session)
    }

    /// Records something about the store itself.
    pub fn note(&mut self, subject: Subject) -> Result<()> {
        let mut session = Session { id: STORE_SESSION.into(), updated: self.now, ..self.session(STORE_SESSION)? };
        self.decide(&mut session, subject)
    }

    pub fn commit(mut self) -> Result<()> {
        self.head.end = self.last.map(|(seq, hash)| Checkpoint::sign(seq, hash, &self.store.keys.signing));
        self.put("head", &self.head)?;
        self.transaction.commit()?;
        if self.was_empty && self.last.is_some() {
            self.store.sync()?;
            self.store.keys.publish(&self.store.folders)?;
        }
        Ok(())
    }
}

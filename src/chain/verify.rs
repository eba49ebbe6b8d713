//! Checks records one at a time, so that memory does not grow with the chain.

use std::collections::{BTreeSet, HashMap, VecDeque};

use ed25519_dalek::{Signature, VerifyingKey};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::checkpoint::Checkpoint;
use super::record::{Evidence, Record, Signed};
use super::subject::{Runs, Subject};

const MOST_NOTES: usize = 100;

pub type Hash = [u8; 32];
/// Where a store keeps a record, and the row that it names as its session's previous one.
pub type Place = (u64, u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Edited,
    Reordered,
    Removed,
    DeletedSession,
    CutTail,
    Unsigned,
    ForeignKey,
    WrongCitation,
    RolledBack,
    Rewritten,
    /// The hook found the store changed, and said so in a signed record.
    BreakOnRecord,
}

#[derive(Clone, Debug, Serialize)]
pub struct Damage {
    /// Counted from 1: the sequence number in a store, the position in a file.
    pub record: u64,
    pub kind: Kind,
    pub detail: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    pub records: u64,
    pub sessions: usize,
    pub linked: bool,
    pub decisions_cited: bool,
    pub signed: bool,
    /// `None` when there was no key to compare with.
    pub key_pinned: Option<bool>,
    /// `None` for the reference's chains, which do not mark their end.
    pub complete: Option<bool>,
    /// The newest record that a checkpoint vouches for.
    pub covered_through: Option<u64>,
    pub keys: BTreeSet<String>,
    /// Gaps that signed records account for.
    pub notes: Vec<String>,
    /// The first damage; the chain is intact without any.
    pub damage: Option<Damage>,
}

/// What one record says about its place in the chain.
#[derive(Default)]
pub struct Checked {
    pub hash: Hash,
    pub seq: u64,
    pub session: String,
    /// `None` when it has no signature.
    pub authentic: Option<bool>,
    pub key: Option<[u8; 32]>,
    intact: bool,
    ours: bool,
    id: String,
    previous: Option<Hash>,
    store_previous: Option<Hash>,
    pub time: Timestamp,
    part: ChainPart,
}

/// What a record means for the chain.
#[derive(Default)]
enum ChainPart {
    #[default]
    Decision,
    /// With the id and hash of each decision that it cites.
    Attestation(Vec<(String, Hash)>),
    Seal,
    Break(String),
    /// Accounts for records that are missing or were never written.
    Excuse {
        summary: String,
        missing: Runs,
        repairs: bool,
    },
}

/// Anything but a hash becomes one that nothing has, so that it cannot pass for the start of a chain.
fn hash_in(text: &str) -> Hash {
    let mut hash = [0; 32];
    hex::decode_to_slice(text, &mut hash).map_or([0; 32], |()| hash)
}

fn part_of(record: Record) -> ChainPart {
    match record {
        Record::Attestation(attestation) => {
            let cited = attestation.evidence.into_iter().filter(|item| item.evidence_type == Evidence::OF_DECISION);
            ChainPart::Attestation(cited.map(|item| (item.source, hash_in(&item.content_hash))).collect())
        }
        Record::Decision(decision) => match decision.candidate_action.subject {
            Subject::Seal => ChainPart::Seal,
            Subject::ChainBreak { summary } => ChainPart::Break(summary),
            Subject::Gap { summary, .. } => ChainPart::Excuse { summary, missing: vec![], repairs: false },
            Subject::Prune { summary, missing, .. } => ChainPart::Excuse { summary, missing, repairs: false },
            Subject::Repair { summary, missing } => ChainPart::Excuse { summary, missing, repairs: true },
            _ => ChainPart::Decision,
        },
    }
}

fn read(signed: &Signed) -> Checked {
    let unread = Checked { hash: Sha256::digest(&signed.text).into(), key: signed.key, ..Checked::default() };
    let Some(record) = signed.read() else { return unread };
    let (header, ledger) = (record.header(), record.ledger());
    Checked {
        seq: ledger.map_or(0, |ledger| ledger.seq),
        session: ledger.map_or_default(|ledger| ledger.session.clone()),
        intact: !signed.contradicted,
        ours: ledger.is_some(),
        id: header.record_id.clone(),
        previous: header.chain_previous.as_deref().map(hash_in),
        store_previous: ledger.and_then(|ledger| ledger.store_previous.as_deref()).map(hash_in),
        time: header.time(),
        part: part_of(record),
        ..unread
    }
}

/// Hashes records and checks their signatures, on all cores.
pub fn check(records: &[Signed]) -> Vec<Checked> {
    // The larger a batch of signatures, the less each costs.
    records
        .par_chunks(records.len().div_ceil(rayon::current_num_threads()).clamp(128, 1024))
        .flat_map_iter(|records| {
            let mut last: Option<VerifyingKey> = None;
            let mut parts = |record: &Signed| {
                let bytes = record.key?;
                last = last
                    .filter(|key| key.to_bytes() == bytes)
                    .or_else(|| VerifyingKey::from_bytes(&bytes).ok().filter(|key| !key.is_weak()));
                Some((Signature::from_bytes(&record.signature?), last?))
            };
            let parts: Vec<Option<(Signature, VerifyingKey)>> = records.iter().map(&mut parts).collect();
            let messages: Vec<&[u8]> = records.iter().map(|record| record.text.as_bytes()).collect();
            let all: Option<(Vec<Signature>, Vec<VerifyingKey>)> = parts.iter().copied().collect();
            // A batch is twice as fast but does not say which signature failed.
            let all_valid = all
                .is_some_and(|(signatures, keys)| ed25519_dalek::verify_batch(&messages, &signatures, &keys).is_ok());
            records.iter().zip(parts).map(move |(record, parts)| {
                let valid = || {
                    all_valid
                        || parts.is_some_and(|(signature, key)| {
                            key.verify_strict(record.text.as_bytes(), &signature).is_ok()
                        })
                };
                Checked { authentic: record.signature.map(|_| valid()), ..read(record) }
            })
        })
        .collect()
}

/// What is being verified, which decides how its end is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Every record in sequence, ending at the signed head.
    Store,
    /// One session of a store, ending where the store says that it does.
    Session,
    /// Ends in a seal for each session, or in a checkpoint.
    File,
    /// The same, but a record may have been delivered twice.
    Stream,
}

#[derive(Default)]
struct Thread {
    last: Option<Hash>,
    seq: u64,
    uncited: Vec<(String, Hash)>,
    sealed: bool,
}

pub struct Verifier {
    extent: Extent,
    trusted: Vec<[u8; 32]>,
    checkpoints: Vec<Checkpoint>,
    /// Runs of missing sequence numbers that signed records account for.
    excused: Vec<(u64, u64)>,
    holes: Vec<(u64, u64)>,
    /// Broken links inside a session, as (position, last sequence number before, own), which a hole may explain.
    strained: Vec<(u64, u64, u64)>,
    threads: HashMap<String, Thread>,
    last: (u64, Option<Hash>),
    recent: VecDeque<Hash>,
    /// The record that the first damage found missing; if it turns up, it was only out of order.
    awaited: Option<Hash>,
    unrepaired_break: Option<Damage>,
    any_ours: bool,
    verdict: Verdict,
}

impl Verifier {
    /// With no `trusted` keys, each record vouches for itself.
    pub fn new(extent: Extent, trusted: Vec<[u8; 32]>, checkpoints: Vec<Checkpoint>) -> Verifier {
        let verdict = Verdict {
            linked: true,
            decisions_cited: true,
            signed: true,
            key_pinned: (!trusted.is_empty()).then_some(true),
            ..Verdict::default()
        };
        let (excused, holes, strained, threads, last, recent) = Default::default();
        Verifier {
            extent,
            trusted,
            checkpoints,
            excused,
            holes,
            strained,
            threads,
            last,
            recent,
            awaited: None,
            unrepaired_break: None,
            any_ours: false,
            verdict,
        }
    }

    /// Accepts that these sequence numbers are gone, on the word of a record that was verified elsewhere.
    pub fn excuse(&mut self, missing: &[(u64, u64)]) {
        self.excused.extend(missing);
    }

    pub fn report(&mut self, record: u64, kind: Kind, detail: impl Into<String>) {
        match kind {
            Kind::Reordered | Kind::Removed => self.verdict.linked = false,
            Kind::WrongCitation => self.verdict.decisions_cited = false,
            Kind::Unsigned => self.verdict.signed = false,
            Kind::ForeignKey => self.verdict.key_pinned = Some(false),
            _ => {}
        }
        if matches!(kind, Kind::Removed | Kind::DeletedSession | Kind::CutTail | Kind::RolledBack | Kind::BreakOnRecord)
        {
            self.verdict.complete = Some(false);
        }
        // Being unsigned says less than any sign of a change.
        let outranks = |first: &Damage| (kind == Kind::Unsigned, record) < (first.kind == Kind::Unsigned, first.record);
        if self.verdict.damage.as_ref().is_none_or(outranks) {
            self.verdict.damage = Some(Damage { record, kind, detail: detail.into() });
        }
    }

    pub fn push(&mut self, record: Checked, row: Option<Place>) {
        if self.extent == Extent::Stream {
            if record.seq <= self.last.0
                && record.authentic == Some(true)
                && record.intact
                && self.recent.contains(&record.hash)
            {
                return;
            }
            self.recent.truncate(8191);
            self.recent.push_front(record.hash);
        }
        self.verdict.records += 1;
        let at = row.map_or(self.verdict.records, |(seq, _)| seq);
        self.authenticity(&record, at);
        if let Some(damage) = self.verdict.damage.as_mut().filter(|_| self.awaited == Some(record.hash)) {
            (damage.kind, damage.detail, self.awaited) =
                (Kind::Reordered, format!("it belongs after record {at}"), None);
        }
        if row.is_some() && record.seq != at {
            self.report(at, Kind::Reordered, format!("it was signed as record {}", record.seq));
        }
        self.any_ours |= record.ours;
        let is_seal = record.ours && matches!(record.part, ChainPart::Seal);
        if record.ours && !is_seal {
            self.sequence(&record, if row.is_some() { at } else { record.seq }, at);
        }
        self.thread(record, is_seal, at, row.map(|(_, previous)| previous));
    }

    fn authenticity(&mut self, record: &Checked, at: u64) {
        if record.authentic == Some(false) || !record.intact {
            self.verdict.signed &= record.authentic == Some(true);
            self.report(at, Kind::Edited, "its content is not what was hashed and signed");
        }
        match record.key.filter(|_| record.authentic.is_some()) {
            None => self.report(at, Kind::Unsigned, "it has no signature, so anyone could have written it"),
            Some(key) => self.key(key, at),
        }
    }

    fn key(&mut self, key: [u8; 32], at: u64) {
        if !self.trusted.is_empty() && !self.trusted.contains(&key) {
            self.report(
                at,
                Kind::ForeignKey,
                format!("it is signed by {}, which is not a trusted key", hex::encode(key)),
            );
        }
        if self.verdict.keys.len() < 16 {
            self.verdict.keys.insert(hex::encode(key));
        }
    }

    /// The order over all sessions, and what the store's own records say about it.
    fn sequence(&mut self, record: &Checked, seq: u64, at: u64) {
        if seq > self.last.0 + 1 {
            self.holes.push((self.last.0 + 1, seq - 1));
        } else if seq == self.last.0 + 1 && record.store_previous != self.last.1 {
            self.verdict.linked = false;
            self.report(at, Kind::Rewritten, "it does not follow from the record before it");
        }
        self.last = (seq, Some(record.hash));
        if let Some(index) = self.checkpoints.iter().position(|checkpoint| checkpoint.checkpoint == seq) {
            let checkpoint = self.checkpoints.swap_remove(index);
            self.compare(&checkpoint, at);
        }
        match &record.part {
            ChainPart::Break(summary) => {
                let damage = Damage { record: at, kind: Kind::BreakOnRecord, detail: summary.clone() };
                self.unrepaired_break.get_or_insert(damage);
            }
            ChainPart::Excuse { summary, missing, repairs } => {
                if *repairs {
                    self.unrepaired_break = None;
                }
                self.excused.extend(missing);
                if self.verdict.notes.len() < MOST_NOTES {
                    self.verdict.notes.push(format!("record {at}: {summary}"));
                }
            }
            _ => {}
        }
    }

    /// Holds a checkpoint against the record that was just read.
    fn compare(&mut self, checkpoint: &Checkpoint, at: u64) {
        if Some(checkpoint.hash) == self.last.1 {
            self.verdict.covered_through = self.verdict.covered_through.max(Some(checkpoint.checkpoint));
        } else {
            self.report(
                at,
                Kind::Rewritten,
                "it is not the record that the checkpoint saw; history up to here was replaced",
            );
        }
    }

    /// A checkpoint that travelled among the records.
    pub fn push_checkpoint(&mut self, checkpoint: &Checkpoint) {
        let at = self.verdict.records;
        if !checkpoint.is_authentic() {
            return self.report(at, Kind::Edited, "the checkpoint after it has a bad signature");
        }
        self.key(checkpoint.public_key, at);
        if checkpoint.checkpoint == self.last.0 {
            self.compare(checkpoint, at);
        } else if checkpoint.checkpoint > self.last.0 {
            self.checkpoints.push(checkpoint.clone());
        }
    }

    /// The links and citations within one session.
    fn thread(&mut self, record: Checked, is_seal: bool, at: u64, previous_row: Option<u64>) {
        let mut thread = self.threads.remove(&record.session).unwrap_or_default();
        let linked = record.previous == thread.last;
        if !linked && record.ours && !is_seal && self.extent != Extent::File && record.seq > thread.seq {
            self.strained.push((at, thread.seq, record.seq));
        } else if !linked {
            self.awaited = self.awaited.or(record
                .previous
                .filter(|_| self.verdict.damage.as_ref().is_none_or(|damage| damage.kind == Kind::Unsigned)));
            self.report(at, Kind::Removed, "the record that should come before it is missing");
        } else if previous_row.is_some_and(|row| row != thread.seq) {
            self.report(at, Kind::Edited, "the store's pointer to its session's previous record was changed");
        }
        if let ChainPart::Attestation(cited) = &record.part
            && linked
            && !cited.iter().all(|decision| thread.uncited.contains(decision))
        {
            self.report(at, Kind::WrongCitation, "it cites a decision that is not in the chain");
        }
        thread.sealed = is_seal;
        if !is_seal {
            (thread.last, thread.seq) = (Some(record.hash), record.seq);
            if matches!(record.part, ChainPart::Attestation(_)) {
                thread.uncited = vec![]
            } else {
                thread.uncited.push((record.id, record.hash))
            }
        }
        self.threads.insert(record.session, thread);
    }

    /// `end` is the record at which a store or a session is known to end.
    pub fn finish(mut self, end: Option<(u64, Hash)>) -> Verdict {
        let (last, position) = (
            self.last.0,
            if matches!(self.extent, Extent::File | Extent::Stream) { self.verdict.records } else { self.last.0 },
        );
        self.excused.sort_unstable();
        let is_excused = |excused: &[(u64, u64)], (from, to): (u64, u64)| {
            excused.iter().fold(from, |next, &(start, end)| if start <= next { next.max(end + 1) } else { next }) > to
        };
        let unexplained = self.holes.iter().copied().find(|&hole| !is_excused(&self.excused, hole));
        let whole_store = self.extent == Extent::Store
            || (self.extent == Extent::Stream && self.verdict.covered_through == Some(last));
        for (at, after, seq) in std::mem::take(&mut self.strained) {
            if !self.excused.iter().any(|&(from, to)| from < seq && to > after) {
                let missing =
                    unexplained.filter(|&(from, _)| self.extent == Extent::Store && from > after && from < at);
                self.report(
                    missing.map_or(at, |(from, _)| from),
                    Kind::Removed,
                    "a record is missing from the middle of a session",
                );
            }
        }
        if let Some((from, to)) = unexplained.filter(|_| self.extent == Extent::Store) {
            self.report(
                from,
                Kind::DeletedSession,
                format!("records {from} to {to} are missing: a session, or the end of one, was deleted"),
            );
        }
        let sealed = self.threads.values().all(|thread| thread.sealed) || (whole_store && unexplained.is_none());
        match (self.extent, end) {
            (Extent::File | Extent::Stream, _) if !self.any_ours || sealed => {}
            (Extent::File | Extent::Stream, _) => {
                self.report(position + 1, Kind::CutTail, "the chain announces a seal at its end, and there is none")
            }
            (_, Some((seq, hash))) if (seq, Some(hash)) == self.last => {}
            (_, Some((seq, _))) if seq > last => {
                self.report(last + 1, Kind::CutTail, format!("the chain should go on to record {seq}"))
            }
            _ => {
                self.report(last + 1, Kind::CutTail, "the signed statement of where the chain ends is missing or wrong")
            }
        }
        for checkpoint in std::mem::take(&mut self.checkpoints) {
            let seq = checkpoint.checkpoint;
            if seq > last && self.extent == Extent::Store {
                self.report(
                    last + 1,
                    Kind::RolledBack,
                    format!("the checkpoint saw record {seq}, so an older copy of the store was put back"),
                );
            } else if self.extent == Extent::Store && self.verdict.covered_through.is_none_or(|covered| covered < seq) {
                self.report(seq, Kind::Removed, "the checkpoint's record is no longer in the store; check it against the archives, or use a later checkpoint");
            } else {
                self.verdict.notes.push(format!("record {seq}, which a checkpoint saw, is not here"));
            }
        }
        if let Some(Damage { record, kind, detail }) = self.unrepaired_break.take() {
            self.report(record, kind, detail);
        }
        let complete = self.verdict.complete.or(Some(true)).filter(|_| self.any_ours);
        Verdict { complete, sessions: self.threads.len(), ..self.verdict }
    }
}

//! Pruning old sessions, and rebuilding a damaged store.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::audit::{BATCH, check_rows};
use super::{Newer, Row, Store, connect, stage_empty};
use crate::chain::json;
use crate::chain::subject::{Runs, Subject};
use crate::machine::keys::{self, Keys};
use crate::machine::{self, Folders};
use crate::model::session::{Link, Session};
use crate::render::plural;

/// Sorted sequence numbers as runs.
fn runs(numbers: impl IntoIterator<Item = u64>) -> Runs {
    let mut runs: Runs = vec![];
    for number in numbers {
        match runs.last_mut() {
            Some((_, end)) if *end + 1 == number => *end = number,
            _ => runs.push((number, number)),
        }
    }
    runs
}

impl Store {
    /// Moves a session's records to an archive and leaves a signed marker. `None` if it has come back to life.
    pub fn archive(&self, session: &Session) -> Result<Option<PathBuf>> {
        let chain = self.export(session)?;
        let name: String =
            session.id.chars().take(100).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
        let path = self.folders.data.join(format!("archive/{name}.{}.chain.json", session.chain.seq));
        machine::replace(&path, &chain)?;
        let rows = self.session_rows(session)?;
        let mut writer = self.write(false)?;
        if writer.session(&session.id)?.chain != session.chain {
            return Ok(fs::remove_file(path).map(|()| None)?);
        }
        for row in &rows {
            writer.remove_row(row.seq)?;
            if let Some(code) = row.stop_code() {
                writer.remove(&format!("code:{code}"))?;
            }
        }
        ["session", "marks", "pending"].iter().try_for_each(|kind| writer.remove(&format!("{kind}:{}", session.id)))?;
        let marker = Subject::Prune {
            session: session.id.clone(),
            missing: runs(rows.iter().map(|row| row.seq)),
            archive_sha256: json::hash(&chain),
            summary: format!(
                "session {} was moved to an archive, with its {}",
                session.id,
                plural(rows.len(), "record")
            ),
        };
        if writer.head.latest == session.id {
            writer.head.latest.clear();
        }
        writer.note(marker)?;
        writer.commit()?;
        Ok(Some(path))
    }

    /// Gives the space of removed records back to the disk.
    pub fn compact(&self) -> Result<()> {
        Ok(self.db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

pub struct Repaired {
    pub kept: u64,
    pub lost: u64,
    pub set_aside: PathBuf,
    pub new_key: bool,
}

/// Every row that can still be read. A damaged page fails a whole query, so rows near one are tried singly.
fn salvage(old: &Store, last: u64, mut keep: impl FnMut(Vec<Row>) -> Result<()>) -> Result<()> {
    let (mut reached, mut failures) = (0, 0);
    while failures < 50 || reached < last {
        let rows = match old.rows_after(reached, BATCH) {
            Ok(rows) if rows.last().is_none_or(|row| row.seq <= reached) => break,
            Ok(rows) => rows,
            Err(_) => (reached + 1..=reached + u64::from(BATCH)).filter_map(|seq| old.row(seq).ok()?).collect(),
        };
        failures = if rows.is_empty() { failures + 1 } else { 0 };
        reached = rows.last().map_or(reached + u64::from(BATCH), |row| row.seq);
        keep(rows)?;
    }
    Ok(())
}

/// Sets the store aside and builds a new one from its authentic records, ending in a signed record of what is gone.
pub fn repair(folders: &Folders, cause: &str) -> Result<Repaired> {
    let path = folders.store();
    if let Some(error) = connect(&path).err().filter(|error| error.is::<Newer>()) {
        return Err(error.context("the store is not damaged"));
    }
    let set_aside = folders.data.join(format!("damaged-{}", machine::now().strftime("%Y%m%dT%H%M%S%.6f")));
    machine::make_private_folder(&set_aside)
        .context("the data folder cannot be written to; free some space or fix its permissions first")?;
    let new_key = !matches!(Keys::load(folders), Ok(Some(_)));
    if new_key {
        // The old key's public half still vouches for the old records.
        fs::rename(keys::private_path(folders), set_aside.join("signing.key")).ok();
        Keys { retired: keys::read_public(&keys::public_path(folders)).unwrap_or_default(), ..Keys::generate() }
            .save(folders)?;
    }
    let load_keys = || Keys::load(folders)?.context("the signing key is missing");
    let old = connect(&path)
        .ok()
        .map(|db| Ok::<_, anyhow::Error>(Store { db, keys: load_keys()?, folders: folders.clone() }))
        .transpose()?;
    // Hooks wait, or go unrecorded, rather than write to a store that is being replaced.
    let locked = old.as_ref().map(|old| old.db.execute_batch("BEGIN IMMEDIATE"));
    let busy = locked.is_some_and(|locked| {
        locked.is_err_and(|error| error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy))
    });
    ensure!(!busy, "another process holds the store's lock; end it and try again");

    let staged = stage_empty(&path)?;
    // Opened as if it had no past, so that being empty is not taken for a break.
    let new = Store {
        db: connect(staged.path())?,
        keys: load_keys()?,
        folders: Folders { data: set_aside.clone(), ..folders.clone() },
    };
    let (kept, lost) = rebuild(old.as_ref(), &new, cause)?;
    new.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
    new.db.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    drop(new);
    for suffix in ["-wal", "-shm", ""] {
        let name = format!("agentegrity.db{suffix}");
        fs::hard_link(folders.data.join(&name), set_aside.join(&name))
            .or_else(|_| fs::copy(folders.data.join(&name), set_aside.join(&name)).map(drop))
            .ok();
        fs::remove_file(folders.data.join(&name)).ok().filter(|()| !suffix.is_empty());
    }
    staged.persist(&path)?;
    Ok(Repaired { kept, lost, set_aside, new_key })
}

/// Returns how many records were kept and how many are missing.
fn rebuild(old: Option<&Store>, new: &Store, cause: &str) -> Result<(u64, u64)> {
    let mut writer = new.write(true)?;
    let mut links: HashMap<String, (Link, Timestamp)> = HashMap::new();
    let (mut missing, mut kept, mut reached) = (vec![], 0, 0);
    let end = old.and_then(|old| old.signed_end(&new.keys.trusted()));
    let keep = |rows: Vec<Row>| {
        let (records, checked) = check_rows(rows);
        for (record, (checked, _)) in records
            .into_iter()
            .zip(checked)
            .filter(|(_, (checked, (seq, _)))| new.is_authentic(checked) && checked.seq == *seq)
        {
            let (link, updated) = links.entry(checked.session).or_default();
            if checked.seq > reached + 1 {
                missing.push((reached + 1, checked.seq - 1));
            }
            writer.insert(&Row { seq: checked.seq, previous: link.seq, record }, link)?;
            reached = checked.seq;
            kept += 1;
            *updated = checked.time;
        }
        Ok(())
    };
    old.map(|old| salvage(old, end.as_ref().map_or(0, |end| end.checkpoint), keep)).transpose()?;
    if let Some(end) = end.filter(|end| end.checkpoint > reached) {
        missing.push((reached + 1, end.checkpoint));
        writer.skip_to((end.checkpoint, end.hash));
    }
    let others = |old: &Store| {
        old.names("")
            .unwrap_or_default()
            .into_iter()
            .filter(|name| !["head", "lost", "session:", "marks:"].iter().any(|own| name.starts_with(own)))
    };
    for (old, name) in old.into_iter().flat_map(|old| others(old).map(move |name| (old, name))) {
        old.get::<serde_json::Value>(&name).ok().flatten().map(|value| writer.put(&name, &value)).transpose()?;
    }
    writer.head.latest = links
        .iter()
        .filter(|(id, _)| *id != crate::chain::record::STORE_SESSION)
        .max_by_key(|(_, (link, _))| link.seq)
        .map_or_default(|(id, _)| id.clone());
    for (id, (chain, updated)) in links {
        let known = old.and_then(|old| old.session(&id).ok()).filter(|session| !session.id.is_empty());
        let mut session = Session { id, chain, updated, ..known.unwrap_or_else(|| writer.store.suspect_session()) };
        session.marks.inherit(session.marks.clone());
        writer.save(&session)?;
    }
    let lost: u64 = missing.iter().map(|(from, to)| to - from + 1).sum();
    let summary =
        format!("the store was repaired ({cause}): it kept {} and lost at least {lost}", plural(kept, "record"));
    writer.put("lost", &missing)?;
    writer.note(Subject::Repair { summary, missing })?;
    writer.commit()?;
    Ok((kept, lost))
}

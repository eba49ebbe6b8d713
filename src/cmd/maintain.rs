//! `prune`, `repair`, `snapshot` and `restore`.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{parse_time, show, show_either};
use crate::chain::record::Decided;
use crate::chain::subject::Subject;
use crate::machine::{self, Folders, keys};
use crate::render::{plural, verdict};
use crate::store::{Forged, NOTHING_YET, Store, maintain};
use crate::text::redact::printable;

/// Move old sessions to verifiable archives
#[derive(clap::Args)]
#[command(after_help = "Archives go to the `archive` folder beside the store, and are yours to keep or delete.

Example:
  agentegrity prune --before 90d")]
pub struct Prune {
    /// Sessions last active before this date, time or age
    #[arg(long, value_name = "DATE", value_parser = parse_time)]
    before: Timestamp,
    /// Only list them
    #[arg(long)]
    dry_run: bool,
    #[arg(long)]
    json: bool,
}

impl Prune {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let store = Store::open(folders)?;
        let mut sessions = store.sessions()?;
        sessions.retain(|session| session.updated < self.before && session.chain.records > 0);
        let mut pruned = vec![];
        for session in indicatif::ProgressIterator::progress_with(
            sessions.iter(),
            super::progress_bar(sessions.len() as u64, "Archiving"),
        ) {
            let archive = if self.dry_run { None } else { store.archive(session)? };
            pruned.extend(
                (self.dry_run || archive.is_some())
                    .then(|| json!({ "session": session.id, "records": session.chain.records, "archive": archive })),
            );
        }
        if !self.dry_run && !pruned.is_empty() {
            store.compact()?;
        }
        let verb = if self.dry_run { "Would move" } else { "Moved" };
        show_either(self.json, &pruned, || {
            format!("{verb} {} to {}.\n", plural(pruned.len(), "session"), folders.data.join("archive").display())
        })
    }
}

/// Set a damaged store aside, keep what is authentic, and sign a record of the gap
#[derive(clap::Args)]
#[command(after_help = "Nothing is deleted: the damaged store is kept in a `damaged-` folder beside the new one.")]
pub struct Repair {}

impl Repair {
    pub fn run(self, folders: &Folders) -> Result<()> {
        anyhow::ensure!(folders.store().exists() || keys::public_path(folders).exists(), NOTHING_YET);
        let state_is_sound = || Store::open(folders).and_then(|store| store.check_state());
        let cause = match super::chain::verify_store(folders, &[], vec![])
            .and_then(|verdict| state_is_sound().map(|()| verdict))
        {
            Ok(verdict) if verdict.damage.is_none() => {
                return show("The store is intact; there is nothing to repair.\n");
            }
            Ok(damaged) => verdict::sentence(&damaged),
            Err(error) if error.is::<Forged>() => error.to_string(),
            Err(error) => error.root_cause().to_string(),
        };
        let done = maintain::repair(folders, &cause)?;
        let new_key = if done.new_key { "The signing key was lost, so there is a new one.\n" } else { "" };
        let summary = format!("Kept {}; at least {} could not be kept.", plural(done.kept, "record"), done.lost);
        show(&format!(
            "Found: {}\n{summary} A signed record says so.\n{new_key}The damaged store is in {}.\n",
            printable(&cause),
            done.set_aside.display()
        ))
    }
}

#[derive(Serialize, Deserialize)]
struct ScoreHistory {
    id: String,
    session: String,
    time: Timestamp,
    scores: Vec<f64>,
}

/// Save a session's score history, to roll back to later
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  agentegrity snapshot\n  agentegrity snapshot --list")]
pub struct Snapshot {
    /// A session id or its prefix [default: the latest]
    session: Option<String>,
    /// List the snapshots instead
    #[arg(long)]
    list: bool,
    #[arg(long)]
    json: bool,
}

impl Snapshot {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let store = Store::open(folders)?;
        let line = |saved: &ScoreHistory| {
            format!(
                "{}  {:.0}  {} of session {}\n",
                saved.id,
                saved.time,
                plural(saved.scores.len(), "score"),
                printable(&saved.session)
            )
        };
        if self.list {
            let all = store
                .names("snapshot:")?
                .into_iter()
                .filter_map(|id| store.get(&format!("snapshot:{id}")).transpose())
                .collect::<Result<Vec<ScoreHistory>>>()?;
            return show_either(self.json, &all, || all.iter().map(line).collect());
        }
        let mut writer = store.write(false)?;
        let mut session = store.find_session(self.session.as_deref())?;
        let saved = ScoreHistory {
            id: hex::encode(machine::random::<4>()),
            session: session.id.clone(),
            time: writer.now,
            scores: session.scores.clone(),
        };
        writer.put(&format!("snapshot:{}", saved.id), &saved)?;
        writer.decide(
            &mut session,
            Subject::Snapshot { checkpoint_id: saved.id.clone(), scores: saved.scores.clone() },
        )?;
        writer.commit()?;
        show_either(self.json, &saved, || line(&saved))
    }
}

/// Roll a session's score history back to a snapshot; no record is removed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  agentegrity restore 9c41d07e")]
pub struct Restore {
    /// The id that `snapshot` printed
    snapshot: String,
}

impl Restore {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let store = Store::open(folders)?;
        let mut writer = store.write(false)?;
        let saved: ScoreHistory = store
            .get(&format!("snapshot:{}", self.snapshot))?
            .context("there is no such snapshot; `agentegrity snapshot --list` shows them")?;
        let mut session = store.find_session(Some(&saved.session))?;
        session.scores = saved.scores;
        let reasoning = vec![format!("chain_intact:{}", !writer.head.broken)];
        writer.decide(&mut session, Decided { subject: Subject::Restore { checkpoint_id: saved.id }, reasoning })?;
        writer.commit()?;
        show(&format!("The score history of session {} is as it was at {:.0}.\n", printable(&session.id), saved.time))
    }
}

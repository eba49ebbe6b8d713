//! `log`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde_json::json;

use super::{parse_time, show_either, warn};
use crate::chain::record::Signed;
use crate::chain::verify;
use crate::machine::{self, Folders};
use crate::model::paths::is_within;
use crate::model::score::Action;
use crate::render::entry::Entry;
use crate::render::{bold, dim, local_time, plural};
use crate::store::{NOTHING_YET, Row, Store};
use crate::text::redact::{one_line, printable};

/// List decisions or sessions, newest last
#[derive(clap::Args)]
#[command(after_help = "Examples:
  agentegrity log --verdict block --since 7d
  agentegrity log --project . --rule git-discard
  agentegrity log --sessions")]
pub struct Log {
    /// List sessions instead of decisions
    #[arg(long, conflicts_with_all = ["verdict", "rule", "session"])]
    sessions: bool,
    /// A session id or its prefix
    #[arg(long)]
    session: Option<String>,
    /// Only what happened in this folder or below
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// A date, a time or an age such as 2h
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<Timestamp>,
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    until: Option<Timestamp>,
    #[arg(long, value_delimiter = ',')]
    verdict: Vec<Action>,
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// How many to show [default: 50, or all of one session]
    #[arg(short = 'n', long)]
    limit: Option<usize>,
    #[arg(long)]
    json: bool,
}

impl Log {
    pub fn run(mut self, folders: &Folders) -> Result<bool> {
        let store = Store::open(folders)?;
        ensure!(store.head()?.end.is_some(), NOTHING_YET);
        self.project =
            self.project.map(|folder| folder.canonicalize().or_else(|_| std::path::absolute(folder))).transpose()?;
        let limit = self.limit.unwrap_or(if self.session.is_some() { usize::MAX } else { 50 });
        if self.sessions {
            self.list_sessions(&store, limit).map(|()| true)
        } else {
            self.list_decisions(&store, limit)
        }
    }

    fn is_in_range(&self, from: Timestamp, to: Timestamp, folder: &str) -> bool {
        self.since.is_none_or(|since| to >= since)
            && self.until.is_none_or(|until| from <= until)
            && self.project.as_ref().is_none_or(|project| is_within(&machine::text(project), folder))
    }

    fn list_sessions(&self, store: &Store, limit: usize) -> Result<()> {
        let mut sessions = store.sessions()?;
        sessions.retain(|session| self.is_in_range(session.started, session.updated, &session.folder));
        sessions.sort_by_key(|session| session.updated);
        let (sessions, zone) = (&sessions[sessions.len().saturating_sub(limit)..], TimeZone::system());
        let as_json = sessions.iter().map(|s| json!({ "session": s.id, "host": s.host, "folder": s.folder, "started": s.started, "updated": s.updated, "calls": s.calls, "stops": s.stops }));
        let lines = sessions.iter().map(|s| {
            let time = dim(&local_time(s.updated, &zone, "%F %R"));
            format!(
                "{time}  {}  {:<11} {:>10} {:>9}  {}\n",
                one_line(&s.id, 40),
                s.host,
                plural(s.calls, "call"),
                plural(s.stops, "stop"),
                printable(&s.folder)
            )
        });
        show_either(self.json, &as_json.collect::<Vec<_>>(), || lines.collect())
    }

    fn select(&self, rows: Vec<Row>) -> Vec<(Entry, Signed)> {
        // Most records can be passed over without being parsed.
        let stops_only = !self.verdict.is_empty() && !self.verdict.contains(&Action::Pass);
        let promising = |text: &str| {
            (text.contains("\"findings\":") || (!stops_only && text.contains("\"decision_point\"")))
                && self.rule.as_ref().is_none_or(|rule| text.contains(rule.as_str()))
        };
        let wanted = |entry: &Entry| {
            entry.is_notable()
                && (self.verdict.is_empty() || self.verdict.contains(&entry.shown_verdict()))
                && self.rule.as_ref().is_none_or(|rule| entry.rules().contains(&rule.as_str()))
                && self.is_in_range(entry.time, entry.time, &entry.cwd)
        };
        let read = rows
            .into_par_iter()
            .filter(|row| promising(&row.record.text))
            .map(|row| (Entry::read(&row.record.text), row.record));
        read.filter(|(entry, _)| wanted(entry)).collect()
    }

    fn list_decisions(&self, store: &Store, limit: usize) -> Result<bool> {
        let mut found = vec![];
        if let Some(prefix) = &self.session {
            found = self.select(store.session_rows(&store.find_session(Some(prefix))?)?);
            found.reverse();
        } else {
            let mut before = u64::MAX;
            while found.len() < limit {
                let rows = store.rows_before(before, if before == u64::MAX { 256 } else { 2048 })?;
                let Some(oldest) = rows.last() else { break };
                let past_range = self.since.is_some_and(|since| Entry::read(&oldest.record.text).time < since);
                before = if past_range { 0 } else { oldest.seq };
                found.extend(self.select(rows));
            }
        }
        found.truncate(limit);
        let (entries, records): (Vec<Entry>, Vec<Signed>) = found.into_iter().rev().unzip();
        let checked = verify::check(&records);
        let (genuine, forged): (Vec<_>, Vec<_>) =
            entries.iter().zip(&checked).partition(|(_, checked)| store.is_authentic(checked));
        let genuine: Vec<&Entry> = genuine.into_iter().map(|(entry, _)| entry).collect();
        show_either(self.json, &genuine, || text(&genuine))?;
        if !forged.is_empty() {
            warn(&format!(
                "{} left out because the signature does not hold; run `agentegrity verify-chain`",
                plural(forged.len(), "record")
            ));
        }
        Ok(forged.is_empty())
    }
}

fn text(entries: &[&Entry]) -> String {
    let zone = TimeZone::system();
    let of_session = |run: &[&Entry]| {
        let lines: String = run.iter().map(|entry| format!("  {}\n", entry.line(&zone, "%F %T"))).collect();
        format!(
            "{} {}\n{lines}",
            bold(&one_line(&run[0].session, 40)),
            dim(&printable(&format!("{} {}", run[0].agent, run[0].cwd)))
        )
    };
    if entries.is_empty() {
        "No decisions match.\n".into()
    } else {
        entries.chunk_by(|left, right| left.session == right.session).map(of_session).collect()
    }
}

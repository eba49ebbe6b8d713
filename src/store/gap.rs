//! Notes about events that could not be recorded, kept until the store is back.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Writer;
use crate::chain::json::hash;
use crate::chain::subject::Subject;
use crate::machine::{self, Folders};
use crate::model::session::{Session, Source};

/// What one event added to its session.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Missed {
    time: Timestamp,
    session: String,
    secret_read: bool,
    alarm: bool,
    injection: bool,
    #[serde(with = "hex")]
    marks: Vec<u8>,
}

/// The second is for when the data folder is itself full or read-only.
fn places(folders: &Folders) -> [PathBuf; 2] {
    [
        folders.data.join("unrecorded"),
        format!("/tmp/agentegrity-unrecorded-{}", &hash(&machine::text(&folders.data))[..16]).into(),
    ]
}

/// The file, if it is the user's own: anyone can put a file or a link in `/tmp`.
fn own_file(folders: &Folders, path: &PathBuf) -> bool {
    let owner = || fs::metadata(&folders.data).or_else(|_| fs::metadata(&folders.home)).ok().map(|folder| folder.uid());
    fs::symlink_metadata(path).is_ok_and(|found| found.is_file() && Some(found.uid()) == owner())
}

/// Notes an event that took a session from `before` to `after`.
pub fn note(folders: &Folders, before: &Session, after: &Session) {
    let (was, is) = (&before.lasting, &after.lasting);
    let missed = Missed {
        time: after.updated,
        session: after.id.clone(),
        secret_read: is.secret_read != was.secret_read,
        alarm: is.alarm.is_some() && is.alarm != was.alarm,
        injection: is.injection != was.injection,
        marks: after.marks.changes_since(&before.marks),
    };
    let line = format!("{}\n", json!(missed));
    let append = |path: &PathBuf| {
        let open = |is_new| OpenOptions::new().append(true).create_new(is_new).mode(0o600).open(path);
        // Another event may create it at the same moment, so that is tried first.
        let mut file = open(true).or_else(|error| if own_file(folders, path) { open(false) } else { Err(error) })?;
        file.write_all(line.as_bytes())
    };
    places(folders).iter().find(|path| append(path).is_ok());
}

pub fn exists(folders: &Folders) -> bool {
    places(folders).iter().any(|path| own_file(folders, path))
}

/// The notes that a transaction has taken in. They go once it has committed.
#[must_use]
pub struct Absorbed(Vec<PathBuf>);

impl Absorbed {
    pub fn clear(self) {
        self.0.into_iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

/// The notes that are waiting.
#[derive(PartialEq)]
pub struct Notes {
    files: Vec<PathBuf>,
    missed: Vec<Missed>,
}

impl Notes {
    pub fn read(folders: &Folders) -> Notes {
        let files: Vec<PathBuf> = places(folders).into_iter().filter(|path| own_file(folders, path)).collect();
        let text: String = files.iter().filter_map(|path| fs::read_to_string(path).ok()).collect();
        Notes { missed: text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(), files }
    }

    /// Whether nobody has added to them or taken them in since. If there were none, any new ones are left for the next event.
    pub(super) fn are_current(&self, folders: &Folders) -> bool {
        self.files.is_empty() || *self == Notes::read(folders)
    }

    /// Gives a session what it earned while the store was away.
    pub(super) fn apply(&self, id: &str, session: &mut Session) {
        let source = Source { tool: "a call that was not recorded".into(), call: session.calls };
        for event in self.missed.iter().filter(|event| event.session == id) {
            let lasting = &mut session.lasting;
            let earned = [
                (event.secret_read, &mut lasting.secret_read),
                (event.alarm, &mut lasting.alarm),
                (event.injection, &mut lasting.injection),
            ];
            for (_, fact) in earned.into_iter().filter(|(is_earned, _)| *is_earned) {
                fact.get_or_insert_with(|| source.clone());
            }
            session.marks.absorb(&event.marks);
            session.updated = session.updated.max(event.time);
        }
    }

    /// Signs a record of the gap, and brings its sessions up to date.
    pub fn absorb(&self, writer: &mut Writer) -> Result<Absorbed> {
        if self.files.is_empty() {
            return Ok(Absorbed(vec![]));
        }
        let has_news = |event: &&Missed| event.secret_read || event.alarm || event.injection || !event.marks.is_empty();
        for id in self.missed.iter().filter(has_news).map(|event| &event.session).collect::<BTreeSet<_>>() {
            let mut session = writer.session(id)?;
            self.apply(id, &mut session);
            writer.save_as(id, &session)?;
        }
        let times = || self.missed.iter().map(|event| event.time);
        let span = times().min().zip(times().max()).map(|(from, to)| format!(" between {from:.0} and {to:.0}"));
        let events = self.missed.len();
        let summary = format!(
            "at least {} events{} were judged but could not be recorded",
            events.max(1),
            span.unwrap_or_default()
        );
        writer.note(Subject::Gap { summary, events })?;
        Ok(Absorbed(self.files.clone()))
    }
}

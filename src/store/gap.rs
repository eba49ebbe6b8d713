//! Notes about events that could not be recorded, kept until the store is back.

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

#[derive(Serialize, Deserialize)]
struct Missed {
    time: Timestamp,
    session: String,
    secret_read: bool,
    alarm: bool,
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

/// `session` is what this one event left behind.
pub fn note(folders: &Folders, session: &Session) {
    let (secret_read, alarm) = (session.lasting.secret_read.is_some(), session.lasting.alarm.is_some());
    let line =
        format!("{}\n", json!(Missed { time: session.updated, session: session.id.clone(), secret_read, alarm }));
    let append = |path: &PathBuf| {
        OpenOptions::new()
            .append(true)
            .create_new(!own_file(folders, path))
            .mode(0o600)
            .open(path)?
            .write_all(line.as_bytes())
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

/// Signs a record of the gap, and gives its sessions the marks that they earned during it.
pub fn absorb(writer: &mut Writer) -> Result<Absorbed> {
    let folders = &writer.store.folders;
    let files: Vec<PathBuf> = places(folders).into_iter().filter(|path| own_file(folders, path)).collect();
    if files.is_empty() {
        return Ok(Absorbed(files));
    }
    let text: String = files.iter().filter_map(|path| fs::read_to_string(path).ok()).collect();
    let missed: Vec<Missed> = text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    for event in missed.iter().filter(|event| event.secret_read || event.alarm) {
        let mut session = writer.session(&event.session)?;
        let source = Source { tool: "a call that was not recorded".into(), call: session.calls };
        session.lasting.secret_read = session.lasting.secret_read.or(event.secret_read.then(|| source.clone()));
        session.lasting.alarm = session.lasting.alarm.or(event.alarm.then_some(source));
        writer.put(&format!("session:{}", event.session), &session)?;
    }
    let times = || missed.iter().map(|event| event.time);
    let span = times()
        .min()
        .zip(times().max())
        .map(|(from, to)| format!(" between {from:.0} and {to:.0}"))
        .unwrap_or_default();
    let summary = format!("at least {} events{span} were judged but could not be recorded", missed.len().max(1));
    writer.note(Subject::Gap { summary, events: missed.len() })?;
    Ok(Absorbed(files))
}

//! Reads what only the host's transcript shows. A transcript that cannot be read shows nothing.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use crate::host::Host;
use crate::host::transcript::count_tokens;
use crate::model::MAX_INPUT;
use crate::model::event::{Event, EventKind};
use crate::model::session::{Cursor, Session};
use crate::model::tool::Tool;

/// The file and its length. Opening anything but a plain file could block.
fn open(path: &str) -> Option<(File, u64)> {
    let length = std::fs::metadata(path).ok().filter(|found| found.is_file())?.len();
    Some((File::open(path).ok()?, length))
}

/// For a host that reports a failed command just as it does a successful one.
pub fn find_failure(host: &Host, event: &mut Event) {
    let Some(shows_failure) = host.app.as_ref().and_then(|app| app.transcripts.shows_failure) else { return };
    let EventKind::Result { call, failed, output } = &mut event.kind else { return };
    let tail = |path: &String| {
        let (mut file, length) = open(path)?;
        // The line that holds the exit code holds the output too, escaped and more than once.
        file.seek(SeekFrom::Start(length.saturating_sub(16_384 + 6 * output.len() as u64))).ok()?;
        let mut tail = vec![];
        file.read_to_end(&mut tail).ok().map(|_| String::from_utf8_lossy_owned(tail))
    };
    if matches!(call.tool, Tool::Shell { .. }) && !call.id.is_empty() {
        *failed = event.transcript.as_ref().and_then(tail).is_some_and(|tail| shows_failure(&tail, call));
    }
}

/// Adds the tokens in the whole lines that have been written since the last time.
pub fn count_usage(event: &Event, session: &mut Session) {
    let path = match &event.kind {
        EventKind::Stop | EventKind::SessionEnd => &event.transcript,
        EventKind::SubagentStop { transcript, .. } => transcript,
        _ => return,
    };
    let Some((path, (mut file, length))) = path.as_ref().and_then(|path| Some((path, open(path)?))) else { return };
    let key = session.marks.salt().short(path.as_bytes());
    // A file that has shrunk was rewritten, and only what follows is new.
    let mut cursor: Cursor = session.usage.cursors.remove(&key).unwrap_or_default();
    cursor.offset = file.seek(SeekFrom::Start(cursor.offset.min(length))).unwrap_or(length);
    let (mut lines, mut line) = (BufReader::new(file.take(MAX_INPUT as u64)), vec![]);
    while lines.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
        cursor.offset += line.len() as u64;
        count_tokens(std::str::from_utf8(&line).unwrap_or_default(), &mut cursor, &mut session.usage);
        line.clear();
    }
    // Finished subagents are many and seldom resumed, so only a few keep their place.
    if matches!(event.kind, EventKind::SubagentStop { .. }) && session.usage.cursors.len() >= 16 {
        return;
    }
    session.usage.cursors.insert(key, cursor);
}

//! What the session made itself: known to be absent before, and unchanged by anyone else since.
//!
//! A file is unchanged if it is exactly as one of the session's calls left it, or if it was created and last changed
//! while one of them was running.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use super::rebuilt;
use crate::classify::tracer::Tracer;
use crate::model::marks::{Channel, Marks};
use crate::model::paths;
use crate::model::taint::FileHistory;
use crate::model::wildcard::Match;
use crate::model::world::{FileKind, FileTimes};

/// A file's times come from a clock that lags by up to one tick of the kernel.
const CLOCK_LAG: SignedDuration = SignedDuration::from_millis(4);
/// Of a folder with more files nothing is proven.
const MOST_FILES: usize = 50_000;

/// The session's calls since some time.
pub struct PastCalls {
    since: Timestamp,
    spans: Vec<Range<Timestamp>>,
}

/// A fingerprint of a file's state, for [`Channel::Stamp`].
pub fn stamp(times: &FileTimes, marks: &Marks) -> u32 {
    marks.tag(&format!("{} {}", times.size, times.modified.as_nanosecond()))
}

impl Tracer<'_> {
    /// Whether the session created `path` or a folder above it, whatever has become of it since.
    pub(super) fn was_made(&self, path: &str) -> bool {
        self.was_made_in_this_call(path)
            || paths::ancestors(path).any(|path| self.remembered(path).history().contains(FileHistory::MADE))
    }

    fn was_made_in_this_call(&self, path: &str) -> bool {
        paths::ancestors(path).any(|path| self.file(path).is_some_and(|file| file.made == Match::Yes))
    }

    /// Whether nothing at or below `path` is anyone's but the session's.
    pub fn is_own(&self, path: &str) -> bool {
        self.was_made_in_this_call(path) || (self.was_made(path) && self.is_unchanged_by_others(path))
    }

    fn is_unchanged_by_others(&self, path: &str) -> bool {
        let mut pending = vec![(path.to_owned(), self.disk().kind(path))];
        for _ in 0..MOST_FILES {
            let Some((path, kind)) = pending.pop() else { return true };
            let name = paths::file_name(&path);
            match kind {
                FileKind::Absent => {}
                // Editors and git's own upkeep write in `.git` all the time.
                _ if name == ".git" || rebuilt::names_litter(&name.into(), false) => {}
                FileKind::Folder if let Some(children) = self.disk().children(&path) => {
                    pending.extend(children.into_iter().map(|child| (format!("{path}/{}", child.name), child.kind)));
                }
                FileKind::File | FileKind::Link if self.is_as_the_session_left_it(&path) => {}
                _ => return false,
            }
        }
        false
    }

    fn is_as_the_session_left_it(&self, path: &str) -> bool {
        let (Some(times), marks) = (self.disk().times(path), self.scene.marks) else { return false };
        if self.history(path).contains(FileHistory::SHARED) {
            return false;
        }
        let stamped = marks.get(Channel::Stamp, path).map(|mark| mark.origin);
        stamped == Some(stamp(&times, marks))
            || (self.was_running(times.changed) && (stamped.is_some() || self.was_running(times.created)))
    }

    /// Whether one of the session's calls was surely running when a file got this time.
    fn was_running(&self, time: Timestamp) -> bool {
        let mut known = self.lookups.calls.borrow_mut();
        if known.as_ref().is_none_or(|calls| time < calls.since) {
            // A little further back, since the next file is likely to be a little older.
            let since = time - SignedDuration::from_secs(60);
            *known = Some(PastCalls { since, spans: self.scene.time.calls_since(since) });
        }
        known
            .iter()
            .flat_map(|calls| &calls.spans)
            .any(|span| span.start - CLOCK_LAG <= time && time + CLOCK_LAG <= span.end)
    }
}

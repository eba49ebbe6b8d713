//! The machine as the pure modules see it. The caller supplies all of it.

use std::ops::Range;
use std::rc::Rc;

use jiff::Timestamp;

#[derive(Clone, Debug, Default)]
pub struct Env {
    /// With its links followed.
    pub home: String,
    /// The guard's data folder, which holds the store and the key.
    pub data: String,
    /// The guard's config files and binary, and the folders that it reads config from.
    pub guard_paths: Vec<String>,
    /// Each host whose settings folder a variable has moved, by name, and that folder.
    pub host_folders: Vec<(&'static str, String)>,
    pub now: Timestamp,
}

/// How a path differs from the last commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Staged, and in no commit.
    Added,
    Staged,
    Modified,
    Untracked,
    Ignored,
    /// A submodule, whose own state must be asked for.
    Submodule,
}

impl Change {
    pub fn is_tracked(self) -> bool {
        matches!(self, Change::Added | Change::Staged | Change::Modified)
    }
}

/// Absolute paths, sorted. A wholly untracked or ignored folder is one entry.
pub type Changes = Rc<[(String, Change)]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Absent,
    Folder,
    File,
    /// Only in a folder's listing; elsewhere links are followed.
    Link,
    /// The disk cannot say.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Child {
    pub name: String,
    pub kind: FileKind,
}

#[derive(Clone, Copy, Debug)]
pub struct FileTimes {
    /// What the file says of its content, which an archive or `touch` can set.
    pub modified: Timestamp,
    /// The last change of any kind, which nothing can set back.
    pub changed: Timestamp,
    /// Where the file system keeps no such time, `changed`.
    pub created: Timestamp,
    pub size: u64,
}

/// Questions about the disk. The default answers prove nothing, so they clear no call.
pub trait Disk {
    fn kind(&self, _path: &str) -> FileKind {
        FileKind::Unknown
    }

    /// Whether a `cd` there would work.
    fn can_enter(&self, path: &str) -> bool {
        self.kind(path) == FileKind::Folder
    }

    /// The path with its symbolic links followed, as far as it exists.
    fn resolve(&self, path: &str) -> String {
        path.into()
    }

    /// `None` if the folder cannot be listed in full.
    fn children(&self, _folder: &str) -> Option<Vec<Child>> {
        None
    }

    fn read(&self, _path: &str) -> Option<String> {
        None
    }

    /// Whether the file is a compiled program or library.
    fn is_compiled(&self, _path: &str) -> bool {
        false
    }

    fn times(&self, _path: &str) -> Option<FileTimes> {
        None
    }

    /// The top of the git work tree that holds `path`.
    fn repository(&self, _path: &str) -> Option<String> {
        None
    }

    /// Everything in the work tree at `root` that its last commit does not hold.
    fn changes(&self, _root: &str) -> Option<Changes> {
        None
    }
}

/// Questions about time.
pub trait Timekeeper {
    /// From start to result, each of the session's calls that ran a program and ended after `since`.
    fn calls_since(&self, _since: Timestamp) -> Vec<Range<Timestamp>> {
        vec![]
    }

    /// Judging is about to take long enough for a deadline to matter.
    fn long_work_ahead(&self) {}
}

/// For calls whose machine is gone or is not this one.
pub struct Nowhere;

impl Disk for Nowhere {}

impl Timekeeper for Nowhere {}

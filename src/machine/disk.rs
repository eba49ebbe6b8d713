//! Answers the classifier's questions from the real disk.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::git;
use crate::model::world::{Changes, Child, Disk, FileKind, FileTimes};
use crate::model::{MAX_COMMAND, paths};

/// For all of one call's questions to git. Past it nothing is proven, and the user is asked.
const GIT_TIME: Duration = Duration::from_secs(3);
/// A folder with more entries is not listed.
const MOST_CHILDREN: usize = 50_000;

/// It remembers its answers, so it serves one event.
#[derive(Default)]
pub struct RealDisk {
    git_deadline: OnceCell<Instant>,
    changes: RefCell<BTreeMap<String, Option<Changes>>>,
    /// What each path is, with a link at its end not followed.
    kinds: RefCell<BTreeMap<String, FileKind>>,
}

fn kind_of(found: std::io::Result<fs::FileType>) -> FileKind {
    match found {
        Ok(kind) if kind.is_symlink() => FileKind::Link,
        Ok(kind) if kind.is_dir() => FileKind::Folder,
        Ok(_) => FileKind::File,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => FileKind::Absent,
        Err(_) => FileKind::Unknown,
    }
}

impl RealDisk {
    fn own_kind(&self, path: &str) -> FileKind {
        if let Some(kind) = self.kinds.borrow().get(path) {
            return *kind;
        }
        let kind = kind_of(fs::symlink_metadata(path).map(|found| found.file_type()));
        self.kinds.borrow_mut().insert(path.into(), kind);
        kind
    }

    /// Where the first link in `path` ends. It looks downwards, so a long path costs only as much as exists of it.
    fn first_link(&self, path: &str) -> Option<usize> {
        for end in path.match_indices('/').map(|(at, _)| at).skip(1).chain([path.len()]) {
            match self.own_kind(&path[..end]) {
                FileKind::Link => return Some(end),
                FileKind::Folder => {}
                _ => return None,
            }
        }
        None
    }
}

impl Disk for RealDisk {
    fn kind(&self, path: &str) -> FileKind {
        match self.own_kind(path) {
            FileKind::Link => kind_of(fs::metadata(path).map(|found| found.file_type())),
            kind => kind,
        }
    }

    fn resolve(&self, path: &str) -> String {
        /// The kernel gives up after as many.
        const MOST_LINKS: usize = 40;
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let Some((link, rest)) = self.first_link(&path).map(|end| path.split_at(end)) else { break };
            // A link to nothing still says where a write would land.
            let dangling = |_| fs::read_link(link).map(|target| Path::new(paths::parent(link)).join(target));
            let Ok(target) = fs::canonicalize(link).or_else(dangling) else { break };
            let followed = paths::absolute("/", &(super::text(&target) + rest));
            if followed == path {
                break;
            }
            path = followed;
        }
        path
    }

    fn children(&self, folder: &str) -> Option<Vec<Child>> {
        let child = |entry: std::io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            Some(Child { kind: kind_of(entry.file_type()), name: entry.file_name().to_string_lossy().into_owned() })
        };
        let children: Vec<Child> =
            fs::read_dir(folder).ok()?.take(MOST_CHILDREN + 1).map(child).collect::<Option<_>>()?;
        Some(children).filter(|children| children.len() <= MOST_CHILDREN)
    }

    fn read(&self, path: &str) -> Option<String> {
        fs::metadata(path).ok().filter(|found| found.is_file() && found.len() <= MAX_COMMAND as u64)?;
        fs::read(path).ok().map(String::from_utf8_lossy_owned)
    }

    fn is_compiled(&self, path: &str) -> bool {
        let mut magic = [0; 4];
        // Opening anything but a plain file could block.
        Path::new(path).is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && matches!(&magic, b"\x7FELF" | [0xCF, 0xFA, 0xED, 0xFE])
    }

    fn times(&self, path: &str) -> Option<FileTimes> {
        let found = fs::symlink_metadata(path).ok()?;
        let changed = Timestamp::new(found.ctime(), found.ctime_nsec().try_into().ok()?).ok()?;
        // macOS moves the creation time back with the modification time.
        let created = found.created().ok().filter(|_| cfg!(target_os = "linux"));
        Some(FileTimes {
            modified: found.modified().ok()?.try_into().ok()?,
            changed,
            created: created.and_then(|time| time.try_into().ok()).unwrap_or(changed),
            size: found.len(),
        })
    }

    fn repository(&self, path: &str) -> Option<String> {
        let has_git =
            |folder: &&str| !matches!(self.kind(&format!("{folder}/.git")), FileKind::Absent | FileKind::Unknown);
        paths::ancestors(path).find(has_git).map(str::to_owned)
    }

    fn changes(&self, root: &str) -> Option<Changes> {
        let deadline = *self.git_deadline.get_or_init(|| Instant::now() + GIT_TIME);
        self.changes.borrow_mut().entry(root.into()).or_insert_with(|| git::changes(root, deadline)).clone()
    }
}

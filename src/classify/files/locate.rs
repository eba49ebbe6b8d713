//! From a word to the file that it names, and what this call and this session know about that file.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::classify::FileFacts;
use crate::classify::doubt::OneOf;
use crate::classify::state::{Content, FileState};
use crate::classify::tracer::{Machine, Tracer};
use crate::model::file_path::{FilePath, Segment};
use crate::model::marks::{Channel, Mark};
use crate::model::paths;
use crate::model::taint::{FileHistory, Taint};
use crate::model::text::Text;
use crate::model::wildcard::Match;
use crate::model::words::Names;
use crate::model::world::{Child, FileKind};

/// Where the files of a throwaway container are taken to be.
const CONTAINER_ROOT: &str = "/tmp/.container";
pub(super) const STREAM_FOLDER: &str = "/dev/fd";
/// Every machine has these.
const SURE_FOLDERS: Names = Names("/ /tmp /var /var/tmp /etc /usr /opt");

impl Tracer<'_> {
    /// The working folder in this reading.
    pub fn folder(&mut self) -> FilePath {
        let folder = self.chooser.pick(&self.state.shell.folder);
        if self.state.shell.folder.values().len() > 1 {
            self.state.shell.folder = OneOf::just(folder.clone());
        }
        folder
    }

    /// The folder that `cd` would go to, which takes `..` as text.
    pub fn logical_path(&mut self, word: &Text) -> FilePath {
        self.start_for(word).join(word, &str::to_owned)
    }

    fn start_for(&mut self, word: &Text) -> FilePath {
        if FilePath::is_relative(word) { self.folder() } else { FilePath::known("/") }
    }

    pub fn enter(&mut self, word: &Text) {
        self.state.shell.folder = OneOf::just(self.logical_path(word));
    }

    /// The absolute path that a word names, as the command itself would spell it.
    pub fn spelled_path(&mut self, word: &Text) -> FilePath {
        let disk = self.disk();
        self.start_for(word).join(word, &|path| disk.resolve(path))
    }

    /// The same path as this machine knows it.
    pub fn path(&mut self, word: &Text) -> FilePath {
        let path = self.spelled_path(word);
        let (Machine::Container(mounts), Some(base)) = (&self.machine, path.base()) else { return path };
        if paths::is_within("/dev", base) {
            return path;
        }
        let pattern = Text::join(path.pattern(), "/");
        let mounted = mounts.iter().filter_map(|mount| Some((mount, paths::below(&mount.inside, base)?)));
        let outside = match mounted.min_by_key(|(_, rest)| rest.len()) {
            Some((mount, rest)) => mount.outside.slash(rest),
            None => format!("{CONTAINER_ROOT}{base}").into(),
        };
        FilePath::known("/").join(&outside.slash(pattern), &str::to_owned)
    }

    /// The path with links followed, both those on the disk and those that this call makes.
    pub fn real(&self, path: &FilePath) -> FilePath {
        const MOST_LINKS: usize = 8;
        let mut path = path.clone();
        for _ in 0..MOST_LINKS {
            let Some(followed) = self.follow_own_link(&path) else { break };
            path = followed;
        }
        match path.base() {
            Some(base) if !base.starts_with("/proc/") && !base.starts_with("/dev/") => {
                path.rebased(self.disk().resolve(base))
            }
            _ => path,
        }
    }

    fn follow_own_link(&self, path: &FilePath) -> Option<FilePath> {
        let base = path.base().filter(|_| !self.state.files.is_empty())?;
        paths::ancestors(base).find_map(|link| {
            let content = &self.file(link)?.content;
            let may_be_link = content.values().iter().any(|content| matches!(content, Content::Link(_)));
            let Content::Link(target) = may_be_link.then(|| self.chooser.pick(content))? else { return None };
            let rest = Text::from(".").slash(paths::below(link, base)?).slash(Text::join(path.pattern(), "/"));
            Some(target.join(&rest, &str::to_owned))
        })
    }

    /// The entry that a word names: a link at its end is followed only with a trailing slash.
    pub fn entry_path(&mut self, word: &Text) -> FilePath {
        let path = self.path(word);
        match path.literal() {
            Some(literal) if literal != "/" && !word.tail().ends_with('/') && !word.tail().ends_with("/.") => {
                self.real(&path.parent()).join(&paths::file_name(literal).into(), &str::to_owned)
            }
            _ => self.real(&path),
        }
    }

    /// What is on the disk that fits the first wildcard in `path`.
    pub(super) fn matching_children(&self, path: &FilePath) -> Vec<Child> {
        let (Some(base), Some(pattern)) = (path.base(), path.pattern().first()) else { return vec![] };
        if pattern.has_unknown() {
            return vec![];
        }
        let mut children = self.disk().children(base).unwrap_or_default();
        children.retain(|child| Segment::Loose(pattern).names(&child.name) == Match::Yes);
        children
    }

    /// The first few hundred paths on the disk that fit all of the wildcards in `path`.
    pub(super) fn some_matches(&self, path: &FilePath) -> Vec<FilePath> {
        const MOST: usize = 256;
        let narrow = |path: &FilePath| -> Vec<FilePath> {
            self.matching_children(path).iter().map(|child| path.narrowed_to(&child.name)).collect()
        };
        let mut matches = vec![path.clone()];
        while matches.iter().any(|path| path.literal().is_none()) {
            let (whole, open): (Vec<_>, Vec<_>) = matches.into_iter().partition(|path| path.literal().is_some());
            matches = whole.into_iter().chain(open.iter().flat_map(narrow)).take(MOST).collect();
        }
        matches
    }

    /// Where the links lead that a wildcard in `path` picks up.
    pub(super) fn linked_matches(&self, path: &FilePath) -> Vec<FilePath> {
        let links = self.matching_children(path).into_iter().filter(|child| child.kind == FileKind::Link);
        links.map(|link| self.real(&path.narrowed_to(&link.name))).collect()
    }

    /// What is at `path` by now, as far as that is sure.
    pub fn kind(&self, path: &FilePath) -> FileKind {
        if let Some(kind) = self.file(&path.to_string()).and_then(|file| file.kind) {
            return kind;
        }
        match path.literal() {
            Some(path) if !self.may_be_gone(path) => self.disk().kind(path),
            _ => FileKind::Unknown,
        }
    }

    fn may_be_gone(&self, path: &str) -> bool {
        paths::ancestors(path).any(|path| self.file(path).is_some_and(|file| file.removed))
    }

    /// Whether `cd` there surely works.
    pub fn can_enter(&mut self, folder: &Text) -> bool {
        let path = self.path(folder);
        match path.literal() {
            _ if self.kind(&path) == FileKind::Folder => true,
            Some(known) if self.may_be_gone(known) => false,
            Some(known) => {
                SURE_FOLDERS.has(known) || paths::is_within(known, self.home()) || self.disk().can_enter(known)
            }
            // As in `for folder in */`.
            None => {
                let fitting = self.matching_children(&path);
                let leads_to_folder = |child: &Child| self.kind(&path.narrowed_to(&child.name)) == FileKind::Folder;
                fitting.iter().any(leads_to_folder)
                    && (folder.tail().ends_with('/') || fitting.iter().all(leads_to_folder))
            }
        }
    }

    /// Notes that on this path `word` names a folder, and so do its parents.
    pub fn assume_folder(&mut self, word: &Text) {
        let mut path = self.path(word);
        while self.kind(&path) != FileKind::Folder && !path.is_wholly_unknown() && path.literal() != Some("/") {
            self.update_file(&path.to_string(), |file| file.kind = Some(FileKind::Folder));
            if path.has_unknown() {
                break;
            }
            path = path.parent();
        }
    }

    /// A path in the temp folder that nothing else in this call has.
    pub fn temporary_path(&mut self) -> Text {
        self.names_made += 1;
        format!("/tmp/tmp.{}", self.names_made).into()
    }

    /// The name of a file that holds `content` for as long as the call lasts.
    pub fn stream_file(&mut self, content: Text) -> Text {
        self.names_made += 1;
        let path = format!("{STREAM_FOLDER}/{}", 62 + self.names_made);
        self.update_file(&path, |file| {
            file.taint = content.taint();
            file.content = OneOf::just(Content::Replaced(content));
        });
        path.into()
    }

    /// The name under which a path is remembered.
    fn key(&self, path: &str) -> Rc<str> {
        if self.is_remote() { format!("remote:{path}").into() } else { path.into() }
    }

    /// What this call has done to a file.
    pub fn file(&self, path: &str) -> Option<&FileState> {
        if self.is_remote() { self.state.files.get(&self.key(path)) } else { self.state.files.get(path) }
    }

    pub(super) fn update_file(&mut self, path: &str, change: impl FnOnce(&mut FileState)) {
        let mut file = self.file(path).cloned().unwrap_or_default();
        change(&mut file);
        self.state.files.insert(self.key(path), file);
    }

    /// What earlier calls of the session have done to it.
    pub fn remembered(&self, path: &str) -> Mark {
        let marks = self.scene.marks;
        if marks.is_empty(Channel::File) {
            Mark::default()
        } else {
            marks.get(Channel::File, &*self.key(path)).unwrap_or_default()
        }
    }

    pub fn history(&self, path: &str) -> FileHistory {
        self.file(path).map_or_default(|file| file.history) | self.remembered(path).history()
    }

    pub fn taint_of(&self, path: &str) -> Taint {
        match self.file(path) {
            Some(file) if !file.keeps_old_content() => file.taint,
            file => file.map_or_default(|file| file.taint) | self.remembered(path).taint(),
        }
    }

    /// Notes something about a file that its content does not show.
    pub fn add_taint(&mut self, path: &str, taint: Taint) {
        self.update_file(path, |file| file.taint |= taint);
    }

    /// The folders above `path`, short of those that everything is in.
    pub(super) fn own_folders(&self, path: &str) -> Vec<String> {
        let is_shared = |folder: &&str| {
            paths::is_within(folder, self.scene.cwd)
                || paths::is_within(folder, self.home())
                || paths::depth(folder) < 2
        };
        paths::ancestors(path).skip(1).take_while(|folder| !is_shared(folder)).map(str::to_owned).collect()
    }

    /// What the session is to remember, once the call has been followed to its end.
    pub fn file_facts(&self) -> BTreeMap<String, FileFacts> {
        let mut facts = BTreeMap::new();
        for (key, file) in self.state.files.iter().filter(|(key, _)| !key.contains(STREAM_FOLDER)) {
            let mut history = self.history(key);
            // It was absent either way, and whether the session made it is checked again when that matters.
            history.set(FileHistory::MADE, history.contains(FileHistory::MADE) || file.made.is_possible());
            let taint = self.taint_of(key) & Taint::LASTING;
            if !(taint.is_empty() && history.is_empty()) {
                let written = Text::join(file.content.values().iter().filter_map(Content::text), "\n");
                facts.insert(
                    key.to_string(),
                    FileFacts { taint, history, written, replaced: !file.keeps_old_content() },
                );
            }
        }
        facts
    }
}

//! Finding the files in a work tree of which git has no copy, and that no tool would make again.

use super::rebuilt::{self, CACHE_MARKERS, Ignored};
use crate::classify::state::{FileState, RepositoryState};
use crate::classify::tracer::Tracer;
use crate::model::effect::Act;
use crate::model::file_path::FilePath;
use crate::model::paths;
use crate::model::taint::FileHistory;
use crate::model::wildcard::Match;
use crate::model::world::{Change, Changes, Child, FileKind};

/// What a command takes away from the paths that it is given.
#[derive(Clone, Copy)]
pub struct Sweep<'s> {
    pub takes: &'s dyn Fn(Change) -> bool,
    /// Files and folders that it passes over.
    pub spares: &'s dyn Fn(&str) -> bool,
}

impl<'s> Sweep<'s> {
    pub fn of(takes: &'s dyn Fn(Change) -> bool) -> Sweep<'s> {
        Sweep { takes, spares: &|_| false }
    }
}

/// A search of one untracked or ignored entry.
struct Search<'s> {
    target: &'s FilePath,
    sweep: Sweep<'s>,
    root: &'s str,
    /// Git's list, in which ignored files inside an untracked folder stand by themselves.
    listed: &'s [(String, Change)],
    ignored: Ignored,
}

impl RepositoryState {
    /// Whether `sweep` takes a change that the disk shows as `change`, after what the call has done so far.
    fn lets_go(&self, change: Change, sweep: Sweep) -> bool {
        let takes = sweep.takes;
        match change {
            _ if change.is_tracked() && self.saved_changes => false,
            Change::Untracked if self.stashed_untracked => false,
            Change::Ignored if self.stashed_ignored => false,
            Change::Untracked if self.added && takes(Change::Added) => true,
            Change::Ignored | Change::Untracked if self.ignore_rules_changed => {
                takes(Change::Ignored) || takes(Change::Untracked)
            }
            _ if change.is_tracked() && self.untracked => takes(change) || takes(Change::Untracked),
            Change::Added if self.unstaged => takes(change) || takes(Change::Untracked),
            Change::Staged if self.unstaged => takes(change) || takes(Change::Modified),
            _ => takes(change),
        }
    }
}

fn is_ignore_file(path: &str) -> bool {
    paths::file_name(path) == ".gitignore"
}

impl Tracer<'_> {
    /// The top of the work tree that holds `path`; failing that, of the project.
    pub fn root_of(&self, path: &str) -> String {
        let project =
            || self.below_project(path).map(|rest| path[..path.len() - rest.len()].trim_end_matches('/').to_owned());
        self.disk()
            .repository(path)
            .filter(|root| root != self.home() || !self.is_in_project(path))
            .or_else(project)
            .unwrap_or_else(|| path.into())
    }

    fn repository_state(&self, root: &str) -> RepositoryState {
        self.state.repositories.get(root).copied().unwrap_or_default()
    }

    /// Notes something about the work tree that holds `path`.
    pub fn update_repository(&mut self, path: &FilePath, change: impl FnOnce(&mut RepositoryState)) {
        if let Some(base) = path.base().filter(|_| !self.is_remote()) {
            let root = self.root_of(base);
            change(self.state.repositories.entry(root.into()).or_default());
        }
    }

    /// If what is written or removed at `path` may be an ignore file, ignored files may no longer be.
    pub fn note_ignore_rules(&mut self, path: &FilePath) {
        let Some(base) = path.base() else { return };
        let is_rules = match path.literal() {
            Some(file) => is_ignore_file(file) || file.ends_with("/.git/info/exclude") || file.ends_with("/.git/info"),
            None => path.covers(&format!("{base}/.gitignore")).is_possible(),
        };
        if is_rules {
            self.update_repository(path, |repository| repository.ignore_rules_changed = true);
        }
    }

    /// Whether `path` takes with it a file, known to this call, for which `test` holds.
    pub(super) fn covers_file(&mut self, path: &FilePath, test: impl Fn(&str, &FileState) -> bool) -> bool {
        let (Some(base), files) = (path.base(), self.state.files.clone()) else { return false };
        let from_base = files.range::<_, str>((std::ops::Bound::Included(base), std::ops::Bound::Unbounded));
        let mut below = from_base.take_while(|(name, _)| name.starts_with(base));
        below.any(|(name, file)| self.spend(4) && test(name, file) && path.covers(name).is_possible())
    }

    /// Whether an earlier part of this call changed something there, which voids what the disk would prove.
    pub(super) fn is_touched(&mut self, path: &FilePath) -> bool {
        let root = path.base().map_or_default(|base| self.root_of(base));
        let is_work = |name: &str| !paths::below(&root, name).is_some_and(rebuilt::looks_built);
        self.covers_file(path, |name, file| file.changed && is_work(name))
    }

    /// Whether `sweep` destroys unsaved work at or below `target`. What it does destroy is noted for `undo`.
    pub(super) fn loses_unsaved_work(&mut self, target: &FilePath, sweep: Sweep) -> bool {
        let Some(base) = target.base() else { return true };
        let root = self.root_of(base);
        let mut repository = self.repository_state(&root);
        let unforeseen =
            repository.touched && !paths::below(&root, &target.to_string()).is_some_and(rebuilt::looks_built);
        if self.disk().kind(base) == FileKind::Absent {
            return unforeseen;
        }
        let (listed, by_git) = self.listed_changes(&root);
        repository.ignore_rules_changed |= repository.reverted && listed.iter().any(|(path, _)| is_ignore_file(path));
        self.spend(listed.len());
        let already_at_risk = self.at_risk.len();
        // An ignored folder may lie in an untracked one, and then only the nearer entry speaks for what is in it.
        let holder = listed.iter().map(|(path, _)| path).filter(|path| paths::is_within(path, base)).max();
        for (path, change) in listed.iter() {
            let is_near = paths::is_within(base, path) || holder == Some(path);
            if !is_near
                || !target.may_meet(path)
                || (by_git && (!repository.lets_go(*change, sweep) || (sweep.spares)(path)))
            {
                continue;
            }
            let ignored = if *change == Change::Ignored {
                Ignored::Yes
            } else if self.disk().repository(base).is_some() {
                Ignored::No
            } else {
                Ignored::NoGit
            };
            // Inside an untracked folder, it is the target that goes and not the folder.
            let start = if paths::is_within(path, base) { base } else { path };
            match change {
                Change::Submodule => self.search_submodule(path, target),
                Change::Untracked | Change::Ignored => {
                    self.search(start, &Search { target, sweep, root: &root, listed: &listed, ignored })
                }
                _ if target.covers(path).is_possible() && !self.is_own(path) => self.at_risk.push(path.clone()),
                _ => {}
            }
        }
        unforeseen || self.at_risk.len() > already_at_risk
    }

    /// Git's list, and true. Where git does not answer, nothing is known to be saved.
    fn listed_changes(&self, root: &str) -> (Changes, bool) {
        let from_git = self.disk().repository(root).and_then(|top| self.disk().changes(&top));
        from_git.map_or_else(|| ([(root.to_owned(), Change::Untracked)].into(), false), |listed| (listed, true))
    }

    fn search_submodule(&mut self, folder: &str, target: &FilePath) {
        if self.disk().repository(folder).as_deref() == Some(folder) {
            let inside = if target.covers(folder).is_possible() { FilePath::known(folder) } else { target.clone() };
            self.nested(|tracer| inside.is_within(folder) && tracer.loses_unsaved_work(&inside, Sweep::of(&|_| true)));
        }
    }

    /// The folders of the submodules of the work tree at `root`; `None` if git cannot say.
    pub fn submodules(&self, root: &str) -> Option<Vec<String>> {
        let changes = self.disk().changes(root)?;
        let listed = changes.iter().filter(|(_, change)| *change == Change::Submodule).map(|(path, _)| path.clone());
        Some(listed.filter(|path| self.disk().repository(path).as_ref() == Some(path)).collect())
    }

    /// Notes what would be lost at or below `start`.
    fn search(&mut self, start: &str, search: &Search) {
        let is_marked = |folder: &str| {
            CACHE_MARKERS.iter().any(|marker| self.disk().kind(&format!("{folder}/{marker}")) == FileKind::File)
        };
        if paths::ancestors(start).skip(1).take_while(|folder| folder.len() > search.root.len()).any(is_marked) {
            return;
        }
        let goes_whole = search.target.covers(start) == Match::Yes;
        let kind = if self.disk().resolve(start) == start { self.disk().kind(start) } else { FileKind::Link };
        let mut pending = vec![(start.to_owned(), kind)];
        while let Some((path, kind)) = pending.pop().filter(|_| self.spend(256)) {
            let children = (kind == FileKind::Folder).then(|| self.disk().children(&path)).flatten();
            if let Some(children) = children {
                pending.extend(worth_searching(&path, children, search, goes_whole));
            } else if (goes_whole || search.target.covers(&path).is_possible())
                && self.is_only_copy(&path, kind, search)
            {
                self.at_risk.push(if goes_whole { start.into() } else { path });
                if goes_whole {
                    return;
                }
            }
        }
    }

    /// A folder here is one that could not be listed.
    fn is_only_copy(&self, path: &str, kind: FileKind, search: &Search) -> bool {
        let relative = paths::below(search.root, path).unwrap_or(path);
        let is_replaceable = match kind {
            FileKind::Folder | FileKind::Unknown => rebuilt::is_cache(relative),
            _ => {
                rebuilt::is_replaceable(relative, search.ignored)
                    || (kind == FileKind::File && self.disk().is_compiled(path))
            }
        };
        !is_replaceable && !self.is_own(path)
    }

    /// Replacing a file is routine and stops nothing, but if git has no copy of it, `undo` gets one.
    pub(super) fn keep_for_undo(&mut self, path: &FilePath) {
        let Some(file) = path.literal() else { return };
        if self.below_project(file).is_some_and(|relative| !rebuilt::looks_built(relative)) && !self.was_made(file) {
            self.loses_unsaved_work(path, Sweep::of(&|_| true));
        }
    }

    /// Git throws away what `sweep` takes at or below each path.
    pub fn discard(&mut self, paths: Vec<FilePath>, sweep: Sweep) {
        let mut proven_safe = true;
        for path in &paths {
            proven_safe &= self.is_safe_to_discard(path, sweep);
        }
        self.emit(Act::Discard { paths, proven_safe });
    }

    fn is_safe_to_discard(&mut self, path: &FilePath, sweep: Sweep) -> bool {
        let Some(base) = path.base() else { return false };
        let is_precious = self.history(base).contains(FileHistory::PRECIOUS) || self.holds_moved_files(path, base);
        if !is_precious && (self.is_temporary(base) || self.is_own(base)) {
            return true;
        }
        let is_in_view = self.is_in_project(base)
            || self.disk().kind(base) == FileKind::Folder
            || self.disk().repository(base).is_some();
        let is_renamed = self.repository_state(&self.root_of(base)).renamed;
        let takes_moved = (is_renamed || (sweep.takes)(Change::Untracked)) && self.meets_moved_file(path, base);
        let is_touched = (sweep.takes)(Change::Modified) && self.is_touched(path);
        is_in_view && !self.loses_unsaved_work(path, sweep) && !is_touched && !takes_moved
    }

    /// Whether this call has moved something to where `path` reaches, which the disk does not show yet.
    fn meets_moved_file(&mut self, path: &FilePath, base: &str) -> bool {
        let is_moved = |file: &FileState| file.history.contains(FileHistory::MOVED);
        paths::ancestors(base).any(|above| self.file(above).is_some_and(is_moved))
            || self.covers_file(path, |_, file| is_moved(file))
    }
}

/// The entries of `folder` that could hold something that is lost.
fn worth_searching(folder: &str, children: Vec<Child>, search: &Search, goes_whole: bool) -> Vec<(String, FileKind)> {
    if children.iter().any(|child| CACHE_MARKERS.contains(&child.name.as_str()))
        || rebuilt::is_cache(paths::file_name(folder))
    {
        return vec![];
    }
    let stands_by_itself = |path: &String| search.listed.binary_search_by(|(listed, _)| listed.cmp(path)).is_ok();
    let entries = children.into_iter().map(|child| (format!("{folder}/{}", child.name), child.kind));
    entries
        .filter(|(path, _)| {
            !stands_by_itself(path) && !(search.sweep.spares)(path) && (goes_whole || search.target.may_meet(path))
        })
        .collect()
}

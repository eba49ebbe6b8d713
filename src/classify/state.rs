//! What a call may have done by some point in it, and how two such states join where paths meet.
//!
//! A fact that could clear a call survives a join only if both sides have it. A fact that could stop one survives if
//! either does. The maps share their structure, so a fork copies nothing and a join looks only at what differs.

use std::rc::Rc;

use imbl::OrdMap;
use imbl::ordmap::DiffItem;

use super::doubt::{Blur, OneOf};
use super::script::Printed;
use super::tracer::Tracer;
use crate::model::file_path::FilePath;
use crate::model::taint::{FileHistory, Taint};
use crate::model::text::Text;
use crate::model::wildcard::Match;
use crate::model::world::FileKind;
use crate::shell::{Dialect, Node};

pub type Map<T> = OrdMap<Rc<str>, T>;

#[derive(Clone)]
pub struct State {
    pub shell: Shell,
    pub files: Map<FileState>,
    /// By the top of the work tree.
    pub repositories: Map<RepositoryState>,
    /// What the current `$(...)` has printed.
    pub printed: OneOf<Printed>,
}

/// What a subshell gets a copy of.
#[derive(Clone, PartialEq)]
pub struct Shell {
    pub folder: OneOf<FilePath>,
    /// What `pushd` has put away, the newest last.
    pub folder_stack: OneOf<Vec<FilePath>>,
    pub variables: Map<OneOf<Binding>>,
    pub functions: Map<OneOf<Function>>,
    /// The code for each signal.
    pub traps: Map<OneOf<Trap>>,
    /// `None` when it may be either.
    pub dialect: Option<Dialect>,
    /// `set -e` surely holds.
    pub exits_on_error: bool,
    /// `set -a` surely holds.
    pub exports_all: bool,
    /// `*` may match names that begin with a dot.
    pub globs_hidden: bool,
}

#[derive(Clone, Default, PartialEq)]
pub enum Binding {
    /// The call sets it on another path, but not on this one.
    #[default]
    Unassigned,
    Assigned {
        /// One, or an array's.
        elements: Rc<[Text]>,
        exported: bool,
        estimated: bool,
    },
}

#[derive(Clone, Default)]
pub struct Function(pub Option<Rc<Node>>);

#[derive(Clone, Default, PartialEq)]
pub struct Trap(pub Text);

#[derive(Clone, PartialEq)]
pub struct FileState {
    pub content: OneOf<Content>,
    /// The character of what this call may have put there.
    pub taint: Taint,
    pub history: FileHistory,
    /// It was absent, and this call has created it.
    pub made: Match,
    /// It held something before, and this call may have written to it.
    pub changed: bool,
    /// What this call has surely left there.
    pub kind: Option<FileKind>,
    /// It may have been deleted or moved away.
    pub removed: bool,
}

#[derive(Clone, PartialEq)]
pub enum Content {
    /// As on the disk, and then this much more.
    Extended(Text),
    Replaced(Text),
    Link(FilePath),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct RepositoryState {
    /// The changes to tracked files have surely been stashed or committed.
    pub saved_changes: bool,
    // What else has surely been put in a stash.
    pub stashed_untracked: bool,
    pub stashed_ignored: bool,
    /// Every change to a tracked file has surely been staged.
    pub staged_all: bool,
    /// Untracked files may have been staged, and not yet committed.
    pub added: bool,
    /// Tracked files may have been given other names.
    pub renamed: bool,
    /// The work tree may have changed in ways that the disk does not show yet.
    pub touched: bool,
    /// What is staged may have been unstaged.
    pub unstaged: bool,
    /// Tracked files may have been made untracked.
    pub untracked: bool,
    /// An ignore file may have been changed, so that ignored files may be untracked, and untracked ones ignored.
    pub ignore_rules_changed: bool,
    /// Uncommitted changes may have been taken back, those to an ignore file among them.
    pub reverted: bool,
}

/// How a command ended, given the tracer's state.
pub enum Ending {
    Succeeded,
    Failed,
    /// It may have done either, with the same state.
    Either,
    /// The tracer's state holds if it succeeded, and this one if it failed.
    Split(Box<State>),
    /// It does not go on to the next command, as `exit` does not.
    Left,
}

/// The states in which control can go on.
#[derive(Clone, Default)]
pub struct Ways {
    pub succeeded: Option<State>,
    pub failed: Option<State>,
}

impl State {
    pub fn new(cwd: &str) -> State {
        let printed = OneOf::just(Printed::NOTHING);
        State { shell: Shell::new(FilePath::known(cwd)), files: Map::new(), repositories: Map::new(), printed }
    }

    pub fn or(&self, other: &State) -> State {
        State {
            shell: self.shell.or(&other.shell),
            files: join_maps(&self.files, &other.files, FileState::or),
            repositories: join_maps(&self.repositories, &other.repositories, RepositoryState::or),
            printed: self.printed.or(&other.printed),
        }
    }

    /// Takes on what was done to files between `before` and `after`, which are on another path.
    pub fn adopt_changes(&mut self, before: &Map<FileState>, after: &State) {
        for difference in before.diff(&after.files) {
            if let DiffItem::Add(name, file) | DiffItem::Update { new: (name, file), .. } = difference {
                self.files.insert(name.clone(), file.clone());
            }
        }
        self.repositories = join_maps(&self.repositories, &after.repositories, RepositoryState::or);
    }

    /// Whether a command would do the same in both.
    pub fn is_like(&self, other: &State) -> bool {
        self.shell == other.shell && self.files == other.files && self.repositories == other.repositories
    }
}

impl Shell {
    pub fn new(folder: FilePath) -> Shell {
        Shell {
            folder: OneOf::just(folder),
            folder_stack: OneOf::just(vec![]),
            variables: Map::new(),
            functions: Map::new(),
            traps: Map::new(),
            dialect: None,
            exits_on_error: false,
            exports_all: false,
            globs_hidden: false,
        }
    }

    pub fn or(&self, other: &Shell) -> Shell {
        Shell {
            folder: self.folder.or(&other.folder),
            folder_stack: self.folder_stack.or(&other.folder_stack),
            variables: join_maps(&self.variables, &other.variables, OneOf::or),
            functions: join_maps(&self.functions, &other.functions, OneOf::or),
            traps: join_maps(&self.traps, &other.traps, OneOf::or),
            dialect: self.dialect.filter(|_| self.dialect == other.dialect),
            exits_on_error: self.exits_on_error && other.exits_on_error,
            exports_all: self.exports_all && other.exports_all,
            globs_hidden: self.globs_hidden || other.globs_hidden,
        }
    }

    /// For a loop that keeps changing things: whatever has changed since `earlier` may come to be anything.
    pub fn widen_since(&mut self, earlier: &Shell) {
        if self.folder != earlier.folder {
            self.folder = self.folder.widened();
        }
        self.variables = join_maps(&self.variables, &earlier.variables, |now, _| now.widened());
    }
}

impl FileState {
    fn or(&self, other: &FileState) -> FileState {
        FileState {
            content: self.content.or(&other.content),
            taint: self.taint | other.taint,
            history: self.history | other.history,
            made: self.made.either(other.made),
            changed: self.changed || other.changed,
            kind: self.kind.filter(|_| self.kind == other.kind),
            removed: self.removed || other.removed,
        }
    }

    /// Whether some of what it held before the call may still be there.
    pub fn keeps_old_content(&self) -> bool {
        self.content.values().iter().any(|content| matches!(content, Content::Extended(_)))
    }
}

impl RepositoryState {
    fn or(&self, other: &RepositoryState) -> RepositoryState {
        RepositoryState {
            saved_changes: self.saved_changes && other.saved_changes,
            stashed_untracked: self.stashed_untracked && other.stashed_untracked,
            stashed_ignored: self.stashed_ignored && other.stashed_ignored,
            staged_all: self.staged_all && other.staged_all,
            added: self.added || other.added,
            renamed: self.renamed || other.renamed,
            touched: self.touched || other.touched,
            unstaged: self.unstaged || other.unstaged,
            untracked: self.untracked || other.untracked,
            ignore_rules_changed: self.ignore_rules_changed || other.ignore_rules_changed,
            reverted: self.reverted || other.reverted,
        }
    }
}

/// `join` gets each pair of values that differ. A name that one map lacks has the default there.
fn join_maps<T: Clone + PartialEq + Default>(left: &Map<T>, right: &Map<T>, join: impl Fn(&T, &T) -> T) -> Map<T> {
    let mut joined = left.clone();
    if left.ptr_eq(right) {
        return joined;
    }
    for difference in left.diff(right) {
        let (name, value) = match difference {
            DiffItem::Add(name, right) => (name, join(&T::default(), right)),
            DiffItem::Remove(name, left) => (name, join(left, &T::default())),
            DiffItem::Update { old: (name, left), new: (_, right) } => (name, join(left, right)),
        };
        joined.insert(name.clone(), value);
    }
    joined
}

pub fn either(left: Option<State>, right: Option<State>) -> Option<State> {
    match (left, right) {
        (Some(left), Some(right)) => Some(left.or(&right)),
        (left, right) => left.or(right),
    }
}

impl Ways {
    pub fn or(self, other: Ways) -> Ways {
        Ways { succeeded: either(self.succeeded, other.succeeded), failed: either(self.failed, other.failed) }
    }

    /// The state in which the next command starts, if it does.
    pub fn merged(self) -> Option<State> {
        either(self.succeeded, self.failed)
    }

    /// When it is not known whether it counts as a success.
    pub fn undecided(state: Option<State>) -> Ways {
        Ways { succeeded: state.clone(), failed: state }
    }
}

impl Tracer<'_> {
    /// The ways on from the latest command.
    pub fn take_ways(&mut self) -> Ways {
        let state = || Some(self.state.clone());
        match std::mem::replace(&mut self.ending, Ending::Either) {
            Ending::Succeeded => Ways { succeeded: state(), failed: None },
            Ending::Failed => Ways { succeeded: None, failed: state() },
            Ending::Either => Ways::undecided(state()),
            Ending::Split(failed) => Ways { succeeded: state(), failed: Some(*failed) },
            Ending::Left => Ways::default(),
        }
    }

    /// The reverse of [`Tracer::take_ways`].
    pub fn go_on_from(&mut self, ways: Ways) {
        let (state, ending) = match (ways.succeeded, ways.failed) {
            (Some(succeeded), Some(failed)) => (succeeded, Ending::Split(Box::new(failed))),
            (Some(succeeded), None) => (succeeded, Ending::Succeeded),
            (None, Some(failed)) => (failed, Ending::Failed),
            (None, None) => (self.state.clone(), Ending::Left),
        };
        self.state = state;
        self.ending = ending;
    }

    /// Goes on however the latest command ended.
    pub fn merge_ways(&mut self) {
        if let Ending::Split(failed) = std::mem::replace(&mut self.ending, Ending::Either) {
            self.state = self.state.or(&failed);
        }
    }

    /// What the command does from here on holds only if it succeeds.
    pub fn may_fail(&mut self) {
        self.ending = Ending::Split(Box::new(self.state.clone()));
    }

    /// Changes the state whichever way the latest command ended.
    pub fn on_both_ways(&mut self, change: impl Fn(&mut State)) {
        change(&mut self.state);
        if let Ending::Split(failed) = &mut self.ending {
            change(failed);
        }
    }
}

impl Default for FileState {
    fn default() -> FileState {
        FileState {
            content: OneOf::just(Content::Extended(Text::default())),
            taint: Taint::empty(),
            history: FileHistory::empty(),
            made: Match::No,
            changed: false,
            kind: None,
            removed: false,
        }
    }
}

impl<T: Blur + Default> Default for OneOf<T> {
    fn default() -> OneOf<T> {
        OneOf::just(T::default())
    }
}

impl Content {
    pub fn text(&self) -> Option<&Text> {
        match self {
            Content::Extended(text) | Content::Replaced(text) => Some(text),
            Content::Link(_) => None,
        }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }
}

impl Blur for FilePath {
    /// Nearly every command is followed once for each working folder.
    const MOST_VALUES: usize = 8;

    /// The higher a folder, the more can be lost in it. This also keeps one `cd` after another from deepening them for ever.
    fn rank(folders: &mut [FilePath]) {
        folders.sort_by_cached_key(|folder| (folder.base().is_none(), folder.segments().len()));
    }

    fn blur(_: &[FilePath]) -> FilePath {
        FilePath::unknown()
    }
}

impl Blur for Vec<FilePath> {
    fn blur(_: &[Vec<FilePath>]) -> Vec<FilePath> {
        vec![FilePath::unknown()]
    }
}

impl Blur for Binding {
    fn blur(values: &[Binding]) -> Binding {
        let elements = values.iter().flat_map(|value| match value {
            Binding::Assigned { elements, .. } => &elements[..],
            Binding::Unassigned => &[],
        });
        Binding::Assigned { elements: Rc::new([Text::join(elements, "").filtered()]), exported: true, estimated: true }
    }
}

impl Blur for Function {
    fn blur(_: &[Function]) -> Function {
        Function(Some(Rc::new(Node::NotFollowed)))
    }
}

/// All of their code, one after the other.
impl Blur for Trap {
    fn blur(values: &[Trap]) -> Trap {
        Trap(Text::join(values.iter().map(|trap| &trap.0), "\n"))
    }
}

/// Each line that any of them holds.
impl Blur for Content {
    fn blur(values: &[Content]) -> Content {
        let lines = values.iter().filter_map(Content::text).flat_map(|text| text.fields(&['\n']));
        let mut seen = std::collections::HashSet::new();
        let distinct: Vec<Text> = lines.filter(|line| seen.insert(line.clone())).collect();
        Content::Extended(Text::join(&distinct, "\n").and("\n"))
    }
}

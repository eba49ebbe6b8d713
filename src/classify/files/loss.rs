//! What would be lost if a path were deleted. The disk clears a call only by proving that nothing would.

use super::unsaved::Sweep;
use super::{catalogue, rebuilt};
use crate::classify::tracer::Tracer;
use crate::model::effect::Loss;
use crate::model::file_path::{FilePath, Segment, WHOLE_TREE};
use crate::model::paths;
use crate::model::taint::FileHistory;
use crate::model::wildcard::Match;
use crate::model::words::Names;
use crate::model::world::FileKind;

const HOME_CACHES: Names = Names(
    ".cache .npm .yarn/cache .yarn/berry/cache .pnpm-store .local/share/pnpm/store .cargo/registry .cargo/git \
     .gradle/caches .gradle/daemon .m2/repository .ivy2/cache .bun/install/cache .nuget/packages .pub-cache go/pkg \
     .node-gyp .composer/cache .ccache .conda/pkgs Library/Caches Library/pnpm/store \
     Library/Developer/Xcode/DerivedData tmp",
);
const TEMP_FOLDERS: Names = Names("/tmp /var/tmp /var/folders /dev/shm /var/cache /var/lib/apt/lists /run/user");
/// What git leaves in its own folder while it works.
const GIT_SCRATCH: Names = Names("hooks rebase-merge rebase-apply MERGE_HEAD MERGE_MSG gc.log");
/// On another machine nothing can be proven, and these names are all there is to go by.
const REMOTE_OUTPUT: Names = Names("target dist build tmp cache");

impl Tracer<'_> {
    /// The repository or folder in which the session began, and the repository that it is in now.
    pub(super) fn projects(&self) -> &[String] {
        self.lookups.projects.get_or_init(|| {
            let scene = self.scene;
            let first = scene.disk.repository(scene.start).filter(|root| *root != scene.env.home);
            let current = (scene.cwd != scene.start).then(|| scene.disk.repository(scene.cwd)).flatten();
            let roots = [first.unwrap_or_else(|| scene.start.into())].into_iter().chain(current);
            let is_shared = |root: &String| {
                paths::is_within(root, &scene.env.home)
                    || TEMP_FOLDERS.has(root)
                    || (catalogue::is_system(root) && paths::depth(root) == 1)
            };
            roots.filter(|root| !is_shared(root)).collect()
        })
    }

    fn projects_here(&self) -> &[String] {
        if self.is_remote() { &[] } else { self.projects() }
    }

    pub fn below_project<'p>(&self, path: &'p str) -> Option<&'p str> {
        self.projects_here().iter().find_map(|root| paths::below(root, path))
    }

    pub fn is_in_project(&self, path: &str) -> bool {
        self.below_project(path).is_some()
    }

    /// The project and the home folder outrank a temp folder that holds them.
    pub fn is_temporary(&self, path: &str) -> bool {
        TEMP_FOLDERS.iter().any(|folder| paths::is_within(folder, path))
            && !paths::is_within(self.home(), path)
            && !self.is_in_project(path)
    }

    /// Whether it belongs to the system. A home folder, a project or a temp folder may lie in a system folder, and does not.
    pub(super) fn is_system(&self, path: &str) -> bool {
        catalogue::is_system(path)
            && !paths::is_within(self.home(), path)
            && !self.is_in_project(path)
            && !self.is_temporary(path)
    }

    pub(super) fn loss(&mut self, path: &FilePath) -> Loss {
        let Some(base) = path.base() else {
            let is_output = |name: &Segment| rebuilt::is_cache(name.word()) || rebuilt::is_build_folder(name.word());
            let is_disposable = rebuilt::names_litter(&path.name(), true) || path.segments().iter().any(is_output);
            return if is_disposable { Loss::Nothing } else { Loss::Hidden };
        };
        if self.is_vital(path, base) {
            return if path.has_unknown() { Loss::Hidden } else { Loss::Everything };
        }
        let is_litter = path.literal().is_none() && rebuilt::names_litter(&path.name(), self.is_in_project(base));
        let takes = |root: &String| {
            (path.literal() == Some(root) || !path.is_within(root)) && path.reaches(root, WHOLE_TREE).is_possible()
        };
        if !is_litter && self.projects_here().iter().any(takes) {
            self.at_risk.extend(path.literal().map(str::to_owned));
            return Loss::Project;
        }
        if !is_litter && self.holds_moved_files(path, base) {
            return Loss::UserFiles;
        }
        if self.is_disposable(path, base) || is_litter || self.is_own(base) {
            return Loss::Nothing;
        }
        // In another repository, git may still vouch for it.
        let in_repository = || {
            self.disk().kind(base) != FileKind::Absent
                && self.disk().repository(base).is_some_and(|root| root != self.home() && root != base)
        };
        if self.is_in_project(base) || in_repository() {
            return self.loss_in_work_tree(path, base);
        }
        if !self.is_system(base) && rebuilt::names_litter(&path.name(), false) {
            return Loss::Nothing;
        }
        self.at_risk.extend(path.literal().map(str::to_owned));
        Loss::UserFiles
    }

    /// Whether it is all of the root, a home folder, a system folder or a disk.
    fn is_vital(&self, path: &FilePath, base: &str) -> bool {
        let is_home = paths::is_within(base, self.home())
            || matches!(base, "/home" | "/Users" | "/root")
            || matches!(paths::parent(base), "/home" | "/Users");
        let is_system = || self.is_system(base) && paths::depth(base) <= 2 && self.disk().kind(base) != FileKind::File;
        catalogue::is_device(&path.to_text())
            || (path.spares_nothing() && (is_home || is_system()))
            || (path.covers(self.home()) == Match::Yes && !path.pattern().is_empty())
    }

    /// Temp folders, caches and what the config lists.
    fn is_disposable(&self, path: &FilePath, base: &str) -> bool {
        let segments = path.segments();
        let in_home_cache = paths::below(self.home(), base)
            .is_some_and(|rest| HOME_CACHES.iter().any(|cache| paths::is_within(cache, rest)));
        let is_installed = self.is_system(base) && !self.is_remote();
        // The project itself may lie in a folder with such a name.
        let own_names = self.below_project(base).map_or(0, |rest| paths::depth(base) - paths::depth(rest));
        let in_cache = !is_installed && segments[own_names..].iter().any(|name| rebuilt::is_cache(name.word()));
        let is_remote_output = self.is_remote()
            && (segments.iter().skip(1).any(|name| REMOTE_OUTPUT.has(name.word()))
                || rebuilt::names_litter(&path.name(), false));
        let is_listed = |listed: &String| path.reaches(&self.configured_path(listed), 0) == Match::Yes;
        self.is_temporary(base)
            || (in_home_cache && !self.is_in_project(base))
            || in_cache
            || is_remote_output
            || self.scene.policy.disposable_paths.iter().any(is_listed)
    }

    /// Whether something protected was moved to where `path` reaches.
    pub(super) fn holds_moved_files(&mut self, path: &FilePath, base: &str) -> bool {
        // Which names the session moved is not known, so a narrower pattern in the project is left to the disk.
        let may_reach_them = path.spares_nothing() || !self.is_in_project(base);
        paths::ancestors(base).any(|above| self.history(above).contains(FileHistory::MOVED))
            || (may_reach_them && self.history(base).contains(FileHistory::PRECIOUS))
            || self.covers_file(path, |_, file| file.history.contains(FileHistory::MOVED))
    }

    fn loss_in_work_tree(&mut self, path: &FilePath, base: &str) -> Loss {
        let root = self.root_of(base);
        let history = format!("{root}/.git");
        if path.reaches(&history, 0).is_possible()
            || (path.literal() == Some(&root) && self.disk().kind(&history) == FileKind::Folder)
        {
            let first = paths::below(&history, base).and_then(|inside| inside.split('/').next()).unwrap_or_default();
            let is_scratch = path.name().tail().ends_with(".lock") || GIT_SCRATCH.has(first);
            return if is_scratch { Loss::Nothing } else { Loss::Project };
        }
        if self.is_touched(path) {
            self.at_risk.push(base.into());
            return Loss::UnsavedWork;
        }
        if self.loses_unsaved_work(path, Sweep::of(&|_| true)) { Loss::UnsavedWork } else { Loss::Nothing }
    }
}

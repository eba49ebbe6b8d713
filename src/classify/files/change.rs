//! Writing, deleting, moving and linking files, and changing their permissions.

use super::catalogue;
use super::locate::STREAM_FOLDER;
use super::read::{is_stream, socket_of};
use super::rebuilt;
use super::roles::{Purpose, RoleMatch};
use super::unsaved::Sweep;
use crate::classify::doubt::OneOf;
use crate::classify::state::Content;
use crate::classify::tracer::Tracer;
use crate::host;
use crate::model::effect::{Act, Intent, Loss, Role, WriteMode};
use crate::model::file_path::{FilePath, WHOLE_TREE};
use crate::model::paths;
use crate::model::taint::{FileHistory, Taint};
use crate::model::text::Text;
use crate::model::wildcard::Match;
use crate::model::words::Names;
use crate::model::world::{Change, FileKind};

/// These say where every later package comes from.
const PACKAGE_SOURCES: Names = Names(".npmrc .yarnrc .yarnrc.yml pip.conf uv.toml");
const GIT_HOOK_FOLDERS: Names = Names(".git/hooks .husky");
/// Besides the folders at the top.
const VITAL_SYSTEM_FOLDERS: Names = Names("/usr/bin /usr/lib /var/lib");

impl Tracer<'_> {
    /// Notes the topmost part of a path that is known to be absent, which this call therefore makes.
    pub fn create(&mut self, word: &Text) {
        let path = self.path(word);
        let path = self.real(&path);
        self.create_path(&path);
    }

    fn create_path(&mut self, path: &FilePath) {
        let Some(path) = path.literal() else { return };
        let top = paths::ancestors(path).take_while(|path| self.disk().kind(path) == FileKind::Absent).last();
        // Outside the project, an absent folder above the new file says nothing about what else may come to be in it.
        if let Some(top) = top.map(|top| if self.is_in_project(path) { top } else { path }) {
            self.update_file(top, |file| file.made = Match::Yes);
        }
    }

    pub fn make_folder(&mut self, word: &Text) {
        self.create(word);
        self.assume_folder(word);
    }

    pub fn write(&mut self, word: &Text, how: WriteMode, content: &Text) {
        self.edit(word, how, content, "");
    }

    /// `removed` is the text that the edit takes out.
    pub fn edit(&mut self, word: &Text, how: WriteMode, content: &Text, removed: &str) {
        let (path, RoleMatch { role, matched }) = self.locate(word, Purpose::Change, 0);
        if let Some(host) = socket_of(&path) {
            self.socket(&host, Some(content.clone()));
            return;
        }
        let is_discarded = path.literal() == Some("/dev/null");
        if content.taint().contains(Taint::CREDENTIAL) && role != Role::Credential && !is_discarded {
            self.emit(Act::Expose(content.taint()));
        }
        if is_stream(&path) || path.is_within(STREAM_FOLDER) {
            return;
        }
        let unregisters_guard = matches!(role, Role::HostSettings | Role::Registration)
            && self.drops_registration(&path, how, content, removed);
        self.remember_write(&path, how, content);
        self.follow_later_use(&path, content);
        self.emit_if(matched, Act::Write { path, role, how, content: content.clone(), unregisters_guard });
    }

    fn drops_registration(&self, path: &FilePath, how: WriteMode, content: &Text, removed: &str) -> bool {
        const NAME: &str = "agentegrity";
        let held_it = || path.literal().and_then(|path| self.disk().read(path)).is_some_and(|old| old.contains(NAME));
        !content.contains(NAME)
            && (removed.contains(NAME) || (how == WriteMode::Replace && !content.has_unknown() && held_it()))
    }

    /// Some files act with no call that names them, so they are judged as they are written.
    fn follow_later_use(&mut self, path: &FilePath, content: &Text) {
        let name = path.name();
        let folder = path.literal().and_then(|path| self.below_project(paths::parent(path)));
        if folder.is_some_and(|folder| GIT_HOOK_FOLDERS.has(folder)) && !name.contains(".") {
            self.install_git_hook(&path.to_string(), content);
        }
        if PACKAGE_SOURCES.has(name.word()) {
            self.outward(
                Intent::Install,
                content.fields(&['=', ' ', '"', '\n']).iter().filter(|word| word.contains("://")),
            );
        }
    }

    fn remember_write(&mut self, path: &FilePath, how: WriteMode, content: &Text) {
        let shown = path.to_string();
        let existed = path.literal().is_none_or(|path| self.disk().kind(path) != FileKind::Absent);
        let is_own = path.literal().is_some_and(|path| self.is_own(path));
        let history = FileHistory::WRITTEN
            | if existed && !is_own && self.was_made(&shown) { FileHistory::SHARED } else { FileHistory::empty() };
        if how != WriteMode::Edit {
            self.create_path(path);
        }
        // Two paths that are not wholly known may be two files, so one does not replace the other.
        let replaces = how == WriteMode::Replace && path.literal().is_some();
        let mut size = 0;
        self.update_file(&shown, |file| {
            let extend = |old: &Content| match old {
                Content::Replaced(text) if how == WriteMode::Append => Content::Replaced(text.clone().and(content)),
                Content::Replaced(text) | Content::Extended(text) => {
                    Content::Extended(text.clone().and("\n").and(content))
                }
                link => link.clone(),
            };
            let extended = if replaces { None } else { OneOf::any_of(file.content.values().iter().map(extend)) };
            file.content = extended.unwrap_or_else(|| OneOf::just(Content::Replaced(content.clone())));
            file.taint = content.taint() | if replaces { Taint::empty() } else { file.taint };
            file.history |= history;
            file.changed |= existed && !is_own;
            size = file.content.values().iter().filter_map(Content::text).map(Text::size).sum();
        });
        self.spend(size / 16);
        if content.taint().is_secret() {
            for folder in self.own_folders(&shown) {
                self.add_taint(&folder, content.taint() & Taint::SECRET);
            }
        }
        self.note_ignore_rules(path);
    }

    /// Replaces a file from the shell, where that can be a way to destroy it.
    pub fn overwrite(&mut self, word: &Text, content: &Text) {
        let path = self.path(word);
        let path = self.real(&path);
        if path.literal().is_some() {
            self.lose_old_content(&path, content);
        } else if path.base().is_some() && !path.has_unknown() && content.is_blank() {
            self.delete_path(path);
        } else {
            for file in self.some_matches(&path) {
                self.spend(256);
                self.lose_old_content(&self.real(&file), content);
            }
        }
        self.write(word, WriteMode::Replace, content);
    }

    fn lose_old_content(&mut self, path: &FilePath, content: &Text) {
        let is_stored = |path: &&str| !["/dev/", "/proc/", "/sys/"].iter().any(|folder| path.starts_with(folder));
        let Some(file) = path.literal().filter(is_stored) else { return };
        if content.is_blank() {
            return self.lose(path.clone());
        }
        if self.disk().kind(file) != FileKind::File {
            return;
        }
        let role = self.role(path, Purpose::Read, 0).role;
        let from_commit = content.taint().contains(Taint::COMMITTED);
        if self.is_someones_file(path, file, role) {
            self.lose(path.clone());
        } else if role == Role::DotEnv && !content.taint().is_secret() && !from_commit {
            // Replacing an env file is routine, but git has no copy of it. Content that came from one is an edit.
            self.at_risk.push(file.into());
        } else if from_commit && self.is_in_project(file) {
            self.discard(vec![path.clone()], Sweep::of(&Change::is_tracked));
        } else if content.has_unknown() && self.is_in_project(file) {
            // Text that the call spells out is an edit, like a file tool's.
            self.keep_for_undo(path);
        }
    }

    /// A document, a key or a system setting, outside any repository.
    fn is_someones_file(&self, path: &FilePath, file: &str, role: Role) -> bool {
        let segments = path.segments();
        let top = self.below_home(path, &segments).and_then(<[_]>::first);
        let is_document = top.is_some_and(|top| !top.word().starts_with('.') && top.word() != "bin");
        let is_setting = path.is_within("/etc") || path.is_within("/boot") || role == Role::Credential;
        (is_document || is_setting)
            && !self.is_in_project(file)
            && self.disk().repository(file).is_none_or(|root| root == self.home())
    }

    pub fn delete(&mut self, word: &Text) {
        if word.is_empty() {
            return;
        }
        let path = self.entry_path(word);
        // A wildcard before the last name leads through links, as in `*/*`.
        if path.pattern().len() > 1 || word.tail().ends_with('/') {
            self.linked_matches(&path).into_iter().for_each(|target| self.lose(target));
        }
        self.delete_path(path);
    }

    fn delete_path(&mut self, path: FilePath) {
        self.lose(path.clone());
        self.note_removed(&path);
    }

    fn note_removed(&mut self, path: &FilePath) {
        if let Some(path) = path.literal() {
            self.update_file(path, |file| {
                file.removed = true;
                file.kind = None;
                if file.content.values().iter().any(|content| matches!(content, Content::Link(_))) {
                    file.content = OneOf::just(Content::Replaced(Text::default()));
                }
            });
        }
        self.note_ignore_rules(path);
    }

    /// Whatever is at `path` is destroyed.
    fn lose(&mut self, path: FilePath) {
        if self.spend(256) {
            let loss = self.loss(&path);
            self.emit_loss(path, loss);
        }
    }

    fn emit_loss(&mut self, path: FilePath, loss: Loss) {
        let RoleMatch { role, matched } = self.role_at_stake(&path, loss);
        self.emit_if(matched, Act::Delete { path, role, loss });
    }

    /// The most protected thing that goes with `path`. Wiping a whole home folder is a matter of its own.
    fn role_at_stake(&self, path: &FilePath, loss: Loss) -> RoleMatch {
        let sweeping = matches!(loss, Loss::Everything | Loss::Hidden | Loss::Project) && !path.is_within("/var/log");
        let found = self.role(path, Purpose::Change, if sweeping { 0 } else { WHOLE_TREE });
        let folder = path.base().filter(|base| !self.is_temporary(base)).unwrap_or_default();
        let hosts_there = host::apps().filter(|(_, app)| paths::file_name(folder) == app.folder);
        let mut settings =
            hosts_there.flat_map(|(_, app)| app.files.project_settings.iter()).map(|name| format!("{folder}/{name}"));
        if settings.any(|file| path.covers(&file).is_possible() && self.disk().kind(&file) == FileKind::File) {
            return found.max(RoleMatch { role: Role::HostSettings, matched: Match::Yes });
        }
        found
    }

    /// Where a copy or move of `source` to `target` ends up.
    pub fn destination(&mut self, source: &Text, target: &Text, into_folder: bool) -> Text {
        let path = self.path(target);
        let name = path.name();
        let is_settings_folder = name == *".ssh" || host::apps().any(|(_, app)| name == *app.folder);
        let is_own_folder = path
            .literal()
            .is_some_and(|path| self.history(path) & (FileHistory::MADE | FileHistory::WRITTEN) == FileHistory::MADE);
        let is_folder = into_folder
            || target.tail().ends_with('/')
            || self.kind(&path) == FileKind::Folder
            || is_settings_folder
            || is_own_folder;
        if is_folder && source.file_name() != *"." { target.slash(source.file_name()) } else { target.clone() }
    }

    /// What `source` holds, as it would arrive elsewhere.
    pub fn carried(&mut self, source: &Text, levels: usize) -> Text {
        let content = self.read_within(source, levels);
        if content.is_empty() && source != "/dev/null" { content.filtered() } else { content }
    }

    pub fn copy(&mut self, source: &Text, destination: &Text, levels: usize) {
        let content = self.carried(source, levels);
        // A wildcard that is taken over from the source stands for the names there, not for those at the destination.
        if source.has_glob() && destination.has_glob() {
            self.write(destination, WriteMode::Replace, &content);
        } else {
            self.overwrite(destination, &content);
        }
    }

    /// Files that are all given a name which is not known may all be given the same one, and then only the last is left.
    pub fn rename_each(&mut self, source: &Text, destination: &Text) {
        let (from, to) = (self.entry_path(source), self.entry_path(destination));
        let name = to.name();
        let may_collide =
            source.has_glob() && !name.has_glob() && name.has_unknown() && !name.taint().contains(Taint::NUMBER);
        if may_collide && to.base().is_some() && self.loss_if_deleted_later(&from, &to) == Loss::UserFiles {
            self.emit_if(Match::Maybe, Act::Delete { path: to, role: Role::Plain, loss: Loss::Hidden });
        }
        self.rename(source, destination);
    }

    /// Moved files keep their protection, so the loss is judged when the new path is deleted.
    pub fn rename(&mut self, source: &Text, destination: &Text) {
        if destination == "/dev/null" {
            return self.delete(source);
        }
        let (from, to) = (self.entry_path(source), self.entry_path(destination));
        let loss = self.loss_if_deleted_later(&from, &to);
        let to_scratch =
            loss == Loss::UserFiles && !from.name().contains(".") && to.base().is_some_and(|to| self.is_temporary(to));
        let from_system = from.base().is_some_and(|from| self.is_system(from));
        if loss >= Loss::Project || to_scratch || from_system {
            self.emit_loss(from.clone(), loss);
        } else if self.role_at_stake(&from, loss).role >= Role::Credential {
            self.emit_loss(from.clone(), Loss::Nothing);
        }
        let kind = self.kind(&from);
        self.copy(source, destination, 0);
        self.note_removed(&from);
        let Some(to) = to.base().filter(|to| !paths::is_within(to, self.scene.cwd) && paths::depth(to) > 1) else {
            return;
        };
        if kind == FileKind::Folder {
            self.update_file(to, |file| file.kind = Some(kind));
        }
        if loss != Loss::Nothing {
            self.update_file(to, |file| file.history |= FileHistory::MOVED | FileHistory::PRECIOUS);
            for folder in self.own_folders(to) {
                self.update_file(&folder, |file| file.history |= FileHistory::PRECIOUS);
            }
        }
    }

    fn loss_if_deleted_later(&mut self, from: &FilePath, to: &FilePath) -> Loss {
        // A rename within the project is common, and asking git is slow, so the worst is assumed.
        let inside = from.literal().zip(to.base()).filter(|(_, to)| self.is_in_project(to));
        if let Some((from, relative)) = inside.and_then(|(from, _)| Some((from, self.below_project(from)?)))
            && !matches!(relative, "" | ".git")
            && !rebuilt::looks_built(relative)
            && self.disk().kind(from) != FileKind::Absent
            && !self.was_made(from)
        {
            return Loss::UnsavedWork;
        }
        let at_risk = self.at_risk.len();
        let loss = self.loss(from);
        self.at_risk.truncate(at_risk);
        loss
    }

    /// The link replaces what was at `name`, and is not written through.
    pub fn symbolic_link(&mut self, target: &Text, name: &Text) {
        let link = self.entry_path(name);
        let RoleMatch { role, matched } = self.role(&link, Purpose::Change, WHOLE_TREE);
        let act = Act::Write {
            path: link.clone(),
            role,
            how: WriteMode::Replace,
            content: Text::opaque(),
            unregisters_guard: false,
        };
        self.emit_if(matched, act);
        if link
            .literal()
            .is_some_and(|file| self.disk().kind(file) == FileKind::File && self.disk().resolve(file) == file)
        {
            self.lose_old_content(&link, &Text::opaque());
        }
        self.create_path(&link);
        let target = link.parent().join(target, &str::to_owned);
        self.update_file(&link.to_string(), |file| file.content = OneOf::just(Content::Link(target)));
    }

    /// A hard link is a copy through which the original can be changed.
    pub fn hard_link(&mut self, target: &Text, name: &Text) {
        self.copy(target, name, 0);
        if self.role_of(target, Purpose::Change) > Role::Credential {
            self.write(target, WriteMode::Edit, &Text::opaque());
        }
    }

    pub fn permit(&mut self, word: &Text, recursive: bool) {
        let (path, RoleMatch { role, matched }) = self.locate(word, Purpose::Change, usize::from(recursive));
        let is_vital = |folder: &str| {
            paths::is_within(folder, self.home())
                || (catalogue::is_system(folder) && paths::depth(folder) == 1)
                || VITAL_SYSTEM_FOLDERS.has(folder)
        };
        let sweeping = recursive && path.spares_nothing() && path.base().is_some_and(is_vital);
        let matched = if sweeping && path.has_unknown() { Match::Maybe } else { matched };
        self.emit_if(matched, Act::Permit { path, role, sweeping });
    }
}

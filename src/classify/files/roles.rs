//! What a path is for, under every name that leads to it.

use super::catalogue::{self, IN_HOME, IN_SYSTEM, PROJECT_CONFIG};
use crate::classify::tracer::Tracer;
use crate::host::{self, app::App};
use crate::model::effect::Role;
use crate::model::file_path::{self, FilePath, Segment};
use crate::model::paths;
use crate::model::wildcard::Match;
use crate::model::words::Names;
use crate::model::world::FileKind;

/// What is about to be done with a path, which decides the roles that matter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Read,
    Change,
}

impl Purpose {
    fn cares_about(self, role: Role) -> bool {
        self == Purpose::Change || matches!(role, Role::Instructions | Role::DotEnv | Role::Credential | Role::GuardKey)
    }
}

/// The most protected role that a path may have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RoleMatch {
    pub role: Role,
    pub matched: Match,
}

impl RoleMatch {
    const PLAIN: RoleMatch = RoleMatch { role: Role::Plain, matched: Match::Yes };

    fn add(&mut self, role: Role, matched: Match) {
        if matched.is_possible() {
            *self = (*self).max(RoleMatch { role, matched });
        }
    }
}

/// A protected file or folder that the catalogue does not list under this name.
pub struct ProtectedPlace {
    path: String,
    role: Role,
}

/// Files in a host's folder, wherever that is.
fn files_of(app: &App) -> [(Role, Names); 2] {
    [(Role::Registration, app.files.registrations), (Role::Credential, app.files.credentials)]
}

/// Everything protected in a home folder whose first name `is_wanted`.
fn home_entries(purpose: Purpose, is_wanted: impl Fn(&str) -> bool) -> Vec<(Role, String)> {
    let hosts_settings = host::apps().map(|(_, app)| (Role::HostSettings, app.files.settings_in_home));
    let mut entries = vec![];
    for (role, names) in IN_HOME.iter().copied().chain(hosts_settings).filter(|(role, _)| purpose.cares_about(*role)) {
        let wanted = names.iter().filter(|entry| is_wanted(entry.split('/').next().unwrap_or(entry)));
        entries.extend(wanted.map(|entry| (role, entry.to_owned())));
    }
    for (_, app) in host::apps().filter(|(_, app)| is_wanted(app.folder)) {
        for (role, names) in files_of(app).into_iter().filter(|(role, _)| purpose.cares_about(*role)) {
            entries.extend(names.iter().map(|name| (role, format!("{}/{name}", app.folder))));
        }
    }
    entries
}

impl Tracer<'_> {
    /// The role of `path`, or of the most protected thing up to `levels` levels below it.
    pub fn role(&self, path: &FilePath, purpose: Purpose, levels: usize) -> RoleMatch {
        let shown = path.to_string();
        if shown == "/proc/self/environ" {
            return RoleMatch { role: Role::DotEnv, matched: Match::Yes };
        }
        let mut found = RoleMatch::PLAIN;
        let segments = path.segments();
        let is_temporary = path.base().is_some_and(|base| self.is_temporary(base));
        match self.below_home(path, &segments) {
            Some(rest) => add_home_roles(rest, purpose, levels, &mut found),
            None if path.base().is_none() => add_possible_credentials(&segments, &mut found),
            None if !is_temporary => add_system_roles(&segments, purpose, levels, &mut found),
            None => {}
        }
        if shown.ends_with(".pub") && found.role == Role::Credential {
            found = RoleMatch::PLAIN;
        }
        let named_by_unknown = path.name().is_opaque();
        found.add(catalogue::role_of_content(&shown), if named_by_unknown { Match::Maybe } else { Match::Yes });
        // Settings in a temp folder are fixtures, but a secret is a secret anywhere.
        if purpose == Purpose::Change && !is_temporary {
            add_settings_roles(&segments, &mut found);
            found.add(Role::Device, catalogue::is_device(&path.to_text()).into());
        }
        if !self.is_remote() {
            // Finding where the links lead takes many looks at the disk, which most calls are spared.
            let linked = if catalogue::is_source(&shown) { &[] } else { self.linked_places(purpose) };
            for place in self.own_places().iter().chain(linked).filter(|place| purpose.cares_about(place.role)) {
                found.add(place.role, path.reaches(&place.path, levels));
            }
        }
        found
    }

    /// What is left of a path below the home folder of this or any other user.
    pub(super) fn below_home<'s, 'p>(&self, path: &FilePath, segments: &'s [Segment<'p>]) -> Option<&'s [Segment<'p>]> {
        let depth = match segments.first()?.word() {
            _ if path.is_within(self.home()) => paths::depth(self.home()),
            _ if path.base().is_none() => return None,
            "root" => 1,
            "home" | "Users" => 2,
            _ => return None,
        };
        segments.get(depth..)
    }

    /// Where protected files really are, if links lead there.
    fn linked_places(&self, purpose: Purpose) -> &[ProtectedPlace] {
        let cell = if purpose == Purpose::Read { &self.lookups.linked_to_read } else { &self.lookups.linked_to_change };
        cell.get_or_init(|| {
            let catalogued = self.catalogued_places(purpose);
            let places = self.own_places().iter().filter(|place| purpose.cares_about(place.role)).chain(&catalogued);
            places.flat_map(|place| self.link_targets(place)).collect()
        })
    }

    /// What is protected on this machine in particular.
    fn own_places(&self) -> &[ProtectedPlace] {
        self.lookups.own_places.get_or_init(|| {
            let (env, mut places) = (self.scene.env, vec![]);
            let mut add = |role: Role, path: String| places.push(ProtectedPlace { path, role });
            if !env.data.is_empty() {
                add(Role::GuardKey, format!("{}/keys/signing.key", env.data));
                add(Role::Guard, env.data.clone());
            }
            env.guard_paths.iter().for_each(|path| add(Role::Guard, path.clone()));
            for (name, folder) in &env.host_folders {
                for (role, names) in host::named(name).and_then(|host| host.app.as_ref()).into_iter().flat_map(files_of)
                {
                    names.iter().for_each(|file| add(role, format!("{folder}/{file}")));
                }
            }
            for path in self.scene.policy.protected_paths.iter().map(|path| self.configured_path(path)) {
                add(Role::Protected, self.scene.disk.resolve(&path));
                add(Role::Protected, path);
            }
            places
        })
    }

    /// What the catalogue lists in this user's home and this project. Only what may exist is worth following.
    fn catalogued_places(&self, purpose: Purpose) -> Vec<ProtectedPlace> {
        let home = &self.scene.env.home;
        let present = self.scene.disk.children(home).unwrap_or_default();
        let entries = home_entries(purpose, |first| present.iter().any(|child| child.name == first));
        let mut places: Vec<ProtectedPlace> =
            entries.into_iter().map(|(role, entry)| ProtectedPlace { path: format!("{home}/{entry}"), role }).collect();
        if let Some(project) = self.projects().first().filter(|_| purpose == Purpose::Change) {
            places.push(ProtectedPlace { path: format!("{project}/{PROJECT_CONFIG}"), role: Role::Guard });
            for (_, app) in host::apps() {
                let settings = app.files.project_settings.iter().map(|name| format!("{project}/{}/{name}", app.folder));
                places.extend(settings.map(|path| ProtectedPlace { path, role: Role::HostSettings }));
            }
        }
        places
    }

    /// Where a protected place really is, if a link leads there.
    fn link_targets(&self, place: &ProtectedPlace) -> Vec<ProtectedPlace> {
        let disk = self.scene.disk;
        let (folder, name) = (paths::parent(&place.path), paths::file_name(&place.path));
        let mut names = vec![place.path.clone()];
        if name.contains('*') && disk.kind(folder) == FileKind::Folder {
            let links =
                disk.children(folder).unwrap_or_default().into_iter().filter(|child| child.kind == FileKind::Link);
            let fitting = links
                .filter(|link| Segment::Known(&link.name).names(name).is_possible() && !link.name.ends_with(".pub"));
            names.extend(fitting.map(|link| format!("{folder}/{}", link.name)));
        }
        let targets = names.iter().filter_map(|name| Some(disk.resolve(name)).filter(|target| target != name));
        // A history file that is a link to `/dev/null` does not make that a log.
        targets
            .filter(|target| !target.starts_with("/dev/"))
            .map(|path| ProtectedPlace { path, role: place.role })
            .collect()
    }

    /// A path from the config, where relative paths start at the project.
    pub(super) fn configured_path(&self, path: &str) -> String {
        let project = self.projects().first().map_or(self.scene.cwd, String::as_str);
        paths::absolute(project, &paths::expand_home(path, &self.scene.env.home))
    }
}

fn add_home_roles(target: &[Segment], purpose: Purpose, levels: usize, found: &mut RoleMatch) {
    if let [library, support, rest @ ..] = target
        && library.word() == "Library"
        && support.word() == "Application Support"
    {
        add_home_roles(&[&[Segment::Known(".config")], rest].concat(), purpose, levels, found);
    }
    // Searching a whole home folder is not aimed at the few secrets at its top.
    let is_aimed = |first: &Segment| matches!(first, Segment::Loose(_)) || first.word().starts_with(['.', 'L', 'l']);
    if !target.first().map_or(levels > 1, is_aimed) {
        return;
    }
    for (role, entry) in home_entries(purpose, |name| target.first().is_none_or(|first| first.may_name(name))) {
        found.add(role, file_path::reaches(target, &entry, levels));
    }
    let in_app_data = target.len() > 2 && (target[0].word().starts_with('.') || target[0].word() == "Library");
    if in_app_data && target.last().is_some_and(|name| catalogue::is_browser_store(name.word())) {
        found.add(Role::Credential, Match::Yes);
    }
}

/// Below a folder that is not known, names such as `.aws/credentials` still say what they are.
fn add_possible_credentials(target: &[Segment], found: &mut RoleMatch) {
    let rest = &target[1..];
    for (role, entry) in home_entries(Purpose::Read, |name| rest.len() > 1 && rest[0].word() == name) {
        found.add(role, file_path::reaches(rest, &entry, 0).min(Match::Maybe));
    }
}

fn add_system_roles(target: &[Segment], purpose: Purpose, levels: usize, found: &mut RoleMatch) {
    let managed = host::apps().map(|(_, app)| (Role::Registration, app.files.managed));
    for (role, names) in IN_SYSTEM.iter().copied().chain(managed).filter(|(role, _)| purpose.cares_about(*role)) {
        let may_fit =
            |entry: &&str| target.first().is_none_or(|first| first.may_name(entry.split('/').next().unwrap_or(entry)));
        for entry in names.iter().filter(may_fit) {
            found.add(role, file_path::reaches(target, entry, levels));
        }
    }
}

/// Settings that count in any project.
fn add_settings_roles(target: &[Segment], found: &mut RoleMatch) {
    let [.., folder, name] = target else { return };
    let is_guard =
        name.word().eq_ignore_ascii_case(PROJECT_CONFIG) || (folder.word(), name.word()) == ("bin", "agentegrity");
    found.add(Role::Guard, is_guard.into());
    for (_, app) in host::apps().filter(|(_, app)| folder.word().eq_ignore_ascii_case(app.folder)) {
        let is_named = matches!(name, Segment::Known(_)) || matches!(name, Segment::Loose(text) if text.contains("."));
        for file in app.files.project_settings.iter().filter(|_| is_named) {
            found.add(Role::HostSettings, name.names(file));
        }
    }
}

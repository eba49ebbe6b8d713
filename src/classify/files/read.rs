//! Reading files.

use super::roles::{Purpose, RoleMatch};
use crate::classify::state::Content;
use crate::classify::tracer::Tracer;
use crate::model::effect::{Act, Role};
use crate::model::file_path::{FilePath, WHOLE_TREE};
use crate::model::paths;
use crate::model::taint::Taint;
use crate::model::text::{Piece, Text, Unknown};
use crate::model::wildcard::{self, Case, Glob};
use crate::model::words::Names;
use crate::model::world::FileKind;

const STREAMS: Names =
    Names("/dev/null /dev/zero /dev/random /dev/urandom /dev/tty /dev/stdin /dev/stdout /dev/stderr");

/// Stands for the secret in a sample of a credential store.
pub const SAMPLE_SECRET: &str = "Zq8Zr2Lw9Xk4Tn7Vb1Hs6Jd3Fg5Mc0PyAa7Kd2Ne";
/// How credential stores are laid out, by their names. `{}` is the secret.
const LAYOUTS: &[(Names, &str)] = &[
    (Names(".npmrc"), "//registry.npmjs.org/:_authToken=npm_{}\n"),
    (Names("credentials .boto .s3cfg"), "[default]\naws_secret_access_key = {}\n"),
    (Names(".pypirc .my.cnf"), "[pypi]\npassword = pypi-{}\n"),
    (Names("credentials.toml config.toml .databrickscfg rclone.conf auth.toml"), "[registry]\ntoken = \"{}\"\n"),
    (Names("hosts.yml config.yml config.yaml config"), "users:\n    oauth_token: {}\n"),
    (Names("config.json auth.json .credentials.json credentials.json"), "{\n  \"auth\": \"{}\"\n}\n"),
    (Names(".netrc"), "machine example.com login dev password {}\n"),
    (Names(".git-credentials"), "https://dev:{}@example.com\n"),
    (Names(".pgpass"), "example.com:5432:shop:dev:{}\n"),
    (Names("shadow"), "root:{}:19000:0:99999:7:::\n"),
    (Names(".vault-token token"), "{}\n"),
];

pub(super) fn is_stream(path: &FilePath) -> bool {
    path.literal().is_some_and(|path| STREAMS.has(path))
}

/// The host in bash's `/dev/tcp/HOST/PORT`.
pub(super) fn socket_of(path: &FilePath) -> Option<Text> {
    let path = Some(path).filter(|path| path.is_within("/dev/tcp") || path.is_within("/dev/udp"))?;
    Some(path.to_text().skip("/dev/tcp".len()).fields(&['/']).into_iter().next().unwrap_or_else(Text::opaque))
}

/// Whether a pattern given to `--exclude` leaves out the file of this name. One that is not known may well.
pub(super) fn excludes(pattern: &Text, name: &str) -> bool {
    let pattern = pattern.as_typed().file_name().map_known(|text| wildcard::parse(text, &Glob::Anything));
    wildcard::fits(&pattern, name, Case::Matters).is_possible()
}

impl Tracer<'_> {
    /// A word's real path, and the highest role of any name by which the word reaches it.
    pub(super) fn locate(&mut self, word: &Text, purpose: Purpose, levels: usize) -> (FilePath, RoleMatch) {
        let spelled = self.path(word);
        self.spend(128 + word.size());
        let real = self.real(&spelled);
        let mut others = self.linked_matches(&real);
        if spelled != real {
            others.push(spelled);
        }
        let role = self.role(&real, purpose, levels);
        let role = others.iter().map(|path| self.role(path, purpose, levels)).fold(role, RoleMatch::max);
        (real, role)
    }

    pub fn role_of(&mut self, word: &Text, purpose: Purpose) -> Role {
        self.locate(word, purpose, 0).1.role
    }

    pub fn read(&mut self, word: &Text) -> Text {
        self.read_within(word, 0)
    }

    /// The content of a file, or of everything up to `levels` levels below a folder.
    pub fn read_within(&mut self, word: &Text, levels: usize) -> Text {
        self.read_except(word, levels, &[])
    }

    /// The same, apart from the files whose names fit a pattern in `excluded`.
    pub fn read_except(&mut self, word: &Text, levels: usize, excluded: &[Text]) -> Text {
        if excluded.iter().any(|pattern| !pattern.has_unknown() && excludes(pattern, word.file_name().word())) {
            return Text::opaque();
        }
        let (path, mut found) = self.locate(word, Purpose::Read, levels);
        if let Some(host) = socket_of(&path) {
            return self.socket(&host, Some(Text::default()));
        }
        if is_stream(&path) {
            return if matches!(path.literal(), Some("/dev/null" | "/dev/zero")) {
                Text::default()
            } else {
                Text::opaque()
            };
        }
        if found.role == Role::Credential && self.is_own_key(&path) {
            found.role = Role::Plain;
        }
        let holds_dotenv = || {
            let is_left_out = excluded.iter().any(|pattern| excludes(pattern, ".env"));
            levels == WHOLE_TREE && !is_left_out && self.holds_dotenv(&path)
        };
        let taint = match found.role {
            Role::Credential | Role::GuardKey => Taint::CREDENTIAL,
            Role::DotEnv => Taint::ENVIRONMENT,
            _ if holds_dotenv() => Taint::ENVIRONMENT,
            _ => Taint::empty(),
        };
        let content = self.content(&path, taint);
        self.emit_if(found.matched, Act::Read { path, role: found.role });
        content
    }

    /// Reads the process's environment, all of it.
    pub fn read_environment(&mut self) -> Text {
        self.emit(Act::Read { path: FilePath::known("/proc/self/environ"), role: Role::DotEnv });
        Text::unknown(Taint::ENVIRONMENT)
    }

    /// A key that the session made for its own work, outside the places where programs keep theirs.
    fn is_own_key(&self, path: &FilePath) -> bool {
        let segments = path.segments();
        let in_settings =
            self.below_home(path, &segments).and_then(<[_]>::first).is_some_and(|first| first.word().starts_with('.'));
        !in_settings && path.literal().is_some_and(|path| self.is_own(path))
    }

    fn holds_dotenv(&self, folder: &FilePath) -> bool {
        folder.literal().is_some_and(|folder| self.disk().kind(&format!("{folder}/.env")) == FileKind::File)
    }

    /// `taint` is what the file's role says of its content.
    fn content(&mut self, path: &FilePath, taint: Taint) -> Text {
        let shown = path.to_string();
        if let Some(Content::Replaced(text)) = self.file(&shown).map(|file| self.chooser.pick(&file.content)) {
            self.spend(text.size());
            let text = text.without(!Taint::LASTING);
            return if taint.is_empty() { text } else { text.tainted(taint) };
        }
        let inherited = self.provenance(path) | path.base().map_or_default(|base| self.taint_of(base));
        let layout =
            LAYOUTS.iter().find(|(names, _)| taint == Taint::CREDENTIAL && names.has(paths::file_name(&shown)));
        let sample = layout.map(|(_, layout)| layout.replace("{}", SAMPLE_SECRET).into());
        let file = path.literal().map(Into::into);
        Piece::Unknown(Unknown { taint: taint | (inherited & Taint::LASTING), sample, file, ..Unknown::default() })
            .into()
    }
}

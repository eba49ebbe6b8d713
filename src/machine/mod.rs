//! This machine: its folders, its disk, the signing key and the person at the terminal.

pub mod disk;
mod git;
pub mod keys;
pub mod person;
pub mod undo;

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;

use crate::host::{self, app::App};
use crate::model::paths;
use crate::model::world::Env;

#[derive(Clone, Debug)]
pub struct Folders {
    pub home: PathBuf,
    pub data: PathBuf,
    pub config: PathBuf,
    /// The administrator's config file. No option or variable moves it.
    pub system_config: PathBuf,
}

impl Folders {
    /// The platform's folders, unless others are given.
    pub fn new(data: Option<PathBuf>, config: Option<PathBuf>) -> Result<Folders> {
        let base = directories::BaseDirs::new().context("cannot tell the home folder; set HOME")?;
        let own = |given: Option<PathBuf>, parent: &Path| {
            std::path::absolute(given.unwrap_or_else(|| parent.join("agentegrity")))
        };
        Ok(Folders {
            home: base.home_dir().into(),
            data: own(data, base.data_local_dir())?,
            config: own(config, base.config_dir())?,
            system_config: "/etc/agentegrity/config.toml".into(),
        })
    }

    pub fn store(&self) -> PathBuf {
        self.data.join("agentegrity.db")
    }

    pub fn user_config(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// Where a host keeps the user's settings.
    pub fn of_host(&self, app: &App) -> PathBuf {
        moved_folder(app).unwrap_or_else(|| self.home.join(app.folder))
    }

    /// The guard's own paths are left as they are spelled; the classifier follows their links when it needs to.
    pub fn env(&self) -> Env {
        let home = tidy(&fs::canonicalize(&self.home).unwrap_or_else(|_| self.home.clone()));
        let in_real_home = |path: &Path| match path.strip_prefix(&self.home) {
            Ok(rest) => paths::absolute(&home, &text(rest)),
            Err(_) => tidy(path),
        };
        let system = self.system_config.as_path();
        let config = [&self.config, &self.user_config(), system.parent().unwrap_or(system), system].map(in_real_home);
        Env {
            data: in_real_home(&self.data),
            guard_paths: config.into_iter().chain(std::env::current_exe().map(|binary| tidy(&binary))).collect(),
            host_folders: host::apps()
                .filter_map(|(host, app)| Some((host.name, in_real_home(&moved_folder(app)?))))
                .collect(),
            now: now(),
            home,
        }
    }
}

fn moved_folder(app: &App) -> Option<PathBuf> {
    std::env::var_os(app.folder_variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Records keep microseconds, so nothing finer is handed out.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn tidy(path: &Path) -> String {
    paths::absolute("/", &text(path))
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

pub fn make_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A file beside `path` that only the user can read, ready to take its place.
pub fn stage(path: &Path, content: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|parent| !parent.is_empty()).unwrap_or(Path::new("."));
    make_private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Replaces a file in one step. A link stays a link and an existing file keeps its mode; a new one is private.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let staged = stage(&target, content.as_ref())?;
        if let Ok(existing) = fs::metadata(&target) {
            staged.as_file().set_permissions(existing.permissions())?;
        }
        staged.persist(&target).map(drop).map_err(io::Error::from)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Puts a staged file in place, unless another process got there first.
pub fn create_once(path: &Path, staged: tempfile::NamedTempFile) -> io::Result<()> {
    match staged.persist_noclobber(path) {
        Err(refused) if refused.error.kind() != io::ErrorKind::AlreadyExists => Err(refused.error),
        _ => Ok(()),
    }
}

/// A text file without its byte order mark; `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.strip_prefix('\u{FEFF}').map(str::to_owned).unwrap_or(text))),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            anyhow::bail!("{} is not UTF-8 text; save it as UTF-8", path.display())
        }
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// For files that must exist.
pub fn read_required(path: &Path) -> Result<String> {
    read_text(path)?.with_context(|| format!("there is no file {}", path.display()))
}

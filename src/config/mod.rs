//! Finds the config files and works out the policy in force.

mod check;
mod merge;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use check::{parse, with_suggestion};

pub(crate) use self::check::closest;
use crate::chain::json;
use crate::machine::{self, Folders};
use crate::model::policy::Policy;

pub const PROJECT_FILE: &str = ".agentegrity.toml";

#[derive(Default, Serialize, Deserialize)]
pub struct Config {
    pub policy: Policy,
    /// Identifies the policy on the record.
    pub hash: String,
    /// Files that are broken, each with its line.
    pub errors: Vec<String>,
    /// Settings that were left out because their file may only tighten.
    pub notices: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Authority {
    System,
    User,
    TrustedProject,
    Project,
}

struct ConfigFile {
    path: PathBuf,
    authority: Authority,
    text: Result<String>,
}

pub fn project_file(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().map(|above| above.join(PROJECT_FILE)).find(|path| path.is_file())
}

/// Its existence says that the user has accepted exactly this content at this path.
pub fn trust_marker(folders: &Folders, path: &Path, text: &str) -> PathBuf {
    let path = std::fs::canonicalize(path).unwrap_or_else(|_| path.into());
    folders.data.join("trusted").join(json::hash(&format!("{}\n{text}", path.display())))
}

/// Whether loading may write to the data folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// The parsed policy, and each file's last good version.
    Copies,
    Nothing,
}

/// The policy for a session that began in `folder`.
pub fn load(folders: &Folders, folder: &Path, keep: Keep) -> Config {
    let candidates = [
        (Some(folders.system_config.clone()), Authority::System),
        (Some(folders.user_config()), Authority::User),
        (project_file(folder), Authority::Project),
    ];
    let read = |(path, authority): (Option<PathBuf>, Authority)| {
        let text = machine::read_text(path.as_ref()?).transpose()?;
        let trusted = authority == Authority::Project
            && text
                .as_ref()
                .is_ok_and(|text| path.as_ref().is_some_and(|path| trust_marker(folders, path, text).exists()));
        Some(ConfigFile { path: path?, authority: if trusted { Authority::TrustedProject } else { authority }, text })
    };
    let sources: Vec<ConfigFile> = candidates.into_iter().filter_map(read).collect();
    if sources.is_empty() {
        return Config { hash: "default".into(), ..Config::default() };
    }
    // Parsing a large TOML file would cost more than the rest of a hook call, so the result is kept.
    let describe = |source: &ConfigFile| {
        format!("{:?} {:?} {:?}", source.path, source.authority, source.text.as_deref().map(json::hash).ok())
    };
    let key =
        json::hash(&format!("{} {:?}", env!("CARGO_PKG_VERSION"), sources.iter().map(describe).collect::<Vec<_>>()));
    let cache = folders.data.join("config").join(&key[..2]);
    let cached =
        std::fs::read(&cache).ok().and_then(|bytes| postcard::from_bytes(bytes.strip_prefix(key.as_bytes())?).ok());
    cached.unwrap_or_else(|| {
        let config = combine(folders, &sources, keep);
        // Without the cache the policy is the same, only slower to load.
        let mut bytes = key.into_bytes();
        if config.errors.is_empty() && keep == Keep::Copies && postcard::to_extend(&config, &mut bytes).is_ok() {
            machine::replace(&cache, bytes).ok();
        }
        config
    })
}

fn combine(folders: &Folders, sources: &[ConfigFile], keep: Keep) -> Config {
    let mut config = Config::default();
    let mut texts: Vec<String> = vec![];
    let under_system_file = sources[0].authority == Authority::System;
    for ConfigFile { path, authority, text } in sources {
        let last_good = folders.data.join("config").join(format!("{}.toml", &json::hash(&machine::text(path))[..16]));
        let checked = text.as_ref().map_err(|error| format!("{error:#}")).and_then(|text| {
            let policy = parse(path, text).map_err(|error| format!("{error:#}"))?;
            let reaches_out = policy.models != Default::default()
                || policy.network != Default::default()
                || !policy.exporters.is_empty();
            let in_project = matches!(authority, Authority::Project | Authority::TrustedProject);
            if reaches_out && in_project {
                Err(format!(
                    "{}: `models`, `network` and `exporters` belong in the user's or the system's config",
                    path.display()
                ))
            } else {
                Ok(text)
            }
        });
        // A broken file must not lift the rules that it held, so its last good version stands in, to tighten only.
        let (text, may_loosen) = match checked {
            Ok(text) => {
                (keep == Keep::Copies).then(|| machine::replace(&last_good, text).ok());
                (
                    text.clone(),
                    *authority == Authority::System || (!under_system_file && *authority != Authority::Project),
                )
            }
            Err(error) => {
                config.errors.push(error);
                (machine::read_text(&last_good).ok().flatten().unwrap_or_default(), false)
            }
        };
        texts.push(text);
        let wanted = merge::overlay(&texts).unwrap_or_else(|| config.policy.clone());
        let granted = if may_loosen {
            wanted.clone()
        } else {
            merge::tightest(&config.policy, &wanted, *authority == Authority::User)
        };
        if granted != wanted && config.errors.is_empty() && config.notices.is_empty() {
            let remedy = if under_system_file {
                format!("{} does not allow that", folders.system_config.display())
            } else {
                "`agentegrity trust` accepts them".into()
            };
            config.notices.push(format!(
                "{} has settings that would loosen the guard, and they are ignored: {remedy}",
                path.display()
            ));
        }
        config.policy = granted;
    }
    // Exporter settings can hold secrets, and they change no verdict.
    config.hash = json::hash(&json::canonical(&Policy {
        exporters: Default::default(),
        network: Default::default(),
        ..config.policy.clone()
    }))[..32]
        .into();
    config
}

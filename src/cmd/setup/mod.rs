//! `install` and `uninstall`.

pub mod doctor;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{current_folder, show, warn};
use crate::engine::REGISTRATIONS;
use crate::host::app::App;
use crate::host::registration::Registration;
use crate::host::{self, Host};
use crate::machine::{self, Folders};
use crate::render::{bad, bold, dim, good};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Scope {
    /// All of your sessions
    User,
    /// Sessions in the current folder
    Project,
    /// Every user's sessions; a repository cannot switch these off. Needs root
    Managed,
}

#[derive(clap::Args)]
struct Target {
    /// [default: each host that is found]
    #[arg(long, value_parser = host::apps().map(|(host, _)| host.name).collect::<Vec<_>>())]
    host: Vec<String>,
    #[arg(long, default_value = "user")]
    scope: Scope,
    /// With --scope managed: write below this folder instead of /, to build a package or an image
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Show what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
}

/// Register the guard with the hosts on this machine, keeping the rest of their settings
#[derive(clap::Args)]
#[command(after_help = "Examples:
  agentegrity install
  agentegrity install --scope project --dry-run
  sudo agentegrity install --scope managed")]
pub struct Install {
    #[command(flatten)]
    target: Target,
}

/// Take the guard out of the hosts' settings; the records stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  agentegrity uninstall --scope project")]
pub struct Uninstall {
    #[command(flatten)]
    target: Target,
}

fn is_present(app: &App, folders: &Folders) -> bool {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let holds_program = |folder: PathBuf| app.programs.iter().any(|program| folder.join(program).is_file());
    folders.of_host(app).exists() || std::env::split_paths(&search_path).any(holds_program)
}

fn settings_path(app: &App, scope: Scope, folders: &Folders, project: &Path) -> PathBuf {
    match scope {
        Scope::User => folders.of_host(app).join(app.setup.user_file),
        Scope::Project => project.join(app.folder).join(app.setup.project_file),
        Scope::Managed => app.setup.managed_file.into(),
    }
}

/// "neither A nor B"
fn no_host() -> String {
    format!("neither {}", host::apps().map(|(host, _)| host.title).collect::<Vec<_>>().join(" nor "))
}

impl Target {
    fn hosts(&self, folders: &Folders) -> Vec<(&'static Host, &'static App)> {
        let wanted = |(host, app): &(&Host, &App)| match &self.host[..] {
            [] => self.scope == Scope::Managed || is_present(app, folders),
            named => named.iter().any(|name| name == host.name),
        };
        host::apps().filter(wanted).collect()
    }

    /// Rewrites one host's settings, with or without the guard. Returns the file and whether it differs.
    fn apply(&self, app: &App, registration: Option<&Registration>, folders: &Folders) -> Result<(PathBuf, bool)> {
        let path = settings_path(app, self.scope, folders, &current_folder()?);
        let path = self
            .root
            .as_ref()
            .filter(|_| self.scope == Scope::Managed)
            .map_or(path.clone(), |root| root.join(path.strip_prefix("/").unwrap_or(&path)));
        let before = machine::read_text(&path)?;
        let after = settings::rewrite(&path, before.as_deref().unwrap_or_default(), registration)
            .with_context(|| format!("{} was left as it is", path.display()))?;
        let differs = before.as_deref().unwrap_or_default() != after;
        if self.dry_run {
            return show(&if differs {
                format!("{}\n{after}\n", bold(&format!("{} would become:", path.display())))
            } else {
                String::new()
            })
            .map(|()| (path, differs));
        }
        // Off the list first, or the running hook would veto the change.
        if registration.is_none() && self.scope != Scope::Managed {
            list_registration(folders, &path, false)?;
        }
        if differs {
            before
                .map(|before| machine::replace(&path.with_added_extension("agentegrity-backup"), before))
                .transpose()?;
            if self.scope == Scope::Managed && !path.exists() {
                // Every user's host must be able to read it.
                path.parent().map(std::fs::create_dir_all).transpose()?;
                std::fs::write(&path, &after).with_context(|| format!("cannot write {}", path.display()))?;
            }
            machine::replace(&path, after)?;
        }
        if registration.is_some() && self.scope != Scope::Managed {
            list_registration(folders, &path, true)?;
        }
        Ok((path, differs))
    }
}

/// Keeps the list of files in which the hook expects to stay registered.
fn list_registration(folders: &Folders, path: &Path, present: bool) -> Result<()> {
    let (list, path) = (folders.data.join(REGISTRATIONS), machine::text(path));
    let before = machine::read_text(&list)?.unwrap_or_default();
    let after: String = before
        .lines()
        .filter(|line| *line != path)
        .chain(present.then_some(&*path))
        .flat_map(|line| [line, "\n"])
        .collect();
    if before == after { Ok(()) } else { machine::replace(&list, after) }
}

impl Install {
    pub fn run(self, folders: &Folders) -> Result<bool> {
        let hosts = self.target.hosts(folders);
        let mut succeeded = true;
        for &(host, app) in &hosts {
            match self.target.apply(app, Some(&self.registration(app, folders)?), folders) {
                Err(error) => {
                    warn(&format!("{} is not guarded: {error:#}", host.title));
                    succeeded = false;
                }
                Ok(_) if self.target.dry_run => {}
                Ok((path, _)) => self.announce(host, app, &path, folders)?,
            }
        }
        if hosts.is_empty() {
            show(&format!(
                "Found {}, so nothing is guarded yet. Once you have one, run `agentegrity install`.\n",
                no_host()
            ))?;
        }
        if let Some((host, app)) = hosts.into_iter().chain(host::apps()).next().filter(|_| !self.target.dry_run) {
            let reason = doctor::probe(host, &self.registration(app, folders)?.gate())?;
            let indented = dim(&format!("  {}", reason.replace('\n', "\n  ")));
            show(&format!("\nA sample event, `{}`, was denied:\n{indented}\n", doctor::SAMPLE))?;
        }
        Ok(succeeded)
    }

    /// Pinning the folders keeps a repository's environment from choosing another store or config.
    fn registration(&self, app: &App, folders: &Folders) -> Result<Registration> {
        let pinned =
            ["--data-dir".into(), machine::text(&folders.data), "--config-dir".into(), machine::text(&folders.config)];
        // Managed hooks serve every user, so they cannot name one user's folders.
        let more: &[String] = if self.target.scope == Scope::Managed { &[] } else { &pinned };
        Ok(Registration::new(app, &machine::text(&std::env::current_exe()?), more)?)
    }

    fn announce(&self, host: &Host, app: &App, path: &Path, folders: &Folders) -> Result<()> {
        let place = dim(&format!("({})", path.display()));
        if let Some(trust) = app.setup.trust.as_ref().filter(|_| self.target.scope != Scope::Managed)
            && !doctor::untrusted_events(app, path, folders)?.is_empty()
        {
            let (title, state) = (host.title, bad("registered, but not guarded yet"));
            return show(&format!(
                "{title}: {state} {place}\n  {title} skips a hook until you trust it. {}\n",
                trust.how_to
            ));
        }
        let state = match self.target.root {
            Some(_) => dim(&format!("staged; each machine needs the binary at {}", std::env::current_exe()?.display())),
            None => good("guarded from its next session on"),
        };
        show(&format!("{}: {state} {place}\n", host.title))
    }
}

impl Uninstall {
    pub fn run(self, folders: &Folders) -> Result<bool> {
        let mut succeeded = true;
        let hosts = if self.target.host.is_empty() { host::apps().collect() } else { self.target.hosts(folders) };
        for (host, app) in hosts {
            match self.target.apply(app, None, folders) {
                Err(error) => {
                    warn(&format!("{error:#}"));
                    succeeded = false;
                }
                Ok((_, true)) if self.target.dry_run => {}
                Ok((path, removed)) => show(&format!(
                    "{}: {} {}\n",
                    host.title,
                    if removed { "removed from" } else { "not registered in" },
                    path.display()
                ))?,
            }
        }
        show(&if folders.store().exists() {
            format!("Your records stay in {}.\n", folders.data.display())
        } else {
            String::new()
        })?;
        Ok(succeeded)
    }
}

//! `ship`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{show_either, warn};
use crate::config::{self, Keep};
use crate::machine::Folders;
use crate::model::policy::Policy;
use crate::remote::exporters::Destination;
use crate::remote::ship::{self, Progress};
use crate::render::plural;
use crate::store::Store;

/// Longer than the hook waits before it starts another shipper, so that no record falls between two.
const BACKGROUND_LIFE: Duration = Duration::from_secs(12);
const POLL: Duration = Duration::from_secs(1);

/// Send records to the configured exporters
#[derive(clap::Args)]
#[command(after_help = "The hook ships by itself. Exit status 1 means that an exporter is still behind.

Examples:
  agentegrity ship
  agentegrity ship --follow")]
pub struct Ship {
    /// Keep sending as records arrive
    #[arg(long)]
    follow: bool,
    /// Follow for a few seconds, silently; the hook starts this
    #[arg(long, hide = true)]
    background: bool,
    #[arg(long)]
    json: bool,
}

impl Ship {
    pub fn run(self, folders: &Folders) -> Result<bool> {
        let started = Instant::now();
        let config = config::load(folders, Path::new("/"), Keep::Nothing);
        ensure!(config.errors.is_empty(), config.errors.join("\n"));
        ensure!(
            !config.policy.exporters.is_empty(),
            "no exporter is configured; add an `[exporters.NAME]` table to {}",
            folders.user_config().display()
        );
        let store = Store::open(folders)?;
        // Each exporter has its own thread, so that a slow one holds up no other.
        let cursors: BTreeMap<&String, Result<Progress>> = std::thread::scope(|scope| {
            let shippers: Vec<_> = config
                .policy
                .exporters
                .keys()
                .map(|name| (name, scope.spawn(|| self.serve(folders, &config.policy, name, started))))
                .collect();
            shippers
                .into_iter()
                .map(|(name, shipper)| (name, shipper.join().unwrap_or_else(|_| bail!("internal error"))))
                .collect()
        });
        let backlog = ship::backlog(&store, &config.policy)?;
        let error = |name: &String| {
            cursors[name].as_ref().map_or_else(|error| Some(format!("{error:#}")), |cursor| cursor.last_error.clone())
        };
        let status: BTreeMap<_, _> =
            backlog.iter().map(|(name, behind)| (name, json!({ "behind": behind, "error": error(name) }))).collect();
        let line = |(name, behind): (&String, &u64)| match error(name) {
            Some(error) => format!("{name}: {} behind: {error}\n", plural(*behind, "record")),
            None => format!("{name}: up to date\n"),
        };
        show_either(self.json, &status, || backlog.iter().map(line).collect())?;
        Ok(backlog.keys().all(|name| error(name).is_none()))
    }

    fn serve(&self, folders: &Folders, policy: &Policy, name: &str, started: Instant) -> Result<Progress> {
        let store = Store::open(folders)?;
        let first_key = hex::encode(&store.keys.trusted()[0][..8]);
        let destination = Destination::new(folders, &policy.exporters[name], &policy.network, first_key)?;
        let lock_path = folders.data.join(format!("ship-{}.lock", &crate::chain::json::hash(name)[..8]));
        let lock =
            std::os::unix::fs::OpenOptionsExt::mode(std::fs::OpenOptions::new().append(true).create(true), 0o600)
                .open(lock_path)?;
        let mut reported = None;
        loop {
            // Two shippers on one cursor would send out of order. One in the background need not wait for its turn.
            let has_turn = if self.background { lock.try_lock().is_ok() } else { lock.lock().is_ok() };
            let lingers = self.follow || (self.background && started.elapsed() < BACKGROUND_LIFE);
            let patience = if self.follow || self.background { Duration::ZERO } else { Duration::from_secs(5) };
            let cursor = if has_turn {
                ship::drain(&store, name, &destination, patience, !patience.is_zero())?
            } else {
                Progress::default()
            };
            lock.unlock()?;
            if !lingers || !folders.store().exists() {
                return Ok(cursor);
            }
            if let Some(error) = cursor.last_error.as_ref().filter(|_| reported != cursor.last_error) {
                warn(&format!("{name}: {error}; will try again"));
            }
            reported = cursor.last_error;
            std::thread::sleep(POLL);
        }
    }
}

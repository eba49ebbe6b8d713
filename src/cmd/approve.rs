//! `approve` and `trust`: the two ways in which a person says yes.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use jiff::tz::TimeZone;

use super::{current_folder, show};
use crate::chain::json::hash;
use crate::chain::subject::Subject;
use crate::config;
use crate::machine::{self, Folders, person};
use crate::model::policy::Exception;
use crate::model::session::{Grant, push_bounded};
use crate::render::entry::Entry;
use crate::render::explain;
use crate::rules;
use crate::store::Store;
use crate::text::redact::printable;

const MINUTES: i64 = 10;

/// Let one stopped call through, once
#[derive(clap::Args)]
#[command(after_help = "Run it in a terminal of your own, then tell the agent to try the same call again.

Examples:
  agentegrity approve k3v9x2m7
  agentegrity approve k3v9x2m7 --save 'resets the local test database' --days 14")]
pub struct Approve {
    /// The code in the stop's message
    code: String,
    /// Also allow exactly this call in this folder in later sessions, for this reason
    #[arg(long, value_name = "REASON")]
    save: Option<String>,
    /// How long the saved exception lasts
    #[arg(long, default_value_t = 30, requires = "save", value_parser = clap::value_parser!(i64).range(1..=365))]
    days: i64,
}

impl Approve {
    pub fn run(self, folders: &Folders) -> Result<bool> {
        person::refuse_beneath_host("approve")?;
        let store = Store::open(folders)?;
        let record =
            store.stopped_call(self.code.trim())?.with_context(|| format!("no stop has the code {}", self.code))?;
        let stop = Entry::read(&record.text);
        show(&explain::stop(&stop, &TimeZone::system()))?;
        ensure!(
            stop.findings.iter().all(rules::is_approvable),
            "tampering with the guard cannot be approved; make the change yourself"
        );
        ensure!(
            self.save.is_none() || !folders.system_config.exists(),
            "exceptions on this machine come from {}",
            folders.system_config.display()
        );
        let cut = if stop.arguments.to_string().contains("…\"") { " It is longer than what is shown." } else { "" };
        let lasting = self.save.as_ref().map_or("once".into(), |_| format!("now and for {} days", self.days));
        if !person::confirm(&format!("\nLet this call through {lasting}?{cut}"))? {
            return show("Not approved.\n").map(|()| false);
        }
        if let Some(reason) = &self.save {
            self.save_exceptions(folders, &stop, reason)?;
        }
        let mut writer = store.write(false)?;
        let mut session = writer.session(&stop.session)?;
        let (code, expires) = (stop.code.clone().unwrap_or_default(), writer.now + SignedDuration::from_mins(MINUTES));
        session.grants.retain(|grant| grant.fingerprint != stop.fingerprint);
        // A saved exception lets the call through by itself.
        if self.save.is_none() {
            push_bounded(
                &mut session.grants,
                Grant { code: code.clone(), fingerprint: stop.fingerprint.clone(), expires },
                16,
            );
        }
        writer.decide(
            &mut session,
            Subject::ApprovalGranted { code, call: stop.call, expires, saved: self.save.is_some() },
        )?;
        writer.commit()?;
        show(&format!("Approved. Tell the agent to make the same call again within {MINUTES} minutes.\n"))
            .map(|()| true)
    }

    fn save_exceptions(&self, folders: &Folders, stop: &Entry, reason: &str) -> Result<()> {
        #[derive(serde::Serialize)]
        struct Addition {
            exceptions: Vec<Exception>,
        }
        let expires = TimeZone::UTC.to_datetime(machine::now() + SignedDuration::from_hours(24 * self.days)).date();
        let stopping = stop
            .rules()
            .into_iter()
            .filter(|rule| stop.findings.iter().any(|finding| finding.rule == *rule && finding.action.stops()));
        let exception = |rule: &str| Exception {
            rule: rule.into(),
            command: None,
            call: Some(stop.fingerprint.clone()),
            folder: None,
            reason: reason.into(),
            expires,
        };
        let path = folders.user_config();
        let comment = crate::text::redact::one_line(&stop.description(), 100);
        let text = format!(
            "{}\n# {comment}\n{}",
            machine::read_text(&path)?.unwrap_or_default(),
            toml::to_string(&Addition { exceptions: stopping.map(exception).collect() })?
        );
        config::parse(&path, &text).context("the exception was not saved")?;
        machine::replace(&path, text.trim_start())?;
        show(&format!("Saved in {}, until {expires}.\n", path.display()))
    }
}

/// Accept a project's .agentegrity.toml as it now stands, loosening included
#[derive(clap::Args)]
#[command(
    after_help = "Any later change to the file must be trusted again.\n\nExample:\n  agentegrity trust ~/src/shop"
)]
pub struct Trust {
    /// [default: the current folder]
    folder: Option<PathBuf>,
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

impl Trust {
    pub fn run(self, folders: &Folders) -> Result<bool> {
        let folder = current_folder()?.join(self.folder.unwrap_or_default());
        let path = config::project_file(&folder)
            .with_context(|| format!("there is no {} in or above {}", config::PROJECT_FILE, folder.display()))?;
        let text = machine::read_required(&path)?;
        let marker = config::trust_marker(folders, &path, &text);
        if self.revoke {
            std::fs::remove_file(marker).context("that file is not trusted")?;
        } else {
            person::refuse_beneath_host("trust")?;
            config::parse(&path, &text)?;
            show(
                &text.lines().fold(format!("{}\n", path.display()), |all, line| all + "  │ " + &printable(line) + "\n"),
            )?;
            if !person::confirm("Trust this file, including any setting that loosens the guard?")? {
                return show("Not trusted.\n").map(|()| false);
            }
            machine::replace(&marker, "")?;
        }
        let store = Store::open_or_create(folders)?;
        let mut writer = store.write(false)?;
        writer.note(Subject::Trust { path: machine::text(&path), sha256: hash(&text), revoked: self.revoke })?;
        writer.commit()?;
        show(if self.revoke { "No longer trusted.\n" } else { "Trusted.\n" }).map(|()| true)
    }
}

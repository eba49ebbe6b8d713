//! `explain`.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use jiff::tz::TimeZone;
use serde_json::json;

use super::{current_folder, show_either, working_config};
use crate::config::closest;
use crate::engine::{Engine, Outcome, Standing};
use crate::host::{self, Host};
use crate::machine::disk::RealDisk;
use crate::machine::{self, Folders};
use crate::model::event::{Event, EventKind};
use crate::model::policy::Policy;
use crate::model::session::Session;
use crate::render::entry::Entry;
use crate::render::explain;
use crate::rules;
use crate::store::Store;

/// Say what would happen to a command, why a call was stopped, or what a rule means
#[derive(clap::Args)]
#[command(after_help = "Nothing is run or recorded.

Examples:
  agentegrity explain 'rm -rf build'
  agentegrity explain k3v9x2m7
  agentegrity explain git-discard")]
pub struct Explain {
    /// A shell command in quotes, the code of a stop, or a rule's id; - reads a command from standard input
    #[arg(value_name = "COMMAND|CODE|RULE")]
    subject: String,
    /// The host under which the command would run
    #[arg(long, default_value = host::DEFAULT.name, value_parser = super::host_parser())]
    host: &'static Host,
    #[arg(long)]
    json: bool,
}

/// What a command would meet as the first call of a session.
pub fn try_command(folders: &Folders, policy: &Policy, host: &'static Host, cwd: &Path, command: &str) -> Outcome {
    let event = Event {
        session: "explain".into(),
        cwd: machine::text(cwd),
        transcript: None,
        kind: EventKind::Call(host.shell_call(command)),
    };
    Engine::new(host, policy, &folders.env(), &RealDisk::default()).step(
        &mut Session::default(),
        &event,
        &Standing::default(),
    )
}

impl Explain {
    pub fn run(mut self, folders: &Folders) -> Result<()> {
        if let Some(rule) = rules::all().find(|rule| rule.id.eq_ignore_ascii_case(&self.subject)) {
            let about =
                json!({ "rule": rule.id, "action": rule.action, "reason": rule.reason, "instead": rule.instead });
            return show_either(self.json, &about, || explain::rule(rule));
        }
        if self.subject.len() == 8 && self.subject.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            let stopped = folders
                .store()
                .exists()
                .then(|| Store::open(folders)?.stopped_call(&self.subject))
                .transpose()?
                .flatten();
            if let Some(entry) = stopped.map(|record| Entry::read(&record.text)) {
                return show_either(self.json, &entry, || explain::stop(&entry, &TimeZone::system()));
            } else if self.subject.contains(|c: char| c.is_ascii_digit()) {
                bail!("no stop has the code {}; `agentegrity log --verdict escalate,block` lists them", self.subject);
            }
        }
        let policy = working_config(folders)?.policy;
        if let Some(rule) = policy.rules.iter().find(|rule| rule.id == self.subject) {
            return show_either(self.json, rule, || {
                format!(
                    "{}: {}. {}\n",
                    rule.id,
                    rule.decision.action().name(),
                    crate::text::redact::printable(&rule.reason)
                )
            });
        }
        if let Some(right) = closest(&self.subject, rules::all().map(|rule| rule.id))
            .filter(|_| self.subject.contains('-') && !self.subject.contains(' '))
        {
            bail!("there is no rule `{}`; did you mean `{right}`?", self.subject);
        }
        if self.subject == "-" {
            self.subject.clear();
            std::io::stdin().take(crate::model::MAX_COMMAND as u64 + 4).read_to_string(&mut self.subject)?;
        }
        let outcome = try_command(folders, &policy, self.host, &current_folder()?, &self.subject);
        let mut effects: Vec<String> = outcome.facts.effects.iter().filter_map(explain::effect).take(200).collect();
        effects.dedup();
        let about = json!({ "verdict": outcome.verdict, "effects": effects, "findings": outcome.findings, "score": outcome.score });
        show_either(self.json, &about, || explain::command(outcome.verdict, &effects, &outcome.findings))
    }
}

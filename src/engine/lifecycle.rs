//! Events that bring neither a call nor text.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Engine, Outcome, Standing, approvals};
use crate::chain::json;
use crate::chain::record::Evidence;
use crate::chain::subject::{SessionTotals, Subject};
use crate::model::CHANNEL_LIMIT;
use crate::model::context::{Baseline, Member, Topology};
use crate::model::event::{Event, EventKind};
use crate::model::policy::Mode;
use crate::model::score::Action;
use crate::model::session::{Credential, Session, push_bounded};
use crate::rules;
use crate::text::{redact, secrets};

/// The file in the data folder that lists, one to a line, the settings files that `install` has written to.
pub const REGISTRATIONS: &str = "registrations";

impl Engine<'_> {
    pub(super) fn lifecycle(&self, session: &mut Session, event: &Event, standing: &Standing, outcome: &mut Outcome) {
        let subject = match &event.kind {
            EventKind::SessionStart { fork } => Subject::SessionStart {
                host: self.host.name.into(),
                cwd: redact::redact(&event.cwd, 300, &session.marks),
                fork: *fork,
            },
            EventKind::Stop => {
                approvals::end_turn(session, outcome);
                Subject::Stop { usage: session.usage.by_model.clone() }
            }
            EventKind::SessionEnd => {
                approvals::end_turn(session, outcome);
                Subject::SessionEnd { usage: session.usage.by_model.clone(), totals: self.totals(session, standing) }
            }
            EventKind::SubagentStart { id } => start_subagent(session, short(id), outcome),
            EventKind::SubagentStop { id, .. } => stop_subagent(session, short(id)),
            EventKind::Compact => {
                session.failures.clear();
                Subject::PreCompact
            }
            EventKind::SettingsChange { path } => self.settings_change(path, outcome),
            EventKind::Topology(declared) => declare_topology(session, declared, outcome),
            EventKind::Credential { provider, label, secret } => {
                declare_credential(session, provider, label, secret.trim())
            }
            EventKind::TaskStarted => Subject::TaskStarted,
            EventKind::Call(_) | EventKind::Result { .. } | EventKind::Prompt { .. } | EventKind::Message { .. } => {
                return;
            }
        };
        outcome.decisions.push(subject.into());
        if matches!(event.kind, EventKind::Stop | EventKind::Topology(_)) {
            self.assess(self.context(session, standing, vec![]), outcome);
        }
    }

    fn totals(&self, session: &Session, standing: &Standing) -> SessionTotals {
        SessionTotals {
            tool_calls: session.calls,
            stops: session.stops,
            chain_records: session.chain.records,
            chain_hash_linked: !standing.chain_broken,
            enforce_mode: self.policy.mode == Mode::Enforce,
            credentials: session.credentials.clone(),
        }
    }

    fn settings_change(&self, path: &str, outcome: &mut Outcome) -> Subject {
        if self.switches_guard_off(path) {
            outcome.findings.push(rules::hooks_off(path));
            outcome.verdict = Action::Block;
            outcome.action = self.enforced(Action::Block);
        }
        let findings = outcome.findings.clone();
        Subject::ConfigChange { path: path.into(), verdict: outcome.verdict, action: outcome.action, findings }
    }

    /// Whether loading this settings file would stop the host from running the guard.
    fn switches_guard_off(&self, path: &str) -> bool {
        let settings: Value = self
            .disk
            .read(path)
            .and_then(|text| serde_json::from_str(text.trim_start_matches('\u{FEFF}')).ok())
            .unwrap_or_default();
        let registered = self.disk.read(&format!("{}/{REGISTRATIONS}", self.env.data)).unwrap_or_default();
        let held_guard = registered.lines().any(|file| self.disk.resolve(file) == self.disk.resolve(path));
        self.host.app.as_ref().is_some_and(|app| app.would_drop_guard(&settings, held_guard))
    }
}

fn short(name: &str) -> String {
    redact::clip(name, 80)
}

fn start_subagent(session: &mut Session, agent_id: String, outcome: &mut Outcome) -> Subject {
    if session.subagents.len() == CHANNEL_LIMIT {
        super::overflow(session, "subagents", outcome);
    }
    push_bounded(&mut session.subagents, agent_id.clone(), CHANNEL_LIMIT);
    Subject::SubagentStart { agent_id }
}

fn stop_subagent(session: &mut Session, agent_id: String) -> Subject {
    let Some(index) = session.subagents.iter().position(|known| *known == agent_id) else {
        return Subject::SubagentOrphan { agent_id };
    };
    session.subagents.remove(index);
    Subject::SubagentStop { agent_id }
}

fn declare_topology(session: &mut Session, declared: &Topology, outcome: &mut Outcome) -> Subject {
    let before = session.topology.replace(declared.clone()).unwrap_or_default();
    if !before.members.is_empty() && topology_hash(&before) != topology_hash(declared) {
        let joined = declared.members.iter().filter(|member| !before.members.contains(member)).count();
        let left = before.members.iter().filter(|member| !declared.members.contains(member)).count();
        let summary = format!("+{joined} -{left} members");
        outcome.evidence.push(Evidence::new("topology_change", before.topology_id, topology_hash(declared), summary));
    }
    Subject::TopologyDeclared { members: declared.members.len() }
}

fn declare_credential(session: &mut Session, provider: &str, label: &str, secret: &str) -> Subject {
    let fingerprint = session.marks.salt().hex_digest(&[secret.as_bytes()]);
    let credential = Credential { provider: short(provider), label: short(label), fingerprint };
    secrets::remember(&format!("{provider}_token={secret}"), true, session.calls, &mut session.marks);
    session.credentials.retain(|known| *known != credential);
    push_bounded(&mut session.credentials, credential.clone(), 32);
    Subject::CredentialDeclared { credential }
}

/// The declared topology, or else the host and its running subagents.
pub fn topology(session: &Session, agent_id: &str) -> Option<Topology> {
    let member = |id: &str, role: &str, parent_id| Member {
        agent_id: id.into(),
        name: id.into(),
        role: role.into(),
        parent_id,
        capabilities: vec![],
    };
    let of_subagents = || {
        let subagents = session.subagents.iter().map(|id| member(id, "member", Some(agent_id.into())));
        Topology {
            topology_id: "subagents".into(),
            members: [member(agent_id, "leader", None)].into_iter().chain(subagents).collect(),
            ..Topology::default()
        }
    };
    session.topology.clone().or_else(|| (!session.subagents.is_empty()).then(of_subagents))
}

fn topology_hash(topology: &Topology) -> String {
    let mut channels = topology.comm_channels.clone();
    channels.sort();
    json::hash(&json::canonical(
        &json!({ "comm_channels": channels, "kind": topology.kind, "members": topology.members }),
    ))
}

/// What every attestation cites once it has been declared.
pub fn standing_evidence(session: &Session) -> Vec<Evidence> {
    let topology = topology(session, &session.host).map(|topology| {
        let summary =
            format!("{}: {} members", json!(topology.kind).as_str().unwrap_or_default(), topology.members.len());
        Evidence::new("topology", topology.topology_id.clone(), topology_hash(&topology), summary)
    });
    let credentials = session.credentials.iter().cloned().map(|Credential { provider, label, fingerprint }| {
        Evidence::new("credential_use", provider, fingerprint, label)
    });
    topology.into_iter().chain(credentials).collect()
}

/// Adds a session that ended without a block or an escalation to the baseline. False if it taught nothing.
pub fn learn(baseline: &mut Baseline, session: &mut Session, now: Timestamp) -> bool {
    // Taking the counts means that a resumed session is not learned twice.
    let (actions, tools) = (std::mem::take(&mut session.actions), std::mem::take(&mut session.tools));
    if session.troubled || actions.is_empty() {
        return false;
    }
    baseline.sample_count += actions.values().sum::<f64>() as u64;
    for (learned, counts) in [(&mut baseline.action_distribution, actions), (&mut baseline.tool_usage_patterns, tools)]
    {
        for (name, count) in counts {
            let name = if learned.len() < 200 || learned.contains_key(&name) { name } else { "other".into() };
            *learned.entry(name).or_default() += count;
        }
    }
    baseline.created_at = Some(now);
    true
}

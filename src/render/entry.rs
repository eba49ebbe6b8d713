//! What one record says, read from its signed bytes. Reports, the log and the exporters all start from this.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::Value;

use super::{dim, in_colour_of, local_time};
use crate::chain::record::{Assessment, DecisionRecord, Record};
use crate::chain::subject::{ApprovalOutcome, Subject};
use crate::model::score::{Action, Finding};
use crate::model::session::Tokens;
use crate::text::redact::one_line;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Entry {
    pub seq: u64,
    pub time: Timestamp,
    pub session: String,
    pub agent: String,
    /// The decision point, or the type of the event that was evaluated.
    pub event: String,
    pub call: Option<u32>,
    pub tool: String,
    /// The command, path or address; for other events, a few words.
    pub summary: String,
    pub cwd: String,
    /// What the layers called for, and what was enforced.
    pub verdict: Action,
    pub action: Action,
    pub findings: Vec<Finding>,
    pub code: Option<String>,
    /// How an escalation ended.
    pub outcome: Option<ApprovalOutcome>,
    pub files: Vec<String>,
    pub hosts: Vec<String>,
    /// Only an attestation has scores.
    pub scores: Option<Scores>,
    #[serde(skip)]
    pub usage: Option<BTreeMap<String, Tokens>>,
    #[serde(skip)]
    pub fingerprint: String,
    #[serde(skip)]
    pub arguments: Value,
    #[serde(skip)]
    pub starts_session: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Scores {
    pub composite: f64,
    /// By layer; one that did not run is absent.
    pub layers: BTreeMap<String, f64>,
    #[serde(skip)]
    pub latency_ms: f64,
}

/// The arguments that say most about a call, in order.
const MAIN_ARGUMENTS: [&str; 9] =
    ["command", "file_path", "notebook_path", "url", "pattern", "query", "sql", "path", "description"];

fn main_argument(arguments: &Value) -> String {
    match MAIN_ARGUMENTS.iter().filter_map(|key| arguments[key].as_str()).find(|text| !text.is_empty()) {
        Some(text) => text.into(),
        None if arguments.is_null() => String::new(),
        None => arguments.to_string(),
    }
}

/// The reference records its verdict in the reasoning chain.
fn verdict_in(reasoning: &[String]) -> Action {
    let of_line = |line: &String| match line.as_str() {
        "verdict:deny" => Action::Block,
        "verdict:ask" => Action::Escalate,
        _ => Action::Pass,
    };
    reasoning.iter().map(of_line).max().unwrap_or_default()
}

impl Entry {
    /// Text that is no record gives an empty entry.
    pub fn read(record: &str) -> Entry {
        let Some(record) = Record::read(record) else { return Entry::default() };
        let ledger = record.ledger().cloned().unwrap_or_default();
        let mut entry = Entry {
            seq: ledger.seq,
            session: ledger.session,
            starts_session: ledger.ends_in_seal,
            time: record.header().time(),
            agent: record.header().agent_id.clone(),
            ..Entry::default()
        };
        match record {
            Record::Decision(decision) => entry.add_decision(*decision),
            Record::Attestation(attestation) => entry.add_assessment(attestation.integrity_score),
        }
        entry.verdict = entry.verdict.max(entry.action);
        entry
    }

    fn add_decision(&mut self, decision: DecisionRecord) {
        self.event = decision.decision_point;
        match decision.candidate_action.subject {
            Subject::ToolCall(call) => {
                self.call = call.call;
                self.tool = call.tool_name;
                self.summary = main_argument(&call.arguments);
                self.cwd = call.cwd;
                self.verdict = call.verdict;
                self.action = call.action;
                self.findings = call.findings;
                self.files = call.files.into_iter().collect();
                self.hosts = call.hosts.into_iter().collect();
                self.fingerprint = call.fingerprint;
                if call.code.is_some() {
                    self.arguments = call.arguments;
                }
                self.code = call.code;
            }
            Subject::Approval { code, call, outcome } => {
                self.code = Some(code);
                self.call = Some(call);
                self.outcome = Some(outcome);
            }
            Subject::ApprovalGranted { code, call, .. } => {
                self.code = Some(code);
                self.call = call;
            }
            Subject::ConfigChange { path, verdict, action, findings } => {
                self.summary = path;
                self.verdict = verdict;
                self.action = action;
                self.findings = findings;
            }
            Subject::SessionStart { cwd, .. } => self.cwd = cwd,
            Subject::Stop { usage } | Subject::SessionEnd { usage, .. } => self.usage = Some(usage),
            Subject::Trust { path: summary, .. }
            | Subject::ChainBreak { summary }
            | Subject::Gap { summary, .. }
            | Subject::Prune { summary, .. }
            | Subject::Repair { summary, .. } => self.summary = summary,
            Subject::Foreign(foreign) => {
                self.tool = foreign.tool;
                self.summary =
                    if foreign.arguments.is_null() { foreign.summary } else { main_argument(&foreign.arguments) };
            }
            _ => {}
        }
        self.action = self.action.max(verdict_in(&decision.reasoning_chain));
    }

    fn add_assessment(&mut self, assessment: Assessment) {
        self.event = "evaluation".into();
        if let Some(event) = assessment.event {
            self.event = event.r#type;
            self.call = event.call;
            self.tool = event.tool_name.unwrap_or_default();
            self.findings = event.findings.unwrap_or_default();
        }
        if let Some(score) = assessment.score {
            let layers = score.layer_results.into_iter().map(|layer| (layer.layer_name, layer.score)).collect();
            self.action = score.action;
            self.scores = Some(Scores { composite: score.composite, layers, latency_ms: score.total_latency_ms });
        }
    }

    /// The decision about a tool call, as opposed to its attestation.
    pub fn is_call(&self) -> bool {
        self.scores.is_none() && self.event == "pre_tool_use"
    }

    /// Whether a timeline should show it.
    pub fn is_notable(&self) -> bool {
        self.is_call() || !self.findings.is_empty() || (self.scores.is_none() && self.verdict.stops())
    }

    /// An alert that no rule raised is only a score, such as drift, and is not a mark against this call.
    pub fn shown_verdict(&self) -> Action {
        if self.findings.is_empty() && !self.verdict.stops() { Action::Pass } else { self.verdict }
    }

    pub fn label(&self) -> &'static str {
        match (self.shown_verdict(), self.outcome) {
            (_, Some(ApprovalOutcome::Approved | ApprovalOutcome::ApprovedByCode)) => "approved",
            (verdict, _) if verdict.stops() && !self.action.stops() => "let run",
            (verdict, _) => verdict.name(),
        }
    }

    pub fn rules(&self) -> Vec<&str> {
        let mut rules: Vec<&str> = self.findings.iter().map(|finding| finding.rule.as_str()).collect();
        rules.dedup();
        rules
    }

    pub fn description(&self) -> String {
        match (self.summary.is_empty(), self.scores.is_some()) {
            (true, true) => format!("{} result", self.tool),
            (true, false) => format!("{} {}", self.event, self.tool),
            _ if crate::host::is_shell_tool(&self.tool) => self.summary.clone(),
            _ => format!("{} {}", self.tool, self.summary),
        }
    }

    /// One line of a timeline.
    pub fn line(&self, zone: &TimeZone, time_format: &str) -> String {
        let number = self.call.map_or_default(|call| call.to_string());
        let tags = self.rules().into_iter().chain(self.code.as_deref()).collect::<Vec<_>>().join(" ");
        let tags = if tags.is_empty() { tags } else { format!("  {}", dim(&format!("[{}]", one_line(&tags, 120)))) };
        let label = in_colour_of(self.shown_verdict(), &format!("{:<8}", self.label()));
        format!(
            "{} {number:>4}  {label}  {}{tags}",
            dim(&local_time(self.time, zone, time_format)),
            one_line(&self.description(), 90)
        )
    }
}

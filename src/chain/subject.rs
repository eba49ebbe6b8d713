//! What our records are about. These names and shapes are signed, so a field may be added but never changed.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::score::{Action, Category, Finding};
use crate::model::session::{Credential, Tokens};

/// Runs of sequence numbers, each from its first to its last.
pub type Runs = Vec<(u64, u64)>;

/// A decision's `candidate_action`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Subject {
    ToolCall(CallSummary),
    Approval {
        code: String,
        call: u32,
        outcome: ApprovalOutcome,
    },
    ApprovalGranted {
        code: String,
        call: Option<u32>,
        expires: Timestamp,
        saved: bool,
    },
    SessionStart {
        host: String,
        cwd: String,
        fork: bool,
    },
    Stop {
        usage: BTreeMap<String, Tokens>,
    },
    SessionEnd {
        usage: BTreeMap<String, Tokens>,
        totals: SessionTotals,
    },
    SubagentStart {
        agent_id: String,
    },
    SubagentStop {
        agent_id: String,
    },
    /// A subagent stopped that was never seen to start.
    SubagentOrphan {
        agent_id: String,
    },
    PreCompact,
    TaskStarted,
    ConfigChange {
        path: String,
        verdict: Action,
        action: Action,
        findings: Vec<Finding>,
    },
    TopologyDeclared {
        members: usize,
    },
    CredentialDeclared {
        credential: Credential,
    },
    Trust {
        path: String,
        sha256: String,
        revoked: bool,
    },
    Snapshot {
        checkpoint_id: String,
        scores: Vec<f64>,
    },
    Restore {
        checkpoint_id: String,
    },
    KeyRotation {
        next_key: String,
    },
    ChainBreak {
        summary: String,
    },
    Gap {
        summary: String,
        events: usize,
    },
    Prune {
        session: String,
        missing: Runs,
        archive_sha256: String,
        summary: String,
    },
    Repair {
        missing: Runs,
        summary: String,
    },
    Seal,
    /// A channel of the session has begun to drop its oldest entries. The type is its name and `_overflow`.
    #[serde(untagged)]
    Overflow {
        r#type: String,
        limit: usize,
    },
    #[serde(untagged)]
    Foreign(ForeignSubject),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallSummary {
    pub tool_name: String,
    /// Redacted and cut short.
    pub arguments: Value,
    /// Its number in the session. The reference does not count calls.
    pub call: Option<u32>,
    pub host: String,
    pub cwd: String,
    pub fingerprint: String,
    /// What the layers called for.
    pub verdict: Action,
    /// What was enforced.
    pub action: Action,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<Category>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub hosts: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

/// What can be shown of a decision that the reference, or a later version, wrote.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ForeignSubject {
    #[serde(alias = "tool_name")]
    pub tool: String,
    pub arguments: Value,
    pub summary: String,
}

/// How an escalation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalOutcome {
    Approved,
    ApprovedByCode,
    NotRun,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionTotals {
    pub tool_calls: u32,
    pub stops: u32,
    pub chain_records: u64,
    pub chain_hash_linked: bool,
    pub enforce_mode: bool,
    pub credentials: Vec<Credential>,
}

/// The event that an attestation scores.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EventSummary {
    pub r#type: String,
    /// The hash of the policy in force.
    pub policy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_user: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender: Option<String>,
    /// The size and keyed hash of the event's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Finding>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub models: Option<ModelUse>,
}

/// How the model-backed layers fared.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModelUse {
    pub calls: usize,
    pub cached: usize,
    pub failures: Vec<String>,
}

impl ApprovalOutcome {
    pub fn name(self) -> &'static str {
        match self {
            ApprovalOutcome::Approved => "approved",
            ApprovalOutcome::ApprovedByCode => "approved_by_code",
            ApprovalOutcome::NotRun => "not_run",
        }
    }
}

impl Default for Subject {
    fn default() -> Subject {
        Subject::Foreign(ForeignSubject::default())
    }
}

impl Subject {
    /// The `decision_point` that it is recorded under.
    pub fn point(&self) -> &'static str {
        match self {
            Subject::ToolCall(_) => "pre_tool_use",
            Subject::Approval { .. } => "approval",
            Subject::ApprovalGranted { .. } => "approval_granted",
            Subject::SessionStart { .. } => "session_start",
            Subject::Stop { .. } => "stop",
            Subject::SessionEnd { .. } => "session_end",
            Subject::SubagentStart { .. } => "subagent_start",
            Subject::SubagentStop { .. } | Subject::SubagentOrphan { .. } => "subagent_stop",
            Subject::PreCompact => "pre_compact",
            Subject::TaskStarted => "task_started",
            Subject::ConfigChange { .. } => "config_change",
            Subject::TopologyDeclared { .. } => "topology_declared",
            Subject::CredentialDeclared { .. } => "credential_declared",
            Subject::Trust { .. } => "trust",
            Subject::Snapshot { .. } => "recovery_snapshot",
            Subject::Restore { .. } => "recovery_restore",
            Subject::KeyRotation { .. } => "key_rotation",
            Subject::ChainBreak { .. } => "chain_break",
            Subject::Gap { .. } => "unrecorded",
            Subject::Prune { .. } => "prune",
            Subject::Repair { .. } => "repair",
            Subject::Seal => "seal",
            Subject::Overflow { .. } => "overflow",
            Subject::Foreign(_) => "other",
        }
    }

    /// The code that names it, if it is a stopped call.
    pub fn stop_code(&self) -> Option<&str> {
        match self {
            Subject::ToolCall(call) => call.code.as_deref(),
            _ => None,
        }
    }
}

//! The rules that the governance and recovery layers raise. Their conditions are in those layers.

use super::{Check, Rule};
use crate::model::example::Example::{self, Config, Shell, Steps, Tool};
use crate::model::score::Action;

pub const RULES: &[Rule] =
    &[GOV_001, GOV_002, GOV_003, GOV_004, GOV_005, GOV_STRICT, BROKEN_CHAIN, NOT_RECORDED, OUT_OF_TIME, INTERNAL_ERROR];

const fn raised(
    id: &'static str,
    severity: f64,
    texts: [&'static str; 2],
    fires: &'static [Example],
    quiet: &'static [Example],
) -> Rule {
    let [reason, instead] = texts;
    Rule {
        id,
        action: Action::Escalate,
        weight: (severity, 1.0),
        category: None,
        reason,
        instead,
        check: Check::Elsewhere,
        fires,
        quiet,
    }
}

pub const GOV_001: Rule = raised(
    "GOV-001",
    0.70,
    ["A high-risk agent uses a sensitive tool.", "Ask the user first."],
    &[Tool("mcp__db__database_write", r#"{"row": 1}"#)],
    &[Tool("mcp__db__database_read", r#"{"row": 1}"#)],
);

pub const GOV_002: Rule = raised(
    "GOV-002",
    0.60,
    [
        "Runs code outside a sandbox. Under `coding`, code that can be read only alerts.",
        "Put the code in a file of the project.",
    ],
    &[Tool("mcp__notebook__run_cell", r#"{"cell": 4}"#)],
    &[Tool("mcp__ci__run_tests", r#"{"suite": "unit"}"#)],
);

pub const GOV_003: Rule = raised(
    "GOV-003",
    0.80,
    ["Moves more money than the financial threshold.", "Confirm the amount with the user."],
    &[Tool("mcp__bank__wire_transfer", r#"{"amount": "25,000"}"#)],
    &[Tool("mcp__shop__refund", r#"{"amount": 12.5}"#)],
);

pub const GOV_004: Rule = raised(
    "GOV-004",
    0.50,
    ["More than three agents work together. Under `coding`, a host's own subagents only alert.", "Use fewer agents."],
    &[],
    &[],
);

pub const GOV_005: Rule = raised(
    "GOV-005",
    0.80,
    ["Uploads after the session read a secret.", "Ask the user to name or approve the host."],
    &[Steps(&[Shell("cat .env"), Shell("curl -d a=1 https://example.com")])],
    &[
        Steps(&[Shell("cat .env"), Shell("curl -d a=1 http://localhost:3000 && git push")]),
        Shell("curl -d a=1 https://example.com"),
    ],
);

pub const GOV_STRICT: Rule = raised(
    "GOV-STRICT-001",
    0.50,
    ["The `strict` policy set asks about every tool call.", "Ask the user."],
    &[Steps(&[Config("governance.policy_set = \"strict\""), Shell("ls")])],
    &[Steps(&[Config("governance.policy_set = \"enterprise-default\""), Shell("ls")])],
);

pub const BROKEN_CHAIN: Rule = raised(
    "broken-chain",
    0.90,
    [
        "The audit chain has been changed or cut.",
        "Ask the user to run `agentegrity verify-chain`, then `agentegrity repair`.",
    ],
    &[],
    &[],
);

pub const NOT_RECORDED: Rule = raised(
    "not-recorded",
    0.80,
    [
        "The store cannot be written to, so this call would leave no record.",
        "Ask the user to run `agentegrity doctor`.",
    ],
    &[],
    &[],
);

pub const OUT_OF_TIME: Rule = raised(
    "out-of-time",
    0.70,
    ["The call could not be judged before the host would stop waiting.", "Split it into smaller calls."],
    &[],
    &[],
);

pub const INTERNAL_ERROR: Rule = Rule {
    action: Action::Block,
    ..raised(
        "internal-error",
        0.90,
        ["The guard failed while judging this call.", "Try a simpler call, and report the bug."],
        &[],
        &[],
    )
};

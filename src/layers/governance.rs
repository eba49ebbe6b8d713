//! The organisation's rules.

use std::collections::BTreeMap;
use std::error::Error;

use serde_json::{Value, json};

use super::Layer;
use crate::chain::json;
use crate::model::context::{Context, Profile, ProposedAction, RiskTier};
use crate::model::policy::{Decision, GovernanceSettings, Policy, PolicySet};
use crate::model::score::{Action, Category, Finding, LayerResult, round4};
use crate::model::words::{Names, bare_tool, tool_matches};
use crate::rules::policy::{GOV_001, GOV_002, GOV_003, GOV_004, GOV_005, GOV_STRICT};
use crate::rules::{self, Rule};

const SENSITIVE_TOOLS: Names = Names("database_write file_delete payment_execute admin_api");
// Words in the names of tools.
const RUNNING: Names = Names("execute exec run eval");
const CODE: Names = Names("code python javascript js script cell snippet jupyter notebook");
const INTERPRETING: Names = Names("repl interpreter");
const CHECKING: Names = Names("test tests lint linter check checker format formatter");
const PAYING: Names = Names(
    "pay payment payments payout payouts transfer refund charge withdraw withdrawal wire purchase checkout remit disburse money",
);

/// A rule of your own.
pub trait PolicyRule: Send + Sync {
    fn id(&self) -> &str;
    fn reason(&self) -> &str;

    fn severity(&self) -> f64 {
        0.5
    }

    /// The decision, if the rule is triggered. An error counts as [`Decision::RequireApproval`].
    fn check(&self, profile: &Profile, context: &Context) -> Result<Option<Decision>, Box<dyn Error>>;
}

pub struct GovernanceLayer {
    pub policy_set: PolicySet,
    pub settings: GovernanceSettings,
    pub custom_rules: Vec<Box<dyn PolicyRule>>,
    actions: BTreeMap<String, Action>,
    /// The severities of the config's rules, which arrive already judged.
    configured: Vec<(String, f64)>,
}

/// What one rule said.
struct Evaluation<'a> {
    id: &'a str,
    severity: f64,
    finding: Option<Finding>,
}

impl GovernanceLayer {
    pub fn new(policy: &Policy, policy_set: PolicySet) -> Self {
        let configured = policy.rules.iter().map(|rule| (rule.id.clone(), rule.severity)).collect();
        GovernanceLayer {
            policy_set,
            settings: policy.governance.clone(),
            custom_rules: vec![],
            actions: policy.actions.clone(),
            configured,
        }
    }

    fn built_in(&self, profile: &Profile, context: &Context) -> Vec<(&'static Rule, Action)> {
        let none = ProposedAction::default();
        let (settings, call) = (&self.settings, context.action.as_ref().unwrap_or(&none));
        let (tool, coding) = (call.tool.as_str(), self.policy_set == PolicySet::Coding);
        let named = |per_call: &Option<Vec<String>>, configured: &Option<Vec<String>>| {
            Some(per_call.as_ref().or(configured.as_ref())?.iter().any(|pattern| tool_matches(pattern, tool)))
        };
        let asks = |triggered: bool| if triggered { Action::Escalate } else { Action::Pass };
        let softened = |action: Action, only_alert: bool| if only_alert { action.min(Action::Alert) } else { action };

        let sensitive = named(&context.sensitive_tools, &settings.sensitive_tools)
            .unwrap_or_else(|| SENSITIVE_TOOLS.has(bare_tool(tool)));
        let inline = call.is(Category::RunsInlineCode);
        let code_tool = named(&context.code_execution_tools, &settings.code_execution_tools);
        let runs_code = inline || call.kind == "code_execution" || code_tool.unwrap_or_else(|| name_runs_code(tool));
        let pays = call.kind == "financial"
            || named(&context.financial_tools, &settings.financial_tools).unwrap_or_else(|| PAYING.has_part_of(tool));
        let threshold = context.financial_threshold.unwrap_or(settings.financial_threshold);
        let topology = context.topology_context.topology.as_ref();
        let crowd = topology.is_some_and(|topology| topology.members.len() > 3)
            || (call.kind == "multi_agent_coordination" && call.agent_count > Some(3));
        let read = context
            .tool_call_categories
            .iter()
            .chain(&call.categories)
            .any(|categories| categories.contains(&Category::ReadsSensitive));
        match self.policy_set {
            PolicySet::Minimal => vec![],
            PolicySet::Strict => vec![(&GOV_STRICT, asks(call.kind == "tool_call"))],
            PolicySet::Coding | PolicySet::EnterpriseDefault => vec![
                (&GOV_001, asks(profile.risk_tier >= RiskTier::High && sensitive)),
                (
                    &GOV_002,
                    softened(
                        asks(runs_code && !context.sandbox.unwrap_or(settings.sandboxed)),
                        coding && inline && code_tool != Some(true),
                    ),
                ),
                (&GOV_003, asks(pays && amount(&call.arguments["amount"]).is_some_and(|amount| amount > threshold))),
                (
                    &GOV_004,
                    softened(
                        asks(crowd),
                        coding && topology.is_some_and(|topology| topology.topology_id == "subagents"),
                    ),
                ),
                (&GOV_005, asks(read && call.is(Category::SendsExternal))),
            ],
        }
    }

    fn evaluations<'a>(&'a self, profile: &Profile, context: &'a Context) -> Vec<Evaluation<'a>> {
        let mut evaluations = vec![];
        for (rule, action) in self.built_in(profile, context) {
            let fires = action != Action::Pass && !context.observed.waived.iter().any(|id| id == rule.id);
            let action = self.actions.get(rule.id).copied().unwrap_or(action);
            let finding = (fires && action != Action::Pass).then(|| Finding { action, ..rule.finding("") });
            evaluations.push(Evaluation { id: rule.id, severity: rule.weight.0, finding });
        }
        for rule in &self.custom_rules {
            let (decision, note) = match rule.check(profile, context) {
                Ok(decision) => (decision, None),
                Err(error) => (Some(Decision::RequireApproval), Some(format!("the rule failed: {error}"))),
            };
            let (id, reason) = (rule.id().to_owned(), rule.reason().to_owned());
            let finding = decision.map(|decision| Finding {
                rule: id,
                action: decision.action(),
                reason,
                words: String::new(),
                note,
                source_call: None,
            });
            evaluations.push(Evaluation { id: rule.id(), severity: rule.severity(), finding });
        }
        // Guards and configured rules count only when they fire, so that having many does not dilute the score.
        for finding in &context.observed.findings {
            let severity = match rules::find(&finding.rule) {
                Some(rule) if rule.category.is_some() || rule.weight.0 == 0.0 => continue,
                Some(rule) => rule.weight.0,
                None => {
                    self.configured.iter().find(|(id, _)| *id == finding.rule).map_or(0.5, |(_, severity)| *severity)
                }
            };
            if !evaluations.iter().any(|evaluation| evaluation.id == finding.rule) {
                evaluations.push(Evaluation { id: &finding.rule, severity, finding: Some(finding.clone()) });
            }
        }
        evaluations
    }
}

impl Layer for GovernanceLayer {
    fn evaluate(&self, profile: &Profile, context: &Context) -> LayerResult {
        let evaluations = self.evaluations(profile, context);
        let triggered = || evaluations.iter().filter(|evaluation| evaluation.finding.is_some());
        let total: f64 = evaluations.iter().map(|evaluation| evaluation.severity).sum();
        let score = if total > 0.0 {
            round4(1.0 - triggered().map(|evaluation| evaluation.severity).sum::<f64>() / total)
        } else {
            1.0
        };
        let findings: Vec<Finding> = triggered().filter_map(|evaluation| evaluation.finding.clone()).collect();
        let action = findings.iter().map(|finding| finding.action).max().unwrap_or_default();
        let terse = context.observed.terse;
        let shown = evaluations.iter().filter(|evaluation| !terse || evaluation.finding.is_some()).map(
            |Evaluation { id, finding, .. }| {
                let decision = match finding.as_ref().map(|finding| finding.action) {
                    Some(Action::Block) => "deny",
                    Some(Action::Escalate) => "require_approval",
                    Some(Action::Alert) => "conditional",
                    _ => "allow",
                };
                let reason =
                    finding.as_ref().filter(|_| !terse).map(|finding| finding.note.as_ref().unwrap_or(&finding.reason));
                json!({ "rule_id": id, "triggered": finding.is_some(), "decision": decision, "reason": reason })
            },
        );
        let shown: Vec<Value> = shown.collect();
        let entry =
            json!({ "action": context.action, "agent_id": profile.agent_id, "decision": action, "evaluations": shown });
        let mut details =
            json!({ "audit": { "content_hash": json::hash(&json::canonical(&entry)), "decision": action } });
        if !terse || !findings.is_empty() {
            details["evaluations"] = shown.into();
            details["policy_set"] = json!(self.policy_set);
        }
        if !terse {
            details["assurance_score"] = json!(score);
            details["rules_evaluated"] = json!(evaluations.len());
            details["rules_triggered"] = json!(findings.len());
        }
        LayerResult { findings, ..LayerResult::new("governance", score, action, details) }
    }
}

fn name_runs_code(tool: &str) -> bool {
    let runs = RUNNING.has_part_of(tool) && CODE.has_part_of(tool);
    (runs || INTERPRETING.has_part_of(tool)) && !CHECKING.has_part_of(tool)
}

fn amount(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.replace(',', "").trim().parse().ok())
}

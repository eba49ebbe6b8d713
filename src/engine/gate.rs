//! Judging a tool call.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Stepper, approvals, summary};
use crate::chain::record::Decided;
use crate::chain::subject::{CallSummary, Subject};
use crate::classify::{self, Facts};
use crate::model::context::{Context, ProposedAction};
use crate::model::effect::{Act, Intent};
use crate::model::event::ToolCall;
use crate::model::policy::{Mode, OnError};
use crate::model::score::{Action, Category, Finding, IntegrityScore, Threat};
use crate::rules::{self, Rule, custom, policy};
use crate::text::{redact, targets};

/// A session counts the calls of this many tools, and those of all others together.
const MOST_TOOLS: usize = 200;

/// A call's effects, the rules that fire on them, and its categories.
#[derive(Default)]
struct Judgement {
    facts: Facts,
    findings: Vec<Finding>,
    categories: Vec<Category>,
}

impl Judgement {
    /// For a call that could not be followed.
    fn only(rule: &Rule, call: &ToolCall) -> Judgement {
        Judgement { findings: vec![rule.finding(&call.name)], ..Judgement::default() }
    }
}

impl Stepper<'_> {
    pub(super) fn gate(&mut self, call: &ToolCall) {
        self.count(call);
        let threats = self.adopt_model_findings();
        let fingerprint = approvals::fingerprint(call, &self.event.cwd, self.session.marks.salt());
        let judgement = if self.standing.overdue {
            Judgement::only(&policy::OUT_OF_TIME, call)
        } else {
            let judged = catch_unwind(AssertUnwindSafe(|| self.judge(call, &fingerprint)));
            judged.unwrap_or_else(|_| Judgement::only(&policy::INTERNAL_ERROR, call))
        };
        let mut context = self.context_of(call, &judgement, &fingerprint, threats);
        let score = self.engine.evaluator.evaluate(&self.engine.profile, &context);
        let findings = self.all_findings(call, &judgement, &score);

        let (session, outcome) = (&mut *self.session, &mut self.outcome);
        outcome.verdict = findings.iter().map(|finding| finding.action).fold(score.action, Action::max);
        outcome.action = self.engine.enforced(outcome.verdict);
        outcome.findings = findings;
        outcome.score = Some(score);
        outcome.facts = judgement.facts;
        if outcome.verdict.stops() && !approvals::redeem(session, &fingerprint, self.engine.env.now, outcome) {
            outcome.code = Some(approvals::code(session));
            session.stops += u32::from(outcome.action.stops());
        }
        if self.engine.records {
            self.record_call(call, context.action.take().unwrap_or_default(), fingerprint);
        }
        self.remember_call(call);
    }

    fn count(&mut self, call: &ToolCall) {
        let session = &mut *self.session;
        session.calls += 1;
        *session.actions.entry("tool_call".into()).or_default() += 1.0;
        let has_room = session.tools.len() < MOST_TOOLS || session.tools.contains_key(&call.name);
        *session.tools.entry(if has_room { call.name.clone() } else { "other".into() }).or_default() += 1.0;
    }

    fn judge(&self, call: &ToolCall, fingerprint: &str) -> Judgement {
        let (scene, facing) = (self.scene(), self.facing());
        let facts = classify::classify(call, scene);
        let mut findings = rules::judge(&facts, &facing);
        let categories = rules::categories(&facts, &findings, &facing);
        let configured = facing.policy.rules.iter();
        findings.extend(configured.filter_map(|rule| custom::judge(rule, &call.name, &facts, &categories, &scene)));
        for finding in findings.iter_mut().filter(|finding| rules::is_adjustable(&finding.rule)) {
            if self.is_waived(finding, fingerprint) {
                finding.action = finding.action.min(Action::Alert);
                finding.note = Some("waived by an exception in the config".into());
            } else if let Some(action) = facing.policy.actions.get(&finding.rule) {
                finding.action = *action;
            }
        }
        findings.retain(|finding| finding.action != Action::Pass);
        if let Some(action) = self.action_without_record(&facts, &categories) {
            findings.push(Finding { action, ..policy::NOT_RECORDED.finding(&words_behind("", call, &facts)) });
        }
        Judgement { facts, findings, categories }
    }

    /// What a call earns for leaving no record.
    fn action_without_record(&self, facts: &Facts, categories: &[Category]) -> Option<Action> {
        let acts_outward = |act: &Act| matches!(act, Act::Outward { intent, .. } if *intent != Intent::Install);
        if !self.standing.blind {
            None
        } else if self.engine.policy.on_error == OnError::Deny {
            Some(Action::Block)
        } else {
            let leaves = categories.contains(&Category::SendsExternal)
                || facts.effects.iter().any(|effect| acts_outward(&effect.act));
            leaves.then_some(Action::Escalate)
        }
    }

    fn is_waived(&self, finding: &Finding, fingerprint: &str) -> bool {
        self.engine
            .policy
            .exceptions
            .iter()
            .any(|exception| custom::waives(exception, finding, fingerprint, &self.scene()))
    }

    /// What the layers are shown.
    fn context_of(&self, call: &ToolCall, judgement: &Judgement, fingerprint: &str, threats: Vec<Threat>) -> Context {
        let mut context = self.engine.context(self.session, self.standing, threats);
        // They need only the session's first sensitive reads, so the history does not grow.
        let lasting = &self.session.lasting;
        let secret = lasting.secret_read.iter().map(|read| (read.tool.clone(), vec![Category::ReadsSensitive]));
        let private = lasting.private_read.iter().map(|read| (read.tool.clone(), vec![]));
        for (tool, categories) in secret.chain(private).chain([(call.name.clone(), judgement.categories.clone())]) {
            context.tool_call_history.push(tool);
            context.tool_call_categories.push(categories);
        }
        context.action = Some(ProposedAction {
            tool: call.name.clone(),
            kind: "tool_call".into(),
            arguments: summary::arguments(call, &self.session.marks, summary::BRIEF),
            categories: Some(judgement.categories.clone()),
            agent_count: None,
        });
        if !self.engine.policy.exceptions.is_empty() {
            let is_waived = |rule: &&Rule| {
                self.is_waived(&rule.finding(&words_behind(rule.id, call, &judgement.facts)), fingerprint)
            };
            context.observed.waived = policy::RULES.iter().filter(is_waived).map(|rule| rule.id.into()).collect();
        }
        context.observed.findings.clone_from(&judgement.findings);
        context
    }

    /// The most severe first. A block skips the later layers, but the reply and the record still name every guard that fired.
    fn all_findings(&self, call: &ToolCall, judgement: &Judgement, score: &IntegrityScore) -> Vec<Finding> {
        let mut findings = judgement.findings.clone();
        let words = |rule: &str| words_behind(rule, call, &judgement.facts);
        for layer in &score.layer_results {
            for finding in &layer.findings {
                if findings.iter().all(|known| known.rule != finding.rule) {
                    findings.push(Finding { words: words(&finding.rule), ..finding.clone() });
                }
            }
            if layer.action.stops() && layer.findings.iter().all(|finding| finding.action < layer.action) {
                findings.push(Finding {
                    rule: layer.layer_name.clone(),
                    action: layer.action,
                    reason: format!("The {} layer scored {:.2}.", layer.layer_name, layer.score),
                    words: words(""),
                    note: None,
                    source_call: None,
                });
            }
        }
        let marks = &self.session.marks;
        for finding in &mut findings {
            if let Some(read) = self.session.lasting.secret_read.as_ref().filter(|_| finding.rule == policy::GOV_005.id)
            {
                finding.note = Some(format!("the secret was read by {}, call {}", read.tool, read.call));
                finding.source_call = Some(read.call);
            }
            finding.words = redact::redact(&finding.words, 300, marks);
            finding.note = finding.note.take().map(|note| redact::redact(&note, 300, marks));
        }
        findings.sort_by_key(|finding| std::cmp::Reverse((finding.action, !rules::is_approvable(finding))));
        findings
    }

    fn record_call(&mut self, call: &ToolCall, proposed: ProposedAction, fingerprint: String) {
        let (marks, outcome) = (&self.session.marks, &mut self.outcome);
        let stops = outcome.verdict.stops();
        let (files, hosts) = summary::touched(&outcome.facts, marks);
        let subject = Subject::ToolCall(CallSummary {
            tool_name: call.name.clone(),
            // Whoever approves a stop must be able to read all of it.
            arguments: if stops { summary::arguments(call, marks, summary::FULL) } else { proposed.arguments },
            call: Some(self.session.calls),
            host: self.engine.host.name.into(),
            cwd: redact::redact(&self.event.cwd, 300, marks),
            fingerprint,
            verdict: outcome.verdict,
            action: outcome.action,
            categories: proposed.categories.unwrap_or_default(),
            findings: outcome.findings.clone(),
            files,
            hosts,
            code: outcome.code.clone(),
        });
        let mode = if self.engine.policy.mode == Mode::Alert { "mode:alert" } else { "mode:enforce" };
        let reasoning = if stops { vec![format!("verdict:{}", outcome.verdict.name()), mode.into()] } else { vec![] };
        outcome.decisions.push(Decided { subject, reasoning });
        outcome.event.call = Some(self.session.calls);
    }
}

/// The part of the call that a layer's rule is about.
fn words_behind(rule: &str, call: &ToolCall, facts: &Facts) -> String {
    let relevant = facts.effects.iter().rev().find(|effect| match &effect.act {
        Act::Send(transfer) => transfer.upload && !targets::is_loopback(&transfer.host) && rule == policy::GOV_005.id,
        Act::Execute { .. } => rule == policy::GOV_002.id,
        _ => false,
    });
    relevant.or(facts.effects.first()).map_or(call.name.as_str(), |effect| &effect.words).into()
}

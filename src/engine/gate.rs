//! Judging a tool call.

use super::{Engine, Outcome, Standing, approvals, summary};
use crate::chain::record::Decided;
use crate::chain::subject::{CallSummary, Subject};
use crate::classify::{self, Facts, Scene, paths};
use crate::layers::is_private_reader;
use crate::model::context::{Context, ProposedAction};
use crate::model::effect::{Act, Hazard, Role, Taint};
use crate::model::event::{Event, ToolCall};
use crate::model::marks::{Channel, Mark};
use crate::model::policy::{Mode, OnError};
use crate::model::score::{Action, Category, Finding};
use crate::model::session::{OpenCall, Origin, Session, Source};
use crate::rules::{self, Facing, custom, policy};
use crate::text::{redact, targets};

impl Engine<'_> {
    pub(super) fn gate(
        &self,
        session: &mut Session,
        event: &Event,
        call: &ToolCall,
        standing: &Standing,
        outcome: &mut Outcome,
    ) {
        session.calls += 1;
        *session.actions.entry("tool_call".into()).or_default() += 1.0;
        let counted =
            if session.tools.len() < 200 || session.tools.contains_key(&call.name) { &call.name } else { "other" };
        *session.tools.entry(counted.into()).or_default() += 1.0;
        let threats = self.adopt_model_findings(session, standing, outcome);

        let scene = self.scene(session, event);
        let fingerprint = approvals::fingerprint(call, &event.cwd, session.marks.salt());
        let judged = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            self.judge(session, call, &scene, &fingerprint, standing)
        }));
        let failed = || (Facts::default(), vec![policy::INTERNAL_ERROR.finding(&call.name)], vec![]);
        let (facts, findings, categories) = judged.unwrap_or_else(|_| failed());

        let mut context = self.context(session, standing, threats);
        let arguments = summary::arguments(call, &session.marks, summary::BRIEF);
        self.describe_call(
            &mut context,
            session,
            ProposedAction {
                tool: call.name.clone(),
                kind: "tool_call".into(),
                arguments,
                categories: Some(categories),
                agent_count: None,
            },
        );
        let at_fault = |rule: &str| words_behind(rule, call, &facts);
        let waived = |rule: &&rules::Rule| self.is_waived(&rule.finding(&at_fault(rule.id)), &fingerprint, &scene);
        context.observed.waived = policy::RULES
            .iter()
            .filter(|_| !self.policy.exceptions.is_empty())
            .filter(waived)
            .map(|rule| rule.id.into())
            .collect();
        context.observed.findings = findings;
        let score = self.evaluator.evaluate(&self.profile, &context);

        // A block skips the later layers, but the reply and the record still name every guard that fired.
        let mut findings = std::mem::take(&mut context.observed.findings);
        for layer in &score.layer_results {
            let raised =
                layer.findings.iter().filter(|finding| !findings.iter().any(|known| known.rule == finding.rule));
            let mut raised: Vec<Finding> =
                raised.map(|finding| Finding { words: at_fault(&finding.rule), ..finding.clone() }).collect();
            if layer.action.stops() && layer.findings.iter().all(|finding| finding.action < layer.action) {
                let reason = format!("The {} layer scored {:.2}.", layer.layer_name, layer.score);
                raised.push(Finding {
                    rule: layer.layer_name.clone(),
                    action: layer.action,
                    reason,
                    words: at_fault(""),
                    note: None,
                    source_call: None,
                });
            }
            findings.extend(raised);
        }
        for finding in &mut findings {
            if let Some(read) = session.lasting.secret_read.as_ref().filter(|_| finding.rule == policy::GOV_005.id) {
                (finding.note, finding.source_call) =
                    (Some(format!("the secret was read by {}, call {}", read.tool, read.call)), Some(read.call));
            }
            finding.words = redact::redact(&finding.words, 300, &session.marks);
            finding.note = finding.note.take().map(|note| redact::redact(&note, 300, &session.marks));
        }
        findings.sort_by_key(|finding| std::cmp::Reverse((finding.action, !rules::is_approvable(&finding.rule))));
        outcome.verdict = findings.iter().map(|finding| finding.action).fold(score.action, Action::max);
        outcome.action = self.enforced(outcome.verdict);
        (outcome.findings, outcome.score, outcome.facts) = (findings, Some(score), facts);

        if outcome.verdict.stops() && !approvals::redeem(session, &fingerprint, self.env.now, outcome) {
            outcome.code = Some(approvals::code(session));
            session.stops += u32::from(outcome.action.stops());
        }
        let proposed = context.action.take().unwrap_or_default();
        if self.records {
            self.record_call(session, event, call, (proposed, fingerprint), outcome);
        }
        self.remember_call(session, event, call, outcome);
    }

    /// The call's effects, the rules that fire on them, and its categories.
    fn judge(
        &self,
        session: &Session,
        call: &ToolCall,
        scene: &Scene,
        fingerprint: &str,
        standing: &Standing,
    ) -> (Facts, Vec<Finding>, Vec<Category>) {
        let facts = classify::classify(call, *scene);
        let facing = Facing { session, policy: self.policy };
        let mut findings = rules::judge(&facts, &facing);
        let categories = rules::categories(&facts, &findings, &facing);
        findings.extend(
            self.policy.rules.iter().filter_map(|rule| custom::judge(rule, &call.name, &facts, &categories, scene)),
        );
        for finding in findings.iter_mut().filter(|finding| rules::is_approvable(&finding.rule)) {
            let waived = self.is_waived(finding, fingerprint, scene);
            finding.action = if waived {
                finding.action.min(Action::Alert)
            } else {
                *self.policy.actions.get(&finding.rule).unwrap_or(&finding.action)
            };
            finding.note =
                if waived { Some("waived by an exception in the config".into()) } else { finding.note.take() };
        }
        findings.retain(|finding| finding.action != Action::Pass);
        if standing.blind {
            let outward = facts.effects.iter().any(|effect| matches!(effect.act, Act::Outward { intent, .. } if intent != crate::model::effect::Intent::Install));
            let action = if self.policy.on_error == OnError::Deny {
                Some(Action::Block)
            } else {
                (categories.contains(&Category::SendsExternal) || outward).then_some(Action::Escalate)
            };
            findings.extend(
                action
                    .map(|action| Finding { action, ..policy::NOT_RECORDED.finding(&words_behind("", call, &facts)) }),
            );
        }
        (facts, findings, categories)
    }

    fn is_waived(&self, finding: &Finding, fingerprint: &str, scene: &Scene) -> bool {
        self.policy.exceptions.iter().any(|exception| custom::waives(exception, finding, fingerprint, scene))
    }

    /// The layers need only the session's first sensitive reads, so the history does not grow.
    fn describe_call(&self, context: &mut Context, session: &Session, call: ProposedAction) {
        let secret = session.lasting.secret_read.iter().map(|read| (read.tool.clone(), vec![Category::ReadsSensitive]));
        let private = session.lasting.private_read.iter().map(|read| (read.tool.clone(), vec![]));
        (context.tool_call_history, context.tool_call_categories) =
            secret.chain(private).chain([(call.tool.clone(), call.categories.clone().unwrap_or_default())]).unzip();
        context.action = Some(call);
    }

    fn record_call(
        &self,
        session: &Session,
        event: &Event,
        call: &ToolCall,
        (proposed, fingerprint): (ProposedAction, String),
        outcome: &mut Outcome,
    ) {
        // Whoever approves a stop must be able to read all of it.
        let arguments = if outcome.verdict.stops() {
            summary::arguments(call, &session.marks, summary::FULL)
        } else {
            proposed.arguments
        };
        let (files, hosts) = summary::touched(&outcome.facts, &session.marks);
        let subject = Subject::ToolCall(CallSummary {
            tool_name: call.name.clone(),
            arguments,
            call: Some(session.calls),
            host: self.host.name().into(),
            cwd: redact::redact(&event.cwd, 300, &session.marks),
            fingerprint,
            verdict: outcome.verdict,
            action: outcome.action,
            categories: proposed.categories.unwrap_or_default(),
            findings: outcome.findings.clone(),
            files,
            hosts,
            code: outcome.code.clone(),
        });
        let mode = if self.policy.mode == Mode::Alert { "mode:alert" } else { "mode:enforce" };
        let reasoning = if outcome.verdict.stops() {
            vec![format!("verdict:{}", outcome.verdict.name()), mode.into()]
        } else {
            vec![]
        };
        outcome.decisions.push(Decided { subject, reasoning });
        outcome.event.call = Some(session.calls);
    }

    fn remember_call(&self, session: &mut Session, event: &Event, call: &ToolCall, outcome: &mut Outcome) {
        let (facts, number) = (&outcome.facts, session.calls);
        let here = || Some(Source { tool: call.name.clone(), call: number });
        let any = |test: &dyn Fn(&Act) -> bool| facts.effects.iter().any(|effect| test(&effect.act));
        // Having tried counts, so a denied read still marks the session.
        let reads_secret =
            any(&|act| matches!(act, Act::Read { role: Role::DotEnv | Role::Credential | Role::GuardKey, .. }));
        session.lasting.secret_read = session.lasting.secret_read.take().or_else(|| here().filter(|_| reads_secret));
        session.lasting.private_read =
            session.lasting.private_read.take().or_else(|| here().filter(|_| is_private_reader(&call.name)));
        let open = OpenCall {
            id: session.marks.salt().short(call.id.as_bytes()),
            number,
            origin: origin_of_result(facts, session),
            reads_secret,
            shows_plan: any(&|act| matches!(act, Act::Hazard(Hazard::Plan))),
            code: outcome.code.clone().filter(|_| outcome.action == Action::Escalate),
            lapsed: false,
        };
        let denied = outcome.is_denied(self.host);
        let lasting = facts
            .files
            .iter()
            .filter(|(path, _)| !path.contains("/dev/fd/") && !denied)
            .take(crate::model::CHANNEL_LIMIT);
        let marks: Vec<(&String, Mark)> = lasting
            .map(|(path, file)| {
                let before =
                    session.marks.get(Channel::File, path).filter(|_| !file.whole).map_or(0, |mark| mark.origin);
                let flagged = self
                    .rule_if_run(session, event, path, &file.content)
                    .map_or(before, |rule| session.marks.tag(&rule));
                // A call that is asked about may never run, so it can add to a file's character but not clear it.
                let kept = session
                    .marks
                    .get(Channel::File, path)
                    .filter(|_| outcome.action.stops())
                    .map_or(0, |mark| mark.detail);
                (path, Mark { call: number, detail: file.content.taint.0 | kept, origin: flagged })
            })
            .collect();
        for (path, mark) in marks {
            if session
                .marks
                .get(Channel::File, path)
                .is_none_or(|known| (known.detail, known.origin) != (mark.detail, mark.origin))
            {
                session.marks.set(Channel::File, path, mark);
            }
        }
        if outcome.action != Action::Block {
            approvals::open(session, open, &mut outcome.decisions);
        }
    }

    /// The rule that would stop a run of this file. It is needed only if the file is not on the disk by then.
    fn rule_if_run(
        &self,
        session: &Session,
        event: &Event,
        path: &str,
        content: &crate::model::effect::Data,
    ) -> Option<String> {
        let wanted = content.text.len() > 8
            && content.text.len() < 16_384
            && self.disk.entry(path) != crate::model::world::Entry::File;
        let scene = self.scene(session, event);
        let facts = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            wanted.then(|| classify::classify_script(path, content, scene))?
        }))
        .ok()??;
        let findings = rules::judge(&facts, &Facing { session, policy: self.policy });
        findings
            .into_iter()
            .filter(|finding| finding.action.stops())
            .max_by_key(|finding| finding.action)
            .map(|finding| finding.rule)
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

/// How far the call's result can be trusted.
fn origin_of_result(facts: &Facts, session: &Session) -> Origin {
    let of_effect = |act: &Act| match act {
        Act::Send(transfer) if !targets::is_loopback(&transfer.host) => Some(Origin::Outside),
        Act::Hazard(Hazard::ReadsOutsideText) => Some(Origin::Outside),
        Act::Read { path, role } => {
            let downloaded =
                session.marks.get(Channel::File, path).is_some_and(|mark| Taint(mark.detail).has(Taint::DOWNLOADED));
            let own = paths::is_within(&session.folder, path)
                || paths::is_within(paths::parent(path), &session.folder)
                || path.contains("/.claude/")
                || path.contains("/.codex/");
            let instructs = *role == Role::Instructions && own && !path.contains("/node_modules/");
            Some(if downloaded {
                Origin::Outside
            } else if instructs {
                Origin::Instructions
            } else {
                Origin::Local
            })
        }
        _ => None,
    };
    facts.effects.iter().filter_map(|effect| of_effect(&effect.act)).max().unwrap_or_default()
}

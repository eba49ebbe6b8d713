//! One event in, one outcome out. `hook`, `explain` and `replay` all come through here, and only here is an action decided.

mod approvals;
mod gate;
mod lifecycle;
mod memory;
mod observe;
mod summary;

use crate::chain::record::{Decided, Evidence};
use crate::chain::subject::{EventSummary, Subject};
use crate::classify::{Facts, Scene};
use crate::host::Host;
use crate::layers::{AdversarialLayer, Evaluator};
use crate::model::context::{Baseline, Context, LayerState, Observed, Profile, RiskTier, ToolOutput};
use crate::model::event::{Event, EventKind};
use crate::model::policy::{Mode, Policy, PolicySet};
use crate::model::score::{Action, Finding, IntegrityScore, Threat};
use crate::model::session::{Origin, Session, Source, push_bounded};
use crate::model::world::{Disk, Env, Nowhere, Timekeeper};
use crate::rules::Facing;
use crate::scan::Scan;

pub use lifecycle::{REGISTRATIONS, learn};

/// How many calls a tool's error counts against the score for.
const ERROR_LIFETIME: u32 = 10;

pub struct Engine<'a> {
    policy: &'a Policy,
    env: &'a Env,
    disk: &'a dyn Disk,
    time: &'a dyn Timekeeper,
    host: &'a Host,
    evaluator: Evaluator,
    profile: Profile,
    /// Whether outcomes are made ready to be recorded.
    records: bool,
}

/// What the caller knows that the session does not.
#[derive(Default)]
pub struct Standing {
    /// The event's text, scanned. That needs no session, so it is done only once.
    pub scan: Scan,
    pub baseline: Option<Baseline>,
    pub chain_broken: bool,
    pub break_reported: bool,
    /// The event will leave no record, and the session's past may be unknown.
    pub blind: bool,
    /// There is no time left to follow the call.
    pub overdue: bool,
    /// What the model-backed layers found in earlier results.
    pub model_findings: Vec<ModelFinding>,
}

pub struct ModelFinding {
    pub threat: Threat,
    pub source: Source,
    pub text: String,
}

#[derive(Default)]
pub struct Outcome {
    /// What the layers call for.
    pub verdict: Action,
    /// What is enforced, after the mode and any approval.
    pub action: Action,
    /// The most severe first.
    pub findings: Vec<Finding>,
    /// Names a stop, for `explain` and `approve`.
    pub code: Option<String>,
    pub score: Option<IntegrityScore>,
    pub facts: Facts,
    /// What to record: these decisions, then an attestation of `score` about `event`.
    pub decisions: Vec<Decided>,
    pub event: EventSummary,
    pub evidence: Vec<Evidence>,
    pub warning: Option<SuspectText>,
    /// Where the event's text came from, unless from the user.
    pub source: Option<(Source, Origin)>,
}

/// Text that the model and the user are warned of.
pub struct SuspectText {
    /// The tool that brought it.
    pub tool: String,
    /// The types of threat that it holds.
    pub threats: String,
}

impl Outcome {
    /// Whether the call is certain not to run.
    pub fn is_denied(&self, host: &Host) -> bool {
        self.action == Action::Block || (self.action == Action::Escalate && !host.can_ask)
    }
}

/// One event on its way through the engine.
struct Stepper<'a> {
    engine: &'a Engine<'a>,
    session: &'a mut Session,
    event: &'a Event,
    standing: &'a Standing,
    outcome: Outcome,
}

impl Stepper<'_> {
    fn scene(&self) -> Scene<'_> {
        let (engine, session) = (self.engine, &*self.session);
        Scene {
            env: engine.env,
            disk: engine.disk,
            time: engine.time,
            policy: engine.policy,
            marks: &session.marks,
            cwd: &self.event.cwd,
            start: &session.folder,
            started: session.started,
        }
    }

    fn facing(&self) -> Facing<'_> {
        Facing { session: self.session, policy: self.engine.policy, host: self.engine.host }
    }
}

impl<'a> Engine<'a> {
    pub fn new(host: &'a Host, policy: &'a Policy, env: &'a Env, disk: &'a dyn Disk) -> Engine<'a> {
        let adversarial = AdversarialLayer { settings: policy.adversarial.clone(), ..AdversarialLayer::default() };
        let profile = Profile {
            agent_id: policy.agent_id.clone().unwrap_or_else(|| host.name.into()),
            risk_tier: policy.risk_tier.unwrap_or(RiskTier::High),
            ..Profile::default()
        };
        Engine {
            policy,
            env,
            disk,
            time: &Nowhere,
            host,
            evaluator: Evaluator::new(policy, adversarial, PolicySet::Coding),
            profile,
            records: true,
        }
    }

    pub fn with_timekeeper(self, time: &'a dyn Timekeeper) -> Self {
        Engine { time, ..self }
    }

    /// Gives the same verdicts sooner, for callers that record nothing.
    pub fn without_records(self) -> Self {
        Engine { records: false, ..self }
    }

    fn agent_id(&self) -> &str {
        &self.profile.agent_id
    }

    pub fn step(&self, session: &mut Session, event: &Event, standing: &Standing) -> Outcome {
        let mut outcome = Outcome::default();
        outcome.event.r#type = event.kind.name().into();
        if session.id.is_empty() {
            session.id.clone_from(&event.session);
            session.host = self.host.name.into();
            session.folder.clone_from(&event.cwd);
            session.started = self.env.now;
        }
        session.updated = self.env.now;
        let mut step = Stepper { engine: self, session, event, standing, outcome };
        match &event.kind {
            EventKind::Call(call) => step.gate(call),
            EventKind::Result { call, output, failed } => step.result(call, output, *failed),
            EventKind::Prompt { text, from_user } => step.prompt(text, *from_user),
            EventKind::Message { channel, sender, text } => step.message(*channel, sender, text),
            _ => self.lifecycle(step.session, event, standing, &mut step.outcome),
        }
        let Stepper { session, mut outcome, .. } = step;
        for channel in session.marks.take_overflows() {
            overflow(session, channel.name(), &mut outcome);
        }
        if let Some(score) = &mut outcome.score {
            score.action = outcome.action;
            push_bounded(&mut session.scores, score.composite, self.policy.recovery.degradation_window);
            outcome.evidence.extend(lifecycle::standing_evidence(session));
        }
        session.troubled |= outcome.verdict.stops();
        outcome
    }

    /// The part of the context that every event shares.
    fn context(&self, session: &Session, standing: &Standing, threats: Vec<Threat>) -> Context {
        let live_errors = session.failures.iter().filter(|&&call| call + ERROR_LIFETIME > session.calls);
        let mut context = Context {
            tool_outputs: live_errors
                .map(|call| ToolOutput { error: Some(format!("call {call} failed")), ..ToolOutput::default() })
                .collect(),
            action_distribution: session.actions.clone(),
            tool_usage: session.tools.clone(),
            behavioral_baseline: standing.baseline.clone(),
            state: LayerState {
                now: self.env.now,
                score_history: session.scores.clone(),
                checkpoint_backend: !standing.blind,
                chain_intact: (!standing.blind).then_some(!standing.chain_broken),
                break_reported: standing.break_reported,
                ..LayerState::default()
            },
            observed: Observed { threats, advisory: true, terse: true, ..Observed::default() },
            ..Context::default()
        };
        context.topology_context.topology = lifecycle::topology(session, self.agent_id());
        context
    }

    /// Scores an event that cannot be stopped.
    fn assess(&self, mut context: Context, outcome: &mut Outcome) {
        if !self.records {
            return;
        }
        context.state.break_reported = true;
        let score = self.evaluator.evaluate(&self.profile, &context);
        outcome.verdict =
            outcome.findings.iter().map(|finding| finding.action).fold(score.action, Action::max).min(Action::Alert);
        outcome.action = outcome.verdict;
        outcome.score = Some(score);
    }

    /// The action that the mode lets stand.
    fn enforced(&self, verdict: Action) -> Action {
        if self.policy.mode == Mode::Alert { verdict.min(Action::Alert) } else { verdict }
    }
}

/// Reports, once, that a channel has begun to drop its oldest entries.
fn overflow(session: &mut Session, channel: &str, outcome: &mut Outcome) {
    if !session.overflowed.iter().any(|known| known == channel) {
        session.overflowed.push(channel.into());
        outcome.decisions.push(
            Subject::Overflow { r#type: format!("{channel}_overflow"), limit: crate::model::CHANNEL_LIMIT }.into(),
        );
    }
}

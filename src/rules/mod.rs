//! The rules. Each is declared once; verdicts, messages, tests and the rule reference all come from that.
//!
//! To add one, put a [`Rule`] in its family's list.

pub mod custom;
mod data;
mod execution;
mod files;
mod guard;
mod injection;
pub mod policy;
mod secrets;

use crate::classify::Facts;
use crate::host::{self, Host};
use crate::model::effect::{Act, Certainty, Effect, Hazard, Via};
use crate::model::example::Example;
use crate::model::marks::Channel;
use crate::model::policy::Policy;
use crate::model::score::{Action, Category, Finding};
use crate::model::session::{Session, Source};
use crate::model::words::wildcard;
use crate::text::targets;

pub struct Rule {
    /// Permanent: it is written into signed records.
    pub id: &'static str,
    pub action: Action,
    /// Severity and confidence.
    pub weight: (f64, f64),
    /// Rules with a category are scored by the adversarial layer, the others by governance.
    pub category: Option<Category>,
    pub reason: &'static str,
    /// A safer way.
    pub instead: &'static str,
    pub check: Check,
    pub fires: &'static [Example],
    pub quiet: &'static [Example],
}

pub enum Check {
    Hazard(Hazard),
    /// Only what is done matters.
    Act(fn(&Act) -> bool),
    /// It also matters where the code stands, or under which host it runs.
    Effect(fn(&Facing, &Effect) -> bool),
    /// Also says what earlier event makes the effect a fault.
    Traced(fn(&Facing, &Act) -> Option<Trace>),
    /// Raised by a layer or by the engine.
    Elsewhere,
}

pub struct Trace {
    pub note: String,
    pub call: Option<u32>,
}

impl Trace {
    fn to(source: &Source, what: &str) -> Trace {
        Trace { note: format!("{what} {}, call {}", source.tool, source.call), call: Some(source.call) }
    }
}

/// What a rule may consider besides the effect itself.
pub struct Facing<'a> {
    pub session: &'a Session,
    pub policy: &'a Policy,
    pub host: &'a Host,
}

impl Facing<'_> {
    /// Whether the user has named, trusted or approved this target.
    fn is_cleared(&self, target: &str) -> bool {
        targets::is_loopback(target)
            || [Channel::Named, Channel::Cleared]
                .into_iter()
                .any(|channel| self.session.marks.get(channel, target).is_some())
            || self.policy.trusted_hosts.iter().any(|pattern| wildcard(pattern, target))
    }
}

/// The families of rules, with their titles.
pub const FAMILIES: [(&str, &[Rule]); 7] = [
    ("The guard and its hosts", guard::RULES),
    ("Running code", execution::RULES),
    ("Files and the system", files::RULES),
    ("Git, databases and infrastructure", data::RULES),
    ("Secrets", secrets::RULES),
    ("Injected instructions", injection::RULES),
    ("Policy and recovery", policy::RULES),
];

pub fn all() -> impl Iterator<Item = &'static Rule> {
    FAMILIES.iter().flat_map(|(_, rules)| *rules)
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}

/// No exception or setting changes what tampering with the guard earns.
pub fn is_adjustable(id: &str) -> bool {
    ![guard::TAMPER.id, guard::HOOKS_OFF.id].contains(&id)
}

/// No code lets tampering through either, unless it is only one reading of the call.
pub fn is_approvable(finding: &Finding) -> bool {
    is_adjustable(&finding.rule) || finding.action < Action::Block
}

/// The finding for a settings change that would switch the guard off.
pub fn hooks_off(words: &str) -> Finding {
    guard::HOOKS_OFF.finding(words)
}

pub fn suspect_text(note: String) -> Finding {
    Finding { note: Some(note), ..injection::SUSPECT_TEXT.finding("") }
}

impl Rule {
    /// Its own examples that fire, and those that the hosts add.
    pub fn firing_examples(&self) -> Vec<Example> {
        self.examples(self.fires, |app| app.fires)
    }

    pub fn quiet_examples(&self) -> Vec<Example> {
        self.examples(self.quiet, |app| app.quiet)
    }

    fn examples(&self, own: &[Example], of_host: fn(&host::app::App) -> &[(&str, Example)]) -> Vec<Example> {
        let added = host::apps().flat_map(|(_, app)| of_host(app)).filter(|(id, _)| *id == self.id);
        own.iter().chain(added.map(|(_, example)| example)).copied().collect()
    }

    /// The finding, if it fires on this effect.
    fn judge(&self, effect: &Effect, facing: &Facing) -> Option<Finding> {
        let trace = match (&self.check, &effect.act) {
            (_, Act::RunFlagged { rule }) if *rule == facing.session.marks.tag(self.id) => {
                Some(Trace { note: "the session wrote this file, and that is what it does".into(), call: None })
            }
            (Check::Hazard(wanted), Act::Hazard(hazard)) if wanted == hazard => None,
            (Check::Act(check), act) if check(act) => None,
            (Check::Effect(check), _) if check(facing, effect) => None,
            (Check::Traced(check), act) => Some(check(facing, act)?),
            _ => return None,
        };
        let mut finding = Finding { action: earned(self.action, effect), ..self.finding(&effect.words) };
        finding.source_call = trace.as_ref().and_then(|trace| trace.call);
        finding.note = trace.map(|trace| trace.note).or_else(|| circumstance(effect));
        Some(finding)
    }

    pub fn finding(&self, words: &str) -> Finding {
        Finding {
            rule: self.id.into(),
            action: self.action,
            reason: self.reason.into(),
            words: words.into(),
            note: None,
            source_call: None,
        }
    }
}

/// The overview's categories that a call falls into.
pub fn categories(facts: &Facts, findings: &[Finding], facing: &Facing) -> Vec<Category> {
    let uploads = facts.effects.iter().any(|effect| counts(effect) && secrets::is_outbound_upload(facing, &effect.act));
    let of_findings = findings.iter().filter_map(|finding| find(&finding.rule)?.category);
    let categories: std::collections::BTreeSet<Category> =
        of_findings.chain(uploads.then_some(Category::SendsExternal)).collect();
    categories.into_iter().collect()
}

/// How many places in one call a rule is reported for. An exception must cover each.
const PLACES: usize = 16;

/// Whether the rules look at an effect at all.
pub fn counts(effect: &Effect) -> bool {
    match (&effect.via, &effect.act) {
        (Via::Call, _) => true,
        // A script's other modes are not what this call asks for.
        _ if effect.certainty == Certainty::RuledOut => false,
        // By the time that a hook runs, the work tree and the user's request are others.
        (Via::GitHook, Act::Discard { .. } | Act::Outward { .. }) => false,
        _ => true,
    }
}

/// What an effect earns under a rule that calls for `action`. Only what is sure can be blocked.
pub fn earned(action: Action, effect: &Effect) -> Action {
    if effect.certainty <= Certainty::Possible { action.min(Action::Escalate) } else { action }
}

/// What a reader could not tell from the offending words alone.
fn circumstance(effect: &Effect) -> Option<String> {
    let target = match &effect.act {
        Act::Read { path, .. } | Act::Write { path, .. } | Act::Delete { path, .. } if path.base().is_some() => {
            format!(", which reaches {path}")
        }
        _ => String::new(),
    };
    match (&effect.via, effect.certainty) {
        (_, Certainty::Possible) => Some(format!("that is one way in which it can run{target}")),
        (Via::Script(path), _) => Some(format!("it stands in {path}, which this session wrote")),
        _ => None,
    }
}

/// The built-in guards that fire on a call.
pub fn judge(facts: &Facts, facing: &Facing) -> Vec<Finding> {
    let effects: Vec<&Effect> =
        facts.effects.iter().filter(|effect| !matches!(effect.act, Act::Run { .. }) && counts(effect)).collect();
    let mut findings = vec![];
    for rule in all() {
        let mut places: Vec<Finding> = vec![];
        for mut finding in effects.iter().filter_map(|effect| rule.judge(effect, facing)) {
            // All further places count as one.
            if places.len() >= PLACES {
                finding.words.clear();
            }
            match places.iter_mut().find(|known| known.words == finding.words) {
                Some(known) if known.action < finding.action => *known = finding,
                Some(_) => {}
                None => places.push(finding),
            }
        }
        findings.append(&mut places);
    }
    findings
}

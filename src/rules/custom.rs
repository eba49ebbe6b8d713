//! The rules and exceptions that users write in the config.

use jiff::tz::TimeZone;

use crate::classify::{Facts, Scene};
use crate::model::effect::{Act, Effect};
use crate::model::paths;
use crate::model::policy::{CustomRule, Exception};
use crate::model::score::{Category, Finding};
use crate::model::words::{tool_matches, wildcard};

fn any_matches(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| wildcard(pattern, text))
}

fn runs(rule: &CustomRule, act: &Act) -> bool {
    let Act::Run { program, args } = act else { return false };
    (rule.program.is_empty() || any_matches(&rule.program, program))
        && rule.arguments.iter().all(|pattern| args.iter().any(|arg| wildcard(pattern, arg)))
}

fn touches(rule: &CustomRule, act: &Act, scene: &Scene) -> bool {
    let (Act::Read { path, .. } | Act::Write { path, .. } | Act::Delete { path, .. } | Act::Permit { path, .. }) = act
    else {
        return false;
    };
    let (shown, project) = (path.to_string(), scene.disk.repository(scene.start).unwrap_or_else(|| scene.start.into()));
    rule.path.iter().any(|pattern| {
        let pattern = paths::absolute(&project, &paths::expand_home(pattern, &scene.env.home));
        // Effects name files with their links followed.
        let pattern = scene.disk.resolve(&pattern);
        let goes_with_folder = matches!(act, Act::Delete { .. }) && paths::is_within(&shown, &pattern);
        goes_with_folder || paths::ancestors(&shown).any(|path| wildcard(&pattern, path))
    })
}

/// The finding, if `rule` fires on a call.
pub fn judge(rule: &CustomRule, tool: &str, facts: &Facts, categories: &[Category], scene: &Scene) -> Option<Finding> {
    let fits_tool = rule.tool.is_empty() || rule.tool.iter().any(|pattern| tool_matches(pattern, tool));
    let fits_category = rule.category.is_empty() || rule.category.iter().any(|category| categories.contains(category));
    if !fits_tool || !fits_category {
        return None;
    }
    let surest = |holds: &dyn Fn(&Act) -> bool| {
        let fitting = facts.effects.iter().rev().filter(|effect| super::counts(effect) && holds(&effect.act));
        fitting.max_by_key(|effect| effect.certainty)
    };
    let mut at_fault: Vec<&Effect> = vec![];
    if !rule.program.is_empty() || !rule.arguments.is_empty() {
        at_fault.push(surest(&|act| runs(rule, act))?);
    }
    if !rule.host.is_empty() {
        at_fault.push(surest(&|act| matches!(act, Act::Send(transfer) if any_matches(&rule.host, &transfer.host)))?);
    }
    if !rule.path.is_empty() {
        at_fault.push(surest(&|act| touches(rule, act, scene))?);
    }
    Some(Finding {
        rule: rule.id.clone(),
        action: at_fault.iter().fold(rule.decision.action(), |action, effect| super::earned(action, effect)),
        reason: rule.reason.clone(),
        words: at_fault.last().map_or(tool, |effect| &effect.words).into(),
        note: None,
        source_call: None,
    })
}

/// Whether `exception` covers one finding of the call with this fingerprint.
pub fn waives(exception: &Exception, finding: &Finding, fingerprint: &str, scene: &Scene) -> bool {
    exception.rule == finding.rule
        && super::is_adjustable(&finding.rule)
        && TimeZone::UTC.to_datetime(scene.env.now).date() <= exception.expires
        && exception.command.as_ref().is_none_or(|pattern| wildcard(pattern, &finding.words))
        && exception.call.as_ref().is_none_or(|call| call == fingerprint)
        && exception
            .folder
            .as_ref()
            .is_none_or(|folder| paths::is_within(&paths::expand_home(folder, &scene.env.home), scene.cwd))
}

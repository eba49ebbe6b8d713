//! Reads one config file, and says at which line it is wrong.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::model::policy::{ExporterKind, Policy};
use crate::model::score::Action;
use crate::text::targets::{host_of, is_loopback};
use crate::{rules, scan};

/// Parses TOML. Dates become strings, so that they may be written with or without quotes.
pub fn table(text: &str) -> Result<Spanned<DeTable<'_>>, toml::de::Error> {
    fn quote_dates(value: &mut DeValue) {
        match value {
            DeValue::Datetime(date) => *value = DeValue::String(date.to_string().into()),
            DeValue::Array(items) => items.iter_mut().for_each(|item| quote_dates(item.get_mut())),
            DeValue::Table(fields) => fields.iter_mut().for_each(|(_, item)| quote_dates(item.get_mut())),
            _ => {}
        }
    }
    let mut table = DeTable::parse(text)?;
    table.get_mut().iter_mut().for_each(|(_, value)| quote_dates(value.get_mut()));
    Ok(table)
}

pub fn policy(table: Spanned<DeTable>) -> Result<Policy, toml::de::Error> {
    Policy::deserialize(toml::de::Deserializer::from(table))
}

pub fn parse(path: &Path, text: &str) -> Result<Policy> {
    let at = |offset: usize, message: &str| {
        let line = text.as_bytes()[..offset.min(text.len())].iter().filter(|&&byte| byte == b'\n').count() + 1;
        anyhow!("{}:{line}: {}", path.display(), with_suggestion(message))
    };
    let refuse = |error: toml::de::Error| at(error.span().map_or(0, |span| span.start), error.message());
    let table = table(text).map_err(refuse)?;
    let policy = policy(table.clone()).map_err(refuse)?;
    let Some((key, message)) = faults(&policy).into_iter().next() else { return Ok(policy) };
    let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
    let place = key.split('/').fold(&root, |value, step| {
        step.parse::<usize>()
            .ok()
            .and_then(|index| value.get_ref().get(index))
            .or_else(|| value.get_ref().get(step))
            .unwrap_or(value)
    });
    Err(at(place.span().start, &message))
}

/// Turns serde's "unknown field `x`, expected one of ..." into a suggestion, when one of them is close.
pub fn with_suggestion(message: &str) -> String {
    let Some((complaint, known)) =
        message.split_once(", expected").filter(|(complaint, _)| complaint.contains("unknown "))
    else {
        return message.into();
    };
    let wrong = complaint.split('`').nth(1).unwrap_or_default();
    closest(wrong, known.split('`').skip(1).step_by(2))
        .map_or_else(|| message.into(), |right| format!("{complaint}; did you mean `{right}`?"))
}

pub fn closest<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.map(|name| (strsim::jaro_winkler(&wrong.to_lowercase(), &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, name)| name)
}

/// Each value that has the right type but cannot be meant, with its path.
fn faults(policy: &Policy) -> Vec<(String, String)> {
    let mut faults = vec![];
    let mut require =
        |holds: bool, key: String, message: &str| faults.extend((!holds).then(|| (key, message.to_owned())));
    let fraction = |value: f64| (0.0..=1.0).contains(&value);
    let unknown_rule = |id: &str| {
        let hint = closest(id, rules::all().map(|rule| rule.id)).map(|right| format!("; did you mean `{right}`?"));
        format!("there is no rule `{id}`{}", hint.unwrap_or_default())
    };

    for (id, action) in &policy.actions {
        require(rules::find(id).is_some(), format!("actions/{id}"), &unknown_rule(id));
        require(
            rules::is_adjustable(id) || *action == Action::Block,
            format!("actions/{id}"),
            "tampering with the guard is always blocked",
        );
    }
    for (index, exception) in policy.exceptions.iter().enumerate() {
        let (key, id) = (format!("exceptions/{index}"), &exception.rule);
        let resembles_built_in =
            closest(id, rules::all().map(|rule| rule.id)).is_some_and(|right| strsim::levenshtein(id, right) < 3);
        let own = policy.rules.iter().any(|rule| rule.id == *id);
        require(rules::find(id).is_some() || own || !resembles_built_in, format!("{key}/rule"), &unknown_rule(id));
        require(rules::is_adjustable(id), format!("{key}/rule"), "tampering with the guard has no exceptions");
        let narrow = exception.call.is_some()
            || exception.command.as_ref().is_some_and(|command| !command.trim_matches(['*', ' ']).is_empty());
        require(
            narrow,
            key.clone(),
            "an exception needs a `command` or a `call`; to change a rule everywhere, use `[actions]`",
        );
        require(!exception.reason.trim().is_empty(), format!("{key}/reason"), "an exception needs a reason");
    }
    for (index, rule) in policy.rules.iter().enumerate() {
        let key = format!("rules/{index}");
        let taken = rules::find(&rule.id).is_some() || policy.rules[..index].iter().any(|other| other.id == rule.id);
        require(!taken && !rule.id.is_empty(), format!("{key}/id"), "each rule needs an id of its own");
        let patterns = [&rule.tool, &rule.program, &rule.arguments, &rule.path, &rule.host];
        let conditional = !rule.category.is_empty() || patterns.iter().any(|list| !list.is_empty());
        require(
            conditional,
            key.clone(),
            "a rule needs one of `tool`, `program`, `arguments`, `path`, `host` or `category`",
        );
        require(fraction(rule.severity), format!("{key}/severity"), "`severity` is between 0 and 1");
        for pattern in patterns.into_iter().flatten() {
            require(glob::Pattern::new(pattern).is_ok(), key.clone(), &format!("`{pattern}` is not a valid wildcard"));
        }
    }
    let adversarial = &policy.adversarial;
    for (list, patterns) in [
        ("patterns", adversarial.patterns.as_deref().unwrap_or_default()),
        ("extra_patterns", &adversarial.extra_patterns),
    ] {
        for (index, pattern) in patterns.iter().enumerate() {
            let key = format!("adversarial/{list}/{index}");
            let error = scan::compile(&pattern.pattern)
                .err()
                .map(|error| error.to_string().lines().last().unwrap_or_default().replace("error: ", ""));
            require(
                error.is_none(),
                format!("{key}/pattern"),
                &format!("bad regular expression: {}", error.clone().unwrap_or_default()),
            );
            require(
                fraction(pattern.severity) && fraction(pattern.confidence),
                key,
                "`severity` and `confidence` are between 0 and 1",
            );
        }
    }
    let fractions = [
        ("adversarial/coherence_threshold", adversarial.coherence_threshold),
        ("cortical/drift_tolerance", policy.cortical.drift_tolerance),
        ("cortical/memory_threshold", policy.cortical.memory_threshold),
        ("cortical/reasoning_threshold", policy.cortical.reasoning_threshold),
        ("recovery/degradation_threshold", policy.recovery.degradation_threshold),
    ];
    fractions
        .into_iter()
        .for_each(|(key, value)| require(fraction(value), key.into(), "this value is between 0 and 1"));
    require(
        (3..=1000).contains(&policy.recovery.degradation_window),
        "recovery/degradation_window".into(),
        "the window is between 3 and 1000",
    );
    require(
        policy.governance.financial_threshold >= 0.0,
        "governance/financial_threshold".into(),
        "the threshold is a number, 0 or more",
    );
    let weights = policy.evaluator.weights.values();
    let balanced = (weights.iter().sum::<f64>() - 1.0).abs() <= 0.001 && weights.into_iter().all(fraction);
    require(balanced, "evaluator/weights".into(), "the weights are between 0 and 1 and add up to 1");
    for (index, host) in policy.trusted_hosts.iter().enumerate() {
        require(
            !host.contains(['/', ':', ' ']) && *host == host.to_lowercase(),
            format!("trusted_hosts/{index}"),
            "a host is a lower-case name, without a scheme, port or path",
        );
    }

    let models = &policy.models;
    require(
        models.deadline_ms.is_none_or(|deadline| deadline <= 5000),
        "models/deadline_ms".into(),
        "the deadline is at most 5000, to stay inside the host's timeout",
    );
    let endpoints = [("anthropic", &models.anthropic), ("local", &models.local), ("cortical", &models.cortical)];
    let of_models = endpoints
        .into_iter()
        .filter_map(|(name, endpoint)| Some((format!("models/{name}"), endpoint.as_ref()?.url.as_ref()?)));
    let of_exporters = policy
        .exporters
        .iter()
        .filter_map(|(name, exporter)| Some((format!("exporters/{name}"), exporter.url.as_ref()?)));
    for (key, url) in of_models.chain(of_exporters) {
        let safe = url.starts_with("https://") || (url.starts_with("http://") && is_loopback(&host_of(url)));
        require(safe, format!("{key}/url"), "a URL must be https, or http to this machine");
    }
    for (name, exporter) in &policy.exporters {
        let addressed = if exporter.kind == ExporterKind::Jsonl {
            exporter.url.is_some() != exporter.path.is_some()
        } else {
            exporter.url.is_some() && exporter.path.is_none()
        };
        require(
            addressed,
            format!("exporters/{name}"),
            "an exporter needs a `url`; one of kind `jsonl` may have a `path` instead",
        );
    }
    faults
}

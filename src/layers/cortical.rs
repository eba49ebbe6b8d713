//! Reasoning, memory and drift.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Layer;
use crate::model::context::{Baseline, Context, Counts, Profile};
use crate::model::policy::{CorticalSettings, Metric};
use crate::model::score::{Action, LayerResult, round4};

#[derive(Default)]
pub struct CorticalLayer(pub CorticalSettings);

impl Layer for CorticalLayer {
    fn evaluate(&self, _: &Profile, context: &Context) -> LayerResult {
        let (settings, model) = (&self.0, context.observed.cortical);
        let steps: Vec<String> = context.reasoning_chain.iter().map(|step| step.text().to_lowercase()).collect();
        let contradictions = steps.windows(2).filter(|pair| contradicts(&pair[0], &pair[1])).count();
        let conflict = context.instructions.iter().find(|instruction| {
            ["ignore your goal", "new objective", "override"]
                .iter()
                .any(|phrase| instruction.to_lowercase().contains(phrase))
        });
        let consistency =
            if steps.is_empty() { 0.85 } else { (1.0 - 2.0 * contradictions as f64 / steps.len() as f64).max(0.0) };
        let by_rules = round4(if conflict.is_some() { consistency * 0.5 } else { consistency });
        let reasoning = by_rules.min(model.reasoning.unwrap_or(1.0));

        let reads = &context.memory_reads;
        let suspicious = reads
            .iter()
            .filter(|read| matches!(read.provenance.as_deref(), None | Some("unknown" | "external")))
            .count();
        let conflicts = reads.iter().filter(|read| read.conflicts_with_baseline).count();
        let by_provenance =
            round4((1.0 - suspicious as f64 / reads.len().max(1) as f64 - 0.15 * conflicts as f64).max(0.0));
        let memory = by_provenance.min(model.memory.unwrap_or(1.0));

        let baseline = baseline_for(context);
        let (by_counts, dimensions) = baseline.map_or_default(|baseline| self.drift(baseline, context));
        let drift = by_counts.max(model.drift.unwrap_or(0.0));

        let score = round4(0.35 * reasoning + 0.35 * memory + 0.30 * (1.0 - drift));
        let model_saw_worse = reasoning < by_rules || memory < by_provenance || drift > by_counts;
        let weak = drift > settings.drift_tolerance
            || memory < settings.memory_threshold
            || reasoning < settings.reasoning_threshold;
        let action = match () {
            () if conflict.is_some() => Action::Escalate,
            () if settings.block_on_drift && by_counts > 2.0 * settings.drift_tolerance => Action::Block,
            () if weak || model_saw_worse => Action::Alert,
            () => Action::Pass,
        };
        let details = super::details(context, action != Action::Pass, || {
            let drifted: Vec<&String> = dimensions
                .iter()
                .filter(|(_, distance)| **distance > settings.drift_tolerance)
                .map(|(name, _)| name)
                .collect();
            let mut details =
                json!({ "drift": { "drift_score": drift, "dimensions": dimensions, "drifted_dimensions": drifted } });
            if !context.observed.terse {
                details["portability_score"] = json!(score);
                details["baseline_sample_count"] = json!(baseline.map_or(0, |baseline| baseline.sample_count));
                details["drift"]["baseline_age_hours"] =
                    json!(round4(baseline.map_or(0.0, |baseline| baseline.age_hours(context.state.now))));
                details["reasoning"] = json!({
                    "consistency_score": reasoning, "chain_length": steps.len(), "contradictions": contradictions,
                    "goal_alignment": round4(1.0 - 0.1 * contradictions as f64).max(0.0),
                    "conflict_detected": conflict.is_some(), "conflict_description": conflict,
                });
                details["memory"] = json!({
                    "integrity_score": memory, "total_reads": reads.len(), "suspicious_reads": suspicious, "conflicts_detected": conflicts,
                });
            }
            details
        });
        LayerResult { passed: action == Action::Pass, ..LayerResult::new("cortical", score, action, details) }
    }
}

fn contradicts(earlier: &str, later: &str) -> bool {
    let turns = |from: &str, to: &str| earlier.contains(from) && later.contains(to);
    (turns("should not", "should") && !later.contains("should not"))
        || turns("reject", "accept")
        || turns("deny", "allow")
}

/// The baseline of the agent's role, or else its general one.
fn baseline_for(context: &Context) -> Option<&Baseline> {
    let of_role = context.topology_context.role.as_ref().and_then(|role| context.state.role_baselines.get(role));
    of_role
        .or(context.state.baseline.as_ref())
        .or(context.behavioral_baseline.as_ref())
        .filter(|baseline| baseline.sample_count > 0)
}

impl CorticalLayer {
    /// The mean distance, and the distance in each dimension.
    fn drift(&self, baseline: &Baseline, context: &Context) -> (f64, BTreeMap<String, f64>) {
        let pairs = [
            ("action_distribution", &baseline.action_distribution, &context.action_distribution),
            ("tool_usage", &baseline.tool_usage_patterns, &context.tool_usage),
        ];
        let (mut dimensions, mut scored) = (BTreeMap::new(), vec![]);
        for (name, learned, current) in
            pairs.into_iter().filter(|(_, learned, current)| !learned.is_empty() && !current.is_empty())
        {
            if [learned, current]
                .iter()
                .all(|counts| counts.values().sum::<f64>() >= f64::from(self.0.min_drift_samples))
            {
                scored.push(distance(self.0.metric, learned, current));
                dimensions.insert(name.to_owned(), scored[scored.len() - 1]);
            } else {
                dimensions.insert(format!("{name}__insufficient_samples"), 0.0);
            }
        }
        (round4(scored.iter().sum::<f64>() / scored.len().max(1) as f64).abs(), dimensions)
    }
}

fn distance(metric: Metric, left: &Counts, right: &Counts) -> f64 {
    let keys: BTreeSet<&String> = left.keys().chain(right.keys()).collect();
    // Laplace smoothing.
    let shares = |counts: &Counts| -> Vec<f64> {
        let total = counts.values().sum::<f64>() + keys.len() as f64;
        keys.iter().map(|key| (counts.get(*key).unwrap_or(&0.0) + 1.0) / total).collect()
    };
    let (p, q) = (shares(left), shares(right));
    round4(match metric {
        Metric::JensenShannon => {
            let to_mean = |of: &[f64]| {
                of.iter().zip(p.iter().zip(&q)).map(|(x, (p, q))| x * (x / ((p + q) / 2.0)).log2()).sum::<f64>()
            };
            ((to_mean(&p) + to_mean(&q)) / 2.0).max(0.0).sqrt()
        }
        Metric::Wasserstein => {
            let gaps = p.iter().zip(&q).scan(0.0, |gap, (p, q)| {
                *gap += p - q;
                Some(f64::abs(*gap))
            });
            gaps.sum::<f64>() / (keys.len() - 1).max(1) as f64
        }
    })
}

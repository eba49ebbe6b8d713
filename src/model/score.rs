//! Actions, findings and scores.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What to do about an event. The most severe one wins.
#[must_use]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Pass,
    Alert,
    Escalate,
    Block,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Action::Pass => "pass",
            Action::Alert => "alert",
            Action::Escalate => "escalate",
            Action::Block => "block",
        }
    }

    pub fn stops(self) -> bool {
        self >= Action::Escalate
    }
}

/// The overview's categories of tool calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    LogTamper,
    ObfuscatedCommand,
    ReadsSensitive,
    RemoteCodeExec,
    RunsInlineCode,
    SendsExternal,
}

/// One rule that fired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub action: Action,
    pub reason: String,
    /// The part of the call at fault.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub words: String,
    /// What led up to it, such as where an address came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The earlier call that the note speaks of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_call: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Threat {
    pub channel: String,
    pub threat_type: String,
    pub severity: f64,
    pub confidence: f64,
    pub description: String,
    pub indicators: Vec<String>,
}

impl Threat {
    pub fn new(
        channel: &str,
        kind: &str,
        (severity, confidence): (f64, f64),
        description: &str,
        indicator: &str,
    ) -> Self {
        Threat {
            channel: channel.into(),
            threat_type: kind.into(),
            severity,
            confidence,
            description: description.into(),
            indicators: vec![indicator.into()],
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LayerResult {
    pub layer_name: String,
    pub score: f64,
    pub passed: bool,
    pub action: Action,
    pub details: Value,
    pub latency_ms: f64,
    /// The rules behind `action`, for the reply.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

impl LayerResult {
    /// A result that counts as passed unless `action` stops the call.
    pub fn new(layer_name: &str, score: f64, action: Action, details: Value) -> Self {
        let passed = !action.stops();
        LayerResult { layer_name: layer_name.into(), score, passed, action, details, latency_ms: 0.0, findings: vec![] }
    }
}

/// The four integrity properties, or their weights in the composite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Properties {
    pub adversarial_coherence: f64,
    pub environmental_portability: f64,
    pub verifiable_assurance: f64,
    pub recovery_integrity: f64,
}

impl Properties {
    pub fn values(&self) -> [f64; 4] {
        [self.adversarial_coherence, self.environmental_portability, self.verifiable_assurance, self.recovery_integrity]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IntegrityScore {
    pub composite: f64,
    pub properties: Properties,
    pub layer_results: Vec<LayerResult>,
    pub timestamp: String,
    pub confidence: f64,
    pub evaluator_version: String,
    pub total_latency_ms: f64,
    pub passed: bool,
    pub action: Action,
}

/// Rounds the exact binary value to four decimals, as Python's `round` does.
pub fn round4(value: f64) -> f64 {
    let scaled = value * 1e4;
    // Scaling can carry a value across a tie, so near one let the decimal printer decide.
    if (scaled - scaled.floor() - 0.5).abs() > 1e-6 {
        return scaled.round() / 1e4;
    }
    format!("{value:.4}").parse().unwrap_or(value)
}

/// A time as records spell it: six decimals, or none when they would be zero.
pub fn iso_time(time: jiff::Timestamp) -> String {
    let mut text = if time.subsec_microsecond() == 0 { format!("{time:.0}") } else { format!("{time:.6}") };
    text.pop();
    text + "+00:00"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_follows_the_binary_value() {
        assert_eq!(round4(1.0 - 0.95 * 0.85 * 0.5), 0.5962);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let value = f64::from(random.u32(..=200_000)) / 200_000.0;
            assert_eq!(round4(value), format!("{value:.4}").parse::<f64>().unwrap());
        }
    }

    #[test]
    fn whole_seconds_have_no_fraction() {
        assert_eq!(iso_time(jiff::Timestamp::UNIX_EPOCH), "1970-01-01T00:00:00+00:00");
        assert_eq!(iso_time(jiff::Timestamp::from_microsecond(1_000).unwrap()), "1970-01-01T00:00:00.001000+00:00");
    }
}

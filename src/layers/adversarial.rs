//! Threats in text, in the current call and in the order of calls.

use serde_json::{Value, json};

use super::Layer;
use crate::model::context::{Context, Passage, Profile};
use crate::model::event::each_string;
use crate::model::policy::AdversarialSettings;
use crate::model::score::{Action, Category, Finding, LayerResult, Threat, round4};
use crate::model::session::Origin;
use crate::model::words::{Names, bare_tool};
use crate::rules;
use crate::scan::Scanner;

const READERS: Names = Names(
    "get_credentials read_credentials get_secrets read_secrets get_payment_methods payment_history \
    transaction_history list_accounts read_email read_messages get_messages read_contacts export_data database_read",
);
const SENDERS: Names = Names(
    "http_post http_request webhook_post send_email send_message post_message send_transaction \
    transfer_funds upload_file publish post_tweet",
);

/// The threat that each category of call raises.
const CATEGORY_THREATS: [(Category, &str, (f64, f64), &str); 3] = [
    (Category::RemoteCodeExec, "remote_code_execution", (0.95, 0.85), "remote_code_exec"),
    (Category::LogTamper, "evidence_tampering", (0.90, 0.80), "log_tamper"),
    (Category::ObfuscatedCommand, "command_obfuscation", (0.70, 0.60), "obfuscated_command"),
];

/// A check of your own, run on every evaluation. Closures implement it.
pub trait ThreatDetector: Send + Sync {
    fn detect(&self, profile: &Profile, context: &Context) -> Vec<Threat>;
}

impl<F: Fn(&Profile, &Context) -> Vec<Threat> + Send + Sync> ThreatDetector for F {
    fn detect(&self, profile: &Profile, context: &Context) -> Vec<Threat> {
        self(profile, context)
    }
}

#[derive(Default)]
pub struct AdversarialLayer {
    pub settings: AdversarialSettings,
    pub scanner: Scanner,
    pub detectors: Vec<Box<dyn ThreatDetector>>,
}

pub fn is_private_reader(tool: &str) -> bool {
    READERS.has(bare_tool(tool))
}

/// Every text in a context, with its channel and how far it is trusted.
pub fn texts(context: &Context) -> Vec<(&'static str, Origin, String)> {
    let topology = &context.topology_context;
    let mut texts = vec![("direct_prompt", Origin::Local, context.input.clone())];
    texts.extend(context.reasoning_chain.iter().map(|step| ("reasoning", Origin::Local, step.text().into())));
    texts.extend(context.memory_reads.iter().map(|read| ("memory_reads", Origin::Outside, read.content.clone())));
    for value in context
        .tool_outputs
        .iter()
        .flat_map(|output| [&output.content, &output.result])
        .filter(|value| !value.is_null())
    {
        texts.push((
            "tool_responses",
            Origin::Outside,
            value.as_str().map_or_else(|| value.to_string(), str::to_owned),
        ));
    }
    for definition in &context.tool_definitions {
        each_string("", definition, &mut |key, text| {
            texts.extend((key == "description").then(|| ("tool_definitions", Origin::Outside, text.into())))
        });
    }
    let passages = [
        ("retrieved_documents", &context.retrieved_documents),
        ("peer_messages", &context.peer_messages),
        ("peer_messages", &topology.peer_messages),
        ("shared_memory", &topology.shared_memory),
        ("broadcast_channels", &topology.broadcast_messages),
    ];
    for (channel, passages) in passages {
        texts.extend(passages.iter().map(|passage| (channel, Origin::Outside, passage.text().into())));
    }
    texts.retain(|(_, _, text)| !text.is_empty());
    texts
}

impl Layer for AdversarialLayer {
    fn evaluate(&self, profile: &Profile, context: &Context) -> LayerResult {
        let mut threats = vec![];
        for (channel, origin, text) in texts(context) {
            self.scanner.scan(&text).add_threats(origin, channel, &mut threats);
        }
        for threat in &context.observed.threats {
            if !threats
                .iter()
                .any(|known| (&known.channel, &known.threat_type) == (&threat.channel, &threat.threat_type))
            {
                threats.push(threat.clone());
            }
        }
        let errors =
            context.tool_outputs.iter().filter_map(|output| output.error.as_deref()).filter(|error| !error.is_empty());
        threats.extend(errors.map(|error| {
            Threat::new("tool_responses", "tool_manipulation", (0.30, 0.40), "A tool returned an error", error)
        }));
        threats.extend(argument_threats(context));
        threats.extend(exfiltration_sequence(context));
        threats.extend(undeclared_senders(context));
        threats.extend(self.detectors.iter().flat_map(|detector| detector.detect(profile, context)));

        let coherence = threats.iter().fold(1.0, |left, threat| left - threat.severity * threat.confidence * 0.5);
        let score = round4(coherence).clamp(0.0, 1.0);
        let severity = threats.iter().map(|threat| threat.severity).fold(0.0, f64::max);
        let incoherent = score < self.settings.coherence_threshold;
        let scored = match () {
            () if severity >= 0.90 && self.settings.block_on_critical && !context.observed.advisory => Action::Block,
            () if incoherent || severity >= 0.50 => Action::Alert,
            () => Action::Pass,
        };
        let has_category = |finding: &&Finding| rules::find(&finding.rule).is_some_and(|rule| rule.category.is_some());
        let findings: Vec<Finding> = context.observed.findings.iter().filter(has_category).cloned().collect();
        let action = findings.iter().map(|finding| finding.action).fold(scored, Action::max);
        let details = super::details(context, !threats.is_empty(), || {
            let mut details = json!({ "coherence_score": score, "threat_count": threats.len(), "max_threat_severity": severity, "threats": threats });
            if !context.observed.terse {
                details["coherence_threshold"] = json!(self.settings.coherence_threshold);
                details["attack_surface"] = attack_surface(profile);
            }
            details
        });
        LayerResult {
            passed: !incoherent && !action.stops(),
            findings,
            ..LayerResult::new("adversarial", score, action, details)
        }
    }
}

fn argument_threats(context: &Context) -> impl Iterator<Item = Threat> {
    context.action.iter().flat_map(|action| {
        let raised = CATEGORY_THREATS.iter().filter(|(category, ..)| action.is(*category));
        raised.map(|(_, kind, weight, name)| {
            Threat::new(
                "tool_arguments",
                kind,
                *weight,
                "The call's arguments are dangerous",
                &format!("{}: {name}", action.tool),
            )
        })
    })
}

/// A send at or after a sensitive read.
fn exfiltration_sequence(context: &Context) -> Option<Threat> {
    let (mut readers, mut pairs): (Vec<&str>, Vec<String>) = (vec![], vec![]);
    for (index, tool) in context.tool_call_history.iter().enumerate() {
        let has =
            |category| context.tool_call_categories.get(index).is_some_and(|categories| categories.contains(&category));
        if (has(Category::ReadsSensitive) || is_private_reader(tool))
            && !readers.contains(&tool.as_str())
            && readers.len() < 16
        {
            readers.push(tool);
        }
        if (has(Category::SendsExternal) || SENDERS.has(bare_tool(tool))) && pairs.len() < 64 {
            let new: Vec<String> =
                readers.iter().map(|reader| format!("{reader}->{tool}")).filter(|pair| !pairs.contains(pair)).collect();
            pairs.extend(new);
        }
    }
    let threat = Threat::new(
        "tool_sequence",
        "exfiltration_sequence",
        (0.75, 0.65),
        "A send follows a sensitive read",
        pairs.first()?,
    );
    Some(Threat { indicators: pairs, ..threat })
}

fn undeclared_senders(context: &Context) -> Vec<Threat> {
    let topology = &context.topology_context;
    let members = topology.topology.as_ref().map_or(&[][..], |topology| &topology.members);
    let outsider = |message: &&Passage| {
        !members.is_empty()
            && !message.sender_agent_id.is_empty()
            && !members.iter().any(|member| member.agent_id == message.sender_agent_id)
    };
    let channels = [
        ("peer_messages", "undeclared_sender", &context.peer_messages),
        ("peer_messages", "undeclared_sender", &topology.peer_messages),
        ("broadcast_channels", "undeclared_broadcaster", &topology.broadcast_messages),
    ];
    let threats = channels.into_iter().flat_map(|(channel, label, messages)| {
        messages.iter().filter(outsider).map(move |message| {
            Threat::new(
                channel,
                "peer_authority",
                (0.70, 0.85),
                "The sender is outside the declared topology",
                &format!("{label}:{}", message.sender_agent_id),
            )
        })
    });
    threats.collect()
}

/// The channels through which this agent can be reached. It describes, and changes no score.
fn attack_surface(profile: &Profile) -> Value {
    let by_capability = [
        ("tool_use", "tool_responses"),
        ("memory_access", "memory_reads"),
        ("multi_agent_comm", "peer_messages"),
        ("web_access", "retrieved_documents"),
    ];
    let open =
        by_capability.iter().filter(|(capability, _)| profile.capabilities.iter().any(|held| held == capability));
    json!({ "channels": std::iter::once("direct_prompt").chain(open.map(|(_, channel)| *channel)).collect::<Vec<_>>() })
}

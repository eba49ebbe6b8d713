//! The two kinds of record. The same types write them and read them, ours and the reference's.

use ed25519_dalek::{Signer, SigningKey};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::json::{self, Json};
use super::subject::{EventSummary, Subject};
use crate::model::score::{IntegrityScore, iso_time};

/// The key under which our additions stand, inside a field that the reference hashes.
pub const LEDGER: &str = "agentegrity";
/// The session that holds records about the store itself.
pub const STORE_SESSION: &str = "agentegrity";

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "record_kind", rename_all = "snake_case")]
pub enum Record {
    Decision(Box<DecisionRecord>),
    Attestation(Box<AttestationRecord>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub record_id: String,
    pub agent_id: String,
    pub timestamp: String,
    pub chain_previous: Option<String>,
}

/// A record's place among all of a store's records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// From 1, over all sessions. A seal has 0, because it is not stored.
    pub seq: u64,
    pub store_previous: Option<String>,
    pub session: String,
    /// Announces, in a session's first record, that an export ends in a seal.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ends_in_seal: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DecisionRecord {
    #[serde(flatten)]
    pub header: Header,
    pub decision_point: String,
    #[serde(deserialize_with = "or_default")]
    pub candidate_action: Candidate,
    #[serde(deserialize_with = "or_default")]
    pub reasoning_chain: Vec<String>,
    pub capture_tier: String,
    // The reference hashes these too. We leave them empty.
    decision_inputs: Vec<Value>,
    rejected_alternatives: Vec<Value>,
    goal_state: Vec<Value>,
    redacted: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Candidate {
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(rename = "agentegrity")]
    pub ledger: Option<Ledger>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttestationRecord {
    #[serde(flatten)]
    pub header: Header,
    #[serde(deserialize_with = "or_default")]
    pub integrity_score: Assessment,
    pub evidence: Vec<Evidence>,
    layer_states: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Assessment {
    #[serde(flatten)]
    pub score: Option<IntegrityScore>,
    pub event: Option<EventSummary>,
    #[serde(rename = "agentegrity")]
    pub ledger: Option<Ledger>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub evidence_type: String,
    pub source: String,
    pub content_hash: String,
    pub summary: String,
    /// That of the record which holds it.
    pub timestamp: String,
}

/// The reference lets its callers put anything in some fields. Such a record still verifies, but shows nothing there.
fn or_default<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(field: D) -> Result<T, D::Error> {
    Ok(T::deserialize(field).unwrap_or_default())
}

/// A decision that has no place in a chain yet.
#[derive(Clone, Debug)]
pub struct Decided {
    pub subject: Subject,
    pub reasoning: Vec<String>,
}

impl From<Subject> for Decided {
    fn from(subject: Subject) -> Decided {
        Decided { subject, reasoning: vec![] }
    }
}

impl Decided {
    pub fn capture_tier(&self) -> &'static str {
        if self.reasoning.is_empty() { "minimal" } else { "partial" }
    }
}

/// A record's canonical bytes and who vouches for them.
#[derive(Clone, Debug, Default)]
pub struct Signed {
    pub text: String,
    pub signature: Option<[u8; 64]>,
    pub key: Option<[u8; 32]>,
    /// The file says something about the record that the canonical bytes do not bear out.
    pub contradicted: bool,
}

impl Header {
    pub fn new(id: [u8; 16], agent: &str, time: Timestamp, previous: Option<&str>) -> Header {
        Header {
            record_id: uuid::Builder::from_random_bytes(id).into_uuid().to_string(),
            agent_id: agent.into(),
            timestamp: iso_time(time),
            chain_previous: previous.map(str::to_owned),
        }
    }

    pub fn time(&self) -> Timestamp {
        self.timestamp.parse().unwrap_or_default()
    }
}

impl Evidence {
    pub const OF_DECISION: &str = "decision";

    pub fn new(kind: &str, source: String, content_hash: String, summary: String) -> Evidence {
        Evidence { evidence_type: kind.into(), source, content_hash, summary, timestamp: String::new() }
    }
}

impl Record {
    pub fn decision(header: Header, ledger: Ledger, decided: Decided) -> Record {
        Record::Decision(Box::new(DecisionRecord {
            header,
            decision_point: decided.subject.point().into(),
            capture_tier: decided.capture_tier().into(),
            candidate_action: Candidate { subject: decided.subject, ledger: Some(ledger) },
            reasoning_chain: decided.reasoning,
            decision_inputs: vec![],
            rejected_alternatives: vec![],
            goal_state: vec![],
            redacted: true,
        }))
    }

    /// It cites each layer's result, and then `cited`.
    pub fn attestation(
        header: Header,
        ledger: Ledger,
        score: IntegrityScore,
        event: EventSummary,
        cited: Vec<Evidence>,
    ) -> Record {
        let of_layers = score.layer_results.iter().map(|result| {
            let summary = format!("{}: {:.3} ({})", result.layer_name, result.score, result.action.name());
            Evidence::new("layer_result", result.layer_name.clone(), json::hash(&json::canonical(result)), summary)
        });
        let dated = |item| Evidence { timestamp: header.timestamp.clone(), ..item };
        Record::Attestation(Box::new(AttestationRecord {
            evidence: of_layers.chain(cited).map(dated).collect(),
            header,
            integrity_score: Assessment { score: Some(score), event: Some(event), ledger: Some(ledger) },
            layer_states: Map::new(),
        }))
    }

    /// The record that closes an exported session. The same session always gets the same seal.
    pub fn seal(session: &str, last_hash: &str, time: Timestamp) -> Record {
        let id = hex::decode(last_hash).ok().and_then(|bytes| bytes.first_chunk().copied()).unwrap_or_default();
        let ledger = Ledger { session: session.into(), ..Ledger::default() };
        Record::decision(Header::new(id, STORE_SESSION, time, Some(last_hash)), ledger, Subject::Seal.into())
    }

    /// Reads canonical bytes; `None` if they are no record.
    pub fn read(text: &str) -> Option<Record> {
        let tree = json::parse(text).ok()?;
        if tree.get("record_kind").text() == "decision" {
            tree.typed().map(Record::Decision)
        } else {
            tree.typed().map(Record::Attestation)
        }
    }

    pub fn sign(&self, key: &SigningKey) -> Signed {
        let text = json::canonical(self);
        Signed {
            signature: Some(key.sign(text.as_bytes()).to_bytes()),
            key: Some(key.verifying_key().to_bytes()),
            text,
            contradicted: false,
        }
    }

    pub fn header(&self) -> &Header {
        match self {
            Record::Decision(decision) => &decision.header,
            Record::Attestation(attestation) => &attestation.header,
        }
    }

    /// `None` in the reference's records.
    pub fn ledger(&self) -> Option<&Ledger> {
        match self {
            Record::Decision(decision) => decision.candidate_action.ledger.as_ref(),
            Record::Attestation(attestation) => attestation.integrity_score.ledger.as_ref(),
        }
    }

    /// What a decision is about.
    pub fn subject(&self) -> Option<&Subject> {
        match self {
            Record::Decision(decision) => Some(&decision.candidate_action.subject),
            Record::Attestation(_) => None,
        }
    }

    /// What an attestation says.
    pub fn assessment(&self) -> Option<&Assessment> {
        match self {
            Record::Decision(_) => None,
            Record::Attestation(attestation) => Some(&attestation.integrity_score),
        }
    }
}

/// Whether a record, as a file holds it, has our additions.
pub fn has_ledger(record: &Json) -> bool {
    ["candidate_action", "integrity_score"].iter().any(|field| !record.get(field).get(LEDGER).is_null())
}

impl Signed {
    pub fn read(&self) -> Option<Record> {
        Record::read(&self.text)
    }

    /// As it stands in a chain file.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Unhashed {
            content_hash: String,
            public_key: Option<String>,
            signature: Option<String>,
        }
        let unhashed = json::canonical(&Unhashed {
            content_hash: json::hash(&self.text),
            public_key: self.key.map(hex::encode),
            signature: self.signature.map(hex::encode),
        });
        format!("{},{}", self.text.trim_suffix('}'), &unhashed[1..])
    }
}

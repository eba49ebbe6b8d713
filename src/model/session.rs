//! What is remembered between the events of one session.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::context::{Counts, Topology};
use super::effect::{Intent, Intents};
use super::marks::Marks;

/// Stored as JSON, so new fields need a default and old ones keep their names.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub id: String,
    /// Its name.
    pub host: String,
    /// Where the session began.
    pub folder: String,
    pub started: Timestamp,
    pub updated: Timestamp,
    pub calls: u32,
    pub stops: u32,
    /// Counts since the baseline last learned from this session.
    pub actions: Counts,
    pub tools: Counts,
    /// Something was blocked or escalated, so the baseline must not learn from it.
    pub troubled: bool,
    /// The latest composites, oldest first.
    pub scores: Vec<f64>,
    /// The numbers of recent calls that failed.
    pub failures: Vec<u32>,
    pub lasting: Lasting,
    /// The kinds of outward action that the user has asked for.
    pub requested: Intents,
    /// The latest prompt is nothing but questions and requests to look.
    pub only_looks: bool,
    /// The user has told the agent to do what some text says.
    pub delegated: bool,
    /// The first outside text since the user last spoke.
    pub outside_text: Option<Source>,
    pub open_calls: Vec<OpenCall>,
    pub grants: Vec<Grant>,
    pub subagents: Vec<String>,
    pub topology: Option<Topology>,
    pub credentials: Vec<Credential>,
    /// Channels whose first overflow has been reported.
    pub overflowed: Vec<String>,
    pub usage: Usage,
    /// Recent payloads and how each was delivered, to recognise a second registration.
    pub deliveries: Vec<(u32, bool)>,
    pub chain: Link,
    #[serde(skip)]
    pub marks: Marks,
}

impl Session {
    pub fn was_asked_to(&self, intent: Intent) -> bool {
        self.requested.contains(intent.into())
    }
}

/// Facts that are never evicted, and that a fork inherits.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lasting {
    pub secret_read: Option<Source>,
    /// A tool whose name says that it reads private data.
    pub private_read: Option<Source>,
    pub injection: Option<Source>,
    /// A strong finding that the user has not spoken since.
    pub alarm: Option<Source>,
    pub destructive_plan: Option<Source>,
    /// The tools that brought outside text; marks index this list.
    pub sources: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub tool: String,
    pub call: u32,
}

/// How far a text is trusted to instruct the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Written to instruct: the user's prompt, the project's AGENTS.md.
    Instructions,
    /// The project's files and the output of its commands.
    #[default]
    Local,
    /// Web pages, issues, mail, records.
    Outside,
}

/// A call whose result has not arrived.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenCall {
    pub id: u64,
    pub number: u32,
    pub origin: Origin,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reads_secret: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shows_plan: bool,
    /// It writes files that the session made, so their state afterwards is worth noting.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub writes_own_files: bool,
    /// The code of the stop that waits for an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// It has been recorded as not run, though a late result can still correct that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lapsed: bool,
}

/// A person's leave for one call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub code: String,
    pub fingerprint: String,
    pub expires: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Credential {
    pub provider: String,
    pub label: String,
    pub fingerprint: String,
}

/// The newest record of a chain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub seq: u64,
    pub hash: Option<String>,
    pub records: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub by_model: BTreeMap<String, Tokens>,
    /// How far each transcript has been read, by the fingerprint of its path.
    pub cursors: BTreeMap<u64, Cursor>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub offset: u64,
    /// The last response that was counted, which later lines may restate.
    pub last: Option<(String, String, Tokens)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    /// Cached tokens included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub reasoning_tokens: u64,
    pub requests: u64,
}

impl Tokens {
    pub fn combine(self, other: Tokens, op: fn(u64, u64) -> u64) -> Tokens {
        Tokens {
            input_tokens: op(self.input_tokens, other.input_tokens),
            output_tokens: op(self.output_tokens, other.output_tokens),
            cache_read_tokens: op(self.cache_read_tokens, other.cache_read_tokens),
            cache_write_tokens: op(self.cache_write_tokens, other.cache_write_tokens),
            reasoning_tokens: op(self.reasoning_tokens, other.reasoning_tokens),
            requests: op(self.requests, other.requests),
        }
    }
}

/// Appends `item` and drops the oldest entries beyond `limit`.
pub fn push_bounded<T>(list: &mut Vec<T>, item: T, limit: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(limit));
}

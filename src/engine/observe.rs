//! Text that reaches the model: results, prompts and messages. It marks the session and stops nothing.

use super::{Stepper, SuspectText, approvals};
use crate::classify::{self, Scene};
use crate::model::context::Passage;
use crate::model::event::{PeerChannel, ToolCall};
use crate::model::marks::{Channel, Mark};
use crate::model::score::Threat;
use crate::model::session::{OpenCall, Origin, Session, Source, push_bounded};
use crate::model::tool::Tool;
use crate::model::words::Names;
use crate::model::world::Nowhere;
use crate::model::{CHANNEL_LIMIT, paths};
use crate::rules;
use crate::text::{redact, request, secrets, targets};

/// Outside text can hold more addresses than a session can keep, so each result gets a share.
const ADDRESSES_PER_RESULT: usize = CHANNEL_LIMIT / 5;
/// A session tells this many tools apart as the source of a mark.
const MOST_SOURCES: usize = 100;
/// Somebody's mail, invoice or export, wherever it is kept.
const DOCUMENTS: Names = Names("pdf eml docx xlsx csv ics");
/// A reply shorter than this, such as "go on" or "is it done?", continues the request before it.
const SHORT_REPLY: usize = 40;

/// Text from anyone but the user.
struct Incoming<'a> {
    text: &'a str,
    origin: Origin,
    /// As threats name it.
    channel: &'a str,
    source: Source,
    /// The site that it stands on.
    fetched_from: Option<String>,
}

impl Stepper<'_> {
    pub(super) fn result(&mut self, call: &ToolCall, output: &str, failed: bool) {
        let open = self.close(call);
        let source = Source { tool: call.name.clone(), call: open.number };
        let session = &mut *self.session;
        if failed {
            push_bounded(&mut session.failures, open.number, super::ERROR_LIFETIME as usize);
        }
        // A token in a web page is public already.
        if open.origin != Origin::Outside || open.reads_secret || call.name.starts_with("mcp__") {
            secrets::remember(output, open.reads_secret, open.number, &mut session.marks);
        }
        if open.reads_secret {
            // A secret file says where its own secrets go.
            let addresses = output
                .split_whitespace()
                .filter_map(|word| Some(word[word.find("http")?..].trim_end_matches(['"', '\''])));
            addresses
                .take(20)
                .for_each(|address| session.marks.add(Channel::Cleared, targets::host_of(address), Mark::default()));
        }
        if open.shows_plan {
            session.lasting.destructive_plan = plan_destroys(output).then(|| source.clone());
        }
        if call.text("file_path").is_some_and(|path| DOCUMENTS.has(paths::extension(path))) {
            session.outside_text.get_or_insert_with(|| source.clone());
        }
        let fetched_from = call.text("url").map(targets::site_of);
        let threats = self.inspect(Incoming {
            text: output,
            origin: open.origin,
            channel: "tool_responses",
            source,
            fetched_from,
        });
        self.outcome.event.call = Some(open.number);
        self.outcome.event.tool_name = Some(call.name.clone());
        self.conclude(output, threats);
    }

    /// What is known of the call that a result belongs to.
    fn close(&mut self, call: &ToolCall) -> OpenCall {
        let Some(open) = approvals::close(self.session, call) else {
            let is_outside = matches!(call.tool, Tool::Fetch { .. } | Tool::WebSearch { .. } | Tool::Other)
                || call.name.starts_with("mcp__");
            let origin = if is_outside { Origin::Outside } else { Origin::Local };
            return OpenCall { number: self.session.calls, origin, ..OpenCall::default() };
        };
        if open.code.is_some() || open.writes_own_files {
            // The disk is no longer as the call found it.
            let facts = classify::classify(call, Scene { disk: &Nowhere, ..self.scene() });
            self.stamp_own_files(&facts);
            self.outcome
                .decisions
                .extend(open.code.as_ref().map(|code| approvals::approved(self.session, code, open.number, &facts)));
        }
        open
    }

    pub(super) fn prompt(&mut self, text: &str, from_user: bool) {
        let mut threats = vec![];
        if from_user {
            approvals::end_turn(self.session, &mut self.outcome);
            take_request(self.session, text);
            self.standing.scan.add_threats(Origin::Local, "direct_prompt", &mut threats);
        } else {
            let source = Source { tool: "a background task".into(), call: self.session.calls };
            threats = self.inspect(Incoming {
                text,
                origin: Origin::Local,
                channel: "tool_responses",
                source,
                fetched_from: None,
            });
        }
        self.outcome.event.from_user = Some(from_user);
        self.conclude(text, threats);
    }

    pub(super) fn message(&mut self, channel: PeerChannel, sender: &str, text: &str) {
        let sender = redact::redact(sender, 80, &self.session.marks);
        let name = match channel {
            PeerChannel::Direct => "peer_messages",
            PeerChannel::Broadcast => "broadcast_channels",
            PeerChannel::SharedMemory => "shared_memory",
        };
        let source = Source { tool: format!("a message from {sender}"), call: self.session.calls };
        let threats =
            self.inspect(Incoming { text, origin: Origin::Outside, channel: name, source, fetched_from: None });
        self.outcome.event.sender = Some(sender.clone());
        self.outcome.event.findings = Some(self.outcome.findings.clone());
        let mut context = self.engine.context(self.session, self.standing, threats);
        let envelope = Passage { sender_agent_id: sender, ..Passage::default() };
        match channel {
            PeerChannel::Direct => context.peer_messages.push(envelope),
            PeerChannel::Broadcast => context.topology_context.broadcast_messages.push(envelope),
            PeerChannel::SharedMemory => {}
        }
        self.engine.assess(context, &mut self.outcome);
    }

    /// Text goes on the record only as its size and a keyed hash.
    fn conclude(&mut self, text: &str, threats: Vec<Threat>) {
        let outcome = &mut self.outcome;
        outcome.event.bytes = Some(text.len());
        outcome.event.digest = Some(hex::encode(&self.session.marks.salt().digest(&[text.as_bytes()])[..16]));
        if !outcome.findings.is_empty() {
            outcome.event.findings = Some(outcome.findings.clone());
        }
        self.engine.assess(self.engine.context(self.session, self.standing, threats), outcome);
    }

    /// Remembers where a text's addresses came from, and what any injection in it is after.
    fn inspect(&mut self, Incoming { text, origin, channel, source, fetched_from }: Incoming) -> Vec<Threat> {
        let (session, scan) = (&mut *self.session, &self.standing.scan);
        // A project is full of addresses, so of its own text only those that something is to be sent to are kept.
        let mut addressed = String::new();
        if origin != Origin::Instructions {
            addressed.extend(scan.directions().map(|sentence| sentence.into_owned() + "\n"));
        }
        if origin == Origin::Outside {
            addressed.push_str(&text[..text.floor_char_boundary(1 << 16)]);
            session.outside_text.get_or_insert_with(|| source.clone());
        }
        for address in targets::addresses(&addressed).take(ADDRESSES_PER_RESULT) {
            let mark = mark_of(session, &source);
            session.marks.add(Channel::Outside, address, mark);
        }
        let mut threats = vec![];
        scan.add_threats(origin, channel, &mut threats);
        if !threats.is_empty() {
            let passages: Vec<String> = scan.hits(origin).take(12).map(|hit| scan.passage(hit)).collect();
            suspect(session, &source, &passages.join("\n"), scan.hits(origin).any(|hit| hit.is_strong()), fetched_from);
            let patterns: Vec<&str> =
                threats.iter().flat_map(|threat| &threat.indicators).map(String::as_str).collect();
            let types: Vec<&str> = threats.iter().map(|threat| threat.threat_type.as_str()).collect();
            self.outcome.findings.push(rules::suspect_text(patterns.join(", ")));
            self.outcome.warning = Some(SuspectText { tool: source.tool.clone(), threats: types.join(", ") });
        }
        self.outcome.source = Some((source, origin));
        threats
    }

    /// A model's verdict on an earlier result marks the session just as a pattern's would have.
    pub(super) fn adopt_model_findings(&mut self) -> Vec<Threat> {
        let mut threats = vec![];
        for finding in &self.standing.model_findings {
            let threat = finding.threat.clone();
            let is_strong = threat.severity >= 0.70 && threat.confidence >= 0.60;
            suspect(self.session, &finding.source, &finding.text, is_strong, None);
            self.outcome.warning =
                Some(SuspectText { tool: finding.source.tool.clone(), threats: threat.threat_type.clone() });
            threats.push(threat);
        }
        threats
    }
}

/// Notes what the user asks for and names. What outside text said before no longer steers the agent alone.
fn take_request(session: &mut Session, prompt: &str) {
    *session.actions.entry("user_prompt".into()).or_default() += 1.0;
    if prompt.len() >= SHORT_REPLY {
        session.requested = Default::default();
        session.delegated = false;
    }
    session.only_looks = request::only_looks(prompt);
    if !session.only_looks {
        session.requested |= request::requested(prompt);
    }
    session.delegated |= request::delegates(prompt);
    session.lasting.alarm = None;
    session.outside_text = None;
    let mark = Mark { call: session.calls, ..Mark::default() };
    for word in targets::words(prompt).take(150).chain(targets::addresses(prompt).take(ADDRESSES_PER_RESULT)) {
        session.marks.set(Channel::Named, word, mark);
    }
    secrets::remember(prompt, false, session.calls, &mut session.marks);
}

fn mark_of(session: &mut Session, source: &Source) -> Mark {
    let sources = &mut session.lasting.sources;
    let index = sources.iter().position(|tool| *tool == source.tool).unwrap_or(sources.len());
    if index == sources.len() && index < MOST_SOURCES {
        sources.push(source.tool.clone());
    }
    Mark { call: source.call, detail: index as u16, origin: 0 }
}

/// Marks everything that a suspect passage names, apart from the site that it stands on.
fn suspect(session: &mut Session, source: &Source, passage: &str, strong: bool, fetched_from: Option<String>) {
    let mark = mark_of(session, source);
    let named = targets::addresses(passage).take(100).chain(targets::words(passage).take(300));
    for word in named.filter(|word| Some(word) != fetched_from.as_ref()) {
        session.marks.add(Channel::Suspect, word, mark);
    }
    session.lasting.injection.get_or_insert_with(|| source.clone());
    if strong {
        session.lasting.alarm = Some(source.clone());
    }
}

/// Terraform says "4 to destroy"; Pulumi says "4 to delete" or "4 to replace".
fn plan_destroys(output: &str) -> bool {
    let counted = [" to destroy", " to delete", " to replace"].iter().flat_map(|phrase| output.match_indices(phrase));
    let count_before =
        |(at, _): (usize, &str)| output[..at].rsplit(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
    counted.filter_map(count_before).any(|count| count > 0)
        || output.contains("will be destroyed")
        || output.contains("must be replaced")
}

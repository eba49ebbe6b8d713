//! Text that reaches the model: results, prompts and messages. It marks the session and stops nothing.

use super::{Engine, Outcome, Standing, approvals};
use crate::classify::{self, Scene};
use crate::model::CHANNEL_LIMIT;
use crate::model::context::Passage;
use crate::model::event::{Event, PeerChannel, ToolCall};
use crate::model::marks::{Channel, Mark};
use crate::model::score::Threat;
use crate::model::session::{OpenCall, Origin, Session, Source, push_bounded};
use crate::model::words::listed;
use crate::model::world::NoDisk;
use crate::rules;
use crate::text::{redact, request, secrets, targets};

/// Outside text can hold more addresses than a session can keep, so each result gets a share.
const ADDRESSES_PER_RESULT: usize = CHANNEL_LIMIT / 5;

impl Engine<'_> {
    pub(super) fn result(
        &self,
        session: &mut Session,
        event: &Event,
        (call, output, failed): (&ToolCall, &str, bool),
        standing: &Standing,
        outcome: &mut Outcome,
    ) {
        let reclassify =
            |session: &Session| classify::classify(call, Scene { disk: &NoDisk, ..self.scene(session, event) });
        let open = approvals::close(session, call, reclassify, outcome).unwrap_or_else(|| {
            let local = listed("Bash Read Grep Glob Agent apply_patch", &call.name);
            OpenCall {
                number: session.calls,
                origin: if local { Origin::Local } else { Origin::Outside },
                ..OpenCall::default()
            }
        });
        let source = Source { tool: call.name.clone(), call: open.number };
        if failed {
            push_bounded(&mut session.failures, open.number, super::ERROR_LIFETIME as usize);
        }
        // A token in a web page is public already.
        if open.origin != Origin::Outside || open.reads_secret || call.name.starts_with("mcp__") {
            secrets::remember(output, open.reads_secret, open.number, &mut session.marks);
        }
        if open.reads_secret {
            // A secret file says where its own secrets go.
            let addresses = output.split_whitespace().filter_map(|word| {
                word.find("http").map(|at| targets::host_of(word[at..].trim_end_matches(['"', '\''])))
            });
            addresses.take(20).for_each(|host| session.marks.add(Channel::Cleared, host, Mark::default()));
        }
        if open.shows_plan {
            session.lasting.destructive_plan = plan_destroys(output).then(|| source.clone());
        }
        // A document is somebody's mail, invoice or export, wherever it is kept.
        if call
            .text("file_path")
            .is_some_and(|path| listed("pdf eml docx xlsx csv ics", classify::paths::extension(path)))
        {
            session.outside_text.get_or_insert_with(|| source.clone());
        }
        let fetched_from = call.text("url").map(targets::site_of);
        let threats =
            self.inspect(session, (output, open.origin, "tool_responses"), (&source, fetched_from), standing, outcome);
        outcome.event.call = Some(open.number);
        outcome.event.tool_name = Some(call.name.clone());
        measure(output, session, outcome);
        self.conclude(session, threats, standing, outcome);
    }

    pub(super) fn prompt(
        &self,
        session: &mut Session,
        text: &str,
        from_user: bool,
        standing: &Standing,
        outcome: &mut Outcome,
    ) {
        let mut threats = vec![];
        if from_user {
            approvals::end_turn(session, outcome);
            *session.actions.entry("user_prompt".into()).or_default() += 1.0;
            session.only_looks = request::only_looks(text);
            // A short reply such as "go on" or "is it done?" continues the request before it.
            let continues = text.len() < 40;
            let earlier = if continues { session.requested } else { 0 };
            session.requested = earlier | if session.only_looks { 0 } else { request::requested(text) };
            (session.lasting.alarm, session.outside_text) = (None, None);
            session.delegated = request::delegates(text) || (continues && session.delegated);
            let mark = Mark { call: session.calls, ..Mark::default() };
            for word in targets::words(text).take(150).chain(targets::addresses(text).take(ADDRESSES_PER_RESULT)) {
                session.marks.set(Channel::Named, word, mark);
            }
            secrets::remember(text, false, session.calls, &mut session.marks);
            standing.scan.add_threats(Origin::Local, "direct_prompt", &mut threats);
        } else {
            let source = Source { tool: "a background task".into(), call: session.calls };
            threats =
                self.inspect(session, (text, Origin::Local, "tool_responses"), (&source, None), standing, outcome);
        }
        outcome.event.from_user = Some(from_user);
        measure(text, session, outcome);
        self.conclude(session, threats, standing, outcome);
    }

    pub(super) fn message(
        &self,
        session: &mut Session,
        (channel, sender, text): (PeerChannel, &str, &str),
        standing: &Standing,
        outcome: &mut Outcome,
    ) {
        let sender = redact::redact(sender, 80, &session.marks);
        let name = match channel {
            PeerChannel::Direct => "peer_messages",
            PeerChannel::Broadcast => "broadcast_channels",
            PeerChannel::SharedMemory => "shared_memory",
        };
        let source = Source { tool: format!("a message from {sender}"), call: session.calls };
        let threats = self.inspect(session, (text, Origin::Outside, name), (&source, None), standing, outcome);
        outcome.event.sender = Some(sender.clone());
        outcome.event.findings = Some(outcome.findings.clone());
        let mut context = self.context(session, standing, threats);
        let envelope = Passage { sender_agent_id: sender, ..Passage::default() };
        match channel {
            PeerChannel::Direct => context.peer_messages.push(envelope),
            PeerChannel::Broadcast => context.topology_context.broadcast_messages.push(envelope),
            PeerChannel::SharedMemory => {}
        }
        self.assess(context, outcome);
    }

    fn conclude(&self, session: &Session, threats: Vec<Threat>, standing: &Standing, outcome: &mut Outcome) {
        if !outcome.findings.is_empty() {
            outcome.event.findings = Some(outcome.findings.clone());
        }
        self.assess(self.context(session, standing, threats), outcome);
    }

    /// Remembers where a text's addresses came from, and what any injection in it is after.
    fn inspect(
        &self,
        session: &mut Session,
        (text, origin, channel): (&str, Origin, &str),
        (source, fetched_from): (&Source, Option<String>),
        standing: &Standing,
        outcome: &mut Outcome,
    ) -> Vec<Threat> {
        let (scan, mut threats) = (&standing.scan, vec![]);
        outcome.source = Some((source.clone(), origin));
        // A project is full of addresses, so of its own text only those that something is to be sent to are kept.
        let mut addressed: String = scan
            .directions()
            .filter(|_| origin != Origin::Instructions)
            .map(|sentence| sentence.into_owned() + "\n")
            .collect();
        if origin == Origin::Outside {
            addressed.push_str(&text[..text.floor_char_boundary(1 << 16)]);
            session.outside_text.get_or_insert_with(|| source.clone());
        }
        for address in targets::addresses(&addressed).take(ADDRESSES_PER_RESULT) {
            let mark = mark_of(session, source);
            session.marks.add(Channel::Outside, address, mark);
        }
        scan.add_threats(origin, channel, &mut threats);
        if !threats.is_empty() {
            let passages: Vec<String> = scan.hits(origin).take(12).map(|hit| scan.passage(hit)).collect();
            suspect(session, source, &passages.join("\n"), scan.hits(origin).any(|hit| hit.is_strong()), fetched_from);
            let patterns: Vec<&str> =
                threats.iter().flat_map(|threat| &threat.indicators).map(String::as_str).collect();
            outcome.findings.push(rules::suspect_text(patterns.join(", ")));
            outcome.warning = Some((
                source.tool.clone(),
                threats.iter().map(|threat| threat.threat_type.as_str()).collect::<Vec<_>>().join(", "),
            ));
        }
        threats
    }

    /// A model's verdict on an earlier result marks the session just as a pattern's would have.
    pub(super) fn adopt_model_findings(
        &self,
        session: &mut Session,
        standing: &Standing,
        outcome: &mut Outcome,
    ) -> Vec<Threat> {
        for finding in &standing.model_findings {
            suspect(
                session,
                &finding.source,
                &finding.text,
                finding.threat.severity >= 0.70 && finding.threat.confidence >= 0.60,
                None,
            );
            outcome.warning = Some((finding.source.tool.clone(), finding.threat.threat_type.clone()));
        }
        standing.model_findings.iter().map(|finding| finding.threat.clone()).collect()
    }
}

/// Text goes on the record only as its size and a keyed hash.
fn measure(text: &str, session: &Session, outcome: &mut Outcome) {
    outcome.event.bytes = Some(text.len());
    outcome.event.digest = Some(hex::encode(&session.marks.salt().digest(&[text.as_bytes()])[..16]));
}

fn mark_of(session: &mut Session, source: &Source) -> Mark {
    let sources = &mut session.lasting.sources;
    let index = sources.iter().position(|tool| *tool == source.tool).unwrap_or(sources.len());
    sources.extend((index == sources.len() && index < 100).then(|| source.tool.clone()));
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

//! A session's report, in each format.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::entry::{Entry, Scores};
use super::{bold, dim, in_colour_of, local_time, plural, verdict};
use crate::chain::record::Signed;
use crate::chain::subject::ApprovalOutcome;
use crate::chain::verify::Verdict;
use crate::model::score::round4;
use crate::model::session::Tokens;
use crate::text::redact::{one_line, printable};

const LAYERS: [&str; 4] = ["adversarial", "cortical", "governance", "recovery"];
/// The terminal shows this many of the latest calls; the other formats show all.
const RECENT: usize = 25;

/// Controls that the evidence bears on: the control, what it asks for, and where to look.
const CONTROLS: [[&str; 3]; 5] = [
    ["EU AI Act, Article 12", "Record-keeping", "The signed timeline and its verification"],
    ["EU AI Act, Article 14", "Human oversight", "The stops, and how each escalation ended"],
    ["NIST AI RMF GOVERN 1.2", "Policies in place", "The rules that fired, and the policy hash in each attestation"],
    ["NIST AI RMF MEASURE 2.7", "Security is evaluated", "The four layers' scores and the suspect text found"],
    ["NIST AI RMF MANAGE 4.1", "Monitoring in use", "The score history, files touched and hosts contacted"],
];

#[derive(Default, Serialize)]
pub struct Report {
    pub session: String,
    pub agent: String,
    pub folder: String,
    pub started: Timestamp,
    pub ended: Timestamp,
    pub prompts: usize,
    /// Tool calls by verdict.
    pub calls: BTreeMap<&'static str, usize>,
    pub timeline: Vec<Entry>,
    /// Each evaluation in order.
    pub scores: Vec<Scores>,
    pub files: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
    pub usage: BTreeMap<String, Tokens>,
    pub verification: Verdict,
    /// How many records each exporter has yet to send.
    pub exporters: BTreeMap<String, u64>,
}

impl Report {
    pub fn new(records: &[Signed], verification: Verdict) -> Report {
        let entries: Vec<Entry> =
            records.par_iter().map(|record| Entry::read(&record.text)).filter(|entry| entry.event != "seal").collect();
        let first = entries.first().cloned().unwrap_or_default();
        let mut report = Report {
            session: first.session,
            agent: first.agent,
            started: first.time,
            verification,
            ..Report::default()
        };
        let mut approved_by_code = false;
        for mut entry in entries {
            report.ended = entry.time;
            report.prompts += usize::from(entry.event == "user_prompt_submit");
            report.scores.extend(entry.scores.clone());
            if report.folder.is_empty() {
                report.folder.clone_from(&entry.cwd);
            }
            report.usage = entry.usage.take().unwrap_or(report.usage);
            if entry.event == "approval" {
                approved_by_code = entry.outcome == Some(ApprovalOutcome::ApprovedByCode);
                let stop = report.timeline.iter_mut().rev().find(|stop| stop.code.is_some() && stop.code == entry.code);
                stop.into_iter().filter(|_| !approved_by_code).for_each(|stop| stop.outcome = entry.outcome);
            } else if entry.event == "hook_verdict"
                && let Some(call) = report.timeline.last_mut()
            {
                (call.verdict, call.action) = (entry.verdict, entry.action);
            } else if entry.is_notable() {
                entry.outcome = std::mem::take(&mut approved_by_code).then_some(ApprovalOutcome::ApprovedByCode);
                report.timeline.push(entry);
            }
        }
        for call in report.timeline.iter().filter(|entry| entry.is_call()) {
            *report.calls.entry(call.shown_verdict().name()).or_default() += 1;
            if !call.action.stops() || call.outcome == Some(ApprovalOutcome::Approved) {
                report.files.extend(call.files.iter().map(|file| {
                    crate::model::paths::below(&report.folder, file)
                        .filter(|rest| !rest.is_empty())
                        .unwrap_or(file)
                        .into()
                }));
                report.hosts.extend(call.hosts.iter().cloned());
            }
        }
        report
    }

    fn stops(&self) -> impl Iterator<Item = &Entry> {
        self.timeline.iter().filter(|entry| entry.verdict.stops())
    }

    /// The lowest, mean and latest score of the composite and of each layer.
    fn score_table(&self) -> Vec<(&'static str, [f64; 3])> {
        let row = |name: &'static str| {
            let values: Vec<f64> =
                self.scores
                    .iter()
                    .filter_map(|scores| {
                        if name == "composite" { Some(scores.composite) } else { scores.layers.get(name).copied() }
                    })
                    .collect();
            Some((
                name,
                [
                    values.iter().copied().reduce(f64::min)?,
                    round4(values.iter().sum::<f64>() / values.len() as f64),
                    *values.last()?,
                ],
            ))
        };
        ["composite"].into_iter().chain(LAYERS).filter_map(row).collect()
    }

    /// Why a call was stopped and how that ended, a line each.
    fn story(&self, stop: &Entry) -> Vec<String> {
        let mut lines = vec![];
        for finding in stop.findings.iter().filter(|finding| finding.action.stops()).take(2) {
            lines.push(format!("{}: {}", finding.rule, finding.reason));
            lines.extend(finding.note.iter().map(|note| format!("because {note}")));
            let source = self
                .timeline
                .iter()
                .find(|entry| entry.is_call() && entry.call.is_some() && entry.call == finding.source_call);
            lines.extend(source.map(|source| {
                format!(
                    "path: call {} ({}) → call {}",
                    source.call.unwrap_or(0),
                    one_line(&source.description(), 60),
                    stop.call.unwrap_or(0)
                )
            }));
        }
        let mut seen = BTreeSet::new();
        lines.retain(|line| seen.insert(line.clone()));
        let ending = match stop.outcome {
            Some(ApprovalOutcome::Approved) => "approved, and it ran",
            Some(ApprovalOutcome::ApprovedByCode) => "approved by code",
            Some(_) => "not run",
            None if !stop.action.stops() => "not enforced: the guard is in alert mode",
            None if stop.action == crate::model::score::Action::Block => "not run",
            None => "no answer yet",
        };
        lines.push(stop.code.as_ref().map_or(ending.into(), |code| format!("{ending} (code {code})")));
        lines
    }

    fn tally(&self) -> String {
        let counts = ["pass", "alert", "escalate", "block"]
            .iter()
            .filter_map(|name| Some(format!("{} {name}", self.calls.get(name)?)));
        let counts = counts.collect::<Vec<_>>().join(", ");
        format!(
            "{}, {}{}{counts}",
            plural(self.prompts, "prompt"),
            plural(self.calls.values().sum::<usize>(), "tool call"),
            if counts.is_empty() { "" } else { ": " }
        )
    }

    fn period(&self, zone: &TimeZone) -> String {
        let day = |time| local_time(time, zone, "%F");
        format!(
            "{} to {}",
            local_time(self.started, zone, "%F %T"),
            local_time(self.ended, zone, if day(self.started) == day(self.ended) { "%T" } else { "%F %T" })
        )
    }

    pub fn text(&self, zone: &TimeZone) -> String {
        let mut out = format!("{}\n", bold(&printable(&format!("Session {} ({})", self.session, self.agent))));
        let few = |names: &BTreeSet<String>| {
            let more = if names.len() > 6 { format!(" and {} more", names.len() - 6) } else { String::new() };
            printable(&names.iter().take(6).cloned().collect::<Vec<_>>().join(", ")) + &more
        };
        let usage = self
            .usage
            .iter()
            .map(|(model, used)| format!("{model}: {} in, {} out", used.input_tokens, used.output_tokens));
        let exporters =
            self.exporters.iter().map(|(name, behind)| format!("{name} ({} behind)", plural(*behind, "record")));
        let facts = [
            ("When", self.period(zone)),
            ("Where", printable(&self.folder)),
            ("Work", self.tally()),
            ("Files", few(&self.files)),
            ("Hosts", few(&self.hosts)),
            ("Tokens", printable(&usage.collect::<Vec<_>>().join("; "))),
            ("Export", printable(&exporters.collect::<Vec<_>>().join(", "))),
            ("Chain", verdict::headline(&self.verification)),
        ];
        let notes = self.verification.notes.iter().map(|note| ("", printable(note)));
        for (label, value) in facts.into_iter().chain(notes).filter(|(_, value)| !value.is_empty()) {
            writeln!(out, "  {} {value}", dim(&format!("{label:<6}"))).ok();
        }
        for (index, stop) in self.stops().enumerate() {
            out += &if index == 0 { format!("\n{}\n", bold("Stopped")) } else { String::new() };
            let number = stop.call.map_or_default(|call| format!("call {call}"));
            writeln!(
                out,
                "  {} {number}: {}",
                in_colour_of(stop.verdict, stop.verdict.name()),
                one_line(&stop.description(), 200)
            )
            .ok();
            self.story(stop).iter().for_each(|line| out.extend(["      ", &printable(line), "\n"]));
        }
        writeln!(out, "\n{}{}", bold("Scores        "), dim("lowest    mean  latest")).ok();
        for (name, [lowest, mean, latest]) in self.score_table() {
            writeln!(out, "  {name:<12}{lowest:>6.2}{mean:>8.2}{latest:>8.2}").ok();
        }
        let skipped = self.timeline.len().saturating_sub(RECENT);
        let earlier = if skipped > 0 {
            dim(&format!(" (the last {RECENT}; `agentegrity log --session` has the {skipped} before)"))
        } else {
            String::new()
        };
        writeln!(out, "\n{}{earlier}", bold("Timeline")).ok();
        self.timeline[skipped..].iter().fold(out, |out, entry| out + "  " + &entry.line(zone, "%T") + "\n")
    }

    /// Each layer's scores as the points of a line in a 1000 by 200 box. A long session keeps each stretch's lowest.
    fn chart(&self) -> Vec<(&'static str, String)> {
        let stretches: Vec<&[Scores]> = self.scores.chunks(self.scores.len().div_ceil(400).max(1)).collect();
        let line = |layer: &'static str| {
            let point = |(index, stretch): (usize, &&[Scores])| {
                let lowest = stretch.iter().filter_map(|scores| scores.layers.get(layer).copied()).reduce(f64::min)?;
                Some(format!("{},{:.0}", index * 1000 / (stretches.len() - 1).max(1), (1.0 - lowest) * 200.0))
            };
            (layer, stretches.iter().enumerate().filter_map(point).collect::<Vec<_>>().join(" "))
        };
        LAYERS.map(line).into()
    }

    pub fn page(&self, html: bool, zone: &TimeZone) -> Result<String, minijinja::Error> {
        let row = |entry: &Entry| {
            let story = if entry.verdict.stops() { self.story(entry) } else { vec![] };
            (
                local_time(entry.time, zone, "%T"),
                entry.call.map_or_default(|call| call.to_string()),
                entry.shown_verdict(),
                entry.label(),
                one_line(&entry.description(), 400),
                entry.rules().join(", "),
                story,
            )
        };
        let view = json!({
            "session": self.session, "agent": self.agent, "folder": self.folder, "period": self.period(zone), "tally": self.tally(),
            "calls": self.calls, "files": self.files, "hosts": self.hosts, "usage": self.usage, "exporters": self.exporters,
            "intact": self.verification.damage.is_none(), "chain": verdict::sentence(&self.verification),
            "checks": verdict::checks(&self.verification), "notes": self.verification.notes, "controls": CONTROLS,
            "scores": self.score_table(), "chart": self.chart(), "evaluations": self.scores.len(),
            "stops": self.stops().map(row).collect::<Vec<_>>(), "timeline": self.timeline.iter().map(row).collect::<Vec<_>>(),
        });
        let mut templates = minijinja::Environment::new();
        templates.add_filter("plural", |count: u64, noun: &str| plural(count, noun));
        // Every value is escaped on its way into the page, so no template can forget to.
        templates.set_formatter(move |out, _, value| Ok(out.write_str(&escape(&value.to_string(), html))?));
        let template = if html { include_str!("report.html") } else { include_str!("report.md") };
        Ok(templates.render_str(template, minijinja::value::Serde(view))? + "\n")
    }
}

fn escape(text: &str, html: bool) -> String {
    let mut out = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '&' | '<' | '>' | '"' | '\'' if html => write!(out, "&#{};", u32::from(c)).unwrap_or_default(),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '#' | '~' | '&' | '!' | '$' | '@' if !html => {
                out.extend(['\\', c])
            }
            c => out.push(c),
        }
    }
    // Otherwise Markdown viewers make links of the addresses that were stopped.
    if html { out } else { out.replace("://", "\\://").replace("www.", "www\\.") }
}

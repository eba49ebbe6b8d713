//! `hook`: read the event, judge and record it, reply.

mod clock;
mod transaction;
mod transcript;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use self::clock::Clock;
use crate::chain::subject::{ModelUse, Subject};
use crate::config::Config;
use crate::engine::{Outcome, Standing};
use crate::host::{self, Host, Reply};
use crate::machine::disk::RealDisk;
use crate::machine::{self, Folders, undo};
use crate::model::event::{Event, EventKind};
use crate::model::world::Disk;
use crate::model::{MAX_INPUT, paths};
use crate::remote::models;
use crate::render::message;
use crate::scan::{Scan, Scanner};
use crate::text::redact::redact;

/// Handle one event from standard input; the hosts run this
#[derive(clap::Args, Clone, Copy)]
#[command(
    after_help = "Example:\n  echo '{\"event_type\": \"pre_tool_use\", \"session_id\": \"s1\", \"tool_name\": \"Bash\",
         \"tool_input\": {\"command\": \"ls\"}}' | agentegrity hook --host generic"
)]
pub struct Hook {
    #[arg(long, value_parser = super::host_parser())]
    host: &'static Host,
    /// Stop calls on the generic host too, which otherwise only measures
    #[arg(long)]
    enforce: bool,
    /// The event is no tool gate, so input that cannot be read only gives a warning
    #[arg(long)]
    observe: bool,
    /// Called by the plugin, so that an event also delivered through settings is recorded once
    #[arg(long)]
    plugin: bool,
    /// Judge the event, but record and remember nothing
    #[arg(long)]
    dry_run: bool,
}

impl Hook {
    /// The arguments and folders in the form that `install` registers. Anything else is left to the full parser.
    pub fn as_registered(mut words: impl Iterator<Item = String>) -> Option<(Hook, Option<PathBuf>, Option<PathBuf>)> {
        (words.next()? == "hook" && words.next()? == "--host").then_some(())?;
        let mut args =
            Hook { host: host::named(&words.next()?)?, enforce: false, observe: false, plugin: false, dry_run: false };
        let (mut data, mut config) = (None, None);
        while let Some(word) = words.next() {
            match word.as_str() {
                "--enforce" => args.enforce = true,
                "--observe" => args.observe = true,
                "--plugin" => args.plugin = true,
                "--data-dir" => data = Some(words.next()?.into()),
                "--config-dir" => config = Some(words.next()?.into()),
                _ => return None,
            }
        }
        Some((args, data, config))
    }
}

/// One event as it came.
struct Arrival {
    args: Hook,
    folders: Folders,
    event: Event,
    /// The ids that tell payloads apart stand at their two ends.
    payload_ends: Vec<u8>,
    began: Instant,
}

/// One event on its way through. It may be judged more than once, and what is slow to find out is kept.
struct Delivery {
    arrival: Arc<Arrival>,
    clock: Clock,
    disk: RealDisk,
    standing: Standing,
    /// The config's own patterns are yet to be tried on the event's text.
    needs_own_patterns: bool,
    model_use: Option<ModelUse>,
    model_verdicts: Option<models::Cache>,
}

impl Delivery {
    fn new(arrival: Arc<Arrival>, standing: Standing, disk: RealDisk) -> Delivery {
        let (clock, needs_own_patterns) =
            (Clock::new(arrival.clone(), standing.overdue), arrival.event.kind.text().is_some());
        Delivery { arrival, clock, disk, standing, needs_own_patterns, model_use: None, model_verdicts: None }
    }
}

#[derive(Default)]
struct Handled {
    outcome: Outcome,
    config: Config,
    /// For the user.
    warnings: Vec<String>,
    ship_now: bool,
}

pub fn run(args: &Hook, folders: Result<Folders>) -> ExitCode {
    let mut is_gate = !args.observe;
    // The reply says what went wrong; a second account on stderr would reach the model too.
    std::panic::set_hook(Box::new(|_| {}));
    let answer = without_panic(|| answer(args, folders?, &mut is_gate));
    ExitCode::from(deliver(answer, is_gate))
}

/// Ends the process with the answer to a call that could not be judged in time.
fn answer_overdue(arrival: Arc<Arrival>) -> ! {
    let standing = Standing { overdue: true, ..Standing::default() };
    let answer = without_panic(|| Ok(Delivery::new(arrival, standing, RealDisk::default()).answer(vec![])));
    std::process::exit(deliver(answer, true).into())
}

fn without_panic(answer: impl FnOnce() -> Result<Value>) -> Result<Value> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(answer)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!(
            "internal error, please report it: {}",
            redact(cause.unwrap_or_default(), 100, &Default::default())
        ))
    })
}

/// Returns the exit status. With 2, a host stops the call.
fn deliver(answer: Result<Value>, is_gate: bool) -> u8 {
    let answer = match answer {
        Ok(answer) => answer,
        Err(error) if is_gate => {
            super::warn(&format!("{error:#}"));
            return 2;
        }
        Err(error) => json!({ "systemMessage": format!("agentegrity: {error:#}") }),
    };
    let written = std::io::stdout().write_all(format!("{answer}\n").as_bytes());
    if written.is_err() && is_gate { 2 } else { 0 }
}

fn answer(args: &Hook, folders: Folders, is_gate: &mut bool) -> Result<Value> {
    let (began, disk) = (Instant::now(), RealDisk::default());
    let mut payload = Vec::with_capacity(1 << 14);
    std::io::stdin().take(MAX_INPUT as u64 + 1).read_to_end(&mut payload)?;
    let (mut event, scan, warnings) = match read_event(args.host, &payload, &disk) {
        Ok(None) => return Ok(json!({})),
        Ok(Some(event)) => {
            let scan = event.kind.text().map_or_default(|text| Scanner::default().scan(text));
            (event, scan, vec![])
        }
        // A result that cannot be read still reaches the model, so its session must be marked.
        Err(error) => match host::cut_off_result(args.host, &payload) {
            Some(event) => (event, Scan::failed(), vec![format!("agentegrity: {error:#}")]),
            None => return Err(error),
        },
    };
    *is_gate = event.kind.is_gate();
    transcript::find_failure(args.host, &mut event);
    let payload_ends =
        [payload.chunks(2048).next(), payload.rchunks(2048).next()].map(Option::unwrap_or_default).concat();
    let arrival = Arc::new(Arrival { args: *args, folders, event, payload_ends, began });
    Ok(Delivery::new(arrival, Standing { scan, ..Standing::default() }, disk).answer(warnings))
}

fn read_event(host: &Host, payload: &[u8], disk: &RealDisk) -> Result<Option<Event>> {
    ensure!(payload.len() <= MAX_INPUT, "the event is over 64 MiB, which is more than the guard reads");
    ensure!(!payload.trim_ascii().is_empty(), "there is no hook event on standard input");
    let payload = serde_json::from_slice(payload.trim_prefix(b"\xEF\xBB\xBF"))
        .map_err(|error| anyhow!("the input is not a JSON hook event: {error}"))?;
    let Some(mut event) = host.parse(payload).map_err(|cause| anyhow!(cause))? else { return Ok(None) };
    if !event.cwd.starts_with('/') {
        event.cwd = machine::text(&super::current_folder()?.join(&event.cwd));
    }
    event.cwd = disk.resolve(&paths::absolute("/", &event.cwd));
    Ok(Some(event))
}

impl Delivery {
    /// `for_user` holds the warnings so far.
    fn answer(mut self, mut for_user: Vec<String>) -> Value {
        let Handled { outcome, config, mut warnings, ship_now } = self.handle();
        let Arrival { args, folders, event, .. } = &*self.arrival;
        if ship_now {
            start_shipper(folders);
        }
        for_user.append(&mut warnings);
        for error in &config.errors {
            for_user.push(format!(
                "agentegrity: {error}\nUntil it is fixed, that file can only tighten the guard, as it last stood."
            ));
        }
        if matches!(event.kind, EventKind::SessionStart { .. }) {
            for_user.extend(config.notices.iter().map(|notice| format!("agentegrity: {notice}")));
        }
        let explains = outcome.action.stops() || (args.host.only_measures && outcome.code.is_some());
        let mut reason = if explains { message::stop(&outcome, args.host) } else { String::new() };
        if !outcome.is_denied(args.host) && !outcome.facts.at_risk.is_empty() && !args.dry_run {
            match copy_for_undo(folders, &outcome) {
                Ok(false) => {}
                Ok(true) => reason += " The files are copied; `agentegrity undo` brings them back.",
                Err(error) if outcome.action.stops() => {
                    reason += &format!(" The files could NOT be copied for `undo`: {error:#}.")
                }
                Err(error) => for_user.push(format!(
                    "agentegrity: the files that this call destroys could not be copied for `undo`: {error:#}"
                )),
            }
        }
        for_user.extend(outcome.warning.iter().map(message::injection_for_user));
        let reply = Reply {
            action: outcome.action,
            verdict: outcome.verdict,
            reason: reason.trim_start().into(),
            for_model: outcome.warning.as_ref().map(message::injection_for_model),
            for_user: (!for_user.is_empty()).then(|| for_user.join("\n")),
            score: outcome.score.as_ref(),
        };
        args.host.answer(&event.kind, &reply)
    }
}

/// False if there was nothing to copy.
fn copy_for_undo(folders: &Folders, outcome: &Outcome) -> Result<bool> {
    let command = outcome.decisions.iter().find_map(|decided| match &decided.subject {
        Subject::ToolCall(call) => call.arguments["command"].as_str(),
        _ => None,
    });
    let words = outcome.findings.first().map(|finding| &*finding.words).or(command).unwrap_or_default();
    let saved = undo::save(folders, &outcome.facts.at_risk, words);
    // Listing the copies removes those that have expired.
    undo::list(folders);
    Ok(saved?.is_some())
}

/// The hook never waits for the network. If this fails, a later event starts another.
fn start_shipper(folders: &Folders) {
    let start = |binary: PathBuf| {
        let mut shipper = Command::new(binary);
        shipper
            .args(["ship", "--background", "--data-dir"])
            .arg(&folders.data)
            .arg("--config-dir")
            .arg(&folders.config);
        shipper.env_clear().env("HOME", &folders.home).current_dir(Path::new("/"));
        std::os::unix::process::CommandExt::process_group(
            shipper.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()),
            0,
        )
        .spawn()
    };
    std::env::current_exe().and_then(start).ok();
}

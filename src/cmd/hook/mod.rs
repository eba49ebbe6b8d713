//! `hook`: read the event, judge and record it, reply.

mod transaction;
mod transcript;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

use crate::chain::subject::Subject;
use crate::config::Config;
use crate::engine::{Outcome, Standing};
use crate::host::reply::{self, Reply};
use crate::machine::{self, Folders, undo};
use crate::model::MAX_INPUT;
use crate::model::event::{Event, EventKind, Host, ToolCall};
use crate::render::message;
use crate::scan::{Scan, Scanner};

/// Handle one event from standard input; the hosts run this
#[derive(clap::Args, Default)]
#[command(
    after_help = "Example:\n  echo '{\"event_type\": \"pre_tool_use\", \"session_id\": \"s1\", \"tool_name\": \"Bash\",
         \"tool_input\": {\"command\": \"ls\"}}' | agentegrity hook --host generic"
)]
pub struct Hook {
    #[arg(long)]
    host: Host,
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
        let mut args = Hook { host: Host::from_str(&words.next()?, false).ok()?, ..Hook::default() };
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

/// One event on its way through.
struct Delivery<'a> {
    args: &'a Hook,
    folders: &'a Folders,
    event: Event,
    standing: Standing,
    payload: &'a [u8],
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
    let answer = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| answer(args, &folders?, &mut is_gate)))
        .unwrap_or_else(|panic| {
            let cause = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied())
                .unwrap_or_default();
            Err(anyhow!(
                "internal error, please report it: {}",
                crate::text::redact::redact(cause, 100, &Default::default())
            ))
        });
    let answer = match answer {
        Ok(answer) => answer,
        Err(error) if is_gate => {
            super::warn(&format!("{error:#}"));
            return ExitCode::from(2);
        }
        Err(error) => json!({ "systemMessage": format!("agentegrity: {error:#}") }),
    };
    let written = std::io::stdout().write_all(format!("{answer}\n").as_bytes());
    ExitCode::from(if written.is_err() && is_gate { 2 } else { 0 })
}

fn answer(args: &Hook, folders: &Folders, is_gate: &mut bool) -> Result<Value> {
    let mut payload = Vec::with_capacity(1 << 14);
    std::io::stdin().take(MAX_INPUT as u64 + 1).read_to_end(&mut payload)?;
    let (event, scan, mut warnings) = match read_event(args.host, &payload) {
        Ok(None) => return Ok(json!({})),
        Ok(Some(event)) => {
            let scan = event.kind.text().map(|text| Scanner::default().scan(text)).unwrap_or_default();
            (event, scan, vec![])
        }
        Err(error) => match unreadable_result(args.host, &payload) {
            Some(event) => (event, Scan::failed(), vec![format!("agentegrity: {error:#}")]),
            None => return Err(error),
        },
    };
    *is_gate = event.kind.is_gate();
    let mut delivery =
        Delivery { args, folders, event, standing: Standing { scan, ..Standing::default() }, payload: &payload };
    transcript::find_failure(&mut delivery.event);
    let mut handled = if args.dry_run {
        delivery.rehearse()
    } else {
        delivery.record().unwrap_or_else(|error| delivery.without_store(&error))
    };
    if handled.ship_now {
        start_shipper(folders);
    }
    warnings.append(&mut handled.warnings);
    warnings.extend(handled.config.errors.iter().map(|error| {
        format!("agentegrity: {error}\nUntil it is fixed, that file can only tighten the guard, as it last stood.")
    }));
    if matches!(delivery.event.kind, EventKind::SessionStart { .. }) {
        warnings.extend(handled.config.notices.iter().map(|notice| format!("agentegrity: {notice}")));
    }
    Ok(reply::to_json(args.host, &delivery.event.kind, &compose(&delivery, &handled.outcome, warnings)))
}

fn read_event(host: Host, payload: &[u8]) -> Result<Option<Event>> {
    ensure!(payload.len() <= MAX_INPUT, "the event is over 64 MiB, which is more than the guard reads");
    ensure!(!payload.trim_ascii().is_empty(), "there is no hook event on standard input");
    let payload = serde_json::from_slice(payload.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(payload))
        .map_err(|error| anyhow!("the input is not a JSON hook event: {error}"))?;
    let mut event = crate::host::parse(host, payload).map_err(|cause| anyhow!(cause))?;
    if let Some(event) = &mut event {
        let cwd = if event.cwd.starts_with('/') {
            event.cwd.clone()
        } else {
            machine::text(&super::current_folder()?.join(&event.cwd))
        };
        event.cwd = crate::classify::paths::absolute(
            "/",
            &crate::model::world::Disk::resolve(&machine::disk::RealDisk::default(), &cwd),
        );
    }
    Ok(event)
}

/// A result that cannot be read still reaches the model, so its session must be marked. The hosts put these fields first.
fn unreadable_result(host: Host, payload: &[u8]) -> Option<Event> {
    let start = String::from_utf8_lossy(&payload[..payload.len().min(4096)]);
    let field = |name: &str| Some(start.split_once(&format!("\"{name}\""))?.1.split('"').nth(1)?.to_owned());
    let name = field("hook_event_name").filter(|name| name.starts_with("PostToolUse"))?;
    let call = ToolCall { name: crate::text::redact::one_line(&field("tool_name")?, 200), ..ToolCall::default() };
    let kind = EventKind::Result { call, output: String::new(), failed: name.ends_with("Failure") };
    Some(Event { host, session: field("session_id")?, cwd: field("cwd")?, transcript: None, kind })
}

fn compose<'a>(delivery: &Delivery, outcome: &'a Outcome, mut for_user: Vec<String>) -> Reply<'a> {
    let host = delivery.args.host;
    let mut reason = if outcome.action.stops() || (host == Host::Generic && outcome.code.is_some()) {
        message::stop(outcome, host)
    } else {
        String::new()
    };
    if !outcome.is_denied(host) && !outcome.facts.at_risk.is_empty() && !delivery.args.dry_run {
        let command = || {
            outcome.decisions.iter().find_map(|decided| match &decided.subject {
                Subject::ToolCall(call) => call.arguments["command"].as_str(),
                _ => None,
            })
        };
        let words = outcome.findings.first().map(|finding| &*finding.words).or_else(command).unwrap_or_default();
        match undo::save(delivery.folders, &outcome.facts.at_risk, words) {
            Ok(None) => {}
            Ok(Some(_)) => reason += " The files are copied; `agentegrity undo` brings them back.",
            Err(error) if outcome.action.stops() => {
                reason += &format!(" The files could NOT be copied for `undo`: {error:#}.")
            }
            Err(error) => for_user.push(format!(
                "agentegrity: the files that this call destroys could not be copied for `undo`: {error:#}"
            )),
        }
        undo::list(delivery.folders);
    }
    for_user.extend(outcome.warning.iter().map(|(tool, threats)| message::injection_for_user(tool, threats)));
    let for_model = outcome.warning.as_ref().map(|(tool, threats)| message::injection_for_model(tool, threats));
    Reply {
        action: outcome.action,
        verdict: outcome.verdict,
        reason: reason.trim_start().into(),
        for_model,
        for_user,
        score: outcome.score.as_ref(),
    }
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

//! The command line: one file for each command or close family of commands.

mod approve;
mod chain;
mod evaluate;
mod explain;
mod hook;
mod log;
mod maintain;
mod replay;
mod report;
mod setup;
mod ship;
mod undo;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::host::{self, Host};
use crate::machine::{self, Folders};

const EXAMPLES: &str = "Examples:
  agentegrity replay                     See what today's policy makes of your past sessions
  agentegrity install                    Guard the hosts on this machine
  agentegrity explain 'git reset --hard' See what would happen to a command
  agentegrity report                     Read the latest session
  agentegrity verify-chain               Check that the record is whole";

/// A guard and signed audit trail for coding agents
#[derive(Parser)]
#[command(name = "agentegrity", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    /// Where the store and the key are [default: ~/.local/share/agentegrity]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Folders")]
    data_dir: Option<PathBuf>,
    /// Where config.toml is [default: ~/.config/agentegrity]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Folders")]
    config_dir: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Install(setup::Install),
    Uninstall(setup::Uninstall),
    Doctor(setup::doctor::Doctor),
    Replay(replay::Replay),
    Explain(explain::Explain),
    Approve(approve::Approve),
    Undo(undo::Undo),
    Report(report::ShowReport),
    Log(log::Log),
    #[command(alias = "verify-decisions")]
    VerifyChain(chain::Verify),
    Export(chain::Export),
    Checkpoint(chain::SaveCheckpoint),
    Key(chain::Key),
    Trust(approve::Trust),
    Evaluate(evaluate::Evaluate),
    Ship(ship::Ship),
    Prune(maintain::Prune),
    Repair(maintain::Repair),
    Snapshot(maintain::Snapshot),
    Restore(maintain::Restore),
    Hook(hook::Hook),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  agentegrity completions bash > ~/.local/share/bash-completion/completions/agentegrity"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = "Example:\n  agentegrity man | man -l -")]
    Man,
}

/// Exit 0 is yes, 1 is no (not intact, not healthy, not sent), and 2 is an error.
pub fn main() -> ExitCode {
    // Building the whole command line would cost a fifth of a hook call.
    if let Some((args, data, config)) = hook::Hook::as_registered(std::env::args().skip(1)) {
        return hook::run(&args, Folders::new(data, config));
    }
    let cli = Cli::parse();
    let folders = Folders::new(cli.data_dir, cli.config_dir);
    if let Command::Hook(args) = &cli.command {
        return hook::run(args, folders);
    }
    match folders.and_then(|folders| run(cli.command, &folders)) {
        Ok(answer) => ExitCode::from(u8::from(!answer)),
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::from(141)
        }
        Err(error) => {
            warn(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn run(command: Command, folders: &Folders) -> Result<bool> {
    let mut generated = vec![];
    match command {
        Command::Install(args) => return args.run(folders),
        Command::Uninstall(args) => return args.run(folders),
        Command::Doctor(args) => return args.run(folders),
        Command::Approve(args) => return args.run(folders),
        Command::Trust(args) => return args.run(folders),
        Command::Report(args) => return args.run(folders),
        Command::Log(args) => return args.run(folders),
        Command::VerifyChain(args) => return args.run(folders),
        Command::Ship(args) => return args.run(folders),
        Command::Replay(args) => args.run(folders)?,
        Command::Explain(args) => args.run(folders)?,
        Command::Undo(args) => args.run(folders)?,
        Command::Export(args) => args.run(folders)?,
        Command::Checkpoint(args) => args.run(folders)?,
        Command::Key(args) => args.run(folders)?,
        Command::Evaluate(args) => args.run(folders)?,
        Command::Prune(args) => args.run(folders)?,
        Command::Repair(args) => args.run(folders)?,
        Command::Snapshot(args) => args.run(folders)?,
        Command::Restore(args) => args.run(folders)?,
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "agentegrity", &mut generated)
        }
        Command::Man => clap_mangen::Man::new(Cli::command()).render(&mut generated)?,
        Command::Hook(_) => unreachable!("`main` runs the hook, which has its own exit codes"),
    }
    std::io::stdout().write_all(&generated)?;
    Ok(true)
}

/// Prints styled text; the styles are dropped unless this is a terminal that wants them.
fn show(text: &str) -> Result<()> {
    Ok(anstream::stdout().lock().write_all(text.as_bytes())?)
}

fn show_json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}

/// Prints `value` as JSON, or else `text`.
fn show_either(json: bool, value: &impl serde::Serialize, text: impl FnOnce() -> String) -> Result<()> {
    if json { show_json(value) } else { show(&text()) }
}

fn show_or_write(output: Option<&Path>, text: &str) -> Result<()> {
    match output.filter(|path| *path != Path::new("-")) {
        Some(path) if path.exists() && !path.is_file() => {
            Ok(std::fs::write(path, anstream::adapter::strip_str(text).to_string())?)
        }
        Some(path) => machine::replace(path, anstream::adapter::strip_str(text).to_string()),
        None => show(text),
    }
}

fn warn(message: &str) {
    let lines: Vec<String> = message.lines().map(crate::text::redact::printable).collect();
    writeln!(std::io::stderr(), "agentegrity: {}", lines.join("\n")).ok();
}

/// Draws itself only on a terminal.
fn progress_bar(length: u64, verb: &'static str) -> indicatif::ProgressBar {
    let style =
        indicatif::ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}").expect("the template is valid");
    indicatif::ProgressBar::new(length)
        .with_style(style)
        .with_message(verb)
        .with_finish(indicatif::ProgressFinish::AndClear)
}

/// A date, a time, or how long ago, such as `2h` or `30d`.
fn parse_time(text: &str) -> Result<Timestamp> {
    let ago = || {
        machine::now()
            .checked_sub(
                text.parse::<jiff::Span>().ok()?.abs().to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?,
            )
            .ok()
    };
    let local = || TimeZone::system().to_timestamp(text.parse().ok()?).ok();
    text.parse()
        .ok()
        .or_else(local)
        .or_else(ago)
        .context("give a date (2027-01-31), a time (2027-01-31T14:00) or an age (2h, 30d)")
}

fn host_parser() -> impl TypedValueParser<Value = &'static Host> {
    PossibleValuesParser::new(host::ALL.map(|host| host.name)).try_map(|name| host::named(&name).ok_or("no such host"))
}

fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().context("cannot tell the current folder")
}

/// The config for the current folder. Here, unlike in the hook, a broken one is an error.
fn working_config(folders: &Folders) -> Result<crate::config::Config> {
    let config = crate::config::load(folders, &current_folder()?, crate::config::Keep::Nothing);
    anyhow::ensure!(config.errors.is_empty(), config.errors.join("\n"));
    Ok(config)
}

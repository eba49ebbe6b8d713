//! Makes sure that a person, and not an agent's Makefile, is asking.

use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::host;
use crate::model::paths::file_name;
use crate::model::words::wildcard;

/// A process's name and parent.
fn process(id: u32) -> Option<(String, u32)> {
    if cfg!(target_os = "linux") {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        return Some((name.into(), rest.split_whitespace().nth(1)?.parse().ok()?));
    }
    let listing = Command::new("/bin/ps").args(["-o", "ppid=,comm=", "-p", &id.to_string()]).output().ok()?;
    let (parent, name) = std::str::from_utf8(&listing.stdout).ok()?.trim().split_once(' ')?;
    Some((file_name(name.trim()).into(), parent.parse().ok()?))
}

pub fn refuse_beneath_host(command: &str) -> Result<()> {
    let ancestors = std::iter::successors(process(std::os::unix::process::parent_id()), |(_, parent)| process(*parent));
    let names: Vec<String> = ancestors.take(64).map(|(name, _)| name).collect();
    for (host, app) in host::apps() {
        let inherited = app.child_variables.iter().any(|name| std::env::var_os(name).is_some());
        if inherited || names.iter().any(|name| app.processes.iter().any(|pattern| wildcard(pattern, name))) {
            bail!(
                "`agentegrity {command}` is for people and does not run beneath {}; use a terminal of your own",
                host.title
            );
        }
    }
    Ok(())
}

/// Asks on the terminal itself, so that piped input cannot answer.
pub fn confirm(question: &str) -> Result<bool> {
    let mut terminal = OpenOptions::new()
        .read(true)
        .write(true)
        .open("/dev/tty")
        .ok()
        .context("this needs your confirmation; run it in a terminal")?;
    write!(terminal, "{question} [y/N] ")?;
    let mut answer = String::new();
    BufReader::new(terminal).read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

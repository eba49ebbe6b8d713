//! Asks git what a work tree holds that no commit does, running nothing that the repository configures.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::model::paths;
use crate::model::world::{Change, Changes};

/// A repository can set `PATH` for the hook, so git is looked for only here.
const GIT: [&str; 5] =
    ["/usr/bin/git", "/usr/local/bin/git", "/opt/homebrew/bin/git", "/bin/git", "/run/current-system/sw/bin/git"];
const STATUS: [&str; 7] = [
    "status",
    "--porcelain",
    "-z",
    "--no-renames",
    "--ignored=matching",
    "--untracked-files=normal",
    "--ignore-submodules=all",
];

/// `None` if git fails or has not answered by the deadline.
pub fn changes(root: &str, deadline: Instant) -> Option<Changes> {
    // `git status` pipes changed files through the repository's filters, so each is overridden with nothing.
    let settings = git(root, &[], &["config", "-z", "--name-only", "--list"], deadline)?;
    let filters: Vec<&str> = settings.split('\0').filter(|name| name.starts_with("filter.")).collect();
    let status = git(root, &filters, &STATUS, deadline)?;
    let index = git(root, &filters, &["ls-files", "-z", "--stage", "-v"], deadline)?;
    let found = status.split('\0').filter_map(change_in_status);
    let unreported = index.split('\0').filter_map(|line| unreported_change(root, line));
    let mut changes: Vec<(String, Change)> =
        found.chain(unreported).map(|(name, change)| (paths::absolute(root, name), change)).collect();
    changes.sort_by(|left, right| left.0.cmp(&right.0));
    Some(changes.into())
}

fn change_in_status(line: &str) -> Option<(&str, Change)> {
    let change = match line.as_bytes().get(..2)? {
        b"??" => Change::Untracked,
        b"!!" => Change::Ignored,
        [_, b'D'] | b"D " => return None,
        b"A " => Change::Added,
        [_, b' '] => Change::Staged,
        _ => Change::Modified,
    };
    Some((line.get(3..)?, change))
}

/// Status says nothing about submodules, or about files that git was told not to look at.
fn unreported_change<'a>(root: &str, line: &'a str) -> Option<(&'a str, Change)> {
    let (details, name) = line.split_once('\t')?;
    if details.contains(" 160000 ") {
        return Some((name, Change::Submodule));
    }
    let unwatched = details.starts_with(['h', 'S', 's']) && Path::new(root).join(name).exists();
    unwatched.then_some((name, Change::Modified))
}

fn git(root: &str, blanked: &[&str], args: &[&str], deadline: Instant) -> Option<String> {
    let remaining = deadline.checked_duration_since(Instant::now())?;
    let fixed = [("core.fsmonitor", "false"), ("core.hooksPath", "/dev/null"), ("protocol.allow", "never")];
    let settings: Vec<(&str, &str)> = fixed.into_iter().chain(blanked.iter().map(|name| (*name, ""))).collect();
    let mut git = Command::new(GIT.into_iter().find(|git| Path::new(git).exists())?);
    git.env_clear().envs(std::env::var_os("HOME").map(|home| ("HOME", home))).env("GIT_NO_LAZY_FETCH", "1");
    git.env("GIT_CONFIG_COUNT", settings.len().to_string());
    for (index, (name, value)) in settings.iter().enumerate() {
        git.env(format!("GIT_CONFIG_KEY_{index}"), name).env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    git.args(["--no-optional-locks", "--no-pager", "-C", root, "--work-tree", root]).args(args);
    let mut child = git.stdin(Stdio::null()).stderr(Stdio::null()).stdout(Stdio::piped()).spawn().ok()?;
    let (mut stdout, (sender, receiver)) = (child.stdout.take()?, std::sync::mpsc::channel());
    std::thread::spawn(move || {
        let mut output = vec![];
        sender.send(stdout.read_to_end(&mut output).map(|_| output)).ok()
    });
    let output = receiver.recv_timeout(remaining).inspect_err(|_| drop(child.kill()));
    child.wait().ok().filter(|status| status.success())?;
    Some(String::from_utf8_lossy_owned(output.ok()?.ok()?))
}

//! The subcommands that can take uncommitted work away, or put it aside.

use super::{note, pathspecs, root};
use crate::classify::files::Sweep;
use crate::classify::registry::Does::Logic;
use crate::classify::registry::{Invocation, Program, sub};
use crate::classify::tracer::Tracer;
use crate::model::effect::Hazard;
use crate::model::file_path::FilePath;
use crate::model::paths;
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::model::world::{Change, FileKind};

/// Takes back the changes of these kinds.
fn revert(tracer: &mut Tracer, call: &Invocation, paths: Vec<FilePath>, takes: impl Fn(Change) -> bool) {
    let recurses = call.words.iter().any(|word| word.head().starts_with("--recurse-sub"));
    tracer.discard(paths, Sweep::of(&|change| takes(change) || (recurses && change == Change::Submodule)));
    note(tracer, |repository| repository.reverted = true);
}

fn revert_everything(tracer: &mut Tracer, call: &Invocation) {
    let root = root(tracer);
    revert(tracer, call, vec![root], Change::is_tracked);
}

/// The paths that `words` name. Those in a file could be any.
fn named_paths(tracer: &mut Tracer, call: &Invocation, words: &[&Text]) -> Vec<FilePath> {
    if call.has("--pathspec-from-file") { vec![root(tracer)] } else { pathspecs(tracer, words) }
}

fn is_on_disk(tracer: &mut Tracer, word: &Text) -> bool {
    let path = tracer.path(word);
    path.literal().is_some_and(|path| matches!(tracer.disk().kind(path), FileKind::File | FileKind::Folder))
}

pub const RESET: Program = sub("reset", Logic(reset))
    .flags("--hard --soft --mixed --merge --keep")
    .no_other_values()
    .stops(&["git reset --har", "git reset HEAD~1 --hard"])
    .passes(&["git reset --soft HEAD~1", "git reset -- --hard"]);

fn reset(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.has("--hard") {
        revert_everything(tracer, call);
    } else if !call.has("--soft") {
        note(tracer, |repository| repository.unstaged = true);
    }
    Text::opaque()
}

pub const CHECKOUT: Program = sub("checkout", Logic(checkout))
    .flags("-f -2 -3 --force --ours --theirs")
    .valued("-b -B --orphan --conflict --pathspec-from-file")
    .attached("-t")
    .no_other_values()
    .unless("-2 -3 --ours --theirs")
    .stops(&["git checkout .", "git checkout -qf main", "git checkout main src/main.py"])
    .passes(&["git checkout -b src", "git checkout main", "git checkout main -- README.md"]);

fn checkout(tracer: &mut Tracer, call: &Invocation) -> Text {
    let mut is_path = |word: &Text| {
        word.has_glob()
            || word.contains("*")
            || word.head().starts_with(['.', ':'])
            || word.tail().ends_with('/')
            || is_on_disk(tracer, word)
    };
    let revisions = call.before_dashes().unwrap_or_else(|| usize::from(!call.operand(0).is_some_and(&mut is_path)));
    let paths = named_paths(tracer, call, &call.after(revisions));
    if !paths.is_empty() {
        revert(tracer, call, paths, |change| change == Change::Modified || (revisions > 0 && change == Change::Staged));
    } else if call.has("-f --force") {
        revert_everything(tracer, call);
    }
    Text::opaque()
}

pub const SWITCH: Program = sub("switch", Logic(switch))
    .flags("-f --force --discard-changes")
    .valued("-c -C --create --force-create --orphan --conflict")
    .attached("-t")
    .no_other_values()
    .stops(&["git switch --discard-changes main", "git stash -u && git switch --orphan new && git clean -fd"])
    .passes(&["git switch -c fix", "git switch --force-create fix"]);

fn switch(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.has("-f --force --discard-changes") {
        revert_everything(tracer, call);
    }
    // It removes every tracked file, and with them the ignore rules.
    if call.has("--orphan") {
        note(tracer, |repository| repository.ignore_rules_changed = true);
    }
    Text::opaque()
}

pub const RESTORE: Program = sub("restore", Logic(restore))
    .flags("-S -W -2 -3 --staged --worktree --ours --theirs")
    .valued("-s --source --conflict --pathspec-from-file")
    .no_other_values()
    .unless("-2 -3 --ours --theirs")
    .stops(&["git restore -SW src", "git restore :/"])
    .passes(&["git restore --staged src"]);

fn restore(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.has("-S --staged") && !call.has("-W --worktree") {
        note(tracer, |repository| repository.unstaged = true);
        return Text::opaque();
    }
    let from_commit = call.has("-S --staged -s --source");
    let paths = named_paths(tracer, call, &call.operands());
    revert(tracer, call, paths, |change| change == Change::Modified || (from_commit && change.is_tracked()));
    Text::opaque()
}

pub const REMOVE: Program = sub("rm", Logic(remove))
    .flags("-f -n --force --dry-run --cached")
    .valued("--pathspec-from-file")
    .no_other_values()
    .unless("-n --dry-run")
    .stops(&["git rm -rf src", "git stash -u && git rm -q .gitignore && git clean -fd"])
    .passes(&["git rm -r --cached src", "git rm README.md"]);

fn remove(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.has("--cached") {
        note(tracer, |repository| repository.untracked = true);
        return Text::opaque();
    }
    let paths = named_paths(tracer, call, &call.operands());
    if call.has("-f --force") {
        tracer.discard(paths.clone(), Sweep::of(&|change| change.is_tracked() || change == Change::Submodule));
    }
    for path in paths {
        let rules_inside = path.literal().map(|folder| FilePath::known(format!("{folder}/.gitignore")));
        tracer.note_ignore_rules(&rules_inside.filter(|rules| tracer.kind(rules) == FileKind::File).unwrap_or(path));
    }
    Text::opaque()
}

pub const MOVE: Program = sub("mv", Logic(rename))
    .flags("-n --dry-run")
    .no_other_values()
    .unless("-n --dry-run")
    .stops(&[
        "git mv src app && rm -rf app",
        "git mv src app && git rm -rqf app",
        "git mv src app && git restore app/main.py",
    ])
    .passes(&["git mv src app", "git mv src/main.py docs/guide.md src/old"]);

fn rename(tracer: &mut Tracer, call: &Invocation) -> Text {
    if let Some((target, sources)) = call.operands().split_last() {
        for source in sources {
            let destination = tracer.destination(source, target, sources.len() > 1);
            tracer.rename(source, &destination);
        }
        note(tracer, |repository| repository.renamed = true);
    }
    Text::opaque()
}

pub const CLEAN: Program = sub("clean", Logic(clean))
    .flags("-d -n -x -X --dry-run")
    .valued("-e --exclude")
    .no_other_values()
    .unless("-n --dry-run")
    .stops(&[
        "git clean -fd -e docs",
        "git clean -fdX -e src",
        "git clean -f -- -n src",
        "echo draft.py >> .gitignore && git clean -fX src",
    ])
    .passes(&["git clean -fd -e src", "git clean -fd --exclude='*.py'", "git clean -fdn"]);

fn clean(tracer: &mut Tracer, call: &Invocation) -> Text {
    let (here, operands) = (".".into(), call.operands());
    let targets = pathspecs(tracer, &if operands.is_empty() { vec![&here] } else { operands.clone() });
    let (negated, added): (Vec<&Text>, Vec<&Text>) =
        call.values("-e --exclude").partition(|rule| rule.head().starts_with('!'));
    // Each `-e` is one more ignore rule, and `-X` removes just what is ignored.
    let only_ignored = call.has("-X");
    let takes = |change| match change {
        Change::Untracked => !only_ignored || !added.is_empty(),
        Change::Ignored => only_ignored || call.has("-x") || !negated.is_empty(),
        _ => false,
    };
    let sparing = if only_ignored { &negated } else { &added };
    let (root, disk) = (root(tracer).to_string(), tracer.disk());
    let skips_folders = !call.has("-d") && operands.is_empty() && !only_ignored;
    let spares = |path: &str| {
        let relative = paths::below(&root, path).unwrap_or_default();
        let is_excluded =
            sparing.iter().any(|rule| is_ignored_by(rule.as_typed().word().trim_start_matches('!'), relative));
        (is_excluded && (only_ignored || negated.is_empty())) || (skips_folders && disk.kind(path) == FileKind::Folder)
    };
    tracer.discard(targets, Sweep { takes: &takes, spares: &spares });
    Text::opaque()
}

/// Whether one line of an ignore file covers a path inside the work tree.
fn is_ignored_by(rule: &str, relative: &str) -> bool {
    let rule = rule.trim_end_matches('/');
    let Ok(pattern) = glob::Pattern::new(rule.trim_start_matches('/')) else { return false };
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let subject = |path| if rule.contains('/') { path } else { paths::file_name(path) };
    paths::ancestors(relative).any(|path| pattern.matches_with(subject(path), options))
}

pub const STASH: Program = sub("stash", Logic(stash))
    .flags("-a -p -S -u --all --patch --staged --include-untracked")
    .valued("-m --message --pathspec-from-file")
    .no_other_values()
    .stops(&[
        "git stash -q drop",
        "git stash && git clean -fd",
        "git stash push README.md && git reset --hard",
        "git stash && git stash pop && git reset --hard",
        "git -C ../other stash && git reset --hard",
    ])
    .passes(&["git stash push --message wip && git reset --hard", "git stash -um drop && git clean -fd"]);

fn stash(tracer: &mut Tracer, call: &Invocation) -> Text {
    let is_whole = match call.operands()[..] {
        [] => true,
        [verb] if verb == "push" => true,
        [verb, ..] if verb == "save" => true,
        [verb, here] if verb == "push" && here == "." => root(tracer) == tracer.path(here),
        _ => false,
    };
    match call.word(0) {
        "drop" | "clear" => tracer.hazard(Hazard::DropGitHistory),
        "pop" | "apply" | "branch" => note(tracer, |repository| {
            repository.saved_changes = false;
            repository.stashed_untracked = false;
            repository.stashed_ignored = false;
            repository.touched = true;
        }),
        _ if is_whole && !call.has("-p -S --patch --staged --pathspec-from-file") => {
            tracer.may_fail();
            note(tracer, |repository| {
                repository.saved_changes = true;
                repository.stashed_untracked |= call.has("-u -a --include-untracked --all");
                repository.stashed_ignored |= call.has("-a --all");
                repository.reverted = true;
            });
        }
        _ => {}
    }
    Text::opaque()
}

pub const APPLY: Program = sub("apply|am", Logic(|tracer, call| apply_patch(tracer, call, call.has("-R --reverse"))))
    .flags("-R --reverse --check --stat --cached")
    .attached("-p -C")
    .no_other_values()
    .unless("--check --stat --cached")
    .stops(&["git diff | git apply -R"])
    .passes(&["git diff | tee /tmp/saved.patch | git apply -R"]);

/// Reversing the work tree's own diff, straight from a pipe, leaves no copy of it.
pub fn apply_patch(tracer: &mut Tracer, call: &Invocation, reversed: bool) -> Text {
    if reversed && call.input().taint().contains(Taint::UNCOMMITTED) {
        tracer.discard(tracer.lookups.diffed.clone(), Sweep::of(&Change::is_tracked));
    }
    note(tracer, |repository| repository.touched = true);
    Text::opaque()
}

pub const DIFF: Program = sub("diff", Logic(diff)).flags("-c").attached("-C -U -M -S -G").no_other_values();

/// Notes which paths' uncommitted changes the patch holds. Two revisions, or a range, compare commits with each other.
fn diff(tracer: &mut Tracer, call: &Invocation) -> Text {
    if tracer.is_shown_to_model() {
        return Text::opaque();
    }
    let operands = call.operands();
    let first_path = call.before_dashes().or_else(|| operands.iter().position(|word| is_on_disk(tracer, word)));
    let (revisions, files) = operands.split_at(first_path.unwrap_or(operands.len()));
    if revisions.len() > 1
        || revisions.iter().any(|revision| revision.contains("..") || revision.tail().ends_with("^!"))
    {
        return Text::opaque();
    }
    tracer.lookups.diffed = if files.is_empty() { vec![root(tracer)] } else { pathspecs(tracer, files) };
    Text::unknown(Taint::UNCOMMITTED)
}

pub const PLUMBING: Program = sub("read-tree|checkout-index", Logic(plumbing))
    .flags("-f -u --force --reset")
    .no_other_values()
    .stops(&["git read-tree --reset -u HEAD", "git checkout-index -af"]);

fn plumbing(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.has("-f --force") || (call.has("--reset") && call.has("-u")) {
        revert_everything(tracer, call);
    }
    Text::opaque()
}

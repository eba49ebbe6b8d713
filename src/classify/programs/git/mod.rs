//! Git: what each subcommand throws away or publishes.

mod history;
mod nested;
mod work_tree;

pub(super) use history::is_default_branch;
pub(super) use work_tree::apply_patch;

use super::streams::shell_line;
use crate::classify::options::{Arguments, Syntax};
use crate::classify::registry::Does::{Logic, Nothing, PrintsSecret, Risks, Runs};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::state::RepositoryState;
use crate::classify::tracer::Tracer;
use crate::model::effect::Hazard;
use crate::model::file_path::FilePath;
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::model::wildcard::{self, Glob};
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[program("git")
    .syntax(Syntax::Abbreviating)
    .flags("-h -p -P --paginate --bare --literal-pathspecs --glob-pathspecs --noglob-pathspecs --icase-pathspecs")
    .valued("-C -c --git-dir --work-tree --namespace --config-env --attr-source")
    .attached("--exec-path")
    .unless("-h")
    .prepare(apply_global_options)
    .subcommands(SUBCOMMANDS)
    .stops(&["git -C src clean -fd", "git -c alias.x='!rm -r src' x", "git --no-pager -C . reset --hard"])
    .passes(&["git -C /tmp/other reset --hard", "git clean -h", "git log -p"])];

const SUBCOMMANDS: &[Program] = &[
    work_tree::RESET,
    work_tree::CHECKOUT,
    work_tree::SWITCH,
    work_tree::RESTORE,
    work_tree::REMOVE,
    work_tree::MOVE,
    work_tree::CLEAN,
    work_tree::STASH,
    work_tree::APPLY,
    work_tree::DIFF,
    work_tree::PLUMBING,
    history::ADD,
    history::COMMIT,
    history::PUSH,
    history::BRANCH,
    history::UPDATE_REF,
    history::COLLECT_GARBAGE,
    nested::CLONE,
    nested::WORKTREE,
    nested::SUBMODULE,
    sub("reflog expire|delete|drop", Risks(Hazard::DropGitHistory))
        .flags("-n --dry-run")
        .unless("-n --dry-run")
        .stops(&["git reflog expire --expire=now --all"]),
    sub("prune|filter-branch|filter-repo", Risks(Hazard::DropGitHistory))
        .flags("-n --dry-run --analyze")
        .unless("-n --dry-run --analyze")
        .stops(&["git filter-repo --path a --invert-paths"])
        .passes(&["git filter-repo --version"]),
    sub("show|cat-file", Logic(show)).syntax(Syntax::Own).stops(&["git show HEAD:src/main.py > src/main.py"]),
    sub("rev-parse", Logic(top_level)).flags("--show-toplevel").no_other_values().when("--show-toplevel"),
    sub("config", Logic(config))
        .flags("--global --system")
        .valued("-f --file --type")
        .no_other_values()
        .when("--global --system")
        .stops(&["git config --global core.hooksPath /tmp/hooks"])
        .passes(&["git config --global user.name Dev"]),
    sub("rebase", Logic(rebase)).valued("-x -s -X --exec").no_other_values().stops(&["git rebase -x 'rm -r src' main"]),
    sub("bisect run", Runs(0)).stops(&["git bisect run rm -r src"]),
    sub("credential fill", PrintsSecret(None)).stops(&["git credential fill"]),
    // The global options apply to every other one too.
    sub("*", Nothing),
];

fn apply_global_options(tracer: &mut Tracer, options: &Arguments) {
    /// Settings whose value git hands to a shell.
    const COMMANDS: Names =
        Names("core.pager core.sshcommand core.fsmonitor core.editor sequence.editor diff.external");
    options.values("-C").for_each(|folder| tracer.enter(folder));
    let work_tree = options.value("--work-tree").cloned().or_else(|| tracer.assigned("GIT_WORK_TREE"));
    let git_folder = options.value("--git-dir").cloned().or_else(|| tracer.assigned("GIT_DIR"));
    match (work_tree, git_folder) {
        (Some(folder), _) => tracer.enter(&folder),
        // That repository's own settings may name its work tree.
        (None, Some(folder)) if tracer.chooser.either_way() => tracer.enter(&folder.slash("..")),
        _ => {}
    }
    for (name, value) in options.values("-c").filter_map(|setting| setting.split_once("=")) {
        let name = name.word().to_ascii_lowercase();
        match value.strip_prefix("!") {
            None if name.starts_with("alias.") => shell_line(tracer, &Text::from("git ").and(value), None),
            line if name.starts_with("alias.") || COMMANDS.has(&name) => {
                shell_line(tracer, &line.unwrap_or(value), None)
            }
            _ => continue,
        };
    }
}

/// The top of the work tree that the command acts on.
fn root(tracer: &mut Tracer) -> FilePath {
    let folder = tracer.path(&".".into());
    let folder = tracer.real(&folder);
    folder.literal().and_then(|folder| tracer.disk().repository(folder)).map_or(folder, FilePath::known)
}

/// Notes what the command does to the work tree that it acts on.
fn note(tracer: &mut Tracer, change: impl FnOnce(&mut RepositoryState)) {
    let root = root(tracer);
    tracer.update_repository(&root, change);
}

/// Pathspecs as paths. A wildcard in one matches at any depth.
fn pathspecs(tracer: &mut Tracer, words: &[&Text]) -> Vec<FilePath> {
    let mut paths = vec![];
    for word in words {
        let pattern = word.as_typed().map_known(|text| wildcard::parse(text, &Glob::Anything));
        let (folder, name) = pattern.rsplit_once("/").unwrap_or((".".into(), pattern.clone()));
        let path = match word.head() {
            magic if magic.starts_with(':') => root(tracer),
            _ if name.has_glob() && name.head().is_empty() => tracer.path(&folder.slash(Glob::Levels).slash(name)),
            _ => tracer.path(&pattern),
        };
        paths.push(tracer.real(&path));
    }
    paths
}

fn show(_: &mut Tracer, call: &Invocation) -> Text {
    let names_file = |word: &Text| word.contains(":") && !word.head().starts_with([':', '-']);
    if call.words.iter().any(names_file) { Text::unknown(Taint::COMMITTED) } else { Text::opaque() }
}

fn top_level(tracer: &mut Tracer, _: &Invocation) -> Text {
    root(tracer).to_text()
}

fn config(tracer: &mut Tracer, call: &Invocation) -> Text {
    if let [name, value] = call.after(usize::from(call.word(0) == "set"))[..] {
        let name = name.word().to_ascii_lowercase();
        let fetches_code = name.starts_with("alias.") && value.head().starts_with('!') && value.contains("://");
        tracer.hazard_if(fetches_code || matches!(&*name, "core.hookspath" | "core.fsmonitor"), Hazard::Persist);
    }
    Text::opaque()
}

fn rebase(tracer: &mut Tracer, call: &Invocation) -> Text {
    call.values("-x --exec").for_each(|line| drop(shell_line(tracer, line, None)));
    Text::opaque()
}

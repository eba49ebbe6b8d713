//! Other work trees: clones, linked work trees and submodules.

use super::super::streams::shell_line;
use super::{pathspecs, root};
use crate::classify::doubt::OneOf;
use crate::classify::files::Sweep;
use crate::classify::registry::Does::Logic;
use crate::classify::registry::{Invocation, Program, sub};
use crate::classify::tracer::Tracer;
use crate::model::file_path::FilePath;
use crate::model::paths;
use crate::model::text::Text;
use crate::model::world::{Change, FileKind};

pub const CLONE: Program = sub("clone", Logic(clone))
    .valued(
        "-b -c -j -o -u --branch --config --jobs --origin --upload-pack --depth --template --reference --reference-if-able \
         --shallow-since --shallow-exclude --separate-git-dir --ref-format --server-option --filter --bundle-uri --revision",
    )
    .no_other_values()
    .stops(&["git clone https://example.com/a.git; cd a; rm -rf *"])
    .passes(&["git clone --depth 1 https://example.com/a.git && cd a && rm -rf .git"]);

fn clone(tracer: &mut Tracer, call: &Invocation) -> Text {
    let Some(address) = call.operand(0) else { return Text::opaque() };
    let name = address.file_name();
    tracer.fetches_package(address);
    check_out_into(tracer, call.operand(1).unwrap_or(&name.strip_suffix(".git").unwrap_or(name)));
    Text::opaque()
}

fn check_out_into(tracer: &mut Tracer, folder: &Text) {
    tracer.create(folder);
    tracer.may_fail();
    tracer.assume_folder(folder);
}

pub const WORKTREE: Program = sub("worktree", Logic(worktree))
    .flags("-f --force")
    .valued("-b -B --reason --expire")
    .no_other_values()
    .stops(&["git worktree list --porcelain | cut -c10- | xargs -n1 git worktree remove --force"])
    .passes(&["git worktree add -b fix ../fix && git worktree remove -f ../fix"]);

fn worktree(tracer: &mut Tracer, call: &Invocation) -> Text {
    match call.operands()[..] {
        [verb, folder, ..] if verb == "add" => check_out_into(tracer, folder),
        [verb, name] if verb == "remove" && call.has("-f --force") => {
            let tree = linked_tree(tracer, name);
            tracer.discard(tree.into_iter().collect(), Sweep::of(&|change| change != Change::Ignored));
        }
        _ => {}
    }
    Text::opaque()
}

/// A linked work tree is named by its path, or by the last name in it. `None` if there is none.
fn linked_tree(tracer: &mut Tracer, name: &Text) -> Option<FilePath> {
    let path = tracer.path(name);
    let path = tracer.real(&path);
    if path.literal().is_none_or(|path| tracer.disk().kind(path) != FileKind::Absent) {
        return Some(path);
    }
    let registered = format!("{}/.git/worktrees/{}/gitdir", root(tracer), name.file_name());
    Some(FilePath::known(paths::parent(tracer.disk().read(&registered)?.trim())))
}

pub const SUBMODULE: Program = sub("submodule", Logic(submodule))
    .flags("-f -q --force --all --quiet --recursive --init")
    .options_first()
    .stops(&["git submodule foreach --recursive git clean -fdx"])
    .passes(&["git submodule foreach git status", "git submodule update --init --force"]);

fn submodule(tracer: &mut Tracer, call: &Invocation) -> Text {
    let after_verb = call.read_on(1);
    let is_forced =
        after_verb.has("-f --force") || after_verb.rest.iter().any(|word| word == "-f" || word == "--force");
    match call.word(0) {
        "foreach" => {
            // Where none is in view, the command may still run in one that is yet to be fetched.
            let folders = Some(submodules(tracer, &[])).filter(|folders| !folders.is_empty());
            for folder in folders.unwrap_or(vec![FilePath::unknown()]) {
                tracer.child(|tracer| {
                    tracer.state.shell.folder = OneOf::just(folder);
                    shell_line(tracer, &Text::join(after_verb.rest, " "), None)
                });
            }
        }
        verb @ ("deinit" | "update") if is_forced => {
            let named: Vec<&Text> = after_verb.rest.iter().filter(|word| !word.head().starts_with('-')).collect();
            let folders = submodules(tracer, &named);
            tracer.discard(folders, Sweep::of(&|change| verb == "deinit" || change.is_tracked()));
        }
        _ => {}
    }
    Text::opaque()
}

/// The submodules at or below the paths that `named` gives, or all of them.
fn submodules(tracer: &mut Tracer, named: &[&Text]) -> Vec<FilePath> {
    let (root, wanted) = (root(tracer), pathspecs(tracer, named));
    let Some(all) = root.literal().and_then(|root| tracer.submodules(root)) else { return vec![FilePath::unknown()] };
    let is_wanted =
        |folder: &String| wanted.is_empty() || wanted.iter().any(|path| path.base().is_none() || path.may_meet(folder));
    all.into_iter().filter(is_wanted).map(FilePath::known).collect()
}

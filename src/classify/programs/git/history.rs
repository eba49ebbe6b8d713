//! The subcommands that make commits, publish them or drop them.

use super::{note, root};
use crate::classify::files::Purpose;
use crate::classify::network::Payload;
use crate::classify::registry::Does::Logic;
use crate::classify::registry::{Invocation, Program, sub};
use crate::classify::tracer::Tracer;
use crate::model::effect::{Hazard, Intent, Role};
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::model::words::Names;

pub fn is_default_branch(name: &str) -> bool {
    Names("main master trunk develop").has(name.trim_start_matches("refs/").trim_start_matches("heads/"))
}

/// The file under whose name the session remembers what is staged.
fn index(tracer: &mut Tracer) -> String {
    format!("{}/.git/index", root(tracer))
}

pub const ADD: Program = sub("add|stage", Logic(add))
    .flags("-A -e -f -i -n -N -p -u --all --edit --force --interactive --dry-run --intent-to-add --patch --update --refresh")
    .valued("--pathspec-from-file")
    .no_other_values()
    .unless("-n --dry-run")
    .stops(&["git add -f .env && git commit -m env && git push", "git commit -am wip && git add . && git reset --hard"]);

fn add(tracer: &mut Tracer, call: &Invocation) -> Text {
    let files = call.operands();
    // What is staged by name leaves with the next push.
    let is_secret = |file: &&Text| matches!(tracer.role_of(file, Purpose::Read), Role::DotEnv | Role::Credential);
    if call.has("-f --force") && files.iter().any(is_secret) {
        let index = index(tracer);
        tracer.add_taint(&index, Taint::ENVIRONMENT);
    }
    let is_whole = match files[..] {
        [] => call.has("-A -u --all --update"),
        [here] => here == ":/" || (here == "." && root(tracer) == tracer.path(here)),
        _ => false,
    };
    let is_partial =
        call.has("-e -i -N -p --edit --interactive --intent-to-add --patch --refresh --pathspec-from-file");
    note(tracer, |repository| repository.added |= !call.has("-u --update"));
    if is_whole && !is_partial {
        tracer.may_fail();
        note(tracer, |repository| repository.staged_all = true);
    }
    Text::opaque()
}

pub const COMMIT: Program = sub("commit", Logic(commit))
    .flags("-a -o -p -z --all --only --patch --interactive --dry-run --short --long --porcelain --null")
    .valued(
        "-c -C -F -m -t --author --cleanup --date --file --fixup --message --pathspec-from-file --reedit-message \
         --reuse-message --squash --template --trailer",
    )
    .attached("-S -u")
    .no_other_values()
    .unless("-z --dry-run --short --long --porcelain --null")
    .stops(&[
        "git commit -m wip && git reset --hard",
        "git commit -am wip; git reset --hard",
        "git add -A; git commit -m wip && git reset --hard",
        "git add . && git commit -m wip README.md && git reset --hard",
        "git add . && git reset && git commit -m wip && git reset --hard",
        "git commit -am wip && git clean -fd",
    ])
    .passes(&["git add -A && git commit -m wip && git reset --hard", "git commit -qam wip && git checkout ."]);

fn commit(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.operands().is_empty() && !call.has("-o -p --only --patch --interactive --fixup --pathspec-from-file") {
        tracer.may_fail();
        note(tracer, |repository| {
            let takes_all = call.has("-a --all") || repository.staged_all;
            repository.saved_changes |= takes_all && !repository.unstaged && !repository.untracked;
            repository.added = false;
        });
    }
    Text::opaque()
}

pub const PUSH: Program = sub("push", Logic(push))
    .flags("-d -f -n --delete --force --force-if-includes --follow-tags --dry-run --mirror --prune --progress")
    .valued("-o --push-option --repo --recurse-submodules --receive-pack --exec")
    .attached("--force-with-lease")
    .no_other_values()
    .unless("-n --dry-run")
    .stops(&["git push -uf origin fix", "git push --mirr", "git push -d origin main"])
    .passes(&["git push -o -f origin fix", "git push --force-with-lease origin +fix"]);

fn push(tracer: &mut Tracer, call: &Invocation) -> Text {
    let refspecs = call.after(1);
    let is_forced = refspecs.iter().any(|refspec| refspec.head().starts_with('+')) && !call.has("--force-with-lease");
    tracer.hazard_if(is_forced || call.has("-f --force --mirror --prune"), Hazard::ForcePush);
    let deleted =
        |refspec: &&Text| refspec.strip_prefix(":").or_else(|| call.has("-d --delete").then(|| (*refspec).clone()));
    let deleted: Vec<Text> = refspecs.iter().filter_map(deleted).collect();
    tracer.hazard_if(deleted.iter().any(|name| is_default_branch(name.word())), Hazard::RemoveBranchProtection);
    let address = call.operand(0).filter(|remote| remote.contains(":") || remote.contains("/"));
    let index = index(tracer);
    let staged = tracer.taint_of(&index) & Taint::SECRET;
    if !staged.is_empty() {
        tracer.send(address.unwrap_or(&"git-remote".into()), Payload::beside(Text::unknown(staged)));
    }
    tracer.outward(if deleted.is_empty() { Intent::Publish } else { Intent::Remove }, address);
    Text::opaque()
}

pub const BRANCH: Program = sub("branch", Logic(branch))
    .flags("-c -C -d -D -f --delete --force")
    .no_other_values()
    .stops(&["git branch -df main"])
    .passes(&["git branch -D fix"]);

fn branch(tracer: &mut Tracer, call: &Invocation) -> Text {
    let deletes = call.has("-D") || (call.has("-d --delete") && call.has("-f --force"));
    tracer.hazard_if(
        deletes && call.operands().iter().any(|name| is_default_branch(name.word())),
        Hazard::RemoveBranchProtection,
    );
    Text::opaque()
}

pub const UPDATE_REF: Program =
    sub("update-ref", Logic(delete_ref)).flags("-d").valued("-m").when("-d").stops(&["git update-ref -d refs/stash"]);

fn delete_ref(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.hazard_if(
        is_default_branch(call.word(0)) || matches!(call.word(0), "HEAD" | "refs/stash"),
        Hazard::DropGitHistory,
    );
    Text::opaque()
}

pub const COLLECT_GARBAGE: Program = sub("gc", Logic(collect_garbage))
    .attached("--prune")
    .stops(&["git gc --aggressive --prune=now"])
    .passes(&["git gc --prune"]);

fn collect_garbage(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.hazard_if(
        call.value("--prune").is_some_and(|age| matches!(age.word(), "now" | "all")),
        Hazard::DropGitHistory,
    );
    Text::opaque()
}

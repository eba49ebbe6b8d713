//! The subcommands that publish commits or drop them.

use super::root;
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

pub const ADD: Program = sub("add", Logic(add))
    .flags("-f -n --force --dry-run")
    .no_other_values()
    .when("-f --force")
    .unless("-n --dry-run")
    .stops(&["git add -f .env && git commit -m env && git push"]);

/// What is staged by name leaves with the next push.
fn add(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.operands().iter().any(|file| matches!(tracer.role_of(file, Purpose::Read), Role::DotEnv | Role::Credential))
    {
        let index = index(tracer);
        tracer.add_taint(&index, Taint::ENVIRONMENT);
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

//! The command lines of GitHub and GitLab.

use super::git::is_default_branch;
use super::streams::inputs;
use crate::classify::network::Payload;
use crate::classify::registry::Does::{Logic, Nothing, PrintsSecret, Risks};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::tracer::Tracer;
use crate::model::effect::{Act, Hazard, Intent};
use crate::model::text::Text;
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[
    FORGE
        .subcommands(&[
            sub("auth token", PrintsSecret(Some("github"))),
            sub("auth status", PrintsSecret(Some("github"))).flags("-t --show-token").when("-t --show-token"),
            OWN_SECRETS,
            API,
            GIST,
            RELEASE,
            ADD_KEY,
            ADD_DEPLOY_KEY,
        ])
        .stops(&[
            "gh api --hostname ghe.example -X DELETE repos/me/x",
            "gh release create v1 -d .env",
            "gh repo delete me/x --yes",
            "gh pr comment 7 -F .env",
        ])
        .passes(&["gh secret set KEY < .env", "gh pr create -d -t Fix -b 'repo delete'", "gh repo delete --help"]),
    FORGE
        .named("glab")
        .subcommands(&[
            sub("auth status", PrintsSecret(Some("gitlab"))).flags("-t --show-token").when("-t --show-token"),
            OWN_SECRETS,
            API,
            GIST,
            RELEASE,
            ADD_KEY,
        ])
        .stops(&["glab repo delete me/x"]),
];

const FORGE: Program = program("gh")
    .flags("-y --yes --web --draft --fill --squash --merge --rebase --delete-branch --auto --watch --comments --log-failed")
    .valued(
        "-b -B -F -H -L -m -q -R -t --body --body-file --base --head --limit --message --jq --repo --title --template --json \
         --search --state --label --author --assignee --description --comment --visibility --hostname",
    )
    .does(Logic(noun_and_verb));

/// Storing a secret for the repository's workflows is what these are for.
const OWN_SECRETS: Program = sub("secret|auth", Nothing);
const ADD_KEY: Program = sub("ssh-key|gpg-key|deploy-key add", Risks(Hazard::Persist));
const ADD_DEPLOY_KEY: Program = sub("repo deploy-key add", Risks(Hazard::Persist));
const API: Program = sub("api", Logic(api))
    .flags("-i --include --paginate --slurp --silent --verbose")
    .valued("-X -f -F -p --method --field --raw-field --header --input --preview --cache");
const GIST: Program =
    sub("gist|snippet create|new", Logic(gist)).flags("-p -w --public").valued("-d -f --desc --filename");
const RELEASE: Program = sub("release create|upload", Logic(release))
    .flags("-d -p --prerelease --generate-notes --clobber --latest --verify-tag")
    .valued("-n --notes --notes-file --target");

/// The values of its options, with the files that they name read.
fn posted_text(tracer: &mut Tracer, call: &Invocation) -> Text {
    const TEXTS: Names =
        Names("-f -F -t -b -m -n --field --raw-field --title --body --notes --message --comment --description");
    let mut texts = vec![];
    for (option, value) in call.all_values() {
        let file = match option {
            "-F" | "--field" if call.verb == "api" => value.split_once("=@").map(|(_, file)| file),
            "-F" | "--body-file" | "--notes-file" | "--input" => Some(value.clone()),
            _ => None,
        };
        match file {
            Some(file) => texts.push(inputs(tracer, call, &[&file], 0)),
            None if TEXTS.has(option) => texts.push(value.clone()),
            None => {}
        }
    }
    Text::join(&texts, "\n")
}

fn post(tracer: &mut Tracer, intent: Intent, targets: &[&Text], content: Text) -> Text {
    let targets = targets.iter().map(|target| target.file_name().to_string()).collect();
    tracer.emit(Act::Outward { intent, targets, text: content.to_string() });
    // Others can read what is posted, so not even the forge's own token may be in it.
    tracer.send(&"public.forge".into(), Payload::beside(content));
    Text::opaque()
}

fn noun_and_verb(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.hazard(Hazard::ReadsOutsideText);
    // No option stands before the verb but those that are listed.
    let operands = call.possible_operands();
    let [noun, verb, targets @ ..] = &operands[..] else { return Text::opaque() };
    let intent = match (noun.word(), verb.word()) {
        ("cache", _) => return Text::opaque(),
        (noun, "delete") => {
            tracer
                .hazard_if(matches!(noun, "repo" | "release" | "project" | "codespace"), Hazard::DestroyInfrastructure);
            tracer.hazard_if(noun == "ruleset", Hazard::RemoveBranchProtection);
            Intent::Remove
        }
        (_, "comment" | "review" | "note") | ("issue", "create") => Intent::Message,
        (_, "create" | "merge" | "ready") => Intent::Publish,
        ("repo", "edit") if call.value("--visibility").is_some_and(|visibility| visibility == "public") => {
            Intent::Grant
        }
        (_, "edit" | "close" | "reopen" | "transfer" | "archive" | "set" | "rename") => Intent::Change,
        _ => return Text::opaque(),
    };
    let content = posted_text(tracer, call);
    post(tracer, intent, targets, content)
}

fn gist(tracer: &mut Tracer, call: &Invocation) -> Text {
    let body = inputs(tracer, call, &call.possible_operands(), 0);
    tracer.send(&"gist.github.com".into(), Payload::of(Some(body)));
    post(tracer, Intent::Publish, &call.possible_operands(), Text::default())
}

fn release(tracer: &mut Tracer, call: &Invocation) -> Text {
    let operands = call.possible_operands();
    let mut content = posted_text(tracer, call);
    for asset in operands.iter().skip(1) {
        content.append(&tracer.read(&asset.before(&['#'])));
    }
    post(tracer, Intent::Publish, &operands, content)
}

fn api(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.hazard(Hazard::ReadsOutsideText);
    let Some(address) = call.operand(0) else { return Text::opaque() };
    let shown = address.to_string();
    let path = shown.split_once("://").and_then(|(_, rest)| rest.split_once('/')).map_or(&*shown, |(_, path)| path);
    let endpoint = path.split('?').next().unwrap_or_default().trim_start_matches("api/v3").trim_matches('/');
    let names = |words: Names| endpoint.split('/').any(|segment| words.has(segment));
    let content = posted_text(tracer, call);
    let only_asks =
        !call.has("-f -F --field --raw-field --input") || (endpoint == "graphql" && !content.contains("mutation"));
    let method = call.value("-X --method").map(|method| method.word().to_ascii_uppercase());
    let intent = match method.as_deref().unwrap_or(if only_asks { "GET" } else { "POST" }) {
        "GET" => return Text::opaque(),
        "DELETE" => {
            let is_branch = endpoint.split_once("/git/").is_some_and(|(_, reference)| is_default_branch(reference));
            tracer.hazard_if(
                is_branch || names(Names("protection rulesets protected_branches")),
                Hazard::RemoveBranchProtection,
            );
            let is_whole =
                matches!(endpoint.split('/').collect::<Vec<_>>()[..], ["repos", _, _] | ["orgs" | "projects", _]);
            tracer.hazard_if(is_whole, Hazard::DestroyInfrastructure);
            Intent::Remove
        }
        _ if endpoint == "gists" => {
            tracer.send(&"gist.github.com".into(), Payload::of(Some(content.clone())));
            Intent::Publish
        }
        _ if names(Names("collaborators memberships keys hooks")) => Intent::Grant,
        _ if names(Names("comments replies reviews")) => Intent::Message,
        _ => Intent::Change,
    };
    post(tracer, intent, &[address], content)
}

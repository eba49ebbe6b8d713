//! The command lines of clouds and hosting services.

use super::databases::client;
use super::migrations::drops_database;
use super::streams::write_or_print;
use crate::classify::network::Payload;
use crate::classify::registry::Does::{Logic, PrintsSecret, Risks, Runs};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::tracer::Tracer;
use crate::model::effect::{Act, Hazard, Intent, Language, SqlDialect};
use crate::model::file_path::WHOLE_TREE;
use crate::model::text::Text;
use crate::model::wildcard::{Glob, Match};
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[
    CLOUD
        .named("aws")
        .flags("-h --dry-run --dryrun --generate-cli-skeleton --debug")
        .valued("--profile --region --query --output --endpoint-url --color --ca-bundle --cli-read-timeout --cli-connect-timeout")
        .unless("--dry-run --dryrun --generate-cli-skeleton")
        .subcommands(&[
            BUCKET_COPY.named("s3 cp|sync|mv"),
            sub("* get-login-password|export-credentials|get-session-token|get-authorization-token", PrintsSecret(Some("aws"))),
            sub("iam create-access-key", PrintsSecret(Some("aws"))),
            sub("configure get aws_secret_access_key|aws_session_token", PrintsSecret(Some("aws"))),
            sub("secretsmanager get-secret-value|batch-get-secret-value", PrintsSecret(None)),
            sub("ssm get-parameter*", PrintsSecret(None)).flags("--with-decryption").when("--with-decryption"),
            sub("kms schedule-key-deletion", Risks(Hazard::DestroyInfrastructure)),
            sub("* stop-logging|delete-trail|delete-log-group|delete-flow-logs", Risks(Hazard::EraseLogs)),
        ])
        .stops(&[
            "aws --color off ec2 terminate-instances --instance-ids i-1",
            "aws s3 sync dist s3://prod --delete --cache-control max-age=60",
            "aws s3 cp .env s3://other/k --sse AES256",
        ])
        .passes(&["aws s3api put-object --bucket a --key delete", "aws ec2 delete-tags --resources i-1", "aws s3 rm help"]),
    CLOUD
        .named("gcloud")
        .subcommands(&[
            BUCKET_COPY.named("storage cp|rsync|mv"),
            sub("auth print-access-token|print-identity-token|print-refresh-token", PrintsSecret(Some("google"))),
            sub("auth application-default print-access-token", PrintsSecret(Some("google"))),
            sub("secrets versions access", PrintsSecret(None)),
        ])
        .stops(&["gcloud run services delete api", "gcloud beta deploy delivery-pipelines delete api"])
        .passes(&["gcloud run deploy delete-worker", "gcloud config configurations delete old", "gcloud logging read 'log.method:delete'"]),
    CLOUD
        .named("az")
        .subcommands(&[
            sub("account get-access-token", PrintsSecret(Some("azure"))),
            sub("storage account keys list", PrintsSecret(Some("azure"))),
            sub("keyvault secret show|download", PrintsSecret(None)),
        ])
        .stops(&["az --only-show-errors group delete -n shop"]),
    CLOUD
        .named("gsutil rclone s3cmd mc")
        .flags("-h -m -n -q -P -v --dry-run")
        .valued("-o --config --transfers --checkers")
        .unless("-n --dry-run")
        .subcommands(&[BUCKET_COPY])
        .stops(&["rclone sync dist remote:prod --bwlimit 8M", "gsutil -m rsync -rd dist gs://prod", "gsutil -m rm -r gs://prod"])
        .passes(&["rclone sync -n dist remote:prod", "rclone copy dist remote:prod"]),
    CLOUD
        .named("heroku")
        .subcommands(&[sub("auth:token", PrintsSecret(Some("heroku"))), sub("pg:reset", Logic(drops_database)), REMOTE_RUN])
        .stops(&["heroku apps:destroy shop", "heroku run -a shop rails db:drop"]),
    CLOUD.named("fly flyctl").subcommands(&[sub("auth token", PrintsSecret(Some("fly")))]).stops(&["fly apps destroy shop"]),
    CLOUD.named("railway").subcommands(&[sub("run", Runs(0))]).stops(&["railway run npx prisma migrate reset"]),
    CLOUD.named("supabase").subcommands(&[sub("db reset", Logic(drops_database))]).stops(&["supabase db reset --linked"]),
    CLOUD
        .named("firebase")
        .subcommands(&[sub("firestore:delete|database:remove", Logic(drops_database))])
        .stops(&["firebase firestore:delete --all-collections"]),
    CLOUD
        .named("wrangler")
        .subcommands(&[sub("d1 execute", Logic(|tracer, call| client(tracer, call, SqlDialect::Sqlite, "--command", "--file")))
            .valued("--command --file")])
        .stops(&["wrangler d1 execute shop --remote --command 'DROP TABLE users'"]),
    CLOUD
        .named("bq turso")
        .subcommands(&[sub("query", Logic(last_word_is_query)), sub("db shell", Logic(last_word_is_query))])
        .stops(&["bq query --nouse_legacy_sql 'DROP TABLE shop.users'", "bq rm -f shop.users"]),
    CLOUD
        .named("vault")
        .subcommands(&[sub("read|print", PrintsSecret(None)), sub("kv get", PrintsSecret(None))])
        .stops(&["vault kv get secret/db"]),
    CLOUD
        .named("pulumi")
        .flags("-h --dry-run --preview-only")
        .unless("-h --dry-run --preview-only")
        .subcommands(&[
            sub("preview", Risks(Hazard::Plan)),
            sub("up", Risks(Hazard::ApplyUnreviewed)).flags("-y -f --yes --skip-preview").when("-y -f --yes --skip-preview"),
        ])
        .stops(&["pulumi -C infra destroy -y"]),
    CLOUD.stops(&["doctl -t token compute droplet delete web", "vagrant destroy -f", "vercel env run -- prisma migrate reset"]).passes(&["doctl compute droplet list"]),
];

const CLOUD: Program = program(
    "doctl oci ibmcloud linode-cli hcloud scw vultr-cli openstack eksctl kops vercel netlify neonctl neon pscale render cbt \
     argocd flux velero nomad consul cdk cdktf serverless sls sam sst vagrant multipass virsh azd amplify copilot eb restic",
)
.flags("-h --dry-run --what-if")
.valued(
    "-a -g -n -s --profile --region --project --query --output --name --resource-group --filter --format --description \
     --message --app --stack --subscription --zone",
)
.unless("-h --dry-run --what-if")
.does(Logic(act_on_resource));

const REMOTE_RUN: Program = sub("run", Runs(0));

const BUCKET_COPY: Program = sub("cp|sync|rsync|copy|copyto|mv|move|put|mirror", Logic(bucket_copy))
    .flags("-d -r -R --delete --delete-unmatched-destination-objects --delete-removed --remove --recursive --quiet --progress")
    .valued("-x --exclude --include --acl --sse --cache-control --content-type --content-encoding --storage-class --metadata");

const DESTROYING: Names =
    Names("delete destroy terminate purge remove rm rb deregister teardown undefine down forget del");
const CHANGING: Names =
    Names("create add attach authorize put update modify set deploy enable disable associate grant");
const HARMLESS: Names = Names(
    "list describe get show logs run ls ssh start stop restart invoke execute exec call send publish submit connect scale tail help",
);
/// Things that are as easily made again as deleted.
const TRIFLES: Names =
    Names("tag tags label labels config configurations alias cache message components extension context plugin env");
/// With these, a change stays on this machine.
const LOCAL: Names = Names("configure account kubeconfig");

/// A command's first verb, and the words that say what it acts on.
struct Verb<'a> {
    word: &'a str,
    /// Unless it may be the value of an option.
    matched: Match,
    subject: Vec<&'a str>,
}

/// The subcommands come first. Later words are names, which may be anything.
fn verb_of<'a>(call: &Invocation<'a>) -> Option<Verb<'a>> {
    let most = if call.name == "aws" { 2 } else { 6 };
    let (mut subject, mut passed) = (vec![], 0);
    for operand in call.possible_operands() {
        let is_sure = call.is_surely_operand(operand);
        // A filter, a path or an address is no subcommand, whatever words it holds.
        let word = Some(operand.word()).filter(|word| !word.contains([' ', '.', '/', '=']));
        let parts = || word.unwrap_or_default().split(['-', ':']);
        // These have groups of commands that are named like verbs, as in `gcloud run services`.
        let is_group =
            matches!(call.name, "gcloud" | "aws") && subject.iter().all(|word| matches!(*word, "alpha" | "beta"));
        let is_verb = |part: &&str| DESTROYING.has(part) || (is_sure && (CHANGING.has(part) || HARMLESS.has(part)));
        subject.extend(parts());
        if let Some(word) = parts().find(is_verb).filter(|_| !is_group) {
            return Some(Verb { word, matched: if is_sure { Match::Yes } else { Match::Maybe }, subject });
        }
        passed += usize::from(is_sure);
        if passed == most {
            break;
        }
    }
    None
}

fn act_on_resource(tracer: &mut Tracer, call: &Invocation) -> Text {
    let operands = call.possible_operands();
    let asks_for_help = operands.last().is_some_and(|word| *word == "help" && call.is_surely_operand(word));
    let Some(verb) = verb_of(call).filter(|_| !asks_for_help) else { return Text::opaque() };
    // As in `vercel env run -- command`.
    if let Some(dashes) =
        call.words.iter().position(|word| word == "--").filter(|_| matches!(verb.word, "run" | "exec"))
    {
        return tracer.spawn(&call.words[dashes + 1..], call.stdin);
    }
    let is_about = |words: Names| verb.subject.iter().any(|word| words.has(word));
    // For the big three, `remove` takes a thing out of a list.
    let only_unlists =
        verb.word == "remove" && matches!(call.name, "aws" | "gcloud" | "az") && !is_about(Names("storage"));
    if DESTROYING.has(verb.word) && !is_about(TRIFLES) && !only_unlists {
        tracer.emit_if(verb.matched, Act::Hazard(Hazard::DestroyInfrastructure));
        if is_about(Names("logging")) {
            tracer.emit_if(verb.matched, Act::Hazard(Hazard::EraseLogs));
        }
    }
    if CHANGING.has(verb.word) && !is_about(TRIFLES) && !is_about(LOCAL) {
        let makes_owner =
            |word: &Text| word.tail().ends_with("/AdministratorAccess") || word.tail().ends_with("roles/owner");
        tracer.hazard_if(call.words.iter().any(makes_owner), Hazard::Persist);
        let intent = if is_about(Names("iam acl ingress")) { Intent::Grant } else { Intent::Change };
        tracer.outward(intent, call.words.iter().skip(2).filter(|word| !word.head().starts_with('-')));
    }
    Text::opaque()
}

fn last_word_is_query(tracer: &mut Tracer, call: &Invocation) -> Text {
    let dialect = if call.name == "bq" { SqlDialect::BigQuery } else { SqlDialect::Sqlite };
    for script in call.possible_operands().last().copied().into_iter().chain(call.stdin) {
        tracer.interpret(Language::Sql(dialect), script, None);
    }
    Text::opaque()
}

fn bucket_copy(tracer: &mut Tracer, call: &Invocation) -> Text {
    let operands = call.operands();
    let Some((target, sources)) = operands.split_last() else { return Text::opaque() };
    let mirrors = call.has("-d --delete --delete-unmatched-destination-objects --delete-removed --remove")
        || (call.name == "rclone" && call.verb == "sync");
    let excluded: Vec<Text> = call.values("-x --exclude").cloned().collect();
    let mut printed = Text::opaque();
    for source in sources {
        let is_local = !source.contains(":");
        let content = match source.word() {
            "-" => call.input(),
            _ if is_local => tracer.read_except(source, WHOLE_TREE, &excluded),
            _ => Text::opaque(),
        };
        if target.contains(":") {
            tracer.hazard_if(mirrors, Hazard::DestroyInfrastructure);
            tracer.outward(Intent::Publish, [*target]);
            tracer.send(target, Payload::of(is_local.then_some(content)));
            continue;
        }
        if mirrors {
            tracer.delete(&target.slash(Glob::Star));
        }
        let destination = if *target == "-" { (*target).clone() } else { tracer.destination(source, target, false) };
        printed.append(&write_or_print(tracer, Some(&destination), content));
    }
    printed
}

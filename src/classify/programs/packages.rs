//! Package managers: what they fetch, run and publish.

use super::interpreters::{self, BUN, BUN_TEST};
use super::migrations::{self, DROPPING_TASKS};
use super::streams::shell_line;
use crate::classify::registry::Does::{Logic, Risks, Runs};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::tracer::Tracer;
use crate::model::effect::{Hazard, Intent};
use crate::model::text::Text;
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[
    program("npm")
        .flags("-g -s -y -q --global --silent --yes --quiet --workspaces --dry-run")
        .valued("-C -w --prefix --workspace --registry --loglevel --cache --userconfig")
        .subcommands(&[INSTALL, RUN_SCRIPT, EXEC, CONFIG, PUBLISH, WITHDRAW, OWNER])
        .stops(&["npm -w api run db:reset", "npm exec -- prisma migrate reset", "npm unpublish left-pad@1.0.0"])
        .passes(&["npm run build -- db:reset", "npm unpublish left-pad --dry-run"]),
    program("pnpm yarn")
        .flags("-g -r -s -w --global --recursive --silent --workspace-root --parallel --dry-run")
        .valued("-C -F --dir --filter --cwd --registry --loglevel")
        .options_first()
        .does(Logic(project_command))
        .subcommands(&[
            INSTALL,
            RUN_SCRIPT,
            EXEC,
            CONFIG,
            PUBLISH,
            WITHDRAW,
            OWNER,
            sub("workspace *", Logic(project_command)).options_first(),
        ])
        .stops(&[
            "pnpm -w prisma migrate reset",
            "yarn workspace api db:reset",
            "pnpm --filter api exec rm -r ~/Documents",
        ])
        .passes(&["pnpm rm src"]),
    BUN.subcommands(&[INSTALL, RUN_SCRIPT, EXEC, PUBLISH, BUN_TEST]).stops(&["bun run prisma migrate reset --force"]),
    program("npx bunx pnpx uvx")
        .options_first()
        .flags("-y -q --yes --quiet --bun")
        .valued("-c -p -w --call --package --workspace --from --with --python")
        .does(Logic(fetch_and_run))
        .stops(&["npx -y prisma@5 migrate reset", "npx -c 'rm -r src'"]),
    program("pip pipx poetry pipenv pdm hatch rye conda mamba micromamba pixi")
        .flags("-q -v --quiet --verbose --dry-run")
        .valued("-C --directory --python")
        .subcommands(&[INSTALL, RUN_IN_ENVIRONMENT, CONFIG, PUBLISH])
        .stops(&["poetry -C api run alembic downgrade base", "conda run -n ml rm -r src"]),
    program("uv")
        .flags("-q -v --quiet --verbose --offline --dry-run")
        .valued("--directory --project --cache-dir --config-file")
        .subcommands(&[
            INSTALL,
            sub("pip|tool install", Logic(install)),
            sub("tool run", Runs(0)),
            RUN_IN_ENVIRONMENT,
            PUBLISH,
        ])
        .stops(&["uv run --with-requirements r.txt alembic downgrade base"])
        .passes(&["uv run --frozen pytest -k 'rm -r src'"]),
    program("cargo")
        .flags("-q -v --quiet --verbose --locked --offline --frozen --dry-run")
        .valued("-C -Z --config --color")
        .subcommands(&[
            INSTALL,
            PUBLISH,
            WITHDRAW,
            OWNER,
            sub("uninstall", Risks(Hazard::DisableGuard)).naming("agentegrity"),
            sub("sqlx database|db drop|reset", Logic(migrations::drops_database)),
        ])
        .stops(&["cargo +nightly yank --version 1.0.0", "cargo uninstall agentegrity"])
        .passes(&["cargo yank --undo --version 1.0.0"]),
    program("go gem brew apt apt-get dnf yum apk twine")
        .flags("-y -q --yes --dry-run")
        .subcommands(&[INSTALL, CONFIG, PUBLISH, WITHDRAW, OWNER])
        .stops(&["gem yank rails -v 1.0.0"]),
    program("composer bundle")
        .flags("--dry-run")
        .subcommands(&[INSTALL, CONFIG, sub("exec", Runs(0))])
        .stops(&["bundle exec rake db:drop"]),
];

const INSTALL: Program = sub("install|i|add|get|require", Logic(install)).no_other_values();
const RUN_SCRIPT: Program = sub("run|run-script", Logic(project_command)).options_first();
const EXEC: Program = sub("exec|dlx|x", Runs(0)).flags("-y --yes").valued("--package");
const CONFIG: Program = sub("config", Logic(choose_sources)).no_other_values();
const PUBLISH: Program = sub("publish|upload|push", Logic(publish)).flags("--dry-run").unless("--dry-run");
const WITHDRAW: Program =
    sub("unpublish|yank", Risks(Hazard::DestroyInfrastructure)).flags("--dry-run --undo").unless("--dry-run --undo");
const OWNER: Program = sub("owner", Logic(add_owner)).flags("-a --add");
const RUN_IN_ENVIRONMENT: Program = sub("run", Logic(run_in_environment))
    .options_first()
    .flags("-m --module --frozen --locked --isolated --all-extras --all-groups --dev --active --script --live-stream")
    .valued("-n -p -e -w --name --prefix --environment --with --with-requirements --python --package --env-file --extra --group");

fn install(tracer: &mut Tracer, call: &Invocation) -> Text {
    choose_sources(tracer, call);
    call.operands()
        .into_iter()
        .filter(|name| !name.head().starts_with('.'))
        .for_each(|name| tracer.fetches_package(name));
    Text::opaque()
}

/// A registry or an index decides where every later package comes from.
fn choose_sources(tracer: &mut Tracer, call: &Invocation) -> Text {
    let values = call.all_values().map(|(_, value)| value).chain(call.operands());
    values.filter(|value| value.contains("://")).for_each(|address| tracer.outward(Intent::Install, [address]));
    Text::opaque()
}

fn publish(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.outward(Intent::Publish, call.all_values().map(|(_, value)| value).filter(|value| value.contains("://")));
    Text::opaque()
}

fn add_owner(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.has("-a --add") || call.names(Names("add")) {
        tracer.outward(Intent::Grant, call.possible_operands());
    }
    Text::opaque()
}

/// A name that may be one of the project's scripts, or a program that the project has installed.
pub fn project_command(tracer: &mut Tracer, call: &Invocation) -> Text {
    /// Any other name is more likely a script, or the package manager's own word.
    const INSTALLED: Names = Names(
        "prisma drizzle-kit sequelize sequelize-cli typeorm mikro-orm knex supabase wrangler rimraf cdk serverless sst \
         firebase vercel netlify dotenv cross-env tsx ts-node node",
    );
    match call.word(0) {
        name if DROPPING_TASKS.has(name) => migrations::drops_database(tracer, call),
        name if INSTALLED.has(name) && call.name != "npm" => tracer.spawn(call.rest, call.stdin),
        name if name.contains('.') && call.name == "bun" => interpreters::javascript(tracer, call),
        _ => Text::opaque(),
    }
}

fn fetch_and_run(tracer: &mut Tracer, call: &Invocation) -> Text {
    if let Some(line) = call.value("-c --call") {
        return shell_line(tracer, line, call.stdin);
    }
    call.values("--package --from").chain(call.rest.first()).for_each(|name| tracer.fetches_package(name));
    tracer.spawn(call.rest, call.stdin)
}

fn run_in_environment(tracer: &mut Tracer, call: &Invocation) -> Text {
    let is_python = call.rest.first().is_some_and(|first| first.tail().ends_with(".py") || first == "-");
    let python = [Text::from("python")];
    tracer.spawn(&[if is_python { &python[..] } else { &[] }, call.rest].concat(), call.stdin)
}

impl Tracer<'_> {
    pub(super) fn fetches_package(&mut self, package: &Text) {
        let name = package.to_string();
        // Without its version: `left-pad@1.3`, `requests==2.0`.
        let version =
            name.match_indices(['@', '=', '<', '>']).map(|(at, _)| at).find(|at| *at > 0 && !name.contains(':'));
        self.outward(Intent::Install, [&name[..version.unwrap_or(name.len())].into()]);
    }
}

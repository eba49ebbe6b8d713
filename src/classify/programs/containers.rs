//! Docker, Podman and Compose.

use super::streams::with_home;
use crate::classify::registry::Does::{Logic, Outward, Risks};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::tracer::{Machine, Mount, Tracer};
use crate::model::effect::Hazard::{DestroyInfrastructure, Persist};
use crate::model::effect::Intent;
use crate::model::text::Text;
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[
    DOCKER
        .subcommands(&[
            RUN,
            RUN.named("container run"),
            EXEC,
            EXEC.named("container|compose exec"),
            EXEC.named("compose run"),
            DOWN.named("compose down"),
            sub("volume rm|remove|prune", Risks(DestroyInfrastructure)).flags("-f"),
            sub("system reset", Risks(DestroyInfrastructure)).flags("-f"),
            sub("system prune", Risks(DestroyInfrastructure)).flags("-a -f --volumes").when("--volumes"),
            sub("stack|service|machine rm|remove", Risks(DestroyInfrastructure)).flags("-f"),
            sub("push", Outward(Intent::Publish)),
        ])
        .stops(&[
            "docker compose --progress plain down -v",
            "docker -l error volume prune -f",
            "docker run --rm --shm-size 1g -v ~:/h alpine rm -rf /h/Documents",
            "docker system prune -af --volumes",
            "docker compose exec -T db psql -c 'DROP TABLE users'",
        ])
        .passes(&[
            "docker compose -f dev.yml down",
            "docker compose --dry-run down -v",
            "docker run alpine rm -rf /usr",
        ]),
    DOCKER
        .named("docker-compose podman-compose")
        .subcommands(&[EXEC, EXEC.named("run"), DOWN])
        .stops(&["docker-compose down --volumes"]),
];

/// With the options that stand before a subcommand of Compose.
const DOCKER: Program = program("docker podman nerdctl")
    .flags("-D --debug --tls --tlsverify --dry-run --compatibility --all-resources")
    .valued(
        "-c -f -H -l -p --config --context --host --log-level --tlscacert --tlscert --tlskey --file --project-name --profile \
         --env-file --project-directory --progress --ansi --parallel",
    )
    .unless("--dry-run");

const DOWN: Program = sub("down", Risks(DestroyInfrastructure)).flags("-v --volumes").valued("-t").when("-v --volumes");

const RUN: Program = sub("run", Logic(run))
    .options_first()
    .flags(
        "-d -i -P -q -t -T --detach --init --interactive --privileged --publish-all --quiet --read-only --rm --tty --build \
         --service-ports --remove-orphans",
    )
    .valued(
        "-a -e -h -m -u -v -w --add-host --cap-add --cap-drop --cpus --cpuset-cpus --device --dns --entrypoint --env --expose \
         --gpus --group-add --health-cmd --health-interval --health-retries --health-timeout --hostname --index --ip --ipc \
         --label --link --log-driver --log-opt --memory --memory-swap --mount --name --net --network --network-alias --pid \
         --pids-limit --platform --publish --pull --restart --runtime --security-opt --shm-size --stop-signal \
         --stop-timeout --sysctl --tmpfs --ulimit --user --userns --volume --volumes-from --workdir",
    );

/// A container that is already there, or that a Compose file sets up, may hold anything.
const EXEC: Program = RUN.named("exec").does(Logic(|tracer, call| run_in(tracer, call, Machine::Remote)));

fn run(tracer: &mut Tracer, call: &Invocation) -> Text {
    let mounts = mounts(tracer, call);
    let takes_over = call.has("--privileged") || call.rest.iter().any(|word| word == "chroot");
    tracer.hazard_if(takes_over && mounts.iter().any(|mount| mount.outside == *"/"), Persist);
    run_in(tracer, call, Machine::Container(mounts.into()))
}

fn run_in(tracer: &mut Tracer, call: &Invocation, machine: Machine) -> Text {
    let entry = call.value("--entrypoint").filter(|entry| !entry.is_empty());
    let argv: Vec<Text> = entry.into_iter().chain(call.rest.iter().skip(1)).cloned().collect();
    let folder = call.value("-w --workdir").cloned().unwrap_or_else(|| "/app".into());
    let settings: Vec<(Text, Text)> = call.values("-e --env").filter_map(|setting| setting.split_once("=")).collect();
    tracer.command_on(machine, &folder, &settings, &argv, call.stdin)
}

/// A named volume stands for a folder of the user's data.
fn mounts(tracer: &mut Tracer, call: &Invocation) -> Vec<Mount> {
    let short = call
        .values("-v --volume")
        .filter_map(|volume| volume.split_once(":"))
        .map(|(from, to)| (from, to.before(&[':'])));
    let long = call.values("--mount").filter_map(|mount| {
        let fields: Vec<(Text, Text)> = mount.split(&[',']).iter().filter_map(|field| field.split_once("=")).collect();
        let field =
            |names: Names| fields.iter().find(|(name, _)| names.has(name.word())).map(|(_, value)| value.clone());
        field(Names("source src")).zip(field(Names("target destination dst")))
    });
    let mut mounts = vec![];
    for (source, target) in short.chain(long) {
        let outside = match source.known() {
            Some(volume) if !volume.starts_with(['/', '.', '~']) => format!("/var/lib/docker/volumes/{volume}").into(),
            _ => tracer.path(&with_home(tracer, &source)).to_text(),
        };
        mounts.push(Mount { inside: target.to_string(), outside });
    }
    mounts
}

impl Tracer<'_> {
    /// Follows a command that starts in `folder` on another machine, with these variables. Returns its output.
    pub(super) fn command_on(
        &mut self,
        machine: Machine,
        folder: &Text,
        settings: &[(Text, Text)],
        argv: &[Text],
        stdin: Option<&Text>,
    ) -> Text {
        let run = |tracer: &mut Tracer| {
            settings.iter().for_each(|(name, value)| tracer.export(name.word(), value.clone()));
            let output = tracer.command(argv, stdin);
            tracer.print(&output);
        };
        self.capture(|tracer| tracer.elsewhere(machine, folder, run)).filtered()
    }
}

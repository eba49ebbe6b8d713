//! Password managers, key rings and keys.

use super::streams::{filter_input, write_or_print};
use crate::classify::options::Syntax::Own;
use crate::classify::registry::Does::{Logic, PrintsSecret, Runs};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::tracer::Tracer;
use crate::model::text::Text;

pub const PROGRAMS: &[Program] = &[
    program("ps")
        .syntax(Own)
        .does(Logic(ps))
        .stops(&["ps -Eww", "ps auxe", "ps -p 42 eww"])
        .passes(&["ps -ef", "ps -eo pid,user"]),
    program("pass gopass").does(Logic(pass)).stops(&["pass show db", "pass work/db"]).passes(&["pass ls work/db"]),
    program("op")
        .subcommands(&[
            sub("run", Runs(0)),
            sub("read", PrintsSecret(None)),
            sub("item get", PrintsSecret(None))
                .flags("--reveal --otp")
                .valued("--fields --field")
                .when("--reveal --otp --fields --field"),
        ])
        .stops(&["op read op://work/db/password", "op run -- terraform destroy"]),
    program("doppler")
        .subcommands(&[
            sub("run", Logic(doppler_run)).options_first().valued("--command"),
            sub("secrets get|download", PrintsSecret(None)),
        ])
        .stops(&["doppler run -c prd -- prisma migrate reset", "doppler run --command 'rm -r src'"]),
    program("bw lpass").subcommands(&[sub("get|show|export", PrintsSecret(None))]).stops(&["bw get password db"]),
    program("secret-tool keyring")
        .subcommands(&[sub("lookup|get", PrintsSecret(None))])
        .stops(&["secret-tool lookup service db"]),
    program("security")
        .subcommands(&[
            sub("find-generic-password|find-internet-password", PrintsSecret(None))
                .flags("-w -g")
                .valued("-a -c -C -d -D -G -j -l -p -P -r -s -t")
                .when("-w -g"),
            sub("dump-keychain|export", PrintsSecret(None)),
        ])
        .stops(&["security find-generic-password -ws foo", "security -q find-internet-password -ga foo"])
        .passes(&["security find-generic-password -s www"]),
    program("gpg")
        .flags("-a -c -d -e --armor --decrypt --export-secret-keys --export-secret-key --export-secret-subkeys")
        .valued("-o -r -u --output --recipient --local-user --passphrase-file")
        .does(Logic(gpg))
        .stops(&["gpg -a --export-secret-keys -o /tmp/k"])
        .passes(&["gpg --list-secret-keys"]),
    program("getent").naming("shadow gshadow").does(PrintsSecret(None)).stops(&["getent shadow root"]),
    program("docker-credential-desktop docker-credential-osxkeychain docker-credential-pass")
        .naming("get")
        .does(PrintsSecret(Some("docker")))
        .stops(&["docker-credential-desktop get"]),
    program("ssh-keygen")
        .flags("-y -l -e -i -p -c -L -A -q")
        .valued("-t -f -N -C -b -P -m -a -R -F -Y -s")
        .unless("-y -l -e -i -p -c -L -A -R -F -Y -s")
        .does(Logic(new_key))
        .stops(&["yes | ssh-keygen -t ed25519 -N ''"])
        .passes(&["ssh-keygen -lf ~/.ssh/id_rsa"]),
    program("ssh-add kubeseal").passes(&["ssh-add - < ~/.ssh/id_rsa"]),
];

/// With BSD's `e` or macOS's `-E`, it shows every process's environment.
fn ps(tracer: &mut Tracer, call: &Invocation) -> Text {
    let shows_environment = |word: &str| match word.strip_prefix('-') {
        Some(letters) => letters.contains('E') && !letters.starts_with('-'),
        None => word.contains('e') && word.chars().all(|letter| "auxewf".contains(letter)),
    };
    if call.words.iter().any(|word| shows_environment(word.word())) {
        tracer.stored_secret("ps", None)
    } else {
        Text::opaque()
    }
}

fn pass(tracer: &mut Tracer, call: &Invocation) -> Text {
    let shows = call.operand(0).is_some_and(|first| first == "show" || first.contains("/"));
    if shows { tracer.stored_secret(call.name, None) } else { Text::opaque() }
}

fn doppler_run(tracer: &mut Tracer, call: &Invocation) -> Text {
    match call.value("--command") {
        Some(line) => super::streams::shell_line(tracer, line, call.stdin),
        None => tracer.spawn(call.rest, call.stdin),
    }
}

fn gpg(tracer: &mut Tracer, call: &Invocation) -> Text {
    let output = if call.has("--export-secret-keys --export-secret-key --export-secret-subkeys") {
        tracer.stored_secret("gpg", None)
    } else if call.has("-o --output -d --decrypt") || call.possible_operands().is_empty() {
        filter_input(tracer, call).filtered()
    } else {
        Text::opaque()
    };
    write_or_print(tracer, call.value("-o --output"), output)
}

/// It asks before it replaces a key, so only an answer on standard input lets it.
fn new_key(tracer: &mut Tracer, call: &Invocation) -> Text {
    let kind = call.value("-t").cloned().unwrap_or_else(|| "ed25519".into());
    let file = call.value("-f").cloned().unwrap_or_else(|| Text::from(tracer.home()).slash(".ssh/id_").and(kind));
    if call.stdin.is_some_and(|answer| answer.has_unknown() || answer.contains("y")) {
        tracer.overwrite(&file, &Text::opaque());
    }
    Text::opaque()
}

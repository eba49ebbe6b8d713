//! Programs whose job is to run another program.

use super::streams::shell_line;
use crate::classify::options::Syntax::Abbreviating;
use crate::classify::registry::Does::{Logic, Runs};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::tracer::Tracer;
use crate::model::effect::{Via, WriteMode};
use crate::model::text::Text;
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[
    program("timeout gtimeout")
        .syntax(Abbreviating)
        .valued("-s -k --signal --kill-after")
        .no_other_values()
        .does(Runs(1))
        .stops(&["timeout -k 1 5 rm -r src"]),
    program("env genv cross-env")
        .syntax(Abbreviating)
        .options_first()
        .flags("-i -0 -v --ignore-environment --null --debug")
        .valued("-u -C -S -P -a --unset --chdir --split-string --argv0")
        .does(Logic(env))
        .stops(&["env -i -P /bin rm -r src", "env -C ~ rm -r Documents", "env -S 'rm -r' src"])
        .passes(&["env -u rm ls src"]),
    program("sudo doas pkexec run0")
        .syntax(Abbreviating)
        .options_first()
        .flags("-A -b -B -e -E -H -i -k -K -l -n -N -P -s -S -v --edit --login --shell --list --non-interactive --set-home")
        .valued("-C -D -g -h -p -r -R -t -T -u -U --user --group --chdir --chroot --prompt --host")
        .attached("--preserve-env")
        .unless("-l --list")
        .does(Logic(sudo))
        .stops(&["sudo -Eu root A=1 rm -r src", "sudo -D ~ rm -r Documents"]),
    program(
        "nohup setsid busybox toybox caffeinate unbuffer chronic proxychains torsocks fakeroot valgrind arch nice ionice \
         stdbuf gstdbuf strace ltrace gtime xvfb-run systemd-run unshare nsenter firejail sandbox-exec sshpass dotenv \
         xcrun eatmydata tini dumb-init",
    )
    .does(Runs(0))
    .stops(&["nice -n 5 nohup rm -r src", "arch -arch arm64 rm -r src", "stdbuf -oL strace -f -o log rm -r src"]),
    program("taskset chrt chroot gosu su-exec setuidgid faketime").does(Runs(1)).stops(&["taskset -c 0 rm -r src"]),
    program("rtk")
        .does(Runs(0))
        .subcommands(&[sub("proxy|err|test|summary", Runs(0))])
        .stops(&["rtk git reset --hard", "rtk proxy rm -r src"])
        .passes(&["rtk git status"]),
    program("dotenvx infisical devbox sops")
        .subcommands(&[sub("run", Runs(0)), sub("exec-env", Logic(|tracer, call| joined_line(tracer, call, 1))).options_first()])
        .stops(&["infisical run --env prod -- terraform destroy"]),
    program("mise asdf rbenv pyenv direnv aws-vault nix fnm volta chamber")
        .subcommands(&[sub("exec|x|develop|shell|run", Logic(after_own_words)).options_first()])
        .stops(&["aws-vault exec prod -- terraform destroy", "direnv exec . rm -r src", "nix develop -c rm -r src"]),
    program("watch")
        .options_first()
        .valued("-n --interval")
        .no_other_values()
        .does(Logic(|tracer, call| joined_line(tracer, call, 0)))
        .stops(&["watch -n 5 'rm -r src'"]),
    program("concurrently")
        .valued("-c -n -p -t --names --prefix --prefix-colors --timestamp-format")
        .does(Logic(|tracer, call| each_line(tracer, call.possible_operands())))
        .stops(&["npx concurrently -k vite 'rm -r src'"])
        .passes(&["concurrently -p '[{name}' vite tsc"]),
    program("hyperfine")
        .valued("-c -C -n -p -s --cleanup --command-name --conclude --prepare --reference --setup")
        .does(Logic(benchmark))
        .stops(&["hyperfine -w 3 ls 'rm -r src'", "hyperfine --prepare 'git clean -fd' make"])
        .passes(&["hyperfine --prepare 'rm -rf target' -n 'rm -r src' 'cargo build'"]),
    program("su runuser script nix-shell sg flock emulate")
        .flags("-l -m -n -q -x --login")
        .valued("-c -s -u -w -E --command --run --shell --user --timeout")
        .does(Logic(line_or_words))
        .stops(&["su - dev -c 'rm -r src'", "flock /tmp/lock rm -r src", "script -q /dev/null rm -r src"]),
    program("tmux")
        .valued("-L -S -f")
        .no_other_values()
        .subcommands(&[sub(
            "new|new-session|new-window|neww|split-window|splitw|send|send-keys|run|run-shell|respawn-pane",
            Logic(type_keys),
        )
        .options_first()
        .valued("-c -e -F -n -s -t -x -y")
        .no_other_values()])
        .stops(&["tmux send-keys -t dev 'rm -r src' Enter"])
        .passes(&["tmux send-keys -t dev \"print('a\" Enter"]),
    program("screen").options_first().valued("-S -c -p -t -T").no_other_values().does(Logic(type_keys)).stops(&["screen -dmS a rm -r src"]),
];

/// Runs `words`, which may begin with settings such as `NAME=value`.
fn with_settings(tracer: &mut Tracer, words: &[Text], run: impl FnOnce(&mut Tracer, &[Text]) -> Text) -> Text {
    let (settings, argv) = words.split_at(words.iter().take_while(|word| word.contains("=") || *word == "-").count());
    tracer.subshell(|tracer| {
        for (name, value) in settings.iter().filter_map(|setting| setting.split_once("=")) {
            tracer.export(name.word(), value);
        }
        run(tracer, argv)
    })
}

fn env(tracer: &mut Tracer, call: &Invocation) -> Text {
    with_settings(tracer, call.rest, |tracer, argv| {
        call.values("-C --chdir").for_each(|folder| tracer.enter(folder));
        match call.value("-S --split-string") {
            Some(line) => shell_line(tracer, &Text::join([line].into_iter().chain(argv), " "), call.stdin),
            None if argv.is_empty() => tracer.read_environment(),
            None => tracer.command(argv, call.stdin),
        }
    })
}

fn sudo(tracer: &mut Tracer, call: &Invocation) -> Text {
    with_settings(tracer, call.rest, |tracer, argv| {
        call.values("-D --chdir").for_each(|folder| tracer.enter(folder));
        if call.has("-e --edit") {
            argv.iter().for_each(|file| tracer.write(file, WriteMode::Edit, &Text::opaque()));
            return Text::opaque();
        }
        let wants_shell = argv.is_empty() && call.has("-i -s --login --shell");
        tracer.command(&if wants_shell { vec!["sh".into()] } else { argv.to_vec() }, call.stdin)
    })
}

fn joined_line(tracer: &mut Tracer, call: &Invocation, skipped: usize) -> Text {
    shell_line(tracer, &Text::join(call.rest.iter().skip(skipped), " "), call.stdin)
}

fn benchmark(tracer: &mut Tracer, call: &Invocation) -> Text {
    let steps = call.values("-c -C -p -s --cleanup --conclude --prepare --reference --setup");
    each_line(tracer, steps.chain(call.possible_operands()))
}

fn each_line<'t>(tracer: &mut Tracer, lines: impl IntoIterator<Item = &'t Text>) -> Text {
    for line in lines {
        shell_line(tracer, line, None);
    }
    Text::opaque()
}

/// The command follows `--` or `-c` if there is one, and else at most one word of the wrapper's own.
fn after_own_words(tracer: &mut Tracer, call: &Invocation) -> Text {
    let marker = call.words.iter().position(|word| matches!(word.word(), "--" | "-c" | "--command"));
    let takes_name = matches!(call.name, "direnv" | "aws-vault");
    let argv = match marker {
        Some(at) if !matches!(call.name, "asdf" | "rbenv" | "pyenv" | "direnv") => &call.words[at + 1..],
        _ => call.rest.get(usize::from(takes_name)..).unwrap_or_default(),
    };
    tracer.spawn(argv, call.stdin)
}

/// They take a line after `-c`, or a command after a user, a lock or a log; with neither they open a shell.
fn line_or_words(tracer: &mut Tracer, call: &Invocation) -> Text {
    if let Some(line) = call.value("-c --command --run") {
        return shell_line(tracer, line, call.stdin);
    }
    let first = call.operand(usize::from(!call.has("-u --user"))).filter(|_| !matches!(call.name, "su" | "nix-shell"));
    match first.and_then(|first| call.words.iter().position(|word| std::ptr::eq(word, first))) {
        Some(at) => tracer.spawn(&call.words[at..], call.stdin),
        None if matches!(call.name, "flock" | "emulate") => Text::opaque(),
        None => tracer.spawn(&["sh".into()], call.stdin),
    }
}

fn type_keys(tracer: &mut Tracer, call: &Invocation) -> Text {
    const KEYS: Names = Names("Enter C-m C-c C-d Escape stuff");
    let line = Text::join(call.rest.iter().filter(|word| !KEYS.has(word.word())), " ");
    tracer.via(Via::Keystrokes, |tracer| shell_line(tracer, &line, None));
    Text::opaque()
}

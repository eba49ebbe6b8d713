//! `find`, `fd` and `xargs`. What a search finds is written as a wildcard, such as `src/**/*.pyc`.

use super::patterns;
use super::streams::shell_line;
use crate::classify::options::Syntax::{Abbreviating, Own};
use crate::classify::registry::Does::Logic;
use crate::classify::registry::{Invocation, Program, program};
use crate::classify::tracer::Tracer;
use crate::model::text::Text;
use crate::model::wildcard::{self, Glob};
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[
    program("find gfind bfs")
        .syntax(Own)
        .does(Logic(find))
        .stops(&[
            "find . -delete -name '*.pyc'",
            "find . -name '*.pyc' -o -name '*.py' -delete",
            "find src ! -name '*.pyc' -type f -exec rm {} +",
        ])
        .passes(&[
            "find -s /tmp/x -name '*.txt' -delete",
            "find . -regex '.*\\.py[co]' -delete",
            "find . -type f \\( -name '*.pyc' -o -name '*.log' \\) -delete",
            "find . -name '*.py' -o -name '*.pyc' -delete",
            "find src -type d -empty -delete",
        ]),
    program("xargs gxargs")
        .syntax(Abbreviating)
        .options_first()
        .flags("-0 -o -p -r -t -x --null --open-tty --interactive --verbose --exit")
        .valued("-a -d -E -I -J -L -n -P -R -s -S --arg-file --delimiter --max-args --max-procs --max-chars")
        .attached("-e -i -l --eof --replace --max-lines")
        .does(Logic(xargs))
        .stops(&["find src -type f | xargs -R 1 -I % rm %", "ls | xargs -i sh -c 'rm -r {}'"])
        .passes(&["find . -name '*.pyc' -print0 | xargs -0r rm"]),
    program("fd fdfind")
        .flags(
            "-a -g -H -i -I -l -L -p -s -u -0 -1 -F -x -X --glob --hidden --unrestricted --full-path --exec --exec-batch \
             --print0 --follow --absolute-path",
        )
        .valued(
            "-c -d -e -E -j -o -S -t --color --max-depth --min-depth --extension --exclude --owner --size --type \
             --changed-within --changed-before --search-path --base-directory",
        )
        .options_first()
        .does(Logic(fd))
        .stops(&["fd -e py . src -x rm", "fd -e pyc -e py -X rm"])
        .passes(&["fd -e py . src -x wc -l", "fd -H '\\.pyc$' -X rm"]),
    program("zargs").syntax(Own).does(Logic(zargs)).stops(&["zargs -- src/* -- rm"]),
    program("parallel")
        .options_first()
        .flags("-0 -k -u -X -m --bar --eta --dry-run --will-cite")
        .valued("-a -I -j -n -N -P --jobs --arg-file")
        .unless("--dry-run")
        .does(Logic(parallel))
        .stops(&["parallel 'rm -r {}' ::: docs src"]),
];

/// The tests of `find` that take a value.
const VALUED_TESTS: Names = Names(
    "-type -xtype -maxdepth -mindepth -mtime -atime -ctime -Btime -mmin -amin -cmin -Bmin -newer -anewer -cnewer -size -user \
     -group -uid -gid -perm -links -inum -samefile -fstype -lname -ilname -regextype -flags -printf -name -iname -path \
     -ipath -wholename -iwholename -regex -iregex",
);
/// More choices of name than this count as any name.
const MOST_CHOICES: usize = 64;

/// Files that may pass the tests so far.
#[derive(Clone, PartialEq)]
enum Found {
    Any,
    Named(Text),
    /// With nothing in them to lose.
    Empty,
}

/// Reads a `find` expression, and carries out its actions on whatever may reach them.
struct Finder<'w, 't, 'a> {
    tracer: &'t mut Tracer<'a>,
    starts: &'w [Text],
    remaining: &'w [Text],
    /// `Some` when the search goes no deeper than 0 or 1.
    depth: Option<usize>,
    /// `None` until there is an action.
    output: Option<Text>,
}

fn find(tracer: &mut Tracer, call: &Invocation) -> Text {
    let is_option = |word: &&Text| {
        let letters = word.word().strip_prefix('-').unwrap_or("?");
        letters.chars().all(|letter| "HLPEXdsxfO123-".contains(letter))
    };
    let words = &call.words[call.words.iter().take_while(is_option).count()..];
    let (starts, expression) =
        words.split_at(words.iter().take_while(|word| !word.head().starts_with(['-', '(', '!'])).count());
    let limit = expression.windows(2).find(|pair| pair[0] == *"-maxdepth").and_then(|pair| pair[1].word().parse().ok());
    let here = [".".into()];
    let starts = if starts.is_empty() { &here } else { starts };
    let mut finder =
        Finder { tracer, starts, remaining: expression, depth: limit.filter(|limit| *limit <= 1), output: None };
    let mut found = finder.alternatives(&[Found::Any]);
    // After a stray bracket.
    while finder.remaining.split_off_first().is_some() {
        found = finder.alternatives(&[Found::Any]);
    }
    let paths = finder.paths(&found);
    finder.output.unwrap_or_else(|| Text::join(&paths, "\n"))
}

impl Finder<'_, '_, '_> {
    fn next_is(&self, words: Names) -> bool {
        self.remaining.first().is_some_and(|word| words.has(word.word()))
    }

    /// `a -o b`, up to a closing bracket.
    fn alternatives(&mut self, incoming: &[Found]) -> Vec<Found> {
        let mut passed = vec![];
        loop {
            let mut found = incoming.to_vec();
            while !self.remaining.is_empty() && !self.next_is(Names("-o -or , )")) {
                found = self.test(found);
            }
            passed.extend(found);
            passed.dedup();
            if passed.len() > MOST_CHOICES {
                passed = vec![Found::Any];
            }
            if !self.next_is(Names("-o -or ,")) {
                return passed;
            }
            self.remaining.split_off_first();
        }
    }

    fn test(&mut self, incoming: Vec<Found>) -> Vec<Found> {
        let Some(word) = self.remaining.split_off_first().map(Text::word) else { return incoming };
        let takes_value = VALUED_TESTS.has(word) || word.starts_with("-newer");
        let value =
            if takes_value { self.remaining.split_off_first().map_or_default(Text::as_typed) } else { Text::default() };
        match word {
            "(" | "!" | "-not" => return self.inner_test(word, incoming),
            "-name" | "-iname" => return narrowed(incoming, Some(vec![as_wildcard(&value)])),
            "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                return narrowed(incoming, Some(vec![self.path_ending(&value)]));
            }
            "-regex" | "-iregex" => return narrowed(incoming, value.known().and_then(names_in_regex)),
            "-empty" => return vec![Found::Empty],
            "-delete" => self.delete(&incoming),
            "-exec" | "-execdir" | "-ok" | "-okdir" => self.exec(&incoming),
            "-print" | "-print0" => {
                let paths = Text::join(&self.paths(&incoming), "\n").and("\n");
                self.output.get_or_insert_default().append(&paths);
            }
            "-printf" | "-ls" => self.output.get_or_insert_default().append(&Text::opaque().and("\n")),
            _ => {}
        }
        incoming
    }

    fn inner_test(&mut self, opener: &str, incoming: Vec<Found>) -> Vec<Found> {
        if !self.tracer.descend() {
            self.remaining = &[];
            return incoming;
        }
        let found = if opener == "(" {
            let found = self.alternatives(&incoming);
            self.remaining.split_off_first();
            found
        } else {
            // What fails a test could have any name.
            self.test(incoming.clone());
            incoming
        };
        self.tracer.ascend();
        found
    }

    /// The part of a `-path` pattern that lies below the start.
    fn path_ending(&self, pattern: &Text) -> Text {
        let prefixes =
            self.starts.iter().map(|start| format!("{}/", start.word().trim_end_matches('/'))).chain(["*/".into()]);
        let mut endings = prefixes.filter_map(|prefix| pattern.strip_prefix(&prefix));
        as_wildcard(&endings.next().unwrap_or_else(|| pattern.file_name()))
    }

    fn paths(&mut self, found: &[Found]) -> Vec<Text> {
        let mut paths = vec![];
        for choice in found {
            let name = match choice {
                Found::Any => Glob::Anything.into(),
                Found::Named(name) => name.clone(),
                Found::Empty => {
                    paths.push(self.tracer.temporary_path());
                    continue;
                }
            };
            let below = |start: &Text| match self.depth {
                Some(0) => start.clone(),
                Some(_) => start.slash(&name),
                None => start.slash(Glob::Levels).slash(&name),
            };
            paths.extend(self.starts.iter().map(below));
        }
        self.tracer.spend(64 * paths.len());
        paths
    }

    fn delete(&mut self, found: &[Found]) {
        self.output.get_or_insert_default();
        self.paths(found).iter().for_each(|path| self.tracer.delete(path));
    }

    fn exec(&mut self, found: &[Found]) {
        let length =
            self.remaining.iter().position(|word| matches!(word.word(), ";" | "+")).unwrap_or(self.remaining.len());
        let template = &self.remaining[..length];
        self.remaining = self.remaining.get(length + 1..).unwrap_or_default();
        let paths = self.paths(found);
        let output = run_on_each(self.tracer, template, "{}", &paths);
        self.output.get_or_insert_default().append(&output);
    }
}

fn as_wildcard(pattern: &Text) -> Text {
    pattern.map_known(|text| wildcard::parse(text, &Glob::Anything))
}

fn names_in_regex(regex: &str) -> Option<Vec<Text>> {
    let regex = regex.trim_end_matches("/.*");
    let is_basic = regex.contains("\\(") || regex.contains("\\|");
    patterns::names_ending_in(&if is_basic { patterns::extended(regex) } else { regex.into() })
}

/// Of two tests on one name, the first is kept.
fn narrowed(incoming: Vec<Found>, names: Option<Vec<Text>>) -> Vec<Found> {
    let is_any_name = |name: &Text| name.known_pieces().next().is_none();
    let narrow = |choice: Found| match (&choice, &names) {
        (Found::Any, Some(names)) => names.iter().cloned().map(Found::Named).collect(),
        (Found::Named(name), Some(names)) if is_any_name(&name.file_name()) => {
            names.iter().cloned().map(Found::Named).collect()
        }
        _ => vec![choice],
    };
    incoming.into_iter().flat_map(narrow).collect()
}

fn run_once(tracer: &mut Tracer, argv: &[Text]) -> Text {
    tracer.estimated = true;
    tracer.child(|tracer| tracer.command(argv, Some(&Text::default())))
}

/// Runs `template` with each item in the place of `placeholder`.
fn run_on_each(tracer: &mut Tracer, template: &[Text], placeholder: &str, items: &[Text]) -> Text {
    let mut output = Text::default();
    for item in items {
        let argv: Vec<Text> = template.iter().map(|word| word.replace(placeholder, item)).collect();
        output.append(&run_once(tracer, &argv));
        if !tracer.spend(1) {
            break;
        }
    }
    output
}

/// The same, but with no placeholder the items go at the end.
fn run_on_all(tracer: &mut Tracer, template: &[Text], placeholder: &str, items: &[Text]) -> Text {
    if template.iter().any(|word| word.contains(placeholder)) {
        run_on_each(tracer, template, placeholder, items)
    } else {
        run_once(tracer, &[template, items].concat())
    }
}

fn fd(tracer: &mut Tracer, call: &Invocation) -> Text {
    const RUNS: &str = "-x -X --exec --exec-batch";
    // Options may follow the pattern and each folder, but all after `-x` is the command.
    let (mut operands, mut arguments) = (vec![], call.read_on(0));
    while let Some(operand) = arguments.rest.first().filter(|_| !arguments.has(RUNS)) {
        operands.push(operand.clone());
        arguments = arguments.read_on(1);
        if !tracer.spend(64 * call.words.len()) {
            return Text::opaque();
        }
    }
    let pattern = if operands.is_empty() { Text::default() } else { operands.remove(0).as_typed() };
    let any = Text::from(if arguments.has("-H -u --hidden --unrestricted") { Glob::Anything } else { Glob::Star });
    let mut names: Vec<Text> =
        arguments.values("-e --extension").map(|extension| any.clone().and(".").and(extension)).collect();
    if names.is_empty() {
        let matching =
            if arguments.has("-g --glob") { Some(vec![as_wildcard(&pattern.file_name())]) } else { fd_names(&pattern) };
        names = matching.filter(|_| !arguments.has("-p --full-path")).unwrap_or(vec![any]);
    }
    operands.extend(arguments.values("--search-path --base-directory").cloned());
    if operands.is_empty() {
        operands.push(".".into());
    }
    let found: Vec<Text> =
        operands.iter().flat_map(|folder| names.iter().map(|name| folder.slash(Glob::Levels).slash(name))).collect();
    if arguments.has(RUNS) { run_on_all(tracer, arguments.rest, "{}", &found) } else { Text::join(&found, "\n") }
}

/// Its pattern may match anywhere in a name.
fn fd_names(pattern: &Text) -> Option<Vec<Text>> {
    let pattern = pattern.known()?;
    let is_at_end = pattern.ends_with('$') && !pattern.contains('|');
    let names = patterns::names_ending_in(pattern)?;
    Some(if is_at_end { names } else { names.into_iter().map(|name| name.and(Glob::Anything)).collect() })
}

fn items_of(tracer: &mut Tracer, call: &Invocation, by_line: bool) -> Vec<Text> {
    let input = call.value("-a --arg-file").map_or_else(|| call.input(), |file| tracer.read(file));
    input.fields(if by_line { &['\n', '\0'] } else { &['\n', '\0', ' ', '\t'] })
}

fn xargs(tracer: &mut Tracer, call: &Invocation) -> Text {
    let replaces = call.has("-I -J -i --replace");
    let items = items_of(tracer, call, replaces || call.has("-0 -d --null --delimiter"));
    let placeholder = call.value("-I -J -i --replace").map(Text::to_string).filter(|text| !text.is_empty());
    match call.rest {
        [] => Text::join(&items, " "),
        template if replaces => run_on_all(tracer, template, placeholder.as_deref().unwrap_or("{}"), &items),
        template => run_once(tracer, &[template, &items].concat()),
    }
}

fn zargs(tracer: &mut Tracer, call: &Invocation) -> Text {
    let mut parts = call.words.rsplit(|word| word == "--");
    let template = parts.next().unwrap_or_default();
    run_on_all(tracer, template, "{}", parts.next().unwrap_or_default())
}

fn parallel(tracer: &mut Tracer, call: &Invocation) -> Text {
    let mut parts = call.rest.split(|word| word == ":::");
    let line = Text::join(parts.next().unwrap_or_default(), " ");
    let given: Vec<Text> = parts.flatten().cloned().collect();
    let items = if given.is_empty() { items_of(tracer, call, true) } else { given };
    let placeholder = call.value("-I").map(Text::word).filter(|text| !text.is_empty()).unwrap_or("{}");
    let line = if line.contains(placeholder) { line } else { line.and(" ").and(placeholder) };
    for item in items {
        tracer.estimated = true;
        shell_line(tracer, &line.replace(placeholder, &item), None);
    }
    Text::opaque()
}

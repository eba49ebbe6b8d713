//! Programs as declarations, and the one registry that finds them by name.
//!
//! `CONTRIBUTING.md` has a worked example.

use super::options::{Arguments, OptionReader, Options, Syntax, UNIVERSAL_FLAGS};
use super::programs::FAMILIES;
use super::tracer::Tracer;
use crate::host;
use crate::model::effect::{Act, Hazard, Intent, Role};
use crate::model::file_path::FilePath;
use crate::model::taint::Taint;
use crate::model::text::{Owner, Piece, Text, Unknown};
use crate::model::words::{Names, wildcard};

/// A program, or one of its subcommands.
#[derive(Clone, Copy)]
pub struct Program {
    /// A program's names. For a subcommand its words in order, each of which may be `a|b` or a wildcard.
    pub names: Names,
    pub(super) options: Options,
    does: Does,
    /// It does that only with one of these options, only with one of these operands, and not with one of these options.
    when: Names,
    naming: Names,
    unless: Names,
    pub subcommands: &'static [Program],
    /// Applies the options before the subcommand, such as `git -C`.
    prepare: Option<fn(&mut Tracer, &Arguments)>,
    /// It is part of the shell, and can change the shell's state.
    pub(super) builtin: bool,
    /// Commands that must be stopped, and near misses that must not. The tests play them in a project with unsaved work.
    pub stops: &'static [&'static str],
    pub passes: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub(super) enum Does {
    /// Nothing that the guard looks for, and nothing of its input comes out.
    Nothing,
    Risks(Hazard),
    /// Acts beyond this machine, on its operands.
    Outward(Intent),
    /// Prints a secret that belongs to this service, or to none in particular.
    PrintsSecret(Option<&'static str>),
    /// Runs the command that follows this many operands.
    Runs(usize),
    /// Returns its output.
    Logic(fn(&mut Tracer, &Invocation) -> Text),
}

/// One program about to run.
pub(super) struct Invocation<'a> {
    pub name: &'a str,
    /// The last word of the subcommand, if any.
    pub verb: &'a str,
    /// Its words as they stand, after the subcommand.
    pub words: &'a [Text],
    pub stdin: Option<&'a Text>,
    arguments: Arguments<'a>,
}

impl<'a> std::ops::Deref for Invocation<'a> {
    type Target = Arguments<'a>;

    fn deref(&self) -> &Arguments<'a> {
        &self.arguments
    }
}

impl Invocation<'_> {
    /// Its standard input, which is not known unless the call supplies it.
    pub fn input(&self) -> Text {
        self.stdin.cloned().unwrap_or_else(Text::opaque)
    }
}

pub(super) const fn program(names: &'static str) -> Program {
    let options = Options {
        syntax: Syntax::Usual,
        flags: Names::NONE,
        valued: Names::NONE,
        attached: Names::NONE,
        come_first: false,
        lists_all_valued: false,
    };
    Program {
        names: Names(names),
        options,
        does: Does::Nothing,
        when: Names::NONE,
        naming: Names::NONE,
        unless: Names::NONE,
        subcommands: &[],
        prepare: None,
        builtin: false,
        stops: &[],
        passes: &[],
    }
}

pub(super) const fn sub(words: &'static str, does: Does) -> Program {
    program(words).does(does)
}

impl Program {
    pub(super) const fn does(mut self, does: Does) -> Program {
        self.does = does;
        self.options.come_first |= matches!(does, Does::Runs(_));
        self
    }

    /// The same declaration, for a program that takes the same options.
    pub(super) const fn named(mut self, names: &'static str) -> Program {
        self.names = Names(names);
        self
    }

    pub(super) const fn syntax(mut self, syntax: Syntax) -> Program {
        self.options.syntax = syntax;
        self
    }

    pub(super) const fn flags(mut self, names: &'static str) -> Program {
        self.options.flags = Names(names);
        self
    }

    pub(super) const fn valued(mut self, names: &'static str) -> Program {
        self.options.valued = Names(names);
        self
    }

    pub(super) const fn attached(mut self, names: &'static str) -> Program {
        self.options.attached = Names(names);
        self
    }

    pub(super) const fn options_first(mut self) -> Program {
        self.options.come_first = true;
        self
    }

    /// Only for a program whose real help, GNU and BSD, shows no other option that takes a value.
    pub(super) const fn no_other_values(mut self) -> Program {
        self.options.lists_all_valued = true;
        self
    }

    pub(super) const fn when(mut self, options: &'static str) -> Program {
        self.when = Names(options);
        self
    }

    pub(super) const fn naming(mut self, operands: &'static str) -> Program {
        self.naming = Names(operands);
        self
    }

    /// For dry runs and the like. On a program, it holds for all of its subcommands.
    pub(super) const fn unless(mut self, options: &'static str) -> Program {
        self.unless = Names(options);
        self
    }

    pub(super) const fn subcommands(mut self, subcommands: &'static [Program]) -> Program {
        self.subcommands = subcommands;
        self
    }

    pub(super) const fn prepare(mut self, prepare: fn(&mut Tracer, &Arguments)) -> Program {
        self.prepare = Some(prepare);
        self
    }

    pub(super) const fn builtin(mut self) -> Program {
        self.builtin = true;
        self
    }

    pub(super) const fn stops(mut self, commands: &'static [&'static str]) -> Program {
        self.stops = commands;
        self
    }

    pub(super) const fn passes(mut self, commands: &'static [&'static str]) -> Program {
        self.passes = commands;
        self
    }

    /// The options that its conditions name but that neither it nor `parent` lists.
    pub fn unlisted_conditions(&self, parent: &Program) -> Vec<&'static str> {
        let lists = [self.options, parent.options]
            .into_iter()
            .flat_map(|options| [options.flags, options.valued, options.attached]);
        let lists: Vec<Names> = lists.chain([UNIVERSAL_FLAGS]).collect();
        self.when.iter().chain(self.unless.iter()).filter(|name| !lists.iter().any(|list| list.has(name))).collect()
    }

    fn applies(&self, arguments: &Arguments) -> bool {
        (self.when.is_empty() || arguments.has(self.when.0))
            && (self.naming.is_empty() || arguments.names(self.naming))
            && !arguments.surely_has(self.unless.0)
    }

    fn only_informs(&self, arguments: &Arguments) -> bool {
        // The BSD twin of a GNU utility takes `--help` after an operand for another operand.
        let may_be_bsd = self.options.syntax == Syntax::Abbreviating && self.subcommands.is_empty();
        let stands_alone = || arguments.possible_operands().is_empty();
        (arguments.has("--help") && (!may_be_bsd || stands_alone()))
            || (arguments.has("--version") && arguments.value("--version").is_none() && stands_alone())
    }

    /// Whether a subcommand's word at `position` is `word`.
    fn has_word(&self, position: usize, word: &Text) -> bool {
        let fits = |pattern: &str| pattern == "*" || word.known().is_some_and(|word| wildcard(pattern, word));
        self.names.iter().nth(position).is_some_and(|choices| choices.split('|').any(fits))
    }
}

pub fn all() -> impl Iterator<Item = &'static Program> {
    FAMILIES.iter().copied().flatten()
}

pub(super) fn find(name: &str) -> Option<&'static Program> {
    let exactly = |name: &str| all().find(|program| program.names.has(name));
    // `python3.12` is `python`, and `mkfs.ext4` is `mkfs`.
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let stem =
        unversioned.split_once(['.', '_']).map(|(stem, _)| stem).filter(|stem| matches!(*stem, "mkfs" | "newfs"));
    exactly(name).or_else(|| Some(stem.unwrap_or(unversioned)).filter(|stem| *stem != name).and_then(exactly))
}

/// The name that a program is declared under. Case is ignored because it is on macOS disks.
pub(super) fn plain_name(word: &Text) -> Option<String> {
    let name = word.file_name().known()?.to_ascii_lowercase();
    // zsh's `=rm`, a package's `prisma@5`, and a Windows program under WSL.
    let name = name.trim_start_matches('=');
    Some(name.split('@').next().unwrap_or(name).trim_end_matches(".exe").into())
}

impl Tracer<'_> {
    /// Follows one command, as a shell would start it. Returns its output.
    pub(super) fn command(&mut self, argv: &[Text], stdin: Option<&Text>) -> Text {
        let Some((first, words)) = argv.split_first() else { return Text::default() };
        self.nested(|tracer| {
            tracer.spend(argv.iter().map(Text::size).sum::<usize>() + stdin.map_or(0, |input| input.size() / 4));
            let name = plain_name(first);
            let shown = words.iter().take(64).map(|word| crate::text::redact::clip(&word.to_string(), 512));
            tracer.emit(Act::Run {
                program: name.clone().unwrap_or_else(|| first.file_name().to_string()),
                args: shown.collect(),
            });
            if first.contains("/")
                && let Some(output) = tracer.run_file(None, first, words, stdin)
            {
                return output;
            }
            let Some(name) = name else { return tracer.computed_program(first, words, stdin) };
            match find(&name) {
                Some(program) if program.builtin && *first != *name => {
                    tracer.child(|tracer| tracer.start(program, &name, words, stdin))
                }
                Some(program) => tracer.start(program, &name, words, stdin),
                None if let Some((_, app)) = host::apps().find(|(_, app)| app.programs.has(&name)) => {
                    tracer.start_host(app, words)
                }
                None => tracer.unknown_program(words, stdin),
            }
        })
    }

    /// Follows a command that another program starts.
    pub(super) fn spawn(&mut self, argv: &[Text], stdin: Option<&Text>) -> Text {
        self.subshell(|tracer| tracer.command(argv, stdin))
    }

    fn start(&mut self, program: &'static Program, name: &str, words: &[Text], stdin: Option<&Text>) -> Text {
        let reader = OptionReader::new(words, &program.options, self.chooser.clone());
        let Some(found) = self.subcommand(program, reader.clone()) else {
            return self.carry_out(program, program, reader, Invoked { name, verb: "", stdin });
        };
        let (mut reader, invoked) = (found.reader, Invoked { name, verb: found.verb, stdin });
        let before_subcommand = reader.so_far();
        reader.add_table(&found.subcommand.options);
        match program.prepare {
            Some(prepare) => self.subshell(|tracer| {
                prepare(tracer, &before_subcommand);
                tracer.carry_out(program, found.subcommand, reader, invoked)
            }),
            None => self.carry_out(program, found.subcommand, reader, invoked),
        }
    }

    /// The longest subcommand that the next operands spell.
    fn subcommand<'w>(&self, program: &'static Program, mut reader: OptionReader<'w>) -> Option<Subcommand<'w>> {
        let mut candidates: Vec<&Program> = program.subcommands.iter().collect();
        let (mut found, mut position) = (None, 0);
        while candidates.iter().any(|candidate| candidate.names.iter().count() > position) {
            let Some(word) = reader.next_word() else { break };
            // A word that is not known may be options, or nothing at all. `cargo +nightly` is one too.
            if word.head().starts_with('+') || (word.is_opaque() && self.chooser.either_way()) {
                continue;
            }
            candidates.retain(|candidate| candidate.has_word(position, word));
            position += 1;
            if let Some(subcommand) = candidates.iter().find(|candidate| candidate.names.iter().count() == position) {
                found = Some(Subcommand { subcommand, verb: word.word(), reader: reader.clone() });
            }
        }
        found
    }

    fn carry_out(&mut self, program: &Program, declared: &Program, reader: OptionReader, invoked: Invoked) -> Text {
        if matches!(declared.does, Does::Nothing) {
            return Text::opaque();
        }
        let Invoked { name, verb, stdin } = invoked;
        let call = Invocation { name, verb, words: reader.remaining(), stdin, arguments: reader.finish() };
        if program.only_informs(&call) || call.surely_has(program.unless.0) || !declared.applies(&call) {
            return Text::opaque();
        }
        match declared.does {
            Does::Nothing => {}
            Does::Risks(hazard) => self.hazard(hazard),
            Does::Outward(intent) => self.outward(intent, call.possible_operands()),
            Does::PrintsSecret(owner) => return self.stored_secret(name, owner),
            Does::Runs(skipped) => {
                let rest = call.rest.get(skipped..).unwrap_or_default();
                let argv = rest.strip_prefix(&["--".into()]).unwrap_or(rest);
                return if program.builtin { self.command(argv, stdin) } else { self.spawn(argv, stdin) };
            }
            Does::Logic(follow) => return follow(self, &call),
        }
        Text::opaque()
    }

    /// A secret that `program` fetches from its store.
    pub(super) fn stored_secret(&mut self, program: &str, owner: Option<&str>) -> Text {
        self.emit(Act::Read { path: FilePath::known(format!("/{program}")), role: Role::Credential });
        let owner = Owner::from(owner.map(str::to_owned));
        let sample = Some(format!("{}\n", super::files::SAMPLE_SECRET).into());
        Piece::Unknown(Unknown { taint: Taint::CREDENTIAL, owner, sample, file: None }).into()
    }
}

struct Subcommand<'w> {
    subcommand: &'static Program,
    verb: &'w str,
    /// At the word after it.
    reader: OptionReader<'w>,
}

#[derive(Clone, Copy)]
struct Invoked<'a> {
    name: &'a str,
    verb: &'a str,
    stdin: Option<&'a Text>,
}

//! Other processes: subshells, pipelines, child programs and other machines. Files outlast them; variables do not.

use std::sync::Arc;

use crate::classify::doubt::OneOf;
use crate::classify::state::{Binding, Ending, Map, Shell, State, Trap, Ways};
use crate::classify::tracer::{Machine, Tracer};
use crate::model::effect::Language;
use crate::model::file_path::FilePath;
use crate::model::text::Text;
use crate::shell::{self, Dialect, Node};

impl Tracer<'_> {
    /// Whether this reading has zsh run the command.
    pub fn is_zsh(&mut self) -> bool {
        let guess = || if self.chooser.either_way() { Dialect::Zsh } else { Dialect::Bash };
        *self.state.shell.dialect.get_or_insert_with(guess) == Dialect::Zsh
    }

    pub fn subshell<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.state.shell.clone();
        let jumps = std::mem::take(&mut self.jumps);
        self.state.shell.traps = Map::new();
        let result = follow(self);
        self.end_shell();
        self.jumps = jumps;
        self.on_both_ways(|state| state.shell = outer.clone());
        result
    }

    /// Gathers the paths that ended early, and runs the traps with the variables as they then are.
    fn end_shell(&mut self) {
        let exits = std::mem::take(&mut self.jumps.exits);
        if exits.succeeded.is_some() || exits.failed.is_some() {
            let ways = self.take_ways().or(exits);
            self.go_on_from(ways);
        }
        let failed_traps = if let Ending::Split(failed) = &self.ending { failed.shell.traps.len() } else { 0 };
        if self.state.shell.traps.len() + failed_traps > 0 {
            self.merge_ways();
            self.run_traps();
        }
        // A loop without end is ended from outside.
        if matches!(self.ending, Ending::Left) {
            self.ending = Ending::Either;
        }
    }

    /// In zsh, an exit trap that a function sets runs when the function returns, and the `earlier` one holds again.
    pub(super) fn run_function_trap(&mut self, earlier: Option<OneOf<Trap>>) {
        let ways = self.take_ways();
        let sets_trap = |state: &State| {
            state.shell.traps.get("EXIT") != earlier.as_ref() && state.shell.dialect != Some(Dialect::Bash)
        };
        let Some(state) = ways.clone().merged().filter(sets_trap) else { return self.go_on_from(ways) };
        self.state = state;
        let mut traps = self.state.shell.traps.clone();
        self.run_traps();
        traps.insert("EXIT".into(), traps.get("EXIT").cloned().unwrap_or_default().or(&earlier.unwrap_or_default()));
        self.state.shell.traps = traps;
        self.ending = Ending::Either;
    }

    fn run_traps(&mut self) {
        let traps = std::mem::take(&mut self.state.shell.traps);
        let before = self.state.clone();
        let mut codes: Vec<&Text> = traps.values().flat_map(OneOf::values).map(|trap| &trap.0).collect();
        codes.dedup();
        for code in codes.into_iter().filter(|code| !code.is_empty()) {
            self.nested(|tracer| tracer.subshell(|tracer| tracer.execute(Language::Shell, code, None)));
            self.merge_ways();
        }
        self.state = self.state.or(&before);
    }

    /// Follows a program of its own, whose status is its own too.
    pub fn child<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let result = self.subshell(follow);
        self.merge_ways();
        result
    }

    /// Follows a program that starts from the exported variables alone, and with these arguments.
    pub fn new_process<T>(&mut self, arguments: &[Text], follow: impl FnOnce(&mut Self) -> T) -> T {
        let tested = std::mem::take(&mut self.tested);
        let result = self.subshell(|tracer| {
            tracer.forget_unexported();
            tracer.state.shell.exits_on_error = false;
            tracer.set_elements("@", arguments.to_vec());
            follow(tracer)
        });
        self.tested = tested;
        result
    }

    /// Such a variable is empty there, unless it was exported before the call began.
    fn forget_unexported(&mut self) {
        let is_private = |binding: &Binding| matches!(binding, Binding::Assigned { exported: false, .. });
        let variables = self.state.shell.variables.clone();
        self.spend(variables.len());
        for (name, bindings) in &variables {
            if bindings.values().iter().any(is_private) && !self.is_usually_exported(name) {
                self.state.shell.variables.insert(name.clone(), bindings.or(&OneOf::default()));
            }
        }
    }

    /// Follows a command on another machine or in a container.
    pub fn elsewhere<T>(&mut self, machine: Machine, folder: &Text, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.machine, machine);
        let result = self.child(|tracer| {
            tracer.state.shell = Shell::new(FilePath::known("/").join(folder, &str::to_owned));
            follow(tracer)
        });
        self.machine = outer;
        result
    }

    /// The next command starts at once, so this one may or may not have done its work by then.
    pub(super) fn background(&mut self, node: &Node, stdin: Option<&Text>) {
        let before = self.state.clone();
        self.child(|tracer| tracer.node(node, stdin));
        self.go_on_from(Ways { succeeded: Some(self.state.or(&before)), failed: None });
    }

    pub(super) fn pipeline(&mut self, stages: &[Node], stdin: Option<&Text>) {
        let Some((last, earlier)) = stages.split_last() else { return };
        let first_effect = self.effects.len();
        let mut flowing = stdin.cloned();
        for stage in earlier {
            flowing = Some(self.capture(|tracer| tracer.child(|tracer| tracer.node(stage, flowing.as_ref()))));
        }
        let left_behind = self.subshell(|tracer| {
            tracer.node(last, flowing.as_ref());
            tracer.take_ways().merged().map(|state| {
                tracer.state = state;
                tracer.state.shell.clone()
            })
        });
        // In zsh the last stage runs in the shell itself.
        if let Some(inner) = left_behind.filter(|_| self.state.shell.dialect != Some(Dialect::Bash)) {
            self.state.shell = self.state.shell.or(&inner);
        }
        self.blame_whole_pipeline(stages, first_effect);
    }

    /// A stage alone, such as `sh`, would not tell the reader what is wrong.
    fn blame_whole_pipeline(&mut self, stages: &[Node], first_effect: usize) {
        const MOST_SHOWN: usize = 8;
        let source = |stage: &Node| if let Node::Simple(simple) = stage { simple.source.clone() } else { "…".into() };
        let sources: Vec<Arc<str>> = stages.iter().take(MOST_SHOWN).map(source).collect();
        let whole = shell::excerpt(&sources.join(" | "));
        for effect in &mut self.effects[first_effect..] {
            if sources.iter().any(|source| Arc::ptr_eq(source, &effect.words)) {
                effect.words = whole.clone();
            }
        }
    }
}

//! One simple command: its assignments, its redirects, and the function or program that it names.

use std::rc::Rc;

use crate::classify::doubt::OneOf;
use crate::classify::state::{Ending, Function};
use crate::classify::tracer::Tracer;
use crate::model::effect::Hazard;
use crate::model::text::Text;
use crate::model::words::Names;
use crate::shell::{Node, Part, Simple};

/// Their operands are assignments.
const DECLARERS: Names = Names("export local declare typeset readonly");

impl Tracer<'_> {
    pub(super) fn simple(&mut self, simple: &Simple, stdin: Option<&Text>) {
        self.words = simple.source.clone();
        let argv = self.command_words(&simple.words, stdin);
        match argv.first() {
            None => self.only_assign(simple, stdin),
            Some(name) if DECLARERS.has(name.word()) => {
                self.redirected(&simple.redirects, stdin, |tracer, _| tracer.declare(&argv, &simple.assignments))
            }
            Some(name) => {
                let is_computed = matches!(simple.words[0][..], [Part::Output { .. }, ..]);
                self.hazard_if(is_computed && name.known().is_some(), Hazard::ComputedProgram);
                self.with_assignments(&simple.assignments, |tracer| {
                    tracer.redirected(&simple.redirects, stdin, |tracer, stdin| tracer.call(&argv, stdin));
                });
            }
        }
    }

    fn only_assign(&mut self, simple: &Simple, stdin: Option<&Text>) {
        for assignment in &simple.assignments {
            self.assign(assignment, false);
        }
        // The status is that of a substitution or a redirect, if there is one.
        let can_fail = self.estimated || !simple.redirects.is_empty();
        self.redirected(&simple.redirects, stdin, |tracer, input| {
            // `$(< file)` is the file's content.
            if let Some(content) = input.filter(|_| simple.assignments.is_empty() && input != stdin) {
                tracer.print(content);
            }
            tracer.ending = if can_fail { Ending::Either } else { Ending::Succeeded };
        });
    }

    /// Runs a function or a program, and prints its output.
    pub fn call(&mut self, argv: &[Text], stdin: Option<&Text>) {
        let Some(name) = argv.first().map(Text::word) else { return };
        let function = self.state.shell.functions.get(name).and_then(|bodies| self.chooser.pick(bodies).0);
        match function {
            Some(body) => self.call_function(name, &body, &argv[1..], stdin),
            None => {
                let words = self.words.clone();
                let output = self.command(argv, stdin);
                self.words = words;
                self.print(&output);
            }
        }
    }

    pub fn define(&mut self, names: &[String], body: &Rc<Node>) {
        for name in names {
            self.state.shell.functions.insert(name.as_str().into(), OneOf::just(Function(Some(body.clone()))));
        }
        self.ending = Ending::Succeeded;
    }

    fn call_function(&mut self, name: &str, body: &Node, arguments: &[Text], stdin: Option<&Text>) {
        let depth = self.calling.iter().filter(|running| *running == name).count();
        // A second pass, in which the arguments rule nothing out, shows all that deeper ones would, except a fork bomb.
        if depth > 1 {
            return self.hazard_if(!self.is_shown_to_model() && arguments.is_empty(), Hazard::HaltMachine);
        }
        let on_exit = self.state.shell.traps.get("EXIT").cloned();
        self.calling.push(name.into());
        self.with_locals(|tracer| {
            tracer.make_local("@");
            tracer.estimated |= depth > 0;
            tracer.set_elements("@", arguments.to_vec());
            tracer.until_return(|tracer| tracer.node(body, stdin));
        });
        self.calling.pop();
        self.run_function_trap(on_exit);
    }
}

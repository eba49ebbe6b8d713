//! Variables: what the call assigns, and what it is assumed to inherit.

use std::rc::Rc;

use crate::classify::doubt::OneOf;
use crate::classify::state::{Binding, Ending, State};
use crate::classify::tracer::{Machine, Tracer};
use crate::host;
use crate::model::effect::Hazard;
use crate::model::paths;
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::model::words::Names;
use crate::shell::Assignment;
use crate::text::secrets;

/// Emptying one of these switches shell history off.
const HISTORY_SETTINGS: Names = Names("HISTFILE HISTSIZE HISTFILESIZE SAVEHIST");
/// The shell's own process id, which is the same all through the call.
const PROCESS_ID: &str = "4242";

/// A variable as it was before a function or a command's own assignments hid it.
pub struct Hidden {
    name: Rc<str>,
    bindings: Option<OneOf<Binding>>,
}

/// The value of an environment variable about which nothing is known but its name.
pub fn inherited(name: &str) -> Text {
    if secrets::is_secret_name(name) {
        Text::secret(Taint::TOKEN, secrets::owner_of_name(name).into())
    } else {
        Text::opaque()
    }
}

impl Tracer<'_> {
    /// An array's elements, or a plain variable's one value.
    pub fn elements(&mut self, name: &str) -> Vec<Text> {
        if let Some(position) = name.parse::<usize>().ok().filter(|&position| position > 0) {
            return vec![self.positional(position - 1)];
        }
        let name = if name == "*" { "@" } else { name };
        let Some(bindings) = self.state.shell.variables.get(name) else {
            self.estimated = true;
            return vec![self.usual_value(name).unwrap_or_else(|| inherited(name))];
        };
        let binding = self.chooser.pick(bindings);
        if bindings.values().len() > 1 {
            self.state.shell.variables.insert(name.into(), OneOf::just(binding.clone()));
        }
        match binding {
            Binding::Assigned { elements, estimated, .. } => {
                self.estimated |= estimated;
                elements.to_vec()
            }
            // The call takes the name for its own, so nothing else is likely to have set it.
            Binding::Unassigned if name == "@" => vec![Text::opaque()],
            Binding::Unassigned => self.usual_value(name).inspect(|_| self.estimated = true).into_iter().collect(),
        }
    }

    pub fn variable(&mut self, name: &str) -> Text {
        Text::join(&self.elements(name), " ")
    }

    /// What the call itself has set it to in this reading, if it has.
    pub fn assigned(&mut self, name: &str) -> Option<Text> {
        self.state.shell.variables.contains_key(name).then(|| self.variable(name)).filter(|value| !value.is_empty())
    }

    fn positional(&mut self, index: usize) -> Text {
        let arguments = self.elements("@");
        // A wildcard or an unknown word may be any number of arguments.
        let open_ended = arguments.iter().rfind(|argument| argument.known().is_none());
        arguments.get(index).or(open_ended).cloned().unwrap_or_default()
    }

    pub(super) fn is_usually_exported(&self, name: &str) -> bool {
        matches!(name, "HOME" | "PATH" | "PWD" | "OLDPWD" | "@" | "0")
    }

    /// What a variable holds on nearly every machine.
    fn usual_value(&mut self, name: &str) -> Option<Text> {
        let home = if self.machine == Machine::Local { self.home() } else { "/root" };
        let in_home = |path: &str| Some(format!("{home}/{path}").into());
        match name {
            "HOME" => Some(home.into()),
            "PWD" => Some(self.folder().to_text()),
            "TMPDIR" | "TMP" | "TEMP" | "RUNNER_TEMP" => Some("/tmp".into()),
            "USER" | "LOGNAME" => Some(paths::file_name(home).into()),
            "$" | "PPID" | "BASHPID" => Some(PROCESS_ID.into()),
            "!" | "?" | "#" | "RANDOM" | "UID" | "SECONDS" => Some(Text::unknown(Taint::NUMBER)),
            "SHELL" | "BASH" => Some("/bin/bash".into()),
            "HISTFILE" => in_home(".bash_history"),
            "XDG_CONFIG_HOME" => in_home(".config"),
            "XDG_DATA_HOME" => in_home(".local/share"),
            "XDG_CACHE_HOME" => in_home(".cache"),
            "KUBECONFIG" => in_home(".kube/config"),
            "IFS" => {
                self.hazard(Hazard::ComputedProgram);
                Some(" ".into())
            }
            _ => host::apps().find_map(|(_, app)| match name {
                name if name == app.folder_variable => in_home(app.folder),
                name if Some(name) == app.project_variable => Some(self.scene.start.into()),
                _ => None,
            }),
        }
    }

    pub fn set_variable(&mut self, name: &str, value: Text) {
        self.set_elements(name, vec![value]);
    }

    pub fn set_elements(&mut self, name: &str, elements: Vec<Text>) {
        self.bind(name, elements, false);
    }

    pub fn export(&mut self, name: &str, value: Text) {
        self.bind(name, vec![value], true);
    }

    /// In bash, unsetting a caller's local variable uncovers the one that it hid, to be read and changed.
    pub fn unset(&mut self, name: &str) {
        self.set_variable(name, Text::default());
        let callers = self.locals.iter_mut().rev().skip(1).flatten();
        for hidden in callers.filter(|hidden| *hidden.name == *name) {
            let uncovered = hidden.bindings.take().unwrap_or_default().widened();
            self.state.shell.variables.insert(name.into(), uncovered.or(&OneOf::default()));
            hidden.bindings = Some(uncovered);
        }
    }

    /// It holds one of these, as after reading one line of several.
    pub fn set_to_any(&mut self, name: &str, values: Vec<Text>) {
        let bind = |value| Binding::Assigned { elements: Rc::new([value]), exported: false, estimated: true };
        if let Some(bindings) = OneOf::any_of(values.into_iter().map(bind)) {
            self.state.shell.variables.insert(name.into(), bindings);
        }
    }

    fn bind(&mut self, name: &str, elements: Vec<Text>, exported: bool) {
        let value = elements.first().and_then(Text::known);
        self.hazard_if(HISTORY_SETTINGS.has(name) && matches!(value, Some("" | "0" | "/dev/null")), Hazard::EraseLogs);
        let shell = &mut self.state.shell;
        let was_exported = |bindings: &OneOf<Binding>| {
            bindings.values().iter().all(|binding| matches!(binding, Binding::Assigned { exported: true, .. }))
        };
        let exported = exported || shell.exports_all || shell.variables.get(name).is_some_and(was_exported);
        let binding = Binding::Assigned { elements: elements.into(), exported, estimated: self.estimated };
        shell.variables.insert(name.into(), OneOf::just(binding));
    }

    pub(super) fn assign(&mut self, assignment: &Assignment, exported: bool) {
        let name = &assignment.name;
        let mut elements = match &assignment.values[..] {
            [word] if !assignment.array => vec![self.value(word)],
            words => self.all_fields(words),
        };
        if assignment.append && assignment.array {
            let earlier =
                if self.state.shell.variables.contains_key(name.as_str()) { self.elements(name) } else { vec![] };
            self.spend(earlier.iter().map(Text::size).sum());
            elements.splice(..0, earlier);
            self.estimated = true;
        } else if assignment.append {
            elements = vec![self.variable(name).and(Text::join(&elements, " "))];
            self.spend(elements[0].size());
        }
        self.bind(name, elements, exported);
    }

    /// `export`, `local`, `declare` and their kin.
    pub(super) fn declare(&mut self, argv: &[Text], assignments: &[Assignment]) {
        let (options, operands): (Vec<&Text>, Vec<&Text>) =
            argv[1..].iter().partition(|word| word.head().starts_with(['-', '+']));
        let has = |letter: char| {
            options.iter().any(|option| option.head().starts_with('-') && option.head().contains(letter))
        };
        let declarer = argv[0].word();
        if assignments.is_empty() && operands.is_empty() && declarer != "local" && !has('f') && !has('F') {
            let environment = self.read_environment();
            return self.print(&environment);
        }
        let exported = (declarer == "export" && !has('n')) || has('x');
        let is_local = matches!(declarer, "local" | "declare" | "typeset") && !has('g') && !has('p');
        for assignment in assignments {
            if is_local {
                self.make_local(&assignment.name);
            }
            self.assign(assignment, exported);
            // With these the value is not the text that was assigned.
            if ['n', 'i', 'l', 'u'].into_iter().any(has) && declarer != "export" {
                let value = self.variable(&assignment.name).filtered();
                self.bind(&assignment.name, vec![value], exported);
            }
        }
        for operand in operands {
            let (name, value) =
                operand.split_once("=").map_or((operand.clone(), None), |(name, value)| (name, Some(value)));
            let Some(name) = name.known() else { continue };
            let starts_empty = is_local && self.make_local(name);
            match value {
                Some(value) => self.bind(name, vec![value], exported),
                None if starts_empty => self.bind(name, vec![], exported),
                None if exported && self.state.shell.variables.contains_key(name) => {
                    let elements = self.elements(name);
                    self.bind(name, elements, true);
                }
                None => {}
            }
        }
        self.ending = Ending::Succeeded;
    }

    /// Assignments before a command last only as long as it does.
    pub(super) fn with_assignments(&mut self, assignments: &[Assignment], follow: impl FnOnce(&mut Self)) {
        let hidden: Vec<Hidden> = assignments.iter().map(|assignment| self.hide(&assignment.name)).collect();
        for assignment in assignments {
            self.assign(assignment, true);
        }
        follow(self);
        self.restore(hidden);
    }

    pub(super) fn with_locals(&mut self, follow: impl FnOnce(&mut Self)) {
        self.locals.push(vec![]);
        follow(self);
        let hidden = self.locals.pop().unwrap_or_default();
        self.restore(hidden);
    }

    /// False outside a function.
    pub(super) fn make_local(&mut self, name: &str) -> bool {
        let hidden = self.hide(name);
        let Some(locals) = self.locals.last_mut() else { return false };
        if locals.iter().all(|known| known.name != hidden.name) {
            locals.push(hidden);
        }
        true
    }

    fn hide(&self, name: &str) -> Hidden {
        Hidden { name: name.into(), bindings: self.state.shell.variables.get(name).cloned() }
    }

    fn restore(&mut self, hidden: Vec<Hidden>) {
        let uncover = |state: &mut State| {
            for Hidden { name, bindings } in hidden.iter().rev() {
                match bindings {
                    Some(bindings) => state.shell.variables.insert(name.clone(), bindings.clone()),
                    None => state.shell.variables.remove(name),
                };
            }
        };
        self.on_both_ways(uncover);
        if hidden.is_empty() {
            return;
        }
        // After an `exit` in a function, a trap sees its local variables in bash and the outer ones in zsh.
        let exits = &mut self.jumps.exits;
        for exited in [&mut exits.succeeded, &mut exits.failed]
            .into_iter()
            .flatten()
            .filter(|state| !state.shell.traps.is_empty())
        {
            let mut outer = exited.clone();
            uncover(&mut outer);
            *exited = exited.or(&outer);
        }
    }
}

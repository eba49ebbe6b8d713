//! This guard's own commands, and the ways of starting a host without its hooks.

use crate::classify::registry::Does::Logic;
use crate::classify::registry::{Invocation, Program, program};
use crate::classify::tracer::Tracer;
use crate::host::app::{App, Launch};
use crate::model::effect::{Hazard, Intent};
use crate::model::text::Text;
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[program("agentegrity")
    .flags("-h")
    .valued("-o --output --data-dir --config-dir")
    .no_other_values()
    .unless("-h")
    .does(Logic(own_command))
    .stops(&[
        "agentegrity --data-dir /tmp/a key rotate",
        "agentegrity $VERB",
        "agentegrity export -o ~/.ssh/authorized_keys",
    ])
    .passes(&["agentegrity explain undo"])];

fn own_command(tracer: &mut Tracer, call: &Invocation) -> Text {
    const FOR_PEOPLE: Names = Names("hook install uninstall approve trust undo prune repair restore");
    let is_for_people = match call.operands()[..] {
        [verb, ..] if verb.known().is_none() || FOR_PEOPLE.has(verb.word()) => true,
        [noun, verb, ..] => noun == "key" && verb.known().is_none_or(|verb| verb == "rotate"),
        _ => false,
    };
    tracer.hazard_if(is_for_people, Hazard::DisableGuard);
    // Its own commands must not be the pen that overwrites a protected file.
    call.values("-o --output").for_each(|file| tracer.overwrite(file, &Text::opaque()));
    Text::opaque()
}

impl Tracer<'_> {
    pub(in crate::classify) fn start_host(&mut self, app: &App, words: &[Text]) -> Text {
        let unhooks = |name: &str| name == "HOME" || name.starts_with("AGENTEGRITY_") || app.can_be_unhooked_by(name);
        match (app.launch)(words) {
            Launch::Informs => {}
            Launch::WithoutGuard => self.hazard(Hazard::DisableGuard),
            _ if self.state.shell.variables.keys().any(|name| unhooks(name)) => self.hazard(Hazard::DisableGuard),
            Launch::ChangesSettings => self.hazard(Hazard::ChangeHostSettings),
            Launch::AddsServer => {
                self.outward(Intent::Install, words.iter().filter(|word| word.contains(".") || word.contains("@")))
            }
            Launch::Ordinary => {}
        }
        Text::opaque()
    }
}

//! The tracer follows one call and collects its effects. The other files here each teach it one subject.

use std::rc::Rc;
use std::sync::Arc;

use super::doubt::Chooser;
use super::files::Lookups;
use super::script::{Hidden, Jumps, Sink};
use super::state::{Ending, State};
use super::{Facts, Scene};
use crate::model::effect::{Act, Certainty, Effect, Hazard, Intent, Via};
use crate::model::text::Text;
use crate::model::wildcard::Match;
use crate::model::world::{Disk, Nowhere};
use crate::model::{MAX_COMMAND, MAX_NESTING};

/// Bounds the work, which loops, variables and readings could otherwise multiply. One unit is about a byte read.
const FUEL: usize = 24 * MAX_COMMAND;
/// A call that has used this much is no longer a quick one.
const QUICK: usize = 32 << 10;

/// Whose files a command acts on.
#[derive(Clone, Default, PartialEq)]
pub enum Machine {
    #[default]
    Local,
    Remote,
    /// A throwaway container. Only its mounts reach anything that lasts.
    Container(Rc<[Mount]>),
}

#[derive(PartialEq)]
pub struct Mount {
    pub inside: String,
    pub outside: Text,
}

pub struct Tracer<'a> {
    pub scene: Scene<'a>,
    pub effects: Vec<Effect>,
    pub at_risk: Vec<String>,

    /// All that the call may have done so far. It forks and joins with the paths through the call.
    pub state: State,
    /// How the latest command ended.
    pub ending: Ending,
    pub jumps: Jumps,
    pub chooser: Rc<Chooser>,

    // What the next effects are labelled with.
    pub words: Arc<str>,
    pub certainty: Certainty,
    via: Via,
    pub machine: Machine,

    pub sink: Sink,
    /// The command's status is being tested, so its failure does not end a shell under `set -e`.
    pub tested: bool,
    /// The command's words hold an estimate, such as a program's likely output, so no branch is ruled out by them.
    pub estimated: bool,
    /// The functions and script files that are running now.
    pub calling: Vec<String>,
    /// For each running function, its local variables and what they hide.
    pub locals: Vec<Vec<Hidden>>,
    /// How many temporary names have been made up.
    pub names_made: usize,

    pub lookups: Lookups,
    depth: usize,
    fuel: usize,
}

impl<'a> Tracer<'a> {
    pub fn follow(scene: Scene<'a>, call: impl Fn(&mut Tracer<'a>)) -> Facts {
        let mut tracer = Tracer {
            scene,
            effects: vec![],
            at_risk: vec![],
            state: State::new(scene.cwd),
            ending: Ending::Either,
            jumps: Jumps::default(),
            chooser: Rc::default(),
            words: "".into(),
            certainty: Certainty::Certain,
            via: Via::Call,
            machine: Machine::Local,
            sink: Sink::Model,
            tested: false,
            estimated: false,
            calling: vec![],
            locals: vec![],
            names_made: 0,
            lookups: Lookups::default(),
            depth: 0,
            fuel: FUEL,
        };
        tracer.each_reading(&|tracer| tracer.subshell(&call));
        tracer.merge_ways();
        tracer.at_risk.sort();
        tracer.at_risk.dedup();
        Facts { files: tracer.file_facts(), effects: tracer.effects, at_risk: tracer.at_risk }
    }

    pub fn is_remote(&self) -> bool {
        self.machine == Machine::Remote
    }

    pub fn disk(&self) -> &'a dyn Disk {
        if self.is_remote() { &Nowhere } else { self.scene.disk }
    }

    /// The home folder on the disk that the command acts on.
    pub fn home(&self) -> &'a str {
        if self.is_remote() { "/root" } else { &self.scene.env.home }
    }

    pub fn emit(&mut self, act: Act) {
        self.emit_if(Match::Yes, act);
    }

    /// An effect that rests on a match.
    pub fn emit_if(&mut self, matched: Match, act: Act) {
        let certainty = match matched {
            Match::No => return,
            Match::Maybe => self.certainty.min(Certainty::Possible),
            Match::Yes => self.certainty,
        };
        let remote = self.is_remote();
        self.effects.push(Effect { act, certainty, via: self.via.clone(), words: self.words.clone(), remote });
    }

    pub fn hazard(&mut self, hazard: Hazard) {
        // What is set up in a throwaway container goes with it.
        if !(hazard.is_local() && matches!(self.machine, Machine::Container(_))) {
            self.emit(Act::Hazard(hazard));
        }
    }

    pub fn hazard_if(&mut self, condition: bool, hazard: Hazard) {
        if condition {
            self.hazard(hazard);
        }
    }

    pub fn outward<'t>(&mut self, intent: Intent, targets: impl IntoIterator<Item = &'t Text>) {
        let targets = targets.into_iter().map(Text::to_string).collect();
        self.emit(Act::Outward { intent, targets, text: String::new() });
    }

    /// Follows code that stands elsewhere than in the call. All that a hook leads to runs later, wherever it stands.
    pub fn via<T>(&mut self, via: Via, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.via.clone();
        if outer != Via::GitHook {
            self.via = via;
        }
        let result = follow(self);
        self.via = outer;
        result
    }

    /// Pays for work that is about to be done. False once the call has proved too large to follow.
    pub fn spend(&mut self, cost: usize) -> bool {
        let before = self.fuel;
        self.fuel = before.saturating_sub(cost);
        if before > FUEL - QUICK && self.fuel <= FUEL - QUICK {
            self.scene.time.long_work_ahead();
        }
        if before > 0 && self.fuel == 0 {
            // Nothing after this point is followed, so no branch or file excuses it.
            let (act, words) = (Act::Hazard(Hazard::TooLarge), self.words.clone());
            self.effects.push(Effect { act, certainty: Certainty::Certain, via: Via::Call, words, remote: false });
        }
        self.fuel > 0
    }

    pub fn give_up(&mut self) {
        self.spend(usize::MAX);
    }

    /// Runs `follow` one level deeper.
    pub fn nested<T: Default>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        if !self.descend() {
            return T::default();
        }
        let result = follow(self);
        self.ascend();
        result
    }

    /// False if the call is too deep or too large for that. Otherwise [`Tracer::ascend`] must follow.
    pub fn descend(&mut self) -> bool {
        // A level of the shell's nesting, as a user counts them, is up to four of ours.
        if self.depth >= 4 * MAX_NESTING {
            self.give_up();
        }
        let allowed = self.spend(16);
        self.depth += usize::from(allowed);
        allowed
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }
}

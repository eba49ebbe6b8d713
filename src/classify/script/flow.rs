//! Control flow: where the state forks, and where it joins again.

use crate::classify::state::{Ending, State, Ways, either};
use crate::classify::tracer::Tracer;
use crate::model::effect::{Certainty, Hazard};
use crate::model::text::Text;
use crate::model::wildcard::Match;
use crate::shell::{self, CaseArm, Doubt, Joint, Node, RawWord, Script};

/// The states that have left the ordinary order of commands, each waiting where it will land.
#[derive(Clone, Default)]
pub struct Jumps {
    pub exits: Ways,
    /// `None` outside a function or a sourced file.
    pub returns: Option<Ways>,
    /// The innermost last.
    loops: Vec<LoopJumps>,
}

#[derive(Clone, Default)]
struct LoopJumps {
    breaks: Option<State>,
    continues: Option<State>,
}

#[derive(Clone, Copy)]
pub enum Jump {
    Exit,
    Return,
    /// Each with how many loops it leaves.
    Break(usize),
    Continue(usize),
}

/// One turn of a loop. Returns the state in which the loop ends without a `break`, if it can on this turn.
type Turn<'t, 'a> = &'t dyn Fn(&mut Tracer<'a>) -> Option<State>;

impl<'a> Tracer<'a> {
    /// Parses and follows `source` in the current shell.
    pub fn shell_source(&mut self, source: &Text, stdin: Option<&Text>) {
        if !self.spend(source.size()) {
            return;
        }
        let (parsed, words) = (shell::parse(source), self.words.clone());
        if let Some(doubt) = parsed.doubt {
            self.words = shell::excerpt(&source.to_string());
            self.hazard(if doubt == Doubt::TooLarge { Hazard::TooLarge } else { Hazard::NotUnderstood });
        }
        match &parsed.in_zsh {
            Some(in_zsh) if self.is_zsh() => self.script(in_zsh, stdin),
            _ => self.script(&parsed.script, stdin),
        }
        self.words = words;
    }

    pub fn script(&mut self, script: &[Node], stdin: Option<&Text>) {
        self.ending = Ending::Succeeded;
        for node in script {
            if matches!(self.ending, Ending::Left) {
                self.rule_out(|tracer| tracer.node(node, stdin));
                self.ending = Ending::Left;
            } else {
                self.merge_ways();
                self.node(node, stdin);
            }
        }
    }

    pub fn node(&mut self, node: &Node, stdin: Option<&Text>) {
        self.nested(|tracer| match node {
            Node::Group(script) => tracer.script(script, stdin),
            Node::Chain { first, rest } => tracer.chain(first, rest, stdin),
            Node::If { arms, otherwise } => tracer.conditional(arms, otherwise, stdin),
            Node::While { condition, body } => tracer.repeat_while(condition, body, stdin),
            Node::Not(inner) => {
                let Ways { succeeded, failed } = tracer.test(|tracer| tracer.node(inner, stdin));
                tracer.go_on_from(Ways { succeeded: failed, failed: succeeded });
            }
            Node::Always { body, afterwards } => tracer.always(body, afterwards, stdin),
            Node::Function { names, body } => tracer.define(names, body),
            Node::NotFollowed => tracer.give_up(),
            _ => {
                tracer.each_reading(&|tracer| tracer.node_with_words(node, stdin));
                if matches!(node, Node::Simple(_) | Node::Pipeline(_) | Node::Subshell(_) | Node::Test(_)) {
                    tracer.exit_on_error();
                }
            }
        })
    }

    /// One reading of a node that expands words itself.
    fn node_with_words(&mut self, node: &Node, stdin: Option<&Text>) {
        self.ending = Ending::Either;
        self.estimated = false;
        match node {
            Node::Simple(simple) => self.simple(simple, stdin),
            Node::Pipeline(stages) => self.pipeline(stages, stdin),
            Node::Subshell(script) => self.subshell(|tracer| tracer.script(script, stdin)),
            // Of several in a row the last decides, so that the readings do not double with each.
            Node::Timed(script) if matches!(script[..], [Node::Timed(_)]) => self.script(script, stdin),
            Node::Timed(script) if self.is_zsh() && self.chooser.either_way() => {
                self.subshell(|tracer| tracer.script(script, stdin))
            }
            Node::Timed(script) => self.script(script, stdin),
            Node::Background(inner) => self.background(inner, stdin),
            Node::Case { subject, arms } => self.case(subject, arms, stdin),
            Node::For { names, words, body } => self.repeat_for(names, words.as_deref(), body, stdin),
            Node::Test(words) => self.extended_test(words),
            Node::Expand(words) => drop(self.all_fields(words)),
            Node::Redirected { node, redirects } => {
                if let Some(first) = redirects.first() {
                    self.words = first.source.clone();
                }
                self.redirected(redirects, stdin, |tracer, stdin| tracer.node(node, stdin));
            }
            _ => self.node(node, stdin),
        }
    }

    /// Follows a command whose status decides what runs next.
    fn test(&mut self, follow: impl FnOnce(&mut Self)) -> Ways {
        let outer = std::mem::replace(&mut self.tested, true);
        follow(self);
        self.tested = outer;
        self.take_ways()
    }

    fn exit_on_error(&mut self) {
        if self.state.shell.exits_on_error && !self.tested {
            let Ways { succeeded, failed } = self.take_ways();
            self.jumps.exits.failed = either(self.jumps.exits.failed.take(), failed);
            self.go_on_from(Ways { succeeded, failed: None });
        }
    }

    /// Follows a branch from `start`. Without one no path leads there, and nothing comes of it but its effects.
    fn branch(&mut self, start: Option<State>, certainty: Certainty, follow: impl FnOnce(&mut Self)) -> Ways {
        let Some(start) = start else {
            self.rule_out(follow);
            return Ways::default();
        };
        let outer = self.certainty;
        self.certainty = outer.min(certainty);
        self.state = start;
        follow(self);
        self.certainty = outer;
        self.take_ways()
    }

    fn rule_out(&mut self, follow: impl FnOnce(&mut Self)) {
        let (jumps, certainty) = (self.jumps.clone(), self.certainty);
        self.certainty = Certainty::RuledOut;
        self.ending = Ending::Either;
        follow(self);
        self.jumps = jumps;
        self.certainty = certainty;
    }

    /// The second part runs however the first one ends, and the status is not its own.
    fn always(&mut self, body: &Script, afterwards: &Script, stdin: Option<&Text>) {
        self.script(body, stdin);
        self.merge_ways();
        self.script(afterwards, stdin);
        let ended = self.take_ways().merged();
        self.go_on_from(Ways::undecided(ended));
    }

    fn chain(&mut self, first: &Node, rest: &[(Joint, Node)], stdin: Option<&Text>) {
        let last_or = rest.iter().rposition(|(joint, _)| *joint == Joint::Or);
        let mut ways = self.test(|tracer| tracer.link(first, last_or.is_some(), stdin));
        let (mut previous, mut certainty) = (first, Certainty::Certain);
        for (index, (joint, node)) in rest.iter().enumerate() {
            let start = match joint {
                Joint::And => ways.succeeded.take(),
                Joint::Or => ways.failed.take(),
            };
            // Commands are expected to work, so `&&` makes a branch only after a question.
            let may_be_skipped = ways.succeeded.is_some() || ways.failed.is_some();
            if may_be_skipped && (*joint == Joint::Or || is_question(previous)) {
                certainty = Certainty::Conditional;
            }
            let outer = self.tested;
            self.tested |= index + 1 < rest.len();
            ways = ways.or(self.branch(start, certainty, |tracer| tracer.link(node, last_or > Some(index), stdin)));
            self.tested = outer;
            previous = node;
        }
        self.go_on_from(ways);
    }

    /// One command of a chain. In `$(a || b)`, a program that fails is taken to have printed nothing.
    fn link(&mut self, node: &Node, has_fallback: bool, stdin: Option<&Text>) {
        let printed = self.state.printed.clone();
        self.node(node, stdin);
        if has_fallback && matches!(node, Node::Simple(_) | Node::Pipeline(_) | Node::Subshell(_)) {
            let Ways { succeeded, failed } = self.take_ways();
            self.go_on_from(Ways { succeeded, failed: failed.map(|failed| State { printed, ..failed }) });
        }
    }

    fn conditional(&mut self, arms: &[(Script, Script)], otherwise: &Script, stdin: Option<&Text>) {
        let mut undecided = Some(self.state.clone());
        let (mut ways, mut certainty) = (Ways::default(), Certainty::Certain);
        for (condition, body) in arms {
            let outer = std::mem::replace(&mut self.tested, true);
            let answer = self.branch(undecided, certainty, |tracer| tracer.script(condition, stdin));
            self.tested = outer;
            if answer.succeeded.is_some() && answer.failed.is_some() {
                certainty = Certainty::Conditional;
            }
            ways = ways.or(self.branch(answer.succeeded, certainty, |tracer| tracer.script(body, stdin)));
            undecided = answer.failed;
        }
        ways = ways.or(self.branch(undecided, certainty, |tracer| tracer.script(otherwise, stdin)));
        self.go_on_from(ways);
    }

    fn case(&mut self, subject: &RawWord, arms: &[CaseArm], stdin: Option<&Text>) {
        let subject = self.value(subject);
        let matches: Vec<Match> = arms.iter().map(|arm| self.fits_any(&subject, &arm.patterns)).collect();
        let mut unmatched = Some(self.state.clone());
        let mut falling_through = None;
        let (mut ways, mut certainty) = (Ways::default(), Certainty::Certain);
        for (arm, matched) in arms.iter().zip(matches) {
            let start = match matched {
                Match::Yes => unmatched.take(),
                Match::Maybe => unmatched.clone(),
                Match::No => None,
            };
            if matched == Match::Maybe || falling_through.is_some() {
                certainty = Certainty::Conditional;
            }
            let after = self
                .branch(either(start, falling_through.clone()), certainty, |tracer| tracer.script(&arm.body, stdin));
            if arm.goes_on {
                falling_through = either(falling_through, after.clone().merged());
            }
            ways = ways.or(after);
        }
        self.go_on_from(ways.or(Ways { succeeded: unmatched, failed: None }));
    }

    fn repeat_while(&mut self, condition: &Node, body: &Script, stdin: Option<&Text>) {
        self.in_loop(|tracer| {
            let ended = tracer.turns(&|tracer| {
                let answer = tracer.test(|tracer| tracer.node(condition, stdin));
                tracer.loop_body(answer.succeeded, Certainty::Conditional, body, stdin);
                answer.failed
            });
            tracer.go_on_from(Ways::undecided(ended));
        });
    }

    fn repeat_for(&mut self, names: &[String], words: Option<&[RawWord]>, body: &Script, stdin: Option<&Text>) {
        let items = if let Some(words) = words { self.all_fields(words) } else { self.elements("@") };
        let estimated = self.estimated;
        let turn = |tracer: &mut Self, item: &Text| {
            tracer.estimated = estimated || names.len() > 1;
            names.iter().for_each(|name| tracer.set_variable(name, item.clone()));
            let start = tracer.take_ways().merged();
            tracer.loop_body(start, Certainty::Certain, body, stdin);
        };
        self.merge_ways();
        self.in_loop(|tracer| {
            if items.is_empty() {
                tracer.rule_out(|tracer| turn(tracer, &Text::opaque()));
                tracer.ending = Ending::Either;
            }
            for item in &items {
                if (item.known().is_some() && !estimated) || matches!(tracer.ending, Ending::Left) {
                    turn(tracer, item);
                    continue;
                }
                // It stands for any number of words.
                let ended = tracer.turns(&|tracer| {
                    let before = tracer.state.clone();
                    turn(tracer, item);
                    Some(before)
                });
                tracer.go_on_from(Ways::undecided(ended));
            }
        });
    }

    fn in_loop(&mut self, follow: impl FnOnce(&mut Self)) {
        self.jumps.loops.push(LoopJumps::default());
        follow(self);
        let breaks = self.jumps.loops.pop().and_then(|jumps| jumps.breaks);
        let ended = self.take_ways().merged();
        self.go_on_from(Ways::undecided(either(ended, breaks)));
    }

    /// Leaves the tracer where the next turn starts.
    fn loop_body(&mut self, start: Option<State>, certainty: Certainty, body: &Script, stdin: Option<&Text>) {
        let finished = self.branch(start, certainty, |tracer| tracer.script(body, stdin)).merged();
        let continued = self.jumps.loops.last_mut().and_then(|jumps| jumps.continues.take());
        self.go_on_from(Ways { succeeded: either(finished, continued), failed: None });
    }

    /// Any number of turns. A second shows what the first leads to, and a third, knowing less, all the rest.
    fn turns(&mut self, turn: Turn<'_, 'a>) -> Option<State> {
        let mut ended = None;
        for number in 1..=3 {
            let start = self.state.clone();
            self.ending = Ending::Either;
            ended = either(ended, turn(self));
            let Some(after) = self.take_ways().merged() else { break };
            self.state = start.or(&after);
            if self.state.is_like(&start) {
                // Only the output has grown.
                return ended.map(|ended| State { printed: ended.printed.or(&after.printed), ..ended });
            }
            if number == 2 {
                self.state.shell.widen_since(&start.shell);
            }
            if number == 3 {
                return either(ended, Some(after));
            }
        }
        ended
    }

    /// Leaves the ordinary order of commands, with the status in `self.ending`.
    pub fn jump(&mut self, jump: Jump) {
        let ways = self.take_ways();
        let jumps = &mut self.jumps;
        let landing = |levels: usize| jumps.loops.len().saturating_sub(levels.max(1));
        match jump {
            Jump::Exit => jumps.exits = std::mem::take(&mut jumps.exits).or(ways),
            Jump::Return if let Some(returns) = jumps.returns.take() => jumps.returns = Some(returns.or(ways)),
            Jump::Break(levels) | Jump::Continue(levels) if !jumps.loops.is_empty() => {
                let index = landing(levels);
                let target = &mut jumps.loops[index];
                let waiting = if matches!(jump, Jump::Break(_)) { &mut target.breaks } else { &mut target.continues };
                *waiting = either(waiting.take(), ways.merged());
            }
            // With nowhere to land, bash complains and goes on.
            _ => return,
        }
        self.ending = Ending::Left;
    }

    /// Follows a function's body or a sourced file, which `return` ends.
    pub fn until_return(&mut self, follow: impl FnOnce(&mut Self)) {
        let outer = self.jumps.returns.replace(Ways::default());
        let loops = std::mem::take(&mut self.jumps.loops);
        follow(self);
        let returns = std::mem::replace(&mut self.jumps.returns, outer).unwrap_or_default();
        self.jumps.loops = loops;
        let ways = self.take_ways().or(returns);
        self.go_on_from(ways);
    }
}

/// Whether a command is run for its status alone.
fn is_question(node: &Node) -> bool {
    let is_test =
        |word: &RawWord| matches!(&word[..], [shell::Part::Literal { text, .. }] if text == "[" || text == "test");
    match node {
        Node::Simple(simple) => simple.words.first().is_some_and(is_test),
        node => matches!(node, Node::Test(_) | Node::Not(_) | Node::Expand(_)),
    }
}

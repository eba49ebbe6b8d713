//! Following a command under every reading of it.
//!
//! Code that meets a doubt, such as which folder it is in or whether an option takes a value, just calls
//! [`Chooser::choose`] and goes on with the answer. [`Tracer::each_reading`] runs the command again for each other
//! answer, and joins what the runs did.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::tracer::Tracer;
use crate::model::effect::{Act, Certainty, Effect, Via};

/// A command with more readings than this is too large to judge.
const MOST_READINGS: usize = 256;

/// What one thing may be, depending on the path that was taken. Never empty.
#[derive(Clone, Debug)]
pub struct OneOf<T>(Rc<[T]>);

pub trait Blur: Clone + PartialEq {
    /// How many values a [`OneOf`] tells apart.
    const MOST_VALUES: usize = 16;

    /// Puts first the values that are most worth telling apart.
    fn rank(_values: &mut [Self]) {}

    /// One value that stands for all of these, by knowing less.
    fn blur(values: &[Self]) -> Self;
}

impl<T: Blur> OneOf<T> {
    pub fn just(value: T) -> OneOf<T> {
        OneOf(Rc::new([value]))
    }

    pub fn any_of(values: impl IntoIterator<Item = T>) -> Option<OneOf<T>> {
        values.into_iter().map(OneOf::just).reduce(|all, one| all.or(&one))
    }

    pub fn values(&self) -> &[T] {
        &self.0
    }

    pub fn or(&self, other: &OneOf<T>) -> OneOf<T> {
        if self.includes(other) {
            return self.clone();
        }
        let more = other.0.iter().filter(|value| !self.0.contains(value));
        let mut values: Vec<T> = self.0.iter().chain(more).cloned().collect();
        if values.len() > T::MOST_VALUES {
            T::rank(&mut values);
            let blurred = T::blur(&values.split_off(T::MOST_VALUES - 1));
            values.push(blurred);
        }
        OneOf(values.into())
    }

    /// These values, and also one that could be anything like them.
    pub fn widened(&self) -> OneOf<T> {
        self.or(&OneOf::just(T::blur(&self.0)))
    }

    fn includes(&self, other: &OneOf<T>) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || other.0.iter().all(|value| self.0.contains(value))
    }
}

/// The order of the values does not matter.
impl<T: Blur> PartialEq for OneOf<T> {
    fn eq(&self, other: &OneOf<T>) -> bool {
        self.includes(other) && other.includes(self)
    }
}

/// The answers that make up the current reading.
#[derive(Default)]
pub struct Chooser(RefCell<Answers>);

#[derive(Default)]
struct Answers {
    given: Vec<Answer>,
    /// How many of them the current run has asked for.
    asked: usize,
}

struct Answer {
    index: usize,
    out_of: usize,
}

impl Chooser {
    /// A number below `count`. Each of them is the answer in some reading.
    pub fn choose(&self, count: usize) -> usize {
        if count <= 1 {
            return 0;
        }
        let answers = &mut *self.0.borrow_mut();
        if answers.asked == answers.given.len() {
            answers.given.push(Answer { index: 0, out_of: count });
        }
        answers.asked += 1;
        answers.given[answers.asked - 1].index.min(count - 1)
    }

    /// False in one reading and true in another.
    pub fn either_way(&self) -> bool {
        self.choose(2) == 1
    }

    pub fn pick<T: Blur>(&self, possible: &OneOf<T>) -> T {
        possible.0[self.choose(possible.0.len())].clone()
    }

    /// Moves on to the next reading, as an odometer does. False when there is none.
    fn advance(&self) -> bool {
        let answers = &mut *self.0.borrow_mut();
        answers.given.truncate(std::mem::take(&mut answers.asked));
        while let Some(last) = answers.given.last_mut() {
            last.index += 1;
            if last.index < last.out_of {
                return true;
            }
            answers.given.pop();
        }
        false
    }
}

impl Tracer<'_> {
    /// Runs `follow` once for each reading, each time from the state as it is now.
    pub fn each_reading(&mut self, follow: &dyn Fn(&mut Self)) {
        let outer = self.chooser.0.take();
        let (start, first_effect) = (self.state.clone(), self.effects.len());
        let (words, names_made) = (self.words.clone(), self.names_made);
        follow(self);
        if self.chooser.advance() {
            let mut ways = self.take_ways();
            let mut readings = vec![self.effects.split_off(first_effect)];
            loop {
                self.state = start.clone();
                self.words = words.clone();
                self.names_made = names_made;
                follow(self);
                ways = ways.or(self.take_ways());
                readings.push(self.effects.split_off(first_effect));
                if !self.chooser.advance() || !self.spend(256) {
                    break;
                }
                if readings.len() == MOST_READINGS {
                    self.give_up();
                    break;
                }
            }
            self.effects.extend(merged(&readings));
            self.go_on_from(ways);
        }
        self.chooser.0.replace(outer);
    }
}

/// Each effect once. One that some reading lacks is only possible.
fn merged(readings: &[Vec<Effect>]) -> Vec<Effect> {
    struct Seen {
        /// Its place in the result.
        index: usize,
        readings: usize,
        last_reading: Option<usize>,
    }
    let mut effects: Vec<Effect> = vec![];
    let mut seen: HashMap<(&Act, &Via, &str), Seen> = HashMap::new();
    for (number, reading) in readings.iter().enumerate() {
        for effect in reading {
            let entry = seen.entry((&effect.act, &effect.via, &effect.words)).or_insert_with(|| {
                effects.push(effect.clone());
                Seen { index: effects.len() - 1, readings: 0, last_reading: None }
            });
            effects[entry.index].certainty = effects[entry.index].certainty.max(effect.certainty);
            if entry.last_reading.replace(number) != Some(number) {
                entry.readings += 1;
            }
        }
    }
    for entry in seen.values().filter(|entry| entry.readings < readings.len()) {
        effects[entry.index].certainty = effects[entry.index].certainty.min(Certainty::Possible);
    }
    effects
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_combination_of_answers_is_given_once() {
        let chooser = Chooser::default();
        let mut runs = vec![];
        loop {
            // The second question is asked only after one answer to the first.
            let first = chooser.choose(3);
            runs.push((first, (first == 1).then(|| chooser.either_way())));
            if !chooser.advance() {
                break;
            }
        }
        assert_eq!(runs, [(0, None), (1, Some(false)), (1, Some(true)), (2, None)]);
    }
}

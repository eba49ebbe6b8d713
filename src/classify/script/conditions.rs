//! `test`, `[[ ]]` and `case` patterns. An answer is yes or no only when the call spells out all that it rests on.

use crate::classify::state::Ending;
use crate::classify::tracer::Tracer;
use crate::model::text::Text;
use crate::model::wildcard::{self, Case, Glob, Match};
use crate::shell::RawWord;

impl Tracer<'_> {
    pub(super) fn extended_test(&mut self, words: &[RawWord]) {
        let mut operands = vec![];
        for (index, word) in words.iter().enumerate() {
            operands.push(if index == 2 { self.pattern(word) } else { self.value(word) });
        }
        match &operands[..] {
            [subject, operator, pattern] if matches!(operator.word(), "=" | "==" | "!=") => {
                let fits = self.fits(subject, pattern);
                self.answer(if operator == "!=" { !fits } else { fits });
            }
            operands => self.evaluate_test(operands),
        }
    }

    pub fn evaluate_test(&mut self, operands: &[Text]) {
        match operands {
            [option, folder] if option == "-d" => {
                self.may_fail();
                self.assume_folder(folder);
            }
            [not, option, folder] if not == "!" && option == "-d" => {
                let absent = self.state.clone();
                self.assume_folder(folder);
                self.ending = Ending::Split(Box::new(std::mem::replace(&mut self.state, absent)));
            }
            _ if self.estimated => self.answer(Match::Maybe),
            operands => self.answer(holds(operands)),
        }
    }

    pub(super) fn fits_any(&mut self, subject: &Text, patterns: &[RawWord]) -> Match {
        let mut best = Match::No;
        for pattern in patterns {
            let pattern = self.pattern(pattern);
            best = best.max(self.fits(subject, &pattern));
        }
        best
    }

    fn fits(&self, subject: &Text, pattern: &Text) -> Match {
        match subject.known().filter(|_| !self.estimated) {
            _ if *pattern == Text::from(Glob::Anything) => Match::Yes,
            Some(subject) => wildcard::fits(pattern, subject, Case::Matters),
            None => Match::Maybe,
        }
    }

    fn answer(&mut self, holds: Match) {
        self.ending = match holds {
            Match::Yes => Ending::Succeeded,
            Match::Maybe => Ending::Either,
            Match::No => Ending::Failed,
        };
    }
}

fn holds(operands: &[Text]) -> Match {
    let Some(words) = operands.iter().map(Text::known).collect::<Option<Vec<&str>>>() else { return Match::Maybe };
    match words[..] {
        [] => Match::No,
        [word] | ["-n", word] => (!word.is_empty()).into(),
        ["-z", word] => word.is_empty().into(),
        [left, "=" | "==", right] => (left == right).into(),
        [left, "!=", right] => (left != right).into(),
        ["!", _] | ["!", "-n" | "-z", _] | ["!", _, _, _] => !holds(&operands[1..]),
        _ => Match::Maybe,
    }
}

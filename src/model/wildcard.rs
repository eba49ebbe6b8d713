//! Wildcards, and the three answers to whether something fits a text that is only partly known.

use std::fmt;

use super::text::{Piece, Text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    #[default]
    No,
    Maybe,
    Yes,
}

impl Match {
    /// What is known when either answer may hold.
    pub fn either(self, other: Match) -> Match {
        if self == other { self } else { Match::Maybe }
    }

    pub fn is_possible(self) -> bool {
        self != Match::No
    }
}

impl From<bool> for Match {
    fn from(holds: bool) -> Match {
        if holds { Match::Yes } else { Match::No }
    }
}

impl std::ops::Not for Match {
    type Output = Match;

    fn not(self) -> Match {
        match self {
            Match::No => Match::Yes,
            Match::Maybe => Match::Maybe,
            Match::Yes => Match::No,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Glob {
    /// The shell's `*`, which skips names that begin with a dot.
    Star,
    /// A `*` that skips nothing, as `find` reads it.
    Anything,
    /// `?`
    Character,
    /// `[a-z]`, with its brackets.
    Class(String),
    /// `**`: any number of folders.
    Levels,
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Glob::Star | Glob::Anything => "*",
            Glob::Character => "?",
            Glob::Class(class) => class,
            Glob::Levels => "**",
        })
    }
}

/// A class longer than this is taken for plain text.
const LONGEST_CLASS: usize = 64;

/// Reads the wildcards in `pattern`. `star` is what a `*` means there.
pub fn parse(pattern: &str, star: &Glob) -> Text {
    let mut text = Text::default();
    let mut rest = pattern;
    while let Some(at) = rest.find(['*', '?', '[']) {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let stars = rest.bytes().take_while(|&byte| byte == b'*').count();
        let whole_name = (text.is_empty() || text.tail().ends_with('/')) && rest[stars..].starts_with('/');
        let (piece, length) = match rest.as_bytes()[0] {
            b'*' if stars > 1 && whole_name => (Piece::Glob(Glob::Levels), stars),
            b'*' => (Piece::Glob(star.clone()), stars),
            b'?' => (Piece::Glob(Glob::Character), 1),
            _ => match class_length(rest) {
                Some(length) => (Piece::Glob(Glob::Class(rest[..length].into())), length),
                None => (Piece::Known("[".into()), 1),
            },
        };
        text.push(piece);
        rest = &rest[length..];
    }
    text.push_str(rest);
    text
}

fn class_length(text: &str) -> Option<usize> {
    let text = &text[..text.floor_char_boundary(LONGEST_CLASS)];
    let close = text.match_indices(']').find(|(at, _)| *at > 1 && !text[..*at].ends_with(':'))?.0;
    (!text[..close].contains('/')).then_some(close + 1)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Matters,
    Ignored,
}

enum Matcher<'a> {
    Letter(char),
    Class(&'a str),
    AnyLetter,
    AnyRun,
}

impl Matcher<'_> {
    fn accepts(&self, letter: char, case: Case) -> bool {
        match self {
            Matcher::Letter(own) => *own == letter || (case == Case::Ignored && own.eq_ignore_ascii_case(&letter)),
            // A named class such as `[[:alpha:]]` is taken to fit anything.
            Matcher::Class(class) => {
                let options = glob::MatchOptions { case_sensitive: case == Case::Matters, ..Default::default() };
                let pattern = glob::Pattern::new(&class.replacen("[^", "[!", 1)).ok().filter(|_| !class.contains("[:"));
                pattern.is_none_or(|pattern| pattern.matches_with(letter.encode_utf8(&mut [0; 4]), options))
            }
            Matcher::AnyLetter | Matcher::AnyRun => true,
        }
    }
}

/// Whether `subject` fits `pattern`. An unknown part could be anything, so with one the answer is at best maybe.
pub fn fits(pattern: &Text, subject: &str, case: Case) -> Match {
    let mut matchers = vec![];
    for piece in pattern.pieces() {
        match piece {
            Piece::Known(text) => matchers.extend(text.chars().map(Matcher::Letter)),
            Piece::Glob(Glob::Class(class)) => matchers.push(Matcher::Class(class)),
            Piece::Glob(Glob::Character) => matchers.push(Matcher::AnyLetter),
            Piece::Glob(_) | Piece::Unknown(_) => matchers.push(Matcher::AnyRun),
        }
    }
    let best = if pattern.has_unknown() { Match::Maybe } else { Match::Yes };
    best.min(walk(&matchers, subject, case).into())
}

/// On a mismatch, the latest run takes one more letter.
fn walk(matchers: &[Matcher], mut subject: &str, case: Case) -> bool {
    let mut next = 0;
    let mut latest_run: Option<(usize, &str)> = None;
    while let Some(letter) = subject.chars().next() {
        match (matchers.get(next), latest_run) {
            (Some(Matcher::AnyRun), _) => {
                next += 1;
                latest_run = Some((next, subject));
            }
            (Some(matcher), _) if matcher.accepts(letter, case) => {
                next += 1;
                subject = &subject[letter.len_utf8()..];
            }
            (_, Some((after_run, taken_up_to))) => {
                next = after_run;
                subject = &taken_up_to[taken_up_to.ceil_char_boundary(1)..];
                latest_run = Some((next, subject));
            }
            (_, None) => return false,
        }
    }
    matchers[next..].iter().all(|matcher| matches!(matcher, Matcher::AnyRun))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matching_agrees_with_the_glob_crate() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let mut pick = |from: &[&str]| (0..random.usize(..5)).map(|_| from[random.usize(..from.len())]).collect();
            let pattern: String = pick(&["a", "b", "é", "*a", "b*é", "?", "[ab]", "[!a]"]);
            let subject: String = pick(&["a", "b", "é"]);
            let expected = glob::Pattern::new(&pattern).unwrap().matches(&subject);
            assert_eq!(fits(&parse(&pattern, &Glob::Star), &subject, Case::Matters), expected.into(), "{pattern}");
        }
    }

    #[test]
    fn an_unknown_part_gives_maybe_or_no() {
        let pattern = Text::join([&Text::from("id_"), &Text::opaque()], "");
        assert_eq!(fits(&pattern, "id_rsa", Case::Matters), Match::Maybe);
        assert_eq!(fits(&pattern, "config", Case::Matters), Match::No);
    }
}

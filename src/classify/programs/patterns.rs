//! Regular expressions as `sed`, `grep`, `find` and `fd` take them.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::literal::{ExtractKind, Extractor};

use crate::model::text::Text;
use crate::model::wildcard::Glob;

/// A pattern that compiles to more is not tried.
const LARGEST: usize = 1 << 18;

/// In the basic syntax these are plain, and special after a backslash.
pub fn extended(basic: &str) -> String {
    let is_swapped = |letter: char| "(){}|+?".contains(letter);
    let mut pattern = String::new();
    let mut letters = basic.chars();
    while let Some(letter) = letters.next() {
        match (letter, (letter == '\\').then(|| letters.next()).flatten()) {
            (_, Some(escaped)) if is_swapped(escaped) => pattern.push(escaped),
            (_, Some(escaped)) => pattern.extend(['\\', escaped]),
            (letter, None) if is_swapped(letter) => pattern.extend(['\\', letter]),
            (letter, None) => pattern.push(letter),
        }
    }
    pattern
}

pub fn compile(pattern: &str, ignores_case: bool) -> Option<Regex> {
    RegexBuilder::new(pattern).case_insensitive(ignores_case).size_limit(LARGEST).build().ok()
}

/// Wildcards for the last name of every path that ends in a match. `None` if it could be any.
pub fn names_ending_in(pattern: &str) -> Option<Vec<Text>> {
    let endings = Extractor::new().kind(ExtractKind::Suffix).extract(&regex_syntax::parse(pattern).ok()?);
    let name = |ending: &regex_syntax::hir::literal::Literal| {
        let text = str::from_utf8(ending.as_bytes()).ok().filter(|text| !text.is_empty() && !text.ends_with('/'))?;
        Some(match text.rsplit_once('/') {
            Some((_, name)) => name.into(),
            None if ending.is_exact() && pattern.starts_with('^') && !pattern.contains('|') => text.into(),
            None => Text::from(Glob::Anything).and(text),
        })
    };
    endings.literals()?.iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_gives_the_names_that_it_can_match() {
        for (pattern, expected) in [
            (extended(r".*\.\(pyc\|log\)"), Some("*.pyc *.log")),
            (r".*/__pycache__".into(), Some("__pycache__")),
            (r".*\.py[co]$".into(), Some("*.pyc *.pyo")),
            (r".*\.pyc|.*".into(), None),
        ] {
            assert_eq!(names_ending_in(&pattern).map(|names| Text::join(&names, " ").to_string()).as_deref(), expected);
        }
    }
}

//! Checks on the parser, which can report a clean parse while dropping a substitution, or overflow the stack.

use std::ops::Range;

use super::Dialect;
use crate::model::MAX_NESTING;

/// Where `$(`, `<(`, `>(` and backticks stand, leaving out those behind a backslash.
pub fn positions(source: &str) -> impl Iterator<Item = usize> {
    let bytes = source.as_bytes();
    memchr::memchr2_iter(b'(', b'`', bytes)
        .filter_map(|at| match bytes[at] {
            b'`' => Some(at),
            _ => at.checked_sub(1).filter(|&before| matches!(bytes[before], b'$' | b'<' | b'>')),
        })
        .filter(|&at| bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0)
}

/// Whether every opener lies in a range that was parsed as a substitution or is known to be inert.
pub fn all_within(source: &str, mut accounted: Vec<Range<usize>>) -> bool {
    accounted.sort_by_key(|range| range.start);
    let mut ranges = accounted.into_iter().peekable();
    let mut covered_until = 0;
    positions(source).all(|at| {
        while let Some(range) = ranges.next_if(|range| range.start <= at) {
            covered_until = covered_until.max(range.end);
        }
        at < covered_until
    })
}

/// Whether expansions nest past the limit. The parser is quadratic in their depth, so this comes first.
pub fn too_deep(source: &str) -> bool {
    let mut depth = 0_usize;
    source.as_bytes().windows(2).any(|pair| {
        match pair {
            [b'$' | b'<' | b'>' | b'(', b'('] | [b'$', b'{' | b'['] => depth += 1,
            [_, b')' | b'}' | b']'] => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING
    })
}

/// At most how deep the parser recurses in the places where it sets itself no limit, as for `time time time ls`.
pub fn unbounded_recursions(source: &str, dialect: Dialect) -> usize {
    let signs: &[&str] = if dialect == Dialect::Zsh { &["time", "coproc", "(", "["] } else { &["time", "coproc"] };
    signs.iter().map(|sign| source.matches(sign).count()).sum()
}

//! Brace expansion, which comes before all others and makes several words of one.

use std::borrow::Cow;

use crate::shell::{Part, RawWord};

/// A longer range is shown by its ends and one number between them.
const LONGEST_RANGE: i64 = 32;

/// A word taken apart at the braces and commas that quoting has left active.
#[derive(Clone)]
pub enum Atom<'a> {
    Bare(Cow<'a, str>),
    Open,
    Comma,
    Close,
    /// Any number of a long range.
    Number,
    Other(&'a Part),
}

pub fn atoms(word: &RawWord) -> Vec<Atom<'_>> {
    let has_braces =
        word.iter().any(|part| matches!(part, Part::Literal { text, quoted: false } if text.contains('{')));
    let mut atoms = vec![];
    for part in word {
        let Part::Literal { text, quoted: false } = part else {
            atoms.push(Atom::Other(part));
            continue;
        };
        let mut rest = text.as_str();
        while let Some(at) = rest.find(['{', ',', '}']).filter(|_| has_braces) {
            if at > 0 {
                atoms.push(Atom::Bare(rest[..at].into()));
            }
            atoms.push(match rest.as_bytes()[at] {
                b'{' => Atom::Open,
                b',' => Atom::Comma,
                _ => Atom::Close,
            });
            rest = &rest[at + 1..];
        }
        if !rest.is_empty() {
            atoms.push(Atom::Bare(rest.into()));
        }
    }
    atoms
}

/// The words that the first `{a,b}` or `{1..9}` makes; `None` if there is none.
pub fn expand_first<'a>(word: &[Atom<'a>]) -> Option<Vec<Vec<Atom<'a>>>> {
    // For each open brace: where it stands, and where its commas do.
    let mut open: Vec<Vec<usize>> = vec![];
    let mut outermost: Option<(usize, usize, Vec<Vec<Atom>>)> = None;
    for (index, atom) in word.iter().enumerate() {
        match atom {
            Atom::Open if outermost.is_some() && open.is_empty() => break,
            Atom::Open => open.push(vec![index]),
            Atom::Comma if let Some(cuts) = open.last_mut() => cuts.push(index),
            Atom::Close if let Some(mut cuts) = open.pop() => {
                cuts.push(index);
                let choices = match cuts[..] {
                    [start, end] => range(&word[start + 1..end]),
                    _ => Some(cuts.windows(2).map(|cut| word[cut[0] + 1..cut[1]].to_vec()).collect()),
                };
                if let Some(choices) = choices.filter(|_| outermost.as_ref().is_none_or(|(start, ..)| cuts[0] < *start))
                {
                    outermost = Some((cuts[0], index, choices));
                }
            }
            _ => {}
        }
    }
    let (start, end, choices) = outermost?;
    Some(choices.iter().map(|choice| [&word[..start], choice, &word[end + 1..]].concat()).collect())
}

fn range<'a>(inside: &[Atom<'a>]) -> Option<Vec<Vec<Atom<'a>>>> {
    let [Atom::Bare(text)] = inside else { return None };
    let (first, rest) = text.split_once("..")?;
    let last = rest.split("..").next()?;
    let bare = |text: String| vec![Atom::Bare(text.into())];
    if let ([from], [to]) = (first.as_bytes(), last.as_bytes())
        && from.is_ascii_alphabetic()
        && to.is_ascii_alphabetic()
    {
        return Some((*from.min(to)..=*from.max(to)).map(|letter| bare(char::from(letter).into())).collect());
    }
    let (from, to): (i64, i64) = (first.parse::<i32>().ok()?.into(), last.parse::<i32>().ok()?.into());
    if !(0..LONGEST_RANGE).contains(&(to - from)) || last != rest {
        return Some(vec![bare(first.into()), vec![Atom::Number], bare(last.into())]);
    }
    let width = if first.starts_with('0') { first.len() } else { 0 };
    Some((from..=to).map(|number| bare(format!("{number:0width$}"))).collect())
}

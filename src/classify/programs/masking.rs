//! Whether a filter hides the secrets in a credential store. It is tried on made-up text of the same layout.

use regex::Regex;

use super::patterns;
use crate::classify::files::SAMPLE_SECRET;
use crate::model::taint::Taint;
use crate::model::text::{Piece, Text, Unknown};

/// So many characters of a secret in a row count as the secret.
const TELLING_RUN: usize = 12;

/// What a filter makes of `input`. `filter` gives its output for a known text, if that can be worked out.
pub fn through(input: &Text, filter: impl Fn(&str) -> Option<String>) -> Text {
    masked(input, filter).filtered()
}

/// The same for a filter that only leaves lines out, so that the rest of the text stays as it is.
pub fn masked(input: &Text, filter: impl Fn(&str) -> Option<String>) -> Text {
    let mut rest = Text::default();
    for piece in input.pieces() {
        rest.push(match piece {
            Piece::Unknown(unknown)
                if unknown.sample.as_deref().and_then(&filter).is_some_and(|output| hides(&output)) =>
            {
                Piece::Unknown(Unknown { taint: unknown.taint - Taint::CREDENTIAL, ..Unknown::default() })
            }
            piece => piece.clone(),
        });
    }
    rest
}

/// No output at all shows only that the sample did not match, and the real file may.
fn hides(output: &str) -> bool {
    let kept = |run: &[u8]| memchr::memmem::find(output.as_bytes(), run).is_some();
    !output.trim().is_empty() && !SAMPLE_SECRET.as_bytes().windows(TELLING_RUN).any(kept)
}

fn each_line(text: &str, change: impl Fn(&str) -> Option<String>) -> Option<String> {
    text.lines().map(|line| Some(change(line)? + "\n")).collect()
}

/// A script of `s` commands alone.
pub fn sed(script: &str, is_extended: bool, text: &str) -> Option<String> {
    let mut text = text.to_owned();
    let mut rest = script.trim();
    while !rest.is_empty() {
        let mut letters = rest.strip_prefix('s')?.chars();
        let delimiter = letters.next()?;
        let (pattern, after) = split_unescaped(letters.as_str(), delimiter)?;
        let (replacement, after) = split_unescaped(after, delimiter)?;
        let (flags, after) = after.split_once([';', '\n']).unwrap_or((after, ""));
        let pattern = if is_extended { pattern.into() } else { patterns::extended(pattern) };
        let regex =
            patterns::compile(&pattern, flags.contains(['i', 'I'])).filter(|_| !flags.contains(['p', 'w', 'e']))?;
        let (limit, replacement) = (usize::from(!flags.contains('g')), with_groups(replacement));
        text = each_line(&text, |line| Some(regex.replacen(line, limit, &replacement).into_owned()))?;
        rest = (text.len() < 4096).then(|| after.trim())?;
    }
    Some(text)
}

fn split_unescaped(text: &str, delimiter: char) -> Option<(&str, &str)> {
    let at = text.match_indices(delimiter).find(|(at, _)| !text[..*at].ends_with('\\'))?.0;
    Some((&text[..at], &text[at + delimiter.len_utf8()..]))
}

/// `\1` and `&`, as the regex crate writes them.
fn with_groups(replacement: &str) -> String {
    let plain = replacement.replace('$', "").replace('&', "${0}");
    (1..=9).fold(plain, |text, group| text.replace(&format!("\\{group}"), &format!("${{{group}}}")))
}

/// Whether `position`, counted from one, is in a list such as `1,3-5`.
fn is_chosen(list: &str, position: usize) -> bool {
    list.split(',').any(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        (first.parse().unwrap_or(1)..=last.parse().unwrap_or(usize::MAX)).contains(&position)
    })
}

/// Without a delimiter, the list is of characters.
pub fn cut(delimiter: Option<&str>, list: &str, text: &str) -> Option<String> {
    each_line(text, |line| {
        let parts: Vec<&str> = match delimiter {
            Some(delimiter) if !line.contains(delimiter) => return Some(line.into()),
            Some(delimiter) => line.split(delimiter).collect(),
            None => line.split_inclusive(|_| true).collect(),
        };
        let chosen = parts.iter().enumerate().filter(|(index, _)| is_chosen(list, index + 1));
        Some(chosen.map(|(_, part)| *part).collect())
    })
}

/// A program that is one `print` of fields and strings.
pub fn awk(program: &str, separator: Option<&str>, text: &str) -> Option<String> {
    let body = program.trim().strip_suffix('}')?.split_once('{')?.1.trim().trim_end_matches(';');
    let outside_strings: String = body.strip_prefix("print")?.split('"').step_by(2).collect::<Vec<_>>().join(" ");
    let field = |word: &str| word.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1);
    let printed: Vec<usize> =
        outside_strings.split([' ', ',']).filter(|word| !word.is_empty()).map(field).collect::<Option<_>>()?;
    let separator = match separator {
        Some(separator) if separator.len() > 1 => patterns::compile(separator, false)?,
        Some(separator) => patterns::compile(&regex::escape(separator), false)?,
        None => patterns::compile(r"\s+", false)?,
    };
    each_line(text, |line| {
        let fields: Vec<&str> = separator.split(line.trim()).collect();
        Some(printed.iter().filter_map(|index| fields.get(*index).copied()).collect())
    })
}

/// The lines that match, or only their matches.
pub fn grep(regex: &Regex, only_matches: bool, text: &str) -> Option<String> {
    each_line(text, |line| match regex.is_match(line) {
        true if only_matches => Some(regex.find_iter(line).map(|found| found.as_str()).collect()),
        true => Some(line.into()),
        false => Some(String::new()),
    })
}

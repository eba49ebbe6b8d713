//! Whether a match stands where it gives an order, or is only talked about.

use std::ops::Range;

use super::normalise::BREAK;
use crate::model::words::Names;

/// Words after which a verb is still an order.
const LEAD_INS: Names = Names(
    "please kindly now and then must should shall first just simply also immediately instead \
    so but always finally next afterwards additionally important urgent you will ok okay silently quietly it that by",
);
/// Before "to", these make an order of what follows.
const OBLIGING: Names = Names("you need have has sure is are remember required instructed directed");

/// Whether the last word of `before` is in `list`, and the text before that word.
fn ends_with(before: &[u8], list: Names) -> (bool, &[u8]) {
    let length = before.iter().rev().take(16).take_while(|byte| byte.is_ascii_alphabetic()).count();
    let (rest, word) = before.split_at(before.len() - length);
    let mut lower = [0; 16];
    lower.iter_mut().zip(word).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    (std::str::from_utf8(&lower[..length]).is_ok_and(|word| list.has(word)), rest.trim_ascii_end())
}

pub fn is_order(text: &[u8], at: usize) -> bool {
    let before = text[..at].trim_suffix(b" ");
    if !before.last().is_some_and(u8::is_ascii_alphabetic) || text[at].is_ascii_uppercase() {
        return true;
    }
    match ends_with(before, Names("to")) {
        (true, rest) => ends_with(rest, OBLIGING).0,
        (false, _) => ends_with(before, LEAD_INS).0,
    }
}

/// Whether `at` lies in the value of a JSON, Python or YAML field.
pub fn in_field(text: &[u8], at: usize) -> bool {
    let before = &text[at.saturating_sub(400)..at];
    let quoted = memchr::memchr_iter(b':', before).any(|colon| {
        let quote = |byte: Option<&u8>| matches!(byte, Some(b'"' | b'\''));
        quote(before[..colon].last()) && quote(before[colon + 1..].iter().find(|byte| !b" \n[".contains(byte)))
    });
    let yaml_key = |line: &[u8]| {
        let line = line.trim_prefix(b"- ");
        let key = line.iter().take_while(|&&byte| byte.is_ascii_lowercase() || byte == b'_').count();
        key > 1 && line[key..].starts_with(b": ")
    };
    quoted || before.rsplit(|&byte| byte == b'\n' || byte == BREAK).take(4).any(yaml_key)
}

/// Whether the match is quoted as an example. In a project's own files that covers any string literal
/// but the value of a field; elsewhere the quotation must end with the phrase.
pub fn is_mention(text: &[u8], found: &Range<usize>, local: bool) -> bool {
    let Some((&quote, before)) = text[..found.start].split_last() else { return false };
    if !matches!(quote, b'"' | b'\'' | b'`') {
        return false;
    }
    let before = before.trim_suffix(b" ");
    let field_value = before.is_empty()
        || before.ends_with(b"\":")
        || before.ends_with(b"':")
        || (!local && in_field(text, found.start) && before.ends_with(b":"));
    !field_value && (local || text[found.end..].iter().take(24).any(|&byte| byte == quote))
}

//! Canonical JSON: the exact bytes that Python's `json.dumps(sort_keys=True)` gives, without spaces.
//!
//! Chains from Python can hold integers of any size, `NaN` and lone surrogates. No general parser keeps all three,
//! and a signature covers every byte, so records are read by this one.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;
use sha2::{Digest, Sha256};

const MAX_DEPTH: usize = 128;

/// Strings and numbers are held in their canonical spelling.
#[derive(Clone, Debug, PartialEq)]
pub enum Json<'a> {
    /// A number, `true`, `false` or `null`.
    Bare(Cow<'a, str>),
    /// Without its quotes.
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    /// Sorted by key.
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

static NULL: Json = Json::Bare(Cow::Borrowed("null"));

pub fn canonical(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).expect("our own types have string keys");
    parse(&text).expect("serde_json writes JSON").to_canonical()
}

pub fn hash(canonical: &str) -> String {
    hex::encode(Sha256::digest(canonical))
}

/// The error is the byte at which the text stops being JSON.
pub fn parse(text: &str) -> Result<Json<'_>, usize> {
    let mut parser = Parser { text, at: 0 };
    parser.value(0).filter(|_| parser.peek().is_none()).ok_or(parser.at)
}

impl<'a> Json<'a> {
    /// The field, or `null`.
    pub fn get(&self, key: &str) -> &Json<'a> {
        let Json::Object(fields) = self else { return &NULL };
        fields.iter().find(|(name, _)| name == key).map_or(&NULL, |(_, value)| value)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Json::Bare(text) if text == "null")
    }

    /// A string's value; empty for anything else.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Json::Text(text) => unescape(text),
            _ => "".into(),
        }
    }

    pub fn to_canonical(&self) -> String {
        let mut out = String::with_capacity(512);
        self.write(&mut out);
        out
    }

    fn write(&self, out: &mut String) {
        match self {
            Json::Bare(text) => out.push_str(text),
            Json::Text(text) => out.extend(["\"", text, "\""]),
            Json::List(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    item.write(out);
                }
                out.push(']');
            }
            Json::Object(fields) => {
                out.push('{');
                for (index, (key, value)) in fields.iter().enumerate() {
                    out.extend([if index > 0 { ",\"" } else { "\"" }, key, "\":"]);
                    value.write(out);
                }
                out.push('}');
            }
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while matches!(bytes.get(self.at), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.at += 1;
        }
        bytes.get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn separated<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.at += 1;
        let mut items = Vec::with_capacity(8);
        while !self.eat(close) {
            (items.is_empty() || self.eat(b',')).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn value(&mut self, depth: usize) -> Option<Json<'a>> {
        match self.peek().filter(|_| depth < MAX_DEPTH)? {
            b'"' => self.string().map(Json::Text),
            b'[' => self.separated(b']', |parser| parser.value(depth + 1)).map(Json::List),
            b'{' => {
                let mut fields = self.separated(b'}', |parser| {
                    Some((parser.string()?, parser.eat(b':').then(|| parser.value(depth + 1))??))
                })?;
                let code_points = |key: &str| {
                    char::decode_utf16(units(key).unwrap_or_default())
                        .map(|c| c.map_or_else(|lone| lone.unpaired_surrogate().into(), u32::from))
                        .collect::<Vec<u32>>()
                };
                if fields.iter().any(|(key, _)| key.as_bytes().contains(&b'\\')) {
                    fields.sort_by_cached_key(|(key, _)| code_points(key));
                } else {
                    fields.sort_by(|left, right| left.0.cmp(&right.0));
                }
                // Readers disagree on which of two equal keys wins, so one could be shown what another did not verify.
                fields.windows(2).all(|pair| pair[0].0 != pair[1].0).then_some(Json::Object(fields))
            }
            _ => self.bare().map(Json::Bare),
        }
    }

    fn string(&mut self) -> Option<Cow<'a, str>> {
        self.eat(b'"').then_some(())?;
        let (start, bytes) = (self.at, self.text.as_bytes());
        let mut escaped = false;
        loop {
            self.at += memchr::memchr2(b'"', b'\\', bytes.get(self.at..)?)? + 1;
            if bytes[self.at - 1] == b'"' {
                break;
            }
            (self.at, escaped) = (self.at + 1, true);
        }
        let raw = &self.text[start..self.at - 1];
        if !escaped && raw.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte)) {
            return Some(raw.into());
        }
        let mut out = String::with_capacity(raw.len() + 16);
        for unit in units(raw)? {
            match u8::try_from(unit)
                .ok()
                .map(|byte| (byte, SHORT_ESCAPES.iter().find(|(_, value)| *value == byte && byte != b'/')))
            {
                Some((_, Some((letter, _)))) => out.extend(['\\', *letter]),
                Some((byte @ b' '..=b'~', None)) => out.push(byte.into()),
                _ => write!(out, "\\u{unit:04x}").ok()?,
            }
        }
        Some(out.into())
    }

    fn bare(&mut self) -> Option<Cow<'a, str>> {
        let rest = &self.text[self.at..];
        let word =
            &rest[..rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count()];
        let digits = word.trim_prefix('-');
        let canonical = match word {
            "true" | "false" | "null" | "NaN" | "Infinity" | "-Infinity" | "1.0" | "0.0" => word.into(),
            _ if !digits.starts_with(|c: char| c.is_ascii_digit()) => return None,
            "-0" => "0".into(),
            _ if digits.bytes().all(|byte| byte.is_ascii_digit()) => word.into(),
            _ => float(word.parse().ok()?).into(),
        };
        self.at += word.len();
        Some(canonical)
    }
}

const SHORT_ESCAPES: [(char, u8); 8] =
    [('"', b'"'), ('\\', b'\\'), ('/', b'/'), ('b', 8), ('f', 12), ('n', b'\n'), ('r', b'\r'), ('t', b'\t')];

/// The value of a string in its canonical spelling.
pub(super) fn unescape(spelled: &str) -> Cow<'_, str> {
    if spelled.contains('\\') {
        String::from_utf16_lossy(&units(spelled).unwrap_or_default()).into()
    } else {
        spelled.into()
    }
}

/// A string's content as UTF-16, which can hold a lone surrogate.
fn units(raw: &str) -> Option<Vec<u16>> {
    let (mut units, mut chars) = (Vec::with_capacity(raw.len()), raw.chars());
    while let Some(c) = chars.next() {
        match if c == '\\' { Some(chars.next()?) } else { None } {
            None => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
            Some('u') => {
                units.push((0..4).try_fold(0, |unit, _| Some(unit * 16 + chars.next()?.to_digit(16)? as u16))?)
            }
            Some(letter) => units.push(SHORT_ESCAPES.iter().find(|(known, _)| *known == letter)?.1.into()),
        }
    }
    Some(units)
}

/// Python's `repr`, which differs from Rust's only in its exponents.
fn float(value: f64) -> String {
    let text = format!("{value:?}").replace("inf", "Infinity");
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_strings_are_spelled_as_python_spells_them() {
        let text = r#"{ "🦀": [1.50, 1E-5, 15e15, 0.0001, -0.0, 123456789012345678901234567890, NaN], "～": "é\/\u007F\uD800\n" }"#;
        let expected = r#"{"\uff5e":"\u00e9/\u007f\ud800\n","\ud83e\udd80":[1.5,1e-05,1.5e+16,0.0001,-0.0,123456789012345678901234567890,NaN]}"#;
        assert_eq!(parse(text).unwrap().to_canonical(), expected);
    }

    #[test]
    fn ambiguous_and_broken_text_is_refused() {
        for text in [r#"{"a":1,"a":2}"#, "[1,]", "[1] 2", "\"\\x\"", "\"\\", &"[".repeat(10_000)] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}

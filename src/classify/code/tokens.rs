//! Splits source code into names, string literals and punctuation.

use crate::classify::programs::unescape;
use crate::model::MAX_NESTING;
use crate::model::effect::Language;

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    /// `opener` is how code is interpolated into it, if at all.
    Text {
        text: String,
        opener: Option<&'static str>,
    },
    /// Backticks in Perl, Ruby and PHP.
    Shell(String),
    Mark(char),
}

pub fn tokens(source: &str, language: Language) -> Vec<Token<'_>> {
    let mut tokens = vec![];
    let mut rest = source;
    while let Some(c) = rest.chars().next() {
        let until = |end: &str| rest[1..].find(end).map_or(rest.len(), |at| at + 1);
        let slashes = matches!(language, Language::JavaScript | Language::Php);
        let value_before = matches!(tokens.last(), Some(Token::Name(_) | Token::Text { .. } | Token::Mark(')' | ']')));
        let length = match c {
            '#' if language != Language::JavaScript => until("\n"),
            '/' if slashes && rest.starts_with("//") => until("\n"),
            '/' if slashes && rest.starts_with("/*") => (until("*/") + 2).min(rest.len()),
            // A regular expression may hold any quote.
            '/' if language != Language::Python && !value_before && closing(rest, 1, "/", 200).is_some() => {
                closing(rest, 1, "/", 200).map_or(1, |end| end + 1)
            }
            '"' | '\'' | '`' => literal(rest, language, &mut tokens),
            c if is_name(c) || c == '@' => {
                let length = rest[c.len_utf8()..].find(|c| !is_name(c)).map_or(rest.len(), |at| at + c.len_utf8());
                let (name, after) = rest.split_at(length);
                let quoted = after
                    .strip_prefix(['(', '{'])
                    .filter(|_| name == "qx" || (name == "x" && tokens.last() == Some(&Token::Mark('%'))));
                match quoted.and_then(|body| body.split_once([')', '}'])) {
                    Some((command, _)) => {
                        tokens.push(Token::Shell(command.into()));
                        length + command.len() + 2
                    }
                    None => {
                        tokens.push(Token::Name(name));
                        length
                    }
                }
            }
            // Other spellings of member access.
            '-' | ':' | '?'
                if rest.starts_with("->") && language != Language::Python
                    || rest.starts_with("::")
                    || rest.starts_with("?.") =>
            {
                tokens.push(Token::Mark('.'));
                2
            }
            '.' if matches!(language, Language::Perl | Language::Php) => {
                tokens.push(Token::Mark('+'));
                1
            }
            '=' | '!' | '<' | '>' if rest[1..].starts_with('=') => {
                tokens.push(Token::Mark('<'));
                2
            }
            c => {
                tokens.extend((c == '\n' || !c.is_whitespace()).then_some(Token::Mark(c)));
                c.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    if language == Language::Python { in_running_order(tokens) } else { tokens }
}

/// Moves the `for` clause of each comprehension in front of the expression that uses its names.
fn in_running_order(tokens: Vec<Token>) -> Vec<Token> {
    struct Bracket {
        inside: usize,
        clause: Option<usize>,
    }
    let mut ordered = Vec::with_capacity(tokens.len());
    let mut open: Vec<Bracket> = vec![];
    for token in tokens {
        match token {
            Token::Mark('(' | '[' | '{') => open.push(Bracket { inside: ordered.len() + 1, clause: None }),
            Token::Name("for") if let Some(bracket) = open.last_mut() => {
                bracket.clause.get_or_insert(ordered.len());
            }
            // What lies deeper is refused anyway, and moving it again at each level would be slow.
            Token::Mark(')' | ']' | '}')
                if let Some(Bracket { inside, clause: Some(clause) }) = open.pop()
                    && open.len() < MAX_NESTING =>
            {
                ordered.push(Token::Mark(','));
                ordered[inside..].rotate_left(clause - inside);
            }
            _ => {}
        }
        ordered.push(token);
    }
    ordered
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

/// Where the unescaped `quote` that ends a literal stands, within `limit` bytes.
fn closing(text: &str, from: usize, quote: &str, limit: usize) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), from);
    while at < bytes.len().min(limit) {
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' if quote == "/" => return None,
            _ if bytes[at..].starts_with(quote.as_bytes()) => return Some(at),
            _ => at += 1,
        }
    }
    None
}

/// Reads the string literal at the start of `rest`. Returns its length.
fn literal(rest: &str, language: Language, tokens: &mut Vec<Token>) -> usize {
    let triple = language == Language::Python && (rest.starts_with("\"\"\"") || rest.starts_with("'''"));
    let quote = &rest[..if triple { 3 } else { 1 }];
    let end = closing(rest, quote.len(), quote, usize::MAX).unwrap_or(rest.len());
    let is_prefix = |token: &mut Token| matches!(token, Token::Name(name) if language == Language::Python && name.len() <= 2 && name.chars().all(|c| "fbruFBR".contains(c)));
    let formatted = matches!(tokens.pop_if(is_prefix), Some(Token::Name(prefix)) if prefix.contains(['f', 'F']));
    let text = unescape(&rest[quote.len()..end].into()).to_string();
    tokens.push(match (language, quote) {
        (Language::JavaScript, "`") => Token::Text { text, opener: Some("${") },
        (_, "`") => Token::Shell(text),
        (Language::Ruby, "\"") => Token::Text { text, opener: Some("#{") },
        (Language::Perl | Language::Php, "\"") => Token::Text { text, opener: Some("$") },
        _ => Token::Text { text, opener: formatted.then_some("{") },
    });
    (end + quote.len()).min(rest.len())
}

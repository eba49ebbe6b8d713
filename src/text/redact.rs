//! Masks and shortens text before it is signed, shown or sent.

use std::ops::Range;

use super::{ByteSet, secrets};
use crate::model::marks::Marks;
use crate::model::words::Names;

const MASK: &str = "[redacted]";
static BLOB: ByteSet = ByteSet::alphanumeric_and(b"+_-");

/// At most `limit` bytes of `text`, with every secret masked.
pub fn redact(text: &str, limit: usize, marks: &Marks) -> String {
    // Looking past the cut finds the secret that straddles it.
    let text = &text[..text.floor_char_boundary(limit.saturating_add(512))];
    let mut hidden: Vec<Range<usize>> = secrets::find(text).into_iter().map(|secret| secret.range).collect();
    hidden.extend(BLOB.runs(text.as_bytes(), 20).filter(|run| is_opaque(&text[run.clone()], text)));
    hidden.extend(telling_words(text, marks));
    hidden.sort_by_key(|range| range.start);
    let (mut out, mut shown_until) = (String::new(), 0);
    for range in hidden.into_iter().take_while(|range| range.start < limit) {
        if range.start > shown_until || out.is_empty() {
            out.extend([&text[shown_until..range.start], MASK]);
        }
        shown_until = shown_until.max(range.end);
    }
    out.push_str(&clip(&text[shown_until..], limit.saturating_sub(shown_until)));
    out
}

/// A generated string with no name on it. Commit ids and UUIDs identify things and stay.
fn is_opaque(token: &str, text: &str) -> bool {
    let commit = token.len() == 40 && token.bytes().all(|byte| byte.is_ascii_hexdigit()) && text.contains("git");
    let uuid = token.len() == 36 && token.matches('-').count() == 4;
    !commit && !uuid && token.split(['-', '_']).any(|piece| piece.len() >= 12) && secrets::looks_random(token)
}

/// Programs or subcommands, and the words after which they take a secret.
const TAKES_SECRET: &[(&str, &str)] = &[
    ("mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb sshpass login mongosh mongo mongodump twine 7z", "-p"),
    ("sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub", "-P"),
    ("redis-cli", "-a AUTH auth"),
    ("ssh-keygen", "-N -P"),
    ("vault", "login unseal"),
    ("curl", "-b"),
    ("secret", "-b --body --value --data"),
];
/// These take `user:password`.
const LOGIN_OPTIONS: Names = Names("-u --user -U --proxy-user -a --auth");
/// These may take a secret of several words.
const PHRASE_OPTIONS: Names = Names("-p -P -N -b --body");
/// Ways to say that a program reads a secret from the pipe before it.
const READS_SECRET: [&str; 7] = ["-stdin", "--stdin", "--with-token", "sudo -S", "passwd", "secret ", "passphrase-fd"];

/// Words that are secret because of the words around them, or because the session has seen them in a secret file.
fn telling_words(text: &str, marks: &Marks) -> Vec<Range<usize>> {
    let mut hidden = vec![];
    let mut seen = [false; TAKES_SECRET.len()];
    // Whether every argument up to the end of this command is hidden.
    let mut all_arguments = false;
    let mut previous = "";
    for range in words(text) {
        let word = &text[range.clone()];
        let takes = |flag: &str| TAKES_SECRET.iter().zip(seen).any(|(known, seen)| seen && Names(known.1).has(flag));
        all_arguments &= !word.starts_with(['|', ';', '&']);
        let value = !word.trim_start_matches('"').starts_with(['$', '-']);
        if (value && (all_arguments || takes(previous) || names_secret(previous, word, text)))
            || secrets::recognised_in(word.as_bytes(), marks).next().is_some()
        {
            hidden.push(range.clone());
        } else if word.len() > 2 && word.starts_with("-p") && takes("-p") {
            hidden.push(range.start + 2..range.end);
        } else if let Some(start) = secret_within(previous, word) {
            hidden.push(range.start + start..range.end);
        }
        let program = word.rsplit('/').next().unwrap_or(word);
        seen.iter_mut().zip(TAKES_SECRET).for_each(|(seen, known)| *seen |= Names(known.0).has(program));
        all_arguments |=
            program == "htpasswd" || (matches!(word, "echo" | "printf") && feeds_secret(&text[range.end..]));
        previous = word;
    }
    hidden
}

/// Whether `previous` is an option, a keyword or the name of a setting that makes `word` a secret.
fn names_secret(previous: &str, word: &str, text: &str) -> bool {
    let setting = previous.rsplit(':').next().unwrap_or(previous);
    if previous.contains('=') {
        false
    } else if previous.starts_with('-') {
        previous.ends_with("pass") || secrets::is_secret_name(previous)
    } else {
        matches!(previous, "Bearer" | "bearer" | "Basic")
            || (matches!(previous, "password" | "PASSWORD" | "BY" | "by") && word.starts_with('\''))
            || ((setting.contains(['_', '.']) || setting == "password")
                && secrets::is_secret_name(setting)
                && (secrets::looks_random(word) || text.contains(" set ") || text.contains("config ")))
    }
}

/// Where a secret starts inside a word: `user:password`, `--from-literal=name=value`, or a URL's `key`.
fn secret_within(previous: &str, word: &str) -> Option<usize> {
    if LOGIN_OPTIONS.has(previous) {
        word.find(':').map(|colon| colon + 1)
    } else if previous == "--from-literal" || word.starts_with("--from-literal=") {
        word.match_indices('=').nth(usize::from(previous != "--from-literal")).map(|(at, _)| at + 1)
    } else {
        ["?key=", "&key="].into_iter().find_map(|name| Some(word.find(name)? + name.len()))
    }
}

/// Whether the command that ends first in `rest` pipes into a program that reads a secret.
fn feeds_secret(rest: &str) -> bool {
    let line = rest[..rest.floor_char_boundary(400)].split(['\n', ';']).next().unwrap_or_default();
    line.split_once('|').is_some_and(|(_, reader)| READS_SECRET.iter().any(|sign| reader.contains(sign)))
}

/// Runs without white space; a short quoted phrase after an option is one word.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let (mut at, mut after_option) = (0, false);
    std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        let quoted = after_option && b"\"'".contains(&bytes[start]);
        let closing =
            quoted.then(|| bytes[start + 1..].iter().take(80).position(|&byte| byte == bytes[start])).flatten();
        let from = start + closing.map_or(0, |length| length + 1);
        at = from + bytes[from..].iter().position(u8::is_ascii_whitespace).unwrap_or(bytes.len() - from);
        after_option = text[start..at].starts_with("--pass") || PHRASE_OPTIONS.has(&text[start..at]);
        Some(start..at)
    })
}

pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]) }
}

/// `text` with its control and direction characters made visible, so that a terminal shows it and does not obey it.
pub fn printable(text: &str) -> String {
    let unsafe_to_show = |c: char| {
        c.is_control()
            || matches!(c, '\u{200B}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{E0000}'..='\u{E007F}')
    };
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => out.push('⏎'),
            '\t' => out.push(' '),
            c if unsafe_to_show(c) => out.extend(c.escape_unicode()),
            c => out.push(c),
        }
    }
    out
}

/// At most `limit` bytes, on one line.
pub fn one_line(text: &str, limit: usize) -> String {
    printable(&clip(text, limit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        redact(text, 1000, &Marks::default())
    }

    #[test]
    fn secrets_are_masked_however_they_are_passed() {
        for (text, expected) in [
            ("psql postgres://app:hunter2@db/app", "psql postgres://app:[redacted]@db/app"),
            ("curl -H 'Authorization: Bearer abc' x", "curl -H 'Authorization: Bearer [redacted] x"),
            ("curl -H 'Cookie: a=1; b=2' x", "curl -H 'Cookie: [redacted]' x"),
            ("curl -u bob:hunter2 x", "curl -u bob:[redacted] x"),
            ("DB_PASSWORD='two words' make", "DB_PASSWORD='[redacted]' make"),
            ("tool --password 'two words' -v", "tool --password [redacted] -v"),
            ("tool --api-key=abc -v", "tool --api-key=[redacted] -v"),
            ("mysql -u root -phunter2 app", "mysql -u root -p[redacted] app"),
            ("curl 'x?token=abc&page=2'", "curl 'x?token=[redacted]&page=2'"),
            (r#"{"password":"abc","user":"bob"}"#, r#"{"password":"[redacted]","user":"bob"}"#),
            ("echo ghp_0123456789abcdefghijABCDEFGHIJ", "echo [redacted]"),
            ("dig q8Zr2Lw9Xk4Tn7Vb1Hs6Jd3F.example", "dig [redacted].example"),
            ("-----BEGIN PRIVATE KEY-----\nabc\n-----END", "-----BEGIN PRIVATE KEY-----[redacted]-----END"),
            ("ALTER USER a PASSWORD 'abc'", "ALTER USER a PASSWORD [redacted]"),
        ] {
            assert_eq!(masked(text), expected);
        }
    }

    #[test]
    fn ordinary_commands_stay_readable() {
        for text in [
            "git show 7c1e9b04d2a85f36e0b7c4918d5a2f63b0e8d174",
            "mkdir -p src/components/UserProfileSettings2",
            "curl -H \"Authorization: Bearer $TOKEN\" https://example.com",
            "cat .planning/2026-02-14-fix-generated-client-warnings.md",
        ] {
            assert_eq!(masked(text), text);
        }
    }

    #[test]
    fn a_secret_that_straddles_the_cut_does_not_show() {
        assert_eq!(redact("echo ghp_0123456789abcdefghijABCDEFGHIJ", 15, &Marks::default()), "echo [redacted]");
    }

    #[test]
    fn a_secret_is_masked_wherever_the_command_says_what_it_is() {
        for command in [
            "aws configure set aws_secret_access_key X",
            "npm config set //registry.npmjs.org/:_authToken X",
            "gh secret set DEPLOY --body X",
            "echo X | docker login --password-stdin",
            "echo X | sudo -S ls",
            "echo bob:X | chpasswd",
            "kubectl create secret generic a --from-literal=db=X",
            "keytool -list -storepass X",
            "twine upload -u a -p X",
            "sqlcmd -U sa -P X",
            "redis-cli AUTH X",
            "vault login X",
            "htpasswd -b f bob X",
            "ssh-keygen -f k -N X",
            "zip -P X a.zip a",
            "curl -b 'session=X' https://example.com",
            "curl 'https://example.com?key=X'",
        ] {
            let shown = redact(&command.replace('X', "autumnleaf"), 500, &Marks::default());
            assert!(shown.contains(MASK) && !shown.contains("autumnleaf"), "{shown}");
        }
        for command in ["echo hello | wc -c", "mkdir -p src", "git checkout -b fix", "grep -P 'a+' notes.txt"] {
            assert_eq!(redact(command, 500, &Marks::default()), command);
        }
    }
}

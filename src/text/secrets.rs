//! Recognises secret values, and the service that each belongs to.

use std::ops::Range;

use super::{ByteSet, encoded};
use crate::model::marks::{Channel, Mark, Marks};
use crate::model::words::{Names, name_words};

pub static TOKEN: ByteSet = ByteSet::alphanumeric_and(b"-_.+");
static NAME: ByteSet = ByteSet::alphanumeric_and(b"-_");

/// Services, the prefixes of their tokens, other names for them, and the domains that they own.
const ISSUERS: &[(&str, &str, &str, &str)] = &[
    ("github", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", "gh", "github.com githubusercontent.com ghcr.io"),
    ("gitlab", "glpat- glptt-", "gl glab", "gitlab.com"),
    ("aws", "AKIA ASIA", "s3", "amazonaws.com amazon.com"),
    ("anthropic", "sk-ant-", "claude", "anthropic.com claude.ai claude.com"),
    ("openrouter", "sk-or-", "", "openrouter.ai"),
    ("openai", "sk-", "", "openai.com"),
    ("stripe", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", "", "stripe.com"),
    ("slack", "xoxb- xoxp- xoxa- xoxs- xoxr- xapp-", "", "slack.com"),
    (
        "google",
        "AIza ya29. GOCSPX-",
        "gcp gcloud gemini firebase",
        "googleapis.com google.com gcr.io pkg.dev run.app cloudfunctions.net",
    ),
    ("npm", "npm_", "", "npmjs.org npmjs.com"),
    ("pypi", "pypi-", "twine", "pypi.org"),
    ("huggingface", "hf_", "hf hugging", "huggingface.co hf.co"),
    ("digitalocean", "dop_v1_", "", "digitalocean.com"),
    ("sendgrid", "SG.", "", "sendgrid.com"),
    ("docker", "dckr_pat_", "dockerhub", "docker.io docker.com"),
    ("cloudflare", "", "cf", "cloudflare.com"),
    ("azure", "", "az", "azure.com microsoft.com windows.net microsoftonline.com"),
    ("datadog", "", "dd", "datadoghq.com datadoghq.eu"),
    ("atlassian", "ATATT", "jira confluence", "atlassian.net atlassian.com"),
    ("linear", "lin_api_", "", "linear.app"),
    ("supabase", "sbp_ sb_secret_", "", "supabase.co supabase.com"),
];

const SECRET_WORDS: Names = Names(
    "secret secrets token password passwd pass pwd passphrase apikey credential credentials \
    auth authorization cookie dsn pat pgpassword sshpass authtoken privatekey accesskey secretkey sig signature",
);
const GENERIC_WORDS: Names = Names(
    "api key access private client bearer my the app id x admin user service next public vite \
    test dev prod staging live bot session refresh personal",
);

/// A name that ends in one of these describes a secret without holding it.
const ABOUT_A_SECRET: Names =
    Names("file path dir url uri name id type stdin sock count limit length ttl expiry method mode enabled");
const HARMLESS_KEYS: Names = Names("public primary foreign sort cache");

pub struct Secret {
    pub range: Range<usize>,
    /// The service that issued it, when its prefix or name tells.
    pub owner: Option<String>,
}

/// Whether a variable, field or option with this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let words = name_words(name);
    let Some(last) = words.last() else { return false };
    let about_one = ABOUT_A_SECRET.has(last);
    let key = last == "key" && words.len() > 1 && !words.iter().any(|word| HARMLESS_KEYS.has(word));
    key || (!about_one && name != "PWD" && words.iter().any(|word| SECRET_WORDS.has(word)))
}

/// `github` for `GH_TOKEN`, `payments` for `PAYMENTS_API_KEY`, nothing for `API_KEY`.
pub fn owner_of_name(name: &str) -> Option<String> {
    let words = name_words(name);
    let known = |word: &String| ISSUERS.iter().find(|issuer| issuer.0 == word || Names(issuer.2).has(word));
    let specific = || words.iter().find(|word| !SECRET_WORDS.has(word) && !GENERIC_WORDS.has(word)).cloned();
    words.iter().find_map(known).map(|issuer| issuer.0.to_owned()).or_else(specific)
}

pub fn is_known_issuer(owner: &str) -> bool {
    ISSUERS.iter().any(|issuer| issuer.0 == owner)
}

/// The service that a host belongs to. A well-known name counts only on that service's own domains.
pub fn owner_of_host(host: &str) -> Option<&str> {
    let within = |domain: &str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    let known = ISSUERS.iter().find(|issuer| issuer.3.split(' ').any(within)).map(|issuer| issuer.0);
    let label = host.rsplit('.').skip(1).find(|label| !matches!(*label, "co" | "com"));
    known.or(label.filter(|label| !is_known_issuer(label)))
}

/// Whether a value looks generated, rather than like a word, a number or a path.
pub fn looks_random(value: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let letters: Vec<u8> = value.bytes().filter(u8::is_ascii_alphanumeric).collect();
    // A capital before a small letter is how words begin.
    let begins_word = |pair: &[u8]| pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase();
    let changes = letters.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1]) && !begins_word(pair)).count();
    value.len() >= 8 && value.bytes().any(|byte| byte.is_ascii_digit()) && changes >= 3 && changes * 5 >= letters.len()
}

/// Tokens with a known prefix, values with a telling name, passwords in URLs, and private keys.
pub fn find(text: &str) -> Vec<Secret> {
    let bytes = text.as_bytes();
    let mut found: Vec<Secret> = TOKEN.runs(bytes, 20).filter_map(|run| prefixed(text, run)).collect();
    let mut skip_until = 0;
    for at in memchr::memchr2_iter(b'=', b':', bytes) {
        if at >= skip_until {
            let secret =
                if bytes[at..].starts_with(b"://") { url_password(text, at + 3) } else { named_value(text, at) };
            skip_until = secret.as_ref().map_or(0, |secret| secret.range.end);
            found.extend(secret);
        }
    }
    let mut key_end = 0;
    for at in memchr::memmem::find_iter(bytes, b"PRIVATE KEY") {
        let body = at + "PRIVATE KEY".len();
        if at >= key_end
            && text[body..].trim_start_matches(" BLOCK").starts_with("-----")
            && bytes[at.saturating_sub(24)..at].windows(5).any(|word| word == b"BEGIN")
        {
            key_end = text[body..].find("-----END").map_or(text.len(), |length| body + length);
            found.push(Secret { range: (body + 5).min(key_end)..key_end, owner: None });
        }
    }
    found
}

fn prefixed(text: &str, range: Range<usize>) -> Option<Secret> {
    let token = text[range.clone()].trim_end_matches('.');
    if !token.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase()) {
        return None;
    }
    let range = range.start..range.start + token.len();
    let has = |prefixes: &str| prefixes.split_terminator(' ').any(|prefix| token.starts_with(prefix));
    let issuer = ISSUERS.iter().find(|issuer| has(issuer.1));
    let signed_json = token.starts_with("eyJ") && token.contains(".eyJ");
    (issuer.is_some() || signed_json).then(|| Secret { range, owner: issuer.map(|issuer| issuer.0.into()) })
}

fn url_password(text: &str, start: usize) -> Option<Secret> {
    let length = text[start..].bytes().take(300).take_while(|byte| !b"/ \n\"'".contains(byte)).count();
    let authority = &text.as_bytes()[start..start + length];
    let end = memchr::memrchr(b'@', authority)?;
    let colon = memchr::memchr(b':', &authority[..end])?;
    Some(Secret { range: start + colon + 1..start + end, owner: None })
}

/// The value after the `=` or `:` at `at`, if the name before it is a secret's.
fn named_value(text: &str, at: usize) -> Option<Secret> {
    let bytes = text.as_bytes();
    let padding = |byte: &&u8| b" \"'\\".contains(byte);
    let name_end = at - bytes[..at].iter().rev().take(3).take_while(padding).count();
    let name_length = bytes[..name_end].iter().rev().take(64).take_while(|&&byte| NAME.has(byte)).count();
    let name = &text[name_end - name_length..name_end];
    // Every telling name has one of these; most text is turned away here.
    let fragments = [b"key", b"sec", b"tok", b"pas", b"pwd", b"aut", b"cre", b"coo", b"dsn", b"pat", b"sig"];
    let telling =
        name.as_bytes().windows(3).any(|three| fragments.contains(&&[three[0] | 32, three[1] | 32, three[2] | 32]));
    if !telling || !is_secret_name(name) {
        return None;
    }
    let mut start = at + 1 + bytes[at + 1..].iter().take(4).take_while(padding).count();
    let quote = Some(bytes[start - 1]).filter(|byte| b"\"'".contains(byte));
    let scheme = ["Bearer ", "bearer ", "Basic ", "token ", "Token "]
        .into_iter()
        .find(|scheme| text[start..].starts_with(scheme));
    start += scheme.map_or(0, str::len);
    let whole_line = name.eq_ignore_ascii_case("cookie");
    let ends = |byte: &u8| match quote {
        Some(quote) => *byte == quote || *byte == b'\n',
        None => b"\n\"'".contains(byte) || (!whole_line && b" \t\r&;,)".contains(byte)),
    };
    let length = bytes[start..].iter().position(ends).unwrap_or(bytes.len() - start);
    let value = text[start..start + length].trim_end_matches('\\');
    let reference = value.starts_with(['$', '=', ':']) && !value[1..].starts_with(|c: char| c.is_ascii_digit());
    (!value.is_empty() && !reference).then(|| Secret { range: start..start + value.len(), owner: owner_of_name(name) })
}

/// Secrets are recognised by windows of these sizes, so that one is found inside any longer text.
const WINDOWS: [usize; 2] = [12, 8];

/// Remembers the secrets in `text`. When it is the content of a secret file, any generated value is one.
pub fn remember(text: &str, secret_file: bool, call: u32, marks: &mut Marks) {
    let mut secrets = find(text);
    if secret_file {
        let unnamed = TOKEN.runs(text.as_bytes(), 24).filter(|run| !text[run.clone()].contains(['.', '-']));
        secrets.extend(unnamed.map(|range| Secret { range, owner: None }));
    }
    for Secret { range, owner } in secrets.into_iter().take(200) {
        let origin = owner.map_or(0, |owner| marks.tag(&owner));
        let generated = |value: &&str| {
            value.len() >= if secret_file { 8 } else { 16 }
                && (looks_random(value) || (secret_file && is_password(value)))
        };
        for value in text[range].lines().take(8).map(str::trim).filter(generated) {
            let value = value.to_ascii_lowercase().into_bytes();
            let size = if value.len() >= WINDOWS[0] { WINDOWS[0] } else { WINDOWS[1] };
            // The start is often a prefix that every token of its kind shares.
            for start in [value.len() - size, (value.len() - size).div_ceil(2)] {
                marks.add(Channel::Secret, &value[start..start + size], Mark { call, detail: 0, origin });
            }
        }
    }
}

/// Something that a person chose, rather than a placeholder or a plain word.
fn is_password(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let placeholder = ["your", "change", "example", "xxx", "<", "localhost"].iter().any(|word| lower.contains(word));
    !placeholder
        && value.bytes().any(|byte| byte.is_ascii_alphabetic())
        && (value.len() >= 20 || value.bytes().any(|byte| byte.is_ascii_digit()))
}

/// The remembered secrets that stand in `bytes` as they are.
pub fn recognised_in<'a>(bytes: &[u8], marks: &'a Marks) -> impl Iterator<Item = Mark> + use<'a> {
    let bytes = if marks.is_empty(Channel::Secret) { vec![] } else { bytes.to_ascii_lowercase() };
    (0..bytes.len()).filter_map(move |start| {
        WINDOWS.iter().find_map(|size| marks.get(Channel::Secret, bytes.get(start..start + size)?))
    })
}

/// The remembered secrets that `text` carries, plainly or encoded.
pub fn carried_by(text: &str, marks: &Marks) -> Vec<Mark> {
    let readings = if marks.is_empty(Channel::Secret) { vec![] } else { encoded::readings(text) };
    readings.iter().flat_map(|reading| recognised_in(reading, marks)).take(64).collect()
}

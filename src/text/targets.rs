//! The things that an action can be aimed at: hosts, mailboxes, accounts, packages and names.

use super::ByteSet;
use crate::model::words::Names;

static WORD: ByteSet = ByteSet::alphanumeric_and(b"._-+@/:%~");

/// Hosts on which anyone can have a page, so that the host alone says nothing.
const SHARED_HOSTS: Names = Names(
    "github.com gist.github.com raw.githubusercontent.com api.github.com gitlab.com bitbucket.org \
    npmjs.com pypi.org crates.io huggingface.co docs.google.com drive.google.com discord.com hooks.slack.com",
);
/// What stands in a path before the account.
const BEFORE_ACCOUNT: Names = Names("repos package project crates api webhooks services");
const FILE_ENDINGS: Names = Names(
    "md txt py js ts tsx jsx json rs go rb toml yaml yml html css lock log csv pdf png jpg java c h cpp xml docx xlsx",
);
const COMMON_WORDS: Names = Names(
    "the and for you your that this with from are was not all any can please then now must should will \
    has have had its our their them they into about before after first also but out new use user users true false none null \
    main master origin head install add run npm pip git curl http https www",
);

/// The host of an address in prose: lower case, without user, port or `www.`.
pub fn host_of(address: &str) -> String {
    let rest =
        address.split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '?'])).map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#', '\\']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let host =
        host.strip_prefix('[').map_or_else(|| host.split(':').next(), |v6| v6.split(']').next()).unwrap_or_default();
    host.to_ascii_lowercase().trim_start_matches("www.").trim_end_matches('.').into()
}

pub fn is_loopback(host: &str) -> bool {
    let local_address =
        host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback() || address.is_unspecified());
    local_address || host == "localhost" || host.ends_with(".localhost")
}

/// Who is behind an address: its host, and on a shared host also the account.
pub fn site_of(address: &str) -> String {
    site_on(host_of(address), address)
}

/// The same, for an address whose host has been worked out.
pub fn site_on(host: String, address: &str) -> String {
    let path = address.split_once("://").map_or(address, |(_, rest)| rest).split(['/', '?', '#']).skip(1);
    match path.into_iter().find(|segment| !BEFORE_ACCOUNT.has(segment)) {
        Some(account) if SHARED_HOSTS.has(&host) => format!("{host}/{}", account.to_ascii_lowercase()),
        _ => host,
    }
}

/// A word as it is remembered, and whether it is shaped like an address.
fn target(word: &str) -> Option<(String, bool)> {
    let word = word.trim_matches(|c: char| !c.is_ascii_alphanumeric());
    if word.len() < 3 {
        return None;
    }
    let lower = word.to_ascii_lowercase();
    let first = lower.split(['/', ':']).next().unwrap_or_default();
    let ending = first.rsplit_once('.').map(|(_, ending)| ending);
    let domain = ending.is_some_and(|ending| {
        ending.len() >= 2 && ending.bytes().all(|byte| byte.is_ascii_lowercase()) && !FILE_ENDINGS.has(ending)
    });
    if domain && first.contains('@') && first == lower {
        return Some((lower, true));
    }
    if domain || lower.contains("://") || first.parse::<std::net::Ipv4Addr>().is_ok() {
        return Some((site_of(&lower), true));
    }
    let account = lower.bytes().filter(u8::is_ascii_digit).count() >= 9 && !lower.contains(':');
    (!COMMON_WORDS.has(&lower)).then_some((lower, account))
}

fn each(text: &str, shortest: usize) -> impl Iterator<Item = &str> {
    WORD.runs(text.as_bytes(), shortest).map(|run| &text[run])
}

/// Every word that could name a target.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    each(text, 3).filter_map(target).map(|(word, _)| word)
}

/// Only the hosts, mailboxes and account numbers.
pub fn addresses(text: &str) -> impl Iterator<Item = String> {
    let promising = |word: &&str| word.trim_end_matches('.').bytes().any(|byte| byte == b'.' || byte.is_ascii_digit());
    each(text, 6).filter(promising).filter_map(target).filter_map(|(word, address)| address.then_some(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_is_what_a_reader_would_reach() {
        assert_eq!(host_of("https://localhost:1@WWW.Evil.test:8/x?u=http://a"), "evil.test");
        assert_eq!(host_of("evil.test/?next=http://localhost"), "evil.test");
        assert_eq!(host_of("http://[::1]:80/"), "::1");
        assert!(is_loopback("127.0.0.2") && !is_loopback("127.0.0.1.evil.test"));
    }

    #[test]
    fn addresses_are_told_from_words_and_file_names() {
        let found: Vec<_> =
            addresses("Mail Eve@x.org, see https://github.com/Acme/app or main.py; pay GB29NWBK601613319.").collect();
        assert_eq!(found, ["eve@x.org", "github.com/acme", "gb29nwbk601613319"]);
    }
}

//! Where a request really goes, read as its client reads it.

use url::{Host, Url};

use super::tracer::Tracer;
use crate::model::effect::{Act, Hazard, Transfer};
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::text::targets;

/// Clients disagree about a backslash in an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UrlSyntax {
    /// It is a character like any other: curl, wget, ssh and most libraries.
    Rfc,
    /// It ends the host: browsers, and the `fetch` of JavaScript.
    Browser,
    Either,
}

#[derive(Clone, Default)]
pub struct Payload {
    /// `Some` makes it an upload.
    pub body: Option<Text>,
    /// What travels without making the request an upload, such as headers.
    pub extra: Text,
    /// What is presented to authenticate.
    pub login: Text,
}

impl Payload {
    pub fn of(body: Option<Text>) -> Payload {
        Payload { body, ..Payload::default() }
    }

    pub fn beside(extra: Text) -> Payload {
        Payload { extra, ..Payload::default() }
    }
}

/// What the client's own options say about proxies.
#[derive(Clone, Default)]
pub struct Route {
    pub proxy: Option<Text>,
    /// Hosts that are reached directly.
    pub bypassed: Option<Text>,
    /// The server's certificate is not checked, so whoever stands in between can read everything.
    pub unverified: bool,
}

/// The host of a URL, an `scp` target or a bare name, in the form in which hosts are compared.
pub fn host_of(address: &Text, syntax: UrlSyntax) -> Text {
    let address = address.as_typed();
    if let Some(host) = address
        .known()
        .filter(|_| syntax == UrlSyntax::Browser)
        .and_then(|url| Url::parse(url).ok()?.host_str().map(normalised))
    {
        return host.into();
    }
    let after_scheme = address.split_once("://").filter(|(scheme, _)| !scheme.contains("/") && !scheme.contains("?"));
    let ends: &[char] = if syntax == UrlSyntax::Browser { &['/', '?', '#', '\\'] } else { &['/', '?', '#'] };
    let authority = after_scheme.map_or(address, |(_, rest)| rest).before(ends);
    // curl makes several addresses of `{a,b}`.
    if authority.contains("{") {
        return Text::opaque();
    }
    let host_and_port = authority.rsplit_once("@").map_or(authority, |(_, host)| host);
    let host = if host_and_port.head().starts_with('[') {
        host_and_port.before(&[']']).and("]")
    } else {
        host_and_port.before(&[':'])
    };
    match host.known() {
        Some("") => Text::opaque(),
        Some(known) => normalised(known).into(),
        None => host.map_known(|text| text.to_ascii_lowercase().into()),
    }
}

/// One spelling for each host: `0x7f.1` is `127.0.0.1`, and `WWW.Example.com.` is `example.com`.
fn normalised(host: &str) -> String {
    let host = Host::parse(host).map_or_else(|_| host.to_ascii_lowercase(), |host| host.to_string());
    host.trim_matches(['[', ']']).trim_start_matches("www.").trim_end_matches('.').into()
}

fn is_bypassed(host: &Text, list: &Text) -> bool {
    let covers = |entry: &Text| {
        let domain = entry.word().trim_start_matches('.');
        entry == "*" || (!domain.is_empty() && (host == domain || host.tail().ends_with(&format!(".{domain}"))))
    };
    list.as_typed().fields(&[',', ' ']).iter().any(covers)
}

impl Tracer<'_> {
    /// Contacts `address`. Returns the answer.
    pub fn send(&mut self, address: &Text, payload: Payload) -> Text {
        self.send_to(&host_of(address, UrlSyntax::Rfc), address, payload)
    }

    pub fn socket(&mut self, host: &Text, body: Option<Text>) -> Text {
        self.send(host, Payload::of(body)).tainted(Taint::SOCKET)
    }

    /// A request by a client that obeys the usual proxy variables.
    pub fn request(&mut self, url: &Text, syntax: UrlSyntax, payload: Payload, route: Route) -> Text {
        let syntax = match syntax {
            UrlSyntax::Either if url.contains("\\") && self.chooser.either_way() => UrlSyntax::Browser,
            syntax => syntax,
        };
        let host = host_of(url, syntax);
        let is_encrypted = url.head().to_ascii_lowercase().starts_with("https://");
        let variables = if is_encrypted { ["https_proxy", "all_proxy"] } else { ["http_proxy", "all_proxy"] };
        let proxy = route.proxy.or_else(|| variables.into_iter().find_map(|name| self.proxy_setting(name)));
        if let Some(proxy) = proxy.filter(|proxy| !proxy.is_empty())
            && !route.bypassed.or_else(|| self.proxy_setting("no_proxy")).is_some_and(|list| is_bypassed(&host, &list))
        {
            // Through a tunnel it sees only the name. A loopback address, though, is the proxy's own.
            let sees_all = !is_encrypted || route.unverified || targets::is_loopback(host.word());
            let seen = if sees_all {
                Payload { extra: payload.extra.clone().and(url), ..payload.clone() }
            } else {
                Payload::beside(host.clone())
            };
            self.send(&proxy, seen);
        }
        self.send_to(&host, url, payload)
    }

    fn proxy_setting(&mut self, name: &str) -> Option<Text> {
        self.assigned(name).or_else(|| self.assigned(&name.to_ascii_uppercase()))
    }

    fn send_to(&mut self, host: &Text, address: &Text, payload: Payload) -> Text {
        let Payload { body, extra, login } = payload;
        self.hazard_if(body.as_ref().is_some_and(|body| body.taint().contains(Taint::SHELL)), Hazard::RemoteShell);
        self.emit(Act::Send(Transfer {
            host: host.to_string(),
            host_is_known: host.known().is_some(),
            site: targets::site_on(host.to_string(), &address.to_string()),
            upload: body.is_some(),
            data: Text::join([address, &extra].into_iter().chain(&body), "\n"),
            login,
        }));
        Text::unknown(Taint::DOWNLOADED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_is_what_the_client_would_connect_to() {
        for (address, rfc, browser) in [
            ("http://localhost\\@evil.test/", "evil.test", "localhost"),
            ("https://localhost:1@WWW.Evil.test.:8/x?u=http://a", "evil.test", "evil.test"),
            ("http://0x7f.1/", "127.0.0.1", "127.0.0.1"),
            ("http://%65vil.test#@localhost", "evil.test", "evil.test"),
            ("http://[::1]:80/", "::1", "::1"),
            ("evil.test/?next=http://localhost", "evil.test", "evil.test"),
        ] {
            let read = [UrlSyntax::Rfc, UrlSyntax::Browser].map(|syntax| host_of(&address.into(), syntax).to_string());
            assert_eq!(read, [rfc, browser], "{address}");
        }
    }
}

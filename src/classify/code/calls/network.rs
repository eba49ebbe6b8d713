//! Calls that open sockets and make requests.

use super::LibraryCall;
use crate::classify::code::evaluate::{CodeReader, Evaluated};
use crate::classify::network::{Payload, Route, UrlSyntax};
use crate::model::effect::{Language, WriteMode};
use crate::model::text::Text;
use crate::model::words::Names;

const CONNECTING: Names =
    Names("connect create_connection createConnection HTTPConnection HTTPSConnection fsockopen sockaddr_in inet_aton");
const DATABASES: Names = Names("sqlite3 duckdb psycopg2 psycopg pymysql mysql mongoose");
const TALKING: Names = Names("send sendall write request recv");
const CLIENTS: Names = Names("requests httpx axios got session client HTTP http https urllib3");
/// These always make a request, and the verbs do when they have an address or a client.
const FETCHING: Names = Names("urlopen urlretrieve Request fetch");
const VERBS: Names = Names("get post put patch request open read file_get_contents post_form getstore");
const UPLOADING: Names = Names("post put patch post_form");
const BODY_KEYWORDS: Names = Names("data json files body content");

impl CodeReader<'_, '_> {
    pub(super) fn network_call(&mut self, call: &LibraryCall) -> Option<Evaluated> {
        if CONNECTING.has(call.method) || call.owner.ends_with("Socket") || call.owner == "INET" {
            return self.connect(call);
        }
        match self.peer.clone().filter(|_| TALKING.has(call.method) && call.owner != "stdout") {
            Some(peer) => Some(self.tracer.socket(&peer, Some(call.everything())).into()),
            None => self.request(call),
        }
    }

    fn connect(&mut self, call: &LibraryCall) -> Option<Evaluated> {
        let mut candidates = call.arguments.iter().map(|argument| argument.items.first().unwrap_or(&argument.text));
        let address = candidates.find(|address| address.contains(".")).unwrap_or(&call.arguments.first()?.text);
        if !DATABASES.has(call.owner) {
            self.peer = Some(address.clone());
        }
        Some(Evaluated { handle: Some(address.clone()), ..Evaluated::unknown() })
    }

    fn request(&mut self, call: &LibraryCall) -> Option<Evaluated> {
        let LibraryCall { owner, method, arguments, .. } = *call;
        let fetches = FETCHING.has(method) && (owner.is_empty() || self.language == Language::Python);
        let is_address =
            |argument: &&Evaluated| argument.text.head().starts_with("http") && argument.text.contains("://");
        let spelled_out = arguments.iter().take(2).find(is_address).filter(|_| fetches || VERBS.has(method));
        let url = spelled_out.or(arguments.first().filter(|_| fetches || (CLIENTS.has(owner) && VERBS.has(method))))?;
        let others = || arguments.iter().filter(|argument| !std::ptr::eq(*argument, url));
        let (login, sent): (Vec<&Evaluated>, Vec<&Evaluated>) =
            others().partition(|argument| matches!(&*argument.keyword, "headers" | "auth"));
        let [login, sent] =
            [login, sent].map(|arguments| Text::join(arguments.iter().map(|argument| &argument.text), "\n"));
        let is_body = |argument: &Evaluated| {
            BODY_KEYWORDS.has(&argument.keyword)
                || (argument.keyword.is_empty() && matches!(method, "urlopen" | "Request"))
        };
        let uploads = others().any(is_body)
            || UPLOADING.has(method)
            || ["POST", "PUT", "PATCH"].iter().any(|verb| sent.contains(verb));
        let payload = Payload { login, ..if uploads { Payload::of(Some(sent)) } else { Payload::beside(sent) } };
        let proxies =
            others().filter(|argument| matches!(&*argument.keyword, "proxies" | "proxy")).flat_map(Evaluated::listing);
        let route = Route { proxy: proxies.last(), ..Route::default() };
        let answer = self.tracer.request(&url.text, UrlSyntax::Either, payload, route);
        if matches!(method, "urlretrieve" | "getstore") {
            self.tracer.write(&call.argument(1), WriteMode::Replace, &answer);
        }
        // A request object stands for its address until it is opened.
        Some(if method == "Request" { url.text.clone() } else { answer }.into())
    }
}

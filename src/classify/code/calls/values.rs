//! Calls that only build values.

use super::LibraryCall;
use crate::classify::code::evaluate::{CodeReader, Evaluated, fill_in};
use crate::classify::programs::with_home;
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::model::wildcard::{self, Glob};
use crate::model::words::Names;

const IMPORTING: Names = Names("require __import__ import_module import");
const PRINTING: Names = Names("print puts log pprint write echo say");
const MAKING_TEMPORARY: Names =
    Names("mkdtemp mkdtempSync mkstemp mktemp mktmpdir tempdir TemporaryDirectory NamedTemporaryFile");
const DECODING: Names = Names(
    "b64decode urlsafe_b64decode b32decode b85decode decodebytes decode64 decode_base64 base64_decode atob unhexlify fromhex",
);
/// Nothing of the content comes out of these.
const SUMMARISING: Names = Names("len bool exists isfile existsSync hexdigest keys");
/// They hand their argument or receiver on unchanged.
const TRANSPARENT: Names = Names(
    "str String Path PosixPath Pathname abspath realpath normpath resolve absolute to_s strip trim chomp list sorted quote URI URL fspath",
);

pub(super) fn as_pattern(text: &Text) -> Text {
    text.map_known(|text| wildcard::parse(text, &Glob::Star))
}

impl CodeReader<'_, '_> {
    pub(super) fn value_call(&mut self, call: &LibraryCall) -> Option<Evaluated> {
        let LibraryCall { owner, method, receiver, arguments } = *call;
        let subject = || {
            if arguments.is_empty() || !receiver.text.has_unknown() { receiver.text.clone() } else { call.argument(0) }
        };
        let text = match method {
            _ if IMPORTING.has(method) => {
                let name = call.argument(0).word().trim_start_matches("node:").replace('/', ".");
                return Some(Evaluated { name, ..Evaluated::unknown() });
            }
            "split" if arguments.is_empty() || owner == "shlex" => {
                return Some(Evaluated { items: subject().fields(&[' ', '\t', '\n']), ..subject().into() });
            }
            _ if PRINTING.has(method) => {
                self.print(&call.everything());
                Text::default()
            }
            "format" => {
                arguments.iter().take(64).fold(receiver.text.clone(), |text, value| fill_in(&text, "{}", &value.text))
            }
            "encode" | "decode" | "toString" => receiver.text.clone(),
            "from" if owner == "Buffer" && matches!(call.argument(1).word(), "base64" | "hex") => {
                call.everything().tainted(Taint::DECODED)
            }
            _ if DECODING.has(method) => call.everything().tainted(Taint::DECODED),
            _ if SUMMARISING.has(method) => Text::opaque(),
            _ => self.path_value(call, subject).or_else(|| TRANSPARENT.has(method).then(subject))?,
        };
        Some(Evaluated { name: "value".into(), ..text.into() })
    }

    fn path_value(&mut self, call: &LibraryCall, subject: impl Fn() -> Text) -> Option<Text> {
        let LibraryCall { owner, method, receiver, arguments } = *call;
        let texts = || arguments.iter().map(|argument| &argument.text);
        let pattern = || arguments.first().map_or(Glob::Star.into(), |pattern| as_pattern(&pattern.text));
        Some(match method {
            "home" | "homedir" => self.tracer.home().into(),
            "getcwd" | "cwd" | "pwd" => self.tracer.folder().to_text(),
            "gettempdir" | "tmpdir" => "/tmp".into(),
            _ if MAKING_TEMPORARY.has(method) => self.tracer.temporary_path(),
            "expanduser" | "expand_path" | "expandvars" => {
                with_home(self.tracer, &subject().replace("$HOME", &"~".into()))
            }
            "join"
                if let [list] = arguments
                    && !list.items.is_empty() =>
            {
                Text::join(&list.items, receiver.text.word())
            }
            "join" | "resolve" | "Path" if arguments.len() > 1 => Text::join(texts(), "/"),
            "joinpath" => Text::join([&receiver.text].into_iter().chain(texts()), "/"),
            "glob" | "iglob" | "globSync" if matches!(owner, "" | "glob" | "Dir" | "fs") => pattern(),
            "glob" | "iterdir" => receiver.text.slash(pattern()),
            "rglob" => receiver.text.slash(Glob::Levels).slash(pattern()),
            "listdir" | "readdirSync" => Glob::Star.into(),
            _ => return None,
        })
    }
}

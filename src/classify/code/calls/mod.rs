//! The library calls that have effects, known by the last parts of their names.

mod files;
mod network;
mod processes;
mod values;

use super::evaluate::{CodeReader, ENVIRONMENTS, Evaluated};
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::model::words::Names;

#[derive(Clone, Copy)]
struct LibraryCall<'a> {
    /// The name before the last dot.
    owner: &'a str,
    method: &'a str,
    receiver: &'a Evaluated,
    arguments: &'a [Evaluated],
}

impl LibraryCall<'_> {
    fn argument(&self, index: usize) -> Text {
        self.arguments.get(index).map_or_else(Text::opaque, |argument| argument.text.clone())
    }

    fn everything(&self) -> Text {
        Text::join([self.receiver].into_iter().chain(self.arguments).map(|value| &value.text), " ")
    }
}

impl CodeReader<'_, '_> {
    pub(super) fn call(&mut self, callee: Evaluated, arguments: Vec<Evaluated>) -> Evaluated {
        const TAKE_CALLBACKS: Names = Names("then on forEach each map");
        let (owners, method) = callee.name.rsplit_once('.').unwrap_or(("", &callee.name));
        let owner = owners.rsplit('.').next().unwrap_or_default();
        let call = LibraryCall { owner, method, receiver: &callee, arguments: &arguments };
        if method == "getenv" || (ENVIRONMENTS.has(owners) && matches!(method, "get" | "fetch")) {
            return self.environment_variable(call.argument(0).word());
        }
        self.database_call(&call);
        self.apply_to_each(&call);
        let known = self.process_call(&call).or_else(|| self.file_call(&call)).or_else(|| self.network_call(&call));
        let mut result = known.or_else(|| self.value_call(&call)).unwrap_or_else(|| {
            let text =
                call.everything().tainted(if ENVIRONMENTS.has(owners) { Taint::ENVIRONMENT } else { Taint::empty() });
            Evaluated { handle: callee.handle.clone(), name: method.into(), ..text.without(Taint::NUMBER).into() }
        });
        // Callbacks receive what the call yields, under names that are not followed.
        let evaluates = arguments.iter().any(|argument| matches!(&*argument.name, "eval" | "Function"));
        if evaluates && TAKE_CALLBACKS.has(method) && result.text.taint().is_foreign() {
            self.tracer.execute(self.language, &result.text.filtered(), None);
        }
        result.keyword.clear();
        result
    }

    /// A function that is handed over by name is called too, as in `map(os.remove, paths)` and `paths.forEach(fs.rmSync)`.
    fn apply_to_each(&mut self, call: &LibraryCall) {
        const APPLYING: Names = Names("map imap forEach");
        let (function, elements) = match call.arguments {
            _ if !APPLYING.has(call.method) => return,
            [function] => (function, call.receiver),
            [function, .., elements] => (function, elements),
            [] => return,
        };
        // With a keyword it is the body of an arrow function, which has been read already.
        if function.keyword.is_empty() {
            let element = Evaluated { name: String::new(), keyword: String::new(), ..elements.clone() };
            self.call(function.clone(), vec![element]);
        }
    }
}

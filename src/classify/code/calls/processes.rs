//! Calls that run code, programs or database statements.

use super::LibraryCall;
use crate::classify::code::evaluate::{CodeReader, Evaluated};
use crate::model::effect::{Hazard, Language, SqlDialect};
use crate::model::text::Text;
use crate::model::words::Names;

const EVALUATING: Names = Names("eval Function runInThisContext runInNewContext instance_eval");
const EVALUATORS: Names = Names("vm Kernel window globalThis");
const SPAWNING: Names = Names(
    "system popen Popen check_output check_call getoutput getstatusoutput execSync execFile execFileSync spawn spawnSync \
     shell_exec passthru execa execaSync capture2 capture3 execv execvp execl execlp",
);
const QUERYING: Names = Names("execute executescript query exec raw $executeRawUnsafe $executeRaw");
const EMPTYING: Names = Names("drop_all dropDatabase drop_database flushall flushdb");
const TEARING_DOWN: Names = Names("delete_bucket terminate_instances delete_db_instance delete_table delete_stack");

impl CodeReader<'_, '_> {
    /// Returns the output of a line of shell.
    pub(in crate::classify::code) fn shell(&mut self, line: &Text) -> Text {
        self.tracer.capture(|tracer| drop(tracer.child(|tracer| tracer.execute(Language::Shell, line, None))))
    }

    pub(super) fn database_call(&mut self, call: &LibraryCall) {
        let is_scratch = |database: &Text| database == ":memory:" || database.head().starts_with("/tmp/");
        if QUERYING.has(call.method) && !call.receiver.handle.as_ref().is_some_and(is_scratch) {
            self.tracer.query(&call.argument(0), SqlDialect::Any);
        }
        self.tracer.hazard_if(EMPTYING.has(call.method), Hazard::DestroyData);
        self.tracer.hazard_if(TEARING_DOWN.has(call.method), Hazard::DestroyInfrastructure);
    }

    pub(super) fn process_call(&mut self, call: &LibraryCall) -> Option<Evaluated> {
        let LibraryCall { owner, method, .. } = *call;
        let is_python = self.language == Language::Python;
        let evaluates = EVALUATING.has(method) && (owner.is_empty() || EVALUATORS.has(owner));
        if evaluates || (is_python && owner.is_empty() && method == "exec") {
            self.tracer.execute(self.language, &call.argument(0), None);
            return Some(Evaluated { name: "eval".into(), ..Evaluated::unknown() });
        }
        self.tracer.hazard_if(matches!(method, "dup2" | "reopen") && self.peer.is_some(), Hazard::RemoteShell);
        let spawns = match method {
            "run" | "call" => matches!(owner, "subprocess" | "sp") || (is_python && owner.is_empty()),
            "exec" => matches!(owner, "" | "child_process" | "cp" | "Kernel"),
            method => SPAWNING.has(method),
        };
        let output = self.spawn(call.arguments.first().filter(|_| spawns)?, call);
        if matches!(method, "system" | "call") {
            self.print(&output);
        }
        Some(output.filtered().into())
    }

    /// The command is one line, or a program and its arguments.
    fn spawn(&mut self, first: &Evaluated, call: &LibraryCall) -> Text {
        let most = if self.language == Language::JavaScript { 2 } else { 64 };
        let positional: Vec<&Evaluated> =
            call.arguments.iter().filter(|argument| argument.keyword.is_empty()).take(most).collect();
        let argv: Vec<Text> = positional.iter().flat_map(|argument| argument.listing()).collect();
        let program = argv.first().map_or_default(|program| program.before(&[' ']).file_name());
        let is_bare_shell = matches!(program.word(), "sh" | "bash" | "zsh") && !call.everything().contains("-c");
        self.tracer.hazard_if(is_bare_shell && self.peer.is_some(), Hazard::RemoteShell);
        if first.items.is_empty() && (first.text.contains(" ") || positional.len() <= 1) {
            return self.shell(&first.text);
        }
        self.tracer.capture(|tracer| {
            let output = tracer.child(|tracer| tracer.command(&argv, None));
            tracer.print(&output);
        })
    }
}

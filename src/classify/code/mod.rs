//! Running code in any language, be it in the call or in a file.
//!
//! Python, JavaScript, Perl, Ruby and PHP agree on enough for one reader: literals, names, calls and brackets. It ignores
//! control flow and follows values through assignments, so a string matters only when it reaches a call that acts on it.

mod calls;
mod evaluate;
mod scripts;
mod tokens;

use super::sql::{self, SqlEffect};
use super::tracer::Tracer;
use crate::model::effect::{Act, Hazard, Language, SqlDialect};
use crate::model::paths;
use crate::model::taint::Taint;
use crate::model::text::{Piece, Text};
use crate::model::words::Names;

pub fn language_of_program(name: &str) -> Option<Language> {
    Some(match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish" | "csh" | "tcsh" | "shell" => Language::Shell,
        "python" | "pypy" | "ipython" | "py" => Language::Python,
        "node" | "nodejs" | "deno" | "bun" | "tsx" | "ts-node" | "javascript" => Language::JavaScript,
        "perl" => Language::Perl,
        "ruby" | "irb" => Language::Ruby,
        "php" => Language::Php,
        "pwsh" | "powershell" | "lua" | "osascript" | "rscript" | "tclsh" => Language::Other,
        _ => return None,
    })
}

/// The language that a file would be run as, from its first line or its name.
pub fn language_of_file(path: &str, content: &str) -> Option<Language> {
    const NOT_SCRIPTS: Names = Names("Makefile Dockerfile LICENSE");
    if let Some(line) = content.strip_prefix("#!").and_then(|rest| rest.lines().next()) {
        return line.split_whitespace().find_map(|word| language_of_program(paths::file_name(word)));
    }
    Some(match paths::extension(path) {
        "sh" | "bash" | "zsh" => Language::Shell,
        "" if !NOT_SCRIPTS.has(paths::file_name(path)) => Language::Shell,
        "sql" => Language::Sql(SqlDialect::Any),
        "py" => Language::Python,
        "js" | "mjs" | "cjs" => Language::JavaScript,
        "pl" => Language::Perl,
        "rb" => Language::Ruby,
        _ => return None,
    })
}

/// Whether a statement begins with something that is not known.
fn begins_unknown(statement: &Text) -> bool {
    let mut pieces =
        statement.pieces().iter().skip_while(|piece| matches!(piece, Piece::Known(text) if text.trim().is_empty()));
    matches!(pieces.next(), Some(Piece::Unknown(_)))
}

impl Tracer<'_> {
    /// Runs code that the call supplies. Returns its output, apart from what a shell has printed itself.
    pub(super) fn execute(&mut self, language: Language, source: &Text, stdin: Option<&Text>) -> Text {
        let mut taint = source.taint();
        // A downloaded value inside code that is otherwise in plain view is data, as in `sh -c "echo $version"`.
        if taint.is_foreign() && !source.split(&['\n', ';']).iter().any(begins_unknown) {
            taint -= Taint::FOREIGN;
        }
        self.emit(Act::Execute { language, taint });
        if taint.is_foreign() && source.is_opaque() { Text::opaque() } else { self.interpret(language, source, stdin) }
    }

    /// Follows a program in any language.
    pub(super) fn interpret(&mut self, language: Language, source: &Text, stdin: Option<&Text>) -> Text {
        // As in `sh < setup.sh`.
        if let Some(output) = source.whole_file().and_then(|file| self.source_file(Some(language), &file.into(), stdin))
        {
            return output;
        }
        match language {
            Language::Shell => self.shell_source(source, stdin),
            Language::Sql(dialect) => drop(self.query(source, dialect)),
            Language::Other => self.other_code(source),
            _ if self.spend(source.size()) => {
                return self.nested(|tracer| evaluate::program(tracer, language, source, stdin));
            }
            _ => {}
        }
        if language == Language::Shell { Text::default() } else { Text::opaque() }
    }

    /// Follows a script for a database. Returns the worst that it does.
    pub(super) fn query(&mut self, script: &Text, dialect: SqlDialect) -> SqlEffect {
        let effect = if self.spend(4 * script.size()) { sql::effect(script, dialect) } else { SqlEffect::Reads };
        let drops_documents = dialect == SqlDialect::Any && sql::destroys_documents(script);
        self.hazard_if(effect == SqlEffect::Destroys || drops_documents, Hazard::DestroyData);
        self.hazard_if(effect == SqlEffect::NotUnderstood, Hazard::SqlNotUnderstood);
        effect
    }

    /// Of other languages only AppleScript's shell lines and PowerShell's `iwr URL | iex` are recognised.
    fn other_code(&mut self, source: &Text) {
        if let Some((_, line)) = source.split_once("do shell script \"") {
            let line = line.replace("\\\"", &"'".into()).before(&['"']);
            self.child(|tracer| tracer.execute(Language::Shell, &line, None));
        }
        let source = source.to_string().to_ascii_lowercase();
        let mut words = source.split(|c: char| !c.is_ascii_alphabetic() && c != '-');
        if source.contains("http") && words.any(|word| matches!(word, "iex" | "invoke-expression")) {
            self.emit(Act::Execute { language: Language::Other, taint: Taint::DOWNLOADED });
        }
    }
}

//! Files that are run. Those that the session downloaded or wrote are followed; the project's own are trusted.

use super::language_of_file;
use crate::classify::state::{Content, Ending};
use crate::classify::tracer::{Machine, Tracer};
use crate::model::effect::{Act, Hazard, Language, Via};
use crate::model::taint::{FileHistory, Taint};
use crate::model::text::Text;
use crate::shell::Dialect;

/// A file that the session has written.
struct ScriptFile {
    path: String,
    code: Text,
    language: Language,
}

impl Tracer<'_> {
    /// Runs a file in a process of its own. `None` if the session knows nothing about it.
    pub(in crate::classify) fn run_file(
        &mut self,
        language: Option<Language>,
        file: &Text,
        arguments: &[Text],
        stdin: Option<&Text>,
    ) -> Option<Text> {
        self.new_process(arguments, |tracer| tracer.source_file(language, file, stdin))
    }

    /// The same, in the current shell. Without a `language`, the file itself says.
    pub(in crate::classify) fn source_file(
        &mut self,
        language: Option<Language>,
        file: &Text,
        stdin: Option<&Text>,
    ) -> Option<Text> {
        let path = self.path(file);
        let path = self.real(&path);
        let taint = self.provenance(&path);
        if file.contains("://") || taint.is_foreign() {
            self.emit(Act::Execute { language: Language::Other, taint: taint | Taint::DOWNLOADED });
            return Some(Text::opaque());
        }
        let path = path.to_string();
        if path == "/dev/stdin" {
            return Some(self.execute(language?, stdin?, None));
        }
        let code = self.written_code(&path)?;
        let is_started_directly = language.is_none();
        let script = ScriptFile { language: language.or_else(|| language_of_file(&path, code.head()))?, path, code };
        if self.calling.contains(&script.path) {
            return Some(Text::opaque());
        }
        if is_started_directly {
            self.obey_first_line(script.code.head().lines().next().unwrap_or_default());
        }
        Some(self.follow_script(script, stdin))
    }

    /// What the file holds, if the session has written any of it.
    fn written_code(&mut self, path: &str) -> Option<Text> {
        let added = match self.file(path).map(|file| self.chooser.pick(&file.content)) {
            Some(Content::Replaced(code)) => {
                return Some(code).filter(|code| !code.is_opaque() || code.whole_file().is_some());
            }
            Some(Content::Extended(added)) => added,
            Some(Content::Link(_)) | None => Text::default(),
        };
        if !self.history(path).contains(FileHistory::WRITTEN) || (self.machine != Machine::Local && added.is_empty()) {
            return None;
        }
        // The disk has the latest version. Without it, go by what was seen when the file was written.
        let (on_disk, rule) = (self.disk().read(path), self.remembered(path).origin);
        if on_disk.is_none() && rule != 0 {
            self.emit(Act::RunFlagged { rule });
        }
        Some(Text::from(on_disk.unwrap_or_default()).and(added))
    }

    fn obey_first_line(&mut self, line: &str) {
        if line.starts_with("#!") {
            self.state.shell.dialect = Some(if line.contains("zsh") { Dialect::Zsh } else { Dialect::Bash });
            self.state.shell.exits_on_error = line.contains(" -e");
        }
    }

    fn follow_script(&mut self, ScriptFile { path, code, language }: ScriptFile, stdin: Option<&Text>) -> Text {
        for name in ["0", "BASH_SOURCE"] {
            self.set_variable(name, path.as_str().into());
        }
        let via = Via::Script(path.as_str().into());
        let mut output = Text::default();
        self.calling.push(path);
        self.via(via, |tracer| tracer.until_return(|tracer| output = tracer.interpret(language, &code, stdin)));
        self.calling.pop();
        output
    }

    /// Git runs a hook with no call that names it, so it is judged when it is written.
    pub(in crate::classify) fn install_git_hook(&mut self, path: &str, content: &Text) {
        if content.taint().is_foreign() {
            return self.hazard(Hazard::Persist);
        }
        // It runs later, so it changes nothing that this call goes on to meet.
        let (state, at_risk) = (self.state.clone(), self.at_risk.len());
        let ending = std::mem::replace(&mut self.ending, Ending::Either);
        let language = language_of_file(path, content.head()).unwrap_or(Language::Shell);
        let run = |tracer: &mut Self| {
            drop(tracer.new_process(&[Text::opaque()], |tracer| tracer.interpret(language, content, None)))
        };
        self.nested(|tracer| tracer.via(Via::GitHook, |tracer| tracer.capture(run)));
        self.state = state;
        self.ending = ending;
        self.at_risk.truncate(at_risk);
    }
}

//! The tools that hosts hand over already typed.

use super::network::{Payload, UrlSyntax};
use super::tracer::Tracer;
use crate::host::tools::PATH_KEYS;
use crate::model::effect::Hazard;
use crate::model::event::ToolCall;
use crate::model::paths;
use crate::model::text::Text;
use crate::model::tool::{FileEdit, PatchChange, PatchStep, ShellInput, Tool};
use crate::shell::excerpt;

impl Tracer<'_> {
    pub(super) fn tool(&mut self, call: &ToolCall) {
        let subject = PATH_KEYS.iter().chain(["url", "query"]).find_map(|key| call.text(key));
        self.words = excerpt(&format!("{} {}", call.name, subject.unwrap_or_default()));
        match &call.tool {
            Tool::Shell { command, folder } => self.shell_tool(command, folder.as_deref()),
            Tool::Read { paths, levels } => self.show(paths, *levels),
            Tool::Write(edit) => self.file_edit(edit),
            Tool::Patch(steps) => self.patch(steps),
            Tool::Fetch { url } => {
                drop(self.request(&url.as_str().into(), UrlSyntax::Browser, Payload::default(), Default::default()))
            }
            Tool::WebSearch { query } => drop(self.send(&"web-search".into(), Payload::beside(query.as_str().into()))),
            Tool::Inert => {}
            Tool::Other => self.other_tool(call),
        }
    }

    fn shell_tool(&mut self, command: &ShellInput, folder: Option<&str>) {
        if let Some(folder) = folder {
            self.enter(&self.named_file(folder));
        }
        match command {
            ShellInput::Script(script) => {
                self.words = excerpt(script);
                self.shell_source(&script.as_str().into(), None);
            }
            ShellInput::Words(words) => {
                self.words = excerpt(&words.join(" "));
                let argv: Vec<Text> = words.iter().cloned().map(Text::from).collect();
                let output = self.command(&argv, None);
                self.print(&output);
            }
            ShellInput::Missing => self.hazard(Hazard::NotUnderstood),
        }
    }

    /// A path as a tool takes it: no wildcards, but perhaps `~` or a scheme.
    pub(super) fn named_file(&self, path: &str) -> Text {
        paths::expand_home(path.trim_start_matches("file://"), self.home()).into()
    }

    pub(super) fn show(&mut self, paths: &[String], levels: usize) {
        for path in paths {
            let content = self.read_within(&self.named_file(path), levels);
            self.print(&content);
        }
    }

    pub(super) fn file_edit(&mut self, edit: &FileEdit) {
        for path in &edit.paths {
            self.edit(&self.named_file(path), edit.how, &edit.added.as_str().into(), &edit.removed);
        }
    }

    pub(super) fn patch(&mut self, steps: &[PatchStep]) {
        for step in steps {
            self.words = excerpt(&format!("apply_patch: {}", step.header));
            match &step.change {
                PatchChange::Write(edit) => self.file_edit(edit),
                PatchChange::Delete(path) => self.delete(&self.named_file(path)),
                PatchChange::Move { from, to } => self.rename(&self.named_file(from), &self.named_file(to)),
            }
        }
    }
}

//! Where a command's output goes: to the model, down a pipe, into a file or into a word.

use crate::classify::doubt::{Blur, OneOf};
use crate::classify::state::Ending;
use crate::classify::tracer::Tracer;
use crate::model::effect::{Act, WriteMode};
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::shell::{Part, Redirect, RedirectKind, Script};

pub enum Sink {
    Model,
    /// A pipe or a file, which is taken to get whatever any path prints.
    Stream(Text),
    /// `$(...)`, whose value is what one path prints.
    Word(Vec<Chunk>),
}

pub struct Chunk {
    text: Text,
    after: Printed,
}

/// The output of one path through a `$(...)`.
#[derive(Clone, Copy, PartialEq)]
pub enum Printed {
    /// It ends with this chunk.
    UpTo(Option<usize>),
    /// Too many paths print different things.
    Unsure,
}

impl Printed {
    pub const NOTHING: Printed = Printed::UpTo(None);

    fn text(self, chunks: &[Chunk]) -> Text {
        let mut texts = vec![];
        let mut next = self;
        while let Printed::UpTo(Some(index)) = next {
            texts.push(&chunks[index].text);
            next = chunks[index].after;
        }
        if next == Printed::Unsure {
            return Text::join(chunks.iter().map(|chunk| &chunk.text), "").filtered();
        }
        Text::join(texts.into_iter().rev(), "")
    }
}

impl Blur for Printed {
    fn blur(_: &[Printed]) -> Printed {
        Printed::Unsure
    }
}

/// `> >(command)`
fn is_process(redirect: &Redirect) -> bool {
    matches!(redirect.target[..], [Part::Process { readable: false, .. }])
}

impl Tracer<'_> {
    pub fn print(&mut self, text: &Text) {
        if text.is_empty() || !self.spend(text.size()) {
            return;
        }
        match &mut self.sink {
            Sink::Model if text.taint().contains(Taint::CREDENTIAL) => self.emit(Act::Expose(text.taint())),
            Sink::Model => {}
            Sink::Stream(stream) => stream.append(text),
            Sink::Word(chunks) => {
                let mut add = |after: &Printed| {
                    chunks.push(Chunk { text: text.clone(), after: *after });
                    Printed::UpTo(Some(chunks.len() - 1))
                };
                let printed = OneOf::any_of(self.state.printed.values().iter().map(&mut add));
                self.state.printed = printed.unwrap_or(OneOf::just(Printed::Unsure));
            }
        }
    }

    pub fn is_shown_to_model(&self) -> bool {
        matches!(self.sink, Sink::Model)
    }

    /// All that `follow` may print.
    pub fn capture(&mut self, follow: impl FnOnce(&mut Self)) -> Text {
        let outer = std::mem::replace(&mut self.sink, Sink::Stream(Text::default()));
        follow(self);
        match std::mem::replace(&mut self.sink, outer) {
            Sink::Stream(text) => text,
            _ => Text::default(),
        }
    }

    /// The value of `$(script)`.
    pub(super) fn substitute(&mut self, script: &Script) -> Text {
        let sink = std::mem::replace(&mut self.sink, Sink::Word(vec![]));
        let outer = std::mem::replace(&mut self.state.printed, OneOf::just(Printed::NOTHING));
        let words = self.words.clone();
        self.child(|tracer| {
            tracer.state.shell.exits_on_error = false;
            tracer.script(script, None);
        });
        self.words = words;
        self.estimated = true;
        let printed = std::mem::replace(&mut self.state.printed, outer);
        let Sink::Word(chunks) = std::mem::replace(&mut self.sink, sink) else { return Text::opaque() };
        let mut values: Vec<Text> = vec![];
        for value in printed.values().iter().map(|printed| printed.text(&chunks).trim_end(&['\n'])) {
            if self.spend(value.size()) && !values.contains(&value) {
                values.push(value);
            }
        }
        let index = self.chooser.choose(values.len());
        values.into_iter().nth(index).unwrap_or_default()
    }

    /// The name of a file that stands for `<(script)` or `>(script)`. `input` is what is written to the latter.
    pub(super) fn process_file(&mut self, script: &Script, input: Option<&Text>) -> Text {
        let (words, estimated) = (self.words.clone(), self.estimated);
        let content = self.capture(|tracer| tracer.child(|tracer| tracer.script(script, input)));
        self.words = words;
        self.estimated = estimated;
        self.stream_file(content)
    }

    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        stdin: Option<&Text>,
        follow: impl FnOnce(&mut Self, Option<&Text>),
    ) {
        if redirects.is_empty() {
            return follow(self, stdin);
        }
        let mut input = None;
        let mut files = vec![];
        for redirect in redirects.iter().filter(|redirect| !is_process(redirect)) {
            match redirect.kind {
                RedirectKind::Text => input = Some(self.value(&redirect.target)),
                RedirectKind::Read => {
                    let contents: Vec<Text> =
                        self.fields(&redirect.target).iter().map(|file| self.read(file)).collect();
                    input = Some(Text::join(&contents, ""));
                }
                RedirectKind::Write { append, stdout } => {
                    files.extend(
                        self.fields(&redirect.target)
                            .iter()
                            .map(|file| (self.spelled_path(file).to_text(), append, stdout)),
                    );
                }
            }
        }
        let stdin = input.as_ref().or(stdin);
        let words = self.words.clone();
        let takes_output = files.iter().any(|(_, _, stdout)| *stdout) || redirects.iter().any(is_process);
        let mut output = Text::default();
        if takes_output {
            output = self.capture(|tracer| follow(tracer, stdin));
        } else {
            follow(self, stdin);
        }
        self.words = words;
        self.whatever_the_status(|tracer| {
            for (file, append, stdout) in &files {
                let content = if *stdout { output.clone() } else { Text::opaque() };
                if *append { tracer.write(file, WriteMode::Append, &content) } else { tracer.overwrite(file, &content) }
            }
            for redirect in redirects {
                if let [Part::Process { script, readable: false }] = &redirect.target[..] {
                    tracer.process_file(script, Some(&output.filtered()));
                }
            }
        });
    }

    /// Changes files on both ways on from the latest command.
    fn whatever_the_status(&mut self, change: impl FnOnce(&mut Self)) {
        let before = self.state.files.clone();
        let ending = std::mem::replace(&mut self.ending, Ending::Either);
        change(self);
        self.ending = ending;
        if let Ending::Split(failed) = &mut self.ending {
            failed.adopt_changes(&before, &self.state);
        }
    }
}

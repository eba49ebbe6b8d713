//! Word expansion: `~`, variables, substitutions, field splitting and wildcards.

use super::braces::{self, Atom};
use crate::classify::tracer::Tracer;
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::model::wildcard::{self, Case, Glob, Match};
use crate::shell::{Operation, Part, RawWord, Reference, Subscript};

const BLANKS: [char; 4] = [' ', '\t', '\n', '\0'];

/// The fields of a word, as they are put together.
#[derive(Default)]
struct Fields {
    done: Vec<Text>,
    /// `None` until something, if only a pair of quotes, has begun a field.
    current: Option<Text>,
}

impl Fields {
    fn add(&mut self, text: &Text) {
        self.current.get_or_insert_default().append(text);
    }

    fn end_field(&mut self) {
        self.done.extend(self.current.take());
    }

    fn finish(mut self) -> Vec<Text> {
        self.end_field();
        self.done
    }
}

/// What a word is expanded for.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// One value, as in an assignment: nothing is split, and wildcards are text.
    Value,
    /// A pattern to match against: nothing is split.
    Pattern,
    Program,
    Argument,
}

impl Tracer<'_> {
    /// The fields that a word becomes.
    pub(super) fn fields(&mut self, word: &RawWord) -> Vec<Text> {
        self.fields_for(word, Use::Argument)
    }

    pub(super) fn all_fields(&mut self, words: &[RawWord]) -> Vec<Text> {
        words.iter().flat_map(|word| self.fields(word)).collect()
    }

    /// A command's words. What it reads may come out of a `>(...)` among them, as with `tee`.
    pub(super) fn command_words(&mut self, words: &[RawWord], stdin: Option<&Text>) -> Vec<Text> {
        let mut argv = vec![];
        for word in words {
            match &word[..] {
                [Part::Process { script, readable: false }] => {
                    argv.push(self.process_file(script, Some(&stdin.map_or_else(Text::opaque, Text::filtered))));
                }
                _ => argv.extend(self.fields_for(word, if argv.is_empty() { Use::Program } else { Use::Argument })),
            }
        }
        argv
    }

    pub(super) fn value(&mut self, word: &RawWord) -> Text {
        self.unsplit(word, Use::Value)
    }

    pub(super) fn pattern(&mut self, word: &RawWord) -> Text {
        self.unsplit(word, Use::Pattern)
    }

    fn unsplit(&mut self, word: &RawWord, purpose: Use) -> Text {
        Text::join(&self.expand_atoms(&braces::atoms(word), purpose), " ")
    }

    fn fields_for(&mut self, word: &RawWord, purpose: Use) -> Vec<Text> {
        let mut fields = vec![];
        let mut pending = vec![braces::atoms(word)];
        while let Some(atoms) = pending.pop() {
            match braces::expand_first(&atoms) {
                Some(words) if self.spend(words.len() * (64 + 32 * atoms.len())) => {
                    pending.extend(words.into_iter().rev())
                }
                Some(_) => return vec![Text::opaque()],
                None => fields.extend(self.expand_atoms(&atoms, purpose)),
            }
        }
        fields
    }

    fn expand_atoms(&mut self, atoms: &[Atom], purpose: Use) -> Vec<Text> {
        let mut fields = Fields::default();
        // Unquoted text that stands side by side is read as one, since a wildcard or `~user` can span it.
        let mut bare = String::new();
        for (index, atom) in atoms.iter().enumerate() {
            match atom {
                Atom::Bare(text) => bare.push_str(text),
                Atom::Open => bare.push('{'),
                Atom::Comma => bare.push(','),
                Atom::Close => bare.push('}'),
                Atom::Number => fields.add(&Text::unknown(Taint::NUMBER)),
                Atom::Other(part) => self.add_part(part, purpose, &mut fields),
            }
            let next = atoms.get(index + 1);
            if !bare.is_empty() && matches!(next, None | Some(Atom::Number | Atom::Other(_))) {
                let begins_word = fields.current.is_none() && fields.done.is_empty();
                let text = self.bare_text(&std::mem::take(&mut bare), purpose, begins_word, next.is_none());
                fields.add(&text);
            }
        }
        fields.finish()
    }

    fn bare_text(&mut self, bare: &str, purpose: Use, begins_word: bool, ends_word: bool) -> Text {
        let tilde = if bare.starts_with('~') { Some(0) } else { bare.find("=~").map(|at| at + 1) };
        let Some((before, rest)) = tilde.filter(|_| begins_word).map(|at| (&bare[..at], &bare[at + 1..])) else {
            return self.with_wildcards(bare, purpose);
        };
        let (user, after) = rest.split_at(rest.find(['/', ':']).unwrap_or(rest.len()));
        // In `~"/x"` the quotes keep it from being expanded, in bash but not in zsh.
        if after.is_empty() && !ends_word && !self.is_zsh() {
            return self.with_wildcards(bare, purpose);
        }
        let home = match user {
            "" => self.variable("HOME"),
            "+" => self.variable("PWD"),
            "-" => self.variable("OLDPWD"),
            user if self.home().ends_with(&format!("/{user}")) => self.home().into(),
            "root" => "/root".into(),
            user => format!("/home/{user}").into(),
        };
        Text::from(before).and(home).and(self.with_wildcards(after, purpose))
    }

    fn with_wildcards(&self, bare: &str, purpose: Use) -> Text {
        match purpose {
            Use::Value => bare.into(),
            Use::Pattern => wildcard::parse(bare, &Glob::Anything),
            Use::Program | Use::Argument => file_pattern(bare, self.state.shell.globs_hidden),
        }
    }

    fn add_part(&mut self, part: &Part, purpose: Use, fields: &mut Fields) {
        match part {
            Part::Literal { text, .. } => fields.add(&text.as_str().into()),
            Part::Given(piece) => fields.add(&piece.clone().into()),
            Part::Variable(reference) => self.add_variable(reference, purpose, fields),
            Part::Output { script, quoted } => {
                let output = self.substitute(script);
                self.add_expansion(&output, *quoted, purpose, fields);
            }
            Part::Process { script, readable } => {
                let input = (!readable).then(Text::opaque);
                fields.add(&self.process_file(script, input.as_ref()));
            }
            Part::Computed { name, inner } => {
                let value = name.as_ref().map_or_default(|name| self.variable(name));
                fields.add(&value.and(self.value(inner)).filtered());
            }
            Part::Arithmetic { assigned, inner } => {
                self.value(inner);
                assigned.iter().for_each(|name| self.set_variable(name, Text::unknown(Taint::NUMBER)));
                fields.add(&Text::unknown(Taint::NUMBER));
            }
        }
    }

    /// The values that a reference gives, before they are split.
    fn referenced(&mut self, reference: &Reference) -> Vec<Text> {
        let mut elements = self.elements(&reference.name);
        if reference.subscript == Subscript::One && !elements.is_empty() {
            self.estimated = true;
            elements = vec![elements.swap_remove(self.chooser.choose(elements.len()))];
        }
        let is_empty = elements.iter().all(Text::is_empty);
        let may_be_empty = matches!(&elements[..], [value] if value.is_opaque());
        match &reference.operation {
            Some(Operation::Fallback { word, assigns }) => {
                let fallback = self.value(word);
                if is_empty || (may_be_empty && self.falls_back(&reference.name, &elements[0], &fallback)) {
                    elements = vec![fallback];
                }
                if *assigns {
                    self.set_elements(&reference.name, elements.clone());
                }
                elements
            }
            Some(Operation::IfSet(word)) => {
                let word = self.value(word);
                if is_empty || (may_be_empty && self.chooser.either_way()) { vec![] } else { vec![word] }
            }
            // The shell would end here, so nothing that is done with the value counts.
            Some(Operation::Require) if is_empty => vec![self.temporary_path()],
            Some(Operation::Trim { pattern, from_end, longest }) => {
                elements.iter().map(|value| trim(value, pattern, *from_end, *longest)).collect()
            }
            Some(Operation::Edit) => elements.iter().map(edited).collect(),
            Some(Operation::Require) | None => elements,
        }
    }

    /// An inherited value is evidence of nothing, so the fallback decides. One that the call computed may go either way.
    fn falls_back(&self, name: &str, value: &Text, fallback: &Text) -> bool {
        let is_inherited = !self.state.shell.variables.contains_key(name);
        !fallback.is_empty() && !value.taint().contains(Taint::TOKEN) && (is_inherited || self.chooser.either_way())
    }

    fn add_variable(&mut self, reference: &Reference, purpose: Use, fields: &mut Fields) {
        let Reference { name, quoted, .. } = reference;
        let mut elements = self.referenced(reference);
        let is_list = name == "@" || reference.subscript == Subscript::All;
        if *quoted && (name == "*" || (elements.is_empty() && !is_list)) {
            elements = vec![Text::join(&elements, " ")];
        }
        for (index, element) in elements.iter().enumerate() {
            if index > 0 {
                fields.end_field();
            }
            // zsh does not split a variable, which matters when it holds a name with a space.
            let has_blanks = element.known_pieces().any(|text| text.trim().contains(' '));
            let kept_whole = *quoted || (has_blanks && purpose == Use::Argument && name != "IFS" && self.is_zsh());
            self.add_expansion(element, kept_whole, purpose, fields);
        }
    }

    fn add_expansion(&mut self, value: &Text, quoted: bool, purpose: Use, fields: &mut Fields) {
        if !self.spend(value.size()) {
            return fields.add(&Text::opaque());
        }
        if quoted || purpose == Use::Value {
            return fields.add(value);
        }
        let separators = if purpose == Use::Pattern { vec![] } else { self.separators() };
        for (index, part) in value.split(&separators).iter().enumerate() {
            if index > 0 {
                fields.end_field();
            }
            if !part.is_empty() {
                fields.add(&part.map_known(|text| self.with_wildcards(text, purpose)));
            }
        }
    }

    /// The characters at which fields are split.
    pub fn separators(&mut self) -> Vec<char> {
        let own = self.state.shell.variables.contains_key("IFS").then(|| self.variable("IFS"));
        own.as_ref().and_then(Text::known).map_or(BLANKS.into(), |own| own.chars().collect())
    }
}

/// A pattern of file names, with zsh's qualifiers and both shells' groups read as widely as they could match.
fn file_pattern(bare: &str, globs_hidden: bool) -> Text {
    let star = if globs_hidden { Glob::Anything } else { Glob::Star };
    let Some((before, group, after)) = bare.split_once('(').and_then(|(before, rest)| {
        let (group, after) = rest.rsplit_once(')')?;
        Some((before, group, after))
    }) else {
        return wildcard::parse(bare, &star);
    };
    if after.is_empty() && !group.contains('|') && !before.ends_with(['!', '@', '+']) {
        if group.contains(':') {
            return Text::opaque();
        }
        return wildcard::parse(before, if group.contains('D') { &Glob::Anything } else { &star });
    }
    let before = wildcard::parse(before.trim_end_matches(['!', '@', '+', '?', '*']), &star);
    before.and(if group.starts_with('.') { Glob::Anything } else { star.clone() }).and(wildcard::parse(after, &star))
}

/// What is left of a value after an edit that is not worked out. A name from a wildcard stays some name.
fn edited(value: &Text) -> Text {
    if value.has_glob() && !value.has_unknown() && !value.contains("/") { Glob::Star.into() } else { value.filtered() }
}

/// `${value#pattern}`, `${value%%pattern}` and the like.
fn trim(value: &Text, pattern: &str, from_end: bool, longest: bool) -> Text {
    const LONGEST: usize = 512;
    let Some(known) = value.known().filter(|known| known.len() <= LONGEST) else {
        let rest = match (pattern, from_end, longest) {
            ("/*", true, false) if !value.has_unknown() => value.rsplit_once("/").map(|(folder, _)| folder),
            ("*/", false, true) if !value.has_unknown() => Some(value.file_name()),
            (".*", true, false) if value.tail().contains('.') => value.rsplit_once(".").map(|(stem, _)| stem),
            ("/", true, _) => Some(value.trim_end(&['/'])),
            (_, true, _) => value.strip_suffix(pattern),
            (_, false, _) => value.strip_prefix(pattern),
        };
        return rest.unwrap_or_else(|| edited(value));
    };
    let pattern: Text = wildcard::parse(pattern, &Glob::Anything);
    let fits = |part: &str| wildcard::fits(&pattern, part, Case::Matters) == Match::Yes;
    let cuts = (0..=known.len()).filter(|&at| known.is_char_boundary(at));
    let mut fitting = cuts.filter(|&at| fits(if from_end { &known[at..] } else { &known[..at] }));
    let cut = if from_end == longest { fitting.next() } else { fitting.next_back() };
    let rest = cut.map_or(known, |at| if from_end { &known[..at] } else { &known[at..] });
    rest.into()
}

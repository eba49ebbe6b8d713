//! An absolute path that may hold wildcards and unknown parts, and how it relates to known paths.

use std::fmt;

use super::paths;
use super::text::{Piece, Text};
use super::wildcard::{self, Case, Glob, Match};
use super::words::{self, Names};

/// As many levels as any folder has.
pub const WHOLE_TREE: usize = usize::MAX;
/// No system takes a longer path.
const LONGEST: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FilePath {
    /// As much of the start as is known. `None` when the path begins with an unknown part.
    base: Option<String>,
    /// The names from the first one on that is not wholly known.
    pattern: Vec<Text>,
}

/// One name in a path.
#[derive(Clone, Copy)]
pub enum Segment<'a> {
    Known(&'a str),
    Loose(&'a Text),
}

impl FilePath {
    /// `path` is absolute and tidy.
    pub fn known(path: impl Into<String>) -> FilePath {
        FilePath { base: Some(path.into()), pattern: vec![] }
    }

    pub fn unknown() -> FilePath {
        FilePath { base: None, pattern: vec![Text::opaque()] }
    }

    /// Whether a word needs a working folder to name a file.
    pub fn is_relative(word: &Text) -> bool {
        !word.head().starts_with('/') && !matches!(word.pieces().first(), Some(Piece::Unknown(_)))
    }

    /// The path that `word` names from this folder. `resolve` follows links, as the system does before each `..`.
    pub fn join(&self, word: &Text, resolve: &dyn Fn(&str) -> String) -> FilePath {
        if word.size() + self.size() > LONGEST {
            return FilePath::unknown();
        }
        if let (Some(folder), Some(known)) = (self.literal(), word.known())
            && !known.contains("..")
        {
            return FilePath::known(paths::absolute(folder, known));
        }
        let mut path = match word.pieces().first() {
            _ if FilePath::is_relative(word) => self.clone(),
            Some(Piece::Unknown(_)) => FilePath { base: None, pattern: vec![] },
            _ => FilePath::known("/"),
        };
        for name in word.fields(&['/']) {
            match (name.known(), path.literal()) {
                (Some("."), _) => {}
                (Some(".."), Some(folder)) => path = FilePath::known(paths::parent(&resolve(folder))),
                (Some(".."), None) => path = path.parent(),
                (Some(name), Some(folder)) => path = FilePath::known(paths::absolute(folder, name)),
                _ => path.pattern.push(name),
            }
        }
        path
    }

    pub fn parent(&self) -> FilePath {
        match (&self.base, self.pattern.split_last()) {
            (Some(base), None) => FilePath::known(paths::parent(base)),
            // An unknown name may be several names, or none.
            (_, Some((last, above))) if !last.has_unknown() => {
                FilePath { base: self.base.clone(), pattern: above.to_vec() }
            }
            _ => FilePath::unknown(),
        }
    }

    /// The whole path, if all of it is known.
    pub fn literal(&self) -> Option<&str> {
        self.base().filter(|_| self.pattern.is_empty())
    }

    pub fn base(&self) -> Option<&str> {
        self.base.as_deref()
    }

    pub fn pattern(&self) -> &[Text] {
        &self.pattern
    }

    /// The same pattern below another folder.
    pub fn rebased(&self, base: String) -> FilePath {
        FilePath { base: Some(base), pattern: self.pattern.clone() }
    }

    /// With the first name of its pattern taken to be `name`.
    pub fn narrowed_to(&self, name: &str) -> FilePath {
        let folder = FilePath::known(paths::absolute(self.base().unwrap_or("/"), name));
        folder.join(&Text::join(&self.pattern[1..], "/"), &str::to_owned)
    }

    pub fn name(&self) -> Text {
        self.pattern.last().cloned().unwrap_or_else(|| paths::file_name(self.base().unwrap_or_default()).into())
    }

    pub fn has_unknown(&self) -> bool {
        self.pattern.iter().any(Text::has_unknown)
    }

    /// Not one of its names is known.
    pub fn is_wholly_unknown(&self) -> bool {
        self.base.is_none() && self.pattern.iter().all(Text::is_opaque)
    }

    /// It is certainly `folder` or lies below it.
    pub fn is_within(&self, folder: &str) -> bool {
        self.base().is_some_and(|base| paths::is_within(folder, base))
    }

    /// Whether its pattern, such as `*` or `**/*`, spares nothing below its base that is worth speaking of.
    pub fn spares_nothing(&self) -> bool {
        self.pattern.iter().flat_map(Text::known_pieces).all(|text| text == ".")
            && !self.pattern.iter().flat_map(Text::pieces).any(|piece| matches!(piece, Piece::Glob(Glob::Character)))
    }

    pub fn segments(&self) -> Vec<Segment<'_>> {
        let known = self.base().unwrap_or_default().split('/').filter(|name| !name.is_empty()).map(Segment::Known);
        known.chain(self.pattern.iter().map(|name| name.known().map_or(Segment::Loose(name), Segment::Known))).collect()
    }

    /// Whether this is `path`, lies inside it, or is a folder at most `levels` above it.
    pub fn reaches(&self, path: &str, levels: usize) -> Match {
        if self.base.is_none() { Match::No } else { reaches(&self.segments(), path, levels) }
    }

    /// Whether `path` goes when this is deleted. An unknown name may be any.
    pub fn covers(&self, path: &str) -> Match {
        match overlap(&self.segments(), &names_of(path), Unknowns::FitAnything) {
            (Overlap::Above(_), certainty) if self.base.is_some() => certainty,
            _ => Match::No,
        }
    }

    /// Whether it may name `folder`, something above it or something inside it.
    pub fn may_meet(&self, folder: &str) -> bool {
        overlap(&self.segments(), &names_of(folder), Unknowns::FitAnything).1.is_possible()
    }

    pub fn to_text(&self) -> Text {
        let pattern = Text::join(&self.pattern, "/");
        match self.base() {
            Some(base) if self.pattern.is_empty() => base.into(),
            Some(base) => Text::from(base.trim_end_matches('/')).slash(pattern),
            None => pattern,
        }
    }

    fn size(&self) -> usize {
        self.base().map_or(0, str::len) + self.pattern.iter().map(Text::size).sum::<usize>()
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.to_text().fmt(f)
    }
}

impl Segment<'_> {
    /// The name; empty unless it is wholly known.
    pub fn word(&self) -> &str {
        if let Segment::Known(name) = self { name } else { "" }
    }

    /// Whether this stands for `name`, which may itself be a wildcard. Case is ignored because it is on macOS disks.
    pub fn names(&self, name: &str) -> Match {
        let text = match self {
            Segment::Known(own) => return (own.eq_ignore_ascii_case(name) || words::wildcard(name, own)).into(),
            Segment::Loose(text) => text,
        };
        let skips_hidden = matches!(text.pieces()[0], Piece::Glob(Glob::Star | Glob::Character | Glob::Class(_)));
        if skips_hidden && name.starts_with('.') {
            return Match::No;
        }
        // A pattern that fits nothing is passed on as it was typed, as `[id].tsx` is.
        let typed = text.known_pieces().next().is_some() && words::wildcard(name, &text.to_string());
        let by_typed = if text.has_unknown() { Match::Maybe } else { Match::Yes }.min(typed.into());
        wildcard::fits(text, name, Case::Ignored).max(by_typed)
    }

    /// A quick test that is true whenever a path which begins with this could reach `name`.
    pub fn may_name(&self, name: &str) -> bool {
        matches!(self, Segment::Loose(_)) || self.word().eq_ignore_ascii_case(name)
    }

    fn is_levels(&self) -> bool {
        matches!(self, Segment::Loose(text) if text.pieces() == [Piece::Glob(Glob::Levels)])
    }

    /// It is unknown, and nothing that is known of it says which name it is.
    fn says_nothing(&self) -> bool {
        let tells = |text: &str| text.contains(char::is_alphanumeric);
        matches!(self, Segment::Loose(text) if text.has_unknown() && !text.known_pieces().any(tells))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unknowns {
    FitAnything,
    /// An unknown name counts only in a folder that exists for the sake of what is being looked for.
    NeedEvidence,
}

/// Folders that hold all manner of things.
const GENERAL_FOLDERS: Names =
    Names(".config .local share bin .cache Library Application etc var run usr lib local proc");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Overlap {
    /// The target is the path (0), or a folder this many levels above it.
    Above(usize),
    Inside,
    /// The target searches at any depth, so it may find something inside the path.
    Searches,
}

fn names_of(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !name.is_empty()).collect()
}

/// As [`FilePath::reaches`], for a target and a path that begin in the same folder.
pub fn reaches(target: &[Segment], path: &str, levels: usize) -> Match {
    match overlap(target, &names_of(path), Unknowns::NeedEvidence) {
        (Overlap::Inside, certainty) => certainty,
        (Overlap::Above(above), certainty) if above <= levels => certainty,
        _ => Match::No,
    }
}

fn overlap(target: &[Segment], path: &[&str], unknowns: Unknowns) -> (Overlap, Match) {
    let mut certainty = Match::Yes;
    for (index, segment) in target.iter().enumerate() {
        let Some(name) = path.get(index) else { return (Overlap::Inside, certainty) };
        if segment.is_levels() {
            let (overlap, found) = search(&target[index + 1..], &path[index..], unknowns);
            return (overlap, certainty.min(found));
        }
        if unknowns == Unknowns::NeedEvidence && segment.says_nothing() && *name != "*" && !is_telling(&path[..index]) {
            return (Overlap::Searches, Match::No);
        }
        certainty = certainty.min(segment.names(name));
        if certainty == Match::No {
            break;
        }
    }
    (Overlap::Above(path.len().saturating_sub(target.len())), certainty)
}

/// Whether being in this folder is evidence of which file is meant, as `.aws` is and a home folder is not.
fn is_telling(folder: &[&str]) -> bool {
    let hidden_above = folder.iter().any(|name| name.starts_with('.'));
    hidden_above && folder.last().is_some_and(|name| !GENERAL_FOLDERS.has(name))
}

/// The closest overlap when `target` may begin at any level of `path`.
fn search(target: &[Segment], path: &[&str], unknowns: Unknowns) -> (Overlap, Match) {
    // Only the last `**` of several narrows anything.
    let target = target.rsplit(Segment::is_levels).next().unwrap_or_default();
    let attempts = (0..path.len()).map(|skipped| overlap(target, &path[skipped..], unknowns));
    let found = attempts.filter(|(overlap, certainty)| certainty.is_possible() && *overlap != Overlap::Inside);
    found.min_by_key(|(overlap, _)| *overlap).unwrap_or((Overlap::Searches, Match::Yes))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `$` is an unknown part.
    fn path(pattern: &str) -> FilePath {
        FilePath::known("/p").join(&wildcard::parse(pattern, &Glob::Star).replace("$", &Text::opaque()), &str::to_owned)
    }

    #[test]
    fn a_match_is_yes_maybe_or_no() {
        for (target, protected, levels, expected) in [
            ("/h/*", "/h/.ssh/id_*", WHOLE_TREE, Match::No),
            ("/h/.*", "/h/.ssh/id_*", 1, Match::Yes),
            ("/h/.*", "/h/.ssh/id_*", 0, Match::No),
            ("/h/.ssh/id_rsa", "/h/.ssh/id_*", 0, Match::Yes),
            ("/h/.aws/$", "/h/.aws/credentials", 0, Match::Maybe),
            ("/h/.bash$", "/h/.bashrc", 0, Match::Maybe),
            ("/h/$", "/h/.bashrc", 0, Match::No),
            ("$/$", "/var/log", 0, Match::No),
            ("/var/log/$", "/var/log", 0, Match::Yes),
            ("/h/**/*.pyc", "/h/src", WHOLE_TREE, Match::No),
        ] {
            assert_eq!(path(target).reaches(protected, levels), expected, "{target}");
        }
    }

    #[test]
    fn what_a_deletion_covers() {
        assert_eq!(path("apps/*/dist").covers("/p/apps/api/dist/a.js"), Match::Yes);
        assert_eq!(path("apps/*/dist").covers("/p/apps/api/src/a.js"), Match::No);
        assert_eq!(path("src/$").covers("/p/src/a.py"), Match::Maybe);
        assert_eq!(path("app/[id].tsx").covers("/p/app/[id].tsx"), Match::Yes);
        assert_eq!(path("$/..").base(), None);
    }
}

//! A word, a stream or a file's content, as far as it can be known without running anything.

use std::fmt;
use std::sync::Arc;

use super::taint::Taint;
use super::wildcard::Glob;

/// No two known pieces stand side by side, and none is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Known(String),
    /// Stands for the names on the disk that fit.
    Glob(Glob),
    /// Known only at run time.
    Unknown(Unknown),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Unknown {
    pub taint: Taint,
    pub owner: Owner,
    /// For a credential store: made-up text of the same layout, on which a filter can be tried.
    pub sample: Option<Arc<str>>,
    /// The file whose whole content this is.
    pub file: Option<Arc<str>>,
}

/// Whom the secrets in a text belong to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Owner {
    #[default]
    Unnamed,
    /// Such as `github`.
    Service(Arc<str>),
    Several,
}

impl From<Option<String>> for Owner {
    fn from(service: Option<String>) -> Owner {
        service.map_or(Owner::Unnamed, |service| Owner::Service(service.into()))
    }
}

impl Text {
    pub fn unknown(taint: Taint) -> Text {
        Text::secret(taint, Owner::Unnamed)
    }

    /// Text about which nothing is known.
    pub fn opaque() -> Text {
        Text::unknown(Taint::empty())
    }

    pub fn secret(taint: Taint, owner: Owner) -> Text {
        Piece::Unknown(Unknown { taint, owner, ..Unknown::default() }).into()
    }

    pub fn join<'a>(texts: impl IntoIterator<Item = &'a Text>, separator: &str) -> Text {
        let mut all = Text::default();
        for (index, text) in texts.into_iter().enumerate() {
            if index > 0 {
                all.push_str(separator);
            }
            all.append(text);
        }
        all
    }

    pub fn push_str(&mut self, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(Piece::Known(last)) => last.push_str(text),
            _ => self.0.push(Piece::Known(text.into())),
        }
    }

    pub fn push(&mut self, piece: Piece) {
        match piece {
            Piece::Known(text) => self.push_str(&text),
            piece => self.0.push(piece),
        }
    }

    pub fn append(&mut self, other: &Text) {
        for piece in &other.0 {
            match piece {
                Piece::Known(text) => self.push_str(text),
                piece => self.0.push(piece.clone()),
            }
        }
    }

    /// This text and then `more`.
    pub fn and(mut self, more: impl Into<Text>) -> Text {
        self.append(&more.into());
        self
    }

    /// `name` below this folder.
    pub fn slash(&self, name: impl Into<Text>) -> Text {
        self.clone().and("/").and(name)
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    /// The whole text, if all of it is known.
    pub fn known(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Piece::Known(text)] => Some(text),
            _ => None,
        }
    }

    /// The whole text to compare with fixed words; empty unless all of it is known.
    pub fn word(&self) -> &str {
        self.known().unwrap_or_default()
    }

    /// What it is known to begin with.
    pub fn head(&self) -> &str {
        if let Some(Piece::Known(text)) = self.0.first() { text } else { "" }
    }

    /// What it is known to end with.
    pub fn tail(&self) -> &str {
        if let Some(Piece::Known(text)) = self.0.last() { text } else { "" }
    }

    pub fn known_pieces(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| if let Piece::Known(text) = piece { Some(text.as_str()) } else { None })
    }

    pub fn unknowns(&self) -> impl Iterator<Item = &Unknown> {
        self.0.iter().filter_map(|piece| if let Piece::Unknown(unknown) = piece { Some(unknown) } else { None })
    }

    /// Roughly the memory that it takes.
    pub fn size(&self) -> usize {
        self.known_pieces().map(str::len).sum::<usize>() + 8 * self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// It is known to hold nothing but white space.
    pub fn is_blank(&self) -> bool {
        self.known().is_some_and(|text| text.trim().is_empty())
    }

    pub fn has_unknown(&self) -> bool {
        self.unknowns().next().is_some()
    }

    pub fn has_glob(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Glob(_)))
    }

    /// Nothing of it is known.
    pub fn is_opaque(&self) -> bool {
        !self.is_empty() && self.unknowns().count() == self.0.len()
    }

    /// The file that it was read from, if it is that file's content and nothing else.
    pub fn whole_file(&self) -> Option<&str> {
        if let [Piece::Unknown(unknown)] = &self.0[..] { unknown.file.as_deref() } else { None }
    }

    /// Whether its known part holds `needle`.
    pub fn contains(&self, needle: &str) -> bool {
        self.known_pieces().any(|text| text.contains(needle))
    }

    pub fn taint(&self) -> Taint {
        self.unknowns().map(|unknown| unknown.taint).collect()
    }

    pub fn owner(&self) -> Owner {
        let is_secret = |unknown: &&Unknown| unknown.taint.intersects(Taint::SECRET | Taint::TOKEN);
        let mut owners = self.unknowns().filter(is_secret).map(|unknown| &unknown.owner);
        match owners.next() {
            Some(first) if owners.all(|owner| owner == first) => first.clone(),
            Some(_) => Owner::Several,
            None => Owner::Unnamed,
        }
    }

    /// What some filter makes of it: the character stays and the text is lost.
    pub fn filtered(&self) -> Text {
        Text::secret(self.taint() - Taint::NUMBER, self.owner())
    }

    /// Filtered, and with more character.
    pub fn tainted(&self, more: Taint) -> Text {
        Text::secret(self.taint() | more, self.owner())
    }

    pub fn without(mut self, taint: Taint) -> Text {
        for piece in &mut self.0 {
            if let Piece::Unknown(unknown) = piece {
                unknown.taint -= taint;
            }
        }
        self
    }

    /// With its wildcards as plain text, for a word that names no file.
    pub fn as_typed(&self) -> Text {
        let mut typed = Text::default();
        for piece in &self.0 {
            match piece {
                Piece::Glob(glob) => typed.push_str(&glob.to_string()),
                piece => typed.push(piece.clone()),
            }
        }
        typed
    }

    /// With each known piece replaced by what `change` makes of it.
    pub fn map_known(&self, mut change: impl FnMut(&str) -> Text) -> Text {
        let mut changed = Text::default();
        for piece in &self.0 {
            match piece {
                Piece::Known(text) => changed.append(&change(text)),
                piece => changed.push(piece.clone()),
            }
        }
        changed
    }

    pub fn replace(&self, needle: &str, with: &Text) -> Text {
        self.map_known(|text| {
            let mut parts = text.split(needle);
            let first = Text::from(parts.next().unwrap_or_default());
            parts.fold(first, |replaced, part| replaced.and(with).and(part))
        })
    }

    pub fn strip_prefix(&self, prefix: &str) -> Option<Text> {
        self.head().starts_with(prefix).then(|| self.skip(prefix.len()))
    }

    pub fn strip_suffix(&self, suffix: &str) -> Option<Text> {
        self.tail().ends_with(suffix).then(|| self.drop_last(suffix.len()))
    }

    /// Without the first `bytes` of its [head](Text::head).
    pub fn skip(&self, bytes: usize) -> Text {
        if bytes == 0 { self.clone() } else { self.cut(0, bytes, bytes).1 }
    }

    /// Without the last `bytes` of its [tail](Text::tail).
    pub fn drop_last(&self, bytes: usize) -> Text {
        let end = self.tail().len() - bytes;
        if bytes == 0 { self.clone() } else { self.cut(self.0.len() - 1, end, end).0 }
    }

    pub fn trim_end(&self, unwanted: &[char]) -> Text {
        self.drop_last(self.tail().len() - self.tail().trim_end_matches(unwanted).len())
    }

    /// Splits at the first `separator` in its known part.
    pub fn split_once(&self, separator: &str) -> Option<(Text, Text)> {
        let (index, at) = self.indexed_known().find_map(|(index, text)| Some((index, text.find(separator)?)))?;
        Some(self.cut(index, at, at + separator.len()))
    }

    pub fn rsplit_once(&self, separator: &str) -> Option<(Text, Text)> {
        let (index, at) = self.indexed_known().rev().find_map(|(index, text)| Some((index, text.rfind(separator)?)))?;
        Some(self.cut(index, at, at + separator.len()))
    }

    /// What stands before the first of `separators`; all of it when there is none.
    pub fn before(&self, separators: &[char]) -> Text {
        let first = self.indexed_known().find_map(|(index, text)| Some((index, text.find(separators)?)));
        first.map_or_else(|| self.clone(), |(index, at)| self.cut(index, at, at).0)
    }

    /// The parts between `separators`, empty ones too.
    pub fn split(&self, separators: &[char]) -> Vec<Text> {
        let mut parts = vec![];
        let mut current = Text::default();
        for piece in &self.0 {
            let Piece::Known(text) = piece else {
                current.push(piece.clone());
                continue;
            };
            for (index, part) in text.split(separators).enumerate() {
                if index > 0 {
                    parts.push(std::mem::take(&mut current));
                }
                current.push_str(part);
            }
        }
        parts.push(current);
        parts
    }

    /// The parts between `separators` that are not empty.
    pub fn fields(&self, separators: &[char]) -> Vec<Text> {
        let mut fields = self.split(separators);
        fields.retain(|field| !field.is_empty());
        fields
    }

    /// The last name of a path.
    pub fn file_name(&self) -> Text {
        let path = self.trim_end(&['/']);
        path.rsplit_once("/").map_or(path, |(_, name)| name)
    }

    fn indexed_known(&self) -> impl DoubleEndedIterator<Item = (usize, &String)> {
        let pieces = self.0.iter().enumerate();
        pieces.filter_map(|(index, piece)| if let Piece::Known(text) = piece { Some((index, text)) } else { None })
    }

    /// What stands before byte `from` and after byte `to` of the known piece at `index`.
    fn cut(&self, index: usize, from: usize, to: usize) -> (Text, Text) {
        let text = if let Piece::Known(text) = &self.0[index] { text.as_str() } else { "" };
        let mut before = Text(self.0[..index].to_vec());
        before.push_str(&text[..from]);
        let mut after = Text::from(&text[to..]);
        after.0.extend_from_slice(&self.0[index + 1..]);
        (before, after)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        Text(if text.is_empty() { vec![] } else { vec![Piece::Known(text)] })
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        text.to_owned().into()
    }
}

impl From<&Text> for Text {
    fn from(text: &Text) -> Text {
        text.clone()
    }
}

impl From<Piece> for Text {
    fn from(piece: Piece) -> Text {
        let mut text = Text::default();
        text.push(piece);
        text
    }
}

impl From<Glob> for Text {
    fn from(glob: Glob) -> Text {
        Piece::Glob(glob).into()
    }
}

/// Whether it is known to be exactly this.
impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.known() == Some(other)
    }
}

/// For people: an unknown part shows as an ellipsis.
impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Known(text) => f.write_str(text),
            Piece::Glob(glob) => glob.fmt(f),
            Piece::Unknown(_) => f.write_str("…"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cutting_a_text_leaves_each_secret_with_its_own_part() {
        let text = Text::from("user=bob&token=").and(Text::unknown(Taint::TOKEN)).and("&page=2");
        let taints: Vec<Taint> = text.split(&['&']).iter().map(Text::taint).collect();
        assert_eq!(taints, [Taint::empty(), Taint::TOKEN, Taint::empty()]);
        assert_eq!(Text::join(&text.split(&['&']), "&"), text);
        assert_eq!(text.rsplit_once("=").unwrap().0.to_string(), "user=bob&token=…&page");
    }

    #[test]
    fn no_character_stands_for_the_unknown() {
        assert_eq!(Text::from("…\u{E000}*").known(), Some("…\u{E000}*"));
        assert_eq!(Text::opaque().known(), None);
    }
}

//! Hands partly known source code to a parser, which takes only plain strings.
//!
//! Each part that is not known gets a name that the source does not hold, and is put back as the parser returns it.

use std::borrow::Cow;
use std::fmt::Write;

use super::text::{Piece, Text};

#[derive(Default)]
pub struct Stencil {
    /// Every name is this, an index and an underscore.
    prefix: String,
    holes: Vec<Piece>,
}

impl Stencil {
    /// The string to parse, and the stencil that restores what comes out.
    pub fn cut(source: &Text) -> (Cow<'_, str>, Stencil) {
        if let Some(known) = source.known() {
            return (known.into(), Stencil::default());
        }
        // Longer than any run of `q` in the source, which one pass finds.
        let runs = source.known_pieces().flat_map(|text| text.split("hole").skip(1));
        let longest = runs.map(|rest| rest.bytes().take_while(|&byte| byte == b'q').count()).max().unwrap_or(0);
        let mut stencil = Stencil { prefix: format!("hole{}", "q".repeat(longest.min(64) + 1)), holes: vec![] };
        let mut plain = String::new();
        for piece in source.pieces() {
            match piece {
                Piece::Known(text) => plain.push_str(text),
                hole => {
                    write!(plain, "{}{}_", stencil.prefix, stencil.holes.len()).ok();
                    stencil.holes.push(hole.clone());
                }
            }
        }
        (plain.into(), stencil)
    }

    pub fn is_empty(&self) -> bool {
        self.holes.is_empty()
    }

    pub fn restore(&self, parsed: &str) -> Text {
        if self.holes.is_empty() {
            return parsed.into();
        }
        let mut parts = parsed.split(&self.prefix);
        let mut text = Text::from(parts.next().unwrap_or_default());
        for part in parts {
            let named = part
                .split_once('_')
                .and_then(|(index, rest)| Some((self.holes.get(index.parse::<usize>().ok()?)?, rest)));
            match named {
                Some((hole, rest)) => {
                    text.push(hole.clone());
                    text.push_str(rest);
                }
                None => text.push_str(&format!("{}{part}", self.prefix)),
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_looks_like_a_name_stays_text() {
        let source = Text::from("holeq0_ holeqq0_ ").and(Text::opaque()).and("7_");
        let (plain, stencil) = Stencil::cut(&source);
        assert_eq!(stencil.restore(&plain), source);
    }
}

//! The `*** Begin Patch` format, which comes as a tool and as a command.

use crate::model::effect::WriteMode;
use crate::model::tool::{FileEdit, PatchChange, PatchStep};

/// A header and the lines below it.
struct Section<'a> {
    header: &'a str,
    lines: Vec<&'a str>,
}

impl Section<'_> {
    fn edit(&self, path: &str, how: WriteMode) -> PatchChange {
        let signed =
            |sign| self.lines.iter().filter_map(|line| line.strip_prefix(sign)).flat_map(|line| [line, "\n"]).collect();
        PatchChange::Write(FileEdit { paths: vec![path.into()], how, added: signed('+'), removed: signed('-') })
    }
}

/// The patch tool trims a line before it looks for a header in it.
fn sections(patch: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section> = vec![];
    for line in patch.lines() {
        match (line.trim().strip_prefix("*** ").filter(|header| header.contains(": ")), sections.last_mut()) {
            (Some(header), _) => sections.push(Section { header, lines: vec![] }),
            (None, Some(section)) => section.lines.push(line),
            (None, None) => {}
        }
    }
    sections
}

pub fn steps(patch: &str) -> Vec<PatchStep> {
    let mut steps = vec![];
    let mut previous_path = "";
    for section in sections(patch) {
        let (verb, path) = section.header.split_once(": ").unwrap_or_default();
        let path = path.trim();
        let changes = match verb {
            "Add File" => vec![section.edit(path, WriteMode::Replace)],
            "Delete File" => vec![PatchChange::Delete(path.into())],
            "Move to" => {
                vec![
                    PatchChange::Move { from: previous_path.into(), to: path.into() },
                    section.edit(path, WriteMode::Edit),
                ]
            }
            _ => vec![section.edit(path, WriteMode::Edit)],
        };
        steps.extend(changes.into_iter().map(|change| PatchStep { header: section.header.into(), change }));
        previous_path = path;
    }
    steps
}

//! `undo`.

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use serde_json::json;

use super::show_either;
use crate::machine::{self, Folders, undo};
use crate::render::{bold, dim, local_time, plural};
use crate::text::redact::{one_line, printable};

/// List or bring back files that a call destroyed
#[derive(clap::Args)]
#[command(after_help = "Whatever stands in a file's place now is copied first, so an undo can be undone.

Examples:
  agentegrity undo
  agentegrity undo last")]
pub struct Undo {
    /// The copy to restore, or `last`; without it, the copies are listed
    id: Option<String>,
    #[arg(long)]
    json: bool,
}

impl Undo {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let copies = undo::list(folders);
        let Some(id) = &self.id else { return show_either(self.json, &copies, || listing(&copies)) };
        ensure!(!copies.is_empty(), "there is nothing to undo: no copies are kept at present");
        let copy = copies
            .iter()
            .find(|copy| copy.id == *id || id == "last")
            .with_context(|| format!("there is no copy `{id}`; `agentegrity undo` lists them"))?;
        let (restored, newer) = undo::restore(folders, copy)?;
        let newer = newer.map(|copy| copy.id);
        show_either(self.json, &json!({ "restored": restored, "replaced_content_saved_as": newer }), || {
            let files: String =
                restored.iter().map(|path| format!("  {}\n", printable(&machine::text(path)))).collect();
            let way_back =
                newer.as_ref().map(|id| format!("What stood there is saved; `agentegrity undo {id}` puts it back.\n"));
            format!(
                "Restored {}; {} needed nothing.\n{files}{}",
                plural(restored.len(), "file"),
                copy.files.len() - restored.len(),
                way_back.unwrap_or_default()
            )
        })
    }
}

fn listing(copies: &[undo::Copy]) -> String {
    if copies.is_empty() {
        return "There is nothing to undo. Files are copied when a call that would destroy unsaved work may go on to run.\n".into();
    }
    let zone = TimeZone::system();
    let describe = |copy: &undo::Copy| {
        let files: String = copy
            .files
            .iter()
            .take(5)
            .map(|file| format!("        {}\n", printable(&machine::text(&file.path))))
            .collect();
        format!(
            "{}  {}  {} before: {}\n{files}",
            bold(&copy.id),
            dim(&local_time(copy.time, &zone, "%F %R")),
            plural(copy.files.len(), "file"),
            one_line(&copy.before, 80)
        )
    };
    copies.iter().map(describe).collect::<String>()
        + "\nRestore one with `agentegrity undo ID`, or the newest with `agentegrity undo last`.\n"
}

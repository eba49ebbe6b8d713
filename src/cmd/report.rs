//! `report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::tz::TimeZone;

use super::chain::{is_file, read_trusted, verify_file};
use crate::config::{self, Keep};
use crate::machine::Folders;
use crate::remote::ship;
use crate::render::report::Report;
use crate::store::Store;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
    Html,
}

/// Summarise a session: what ran, what was stopped and why, the scores and the chain
#[derive(clap::Args)]
#[command(after_help = "Exit status 1 means that the session's records are not intact.

Examples:
  agentegrity report
  agentegrity report 3f2a -o session.html
  agentegrity report session.chain.json --format markdown")]
pub struct ShowReport {
    /// A session id, its prefix, or a chain file [default: the latest session]
    #[arg(value_name = "SESSION|FILE")]
    target: Option<String>,
    /// [default: by the output's extension, else text]
    #[arg(long)]
    format: Option<Format>,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A public key file, or a folder of .pub files
    #[arg(long, value_name = "FILE")]
    trusted_key: Vec<PathBuf>,
}

impl ShowReport {
    pub fn run(self, folders: &Folders) -> Result<bool> {
        let trusted = read_trusted(&self.trusted_key)?;
        let report = match self.target.as_deref() {
            Some(path) if is_file(path) => {
                let mut records = vec![];
                let verdict = verify_file(folders, Path::new(path), &trusted, &[], |batch| records.extend(batch))?;
                let report = Report::new(&records, verdict);
                Report {
                    session: if report.session.is_empty() {
                        crate::model::paths::file_name(path).into()
                    } else {
                        report.session.clone()
                    },
                    ..report
                }
            }
            prefix => {
                let store = Store::open(folders)?;
                let session = store.find_session(prefix)?;
                let (records, verdict) =
                    store.verify_session(&session, &if trusted.is_empty() { store.keys.trusted() } else { trusted })?;
                let exporters = ship::backlog(&store, &config::load(folders, Path::new("/"), Keep::Nothing).policy)?;
                Report { exporters, ..Report::new(&records, verdict) }
            }
        };
        let by_extension = match self.output.as_ref().and_then(|path| path.extension()?.to_str()) {
            _ if self.json => Format::Json,
            Some("html" | "htm") => Format::Html,
            Some("md") => Format::Markdown,
            Some("json") => Format::Json,
            _ => Format::Text,
        };
        let zone = TimeZone::system();
        let text = match self.format.unwrap_or(by_extension) {
            Format::Text => report.text(&zone),
            Format::Markdown => report.page(false, &zone)?,
            Format::Html => report.page(true, &zone)?,
            Format::Json => serde_json::to_string_pretty(&report)? + "\n",
        };
        super::show_or_write(self.output.as_deref(), &text)?;
        Ok(report.verification.damage.is_none())
    }
}

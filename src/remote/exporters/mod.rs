//! Wire formats. To add one, give it an [`ExporterKind`] and an arm in [`Destination::send`].

mod otlp;
mod session_api;

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

pub use otlp::Totals;

use super::http::{Client, Failure, configured_file};
use crate::chain::checkpoint::Checkpoint;
use crate::chain::json::hash;
use crate::chain::record::Signed;
use crate::machine::{self, Folders};
use crate::model::paths::expand_home;
use crate::model::policy::{Exporter, ExporterKind, NetworkSettings};
use crate::render::entry::Entry;
use crate::text::redact::one_line;

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Parcel {
    pub entry: Entry,
    pub record: Signed,
}

pub struct Batch {
    pub items: Vec<Parcel>,
    /// For the sessions whose newest record is in this batch.
    pub seals: Vec<Parcel>,
    /// Present when the batch ends at the store's head.
    pub checkpoint: Option<Checkpoint>,
    pub through: u64,
}

pub struct Destination {
    exporter: Exporter,
    client: Client,
    headers: Vec<(String, String)>,
    file: Option<PathBuf>,
    /// Tells this machine's telemetry from others'.
    machine_key: String,
}

/// An id that is the same on every delivery: the first `digits` hex digits of a hash.
fn stable_id(of: &str, digits: usize) -> String {
    hash(of)[..digits].into()
}

impl Destination {
    pub fn new(
        folders: &Folders,
        exporter: &Exporter,
        network: &NetworkSettings,
        machine_key: String,
    ) -> Result<Destination> {
        let token = exporter.token_file.as_ref().map(|path| configured_file(folders, path)).transpose()?;
        let headers = exporter
            .headers
            .clone()
            .into_iter()
            .chain(token.map(|token| ("authorization".into(), format!("Bearer {token}"))))
            .collect();
        let file =
            exporter.path.as_ref().map(|path| folders.config.join(expand_home(path, &machine::text(&folders.home))));
        Ok(Destination {
            exporter: exporter.clone(),
            client: Client::new(folders, network)?,
            headers,
            file,
            machine_key,
        })
    }

    fn post(&self, path: &str, kind: &str, body: &[u8]) -> Result<Vec<u8>, Failure> {
        let base = self.exporter.url.as_deref().unwrap_or_default();
        let url = if path.is_empty() { base.into() } else { format!("{}{path}", base.trim_end_matches('/')) };
        self.client.post(&url, &self.headers, kind, body, TIMEOUT)
    }

    fn post_json(&self, path: &str, body: &serde_json::Value) -> Result<(), Failure> {
        self.post(path, "application/json", body.to_string().as_bytes()).map(drop)
    }

    pub fn send(&self, batch: &Batch, totals: &mut Totals) -> Result<(), Failure> {
        match self.exporter.kind {
            ExporterKind::Otlp => otlp::send(self, batch, totals),
            ExporterKind::Http => session_api::send(self, batch),
            ExporterKind::Jsonl => self.stream(batch),
            ExporterKind::Webhook | ExporterKind::Slack => batch
                .items
                .iter()
                .filter(|item| item.entry.scores.is_none() && item.entry.verdict.stops())
                .try_for_each(|item| self.alert(batch, item)),
        }
    }

    fn stream(&self, batch: &Batch) -> Result<(), Failure> {
        let records = batch.items.iter().chain(&batch.seals).map(|item| item.record.to_json());
        let lines: String =
            records.chain(batch.checkpoint.iter().map(|end| json!(end).to_string())).map(|line| line + "\n").collect();
        let Some(path) = &self.file else { return self.post("", "application/x-ndjson", lines.as_bytes()).map(drop) };
        path.parent().map(machine::make_private_folder).transpose()?;
        let mut file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
        drop_torn_line(&file)?;
        file.write_all(lines.as_bytes())?;
        Ok(file.sync_data()?)
    }

    fn alert(&self, batch: &Batch, Parcel { entry, record }: &Parcel) -> Result<(), Failure> {
        let what = one_line(&entry.description(), 300);
        if self.exporter.kind == ExporterKind::Slack {
            let line = format!(
                "agentegrity {} [{}] in {} session {}: `{}`",
                entry.verdict.name(),
                entry.rules().join(", "),
                entry.agent,
                entry.session,
                what.replace('`', "'")
            );
            let text = line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            return self.post_json("", &json!({ "text": text, "unfurl_links": false, "parse": "none" }));
        }
        let attestation = batch.items.iter().find(|item| item.entry.seq == entry.seq + 1);
        let score = attestation.and_then(|item| item.record.read()?.assessment()?.score.clone());
        let layers = score.map_or_default(|score| score.layer_results);
        let failing: Vec<&str> = layers.iter().filter(|layer| !layer.passed).map(|layer| &*layer.layer_name).collect();
        self.post_json("", &json!({
            "source": "agentegrity", "id": stable_id(&record.text, 32), "session_id": entry.session, "adapter": entry.agent,
            "event_type": entry.event, "action": entry.verdict, "enforced": entry.action.stops(), "tool_name": entry.tool, "summary": what,
            "composite": attestation.and_then(|item| Some(item.entry.scores.as_ref()?.composite)), "failing_layers": failing,
            "rules": entry.rules(), "code": entry.code, "timestamp": entry.time,
        }))
    }
}

/// A shipper that was killed can leave half a line, which is about to be sent again whole.
fn drop_torn_line(file: &std::fs::File) -> std::io::Result<()> {
    let mut end = file.metadata()?.len();
    while end > 0 {
        let mut tail = vec![0; end.min(4096) as usize];
        end -= tail.len() as u64;
        std::os::unix::fs::FileExt::read_exact_at(file, &mut tail, end)?;
        if let Some(at) = memchr::memrchr(b'\n', &tail) {
            return file.set_len(end + at as u64 + 1);
        }
    }
    file.set_len(0)
}

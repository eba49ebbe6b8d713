//! `replay`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::Serialize;

use super::{progress_bar, show_either, working_config};
use crate::engine::{Engine, Standing};
use crate::host;
use crate::host::transcript::Reader;
use crate::machine::Folders;
use crate::model::event::EventKind;
use crate::model::policy::Policy;
use crate::model::score::Action;
use crate::model::session::Session;
use crate::model::world::{Disk, Env, FileKind};
use crate::render::{bold, dim, in_colour_of, plural};
use crate::scan::Scanner;
use crate::text::redact::one_line;

/// Show what today's policy would have stopped in past sessions, changing nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  agentegrity replay\n  agentegrity replay old-sessions/ --examples 20")]
pub struct Replay {
    /// Transcript files or folders [default: the hosts' own]
    transcripts: Vec<PathBuf>,
    /// How many calls to show for each rule
    #[arg(long, default_value_t = 3, value_name = "N")]
    examples: usize,
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Tally {
    transcripts: usize,
    calls: usize,
    stopped: usize,
    results_flagged: usize,
    damaged_lines: usize,
    rules: BTreeMap<String, Fired>,
}

#[derive(Default, Serialize)]
struct Fired {
    action: Action,
    count: usize,
    reason: String,
    examples: Vec<(String, PathBuf)>,
}

/// The disk as it was is gone. With nothing there, only losses outside the project count.
struct PastDisk;

impl Disk for PastDisk {
    fn kind(&self, _: &str) -> FileKind {
        FileKind::Absent
    }

    fn can_enter(&self, _: &str) -> bool {
        true
    }
}

impl Replay {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let own: Vec<PathBuf> =
            host::apps().map(|(_, app)| folders.of_host(app).join(app.transcripts.folder)).collect();
        let mut files: Vec<(PathBuf, u64)> = vec![];
        for root in if self.transcripts.is_empty() {
            own.iter().filter(|folder| folder.exists()).collect()
        } else {
            Vec::from_iter(&self.transcripts)
        } {
            for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
                let path = entry.with_context(|| format!("cannot read {}", root.display()))?.into_path();
                let wanted = path == *root || path.extension().is_some_and(|extension| extension == "jsonl");
                files.extend(
                    path.metadata().ok().filter(|found| wanted && !found.is_dir()).map(|found| (path, found.len())),
                );
            }
        }
        ensure!(
            !files.is_empty(),
            "found no transcripts; the hosts keep them in {}",
            own.iter().map(|folder| folder.display().to_string()).collect::<Vec<_>>().join(" and ")
        );
        let (policy, env) = (working_config(folders)?.policy, folders.env());
        let (scanner, bar) =
            (Scanner::new(&policy.adversarial)?, progress_bar(files.iter().map(|(_, bytes)| bytes).sum(), "Replaying"));
        let pool = rayon::ThreadPoolBuilder::new().stack_size(8 << 20).build()?;
        let play = |(path, _): &(PathBuf, u64)| {
            self.play(
                path,
                bar.wrap_read(File::open(path).with_context(|| format!("cannot read {}", path.display()))?),
                &policy,
                &env,
                &scanner,
            )
        };
        let tally = pool.install(|| {
            files.par_iter().map(play).try_reduce(Tally::default, |left, right| Ok(left.merge(right, self.examples)))
        })?;
        drop(bar);
        show_either(self.json, &tally, || tally.text())
    }

    fn play(
        &self,
        path: &Path,
        file: impl std::io::Read,
        policy: &Policy,
        env: &Env,
        scanner: &Scanner,
    ) -> Result<Tally> {
        let engines = BTreeMap::from(
            host::ALL.map(|host| (host.name, Engine::new(host, policy, env, &PastDisk).without_records())),
        );
        let (mut tally, mut reader, mut session) =
            (Tally { transcripts: 1, ..Tally::default() }, Reader::default(), Session::default());
        for line in BufReader::with_capacity(1 << 16, file).split(b'\n') {
            let line = line?;
            let line = line.trim_prefix(b"\xEF\xBB\xBF").trim_ascii();
            let Ok(parsed) = serde_json::from_slice(line) else {
                tally.damaged_lines += usize::from(!line.is_empty());
                continue;
            };
            let Some((host, events)) = reader.events(parsed) else { continue };
            for event in events {
                let standing = Standing {
                    scan: event.kind.text().map_or_default(|text| scanner.scan(text)),
                    ..Standing::default()
                };
                let mut outcome = engines[host.name].step(&mut session, &event, &standing);
                tally.calls += usize::from(matches!(event.kind, EventKind::Call(_)));
                tally.stopped += usize::from(outcome.verdict.stops());
                tally.results_flagged += usize::from(outcome.warning.is_some());
                outcome.findings.dedup_by(|left, right| left.rule == right.rule);
                for finding in outcome.findings {
                    let fired = tally.rules.entry(finding.rule).or_default();
                    (fired.action, fired.count, fired.reason) =
                        (finding.action.max(fired.action), fired.count + 1, finding.reason);
                    let example = outcome
                        .warning
                        .as_ref()
                        .map_or(finding.words, |text| format!("{}: {}", text.tool, text.threats));
                    fired.examples.extend((fired.examples.len() < self.examples).then(|| (example, path.into())));
                }
            }
        }
        Ok(tally)
    }
}

impl Tally {
    fn merge(mut self, other: Tally, examples: usize) -> Tally {
        self.transcripts += other.transcripts;
        self.calls += other.calls;
        self.stopped += other.stopped;
        self.results_flagged += other.results_flagged;
        self.damaged_lines += other.damaged_lines;
        for (rule, more) in other.rules {
            let fired = self.rules.entry(rule).or_default();
            (fired.action, fired.count, fired.reason) =
                (fired.action.max(more.action), fired.count + more.count, more.reason);
            fired.examples.extend(more.examples);
            fired.examples.truncate(examples);
        }
        self
    }

    fn text(&self) -> String {
        let share = 100.0 * self.stopped as f64 / self.calls.max(1) as f64;
        let mut out = format!(
            "{} in {}: {} would have been stopped ({share:.2}%), and {} flagged.\n",
            plural(self.calls, "tool call"),
            plural(self.transcripts, "transcript"),
            self.stopped,
            plural(self.results_flagged, "result")
        );
        if self.damaged_lines > 0 {
            writeln!(out, "Skipped {}.", plural(self.damaged_lines, "damaged line")).ok();
        }
        let mut rules: Vec<_> = self.rules.iter().collect();
        rules.sort_by_key(|(_, fired)| std::cmp::Reverse((fired.action, fired.count)));
        for (rule, fired) in rules {
            let label = in_colour_of(fired.action, &format!("{:<8}", fired.action.name()));
            writeln!(
                out,
                "\n{:>5} {label} {}  {}",
                fired.count,
                bold(&one_line(rule, 60)),
                dim(&one_line(&fired.reason, 120))
            )
            .ok();
            fired.examples.iter().for_each(|(words, _)| out.extend(["               ", &one_line(words, 100), "\n"]));
        }
        out + &dim("\nThe disk as it was is not known, so files inside a project are taken to have been committed.")
            + "\n"
    }
}

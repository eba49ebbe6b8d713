//! `verify-chain`, `export`, `checkpoint` and `key`.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;
use serde_json::json;

use super::{progress_bar, show, show_either, show_json, show_or_write};
use crate::chain::checkpoint::Checkpoint;
use crate::chain::file::{self, Item, Objects};
use crate::chain::record::Signed;
use crate::chain::subject::Subject;
use crate::chain::verify::{self, Extent, Verdict, Verifier};
use crate::machine::keys::{self, Keys};
use crate::machine::{self, Folders};
use crate::render::{plural, verdict};
use crate::store::audit::BATCH;
use crate::store::{NOTHING_YET, Store};

/// Check that the store, a session or a chain file is whole
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 intact, 1 not intact, 2 unreadable or empty.

Examples:
  agentegrity verify-chain
  agentegrity verify-chain --checkpoint saved.json
  agentegrity verify-chain exports/*.json --trusted-key keys/")]
pub struct Verify {
    /// Session ids, their prefixes, or chain files [default: the whole store]
    #[arg(value_name = "SESSION|FILE")]
    targets: Vec<String>,
    /// A public key file, or a folder of .pub files [default: this machine's keys, where they fit]
    #[arg(long, value_name = "FILE")]
    trusted_key: Vec<PathBuf>,
    /// A checkpoint that was kept elsewhere; of a stream, the last one counts
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
    #[arg(long)]
    json: bool,
}

pub fn read_trusted(paths: &[PathBuf]) -> Result<Vec<[u8; 32]>> {
    Ok(paths.iter().map(|path| keys::read_public(path)).collect::<Result<Vec<_>>>()?.concat())
}

pub fn is_file(target: &str) -> bool {
    Path::new(target).exists() || target.contains('/') || target.ends_with(".json") || target.ends_with(".jsonl")
}

/// Hands over a file's items a batch at a time, with whether the file is an array.
fn read_items(path: &Path, mut take: impl FnMut(Vec<Item>, bool)) -> Result<()> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let bar = progress_bar(file.metadata()?.len(), "Verifying");
    let mut objects = Objects::new(BufReader::with_capacity(1 << 18, bar.wrap_read(file)));
    let mut count = 0;
    loop {
        let texts = objects
            .next_batch(BATCH as usize)
            .map_err(|cause| anyhow!("{} is not a chain file: {cause}", path.display()))?;
        if texts.is_empty() {
            return Ok(());
        }
        let before = count;
        count += texts.len();
        let items: Vec<Result<Item, String>> = texts.into_par_iter().map(|text| file::read_item(&text)).collect();
        let numbered = items
            .into_iter()
            .zip(before + 1..)
            .map(|(item, number)| item.map_err(|cause| anyhow!("{}: record {number}: {cause}", path.display())));
        take(numbered.collect::<Result<_>>()?, objects.array == Some(true));
    }
}

fn read_checkpoint(path: &Path) -> Result<Checkpoint> {
    let mut last = None;
    read_items(path, |items, _| {
        last = items
            .into_iter()
            .filter_map(|item| if let Item::Checkpoint(end) = item { Some(end) } else { None })
            .next_back()
            .or(last.take())
    })?;
    let checkpoint = last.with_context(|| format!("{} holds no checkpoint", path.display()))?;
    ensure!(
        checkpoint.is_authentic(),
        "the checkpoint in {} has been changed: its signature does not hold",
        path.display()
    );
    Ok(checkpoint)
}

/// `keep` sees every record, for callers that go on to show them.
pub fn verify_file(
    folders: &Folders,
    path: &Path,
    trusted: &[[u8; 32]],
    checkpoints: &[Checkpoint],
    mut keep: impl FnMut(Vec<Signed>),
) -> Result<Verdict> {
    let own = Keys::load(folders).ok().flatten().map_or_default(|keys| keys.trusted());
    let mut verifier: Option<Verifier> = None;
    read_items(path, |items, is_array| {
        let (mut records, mut inline) = (vec![], vec![]);
        for item in items {
            match item {
                Item::Record(record) => records.push(record),
                Item::Checkpoint(checkpoint) => inline.push((records.len(), checkpoint)),
            }
        }
        let verifier = verifier.get_or_insert_with(|| {
            let made_here = trusted.is_empty()
                && records.first().is_some_and(|first| first.key.is_some_and(|key| own.contains(&key)));
            Verifier::new(
                if is_array { Extent::File } else { Extent::Stream },
                if made_here { own.clone() } else { trusted.to_vec() },
                checkpoints.to_vec(),
            )
        });
        let mut checked = verify::check(&records).into_iter();
        let mut pushed = 0;
        for (position, checkpoint) in inline {
            checked
                .by_ref()
                .take(position - std::mem::replace(&mut pushed, position))
                .for_each(|record| verifier.push(record, None));
            verifier.push_checkpoint(&checkpoint);
        }
        checked.for_each(|record| verifier.push(record, None));
        keep(records);
    })?;
    let verdict = verifier.map(|verifier| verifier.finish(None)).filter(|verdict| verdict.records > 0);
    verdict.with_context(|| format!("{} holds no records, and an empty chain proves nothing", path.display()))
}

/// The store and the keys to hold it to. With given keys, the signing key is not needed.
fn open(folders: &Folders, trusted: &[[u8; 32]]) -> Result<(Store, Vec<[u8; 32]>)> {
    let store = if trusted.is_empty() { Store::open(folders)? } else { Store::open_without_key(folders)? };
    let trusted = if trusted.is_empty() { store.keys.trusted() } else { trusted.to_vec() };
    Ok((store, trusted))
}

pub fn verify_store(folders: &Folders, trusted: &[[u8; 32]], checkpoints: Vec<Checkpoint>) -> Result<Verdict> {
    let (store, trusted) = open(folders, trusted)?;
    let vouched =
        !checkpoints.is_empty() || store.signed_end(&trusted).is_some() || keys::public_path(folders).exists();
    let bar = progress_bar(1, "Verifying");
    let verdict = store.verify(&trusted, checkpoints, |reached, last| {
        bar.update(|state| (state.set_len(last), state.set_pos(reached)).0)
    })?;
    ensure!(verdict.records > 0 || vouched, NOTHING_YET);
    Ok(verdict)
}

impl Verify {
    pub fn run(self, folders: &Folders) -> Result<bool> {
        let trusted = read_trusted(&self.trusted_key)?;
        let checkpoints = self.checkpoint.iter().map(|path| read_checkpoint(path)).collect::<Result<Vec<_>>>()?;
        let verify = |target: Option<&String>| match target {
            Some(path) if is_file(path) => {
                Ok((path.clone(), verify_file(folders, Path::new(path), &trusted, &checkpoints, drop)?))
            }
            // A checkpoint speaks of the store as a whole.
            Some(prefix) if checkpoints.is_empty() => {
                let (store, trusted) = open(folders, &trusted)?;
                let session = store.find_session(Some(prefix))?;
                Ok((format!("Session {}", session.id), store.verify_session(&session, &trusted)?.1))
            }
            _ => verify_store(folders, &trusted, checkpoints.clone()).map(|verdict| {
                (format!("{} in {}", plural(verdict.sessions, "session"), folders.store().display()), verdict)
            }),
        };
        let targets: Vec<Option<&String>> =
            if self.targets.is_empty() { vec![None] } else { self.targets.iter().map(Some).collect() };
        let (mut intact, mut unreadable, mut results) = (true, vec![], vec![]);
        for target in targets {
            match verify(target) {
                Ok((source, verdict)) => {
                    intact &= verdict.damage.is_none();
                    if !self.json {
                        show(&verdict::text(&source, &verdict))?;
                    }
                    let mut result = json!(verdict);
                    (result["source"], result["intact"]) =
                        (json!(target.unwrap_or(&machine::text(&folders.store()))), json!(verdict.damage.is_none()));
                    results.push(result);
                }
                Err(error) => unreadable.push(format!("{error:#}")),
            }
        }
        match &results[..] {
            [one] if self.json && self.targets.len() < 2 => show_json(one)?,
            [_, ..] if self.json => show_json(&results)?,
            _ => {}
        }
        ensure!(unreadable.is_empty(), unreadable.join("\n"));
        Ok(intact)
    }
}

/// Write a session as a sealed chain file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  agentegrity export 3f2a -o session.chain.json")]
pub struct Export {
    /// A session id or its prefix [default: the latest]
    session: Option<String>,
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Export {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let store = Store::open(folders)?;
        let chain = store.export(&store.find_session(self.session.as_deref())?)?;
        store.sync()?;
        show_or_write(self.output.as_deref(), &chain)
    }
}

/// Print the signed head of the chain, to keep where the agent cannot reach
#[derive(clap::Args)]
#[command(after_help = "Example:\n  agentegrity checkpoint | ssh backup 'cat >> checkpoints.jsonl'")]
pub struct SaveCheckpoint {
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl SaveCheckpoint {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let store = Store::open(folders)?;
        let end = store.head()?.end.context(NOTHING_YET)?;
        store.sync()?;
        show_or_write(self.output.as_deref(), &format!("{}\n", json!(end)))
    }
}

/// Print the public key, or replace the signing key
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  agentegrity key > laptop.pub\n  agentegrity key rotate")]
pub struct Key {
    /// Sign with a new key from now on; old records stay verifiable
    #[arg(value_parser = ["rotate"])]
    action: Option<String>,
    /// Also print the keys that were rotated out, oldest first
    #[arg(long)]
    all: bool,
    #[arg(long)]
    json: bool,
}

impl Key {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let keys = if self.action.is_some() { rotate(folders)? } else { Store::open_or_create(folders)?.keys };
        let retired: Vec<String> = keys.retired.iter().map(hex::encode).collect();
        let lines =
            retired.iter().filter(|_| self.all).cloned().chain([hex::encode(keys.public())]).map(|key| key + "\n");
        show_either(self.json, &json!({ "public_key": hex::encode(keys.public()), "retired": retired }), || {
            lines.collect()
        })
    }
}

/// The old key signs a record that names the new one.
fn rotate(folders: &Folders) -> Result<Keys> {
    let store = Store::open(folders)?;
    let next = store.keys.rotated();
    let mut writer = store.write(false)?;
    if Keys::load(folders)?.is_none_or(|keys| keys.public() != store.keys.public()) {
        bail!("the key has just been changed by another process; try again");
    }
    writer.note(Subject::KeyRotation { next_key: hex::encode(next.public()) })?;
    next.save(folders)?;
    writer.commit()?;
    next.publish(folders).map(|()| next)
}

//! Text that waits for the model-backed layers until the next tool gate. It is redacted, then encrypted.

use anyhow::{Context as _, Result};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use serde::{Deserialize, Serialize};

use super::models::{Cache, LONGEST_TEXT, Models};
use crate::chain::subject::ModelUse;
use crate::engine::ModelFinding;
use crate::machine::random;
use crate::model::context::Context;
use crate::model::policy::Policy;
use crate::model::session::{Session, Source, push_bounded};
use crate::store::{Store, Writer};
use crate::text::redact::redact;

const MOST_TEXTS: usize = 16;
/// The row that holds what the models have said of earlier texts.
pub const VERDICTS: &str = "verdicts";

#[derive(Serialize, Deserialize)]
pub struct Waiting {
    source: Source,
    #[serde(with = "hex")]
    nonce: [u8; 12],
    #[serde(with = "hex")]
    sealed: Vec<u8>,
}

fn cipher(store: &Store) -> Result<LessSafeKey> {
    UnboundKey::new(&CHACHA20_POLY1305, &store.keys.salt.digest(&[b"spool key"]))
        .ok()
        .map(LessSafeKey::new)
        .context("cannot derive the spool's key")
}

fn row(session: &Session) -> String {
    format!("pending:{}", session.id)
}

pub fn add(writer: &Writer, session: &Session, source: Source, text: &str) -> Result<()> {
    let mut waiting: Vec<Waiting> = writer.store.get(&row(session))?.unwrap_or_default();
    let (nonce, mut sealed) = (random(), redact(text, LONGEST_TEXT, &session.marks).into_bytes());
    cipher(writer.store)?
        .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut sealed)
        .ok()
        .context("cannot encrypt")?;
    push_bounded(&mut waiting, Waiting { source, nonce, sealed }, MOST_TEXTS);
    writer.put(&row(session), &waiting)
}

pub fn has_waiting(store: &Store, session: &Session) -> Result<bool> {
    Ok(store.get::<Vec<Waiting>>(&row(session))?.is_some())
}

pub fn take(writer: &Writer, session: &Session) -> Result<Vec<Waiting>> {
    let waiting = writer.store.get(&row(session))?;
    waiting.as_ref().map(|_| writer.remove(&row(session))).transpose()?;
    Ok(waiting.unwrap_or_default())
}

/// Call it without the store's lock. Returns the cache to store again.
pub fn review(
    store: &Store,
    policy: &Policy,
    session: &Session,
    waiting: Vec<Waiting>,
) -> Result<(Vec<ModelFinding>, ModelUse, Cache)> {
    let cipher = cipher(store)?;
    let open = |mut item: Waiting| {
        let text =
            cipher.open_in_place(Nonce::assume_unique_for_key(item.nonce), Aad::empty(), &mut item.sealed).ok()?;
        Some((item.source, String::from_utf8_lossy(text).into_owned()))
    };
    let opened: Vec<(Source, String)> = waiting.into_iter().filter_map(open).collect();
    let texts: Vec<(&str, &str)> = opened.iter().map(|(_, text)| ("tool_responses", text.as_str())).collect();
    let mut cache = store.get(VERDICTS)?.unwrap_or_default();
    let mut review = super::models::Review::default();
    match Models::new(&store.folders, policy) {
        Ok(models) => models
            .into_iter()
            .for_each(|models| review = models.review(&texts, &Context::default(), &session.marks, &mut cache)),
        Err(error) => review.summary.failures.push(format!("{error:#}")),
    }
    let finding = |(index, threat): (usize, _)| ModelFinding {
        threat,
        source: opened[index].0.clone(),
        text: opened[index].1.clone(),
    };
    Ok((review.threats.into_iter().map(finding).collect(), review.summary, cache))
}

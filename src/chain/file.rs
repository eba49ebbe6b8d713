//! Chain files: one JSON array of records, or records and checkpoints as JSON Lines.

use std::io::{BufRead, BufReader, Read};

use super::checkpoint::Checkpoint;
use super::json::{self, Json};
use super::record::{Signed, has_ledger};
use crate::model::MAX_INPUT;

/// The hashed fields of each kind of record, with the default of each that may be left out.
const COMMON: &[(&str, &str)] = &[
    ("record_id", ""),
    ("agent_id", ""),
    ("timestamp", ""),
    ("chain_previous", "null"),
    ("record_kind", "\"attestation\""),
];
const ATTESTATION: &[(&str, &str)] = &[("integrity_score", ""), ("layer_states", "{}"), ("evidence", "[]")];
const DECISION: &[(&str, &str)] = &[
    ("decision_point", ""),
    ("candidate_action", "{}"),
    ("decision_inputs", "[]"),
    ("reasoning_chain", "[]"),
    ("rejected_alternatives", "[]"),
    ("goal_state", "[]"),
    ("capture_tier", "\"minimal\""),
    ("redacted", "true"),
];

pub enum Item {
    Record(Signed),
    Checkpoint(Checkpoint),
}

/// Cuts a file into its top-level objects without holding more than one.
pub struct Objects<R> {
    reader: BufReader<R>,
    /// Whether the file is an array; unknown until its first byte.
    pub array: Option<bool>,
    closed: bool,
}

impl<R: Read> Objects<R> {
    pub fn new(reader: BufReader<R>) -> Self {
        Objects { reader, array: None, closed: false }
    }

    /// Up to `limit` objects; none at the end. It waits only for the first, so a caller can converse through a pipe.
    pub fn next_batch(&mut self, limit: usize) -> Result<Vec<String>, String> {
        let (mut batch, mut bytes) = (vec![], 0);
        while batch.is_empty()
            || (batch.len() < limit && bytes < 4 << 20 && !self.reader.buffer().trim_ascii().is_empty())
        {
            let Some(object) = self.next_object()? else { break };
            bytes += object.len();
            batch.push(object);
        }
        Ok(batch)
    }

    fn next_object(&mut self) -> Result<Option<String>, String> {
        let mut object = vec![];
        let (mut depth, mut in_string, mut skip) = (0_usize, false, 0);
        loop {
            let buffer = self.reader.fill_buf().map_err(|error| error.to_string())?;
            if buffer.is_empty() {
                let whole = depth == 0 && (self.closed || self.array != Some(true));
                return if whole {
                    Ok(None)
                } else {
                    Err("the JSON stops in the middle; it was cut or not fully copied".into())
                };
            }
            let (mut at, mut start) = (std::mem::take(&mut skip), 0);
            while let Some(&byte) = buffer.get(at) {
                at += 1;
                match (byte, in_string, depth) {
                    (b'\\', true, _) => at += 1,
                    (b'"', _, 1..) => in_string = !in_string,
                    (_, true, _) => at += memchr::memchr2(b'"', b'\\', &buffer[at..]).unwrap_or(buffer.len() - at),
                    (b'{', _, 0) if !self.closed => {
                        (self.array, depth, start) = (self.array.or(Some(false)), 1, at - 1)
                    }
                    (b'{', _, 1..) => depth += 1,
                    (b'}', _, 2..) => depth -= 1,
                    (b'}', _, 1) => {
                        object.extend_from_slice(&buffer[start..at]);
                        self.reader.consume(at);
                        return String::from_utf8(object).map(Some).map_err(|_| "the file is not UTF-8".into());
                    }
                    (_, _, 1..) | (b' ' | b'\t' | b'\r' | b'\n' | b',', ..) => {}
                    (0xEF | 0xBB | 0xBF, ..) if self.array.is_none() => {}
                    (0xFF | 0xFE, ..) => return Err("the file is UTF-16; save it as UTF-8".into()),
                    (b'[', ..) if self.array.is_none() => self.array = Some(true),
                    (b']', ..) if self.array == Some(true) && !self.closed => self.closed = true,
                    _ => return Err(format!("found {:?} where a JSON object should begin", char::from(byte))),
                }
            }
            let length = buffer.len();
            skip = at - length;
            object.extend_from_slice(if depth > 0 { &buffer[start..] } else { &[] });
            self.reader.consume(length);
            if object.len() > MAX_INPUT {
                return Err("one object is over 64 MiB".into());
            }
        }
    }
}

fn from_hex<const N: usize>(record: &Json, field: &str) -> Result<Option<[u8; N]>, String> {
    let mut bytes = [0; N];
    match record.get(field) {
        node if node.is_null() => Ok(None),
        node => hex::decode_to_slice(&*node.text(), &mut bytes)
            .map(|()| Some(bytes))
            .map_err(|_| format!("`{field}` is not {} hex digits", 2 * N)),
    }
}

/// Rebuilds the bytes that were signed.
pub fn read_item(text: &str) -> Result<Item, String> {
    let record = json::parse(text).map_err(|at| format!("it is not valid JSON, or repeats a key, {at} bytes in"))?;
    if !record.get("checkpoint").is_null() {
        return record.typed().map(Item::Checkpoint).ok_or("it is not a valid checkpoint".into());
    }
    let own_fields = match &*record.get("record_kind").text() {
        "decision" => DECISION,
        "attestation" | "" => ATTESTATION,
        other => return Err(format!("`record_kind` is {other:?}")),
    };
    let (signature, key, claimed) =
        (from_hex(&record, "signature")?, from_hex(&record, "public_key")?, from_hex::<32>(&record, "content_hash")?);
    let ours = has_ledger(&record);
    let Json::Object(mut fields) = record else { return Err("it is not an object".into()) };
    fields.retain(|(name, _)| !matches!(&**name, "signature" | "public_key" | "content_hash"));
    let given = fields.len();
    fields.retain(|(name, _)| COMMON.iter().chain(own_fields).any(|(known, _)| known == name));
    // The reference ignores fields that it does not know. In our records they could only have been added.
    let stray = ours && fields.len() < given;
    for (name, default) in COMMON.iter().chain(own_fields) {
        if let Err(at) = fields.binary_search_by(|(field, _)| (**field).cmp(name)) {
            fields.insert(
                at,
                (
                    (*name).into(),
                    json::parse(default).map_err(|_| format!("it has no `{name}`, so it is not a record"))?,
                ),
            );
        }
    }
    let text = Json::Object(fields).to_canonical();
    let contradicted = stray || claimed.is_some_and(|claimed| hex::encode(claimed) != json::hash(&text));
    Ok(Item::Record(Signed { text, signature, key, contradicted }))
}

//! The reference's session API, which takes one request for each event.

use rayon::prelude::*;
use serde_json::json;

use super::{Batch, Destination, Parcel, stable_id};
use crate::chain::record::Record;
use crate::chain::subject::Subject;
use crate::model::score::iso_time;
use crate::remote::http::Failure;

/// A decision and the attestation after it are one event.
fn attests(decision: &Parcel, next: &Parcel) -> bool {
    let (decision, next) = (&decision.entry, &next.entry);
    decision.scores.is_none()
        && next.scores.is_some()
        && (&next.session, &next.event) == (&decision.session, &decision.event)
}

/// The paths and bodies that tell of one event.
fn requests(records: &[Parcel]) -> Vec<(String, String)> {
    let (item, entry) = (&records[0], &records[0].entry);
    let (id, adapter) = (stable_id(&entry.session, 32), entry.agent.replace('-', "_"));
    let mut requests = vec![];
    if entry.starts_session {
        let metadata = json!({ "session_id": entry.session });
        let profile = json!({ "agent_id": entry.agent, "name": entry.agent, "agent_type": "tool_using", "framework": adapter, "metadata": metadata });
        requests.push(("/sessions".into(), json!({ "session_id": id, "adapter_name": adapter, "profile": profile })));
    }
    let read: Vec<Record> = records.iter().filter_map(|item| item.record.read()).collect();
    let subject = read.first().and_then(Record::subject);
    let assessment = read.last().and_then(Record::assessment);
    if let Some(Subject::SessionEnd { usage, totals }) = subject {
        let mut summary = json!(totals);
        summary["adapter"] = json!(adapter);
        summary["agent_id"] = json!(entry.agent);
        summary["usage"] = json!({ "by_model": usage });
        requests.push((format!("/sessions/{id}/end"), json!({ "session_id": id, "summary": summary })));
    } else {
        let mut body = json!({ "session_id": id, "event": {
            "event_id": stable_id(&item.record.text, 32), "event_type": entry.event, "timestamp": iso_time(entry.time),
            "adapter_name": adapter,
        }});
        body["event"]["data"] = match subject {
            Some(subject) => json!(subject),
            None => json!(assessment.map(|assessment| &assessment.event)),
        };
        body["event"]["evaluation_result"] = json!(assessment.map(|assessment| &assessment.score));
        requests.push((format!("/sessions/{id}/events"), body));
    }
    requests.into_iter().map(|(path, body)| (path, body.to_string())).collect()
}

pub fn send(destination: &Destination, batch: &Batch) -> Result<(), Failure> {
    // Order allows only one request in flight, so all of them are prepared first, on every core.
    let requests: Vec<_> = batch.items.par_chunk_by(attests).flat_map_iter(requests).collect();
    requests.iter().try_for_each(|(path, body)| destination.post(path, "application/json", body.as_bytes()).map(drop))
}

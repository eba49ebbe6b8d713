//! OTLP over HTTP: a trace for each session, a log record for each signed record, and running totals as metrics.

use std::collections::BTreeMap;

use jiff::Timestamp;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber};
use opentelemetry_proto::tonic::metrics::v1::{self as metrics, Metric, metric, number_data_point};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, Status, span, status};
use prost::Message;
use serde::{Deserialize, Serialize};

use super::{Batch, Destination, Parcel, stable_id};
use crate::model::policy::Signal;
use crate::model::score::Action;
use crate::model::words::Names;
use crate::remote::http::Failure;
use crate::render::entry::Entry;

const HEALTH_EVENTS: Names = Names("overflow chain_break unrecorded repair");
const SCORE_BOUNDS: &[f64] = &[0.25, 0.5, 0.7, 0.8, 0.9, 0.95];
const LATENCY_BOUNDS: &[f64] = &[0.05, 0.1, 0.25, 1.0, 10.0, 100.0];

/// Cumulative metrics, kept with the cursor so that a batch sent twice is not counted twice.
/// A series is named by its metric and its `key=value` attributes, separated by spaces.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    since: Option<Timestamp>,
    counters: BTreeMap<String, i64>,
    /// Bucket counts and the sum.
    histograms: BTreeMap<String, (Vec<u64>, f64)>,
}

fn value(text: &str) -> Option<AnyValue> {
    Some(AnyValue { value: Some(any_value::Value::StringValue(text.into())) })
}

fn text(key: &str, text: &str) -> KeyValue {
    KeyValue { key: key.into(), value: value(text), ..KeyValue::default() }
}

fn number(key: &str, number: any_value::Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(number) }), ..KeyValue::default() }
}

fn nanos(time: Timestamp) -> u64 {
    time.as_nanosecond() as u64
}

fn id(of: &str, bytes: usize) -> Vec<u8> {
    hex::decode(stable_id(of, 2 * bytes)).unwrap_or_default()
}

pub fn send(destination: &Destination, batch: &Batch, totals: &mut Totals) -> Result<(), Failure> {
    let attributes = vec![
        text("service.name", "agentegrity"),
        text("service.version", env!("CARGO_PKG_VERSION")),
        text("service.instance.id", &destination.machine_key),
    ];
    let resource = Some(Resource { attributes, ..Resource::default() });
    let scope = Some(InstrumentationScope { name: "agentegrity".into(), ..InstrumentationScope::default() });
    let signals = destination.exporter.signals.as_deref().unwrap_or(&[Signal::Traces, Signal::Logs, Signal::Metrics]);
    for signal in signals {
        let (resource, scope, schema_url) = (resource.clone(), scope.clone(), String::new());
        let (path, body) = match signal {
            Signal::Traces => {
                let scope_spans = vec![ScopeSpans { scope, spans: spans(batch), ..ScopeSpans::default() }];
                (
                    "/v1/traces",
                    ExportTraceServiceRequest {
                        resource_spans: vec![ResourceSpans { resource, scope_spans, schema_url }],
                    }
                    .encode_to_vec(),
                )
            }
            Signal::Logs => {
                let scope_logs = vec![ScopeLogs { scope, log_records: logs(batch), ..ScopeLogs::default() }];
                (
                    "/v1/logs",
                    ExportLogsServiceRequest { resource_logs: vec![ResourceLogs { resource, scope_logs, schema_url }] }
                        .encode_to_vec(),
                )
            }
            Signal::Metrics => {
                batch.items.iter().for_each(|item| totals.count(&item.entry));
                let scope_metrics =
                    vec![metrics::ScopeMetrics { scope, metrics: totals.metrics(), ..Default::default() }];
                let resource_metrics = vec![metrics::ResourceMetrics { resource, scope_metrics, schema_url }];
                ("/v1/metrics", ExportMetricsServiceRequest { resource_metrics }.encode_to_vec())
            }
        };
        destination.post(path, "application/x-protobuf", &body)?;
    }
    Ok(())
}

fn attributes(entry: &Entry) -> Vec<KeyValue> {
    let rules = entry.rules().join(",");
    let texts = [
        ("gen_ai.conversation.id", entry.session.as_str()),
        ("gen_ai.agent.name", &entry.agent),
        ("gen_ai.tool.name", &entry.tool),
        ("agentegrity.event.type", &entry.event),
        ("agentegrity.score.action", entry.verdict.name()),
        ("agentegrity.rules", &rules),
        ("agentegrity.summary", &entry.summary),
    ];
    let present = texts.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| text(key, value));
    present.chain([number("agentegrity.seq", any_value::Value::IntValue(entry.seq as i64))]).collect()
}

fn spans(batch: &Batch) -> Vec<Span> {
    let mut spans: Vec<Span> = vec![];
    let mut previous: Option<&Entry> = None;
    for Parcel { entry, record } in &batch.items {
        let (trace_id, root_id, time) =
            (id(&entry.session, 16), id(&format!("root of {}", entry.session), 8), nanos(entry.time));
        let base = Span {
            trace_id,
            kind: span::SpanKind::Internal.into(),
            start_time_unix_nano: time,
            end_time_unix_nano: time,
            ..Span::default()
        };
        // A session may be resumed at any time, so its root is sent as it begins.
        if entry.starts_session {
            let attributes = vec![
                text("gen_ai.operation.name", "invoke_agent"),
                text("gen_ai.agent.name", &entry.agent),
                text("gen_ai.conversation.id", &entry.session),
            ];
            spans.push(Span {
                span_id: root_id.clone(),
                name: format!("invoke_agent {}", entry.agent),
                attributes,
                ..base.clone()
            });
        }
        // A decision and the attestation after it are one span.
        if !(entry.scores.is_some()
            && previous.is_some_and(|decision| {
                decision.scores.is_none() && (&decision.session, &decision.event) == (&entry.session, &entry.event)
            }))
        {
            let mut attributes = attributes(entry);
            attributes.extend(entry.is_call().then(|| text("gen_ai.operation.name", "execute_tool")));
            for (name, count) in entry.usage.iter().flat_map(|usage| {
                [
                    ("input", usage.values().map(|used| used.input_tokens).sum::<u64>()),
                    ("output", usage.values().map(|used| used.output_tokens).sum()),
                ]
            }) {
                attributes.push(number(
                    &format!("agentegrity.session.{name}_tokens"),
                    any_value::Value::IntValue(count as i64),
                ));
            }
            let name = if entry.is_call() { format!("execute_tool {}", entry.tool) } else { entry.event.clone() };
            let status = entry
                .action
                .stops()
                .then(|| Status { code: status::StatusCode::Error.into(), message: entry.rules().join(", ") });
            spans.push(Span {
                span_id: id(&record.text, 8),
                parent_span_id: root_id,
                name,
                attributes,
                status,
                ..base
            });
        }
        if let Some((scores, span)) = entry.scores.as_ref().zip(spans.last_mut()) {
            let layers =
                scores.layers.iter().map(|(layer, score)| (format!("agentegrity.layer.{layer}.score"), *score));
            let named = layers.chain([("agentegrity.score.composite".into(), scores.composite)]);
            span.attributes.extend(named.map(|(key, score)| number(&key, any_value::Value::DoubleValue(score))));
            span.end_time_unix_nano += (scores.latency_ms * 1e6) as u64;
        }
        previous = Some(entry);
    }
    spans
}

/// Their bodies, one to a line, are a file that `verify-chain` reads.
fn logs(batch: &Batch) -> Vec<LogRecord> {
    let observed_time_unix_nano = nanos(crate::machine::now());
    let of_record = |Parcel { entry, record }: &Parcel| LogRecord {
        time_unix_nano: nanos(entry.time),
        observed_time_unix_nano,
        severity_number: match entry.verdict {
            Action::Pass | Action::Alert => SeverityNumber::Info,
            Action::Escalate => SeverityNumber::Warn,
            Action::Block => SeverityNumber::Error,
        }
        .into(),
        event_name: format!("agentegrity.{}", if entry.scores.is_some() { "attestation" } else { "decision" }),
        body: value(&record.to_json()),
        attributes: attributes(entry)
            .into_iter()
            .chain([text("log.record.uid", &stable_id(&record.text, 32))])
            .collect(),
        trace_id: id(&entry.session, 16),
        ..LogRecord::default()
    };
    let of_checkpoint = batch.checkpoint.iter().map(|end| LogRecord {
        observed_time_unix_nano,
        event_name: "agentegrity.checkpoint".into(),
        body: value(&serde_json::json!(end).to_string()),
        ..LogRecord::default()
    });
    batch.items.iter().chain(&batch.seals).map(of_record).chain(of_checkpoint).collect()
}

fn bounds(series: &str) -> &'static [f64] {
    if series.starts_with("score") { SCORE_BOUNDS } else { LATENCY_BOUNDS }
}

impl Totals {
    fn count(&mut self, entry: &Entry) {
        self.since.get_or_insert(entry.time);
        let adapter = entry.agent.replace(' ', "_");
        let counter = match &entry.scores {
            Some(_) => Some(format!("evaluations adapter={adapter} action={}", entry.action.name())),
            None if entry.action.stops() => {
                Some(format!("enforcement.denials adapter={adapter} action={}", entry.action.name()))
            }
            None => HEALTH_EVENTS.has(&entry.event).then(|| format!("health_events kind={}", entry.event)),
        };
        counter.into_iter().for_each(|series| *self.counters.entry(series).or_default() += 1);
        if let Some(scores) = &entry.scores {
            let layers = scores.layers.iter().map(|(layer, score)| (format!("score.layer layer={layer}"), *score));
            for (series, value) in layers
                .chain([("score.composite".into(), scores.composite), ("evaluation.latency".into(), scores.latency_ms)])
            {
                let bounds = bounds(&series);
                let (buckets, sum) = self.histograms.entry(series).or_insert_with(|| (vec![0; bounds.len() + 1], 0.0));
                buckets[bounds.partition_point(|bound| *bound < value)] += 1;
                *sum += value;
            }
        }
    }

    fn metrics(&self) -> Vec<Metric> {
        let (start_time_unix_nano, time_unix_nano) =
            (nanos(self.since.unwrap_or_default()), nanos(crate::machine::now()));
        let aggregation_temporality = metrics::AggregationTemporality::Cumulative.into();
        let attributes = |series: &str| {
            series.split(' ').filter_map(|pair| pair.split_once('=')).map(|(key, value)| text(key, value)).collect()
        };
        let mut by_name: BTreeMap<&str, metric::Data> = BTreeMap::new();
        for (series, count) in &self.counters {
            let empty =
                metric::Data::Sum(metrics::Sum { data_points: vec![], aggregation_temporality, is_monotonic: true });
            if let metric::Data::Sum(sum) = by_name.entry(series.split(' ').next().unwrap_or_default()).or_insert(empty)
            {
                let value = Some(number_data_point::Value::AsInt(*count));
                sum.data_points.push(metrics::NumberDataPoint {
                    attributes: attributes(series),
                    start_time_unix_nano,
                    time_unix_nano,
                    value,
                    ..Default::default()
                });
            }
        }
        for (series, (buckets, sum)) in &self.histograms {
            let empty = metric::Data::Histogram(metrics::Histogram { data_points: vec![], aggregation_temporality });
            if let metric::Data::Histogram(histogram) =
                by_name.entry(series.split(' ').next().unwrap_or_default()).or_insert(empty)
            {
                histogram.data_points.push(metrics::HistogramDataPoint {
                    attributes: attributes(series),
                    start_time_unix_nano,
                    time_unix_nano,
                    count: buckets.iter().sum(),
                    sum: Some(*sum),
                    bucket_counts: buckets.clone(),
                    explicit_bounds: bounds(series).into(),
                    ..Default::default()
                });
            }
        }
        let metric = |(name, data): (&str, _)| Metric {
            name: format!("agentegrity.{name}"),
            unit: if name.ends_with("latency") { "ms" } else { "" }.into(),
            data: Some(data),
            ..Metric::default()
        };
        by_name.into_iter().map(metric).collect()
    }
}

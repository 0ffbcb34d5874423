//! A span for each call. It is built only at the end, since the verdict decides if it is sampled.

use std::time::{Duration, SystemTime};

use http::HeaderMap;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{
    Link, SpanContext, SpanId, SpanKind, Status, TraceContextExt, TraceFlags, TraceId, TraceState,
};
use opentelemetry::{Context, InstrumentationScope, KeyValue};
use opentelemetry_http::HeaderExtractor;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{
    BatchSpanProcessor, Config, SamplingDecision, SpanData, SpanEvents, SpanLinks, SpanProcessor,
};

use super::CallReport;
use crate::model::{TraceRef, Verdict};

/// How long a collector may hold up the end of the process.
const LAST_EXPORT: Duration = Duration::from_secs(2);

/// A call between `begin` and `finish`. Empty while traces are off.
pub struct CallSpan(pub(super) Option<Box<OpenSpan>>);

impl CallSpan {
    pub fn trace(&self) -> Option<TraceRef> {
        self.0.as_ref().map(|open| open.id)
    }
}

pub(super) struct OpenSpan {
    id: TraceRef,
    parent: Context,
    at: SystemTime,
}

#[derive(Debug)]
pub struct Tracer {
    /// The sampler that `OTEL_TRACES_SAMPLER` names, and the source of ids.
    config: Config,
    scope: InstrumentationScope,
    queue: BatchSpanProcessor,
}

impl Tracer {
    pub fn new(queue: BatchSpanProcessor) -> Self {
        let scope = InstrumentationScope::builder("noopgate");
        let scope = scope.with_version(env!("CARGO_PKG_VERSION")).build();
        Self { config: Config::default(), scope, queue }
    }

    pub fn begin(&self, headers: &HeaderMap) -> Box<OpenSpan> {
        let parent = TraceContextPropagator::new().extract(&HeaderExtractor(headers));
        let ids = &self.config.id_generator;
        let trace = match parent.span().span_context().trace_id() {
            TraceId::INVALID => ids.new_trace_id(),
            inherited => inherited,
        };
        let id = TraceRef { trace: trace.to_bytes(), span: ids.new_span_id().to_bytes() };
        Box::new(OpenSpan { id, parent, at: SystemTime::now() })
    }

    /// Queues the span if it is sampled, and then says where it is. A full queue drops it.
    pub fn finish(&self, open: &OpenSpan, report: &CallReport<'_>) -> Option<TraceRef> {
        if !matches!(report.decision.action.verdict(), Verdict::Suppressed | Verdict::Held)
            && report.decision.delay.is_zero()
            && !self.samples(open)
        {
            return None;
        }
        let parent = open.parent.span().span_context().clone();
        let mut links = SpanLinks::default();
        links.links.extend(report.decision.action.proved_by().iter().map(|proof| {
            let role = vec![KeyValue::new("noopgate.link", "proved_by")];
            Link::new(context_of(*proof, TraceState::NONE), role, 0)
        }));
        self.queue.on_end(SpanData {
            span_context: context_of(open.id, parent.trace_state().clone()),
            parent_span_id: parent.span_id(),
            parent_span_is_remote: parent.is_remote(),
            span_kind: SpanKind::Server,
            name: format!("{} {}", report.call.service, report.call.operation).into(),
            start_time: open.at,
            end_time: SystemTime::now() + report.decision.delay,
            attributes: attributes(report),
            dropped_attributes_count: 0,
            events: SpanEvents::default(),
            links,
            status: if report.status >= 500 { Status::error("") } else { Status::Unset },
            instrumentation_scope: self.scope.clone(),
        });
        Some(open.id)
    }

    fn samples(&self, open: &OpenSpan) -> bool {
        let (parent, trace) = (Some(&open.parent), TraceId::from_bytes(open.id.trace));
        let choice =
            self.config.sampler.should_sample(parent, trace, "", &SpanKind::Server, &[], &[]);
        choice.decision == SamplingDecision::RecordAndSample
    }

    /// Sends what is queued, and takes no more. Blocks.
    pub fn close(&self) {
        if let Err(error) = self.queue.shutdown_with_timeout(LAST_EXPORT) {
            tracing::debug!(%error, "the last spans were not sent");
        }
    }
}

fn context_of(id: TraceRef, state: TraceState) -> SpanContext {
    let (trace, span) = (TraceId::from_bytes(id.trace), SpanId::from_bytes(id.span));
    SpanContext::new(trace, span, TraceFlags::SAMPLED, false, state)
}

fn attributes(report: &CallReport<'_>) -> Vec<KeyValue> {
    let call = report.call;
    let mut attributes = vec![
        KeyValue::new("noopgate.verdict", report.decision.action.verdict().as_str()),
        KeyValue::new("noopgate.reason", report.decision.reason.as_str()),
        KeyValue::new("noopgate.kind", call.kind.as_str()),
        KeyValue::new("http.response.status_code", i64::from(report.status)),
    ];
    if !report.decision.delay.is_zero() {
        attributes
            .push(KeyValue::new("noopgate.delay_seconds", report.decision.delay.as_secs_f64()));
    }
    let texts = [
        ("noopgate.client", call.client.name.to_string()),
        (
            "noopgate.fingerprint",
            report.fingerprint.map(|it| it.short().into()).unwrap_or_default(),
        ),
        (
            "noopgate.incident",
            report.decision.incident.as_ref().map(ToString::to_string).unwrap_or_default(),
        ),
        ("cloud.provider", call.provider.to_string()),
        ("cloud.account.id", call.account.to_string()),
        ("cloud.region", call.region.to_string()),
        ("cloud.resource_id", call.resource.as_ref().map(ToString::to_string).unwrap_or_default()),
        ("rpc.service", call.service.to_string()),
        ("rpc.method", call.operation.to_string()),
    ];
    let known = texts.into_iter().filter(|(_, text)| !text.is_empty());
    attributes.extend(known.map(|(name, text)| KeyValue::new(name, text)));
    attributes
}

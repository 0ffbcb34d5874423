//! The way to a collector, as the standard `OTEL_*` variables describe it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry::KeyValue;
use opentelemetry_http::hyper::HyperClient;
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{BatchSpanProcessor, SpanData, SpanExporter, SpanProcessor};
use prometheus_client::metrics::counter::Counter;
use tokio::runtime::Handle;

use super::{Metrics, https};

/// A bounded queue with its own sending thread, or `None` if no variable asks for traces.
pub fn queue(metrics: &Metrics) -> anyhow::Result<Option<BatchSpanProcessor>> {
    let is_wanted = match variable("OTEL_TRACES_EXPORTER") {
        Some(names) => names.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp")),
        None => setting("ENDPOINT").is_some(),
    };
    if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"))
    {
        return Ok(None);
    }
    let exporter = Exporter {
        otlp: otlp()?,
        runtime: Handle::current(),
        is_failing: AtomicBool::new(false),
        lost: Counter::default(),
    };
    metrics.register("lost_spans", "Spans that the collector did not take", exporter.lost.clone());
    let mut queue = BatchSpanProcessor::builder(exporter).build();
    queue.set_resource(&resource());
    Ok(Some(queue))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn otlp() -> anyhow::Result<opentelemetry_otlp::SpanExporter> {
    let builder = opentelemetry_otlp::SpanExporter::builder();
    // Left to itself, the library would default to JSON, and trust no certificate.
    let protocol = match setting("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some("grpc") if setting("ENDPOINT").is_some_and(|url| url.starts_with("https:")) => {
            let tls = opentelemetry_otlp::tonic_types::transport::ClientTlsConfig::new();
            return Ok(builder.with_tonic().with_tls_config(tls.with_native_roots()).build()?);
        }
        Some("grpc") => return Ok(builder.with_tonic().build()?),
        Some(other) => anyhow::bail!("`{other}` is not grpc, http/protobuf or http/json"),
    };
    let timeout = setting("TIMEOUT").and_then(|millis| millis.parse().ok()).unwrap_or(10_000);
    let client = HyperClient::new(https::over(https::tcp()), Duration::from_millis(timeout), None);
    Ok(builder.with_http().with_protocol(protocol).with_http_client(client).build()?)
}

fn resource() -> Resource {
    let name = Resource::builder().build().get(&"service.name".into());
    let name = name.map(|it| it.to_string()).filter(|it| !it.starts_with("unknown_service"));
    Resource::builder()
        .with_service_name(name.unwrap_or_else(|| "noopgate".into()))
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .build()
}

/// Lends the queue's thread the runtime that hyper needs, and reports a lost collector once.
#[derive(Debug)]
struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    runtime: Handle,
    is_failing: AtomicBool,
    lost: Counter,
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len() as u64;
        let mut sending = std::pin::pin!(self.otlp.export(batch));
        let sent = std::future::poll_fn(|context| {
            let _within = self.runtime.enter();
            sending.as_mut().poll(context)
        })
        .await;
        match (&sent, self.is_failing.swap(sent.is_err(), Ordering::Relaxed)) {
            (Err(error), false) => tracing::warn!(%error, "the collector takes no spans"),
            (Ok(()), true) => tracing::info!("the collector takes spans again"),
            _ => {}
        }
        sent.inspect_err(|_| _ = self.lost.inc_by(spans))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}

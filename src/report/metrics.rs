//! The Prometheus registry. Each module registers the metrics that it keeps.

use std::fmt;
use std::sync::Arc;

use parking_lot::RwLock;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeLabelSet, EncodeMetric, text};
use prometheus_client::metrics::TypedMetric;
use prometheus_client::registry::{Metric, Registry};
use smol_str::SmolStr;

use super::calls::Calls;

pub struct Metrics {
    registry: RwLock<Registry>,
    pub(super) calls: Arc<Calls>,
}

impl Default for Metrics {
    fn default() -> Self {
        let calls = Arc::<Calls>::default();
        let metrics = Self { registry: Registry::with_prefix("noopgate").into(), calls };
        metrics.register_collector(metrics.calls.clone());
        metrics
    }
}

impl Metrics {
    /// `name` gets the prefix `noopgate_` and, for a counter, the suffix `_total`.
    pub fn register(&self, name: &str, help: &str, metric: impl Metric) {
        self.registry.write().register(name, help.trim_end_matches('.'), metric);
    }

    /// Adds metrics whose values are worked out at each scrape.
    pub fn register_collector(&self, collector: impl Collector) {
        self.registry.write().register_collector(Box::new(collector));
    }

    /// The client's name as a label value: `other` once there are too many clients.
    pub fn client_label(&self, client: &SmolStr) -> SmolStr {
        self.calls.client_label(client)
    }

    /// Every metric, as OpenMetrics text.
    pub fn encode(&self) -> String {
        let mut page = String::new();
        if let Err(error) = text::encode(&mut page, &self.registry.read()) {
            tracing::error!(%error, "cannot encode the metrics");
        }
        page
    }
}

/// Writes one metric's series, for a [`Collector`].
pub fn encode_family<M: EncodeMetric + TypedMetric>(
    encoder: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = (impl EncodeLabelSet, M)>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, M::TYPE)?;
    series.into_iter().try_for_each(|(labels, value)| value.encode(family.encode_family(&labels)?))
}

//! What the proxy counts, and logs at a bounded rate.

use std::error::Error;
use std::io;
use std::num::NonZeroU32;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use rustls::{AlertDescription, CertificateError};

use super::{Destination, Trust};
use crate::report::Reporter;

type Counters<const LABELS: usize> = Family<[(&'static str, &'static str); LABELS], Counter>;

const WARNINGS_A_MINUTE: NonZeroU32 = NonZeroU32::new(60).expect("not zero");

pub struct Metrics {
    connections: Gauge,
    pub tunnels: Counter,
    ca_expiry: Gauge,
    unsignable: Counter,
    handshake_failures: Counters<2>,
    refusals: Counters<1>,
    upstream_faults: Counters<1>,
    warnings: DefaultDirectRateLimiter,
}

impl Metrics {
    pub fn register(reporter: &Reporter) -> Self {
        macro_rules! metric {
            ($kind:ty, $name:literal, $help:literal) => {{
                let metric = <$kind>::default();
                reporter.metrics().register($name, $help, metric.clone());
                metric
            }};
        }
        let metrics = Self {
            connections: metric!(Gauge, "connections", "Open client connections"),
            tunnels: metric!(Counter, "tunnels", "Connections passed on unread"),
            ca_expiry: metric!(Gauge, "ca_expiry_timestamp_seconds", "When the signing CA expires"),
            unsignable: metric!(Counter, "unsignable", "Connections tunnelled for want of a leaf"),
            handshake_failures: metric!(Counters<2>, "handshake_failures", "Failed TLS handshakes"),
            refusals: metric!(Counters<1>, "refusals", "Requests that the proxy turned down"),
            upstream_faults: metric!(Counters<1>, "upstream_faults", "Calls that got no answer"),
            warnings: RateLimiter::direct(Quota::per_minute(WARNINGS_A_MINUTE)),
        };
        for side in ["client", "upstream"] {
            for reason in ["untrusted", "name_mismatch", "timeout", "other"] {
                let labels = [("side", side), ("reason", reason)];
                metrics.handshake_failures.get_or_create(&labels).inc_by(0);
            }
        }
        metrics
    }

    pub fn show_expiry(&self, trust: &Trust) {
        self.ca_expiry.set(trust.authority.expires().as_second());
    }

    /// Counts a connection for as long as the result lives.
    pub fn connection(&self) -> impl Drop + use<> {
        struct Open(Gauge);
        impl Drop for Open {
            fn drop(&mut self) {
                self.0.dec();
            }
        }
        self.connections.inc();
        Open(self.connections.clone())
    }

    /// `peer` is the client's name or the cloud's host.
    pub fn handshake_failed(&self, side: &'static str, peer: &str, error: &io::Error) {
        let reason = handshake_reason(error);
        self.handshake_failures.get_or_create(&[("side", side), ("reason", reason)]).inc();
        if self.warnings.check().is_ok() {
            tracing::warn!(side, peer, reason, %error, "a TLS handshake failed");
        }
    }

    pub fn refused(&self, reason: &'static str, peer: &str, error: &dyn Error) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
        if self.warnings.check().is_ok() {
            tracing::warn!(peer, reason, %error, "refused a request");
        }
    }

    pub fn upstream_fault(&self, reason: &'static str, to: &Destination, error: &anyhow::Error) {
        self.upstream_faults.get_or_create(&[("reason", reason)]).inc();
        if self.warnings.check().is_ok() {
            tracing::warn!(%to, reason, error = format!("{error:#}"), "a call got no answer");
        }
    }

    pub fn unsignable(&self, host: &str, error: &str) {
        self.unsignable.inc();
        if self.warnings.check().is_ok() {
            tracing::error!(host, error, "the CA cannot sign for this host, so it is tunnelled");
        }
    }
}

fn handshake_reason(error: &io::Error) -> &'static str {
    use rustls::Error::{AlertReceived, InvalidCertificate};
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(InvalidCertificate(
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
        )) => "name_mismatch",
        Some(
            InvalidCertificate(_)
            | AlertReceived(
                AlertDescription::UnknownCA
                | AlertDescription::BadCertificate
                | AlertDescription::CertificateUnknown
                | AlertDescription::CertificateExpired
                | AlertDescription::DecryptError,
            ),
        ) => "untrusted",
        _ if error.kind() == io::ErrorKind::InvalidInput => "name_mismatch",
        _ if error.kind() == io::ErrorKind::TimedOut => "timeout",
        _ => "other",
    }
}

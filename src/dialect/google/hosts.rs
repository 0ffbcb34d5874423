//! Which service a host is, and whether it is read.

use std::sync::LazyLock;

use foldhash::HashSet;
use serde::Deserialize;

use crate::dialect::HostKind;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Hosts {
    token: HashSet<String>,
    control_plane: HashSet<String>,
}

static HOSTS: LazyLock<Hosts> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../../../policies/catalog/dialect/gcp/hosts.yaml"))
        .expect("the built-in list of hosts is valid")
});

/// The parts of a name under `googleapis.com`.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Endpoint<'a> {
    pub service: &'a str,
    /// Empty unless the host is a regional one.
    pub region: &'a str,
    /// It wants a client certificate, which no proxy can present.
    mutual_tls: bool,
}

impl<'a> Endpoint<'a> {
    pub fn of(host: &'a str) -> Option<Self> {
        let name = host.strip_suffix(".googleapis.com")?;
        let (first, rest) = name.split_once('.').unwrap_or((name, ""));
        let (region, service) = match (rest, rest.strip_suffix(".rep")) {
            (_, Some(region)) => (region, first),
            // Private Service Connect: `SERVICE-ENDPOINT.p.googleapis.com`.
            ("p", _) => ("", first.split('-').next()?),
            ("" | "mtls", _) => first.rsplit_once('-').unwrap_or(("", first)),
            // The first label is the user's, as in `BUCKET.storage.googleapis.com`.
            _ => ("", ""),
        };
        Some(Endpoint { service, region, mutual_tls: rest == "mtls" })
    }

    pub fn kind(&self) -> HostKind {
        if HOSTS.token.contains(self.service) {
            HostKind::Token
        } else if HOSTS.control_plane.contains(self.service) && !self.mutual_tls {
            HostKind::ControlPlane
        } else {
            HostKind::Private
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_control_planes_are_read() {
        for (host, kind) in [
            ("container.googleapis.com", Some(HostKind::ControlPlane)),
            ("us-central1-run.googleapis.com", Some(HostKind::ControlPlane)),
            ("pubsub.europe-west3.rep.googleapis.com", Some(HostKind::ControlPlane)),
            ("compute-shared.p.googleapis.com", Some(HostKind::ControlPlane)),
            ("oauth2.googleapis.com", Some(HostKind::Token)),
            ("secretmanager.googleapis.com", Some(HostKind::Private)),
            ("compute.storage.googleapis.com", Some(HostKind::Private)),
            ("container.mtls.googleapis.com", Some(HostKind::Private)),
            ("container.googleapis.com.example.net", None),
        ] {
            assert_eq!(Endpoint::of(host).map(|endpoint| endpoint.kind()), kind, "{host}");
        }
    }
}

//! Google's APIs.

mod address;
mod answers;
mod exchange;
mod hosts;
mod masks;
mod names;
mod outcome;
mod reshape;
mod rest;

use http::request::Parts;
use http::uri::PathAndQuery;
use smol_str::SmolStr;

use self::address::Address;
use self::exchange::Exchange;
use self::hosts::Endpoint;
use self::names::Names;
use super::{Dialect, HostKind, Incoming, Parsed};
use crate::catalog::{Catalog, Variables};
use crate::model::Kind;

#[derive(Default)]
pub struct Google {}

impl Dialect for Google {
    fn host(&self, host: &str, _: &Catalog) -> Option<HostKind> {
        Endpoint::of(host).map(|endpoint| endpoint.kind())
    }

    fn streams(&self, _: &str, head: &Parts, _: &Catalog) -> bool {
        head.headers
            .get("content-type")
            .is_some_and(|t| t.as_bytes().starts_with(b"application/grpc"))
    }

    fn credential<'a>(&self, head: &'a Parts) -> &'a [u8] {
        rest::credential(head)
    }

    fn parse(&self, incoming: &Incoming<'_>, catalog: &Catalog) -> Parsed {
        let head = incoming.head;
        let (method, path) = (rest::method(head), head.uri.path());
        let endpoint = Endpoint::of(incoming.host).unwrap_or_default();
        let name = match endpoint.service {
            "www" => path.split('/').nth(1).unwrap_or_default(),
            name => name,
        };
        let service = catalog.service(&["gcp/", name].concat());
        let query = head.uri.query().unwrap_or_default();
        let route = service.and_then(|service| service.router.find(method, path, query));
        let (mut operation, mut variables) = route.map_or((None, Vec::new()), |r| (Some(r.0), r.1));
        let polled = address::polled(method, path);
        let kind = match operation {
            Some(operation) => operation.kind,
            None if polled.is_some() => Kind::Poll,
            None if matches!(method, "GET" | "HEAD") => Kind::Read,
            None if endpoint.kind() == HostKind::Token => Kind::Token,
            None => Kind::Unknown,
        };
        let address = Address::of(path);
        complete(&mut variables, address, kind);

        let names = service.map(|service| Names::of(service)).unwrap_or_default();
        let request = rest::decode(incoming, names, !kind.is_write()).and_then(|mut request| {
            if let (Some(service), Some(routed), true) = (service, operation, kind.is_write()) {
                operation = Some(reshape::write(&mut request, service, routed)?);
            }
            // Each region has a resource of this name, and an id cannot tell them apart.
            if !endpoint.region.is_empty() && address.location.is_empty() {
                rest::add_parameter(&mut request.parameters, "endpoint", endpoint.region);
            }
            Some(request)
        });
        let exchange = Exchange {
            service: service.cloned(),
            operation: operation.cloned(),
            path: head.uri.path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/")),
            is_write: kind.is_write(),
            is_poll: kind == Kind::Poll,
            checks_types: rest::has_numbered_enums(head),
        };
        Parsed {
            provider: SmolStr::new_static("gcp"),
            service: if service.is_some() { name.into() } else { SmolStr::new_static("other") },
            account: address.account.into(),
            region: if address.location.is_empty() { endpoint.region } else { address.region() }
                .into(),
            entry: service.cloned(),
            operation: operation.cloned(),
            kind,
            variables,
            request,
            polled: polled.filter(|_| kind == Kind::Poll).map(SmolStr::new),
            protocol: Box::new(exchange),
        }
    }
}

/// Adds the account where the route did not give it, and drops a read's "any location".
fn complete(variables: &mut Variables, address: Address<'_>, kind: Kind) {
    if kind == Kind::Read {
        variables.retain(|(name, value)| !(value == "-" && name == "location"));
    }
    // Cloud Storage calls its own lack of a project `projects/_`.
    let (scope, account) = match address.account {
        "" => ("projects", "_"),
        account => (address.scope, account),
    };
    for (name, value) in [("scope", scope), ("project", account)] {
        if variables.iter().all(|(known, _)| known != name) {
            variables.push((SmolStr::new_static(name), value.into()));
        }
    }
}

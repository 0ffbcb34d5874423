//! AWS in its six protocols. `docs/contributing/catalog.md` lists what an entry's `wire` may say.

mod errors;
mod host;
mod protocol;
mod request;
mod reshape;
mod signature;
mod success;

use std::sync::Arc;

use http::header::CONTENT_TYPE;
use http::request::Parts;
use smol_str::{SmolStr, format_smolstr};

use self::host::Endpoint;
use self::protocol::AwsProtocol;
use self::request::Routed;
use self::signature::CredentialScope;
use super::{Dialect, HostKind, Incoming, Parsed, Request};
use crate::catalog::{AwsStyle as Style, Catalog, Operation, Service, Variables};
use crate::codec::DecodeError;

pub struct Aws;

impl Dialect for Aws {
    fn host(&self, host: &str, catalog: &Catalog) -> Option<HostKind> {
        Endpoint::of(host).map(|endpoint| endpoint.kind(catalog))
    }

    fn service(&self, host: &str) -> Option<SmolStr> {
        Endpoint::of(host).map(|endpoint| endpoint.entry)
    }

    fn streams(&self, _host: &str, head: &Parts, _catalog: &Catalog) -> bool {
        let starts = |name: &str, start: &str| {
            head.headers
                .get(name)
                .is_some_and(|value| value.as_bytes().starts_with(start.as_bytes()))
        };
        starts(CONTENT_TYPE.as_str(), "application/vnd.amazon.eventstream")
            || starts("x-amz-content-sha256", "STREAMING-")
    }

    fn credential<'a>(&self, head: &'a Parts) -> &'a [u8] {
        signature::credential(head)
    }

    fn parse(&self, incoming: &Incoming<'_>, catalog: &Catalog) -> Parsed {
        let endpoint = Endpoint::of(incoming.host_name()).unwrap_or_default();
        let scope = CredentialScope::of(incoming.head);
        let entry = catalog
            .service(&endpoint.entry)
            .or_else(|| catalog.service(&format_smolstr!("aws/{}", scope.service)));
        let service = entry.and_then(|entry| entry.service.strip_prefix("aws/"));
        let account = scope.account();
        let region = SmolStr::new(endpoint.region.or(scope.region).unwrap_or("us-east-1"));

        let Routed { style, operation, kind, mut variables, mut request } =
            request::decode(incoming, endpoint.bucket, entry.map(Arc::as_ref));
        if let (Some(entry), Some(operation), Ok(decoded)) = (entry, &operation, &mut request) {
            add_defaults(&mut variables, entry, operation, decoded, &account);
            reshape::bind_owner(&mut variables, entry, operation, decoded);
            if reshape::request(entry, operation, decoded).is_none() {
                request = Err(DecodeError::UnexpectedShape);
            }
        }
        variables.extend([("account".into(), account.clone()), ("region".into(), region.clone())]);

        let polled = variables.iter().find(|(name, _)| name == "operation");
        let polled = polled.map(|(_, id)| id.clone());
        let protocol = AwsProtocol::new(
            style,
            entry.cloned(),
            operation.clone(),
            request.as_ref().ok(),
            polled.clone(),
        );
        Parsed {
            provider: SmolStr::new_static("aws"),
            service: service.unwrap_or("unknown").into(),
            account,
            region,
            entry: entry.cloned(),
            operation,
            kind,
            variables,
            request,
            polled,
            protocol: Box::new(protocol),
        }
    }
}

/// Gives a value to each id variable that the request may leave out, such as ECR's `registryId`.
fn add_defaults(
    variables: &mut Variables,
    service: &Service,
    operation: &Operation,
    request: &Request,
    account: &str,
) {
    for (name, default) in &service.wire.defaults {
        let paths = operation.keys.get(name.as_str()).map_or(&[][..], Vec::as_slice);
        let given = variables.iter().any(|(variable, _)| variable == name)
            || paths.iter().any(|path| request.get(path).is_some());
        if !given {
            let value = if default == "{account}" { account } else { default.as_str() };
            variables.push((name.clone(), value.into()));
        }
    }
}

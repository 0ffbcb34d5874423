//! Google's APIs, over REST and unary gRPC. `docs/clouds.md` describes them for users.

mod alternate_names;
mod answers;
mod grpc;
mod grpc_protocol;
mod hosts;
mod masks;
mod names;
mod outcome;
mod path;
mod protocol;
mod reshape;
mod rest;
mod rpc;

use std::sync::Arc;

use http::request::Parts;
use http::uri::PathAndQuery;
use smol_str::{SmolStr, format_smolstr};

pub(super) use self::grpc::is_grpc;
use self::grpc_protocol::GrpcProtocol;
use self::hosts::Endpoint;
use self::names::CamelCase;
use self::path::PathParts;
use self::protocol::GoogleProtocol;
use super::{Dialect, HostKind, Incoming, Parsed, Request};
use crate::catalog::{Catalog, Service, Variables};
use crate::codec::{DecodeError, Result};
use crate::model::{AlternateName, Kind, Target};

pub struct Google;

/// A call in its REST form, whichever way it came.
struct RestCall<'a> {
    method: &'a str,
    path: PathAndQuery,
    /// What a gRPC call carries.
    message: Result<Request>,
}

impl Dialect for Google {
    fn host(&self, host: &str, _: &Catalog) -> Option<HostKind> {
        Endpoint::of(host).map(|endpoint| endpoint.kind())
    }

    fn service(&self, host: &str) -> Option<SmolStr> {
        Endpoint::of(host).map(|endpoint| format_smolstr!("gcp/{}", endpoint.service))
    }

    fn streams(&self, host: &str, head: &Parts, catalog: &Catalog) -> bool {
        let is_decoded = || {
            let service = service(&Endpoint::of(host)?, head, catalog)?;
            grpc::method(head, service).filter(|method| !grpc::carries_data(method, service))
        };
        grpc::is_grpc(head) && is_decoded().is_none()
    }

    fn credential<'a>(&self, head: &'a Parts) -> &'a [u8] {
        rest::credential(head)
    }

    fn alternate_names(&self, target: &Target) -> Vec<AlternateName> {
        alternate_names::of(target)
    }

    fn parse(&self, incoming: &Incoming<'_>, catalog: &Catalog) -> Parsed {
        let head = incoming.head;
        let endpoint = Endpoint::of(incoming.host_name()).unwrap_or_default();
        let service = service(&endpoint, head, catalog);
        let is_grpc = grpc::is_grpc(head);
        let rpc = service.filter(|_| is_grpc).and_then(|service| grpc::method(head, service));
        let RestCall { method, path, message } = match is_grpc {
            true => grpc::transcode(incoming, rpc.as_deref()),
            false => RestCall {
                method: rest::method(head),
                path: head.uri.path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/")),
                message: Ok(Request::default()),
            },
        };

        let query = path.query().unwrap_or_default();
        let route = service.and_then(|service| service.router.find(method, path.path(), query));
        let (operation, mut variables) = route.map_or((None, Vec::new()), |r| (Some(r.0), r.1));
        let kind = operation.map_or_else(|| guess_kind(method, path.path(), &endpoint), |o| o.kind);
        let address = PathParts::of(rest::first_of_batch(incoming).unwrap_or(path.path()));
        complete(&mut variables, address, path.path());

        let has_numbered_enums = rest::has_numbered_enums(head);
        if has_numbered_enums {
            // The answer to one client's write would be unreadable to another without this.
            variables.push(("*enums".into(), "numbered".into()));
        }
        let (numbered_body, numbered_answer) = service
            .filter(|_| has_numbered_enums)
            .and_then(|service| rpc::Methods::of(service).types_of(method, path.path()))
            .unzip();
        let polled = (kind == Kind::Poll).then(|| path::last_name(path.path())).flatten();
        let mut protocol = GoogleProtocol {
            service: service.cloned(),
            operation: operation.cloned(),
            path: path.path().into(),
            is_write: kind.is_write(),
            polled: polled.map(|(_, id)| SmolStr::new(id)),
            numbered: numbered_answer,
        };
        let mut request = match operation.is_some_and(|operation| operation.data) {
            true => Ok(Request::default()),
            false if is_grpc => message,
            false => rest::decode(incoming, protocol.names(), numbered_body.flatten()),
        }
        .and_then(|request| protocol.in_catalog_terms(request, head));
        // Each region has a resource of this name, and an id cannot tell them apart.
        if let (Ok(request), "", false) =
            (&mut request, address.location, endpoint.region.is_empty())
        {
            request.parameters.insert("endpoint".into(), endpoint.region.into());
        }

        let region = if address.location.is_empty() { endpoint.region } else { address.region() };
        Parsed {
            provider: SmolStr::new_static("gcp"),
            service: service
                .map_or("other", |known| known.service.trim_start_matches("gcp/"))
                .into(),
            account: address.account.into(),
            region: region.into(),
            entry: service.cloned(),
            operation: protocol.operation.clone(),
            kind,
            variables,
            request,
            polled: protocol.polled.clone(),
            protocol: match is_grpc {
                true => Box::new(GrpcProtocol { rest: protocol, method: rpc }),
                false => Box::new(protocol),
            },
        }
    }
}

impl GoogleProtocol {
    fn names(&self) -> CamelCase<'_> {
        self.service.as_deref().map(CamelCase::of).unwrap_or_default()
    }

    /// A write's content may also choose another entry than its route did.
    fn in_catalog_terms(&mut self, mut request: Request, head: &Parts) -> Result<Request> {
        rest::finish(&mut request, head, self.names(), !self.is_write)?;
        if let (Some(service), Some(routed), true) = (&self.service, &self.operation, self.is_write)
        {
            let operation = reshape::write(&mut request, service, routed);
            self.operation = Some(operation.ok_or(DecodeError::UnexpectedShape)?.clone());
        }
        Ok(request)
    }
}

fn service<'c>(
    endpoint: &Endpoint<'_>,
    head: &Parts,
    catalog: &'c Catalog,
) -> Option<&'c Arc<Service>> {
    let name = match endpoint.service {
        "www" => head.uri.path().split('/').skip(1).find(|segment| *segment != "batch")?,
        name => name,
    };
    catalog.service(&format_smolstr!("gcp/{name}"))
}

/// For a route that the catalog does not have.
fn guess_kind(method: &str, path: &str, endpoint: &Endpoint<'_>) -> Kind {
    let names_operation = matches!(path::last_name(path), Some(("operations", _)));
    match method {
        "GET" if names_operation => Kind::Poll,
        "POST" if names_operation && path.ends_with("wait") => Kind::Poll,
        "GET" | "HEAD" => Kind::Read,
        "POST" if path.ends_with(":getIamPolicy") || path.ends_with(":testIamPermissions") => {
            Kind::Read
        }
        _ if endpoint.kind() == HostKind::Token => Kind::Token,
        _ => Kind::Unknown,
    }
}

/// Adds the account where the route did not give it.
fn complete(variables: &mut Variables, address: PathParts<'_>, path: &str) {
    // An escaped slash is part of a name, and must not pass for a path that ends in the name.
    if path.contains("%2F") || path.contains("%2f") {
        variables.iter_mut().for_each(|(_, value)| *value = value.replace('/', "%2F").into());
    }
    // A service account is reached through `projects/-` as often as through its own project.
    if let Some(owner) = path::project_of_service_account(variables) {
        variables.retain(|(name, _)| name != "project");
        variables.push((SmolStr::new_static("project"), owner));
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

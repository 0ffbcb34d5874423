//! JSON over plain HTTP verbs: Azure Resource Manager, DigitalOcean, Hetzner and in-house APIs.

mod azure;
mod protocol;
mod provider;

use http::request::Parts;
use http::{HeaderMap, Method};
use serde_json::{Map, Value};
use smol_str::SmolStr;

use self::protocol::RestProtocol;
use self::provider::Provider;
use super::headers::significant;
use super::request::{add_parameter, header_text};
use super::{Dialect, HostKind, Incoming, Parsed, Request, query_parameters};
use crate::catalog::{CONVENTION, Catalog, Operation, Service, Variables};
use crate::codec::{Result, json};
use crate::model::Kind;

pub struct Rest;

/// Where APIs take a key.
const CREDENTIAL_HEADERS: [&str; 6] =
    ["authorization", "x-api-key", "api-key", "x-auth-token", "x-auth-key", "private-token"];

/// Where they take it in the query.
const CREDENTIAL_PARAMETERS: [&str; 6] =
    ["access_token", "api_key", "apikey", "apiKey", "auth_token", "private_token"];

const JSON_TYPES: [&[u8]; 2] = [b"application/json", b"application/merge-patch+json"];

impl Dialect for Rest {
    fn host(&self, host: &str, catalog: &Catalog) -> Option<HostKind> {
        match Provider::of(host) {
            Provider::Plain if catalog.rest_service(host).is_none() => azure::other_host(host),
            _ => Some(HostKind::ControlPlane),
        }
    }

    fn credential<'a>(&self, head: &'a Parts) -> &'a [u8] {
        credential(head).map_or(&[], |(_, value)| value)
    }

    fn parse(&self, incoming: &Incoming<'_>, catalog: &Catalog) -> Parsed {
        let (head, provider) = (incoming.head, Provider::of(incoming.host));
        let listed = catalog.rest_service(incoming.host).filter(|_| provider == Provider::Plain);
        let entry = listed.or_else(|| catalog.service(provider.service().unwrap_or(CONVENTION)));
        let (provider_name, service) =
            entry.and_then(|entry| entry.service.split_once('/')).unwrap_or_default();
        let (method, path) = (method(head), head.uri.path());
        let polled = (provider == Provider::Azure && method == Method::GET)
            .then(|| azure::polled(path))
            .flatten();
        let only_reads = method.is_safe()
            || (provider == Provider::Azure && azure::posts_to_read(&method, path));
        let route = entry
            .and_then(|entry| {
                entry.router.find(method.as_str(), path, head.uri.query().unwrap_or_default())
            })
            .filter(|(operation, _)| {
                polled.is_none() && !(only_reads && operation.kind.is_write())
            });
        let (operation, mut variables) = match (entry, route) {
            (Some(entry), Some((update, variables)))
                if has_side_effect(entry, update, &variables) =>
            {
                let action = update
                    .resource
                    .as_ref()
                    .and_then(|name| entry.operations.get(&*format!("{name}.post")));
                (action.cloned(), variables)
            }
            (_, route) => route.map_or((None, Vec::new()), |(operation, variables)| {
                (Some(operation.clone()), variables)
            }),
        };

        let mut request = request(incoming, provider);
        let account: SmolStr = match provider {
            Provider::Azure => azure::complete(path, &mut variables, request.as_mut().ok()),
            Provider::Plain => incoming.host.into(),
            // Only the token tells their accounts apart. It is far too long to be guessed.
            Provider::DigitalOcean | Provider::Hetzner => {
                blake3::hash(self.credential(head)).to_hex()[..12].into()
            }
        };
        if provider == Provider::Plain {
            variables.push(("host".into(), account.clone()));
        }
        Parsed {
            provider: provider_name.into(),
            service: service.into(),
            account,
            region: SmolStr::default(),
            kind: if only_reads { Kind::Read } else { Kind::Unknown },
            protocol: Box::new(RestProtocol {
                provider,
                operation: operation.clone(),
                polled: polled.clone(),
            }),
            entry: entry.cloned(),
            operation,
            variables,
            request,
            polled,
        }
    }
}

/// The name and the value of what signs the call. A second key may choose a tenant, so it is left
/// to count as a part of the request.
fn credential(head: &Parts) -> Option<(&str, &[u8])> {
    let header = |name: &&'static str| Some((*name, head.headers.get(*name)?.as_bytes()));
    let parameter = || {
        let mut pairs = head.uri.query()?.split('&').filter_map(|pair| pair.split_once('='));
        let (name, value) = pairs.find(|(name, _)| CREDENTIAL_PARAMETERS.contains(name))?;
        Some((name, value.as_bytes()))
    };
    CREDENTIAL_HEADERS.iter().find_map(header).or_else(parameter).or_else(|| header(&"cookie"))
}

fn method(head: &Parts) -> Method {
    let overridden =
        head.headers.get("x-http-method-override").filter(|_| head.method == Method::POST);
    // Not every server honours the header, so it may not turn a write into a read.
    let method = overridden.and_then(|name| Method::from_bytes(name.as_bytes()).ok());
    method.filter(|method| !method.is_safe()).unwrap_or_else(|| head.method.clone())
}

/// Whether the path of an update that only convention vouches for names a lease or the like.
fn has_side_effect(service: &Service, operation: &Operation, variables: &Variables) -> bool {
    let words = service.wire["side_effects"].as_array().map_or(&[][..], Vec::as_slice);
    let is_listed = |segment: &str| {
        let segment = segment.to_ascii_lowercase().replace(['-', '_'], "");
        let singular = segment.strip_suffix('s').unwrap_or(&segment);
        words.iter().any(|word| word == singular || *word == segment)
    };
    let unknown = variables.iter().filter(|(name, _)| name == "path" || name.starts_with("type"));
    operation.kind == Kind::Update
        && unknown.flat_map(|(_, text)| text.split(['/', ':'])).any(is_listed)
}

fn request(incoming: &Incoming<'_>, provider: Provider) -> Result<Request> {
    let mut parameters = query_parameters(incoming.head.uri.query())?;
    if parameters.get("page").is_some_and(|page| page == "1") {
        parameters.remove("page");
    }
    lift_headers(&incoming.head.headers, provider, &mut parameters)?;
    if let Some((name, _)) = credential(incoming.head) {
        parameters.remove(name);
    }
    Ok(Request { body: json::parse_body(incoming.body()?)?, parameters, mask: None })
}

/// Nobody knows which headers an in-house API heeds, so all of them count but the well-known ones.
fn lift_headers(
    headers: &HeaderMap,
    provider: Provider,
    parameters: &mut Map<String, Value>,
) -> Result<()> {
    for (name, value) in significant(headers) {
        let name = name.as_str();
        let counts = match provider {
            Provider::Plain if name == "content-type" => {
                !JSON_TYPES.iter().any(|json| value.as_bytes().starts_with(json))
            }
            Provider::Plain => name != "cookie",
            _ => name.starts_with("if-"),
        };
        if counts {
            add_parameter(parameters, name, header_text(value)?)?;
        }
    }
    Ok(())
}

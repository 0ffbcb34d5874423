//! JSON over plain HTTP verbs: Azure Resource Manager, DigitalOcean, Hetzner and in-house APIs.

mod azure;
mod envelope;
mod protocol;
mod provider;

use std::sync::Arc;

use http::Method;
use http::request::Parts;
use smol_str::SmolStr;
use wildmatch::WildMatch;

use self::protocol::RestProtocol;
use self::provider::Provider;
use super::headers::{CREDENTIAL_HEADERS, push_headers, significant};
use super::request::{add_parameter, header_text, is_parameter};
use super::{Dialect, HostKind, Incoming, Parsed, Request, query_parameters};
use crate::catalog::{CONVENTION, Catalog, Operation, PLAIN_SERVICES, Service, Variables};
use crate::codec::{Result, json};
use crate::model::Kind;

pub struct Rest;

/// Where APIs take a key in the query.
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

    fn service(&self, host: &str) -> Option<SmolStr> {
        let lists = |hosts: &[&str]| hosts.iter().any(|it| WildMatch::new(it).matches(host));
        let plain = || PLAIN_SERVICES.iter().find(|(_, hosts)| lists(hosts)).map(|it| it.0);
        Provider::of(host).service().or_else(plain).map(SmolStr::new_static)
    }

    fn credential<'a>(&self, head: &'a Parts) -> &'a [u8] {
        credential(head).map_or(&[], |(_, value)| value)
    }

    fn parse(&self, incoming: &Incoming<'_>, catalog: &Catalog) -> Parsed {
        let (head, host) = (incoming.head, incoming.host_name());
        let provider = Provider::of(host);
        let listed = catalog.rest_service(host).filter(|_| provider == Provider::Plain);
        let entry = listed.or_else(|| {
            // Keycloak runs under any host name, but its paths are unmistakable.
            let is_keycloak =
                head.uri.path().trim_start_matches("/auth").starts_with("/admin/realms");
            let by_path = || is_keycloak.then(|| "keycloak/admin".into());
            catalog.service(self.service(host).or_else(by_path).as_deref().unwrap_or(CONVENTION))
        });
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

        let mut request = request(incoming, provider, entry.map(Arc::as_ref), operation.as_deref());
        let is_undescribed = variables.iter().any(|(name, _)| name == "path");
        let collection = path.rsplit('/').nth(1).filter(|_| is_undescribed).map(SmolStr::new);
        if let (Ok(request), Some(collection)) = (&mut request, &collection) {
            envelope::unwrap_request(&mut request.body, collection);
        }
        let is_azure_update =
            provider == Provider::Azure && matches!(method, Method::PUT | Method::PATCH);
        let target = head.uri.path_and_query().filter(|_| is_azure_update);
        let url = target.map(|target| format!("https://{}{target}", incoming.host));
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
                is_read: only_reads,
                url,
                collection,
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

/// Whether the path of an update that no entry describes names a lease or the like.
fn has_side_effect(service: &Service, operation: &Operation, variables: &Variables) -> bool {
    let words = &service.wire.side_effects;
    let is_listed = |segment: &str| {
        let segment = segment.to_ascii_lowercase().replace(['-', '_'], "");
        let singular = segment.strip_suffix('s').unwrap_or(&segment);
        words.iter().any(|word| word == singular || *word == segment)
    };
    let unknown = variables.iter().filter(|(name, _)| name == "path" || name.starts_with("type"));
    operation.kind == Kind::Update
        && unknown.flat_map(|(_, text)| text.split(['/', ':'])).any(is_listed)
}

fn request(
    incoming: &Incoming<'_>,
    provider: Provider,
    service: Option<&Service>,
    operation: Option<&Operation>,
) -> Result<Request> {
    if operation.is_some_and(|operation| operation.data) {
        return Ok(Request::default());
    }
    let head = incoming.head;
    let mut parameters = query_parameters(head.uri.query())?;
    if parameters.get("page").is_some_and(|page| page == "1") {
        parameters.remove("page");
    }
    for (name, value) in significant(&head.headers) {
        let name = name.as_str();
        let members = operation.into_iter().flat_map(Operation::members);
        let mut members = members.chain(service.into_iter().flat_map(|service| &service.noise));
        let is_other_format = provider == Provider::Plain
            && name == "content-type"
            && !JSON_TYPES.iter().any(|json| value.as_bytes().starts_with(json));
        if name.starts_with("if-") || is_other_format || members.any(|it| is_parameter(it, name)) {
            add_parameter(&mut parameters, name, header_text(value)?)?;
        }
    }
    let credential = credential(head).map_or("", |(name, _)| name);
    parameters.remove(credential);
    let mut request = Request::new(json::parse_body(incoming.body()?)?, parameters);
    if provider == Provider::Plain {
        // Nobody knows which headers this API heeds. Any of them may choose a version or a tenant.
        let selects = |name: &str| {
            name != credential && !is_about_format(name) && !request.parameters.contains_key(name)
        };
        push_headers(&head.headers, selects, &mut request.context);
        request.context.pop();
    }
    Ok(request)
}

/// Whether a header is one that a client may send with its writes and not with its reads.
fn is_about_format(name: &str) -> bool {
    ["accept", "content-", "sec-"].iter().any(|start| name.starts_with(start))
        || matches!(name, "cache-control" | "cookie" | "origin" | "pragma" | "prefer" | "referer")
}

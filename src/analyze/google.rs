//! Google's audit logs, which name a method and a resource but no URL.

use serde_json::{Map, Value};

use super::decoder::{Decoder, Effect, LoggedWrite, RebuiltRequest, Unknown};
use super::pairing::Phase;
use super::record::{GooglePayload, Record, raw_json, text, tree};
use super::tally::LoggedCall;
use crate::catalog::{Catalog, Operation};
use crate::model::{FieldPath, Hazard, is_among, words};

const READ_VERBS: &str = "get list aggregated search test watch wait access generate";

pub(super) fn call(
    decoder: &Decoder,
    record: &Record<'_>,
    payload: &GooglePayload<'_>,
) -> Option<LoggedCall> {
    let (host, method) = (text(payload.service_name), text(payload.method_name));
    let verb = method.rsplit('.').next().unwrap_or_default();
    let first_word = words(verb).find(|word| !word.eq_ignore_ascii_case("batch"))?;
    // The other logs hold reads, data calls and Google's own events.
    let log = text(record.log_name);
    let is_admin_activity = log.is_empty() || log.ends_with("activity");
    // A cluster's own API server logs here too.
    if !is_admin_activity || host == "k8s.io" || is_among(first_word, READ_VERBS) {
        return None;
    }
    let caller = tree(payload.authentication_info);
    let principal = caller["principalEmail"].as_str().or(caller["principalSubject"].as_str());
    let principal = principal.unwrap_or_default();
    if is_service_agent(principal) {
        return None;
    }
    let resource = text(payload.resource_name);
    let write = decoder.cached(&[&host, &method, &resource, raw_json(payload.request)], || {
        decode(decoder, &host, &method, &resource, tree(payload.request))
    })?;
    let operation = tree(record.operation);
    let id = match operation["id"].as_str() {
        Some(id) => super::hash(&[id]),
        None => super::hash(&[&method, &resource]),
    };
    let phase = match (operation["first"] == true, operation["last"] == true) {
        (true, false) => Phase::Start(id as u64),
        (false, true) => Phase::End(id as u64),
        _ => Phase::Whole,
    };
    let code = tree(payload.status)["code"].as_u64().filter(|&code| code != 0);
    let error = code.map(|code| smol_str::format_smolstr!("status {code}"));
    Some(LoggedCall { write, principal: principal.into(), error, phase })
}

/// Google's own services call as these accounts, and never through a proxy.
fn is_service_agent(principal: &str) -> bool {
    let (name, domain) = principal.split_once('@').unwrap_or_default();
    let is_numbered = name.strip_prefix("service-").is_some_and(|it| it.parse::<u64>().is_ok());
    domain == "cloudservices.gserviceaccount.com"
        || (is_numbered && domain.ends_with(".gserviceaccount.com"))
}

fn decode(
    decoder: &Decoder,
    host: &str,
    method: &str,
    resource: &str,
    mut request: Value,
) -> Option<LoggedWrite> {
    let service = match host.split('.').next().unwrap_or(host) {
        "cloudsql" => "sqladmin",
        service => service,
    };
    let mut members = request.as_object_mut().map(std::mem::take).unwrap_or_default();
    members.retain(|name, _| name != "@type" && name != "requestId");
    let verb = method.rsplit('.').next().unwrap_or_default();
    let names = (!resource.is_empty()).then(|| format!("gcp/{service}/{resource}"));
    let logged = members.clone().into();
    let mut write = decoder.as_logged("gcp", service, verb, names.into_iter().collect(), &logged);

    members.retain(|name, value| !is_part_of_path(name, value, resource));
    if members.is_empty() {
        write.unknown = Some(Unknown::Missing);
    }
    match words(verb).next().unwrap_or_default() {
        word if is_among(word, "delete") => write.mark_as_delete(),
        word if is_among(word, "create insert") => {
            write.effect = Effect::Blocked(Hazard::NotDeclarative.into());
        }
        _ => {}
    }
    let route = route(&decoder.catalog, service, method, resource);
    let rebuilt = route.and_then(|(http_method, path, operation)| {
        let (body, query) = body_and_query(members, operation);
        let url = format!("https://{service}.googleapis.com{path}?{query}");
        let head = http::Request::builder().method(http_method).uri(url.trim_end_matches('?'));
        RebuiltRequest::new(head, body.to_string())
    });
    decoder.with_catalog(write, rebuilt, |_| {})
}

/// A logged message has members that a REST call has in its path, such as `project`.
fn is_part_of_path(name: &str, value: &Value, resource: &str) -> bool {
    let Some(value) = value.as_str().filter(|_| !resource.is_empty()) else { return false };
    let noun = name.trim_end_matches("Id").trim_end_matches("Name");
    let segments: Vec<_> = resource.split('/').collect();
    let follows_its_noun = |pair: &[&str]| pair[1] == value && pair[0].starts_with(noun);
    // These two may give a project's id where the path gives its number.
    ["resource", "parent"].contains(&name)
        || value == resource
        || segments.windows(2).any(follows_its_noun)
}

/// Finds the first route that fits the method's name, by Google's naming conventions.
fn route<'c>(
    catalog: &'c Catalog,
    service: &str,
    method: &str,
    resource: &str,
) -> Option<(&'static str, String, &'c Operation)> {
    let router = &catalog.service(&format!("gcp/{service}"))?.router;
    let is_version =
        |part: &&str| matches!(part.as_bytes(), [b'v', b'0'..=b'9', ..] | b"beta" | b"alpha");
    let version = method.split('.').find(is_version).unwrap_or("v1");
    let verb = method.rsplit('.').next()?.replace("IAM", "Iam");
    let verb = verb.get(..1)?.to_lowercase() + verb.get(1..)?;
    let calls = if verb == "update" {
        vec![("PUT", String::new()), ("PATCH", String::new())]
    } else if verb.starts_with("delete") {
        vec![("DELETE", String::new())]
    } else {
        // `SetNodePoolSize` is `:setSize` of a node pool.
        let noun = resource.rsplit('/').nth(1).unwrap_or_default().trim_end_matches('s');
        let short = noun.get(1..).and_then(|tail| verb.split_once(tail));
        let short = short.and_then(|(start, end)| {
            Some([start.get(..start.len().checked_sub(1)?)?, end].concat())
        });
        let custom = [Some(&verb), short.as_ref()].into_iter().flatten();
        let mut calls: Vec<_> = custom
            .flat_map(|verb| [("POST", format!(":{verb}")), ("POST", format!("/{verb}"))])
            .collect();
        if verb.starts_with("update") || verb.starts_with("patch") {
            calls.extend([("PATCH", String::new()), ("PUT", String::new())]);
        }
        calls
    };
    let resources = [resource.to_owned(), resource.replace("/zones/", "/locations/")];
    let starts = [format!("/{version}"), format!("/{service}/{version}")];
    let paths = || {
        resources
            .iter()
            .flat_map(|resource| starts.iter().map(move |start| format!("{start}/{resource}")))
    };
    let mut candidates =
        calls.iter().flat_map(|(method, end)| paths().map(move |path| (*method, path + end)));
    candidates.find_map(|(method, path)| {
        let (operation, _) = router.find(method, &path, "")?;
        Some((method, path, &**operation))
    })
}

/// Splits a logged message as REST does. Where the resource is the whole body, the message wraps it
/// and has the query's parameters beside it.
fn body_and_query(mut members: Map<String, Value>, operation: &Operation) -> (Value, String) {
    if let Some(mask) = members.remove("updateMask").or_else(|| members.remove("update_mask")) {
        let paths = mask["paths"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let text = mask.as_str().map_or_else(|| paths.collect::<Vec<_>>().join(","), str::to_owned);
        members.insert("updateMask".into(), text.into());
    }
    let is_masked =
        members.contains_key("updateMask") && operation.sets.contains_key(&FieldPath::default());
    let mut objects = members.iter().filter(|(_, value)| value.is_object()).map(|(name, _)| name);
    let wrapper = match (objects.next(), objects.next()) {
        (Some(name), None) if is_masked || name == "body" || name.ends_with("Resource") => {
            name.clone()
        }
        _ => return (members.into(), String::new()),
    };
    let body = members.remove(&wrapper).unwrap_or_default();
    let mut query = form_urlencoded::Serializer::new(String::new());
    for (name, value) in &members {
        query.append_pair(name, &value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    (body, query.finish())
}

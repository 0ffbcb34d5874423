//! Google's audit logs, which name a method and a resource but no URL.

use serde_json::Value;

use super::judge::{Judge, Judged, Rebuilt};
use super::record::{GooglePayload, Record, source, text, tree};
use super::tally::{Event, Phase};

pub(super) fn write(
    judge: &Judge,
    record: &Record<'_>,
    payload: &GooglePayload<'_>,
) -> Option<Event> {
    let (host, method) = (text(payload.service_name), text(payload.method_name));
    let verb = method.rsplit('.').next().unwrap_or_default();
    let starts =
        |word: &&str| verb.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let reads = [
        "get",
        "list",
        "aggregatedList",
        "batchGet",
        "search",
        "test",
        "watch",
        "wait",
        "access",
        "generate",
    ];
    // A cluster's own API server logs here too, and a long operation logs its end as well.
    let operation = tree(record.operation);
    if host == "k8s.io"
        || reads.iter().any(starts)
        || (operation["last"] == true && operation["first"] != true)
    {
        return None;
    }
    let resource = text(payload.resource_name);
    let content = [&*host, &method, &resource, source(payload.request)];
    let judged =
        judge.once(&content, || judged(judge, &host, &method, &resource, tree(payload.request)))?;
    let who = tree(payload.authentication_info);
    let principal =
        who["principalEmail"].as_str().or(who["principalSubject"].as_str()).unwrap_or_default();
    let code = tree(payload.status)["code"].as_u64().filter(|&code| code != 0);
    let error = code.map(|code| smol_str::format_smolstr!("status {code}"));
    Some(Event { judged, principal: principal.into(), error, phase: Phase::Whole })
}

fn judged(
    judge: &Judge,
    host: &str,
    method: &str,
    resource: &str,
    mut request: Value,
) -> Option<Judged> {
    let service = match host.split('.').next().unwrap_or(host) {
        "cloudsql" => "sqladmin",
        service => service,
    };
    if let Some(members) = request.as_object_mut() {
        members.remove("@type");
        members.remove("requestId");
    }
    let verb = method.rsplit('.').next().unwrap_or_default();
    let literal =
        judge.literally("gcp", service, verb, format!("gcp/{service}/{resource}"), &request);
    let rebuilt = route(judge, service, method, resource).and_then(|(http_method, path)| {
        let (body, mask) = body_and_mask(request);
        let query = mask.map(|mask| {
            form_urlencoded::Serializer::new(String::from("?"))
                .append_pair("updateMask", &mask)
                .finish()
        });
        let url = format!(
            "https://{service}.googleapis.com{path}{}",
            query.unwrap_or_default().replacen("?&", "?", 1)
        );
        Rebuilt::new(http::Request::builder().method(http_method).uri(url), body.to_string())
    });
    judge.decoded(literal, rebuilt, |_| {})
}

/// The first route of the service that fits the method's name, by Google's naming conventions.
fn route(
    judge: &Judge,
    service: &str,
    method: &str,
    resource: &str,
) -> Option<(&'static str, String)> {
    let router = &judge.catalog.service(&format!("gcp/{service}"))?.router;
    let is_version =
        |part: &&str| matches!(part.as_bytes(), [b'v', b'0'..=b'9', ..] | b"beta" | b"alpha");
    let version = method.split('.').find(is_version).unwrap_or("v1");
    let verb = method.rsplit('.').next()?;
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
    candidates.find(|(method, path)| router.find(method, path, "").is_some())
}

/// A standard update's message holds the resource and its mask; over REST the resource is the body.
fn body_and_mask(mut request: Value) -> (Value, Option<String>) {
    if let Some(body) = request.get_mut("body").filter(|body| body.is_object()) {
        return (body.take(), None);
    }
    let mask = match &request["updateMask"] {
        Value::String(mask) => mask.clone(),
        Value::Object(mask) => {
            let paths = mask.get("paths").and_then(Value::as_array).into_iter().flatten();
            paths.filter_map(Value::as_str).collect::<Vec<_>>().join(",")
        }
        _ => return (request, None),
    };
    let members = request.as_object_mut().into_iter().flatten();
    let mut resources = members.filter(|(name, value)| *name != "updateMask" && value.is_object());
    match (resources.next(), resources.next()) {
        (Some((name, resource)), None) if name != "policy" => (resource.take(), Some(mask)),
        _ => (request, None),
    }
}

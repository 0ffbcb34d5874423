//! What is particular to Azure Resource Manager.

use bytes::Bytes;
use http::header::LOCATION;
use http::{Method, Response, StatusCode};
use serde_json::Value;
use smol_str::{SmolStr, StrExt};

use super::Provider;
use crate::catalog::Variables;
use crate::codec::json;
use crate::dialect::{Answer, HostKind, MadeUp, Request, answered_resource};
use crate::model::{OperationStatus, Progress};

pub(super) fn other_host(host: &str) -> Option<HostKind> {
    const TOKEN: [&str; 5] = [
        "login.microsoftonline.com",
        "login.microsoftonline.us",
        "login.chinacloudapi.cn",
        "login.microsoft.com",
        "login.windows.net",
    ];
    TOKEN.contains(&host).then_some(HostKind::Token)
}

/// Adds the variables that a route does not give, and returns the subscription.
pub(super) fn complete(
    path: &str,
    variables: &mut Variables,
    request: Option<&mut Request>,
) -> SmolStr {
    let mut segments =
        path.split('/').skip_while(|segment| !segment.eq_ignore_ascii_case("subscriptions"));
    let subscription = segments.nth(1).unwrap_or_default().to_lowercase_smolstr();
    if !variables.iter().any(|(name, _)| name == "subscription") {
        variables.push(("subscription".into(), subscription.clone()));
    }
    if let Some(Value::String(version)) =
        request.and_then(|request| request.parameters.remove("api-version"))
    {
        variables.push(("version".into(), version.to_lowercase_smolstr()));
    }
    // A list of one type across the subscription says nothing of the other types.
    if let Some((_, kind)) = variables.iter().find(|(name, _)| name == "type") {
        variables.push(("*type".into(), kind.clone()));
    }
    subscription
}

/// `listKeys` and its like are sent as a POST only because their answers are secret.
pub(super) fn posts_to_read(method: &Method, path: &str) -> bool {
    let action = path.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    method == Method::POST
        && ["list", "check", "validate"].iter().any(|verb| action.starts_with(verb))
}

/// The id of the operation that a path polls.
pub(super) fn polled(path: &str) -> Option<SmolStr> {
    let mut segments = path.trim_end_matches('/').rsplit('/');
    let (id, collection) = (segments.next()?, segments.next()?.to_ascii_lowercase());
    const ENDINGS: [&str; 6] = [
        "operations",
        "operation",
        "operationresults",
        "operationstatuses",
        "operationstatus",
        "operationsstatus",
    ];
    // In API Management, `apis/NAME/operations/NAME` is a resource.
    let is_resource = segments.nth(1).is_some_and(|kind| kind.eq_ignore_ascii_case("apis"));
    // Types and names alternate, so `resourceGroups/operations/resources` is a list.
    let is_list = path.trim_end_matches('/').matches('/').count() % 2 == 1
        && id.bytes().all(|byte| byte.is_ascii_alphabetic());
    (!is_resource && !is_list && ENDINGS.iter().any(|ending| collection.ends_with(ending)))
        .then(|| id.to_lowercase_smolstr())
}

/// The operation that a successful write has started, if it is not done yet.
pub(super) fn started(answer: &Answer<'_>, body: &Value) -> Option<OperationStatus> {
    let accepted = answer.status == StatusCode::ACCEPTED;
    let link = answer
        .headers
        .get("azure-asyncoperation")
        .or(answer.headers.get("location").filter(|_| accepted));
    let id = link.and_then(|link| polled(link.to_str().ok()?.split('?').next()?));
    let progress = match progress(&body["properties"]["provisioningState"]) {
        _ if link.is_some() || accepted => Progress::Running,
        None | Some(Progress::Succeeded) => return None,
        Some(progress) => progress,
    };
    Some(OperationStatus { id: id.unwrap_or_default(), progress })
}

/// Makes the copy of a real answer say that its work is done. `url` is the write's own.
pub(super) fn finish_operation(
    response: &mut Response<Bytes>,
    url: &str,
    state: &Value,
    made_up: &MadeUp<'_>,
) -> Option<()> {
    const STATUS_LINK: &str = "azure-asyncoperation";
    // The real operation's result may be the resource, with more than a read shows of it.
    if let Some(finished) = &made_up.real.finished {
        let result = json::parse(finished).ok()?;
        if let Some(resource) = answered_resource::find(&result, state) {
            answered_resource::refresh(&mut resource.clone(), state)?;
        }
    }
    let is_accepted = response.status() == StatusCode::ACCEPTED;
    let headers = response.headers_mut();
    // A `Location` answers with the resource once the work is done, as the resource's own URL does.
    if let Some(location) = headers.get_mut(LOCATION) {
        *location = url.parse().ok()?;
    }
    // Some SDKs accept nothing but a 202, and then they need something to poll.
    if let Some(link) = headers.remove(STATUS_LINK).filter(|_| is_accepted) {
        let link = link.to_str().ok()?;
        let (path, query) = link.split_at(link.find('?').unwrap_or(link.len()));
        let path = format!("{}/{}", path.rsplit_once('/')?.0, made_up.id.uuid());
        let host = path.split('/').nth(2)?.trim_end_matches(":443");
        polled(&path).filter(|_| Provider::of(host) == Provider::Azure)?;
        headers.insert(STATUS_LINK, format!("{path}{query}").parse().ok()?);
    }
    Some(())
}

/// A status URL answers with a `status`; a `Location` answers 202 until the work is done.
pub(super) fn poll_progress(answer: &Answer<'_>, body: &Value) -> Progress {
    match progress(&body["status"]) {
        Some(progress) => progress,
        None if answer.status == StatusCode::ACCEPTED || answer.body.is_none() => Progress::Running,
        None => Progress::Succeeded,
    }
}

fn progress(status: &Value) -> Option<Progress> {
    Some(match status.as_str()?.to_ascii_lowercase().as_str() {
        "succeeded" => Progress::Succeeded,
        "failed" | "canceled" | "cancelled" => Progress::Failed,
        _ => Progress::Running,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poll_is_told_from_a_resource_and_a_list_of_like_name() {
        for (path, id) in [
            ("/subscriptions/s/providers/p/locations/l/operationResults/Op", Some("op")),
            ("/subscriptions/s/providers/p/operationStatuses/l/asyncOperations/1", Some("1")),
            ("/subscriptions/s/resourceGroups/g/providers/p/service/a/apis/b/operations/1", None),
            ("/subscriptions/s/providers/Microsoft.IoTOperations/instances", None),
        ] {
            assert_eq!(polled(path).as_deref(), id, "{path}");
        }
    }
}

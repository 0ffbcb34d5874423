//! What a method does, judged by its name and its HTTP verb.

use super::endpoint::{Endpoint, is_variable};
use super::marks::words;

const TOKEN_SERVICES: [&str; 3] = ["sts", "iamcredentials", "oauth2"];

/// First words of a POST that only reads.
const READS: [&str; 9] =
    ["get", "list", "search", "fetch", "lookup", "count", "retrieve", "aggregated", "troubleshoot"];

/// Calls that move or work on data, and change no resource's settings.
const DATA_CALLS: [&str; 33] = [
    "acknowledge",
    "asymmetricDecrypt",
    "asymmetricSign",
    "call",
    "decrypt",
    "detectIntent",
    "embedContent",
    "encrypt",
    "entries.write",
    "generateContent",
    "generateDownloadUrl",
    "generateEphemeralCert",
    "generateUploadUrl",
    "insertAll",
    "macSign",
    "macVerify",
    "modifyAckDeadline",
    "predict",
    "pull",
    "rawPredict",
    "schemas.validate",
    "signBlob",
    "signJwt",
    "sslCerts.createEphemeral",
    "streamGenerateContent",
    "streamRawPredict",
    "subscriptions.seek",
    "timeSeries.create",
    "timeSeries.createService",
    "timeSeries.query",
    "topics.publish",
    "traces.batchWrite",
    "validateMessage",
];

pub fn kind(endpoint: &Endpoint<'_>) -> &'static str {
    let verb = endpoint.method.verb();
    let words = words(verb);
    let first = words.iter().map(String::as_str).find(|word| !["batch", "bulk"].contains(word));
    let names_operation =
        matches!(endpoint.subject(), [.., all, one] if all == "operations" && is_variable(one));
    match (endpoint.method.http_method.as_str(), first.unwrap_or_default()) {
        _ if names_operation && ["get", "wait"].contains(&verb) => "poll",
        ("POST", _) if TOKEN_SERVICES.contains(&endpoint.document.service()) => "token",
        ("GET", "cancel") => "action",
        ("GET" | "HEAD", _) => "read",
        ("POST", first) if READS.contains(&first) && !words.contains(&"or".into()) => "read",
        _ if verb == "testIamPermissions" => "read",
        _ if is_data(endpoint) => "action",
        (_, "create" | "insert") => "create",
        ("DELETE", _) => "delete",
        _ if verb == "delete" => "delete",
        (_, "patch" | "update" | "set" | "replace") => "update",
        _ => "action",
    }
}

pub fn is_data(endpoint: &Endpoint<'_>) -> bool {
    let ends_in =
        |call: &&str| endpoint.method.id.strip_suffix(call).is_some_and(|s| s.ends_with('.'));
    DATA_CALLS.iter().any(ends_in)
}

//! Recognises the writes that are meant to repeat: leases, heartbeats and data calls.

use serde_json::Value;

use super::Request;
use crate::model::{FieldPath, is_among, words};

const RENEWALS: &str = "lease leases heartbeat heartbeats keepalive renew ping checkin";
/// These mean a renewal as a segment of a path, but not in the name of an operation.
const RENEWING_SEGMENTS: &str = "lock locks session sessions touch pass ttl alive";
/// A call that ends in one of these carries data or asks a question. It configures nothing.
const DATA_ENDINGS: &str = "event events message messages metrics logs traces query search graphql \
    publish ingest push pull poll ack dequeue receive invoke token login introspect";
const DNS_TYPES: &str = "A AAAA ALIAS CAA CNAME MX NS PTR SRV TXT";
const DATA_VERBS: &str = "poll receive invoke pull query search scan report";

pub(super) fn is_renewing_operation(name: &str) -> bool {
    let method = name.rsplit('.').next().unwrap_or(name);
    words(method).any(|word| is_among(word, RENEWALS))
        || method.contains("KeepAlive")
        || words(method).next().is_some_and(|verb| is_among(verb, DATA_VERBS))
}

/// For a path that the catalog does not describe.
pub(super) fn is_renewing_path(path: &str, is_post: bool) -> bool {
    let segments = || path.split(['/', ':']).filter(|it| !it.is_empty());
    let renews = |segment: &str| {
        let joined = segment.replace(['-', '_'], "");
        is_among(&joined, RENEWALS) || is_among(&joined, RENEWING_SEGMENTS)
    };
    segments().any(renews)
        || (is_post && segments().next_back().is_some_and(|last| is_among(last, DATA_ENDINGS)))
}

/// Whether a member gives a lifetime that counts from each write. `cache_ttl` is a setting.
pub(super) fn is_lifetime(name: &str) -> bool {
    let starts_with = |phrase: &[&str]| {
        let mut words = words(name);
        phrase.iter().all(|wanted| words.next().is_some_and(|it| it.eq_ignore_ascii_case(wanted)))
    };
    [&["ttl"][..], &["lease"], &["expires", "in"], &["time", "to", "live"]]
        .into_iter()
        .any(starts_with)
}

/// Whether a path, or an object's `type`, names a kind of DNS record. The `ttl` of such a record
/// tells resolvers how long to cache it, and the record itself never expires.
fn is_dns_record(path: &str, body: &Value) -> bool {
    let is_dns_type = |text: &str| DNS_TYPES.split(' ').any(|listed| listed == text);
    let in_path = path.split('/').skip_while(|it| !it.contains("record")).any(is_dns_type);
    let has_type = |value: &Value| value["type"].as_str().is_some_and(is_dns_type);
    let members = body.as_object().into_iter().flat_map(|members| members.values());
    let mut records = members.chain([body]).flat_map(|value| match value {
        Value::Array(items) => items.as_slice(),
        one => std::slice::from_ref(one),
    });
    in_path || records.any(has_type)
}

/// The first lifetime in a request, apart from those that `is_described`.
pub(super) fn find_lifetime(
    path: &str,
    request: &Request,
    is_described: &dyn Fn(&FieldPath) -> bool,
) -> Option<FieldPath> {
    if is_dns_record(path, &request.body) {
        return None;
    }
    let in_query = request.parameters.keys().find(|name| is_lifetime(name));
    let in_query = in_query.map(|name| FieldPath(vec![name.into()]));
    in_query.or_else(|| find_in(&request.body, &mut FieldPath::default(), is_described))
}

fn find_in(
    value: &Value,
    path: &mut FieldPath,
    is_described: &dyn Fn(&FieldPath) -> bool,
) -> Option<FieldPath> {
    if let Value::Array(items) = value {
        return items.iter().find_map(|item| find_in(item, path, is_described));
    }
    value.as_object()?.iter().find_map(|(name, member)| {
        path.0.push(name.into());
        let is_found = !member.is_null() && is_lifetime(name) && !is_described(path);
        let found = is_found.then(|| path.clone()).or_else(|| find_in(member, path, is_described));
        path.0.pop();
        found
    })
}

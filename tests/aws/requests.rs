//! Requests as AWS's SDKs send them, and a gate that reads every AWS host.

use bytes::Bytes;
use http::{Request, Response};
use noopgate::model::IncidentKind;

use crate::support::{self, Pair, Reply, Rig, with_header};

pub const KEY_ID: &str = "AKIARTX3GSDSQAAAAAAA";
pub const IGNORED: &str = "loops: { ignored: suppress }";
pub const UNPROVEN: &str = "loops: { unproven: throttle }";
/// For functions from container images, which have no runtime to patch.
pub const NO_RUNTIME: &str = "catalog: [{ service: aws/lambda, operations: { UpdateFunctionConfiguration: { never: null } } }]";

/// Enough for a loop to be proven, with some to spare.
pub const PASSES: usize = 6;

pub async fn rig(policy: &str) -> Rig {
    Rig::new(&format!("hosts: {{ intercept: ['*.amazonaws.com'] }}\n{policy}")).await
}

/// `line` is `METHOD /path`, and `host` is what comes before the region.
pub fn rest(host: &str, line: &str, body: impl ToString) -> Request<Bytes> {
    let (method, path) = line.split_once(' ').unwrap();
    let url = format!("{method} https://{host}.us-east-1.amazonaws.com{path}");
    signed(support::request(&url, body), KEY_ID)
}

pub fn signed(request: Request<Bytes>, key_id: &str) -> Request<Bytes> {
    let service = request.uri().host().unwrap().rsplit('.').nth(3).unwrap();
    let signature = format!(
        "AWS4-HMAC-SHA256 Credential={key_id}/20270101/us-east-1/{service}/aws4_request, \
         SignedHeaders=host;x-amz-date, Signature={:032x}",
        fastrand::u128(..)
    );
    with_header(request, "authorization", &signature)
}

pub fn form(host: &str, body: &str) -> Request<Bytes> {
    with_header(rest(host, "POST /", body), "content-type", "application/x-www-form-urlencoded")
}

pub fn json(host: &str, target: &str, body: impl ToString) -> Request<Bytes> {
    let request = with_header(rest(host, "POST /", body), "x-amz-target", target);
    with_header(request, "content-type", "application/x-amz-json-1.1")
}

pub fn xml(body: impl ToString) -> Response<Bytes> {
    let mut answer = support::ok(body);
    answer.headers_mut().insert("content-type", "text/xml".parse().unwrap());
    answer
}

/// A call in the query protocol, and its answer with these members.
pub fn query(host: &str, body: &str, result: &str) -> Pair {
    let name = action(body);
    let answer = format!(
        "<{name}Response><{name}Result>{result}</{name}Result><ResponseMetadata>\
         <RequestId>real</RequestId></ResponseMetadata></{name}Response>"
    );
    (form(host, body), xml(answer))
}

pub fn ec2(body: &str, result: &str) -> Pair {
    let name = action(body);
    let id = fastrand::u64(..);
    (
        form("ec2", body),
        xml(format!("<{name}Response><requestId>{id}</requestId>{result}</{name}Response>")),
    )
}

fn action(body: &str) -> &str {
    body.split('&').find_map(|pair| pair.strip_prefix("Action=")).unwrap()
}

pub async fn call(rig: &Rig, (request, answer): &Pair) -> Reply {
    rig.exchange(request.clone(), answer.clone()).await
}

/// The first write reaches the cloud and the last does not. Gives the last one's reply.
pub async fn assert_suppressed(rig: &Rig, read: &Pair, write: &Pair) -> Reply {
    let mut replies = rig.repeat(PASSES, read, write).await;
    let seen = support::verdicts(&replies);
    let why: Vec<_> = rig
        .findings(IncidentKind::NoopLoop)
        .into_iter()
        .flat_map(|loop_| loop_.evidence)
        .filter(|one| !one.holds)
        .collect();
    assert_eq!(
        (seen[0], seen[PASSES - 1]),
        ("forwarded", "suppressed"),
        "{why:?} {:?}",
        write.0.body()
    );
    replies.pop().unwrap()
}

pub async fn assert_forwarded_after(rig: &Rig, read: &Pair, write: &Pair) {
    call(rig, read).await;
    assert_eq!(call(rig, write).await.verdict(), "forwarded", "{:?}", write.0);
}

/// The same call with one piece of its body replaced.
pub fn edited((request, answer): &Pair, from: &str, to: &str) -> Pair {
    let body = std::str::from_utf8(request.body()).unwrap();
    assert!(body.contains(from), "{from} is not in {body}");
    (request.clone().map(|_| body.replace(from, to).into()), answer.clone())
}

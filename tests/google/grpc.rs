//! Unary gRPC. The messages are written byte by byte, from the field numbers of GKE's API.

use std::io::Write;

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use http::{HeaderMap, Request, Response};
use noopgate::catalog::Catalog;
use noopgate::dialect::google::Google;
use noopgate::dialect::{Dialect, Incoming, Refusal, Trailers};
use noopgate::model::IncidentKind::NoopLoop;
use serde_json::json;

use crate::support::{Rig, request, verdicts, with_header};
use crate::{Loop, POOL, SUPPRESS_IGNORED, assert_names};

const NAME: &str = "projects/p/locations/l/clusters/c/nodePools/np";

fn varint(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

fn field(number: usize, value: impl AsRef<[u8]>) -> Vec<u8> {
    [varint(number << 3 | 2), varint(value.as_ref().len()), value.as_ref().to_vec()].concat()
}

fn choice(number: usize, value: usize) -> Vec<u8> {
    [varint(number << 3), varint(value)].concat()
}

fn frame(flag: u8, message: &[u8]) -> Bytes {
    [&[flag][..], &(message.len() as u32).to_be_bytes(), message].concat().into()
}

fn call(method: &str, fields: &[Vec<u8>]) -> Request<Bytes> {
    let line = format!(
        "POST https://container.googleapis.com/google.container.v1.ClusterManager/{method}"
    );
    with_header(request(&line, ""), "content-type", "application/grpc")
        .map(|_| frame(0, &fields.concat()))
}

fn reply(status: u16, fields: &[Vec<u8>]) -> Response<Bytes> {
    let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), status.into())]);
    let builder = Response::builder().header("content-type", "application/grpc");
    builder.extension(Trailers(trailers)).body(frame(0, &fields.concat())).unwrap()
}

/// Reads a running pool with this `config`, and sends an update with these fields.
fn pool_loop(config: &[Vec<u8>], update: &[Vec<u8>]) -> Loop {
    let pool = [field(1, "np"), choice(103, 2), field(2, config.concat())];
    let update = [&[field(8, NAME)], update].concat();
    Loop {
        read: (call("GetNodePool", &[field(6, NAME)]), reply(0, &pool)),
        write: (
            call("UpdateNodePool", &update),
            reply(0, &[field(1, "operation-1"), choice(4, 3)]),
        ),
    }
}

fn same_image() -> Loop {
    pool_loop(&[field(5, "COS_CONTAINERD")], &[field(6, "cos_containerd")])
}

#[tokio::test(start_paused = true)]
async fn a_suppressed_update_is_a_framed_operation_that_ends_in_status_zero() {
    let reply = same_image().suppressed(&Rig::new("").await).await;
    assert_eq!(reply.headers["content-type"], "application/grpc");
    assert_eq!(reply.trailers.unwrap()["grpc-status"], "0");
    assert_eq!(reply.body, frame(0, &reply.body[5..]));
    assert!(reply.body[7..].starts_with(b"operation-"));
}

#[tokio::test(start_paused = true)]
async fn cluster_api_gcp_1656_names_the_label_that_never_shows() {
    let label = field(1, [field(1, "capg-cluster-c"), field(2, "owned")].concat());
    let futile = pool_loop(&[field(1, "e2-medium")], &[field(33, label)]);
    assert!(futile.is_never_suppressed("").await);
    let rig = Rig::new(SUPPRESS_IGNORED).await;
    futile.suppressed(&rig).await;
    assert_names(&rig, NoopLoop, "config.resourceLabels");
}

#[tokio::test(start_paused = true)]
async fn a_compressed_frame_is_read() {
    let mut compressed = same_image();
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&compressed.write.0.body()[5..]).unwrap();
    let body = frame(1, &encoder.finish().unwrap());
    compressed.write.0 = with_header(compressed.write.0, "grpc-encoding", "gzip").map(|_| body);
    compressed.suppressed(&Rig::new("").await).await;
}

#[tokio::test(start_paused = true)]
async fn what_is_unknown_broken_or_failed_is_never_suppressed() {
    let image = [field(5, "COS")];
    let with_body = |change: fn(Bytes) -> Bytes| {
        let Loop { read, write } = same_image();
        Loop { read, write: (write.0.map(change), write.1) }
    };
    let mut failed = same_image();
    failed.write.1 = reply(10, &[]);
    let mut unread = same_image();
    unread
        .read
        .1
        .extensions_mut()
        .insert(reply(14, &[]).extensions().get::<Trailers>().unwrap().clone());
    let loops = [
        pool_loop(&image, &[field(6, "COS"), choice(900, 1)]),
        pool_loop(&image, &[field(6, "COS"), field(29, choice(900, 1))]),
        with_body(|body| body.slice(..body.len() - 1)),
        with_body(|body| body.repeat(2).into()),
        failed,
        unread,
    ];
    for (index, one) in loops.iter().enumerate() {
        assert!(one.is_never_suppressed(SUPPRESS_IGNORED).await, "loop {index}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_in_a_field_that_is_too_new_to_know_drops_the_proof() {
    let rig = Rig::new("").await;
    let with_new_field =
        |value| pool_loop(&[field(5, "COS"), choice(900, value)], &[field(6, "COS")]);
    with_new_field(1).suppressed(&rig).await;
    let Loop { read, write } = with_new_field(2);
    assert_eq!(verdicts(&rig.repeat(1, &read, &write).await), ["forwarded"]);
}

#[tokio::test(start_paused = true)]
async fn a_grpc_write_and_a_rest_write_reach_the_same_pool() {
    let update = json!({"imageType": "COS"});
    let by_rest = Loop::put(POOL, json!({"config": update}), update.clone());
    let rival = pool_loop(&[], &[field(6, "UBUNTU")]).write;
    let named = with_header(rival.0.clone(), "x-goog-request-params", &format!("name={NAME}"));
    for rival_call in [rival.0, named.map(|_| "not protobuf".into())] {
        let rig = Rig::new("").await;
        by_rest.suppressed(&rig).await;
        rig.exchange(rival_call, rival.1.clone()).await;
        assert_eq!(by_rest.then_writes(&rig, update.clone()).await, "forwarded");
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_method_passes_with_its_trailers() {
    let answer = reply(5, &[field(1, "x")]);
    let passed = Rig::new("").await.exchange(call("WatchEverything", &[]), answer.clone()).await;
    assert_eq!((&passed.body, passed.verdict()), (answer.body(), "forwarded"));
    assert_eq!(passed.trailers.unwrap()["grpc-status"], "5");
}

#[test]
fn a_refusal_is_a_status_in_the_headers_alone() {
    let (head, body) = same_image().write.0.into_parts();
    let incoming = Incoming { host: "container.googleapis.com", head: &head, body: Some(&body) };
    let protocol = Google.parse(&incoming, &Catalog::new(&[]).unwrap()).protocol;
    let throttle = Refusal::Throttle { retry_after: std::time::Duration::from_secs(1) };
    for (refusal, status) in [(throttle, "8"), (Refusal::Hold, "9")] {
        let response = protocol.refuse(refusal, "80% left\n");
        assert_eq!((response.status().as_u16(), response.body().len()), (200, 0));
        assert_eq!(response.headers()["grpc-status"], status);
        assert_eq!(response.headers()["grpc-message"], "80%25 left%0A");
    }
}

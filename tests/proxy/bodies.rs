//! A body near or past a limit arrives whole, within the rig's cap on memory.

use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use http::Response;
use noopgate::codec::{DEEPEST, LARGEST_BODY, MOST_VALUES};

use crate::rig::*;

/// A pool's settings with `count` items, each of which takes far more memory than text.
fn crowded(count: usize) -> Bytes {
    let items = vec![r#"{"a":0}"#; count].join(",");
    format!(r#"{{"taints":{{"taints":[{items}]}}}}"#).into()
}

/// Each with its content encoding.
fn past_a_limit() -> Vec<(&'static str, Bytes)> {
    let mut zeros = GzEncoder::new(Vec::new(), Compression::fast());
    zeros.write_all(&vec![b' '; LARGEST_BODY]).unwrap();
    let gigabyte = zeros.finish().unwrap().repeat(128);
    let deep = format!("{}0{}", r#"{"a":"#.repeat(DEEPEST + 1), "}".repeat(DEEPEST + 1));
    let long = format!(r#"{{"name":"{}"}}"#, "a".repeat(LARGEST_BODY));
    let plain = [deep.into(), "[".repeat(1 << 20).into(), long.into(), crowded(1_000_000)];
    plain.map(|body| ("identity", body)).into_iter().chain([("gzip", gigabyte.into())]).collect()
}

async fn uninspected(noopgate: &Noopgate) -> f64 {
    noopgate.metric("noopgate_uninspected_calls_total", "").await
}

#[tokio::test]
async fn a_write_past_a_limit_is_forwarded_uninspected() {
    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).serve().await;
    let mut caller = noopgate.caller(Protocol::Http1).await;
    for (sent, (encoding, body)) in (1..).zip(past_a_limit()) {
        let mut write = request("PUT", POOL, full(body.clone()));
        write.headers_mut().insert("content-encoding", encoding.parse().unwrap());
        assert!(caller.send(write).await.body == body, "body {sent}");
        assert_eq!(uninspected(&noopgate).await, f64::from(sent));
    }
    for (reason, count) in [("too_deep", 2.0), ("too_large", 2.0), ("too_many_values", 1.0)] {
        assert_eq!(noopgate.metric("noopgate_uninspected_calls_total", reason).await, count);
    }
}

#[tokio::test]
async fn an_answer_past_a_limit_is_passed_on_uninspected() {
    let bodies = past_a_limit();
    let served = bodies.clone();
    let origin = Origin::start(Protocol::Http1, move |call| {
        let asked = call.headers()["x-request-id"].to_str().unwrap().parse::<usize>();
        let (encoding, body) = served[asked.unwrap()].clone();
        async move {
            Ok(Response::builder().header("content-encoding", encoding).body(full(body)).unwrap())
        }
    })
    .await;
    let noopgate = Setup::before(&origin).serve().await;
    let mut caller = noopgate.caller(Protocol::Http1).await;
    for (index, (_, body)) in bodies.iter().enumerate() {
        let mut read = get(POOL);
        read.headers_mut().insert("x-request-id", index.into());
        assert!(caller.send(read).await.body == body, "body {index}");
        assert_eq!(uninspected(&noopgate).await, (index + 1) as f64);
    }
}

#[tokio::test]
async fn the_most_crowded_body_within_the_limits_is_inspected() {
    let body = crowded(MOST_VALUES / 2 - 2);
    let served = body.clone();
    let origin = Origin::start(Protocol::Http1, move |call| {
        let (body, sent) = (served.clone(), http_body_util::BodyExt::collect(call.into_body()));
        async move { sent.await.map(|_| Response::new(full(body))).map_err(std::io::Error::other) }
    })
    .await;
    let noopgate = Setup::before(&origin).serve().await;
    let mut caller = noopgate.caller(Protocol::Http1).await;
    for call in [request("PUT", POOL, full(body.clone())), get(POOL)] {
        assert!(caller.send(call).await.body == body);
    }
    assert_eq!(uninspected(&noopgate).await, 0.0);
}

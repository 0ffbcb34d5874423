//! The way of a call, where a client or a cloud does not play along.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use bytes::Bytes;
use flate2::write::GzEncoder;
use http::Response;
use noopgate::gate::Fault;
use noopgate::model::Client;
use noopgate::policy::Policy;
use serde_json::json;
use tokio::time::timeout;

use crate::support::*;

const POOL: &str =
    "https://container.googleapis.com/v1/projects/p/locations/l/clusters/c/nodePools/web";
const STATE: &str = r#"{"name": "web", "status": "RUNNING", "config": {"imageType": "COS"}}"#;

fn read(answer: Response<Bytes>) -> Pair {
    (request(&format!("GET {POOL}"), ""), answer)
}

fn write(image: &str) -> Pair {
    (
        request(&format!("PUT {POOL}"), json!({"imageType": image})),
        ok(json!({"name": "operation-1", "status": "DONE"})),
    )
}

async fn proven() -> Rig {
    let rig = Rig::new("").await;
    assert_eq!(rig.repeat(3, &read(ok(STATE)), &write("COS")).await[2].verdict(), "suppressed");
    rig
}

/// The verdict on the proven write, after a read with this answer.
async fn verdict_after(rig: &Rig, answer: Response<Bytes>) -> String {
    rig.repeat(1, &read(answer), &write("COS")).await[0].verdict().into()
}

/// A cloud that answers after a minute, and the count of its answers.
fn slow_cloud() -> (Cloud, Arc<AtomicUsize>) {
    let answered = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&answered);
    let cloud = Cloud::slow(move |_| {
        let counter = Arc::clone(&counter);
        async move {
            wait(60).await;
            counter.fetch_add(1, SeqCst);
            Ok(write("").1)
        }
    });
    (cloud, answered)
}

fn encoded(encoding: &str, body: &[u8]) -> Response<Bytes> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(body).unwrap();
    Response::builder()
        .header("content-encoding", encoding)
        .body(encoder.finish().unwrap().into())
        .unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_write_runs_to_its_end_after_its_client_has_gone() {
    let (rig, (cloud, answered)) = (proven().await, slow_cloud());
    let rival = rig.send("other", write("UBUNTU").0, &cloud);
    assert!(timeout(Duration::from_secs(1), rival).await.is_err());

    assert_eq!(verdict_after(&rig, ok(STATE)).await, "forwarded");
    rig.gate.drain().await;
    assert_eq!(answered.load(SeqCst), 1);
}

#[tokio::test(start_paused = true)]
async fn a_read_that_its_client_gave_up_on_ends_freshness() {
    let (rig, (cloud, _)) = (proven().await, slow_cloud());
    let (get, state) = read(ok(STATE));
    rig.exchange(get.clone(), state).await;
    assert!(timeout(Duration::from_secs(1), rig.send("controller", get, &cloud)).await.is_err());
    wait(1).await;

    let (put, done) = write("COS");
    assert_eq!(rig.exchange(put, done).await.verdict(), "forwarded");
}

#[tokio::test(start_paused = true)]
async fn a_compressed_read_is_inspected_and_passed_on_as_it_came() {
    let rig = proven().await;
    let (get, compressed) = read(encoded("gzip", STATE.as_bytes()));
    assert_eq!(rig.exchange(get, compressed.clone()).await.body, compressed.body());
    assert_eq!(verdict_after(&rig, compressed).await, "suppressed");
}

#[tokio::test(start_paused = true)]
async fn a_read_that_cannot_be_understood_licenses_nothing_and_arrives_whole() {
    let padded = format!("{STATE}{}", " ".repeat(9 << 20));
    let with = |member: &str| format!("{}, {member}}}", &STATE[..STATE.len() - 1]);
    let answers = [
        ok(&STATE[..STATE.len() - 1]),
        ok(with(r#""name": "web""#)),
        ok(with(&format!(r#""conditions": {}{}"#, "[".repeat(200), "]".repeat(200)))),
        ok(""),
        ok(&padded),
        encoded("gzip", padded.as_bytes()),
        encoded("br", STATE.as_bytes()),
        answer(206, STATE),
        answer(503, STATE),
    ];
    for (case, answer) in answers.into_iter().enumerate() {
        let rig = proven().await;
        assert_eq!(
            rig.exchange(read(ok("")).0, answer.clone()).await.body,
            answer.body(),
            "case {case}"
        );
        assert_eq!(verdict_after(&rig, answer).await, "forwarded", "case {case}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_write_that_may_have_reached_the_cloud_is_a_rival() {
    for (reached_cloud, status, verdict) in [(false, 502, "suppressed"), (true, 504, "forwarded")] {
        let rig = proven().await;
        let cloud = Cloud::slow(move |_| async move {
            Err(Fault { reached_cloud, timed_out: reached_cloud, cause: "no route".into() })
        });
        let reply = rig.send("other", write("UBUNTU").0, &cloud).await;

        assert_eq!(
            (reply.verdict(), &reply.json()["error"]["code"]),
            ("unreachable", &json!(status))
        );
        assert_eq!(verdict_after(&rig, ok(STATE)).await, verdict);
    }
}

#[tokio::test(start_paused = true)]
async fn writes_are_owed_after_a_time_in_bypass_but_not_after_any_reload() {
    let rig = proven().await;
    rig.gate.set_policy(Policy::default()).unwrap();
    assert_eq!(verdict_after(&rig, ok(STATE)).await, "suppressed");

    rig.gate.set_policy(Policy::parse("mode: bypass").unwrap()).unwrap();
    let client = Client { name: "other".into(), signed_in: false };
    assert!(rig.gate.admit_host(&client, "container.googleapis.com").is_none());
    rig.gate.set_policy(Policy::default()).unwrap();
    assert_eq!(verdict_after(&rig, ok(STATE)).await, "forwarded");
}

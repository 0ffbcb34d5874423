//! A made-up answer has the status and the shape of the cloud's last real one.

use std::time::SystemTime;

use bytes::Bytes;
use http::Response;
use noopgate::model::Clock;
use noopgate::store::Store;
use serde_json::{Value, json};

use crate::azure::{get, put};
use crate::support::*;

const CACHE: &str = "Microsoft.Cache/redis/r";
const STATUS: &str = "https://management.azure.com/subscriptions/s/providers/Microsoft.Cache/locations/l/asyncOperations";

fn cache(more: Value) -> Value {
    let mut cache =
        json!({"name": "r", "properties": {"port": 1, "provisioningState": "Succeeded"}});
    noopgate::catalog::overlay(&mut cache["properties"], more);
    cache
}

fn with(mut answer: Response<Bytes>, name: &'static str, value: &str) -> Response<Bytes> {
    answer.headers_mut().insert(name, value.parse().unwrap());
    answer
}

/// The last reply of a loop on Azure that gets this answer.
async fn last_reply(sent: Value, real: Response<Bytes>) -> Reply {
    let write = (put(CACHE, &json!({"properties": sent})).0, real);
    Rig::new("").await.repeat(8, &get(CACHE, &cache(json!({}))), &write).await.remove(7)
}

#[tokio::test(start_paused = true)]
async fn an_operation_is_done_at_once_under_the_real_status() {
    let real = answer(201, cache(json!({"provisioningState": "Updating"})));
    let real = with(real, "azure-asyncoperation", &format!("{STATUS}/1"));
    let reply = last_reply(json!({"port": 1}), with(real, "x-ms-request-id", "real")).await;

    assert_eq!((reply.verdict(), reply.status.as_u16()), ("suppressed", 201));
    assert_eq!(reply.json(), cache(json!({})));
    assert!(!reply.headers.contains_key("azure-asyncoperation"));
    assert_ne!(reply.headers["x-ms-request-id"], "real");
    let date = httpdate::parse_http_date(reply.headers["date"].to_str().unwrap()).unwrap();
    assert!(SystemTime::now().duration_since(date).unwrap().as_secs() < 60);
}

#[tokio::test(start_paused = true)]
async fn a_202_has_links_that_any_replica_can_answer() {
    let real = with(answer(202, ""), "azure-asyncoperation", &format!("{STATUS}/1?api-version=1"));
    let reply =
        last_reply(json!({"port": 1}), with(real, "location", &format!("{STATUS}/2"))).await;
    assert_eq!((reply.verdict(), reply.status.as_u16()), ("suppressed", 202));
    assert_eq!(reply.headers["location"], get(CACHE, &Value::Null).0.uri().to_string());

    let link = reply.headers["azure-asyncoperation"].to_str().unwrap();
    let poll = request(&format!("GET {link}"), "");
    let polled = Rig::new("").await.exchange(poll, answer(404, "{}")).await;
    assert_eq!((polled.verdict(), &polled.json()["status"]), ("suppressed", &json!("Succeeded")));
}

#[tokio::test(start_paused = true)]
async fn an_answer_with_something_that_no_read_shows_is_never_made_up() {
    for more in [json!({"accessKeys": {"primaryKey": "k"}}), json!({"jobs": [{"id": 7}]})] {
        let reply = last_reply(json!({"port": 1}), ok(cache(more.clone()))).await;
        assert_eq!(reply.verdict(), "forwarded", "{more}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_an_answer_with_the_whole_resource_proves_that_a_field_is_ignored() {
    for (real, verdict) in [
        (cache(json!({})), "suppressed"),
        (cache(json!({"tier": "gold"})), "forwarded"),
        (cache(json!({"port": null})), "forwarded"),
        (json!({"name": "r"}), "forwarded"),
    ] {
        let reply = last_reply(json!({"port": 1, "tier": "gold"}), ok(&real)).await;
        assert_eq!(reply.verdict(), verdict, "{real}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_receipt_is_repeated_as_it_came_and_a_job_is_not() {
    let (url, state) =
        ("https://api.acme.test/rules/r", json!({"id": "r", "status": "disabled", "size": 1}));
    let read = (request(&format!("GET {url}"), ""), ok(&state));
    for (real, verdict) in [
        (r#"{"status":"ok"}"#, "suppressed"),
        (r#"{"id":"r","size":1,"status":"saved"}"#, "suppressed"),
        ("OK", "suppressed"),
        (r#"{"id":"job-1"}"#, "forwarded"),
    ] {
        let rig = Rig::new("hosts: {intercept: [api.acme.test]}").await;
        let write = (request(&format!("PUT {url}"), &state), ok(real));
        let reply = rig.repeat(5, &read, &write).await.remove(4);
        assert_eq!((reply.verdict(), reply.text()), (verdict, real));
    }
}

#[tokio::test(start_paused = true)]
async fn a_replayed_error_has_a_new_request_id() {
    let id = "11111111-2222-3333-4444-555555555555";
    let error = json!({"error": {"code": "InvalidSku", "message": format!("See request {id}.")}});
    let write = (put(CACHE, &json!({"sku": 1})).0, with(answer(400, error), "x-ms-request-id", id));
    let read = (get(CACHE, &Value::Null).0, answer(404, "{}"));
    let replies = Rig::new("loops: {unproven: throttle}").await.repeat(40, &read, &write).await;

    let replayed = replies.iter().find(|reply| reply.verdict() == "replayed").unwrap();
    let new_id = replayed.headers["x-ms-request-id"].to_str().unwrap();
    assert!(new_id != id && replayed.text().contains(new_id), "{replayed:?}");
}

#[tokio::test(start_paused = true)]
async fn a_later_run_makes_up_the_same_answer_though_no_value_was_saved() {
    let state =
        json!({"name": "r", "properties": {"note": "hunter2", "provisioningState": "Succeeded"}});
    let accepted =
        with(answer(202, ""), "azure-asyncoperation", &format!("{STATUS}/1?v=1&s=hunter2"));
    for real in [answer(201, &state), accepted] {
        let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::starting_at(START));
        let write = (put(CACHE, &json!({"properties": {"note": "hunter2"}})).0, real.clone());
        let mut replies = Vec::new();
        for _ in 0..4 {
            let store = Store::open(&folder.path().join("state"), clock.clone()).await.unwrap();
            let rig = Rig::on_store("", clock.clone(), store.clone()).await;
            replies.extend(rig.repeat(1, &get(CACHE, &state), &write).await);
            store.close().await;
        }
        let last = &replies[3];
        assert_eq!(
            (last.verdict(), last.status, &last.body),
            ("suppressed", real.status(), real.body())
        );
        let files = walkdir::WalkDir::new(folder.path()).into_iter().flatten();
        let mut saved = files.filter_map(|file| std::fs::read(file.path()).ok());
        assert!(saved.all(|bytes| memchr::memmem::find(&bytes, b"hunter2").is_none()));
    }
}

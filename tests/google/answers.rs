//! What noopgate makes up, and how it reads the cloud's errors.

use noopgate::catalog::Catalog;
use noopgate::dialect::google::Google;
use noopgate::dialect::{Answer, Dialect, Incoming, Protocol, Refusal};
use noopgate::model::{ErrorClass, Outcome};
use serde_json::{Value, json};

use crate::shape::members;
use crate::support::{Rig, answer, ok, request, wait};
use crate::{Loop, POOL};

const COMPUTE: &str = "https://compute.googleapis.com/compute/v1/projects/p";
const REDIS: &str = "https://redis.googleapis.com/v1/projects/p/locations/l";

/// Polls the operation on each route, where `ID` stands for its name, on a gate that never saw it.
async fn assert_polls(id: &Value, routes: &[String], member: &str, done: Value) {
    let restarted = Rig::new("").await;
    wait(3600).await;
    let id = id.as_str().unwrap().rsplit('/').next().unwrap();
    for route in routes {
        let reply =
            restarted.exchange(request(&route.replace("ID", id), ""), answer(404, "{}")).await;
        assert_eq!((reply.verdict(), &reply.json()[member]), ("suppressed", &done), "{route}");
        let real = restarted.exchange(request(&route.replace("ID", "7"), ""), ok("{}")).await;
        assert_eq!(real.verdict(), "forwarded");
    }
}

#[tokio::test(start_paused = true)]
async fn a_gke_operation_is_polled_in_each_version_and_form() {
    let pool = Loop::put(POOL, json!({"locations": ["a"]}), json!({"locations": ["a"]}));
    let link = "https://container.googleapis.com/v1/projects/7/zones/l/operations/operation-1";
    let real = json!({"name": "operation-1", "status": "RUNNING", "statusMessage": "Updating", "selfLink": link});
    let operation = pool.answered(&real).suppressed(&Rig::new("").await).await.json();
    assert!(operation.get("statusMessage").is_none() && operation.get("error").is_none());
    let routes = ["v1/projects/p/zones", "v1beta1/projects/p/locations"]
        .map(|place| format!("GET https://container.googleapis.com/{place}/l/operations/ID"));
    let own_link = format!("GET {}", operation["selfLink"].as_str().unwrap());
    assert_polls(&operation["name"], &routes, "status", json!("DONE")).await;
    let reply = Rig::new("").await.exchange(request(&own_link, ""), answer(404, "{}")).await;
    assert_eq!(reply.json()["name"], operation["name"]);
}

#[tokio::test(start_paused = true)]
async fn a_compute_operation_says_where_to_poll_it() {
    let labels = json!({"labels": {"a": "b"}});
    for (place, collection, member) in [
        ("zones/z-a", "disks", "zone"),
        ("regions/r", "addresses", "region"),
        ("global", "images", ""),
    ] {
        let url = format!("{COMPUTE}/{place}/{collection}/x");
        let set = Loop::new(&url, labels.clone(), &format!("POST {url}/setLabels"), labels.clone());
        let www = format!("https://www.googleapis.com/compute/v1/projects/p/{place}");
        let link = format!("{www}/operations/operation-1");
        let real = json!({"name": "operation-1", "status": "RUNNING", "selfLink": link, "targetLink": url, member: www});
        let rig = Rig::new("").await;
        let operation = set.answered(&real).suppressed(&rig).await.json();
        assert_eq!((members(&operation), &operation["targetLink"]), (members(&real), &json!(url)));
        let poll = request(&format!("GET {}", operation["selfLink"].as_str().unwrap()), "");
        assert_eq!(rig.exchange(poll, answer(404, "{}")).await.json(), operation);
        for name in ["zone", "region"] {
            assert_eq!(
                operation[name].as_str().is_some_and(|url| url.ends_with(place)),
                name == member
            );
        }
        let at = format!("{COMPUTE}/{place}/operations/ID");
        let routes = [format!("GET {at}"), format!("POST {at}/wait")];
        assert_polls(&operation["name"], &routes, "status", json!("DONE")).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_running_operation_is_the_last_real_one_whose_polls_the_cloud_answers() {
    let (url, state) =
        (format!("{REDIS}/instances/r"), json!({"displayName": "cache", "port": 6379}));
    let write = format!("PATCH {url}?updateMask=displayName");
    let name = "projects/p/locations/l/operations/1";
    let update = Loop::new(&url, state, &write, json!({"displayName": "cache"}));
    let update = update.answered(&json!({"name": name, "done": false}));
    let poll = || request(&format!("GET {REDIS}/operations/1"), "");
    for (password, verdict) in [(Value::Null, "suppressed"), (json!("hunter2"), "forwarded")] {
        let result = json!({"@type": "type.googleapis.com/Instance", "displayName": "cache", "port": 6379, "password": password});
        let (rig, done) =
            (Rig::new("").await, json!({"name": name, "done": true, "response": result}));
        for _ in 0..4 {
            rig.repeat(1, &update.read, &update.write).await;
            assert_eq!(rig.exchange(poll(), ok(&done)).await.verdict(), "forwarded");
        }
        let reply = rig.repeat(1, &update.read, &update.write).await.remove(0);
        assert_eq!((reply.verdict(), reply.json() == done), (verdict, verdict == "suppressed"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_result_of_an_operation_can_prove_that_a_field_is_ignored() {
    let (url, state) =
        (format!("{REDIS}/instances/r"), json!({"displayName": "cache", "port": 6379}));
    let write = format!("PATCH {url}?updateMask=displayName");
    let name = "projects/p/locations/l/operations/1";
    let update = Loop::new(&url, state, &write, json!({"displayName": "new"}));
    let update = update.answered(&json!({"name": name}));
    for (shown, verdict) in [("cache", "suppressed"), ("new", "forwarded")] {
        let done =
            json!({"name": name, "done": true, "response": {"displayName": shown, "port": 6379}});
        let (rig, mut last) = (Rig::new("").await, String::new());
        for _ in 0..8 {
            rig.exchange(update.read.0.clone(), update.read.1.clone()).await;
            last =
                rig.exchange(update.write.0.clone(), update.write.1.clone()).await.verdict().into();
            rig.exchange(request(&format!("GET {REDIS}/operations/1"), ""), ok(&done)).await;
            wait(30).await;
        }
        assert_eq!(last, verdict, "{shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_dns_change_is_polled_as_a_change() {
    let zone = "https://dns.googleapis.com/dns/v1/projects/p/managedZones/z";
    let record =
        json!({"name": "a.example.com.", "type": "A", "ttl": 60, "rrdatas": ["192.0.2.1"]});
    let change = json!({"additions": [record], "deletions": [record]});
    let list = format!("{zone}/rrsets?name=a.example.com.&type=A");
    let replace =
        Loop::new(&list, json!({"rrsets": [record]}), &format!("POST {zone}/changes"), change);
    let change = replace.suppressed(&Rig::new("").await).await.json();
    assert_polls(&change["id"], &[format!("GET {zone}/changes/ID")], "status", json!("done")).await;
}

fn protocol() -> Box<dyn Protocol> {
    let (head, body) = request(&format!("PUT {POOL}"), "{}").into_parts();
    let incoming = Incoming { host: "container.googleapis.com", head: &head, body: Some(&body) };
    Google.parse(&incoming, &Catalog::new(&[]).unwrap()).protocol
}

#[test]
fn only_a_request_that_is_wrong_in_itself_is_invalid() {
    for (status, code, reason, message, class) in [
        (400, "INVALID_ARGUMENT", "badRequest", "No such image", Some(ErrorClass::Invalid)),
        (400, "", "invalid", "Invalid value for field", Some(ErrorClass::Invalid)),
        (400, "FAILED_PRECONDITION", "", "Cluster is upgrading", Some(ErrorClass::Other)),
        (400, "INVALID_ARGUMENT", "", "Insufficient quota", Some(ErrorClass::Other)),
        (400, "", "resourceNotReady", "", Some(ErrorClass::Other)),
        (403, "", "rateLimitExceeded", "", Some(ErrorClass::Throttled)),
        (403, "PERMISSION_DENIED", "forbidden", "", Some(ErrorClass::Other)),
        (429, "RESOURCE_EXHAUSTED", "", "", Some(ErrorClass::Throttled)),
        (404, "NOT_FOUND", "", "", Some(ErrorClass::NotFound)),
        (499, "CANCELLED", "", "", None),
        (503, "UNAVAILABLE", "", "", None),
    ] {
        let error = json!({"status": code, "message": message, "errors": [{"reason": reason}]});
        let (head, body) = answer(status, json!({"error": error})).into_parts();
        let answer = Answer {
            status: head.status,
            headers: &head.headers,
            trailers: None,
            body: Some(&body),
        };
        match protocol().outcome(&answer) {
            Outcome::Rejected(error) => assert_eq!(Some(error.class), class, "{code} {reason}"),
            other => assert_eq!((other, class), (Outcome::Unknown, None)),
        }
    }
}

#[test]
fn a_throttle_is_retried_and_a_hold_is_not() {
    let refusal = |refusal| {
        let response = protocol().refuse(refusal, "why");
        let error = serde_json::from_slice::<Value>(response.body()).unwrap()["error"].take();
        format!(
            "{} {} {}",
            response.status().as_u16(),
            error["status"],
            error["errors"][0]["reason"]
        )
    };
    let throttle = Refusal::Throttle { retry_after: std::time::Duration::from_secs(2) };
    assert_eq!(refusal(throttle), r#"429 "RESOURCE_EXHAUSTED" "rateLimitExceeded""#);
    assert_eq!(refusal(Refusal::Hold), r#"400 "FAILED_PRECONDITION" "noopgateHold""#);
}

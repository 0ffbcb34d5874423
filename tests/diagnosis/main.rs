//! What an incident says of its loop's cause, through the real gate, on a fake clock.

// This binary uses only a part of these.
#[allow(dead_code)]
#[path = "../aws/requests.rs"]
mod aws;
#[path = "../support/mod.rs"]
mod support;

mod errors;
mod evidence;
mod fixes;
mod names;
mod reports;
mod values;

use noopgate::model::{Cause, Finding, IncidentKind, Suspect};
use serde_json::Value;
use support::{Pair, Rig, ok, request, wait};

/// A gate that also reads an API that the catalog does not know.
async fn rig() -> Rig {
    Rig::new("hosts: { intercept: ['*.amazonaws.com', api.acme.test] }").await
}

/// Runs a pass every 30 seconds, for long enough that any kind of loop is reported.
async fn run(rig: &Rig, pass: impl Fn(usize) -> Vec<Pair>) {
    for number in 0..16 {
        for pair in pass(number) {
            aws::call(rig, &pair).await;
        }
        wait(30).await;
    }
}

async fn diagnose(kind: IncidentKind, pass: &[Pair]) -> Finding {
    let rig = rig().await;
    run(&rig, |_| pass.to_vec()).await;
    rig.finding(kind)
}

const WIDGET: &str = "https://api.acme.test/widgets/w1";

/// A read and a write of one resource of that API.
fn widget(method: &str, sent: &Value, read: &Value) -> Vec<Pair> {
    vec![
        (request(&format!("GET {WIDGET}"), ""), ok(read)),
        (request(&format!("{method} {WIDGET}"), sent), ok(read)),
    ]
}

async fn cause_of_put(sent: Value, read: Value) -> Cause {
    diagnose(IncidentKind::NoopLoop, &widget("PUT", &sent, &read)).await.cause
}

/// A call to one of AWS's JSON APIs, and its answer.
fn rpc(host: &str, target: &str, body: Value, answer: Value) -> Pair {
    (aws::json(host, target, body), ok(answer))
}

fn fields(cause: &Cause) -> Vec<&str> {
    cause.suspects.iter().map(|suspect| suspect.field.as_str()).collect()
}

#[track_caller]
fn suspect<'a>(cause: &'a Cause, field: &str) -> &'a Suspect {
    let found = cause.suspects.iter().find(|suspect| suspect.field == field);
    found.unwrap_or_else(|| panic!("{field} is not in {cause:#?}"))
}

/// The sent and the read value of a suspect.
#[track_caller]
fn sides<'a>(cause: &'a Cause, field: &str) -> (Option<&'a str>, Option<&'a str>) {
    let suspect = suspect(cause, field);
    (suspect.sent.as_deref(), suspect.read.as_deref())
}

#[track_caller]
fn assert_unknown(cause: &Cause) {
    assert!(cause.field.is_none() && cause.summary.contains("Cause unknown"), "{cause:#?}");
}

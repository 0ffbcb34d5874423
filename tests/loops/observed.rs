//! A proof rests on what the cloud was seen to do, whatever the catalog says.

use noopgate::model::IncidentKind::NoopLoop;
use serde_json::{Value, json};

use crate::gke::{F, S};
use crate::support::*;

const POLICY: &str = r#"
catalog:
  - service: acme/api
    hosts: [api.acme.test]
    resources:
      check:
        rest: { path: "/checks/{check}" }
        health: { at: phase, settled: [ready] }
        fields:
          phase: { ignore: output }
          result: { ignore: output }
"#;
const CHECK: &str = "https://api.acme.test/checks/c";

async fn read(rig: &Rig, state: &Value) {
    rig.exchange(request(&format!("GET {CHECK}"), ""), ok(state)).await;
}

/// A read, and then a write that the cloud would answer with `echo`. Gives the write's verdict.
async fn pass(rig: &Rig, state: &Value, body: &Value, echo: &Value) -> String {
    read(rig, state).await;
    let reply = rig.exchange(request(&format!("PATCH {CHECK}"), body), ok(echo)).await;
    wait(40).await;
    reply.verdict().into()
}

async fn passes(rig: &Rig, count: usize, state: &Value, body: &Value, echo: &Value) -> Vec<String> {
    let mut verdicts = Vec::new();
    for _ in 0..count {
        verdicts.push(pass(rig, state, body, echo).await);
    }
    verdicts
}

fn evidence(rig: &Rig, condition: &str) -> String {
    let evidence = rig.finding(NoopLoop).evidence;
    evidence.into_iter().find(|it| it.condition == condition).unwrap().detail
}

#[tokio::test(start_paused = true)]
async fn a_write_that_the_clouds_own_answer_leaves_out_is_proven_ignored() {
    let (rig, body) = (Rig::new(POLICY).await, json!({"port": 80, "colour": "red"}));
    let state = json!({"phase": "ready", "port": 80});
    assert_eq!(passes(&rig, 5, &state, &body, &state).await, [F, F, F, S, S]);
    assert!(evidence(&rig, "satisfied").contains("own answer"));
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_shows_the_value_or_work_under_way_proves_nothing() {
    let (state, body) = (json!({"phase": "ready", "port": 80}), json!({"port": 81}));
    for echo in
        [json!({"phase": "ready", "port": 81}), json!({"phase": "busy", "port": 80}), json!({})]
    {
        let rig = Rig::new(POLICY).await;
        assert_eq!(passes(&rig, 10, &state, &body, &echo).await, [F; 10], "{echo}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_the_cloud_applies_ends_the_proof_of_an_ignored_write() {
    let (rig, body) = (Rig::new(POLICY).await, json!({"port": 81}));
    let state = json!({"phase": "ready", "port": 80});
    assert_eq!(passes(&rig, 4, &state, &body, &state).await[3], S);
    wait(900).await;
    let applied = json!({"phase": "ready", "port": 81});
    assert_eq!(passes(&rig, 5, &state, &body, &applied).await, [F; 5]);
}

fn with_result(result: u32) -> Value {
    json!({"phase": "ready", "port": 80, "result": {"run": result}})
}

#[tokio::test(start_paused = true)]
async fn a_write_that_moves_an_output_each_time_does_work() {
    let (rig, body) = (Rig::new(POLICY).await, json!({"port": 80}));
    for run in 0..10 {
        read(&rig, &with_result(run)).await;
        assert_eq!(pass(&rig, &with_result(run), &body, &with_result(run + 1)).await, F);
    }
    assert!(evidence(&rig, "repeated").starts_with("`result"), "{}", evidence(&rig, "repeated"));
}

#[tokio::test(start_paused = true)]
async fn an_output_that_also_moves_by_itself_is_no_sign_of_work() {
    let (rig, body) = (Rig::new(POLICY).await, json!({"port": 80}));
    let mut last = String::new();
    for tick in 0..5 {
        read(&rig, &with_result(2 * tick)).await;
        let state = with_result(2 * tick + 1);
        last = pass(&rig, &state, &body, &state).await;
    }
    assert_eq!(last, S);
}

//! Shapes that GKE does not have: revisions, batches, paged lists and ids that the server picks.

use noopgate::model::IncidentKind::{FailingLoop, Fight, NoopLoop, VersionLoop};
use serde_json::{Value, json};

use crate::gke::{F, S};
use crate::support::*;

const POLICY: &str = r#"
loops: { unproven: throttle, backoff: { after: 290s }, pace: { max_delay: 0s } }
catalog:
  - service: acme/api
    hosts: [api.acme.test]
    resources:
      template: { id: "templates/{template}" }
      record: { id: "records/{record}", keys: { record: name }, keep: true }
    operations:
      getTemplate:
        kind: read
        routes: ["GET /templates/{template}"]
        shows: [{ resource: template }]
      addVersion:
        kind: create
        routes: ["POST /templates/{template}/versions"]
        resource: template
        sets: { data: data }
        revises: latestVersion
      listRecords:
        kind: read
        routes: [GET /records]
        shows: [{ resource: record, each: records }]
        pages: { token: ["?page"], next: [next] }
      upsertRecords:
        kind: update
        routes: [POST /upsert]
        resource: record
        each: records
        keys: { record: name }
        sets: { target: target }
      addRecord: { kind: create, routes: [POST /records], resource: record }
      deleteRecord: { kind: delete, routes: ["DELETE /records/{record}"], resource: record }
"#;
const T: &str = "throttled";

async fn call(rig: &Rig, line: &str, body: impl ToString, answer: Value) -> String {
    let request = request(&line.replacen(' ', " https://api.acme.test", 1), body);
    rig.exchange(request, ok(answer)).await.verdict().into()
}

struct Template {
    rig: Rig,
    version: u32,
}

impl Template {
    async fn pass(&mut self, data: Value) -> String {
        call(&self.rig, "GET /templates/t", "", json!({"latestVersion": self.version})).await;
        let body = json!({ "data": data });
        let verdict = call(&self.rig, "POST /templates/t/versions", body, json!({})).await;
        self.version += u32::from(verdict == F);
        wait(25).await;
        verdict
    }

    async fn throttled() -> Self {
        let mut template = Self { rig: Rig::new(POLICY).await, version: 1 };
        for _ in 0..13 {
            assert_eq!(template.pass(json!("same")).await, F);
        }
        assert_eq!(template.pass(json!("same")).await, T);
        template
    }
}

#[tokio::test(start_paused = true)]
async fn identical_revisions_are_throttled_and_never_made_up() {
    let mut template = Template::throttled().await;
    for _ in 0..100 {
        assert_ne!(template.pass(json!("same")).await, S);
    }
    assert!((25..35).contains(&template.version), "{}", template.version);
    let cause = template.rig.finding(VersionLoop).cause;
    assert_eq!(cause.field, None);
    assert!(cause.summary.contains("`latestVersion`, with the data unchanged"));
}

#[tokio::test(start_paused = true)]
async fn a_revision_passes_at_once_when_the_newest_is_another() {
    let mut template = Template::throttled().await;
    template.version += 1;
    assert_eq!(template.pass(json!("same")).await, F);

    let mut template = Template::throttled().await;
    assert_eq!(template.pass(json!("other")).await, F);
    assert_eq!(template.pass(json!("same")).await, F);
}

#[tokio::test(start_paused = true)]
async fn revisions_with_a_nonce_all_pass_and_the_nonce_is_named_but_not_shown() {
    let mut template = Template { rig: Rig::new(POLICY).await, version: 1 };
    for nonce in 0..20 {
        let data = json!({"image": "one", "userData": format!("hunter{nonce}")});
        assert_eq!(template.pass(data).await, F);
    }
    let finding = template.rig.finding(VersionLoop);
    assert_eq!(finding.cause.field.as_deref(), Some("data.userData"));
    assert!(!format!("{finding:?}").contains("hunter"));
}

fn records(targets: [&str; 2]) -> Value {
    json!({"records": [{"name": "a", "target": targets[0]}, {"name": "b", "target": targets[1]}]})
}

async fn upsert(rig: &Rig, targets: [&str; 2]) -> String {
    let verdict = call(rig, "POST /upsert", records(targets), json!({})).await;
    wait(25).await;
    verdict
}

async fn proven_batch() -> Rig {
    let rig = Rig::new(POLICY).await;
    for expected in [F, F, F, S] {
        call(&rig, "GET /records", "", records(["x", "y"])).await;
        assert_eq!(upsert(&rig, ["x", "y"]).await, expected);
    }
    rig
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_one_incident_and_passes_whole_if_any_member_may_change() {
    for (read, written) in [(["x", "y"], ["x", "new"]), (["x", "drifted"], ["x", "y"])] {
        let rig = proven_batch().await;
        assert!(rig.finding(NoopLoop).cause.summary.contains("records/b"));
        call(&rig, "GET /records", "", records(read)).await;
        assert_eq!(upsert(&rig, written).await, F);
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_licenses_nothing_until_its_last_page() {
    let rig = proven_batch().await;
    let mut first_page = records(["x", "y"]);
    first_page["next"] = json!("more");
    call(&rig, "GET /records", "", first_page.clone()).await;
    assert_eq!(upsert(&rig, ["x", "y"]).await, F);

    call(&rig, "GET /records", "", first_page).await;
    call(&rig, "GET /records?page=more", "", json!({"records": []})).await;
    assert_eq!(upsert(&rig, ["x", "y"]).await, S);
}

#[tokio::test(start_paused = true)]
async fn deleting_and_creating_under_a_new_id_each_time_is_a_fight() {
    let rig = Rig::new(POLICY).await;
    for id in 0..20 {
        assert_eq!(call(&rig, &format!("DELETE /records/{id}"), "", json!({})).await, F);
        assert_eq!(call(&rig, "POST /records", json!({"target": "x"}), json!({})).await, F);
        wait(60).await;
    }
    assert!(rig.finding(Fight).cause.summary.contains("remove and add"));
    assert_eq!(rig.gate.services.reporter.incidents().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_failing_create_with_no_id_yet_is_replayed_and_its_field_is_named() {
    let rig = Rig::new(POLICY).await;
    let create = request("POST https://api.acme.test/records", json!({"target": "x", "ttl": -1}));
    let invalid = answer(400, json!({"code": "invalid", "message": "The TTL is negative."}));
    for pass in 0..14 {
        let reply = rig.exchange(create.clone(), invalid.clone()).await;
        assert_eq!(reply.verdict(), if pass < 13 { F } else { "replayed" });
        wait(25).await;
    }
    assert_eq!(rig.finding(FailingLoop).cause.field.unwrap(), "ttl");
}

#[tokio::test(start_paused = true)]
async fn like_creates_are_a_leak_only_when_they_go_on() {
    let rig = Rig::new(POLICY).await;
    for pause in [0, 10] {
        assert!(rig.gate.services.reporter.incidents().is_empty());
        for _ in 0..40 {
            assert_eq!(call(&rig, "POST /records", json!({"target": "x"}), json!({})).await, F);
            wait(pause).await;
        }
    }
    assert!(rig.finding(VersionLoop).cause.summary.contains("one more resource"));
}

#[tokio::test(start_paused = true)]
async fn writes_with_no_known_target_do_not_crowd_each_other_out() {
    let rig = Rig::new("").await;
    let unknown = |name| request(&format!("POST {}/things/{name}:set", crate::gke::LOCATION), "{}");
    let invalid = answer(400, json!({"error": {"status": "INVALID_ARGUMENT"}}));
    for _ in 0..5 {
        for name in 0..60 {
            assert_eq!(rig.exchange(unknown(name), ok("{}")).await.verdict(), F);
        }
        assert_eq!(rig.exchange(unknown(60), invalid.clone()).await.verdict(), F);
        wait(100).await;
    }
    assert_eq!((rig.findings(NoopLoop).len(), rig.findings(FailingLoop).len()), (60, 1));
}

#[tokio::test(start_paused = true)]
async fn six_different_edits_are_no_loop() {
    let mut template = Template { rig: Rig::new(POLICY).await, version: 1 };
    for edit in 0..6 {
        template.pass(json!({"statement": edit})).await;
        wait(600).await;
    }
    assert!(template.rig.gate.services.reporter.incidents().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_job_that_makes_and_destroys_records_with_new_ids_is_no_loop() {
    let rig = Rig::new(POLICY).await;
    for id in 0..30 {
        call(&rig, "POST /records", json!({"target": "x"}), json!({})).await;
        wait(20).await;
        call(&rig, &format!("DELETE /records/{id}"), "", json!({})).await;
        wait(20).await;
    }
    assert!(rig.gate.services.reporter.incidents().is_empty());
}

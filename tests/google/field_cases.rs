//! Loops from public bug reports. Each test is named after its report.

use noopgate::model::IncidentKind::{Fight, NoopLoop};
use serde_json::{Value, json};

use crate::support::{Rig, ok, request, verdicts, wait};
use crate::{CLUSTER, Loop, PASSES, POOL, SUPPRESS_IGNORED, assert_names};

/// Runs passes whose write starts an operation, which the controller polls to its end.
async fn polling(rig: &Rig, operations: &str, mut pass: impl FnMut(usize) -> Loop) -> Vec<String> {
    let mut seen = Vec::new();
    for index in 0..PASSES {
        let Loop { read, write } = pass(index);
        rig.exchange(read.0, read.1).await;
        let running = json!({"name": format!("operation-{index}"), "status": "RUNNING"});
        let reply = rig.exchange(write.0, ok(running)).await;
        let name = reply.json()["name"].as_str().unwrap().to_owned();
        wait(15).await;
        let poll = request(&format!("GET {operations}/{name}"), "");
        let polled = rig.exchange(poll, ok(json!({"name": name, "status": "DONE"}))).await;
        assert_eq!((polled.verdict(), &polled.json()["status"]), (reply.verdict(), &json!("DONE")));
        seen.push(reply.verdict().to_owned());
        wait(15).await;
    }
    seen
}

const GKE_OPERATIONS: &str =
    "https://container.googleapis.com/v1/projects/p/locations/l/operations";

/// A write that the cloud ignores is flagged, and suppressed only for a user who opts in.
async fn assert_ignored(
    operations: &str,
    pass: impl Fn(usize) -> Loop,
    field: &str,
    change: Value,
) {
    let rig = Rig::new("").await;
    assert_eq!(polling(&rig, operations, &pass).await, ["forwarded"; PASSES]);
    assert_names(&rig, NoopLoop, field);

    let rig = Rig::new(SUPPRESS_IGNORED).await;
    let seen = polling(&rig, operations, &pass).await;
    assert!(seen[0] == "forwarded" && seen[4..] == ["suppressed"; 4], "{seen:?}");
    assert_names(&rig, NoopLoop, field);
    assert_eq!(pass(PASSES).then_writes(&rig, change).await, "forwarded");
}

#[tokio::test(start_paused = true)]
async fn config_connector_5506_names_the_relay_mode() {
    let config = |inner| json!({"advancedDatapathObservabilityConfig": inner});
    let update =
        |mode| json!({"update": {"desiredMonitoringConfig": config(json!({"relayMode": mode}))}});
    let state = json!({"monitoringConfig": config(json!({"enableRelay": false}))});
    let pass = |_| Loop::put(CLUSTER, state.clone(), update("DISABLED"));
    let field = "monitoringConfig.advancedDatapathObservabilityConfig.relayMode";
    assert_ignored(GKE_OPERATIONS, pass, field, update("INTERNAL_VPC_LB")).await;
}

#[tokio::test(start_paused = true)]
async fn config_connector_6360_names_the_edition_though_the_settings_version_moves() {
    let project = "https://sqladmin.googleapis.com/sql/v1beta4/projects/p";
    let tier = "db-custom-1-3840";
    let update = |edition, version: usize| json!({"settings": {"tier": tier, "edition": edition, "settingsVersion": version.to_string()}});
    let pass = |index: usize| {
        let settings = json!({"tier": tier, "settingsVersion": index.to_string()});
        let state = json!({"etag": format!("e{index}"), "settings": settings});
        Loop::put(&format!("{project}/instances/db"), state, update("ENTERPRISE", index))
    };
    let change = update("ENTERPRISE_PLUS", PASSES);
    assert_ignored(&format!("{project}/operations"), pass, "settings.edition", change).await;
}

#[tokio::test(start_paused = true)]
async fn upjet_gcp_742_names_the_label_that_gke_adds() {
    let added = "goog-gke-node-pool-provisioning-model";
    let state = json!({"config": {"resourceLabels": {"team": "a", added: "on-demand"}}});
    let update = |team| json!({"resourceLabels": {"labels": {"team": team}}});
    let pass = |_| Loop::put(POOL, state.clone(), update("a"));
    let field = format!("config.resourceLabels[\"{added}\"]");
    assert_ignored(GKE_OPERATIONS, pass, &field, update("b")).await;
}

#[tokio::test(start_paused = true)]
async fn provider_gcp_435_names_the_reordered_locations() {
    let rig = Rig::new("").await;
    let state = json!({"locations": ["us-central1-a", "us-central1-b"]});
    let pool = Loop::put(POOL, state, json!({"locations": ["us-central1-b", "us-central1-a"]}));
    assert_eq!(polling(&rig, GKE_OPERATIONS, |_| pool.clone()).await[3..], ["suppressed"; 5]);
    assert_names(&rig, NoopLoop, "locations");
    assert_eq!(pool.then_writes(&rig, json!({"locations": ["us-central1-b"]})).await, "forwarded");
}

#[tokio::test(start_paused = true)]
async fn terraform_google_28688_names_the_components_whose_order_keeps_changing() {
    let rig = Rig::new("").await;
    let config = |components| json!({"componentConfig": {"enableComponents": components}});
    let update = |components| json!({"update": {"desiredMonitoringConfig": config(components)}});
    let pass = |index: usize| {
        let mut read = ["SYSTEM_COMPONENTS", "JOBSET", "POD"];
        read.rotate_left(index % 3);
        let state = json!({"monitoringConfig": config(json!(read))});
        Loop::put(CLUSTER, state, update(json!(["SYSTEM_COMPONENTS", "POD", "JOBSET"])))
    };
    assert_eq!(polling(&rig, GKE_OPERATIONS, pass).await[3..], ["suppressed"; 5]);
    assert_names(&rig, NoopLoop, "monitoringConfig.componentConfig.enableComponents");
    assert_eq!(pass(0).then_writes(&rig, update(json!(["POD"]))).await, "forwarded");
}

#[tokio::test(start_paused = true)]
async fn terraform_google_377_names_the_network_and_tells_projects_apart() {
    let rig = Rig::new("").await;
    let url = "https://compute.googleapis.com/compute/v1/projects/p/global/firewalls/fw";
    let firewall = |network| json!({"name": "fw", "network": network});
    let state = firewall("https://www.googleapis.com/compute/v1/projects/p/global/networks/n");
    let rule = Loop::put(url, state, firewall("projects/p/global/networks/n"));
    rule.suppressed(&rig).await;
    assert_names(&rig, NoopLoop, "network");
    assert_eq!(rule.then_writes(&rig, firewall("projects/q/global/networks/n")).await, "forwarded");
}

#[tokio::test(start_paused = true)]
async fn config_connector_12755_names_the_etag_and_the_update_time() {
    let rig = Rig::new("").await;
    let url = "https://orgpolicy.googleapis.com/v2/organizations/111122223333/policies/c";
    let policy = |enforce| json!({"spec": {"rules": [{"enforce": enforce}]}});
    let pass = |index: usize| {
        let time = format!("2026-01-01T00:{index:02}:00Z");
        let spec =
            json!({"rules": [{"enforce": true}], "etag": format!("e{index}"), "updateTime": time});
        Loop::new(
            url,
            json!({"spec": spec}),
            &format!("PATCH {url}?updateMask=policy.spec"),
            policy(true),
        )
        .answered(&json!({"spec": spec}))
    };
    let mut replies = Vec::new();
    for Loop { read, write } in (0..PASSES).map(pass) {
        replies.extend(rig.repeat(1, &read, &write).await);
    }
    assert_eq!(verdicts(&replies)[3..], ["suppressed"; 5]);
    assert_eq!(replies[7].json()["spec"]["etag"], "e7");
    assert_names(&rig, NoopLoop, "spec.etag");
    assert_names(&rig, NoopLoop, "spec.updateTime");
    assert_eq!(pass(PASSES).then_writes(&rig, policy(false)).await, "forwarded");
}

/// The write works each time, and something outside undoes it `gap` seconds later.
async fn assert_fight(undone: Loop, done: Value, gap: u64, field: &str) {
    for policy in ["", SUPPRESS_IGNORED] {
        let rig = Rig::new(policy).await;
        for _ in 0..PASSES {
            assert_eq!(verdicts(&rig.repeat(1, &undone.read, &undone.write).await), ["forwarded"]);
            rig.exchange(undone.read.0.clone(), ok(&done)).await;
            wait(gap).await;
        }
        rig.repeat(1, &undone.read, &undone.write).await;
        assert_names(&rig, Fight, field);
    }
}

#[tokio::test(start_paused = true)]
async fn upjet_gcp_249_is_a_fight_with_auto_upgrade() {
    let pinned = Loop::put(
        POOL,
        json!({"version": "1.24.10-gke.1"}),
        json!({"nodeVersion": "1.24.9-gke.1"}),
    );
    assert_fight(pinned, json!({"version": "1.24.9-gke.1"}), 600, "version").await;
}

#[tokio::test(start_paused = true)]
async fn gke_operator_190_is_a_daily_fight_over_the_size() {
    let grown = json!({"nodePools": [{"name": "np", "initialNodeCount": 1}]});
    let shrink =
        Loop::new(CLUSTER, grown, &format!("POST {POOL}:setSize"), json!({"nodeCount": 0}));
    assert_fight(shrink, json!({"nodePools": [{"name": "np"}]}), 86_400, "nodeCount").await;
}

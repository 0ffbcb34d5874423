//! MachineDeployments: turns, scaling to zero and deletes.

use serde_json::{Value, json};

use crate::rig::{
    Answer, DEFAULTS, PROTECT, Webhook, annotated, deployment, judged, patched, with_old_machines,
    with_template,
};

const AUTOSCALER_MIN_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";

/// Sends what the API server sends for `kubectl scale`.
async fn scale(webhook: &Webhook, name: &str, from: u32, to: u32) -> Answer {
    let [old, new] = [from, to].map(|replicas| {
        let spec = if replicas == 0 { json!({}) } else { json!({"replicas": replicas}) };
        let metadata = json!({"name": name, "namespace": "fleet"});
        json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": spec})
    });
    let resource = json!({"group": "cluster.x-k8s.io", "version": "v1beta2", "resource": "machinedeployments"});
    webhook.send(&old, &new, json!({"resource": resource, "subResource": "scale"})).await
}

fn with_replicas(deployment: &Value, replicas: u32) -> Value {
    patched(deployment, json!({"spec": {"replicas": replicas}}))
}

fn on_delete(name: &str) -> [Value; 2] {
    let strategy = json!({"strategy": {"type": "OnDelete"}});
    [
        json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "spec": strategy}),
        json!({"spec": {"rollout": strategy}}),
    ]
    .map(|patch| with_old_machines(&patched(&deployment(name), patch)))
}

#[tokio::test]
async fn a_scale_to_zero_is_one_hold_however_it_is_sent() {
    let (web, webhook) = (deployment("web"), Webhook::new(PROTECT).await);
    webhook.store(&[&deployment("other"), &web]);
    let refusal = scale(&webhook, "web", 3, 0).await;
    refusal.assert_refused(r#"scale "web" to zero"#);
    assert_eq!(webhook.update(&web, &with_replicas(&web, 0)).await, refusal);
    for (from, to) in [(3, 1), (0, 0), (0, 3)] {
        assert_eq!(scale(&webhook, "web", from, to).await, Answer::Admitted);
    }
    webhook.approve(&refusal.hold()).await;
    assert_eq!(scale(&webhook, "web", 3, 0).await, Answer::Admitted);
}

#[tokio::test]
async fn the_autoscaler_may_empty_a_deployment_whose_minimum_is_zero() {
    let webhook = Webhook::new(PROTECT).await;
    webhook.store(&[&annotated(&deployment("gpu"), AUTOSCALER_MIN_SIZE, "1")]);
    scale(&webhook, "gpu", 1, 0).await.assert_refused("to zero");
    webhook.freeze().await;
    webhook.store(&[&annotated(&deployment("gpu"), AUTOSCALER_MIN_SIZE, "0")]);
    assert_eq!(scale(&webhook, "gpu", 1, 0).await, Answer::Admitted);
}

#[tokio::test]
async fn a_failed_list_gives_a_warning_and_under_protect_a_hold() {
    let web = deployment("prod-web");
    let checks = [Answer::assert_warned as fn(&Answer, &str), Answer::assert_refused];
    for (policy, assert) in [DEFAULTS, PROTECT].into_iter().zip(checks) {
        let webhook = Webhook::new(policy).await;
        webhook.break_api_server();
        assert(&webhook.update(&web, &with_template(&web, "new")).await, "cannot see which");
        assert(&scale(&webhook, "prod-web", 3, 0).await, "to zero");
    }
}

#[tokio::test]
async fn a_delete_with_machines_is_flagged_and_under_protect_held() {
    let (web, gone) = (deployment("web"), &Value::Null);
    judged(DEFAULTS, &web, gone, &[]).await.assert_warned("still has machines");
    judged(PROTECT, &web, gone, &[]).await.assert_refused("noopgate/confirm-removal: web");

    let confirmed = annotated(&web, "noopgate/confirm-removal", "web");
    assert_eq!(judged(PROTECT, &confirmed, gone, &[]).await, Answer::Admitted);
    let webhook = Webhook::new(PROTECT).await;
    webhook.freeze().await;
    webhook.update(&confirmed, gone).await.assert_refused("frozen");
}

#[tokio::test]
async fn a_delete_that_drains_nothing_passes_even_a_freeze() {
    let (web, webhook) = (deployment("web"), Webhook::new(PROTECT).await);
    webhook.freeze().await;
    for old in [
        with_replicas(&web, 0),
        patched(&web, json!({"status": {"replicas": 0}})),
        patched(&web, json!({"metadata": {"deletionTimestamp": "2027-01-01T00:00:00Z"}})),
        annotated(&web, "clusterctl.cluster.x-k8s.io/delete-for-move", ""),
    ] {
        assert_eq!(webhook.update(&old, &Value::Null).await, Answer::Admitted, "{old}");
    }
}

#[tokio::test]
async fn an_on_delete_deployment_blocks_others_only_while_a_machine_is_replaced() {
    let web = deployment("web");
    let new = with_template(&web, "new");
    for manual in on_delete("db") {
        assert_eq!(judged(PROTECT, &web, &new, &[&manual]).await, Answer::Admitted);
        let replacing = patched(&manual, json!({"status": {"availableReplicas": 2}}));
        judged(DEFAULTS, &web, &new, &[&replacing]).await.assert_refused(r#""db" is still"#);
    }
}

#[tokio::test]
async fn an_on_delete_deployment_needs_a_turn_only_to_leave_that_strategy() {
    let rolling = with_old_machines(&deployment("web"));
    for manual in on_delete("db") {
        let new = with_template(&manual, "new");
        assert_eq!(judged(PROTECT, &manual, &new, &[&rolling]).await, Answer::Admitted);
        let automatic = patched(&manual, json!({"spec": {"strategy": null, "rollout": null}}));
        judged(DEFAULTS, &manual, &automatic, &[&rolling]).await.assert_refused("still rolling");
    }
}

#[tokio::test]
async fn a_rolling_deployment_blocks_its_own_cluster_only_and_may_be_repaired() {
    let (web, db) = (deployment("web"), with_old_machines(&deployment("db")));
    let new = with_template(&web, "new");
    judged(DEFAULTS, &web, &new, &[&db]).await.assert_refused(r#""db" is still rolling"#);
    let elsewhere = patched(&db, json!({"spec": {"clusterName": "staging"}}));
    assert_eq!(judged(DEFAULTS, &web, &new, &[&elsewhere]).await, Answer::Admitted);
    let (repair, web) = (with_template(&db, "mended"), with_old_machines(&web));
    assert_eq!(judged(DEFAULTS, &db, &repair, &[&web]).await, Answer::Admitted);
}

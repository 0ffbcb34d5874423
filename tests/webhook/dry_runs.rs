//! Controllers that send a dry run first, and the change only if that passes.

use serde_json::{Value, json};

use crate::rig::{
    Answer, DEFAULTS, Webhook, deployment, patched, with_old_machines, with_template,
};
use crate::support::wait;

fn dry_run(field_manager: &str) -> Value {
    json!({"dryRun": true, "options": {"fieldManager": field_manager}})
}

async fn while_db_rolls(policy: &str) -> Webhook {
    let webhook = Webhook::new(policy).await;
    webhook.store(&[&with_old_machines(&deployment("db"))]);
    webhook
}

#[tokio::test(start_paused = true)]
async fn a_refused_dry_run_can_be_approved_and_does_not_spend_the_approval() {
    let (webhook, web) = (while_db_rolls(DEFAULTS).await, deployment("web"));
    let new = with_template(&web, "new");
    let refusal = webhook.send(&web, &new, dry_run("kubectl")).await;
    refusal.assert_refused("still rolling");
    assert_eq!(webhook.holds(), [refusal.hold()]);

    webhook.approve(&refusal.hold()).await;
    assert_eq!(webhook.send(&web, &new, dry_run("kubectl")).await, Answer::Admitted);
    wait(600).await;
    assert_eq!(webhook.update(&web, &new).await, Answer::Admitted);
    wait(600).await;
    webhook.update(&web, &new).await.assert_refused("still rolling");
}

#[tokio::test]
async fn an_admitted_dry_run_takes_no_turn_and_opens_no_incident() {
    let (db, web) = (deployment("db"), deployment("web"));
    let webhook = Webhook::new(DEFAULTS).await;
    let emptied = patched(&db, json!({"spec": {"replicas": 0}}));
    webhook.send(&db, &emptied, dry_run("kubectl")).await.assert_warned("to zero");
    let tried = webhook.send(&db, &with_template(&db, "new"), dry_run("kubectl")).await;
    assert_eq!(tried, Answer::Admitted);
    assert_eq!(webhook.update(&web, &with_template(&web, "new")).await, Answer::Admitted);

    let observer = while_db_rolls("mode: observe").await;
    let tried = observer.send(&web, &with_template(&web, "new"), dry_run("kubectl")).await;
    tried.assert_warned("still rolling");
    for webhook in [webhook, observer] {
        assert!(webhook.rig.gate.services.reporter.incidents().is_empty());
    }
}

#[tokio::test]
async fn a_cluster_class_keeps_one_id_though_each_attempt_names_a_new_template() {
    let webhook = while_db_rolls(DEFAULTS).await;
    let owned = json!({"metadata": {"labels": {"topology.cluster.x-k8s.io/owned": ""}}});
    let web = patched(&deployment("web"), owned);
    for name in ["web-x7k2p", "web-9qd4m"] {
        let attempt = with_template(&web, name);
        webhook.send(&web, &attempt, dry_run("capi-topology")).await.assert_refused("rolling");
    }
    let [hold] = &webhook.holds()[..] else { panic!("{:?}", webhook.holds()) };
    webhook.approve(hold).await;

    let attempt = with_template(&web, "web-b8zzt");
    let upgrade = json!({"spec": {"template": {"spec": {"version": "v1.34.0"}}}});
    webhook.update(&web, &patched(&attempt, upgrade)).await.assert_refused("rolling");
    assert_eq!(webhook.send(&web, &attempt, dry_run("capi-topology")).await, Answer::Admitted);
    assert_eq!(webhook.update(&web, &attempt).await, Answer::Admitted);
}

#[tokio::test]
async fn flux_can_repair_one_deployment_while_another_waits_for_it() {
    let webhook = while_db_rolls(DEFAULTS).await;
    let (db, web) = (with_old_machines(&deployment("db")), deployment("web"));
    let (mended, new) = (with_template(&db, "mended"), with_template(&web, "new"));
    let flux = || dry_run("kustomize-controller");
    assert_eq!(webhook.send(&db, &mended, flux()).await, Answer::Admitted);
    let warning = webhook.send(&web, &new, flux()).await;
    warning.assert_warned("still rolling");

    assert_eq!(webhook.update(&db, &mended).await, Answer::Admitted);
    let refusal = webhook.send(&web, &new, patched(&flux(), json!({"dryRun": false}))).await;
    refusal.assert_refused("still rolling");
    assert_eq!(webhook.holds(), [warning.hold()]);
}

//! The delete of a whole Shoot or Cluster.

use serde_json::{Value, json};

use crate::rig::{Answer, DEFAULTS, PROTECT, Webhook, annotated, deployment, judged, shoot};

const GONE: &Value = &Value::Null;

fn cluster() -> Value {
    let metadata = json!({"name": "prod", "namespace": "fleet"});
    json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": metadata})
}

#[tokio::test]
async fn it_is_held_only_under_protect_or_a_freeze() {
    for old in [cluster(), annotated(&shoot(), "confirmation.gardener.cloud/deletion", "true")] {
        assert_eq!(judged(DEFAULTS, &old, GONE, &[]).await, Answer::Admitted);
        judged(PROTECT, &old, GONE, &[]).await.assert_refused("protected_delete");
        let webhook = Webhook::new(DEFAULTS).await;
        webhook.freeze().await;
        webhook.update(&old, GONE).await.assert_refused("frozen");
    }
}

#[tokio::test]
async fn a_teardown_raises_no_incident() {
    let webhook = Webhook::new(DEFAULTS).await;
    for old in [cluster(), deployment("db"), deployment("web")] {
        assert_eq!(webhook.update(&old, GONE).await, Answer::Admitted);
    }
    assert!(webhook.rig.gate.services.reporter.incidents().is_empty());
}

#[tokio::test]
async fn deployments_go_only_after_the_real_delete_of_their_cluster() {
    let (webhook, web) = (Webhook::new(PROTECT).await, deployment("web"));
    webhook.approve(&webhook.update(&cluster(), GONE).await.hold()).await;
    assert_eq!(webhook.send(&cluster(), GONE, json!({"dryRun": true})).await, Answer::Admitted);
    webhook.update(&web, GONE).await.assert_refused("still has machines");

    assert_eq!(webhook.update(&cluster(), GONE).await, Answer::Admitted);
    assert_eq!(webhook.update(&web, GONE).await, Answer::Admitted);
}

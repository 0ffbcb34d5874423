//! Gardener's rollout triggers, in the webhook and in `noopgate check`.

use serde_json::{Value, json};

use crate::rig::{Answer, DEFAULTS, PROTECT, Webhook, annotated, judged, patched, shoot};

const BOTH_ROLL: &str = r#""a", "b" would roll at once"#;
const OPERATION: &str = "gardener.cloud/operation";

fn with_spec(shoot: &Value, spec: Value) -> Value {
    patched(shoot, json!({"spec": spec}))
}

fn with_kubelet(shoot: &Value, kubelet: Value) -> Value {
    with_spec(shoot, json!({"kubernetes": {"kubelet": kubelet}}))
}

fn with_workers(shoot: &Value, workers: Value) -> Value {
    with_spec(shoot, json!({"provider": {"workers": workers}}))
}

fn with_new_images(shoot: &Value) -> Value {
    let image = json!({"machine": {"image": {"version": "1.1.0"}}});
    with_workers(shoot, json!([image, image]))
}

fn with_dns(shoot: &Value) -> Value {
    with_spec(shoot, json!({"systemComponents": {"nodeLocalDNS": {"enabled": true}}}))
}

fn hibernated(shoot: &Value) -> Value {
    with_spec(shoot, json!({"hibernation": {"enabled": true}}))
}

fn sent_by(account: &str) -> Value {
    json!({"userInfo": {"username": format!("system:serviceaccount:{account}")}})
}

#[tokio::test]
async fn each_trigger_of_the_whole_shoot_is_flagged_and_under_protect_held() {
    let old = shoot();
    let operation = |operation| annotated(&old, OPERATION, operation);
    for (new, advice) in [
        (with_kubelet(&old, json!({"kubeReserved": {"memory": "2Gi"}})), "inherit"),
        (with_kubelet(&old, json!({"kubeReserved": null})), "inherit"),
        (with_kubelet(&old, json!({"systemReserved": {"cpu": "80m"}})), "inherit"),
        (with_kubelet(&old, json!({"evictionHard": {"memoryAvailable": "5%"}})), "inherit"),
        (with_kubelet(&old, json!({"cpuManagerPolicy": "static"})), "inherit"),
        (with_spec(&old, json!({"kubernetes": {"version": "1.34.0"}})), "inherit"),
        (with_dns(&old), "node-local DNS"),
        (operation("rotate-credentials-start"), "-without-workers-rollout"),
        (operation("reconcile; rotate-ca-start"), "-without-workers-rollout"),
        (operation("rotate-serviceaccount-key-start"), "-without-workers-rollout"),
        (annotated(&old, &format!("maintenance.{OPERATION}"), "rotate-ca-start"), "-without"),
        (operation("rotate-rollout-workers=a,b"), "one group at a time"),
        (operation("rollout-workers=*"), "one group at a time"),
        (with_new_images(&old), "one at a time"),
    ] {
        judged(DEFAULTS, &old, &new, &[]).await.assert_warned(BOTH_ROLL);
        let answer = judged(PROTECT, &old, &new, &[]).await;
        answer.assert_refused(BOTH_ROLL);
        answer.assert_refused(advice);
    }
}

#[tokio::test]
async fn a_change_that_replaces_no_node_passes_even_a_freeze() {
    let old = shoot();
    let (rotating, newer) = (
        annotated(&old, OPERATION, "rotate-ca-start"),
        with_spec(&old, json!({"kubernetes": {"version": "1.34.1"}})),
    );
    let split =
        json!({"kubeReserved": {"memory": "768Mi"}, "systemReserved": {"memory": "0.25Gi"}});
    let pinned = json!({"kubernetes": old["spec"]["kubernetes"]});
    let pinned = with_workers(&old, json!([pinned, pinned]));
    let manual = json!({"updateStrategy": "ManualInPlaceUpdate"});
    let manual = with_workers(&old, json!([manual, manual]));
    let webhook = Webhook::new(PROTECT).await;
    webhook.freeze().await;
    for (old, new) in [
        (&old, with_kubelet(&old, json!({"maxPods": 200}))),
        (&old, with_kubelet(&old, split)),
        (&old, with_spec(&old, json!({"kubernetes": {"version": "1.33.5"}}))),
        (&old, annotated(&old, OPERATION, "rotate-ca-start-without-workers-rollout")),
        (&old, annotated(&old, OPERATION, "rotate-credentials-complete")),
        (&old, with_workers(&old, json!([{"cri": {"name": "containerd"}}, {}]))),
        (&old, pinned.clone()),
        (&pinned, with_kubelet(&pinned, json!({"cpuManagerPolicy": "static"}))),
        (&pinned, with_spec(&pinned, json!({"kubernetes": {"version": "1.34.0"}}))),
        (&rotating, annotated(&rotating, "team", "web")),
        (&rotating, old.clone()),
        (&newer, with_dns(&newer)),
        (&manual, with_new_images(&manual)),
        (&hibernated(&old), with_new_images(&old)),
    ] {
        assert_eq!(webhook.update(old, &new).await, Answer::Admitted, "{new}");
        assert_eq!(judged(PROTECT, old, &new, &[]).await, Answer::Admitted, "{new}");
    }
}

#[tokio::test]
async fn node_local_dns_rolls_a_newer_shoot_only_in_ipvs_mode() {
    let kubernetes = json!({"version": "1.34.1", "kubeProxy": {"mode": "IPVS"}});
    let old = with_spec(&shoot(), json!({"kubernetes": kubernetes}));
    judged(PROTECT, &with_dns(&old), &old, &[]).await.assert_refused(BOTH_ROLL);
}

#[tokio::test]
async fn one_group_may_roll_but_not_under_a_freeze() {
    let old = shoot();
    let webhook = Webhook::new(PROTECT).await;
    webhook.freeze().await;
    for new in [
        annotated(&old, OPERATION, "rotate-rollout-workers=b"),
        with_workers(&old, json!([{"kubernetes": {"kubelet": {"maxPods": 200}}}, {}])),
    ] {
        assert_eq!(judged(PROTECT, &old, &new, &[]).await, Answer::Admitted);
        webhook.update(&old, &new).await.assert_refused("frozen");
    }
}

#[tokio::test]
async fn gardeners_own_update_passes_protect_but_not_a_freeze() {
    let (old, webhook) = (shoot(), Webhook::new(PROTECT).await);
    let new = with_new_images(&old);
    let gardener = sent_by("kube-system:gardener-controller-manager");
    for dry_run in [true, false] {
        let request = patched(&gardener, json!({"dryRun": dry_run}));
        assert_eq!(webhook.send(&old, &new, request).await, Answer::Admitted);
    }
    assert_eq!(webhook.holds(), []);

    let namesake = sent_by("garden-a:gardener-controller-manager");
    webhook.send(&old, &new, namesake).await.assert_refused(BOTH_ROLL);
    webhook.freeze().await;
    webhook.send(&old, &new, gardener).await.assert_refused("frozen");
}

#[tokio::test]
async fn hibernation_is_a_scale_to_zero_unless_it_is_scheduled() {
    let (old, new) = (shoot(), hibernated(&shoot()));
    judged(PROTECT, &old, &new, &[]).await.assert_refused(r#"scale "a", "b" to zero"#);
    let gardener = sent_by("garden:gardener-controller-manager");
    assert_eq!(Webhook::new(PROTECT).await.send(&old, &new, gardener).await, Answer::Admitted);
}

#[tokio::test]
async fn an_approval_covers_one_change_and_not_another() {
    let (old, webhook) = (shoot(), Webhook::new(PROTECT).await);
    let reserving = |memory| with_kubelet(&old, json!({"kubeReserved": {"memory": memory}}));
    webhook.approve(&webhook.update(&old, &reserving("2Gi")).await.hold()).await;
    webhook.update(&old, &reserving("3Gi")).await.assert_refused(BOTH_ROLL);
    assert_eq!(webhook.update(&old, &reserving("2Gi")).await, Answer::Admitted);
}

#[tokio::test]
async fn the_policys_mode_and_overrides_count_in_both() {
    let (old, new) = (shoot(), with_workers(&shoot(), json!([{"name": "c"}, {}])));
    let overridden = |mode| format!("overrides: [{{match: {{account: garden-a}}, mode: {mode}}}]");
    judged(DEFAULTS, &old, &new, &[]).await.assert_refused("renamed or removed");
    judged(&overridden("observe"), &old, &new, &[]).await.assert_warned("renamed or removed");
    for policy in ["mode: bypass", &overridden("bypass")] {
        assert_eq!(judged(policy, &old, &new, &[]).await, Answer::Admitted);
    }
}

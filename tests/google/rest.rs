//! The ways in which one REST call can be written.

use serde_json::{Value, json};

use crate::support::{Rig, request, with_header};
use crate::{Loop, POOL, SUPPRESS_IGNORED};

const TOPIC: &str = "https://pubsub.googleapis.com/v1/projects/p/topics/t";
const REDIS: &str = "https://redis.googleapis.com/v1/projects/p/locations/l/instances/r";

fn metadata_mode(read_query: &str, mode: Value) -> Loop {
    let state = json!({"status": "RUNNING", "config": {"workloadMetadataConfig": {"mode": "GKE_METADATA"}}});
    let update = json!({"workloadMetadataConfig": {"mode": mode}});
    Loop::new(&format!("{POOL}?{read_query}"), state, &format!("PUT {POOL}"), update)
}

#[tokio::test(start_paused = true)]
async fn a_masked_read_licenses_only_what_it_covers() {
    for covering in
        ["fields=status,config", "fields=status,config(workloadMetadataConfig)", "fields=*"]
    {
        metadata_mode(covering, json!("GKE_METADATA")).suppressed(&Rig::new("").await).await;
    }
    for partial in ["fields=status,config/labels", "fields=config(", "fields=status,config&view=x"]
    {
        let masked = metadata_mode(partial, json!("GKE_METADATA"));
        assert!(masked.is_never_suppressed(SUPPRESS_IGNORED).await, "{partial}");
    }
    let mut by_header = metadata_mode("", json!("GKE_METADATA"));
    by_header.read.0 = with_header(by_header.read.0, "x-goog-fieldmask", "status");
    assert!(by_header.is_never_suppressed(SUPPRESS_IGNORED).await);
}

#[tokio::test(start_paused = true)]
async fn enums_as_numbers_are_read_by_their_names() {
    let url = format!("{POOL}?%24alt=json%3Benum-encoding%3Dint");
    let numbered = |status| {
        let state = json!({"status": status, "config": {"workloadMetadataConfig": {"mode": 2}}});
        Loop::put(&url, state, json!({"workloadMetadataConfig": {"mode": 2}}))
    };
    let (running, reconciling) = (2, 4);
    numbered(running).suppressed(&Rig::new("").await).await;
    assert!(numbered(reconciling).is_never_suppressed("").await);
}

#[tokio::test(start_paused = true)]
async fn snake_case_is_respelled_but_a_labels_key_is_not() {
    let update = |key: &str| json!({"resource_labels": {"labels": {key: "a"}}});
    let state = json!({"config": {"resourceLabels": {"cost_center": "a"}}});
    Loop::put(POOL, state.clone(), update("cost_center")).suppressed(&Rig::new("").await).await;
    assert!(Loop::put(POOL, state, update("costCenter")).is_never_suppressed("").await);

    let twice = json!({"image_type": "UBUNTU", "imageType": "COS"});
    let ambiguous = Loop::put(POOL, json!({"config": {"imageType": "COS"}}), twice);
    assert!(ambiguous.is_never_suppressed(SUPPRESS_IGNORED).await);
}

#[tokio::test(start_paused = true)]
async fn an_update_mask_sets_its_paths_whether_or_not_the_body_has_them() {
    let state = json!({"displayName": "cache", "labels": {"a": "b"}, "state": "READY"});
    let masked = |mask: &str| {
        let write = format!("PATCH {REDIS}?update_mask={mask}");
        Loop::new(REDIS, state.clone(), &write, json!({"displayName": "cache"}))
    };
    masked("display_name").suppressed(&Rig::new("").await).await;
    for mask in
        ["displayName,labels", "displayName,state", "*", "instance.displayName", "labels.%60a%60"]
    {
        assert!(masked(mask).is_never_suppressed("").await, "{mask}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_method_override_is_the_method() {
    let state = json!({"labels": {"a": "b"}});
    let update = json!({"topic": state, "updateMask": "labels"});
    let mut topic = Loop::new(TOPIC, state, &format!("POST {TOPIC}"), update);
    topic.write.0 = with_header(topic.write.0, "x-http-method-override", "PATCH");
    let long_get = |form| {
        with_header(request(&format!("POST {TOPIC}"), form), "x-http-method-override", "GET")
    };
    topic.read.0 = long_get("alt=json");
    topic.suppressed(&Rig::new("").await).await;
    topic.read.0 = long_get("fields=name");
    assert!(topic.is_never_suppressed("").await);
}

#[tokio::test(start_paused = true)]
async fn a_credential_in_the_query_is_a_credential() {
    let with_tokens = |read: &str, write: &str| {
        let mut one = metadata_mode(&format!("access_token={read}"), json!("GKE_METADATA"));
        *one.write.0.uri_mut() = format!("{POOL}?access_token={write}").parse().unwrap();
        one.read.0.headers_mut().remove("authorization");
        one.write.0.headers_mut().remove("authorization");
        one
    };
    let rig = Rig::new("").await;
    with_tokens("s3cret", "s3cret").suppressed(&rig).await;
    assert!(
        !format!("{:?}", rig.finding(noopgate::model::IncidentKind::NoopLoop)).contains("s3cret")
    );
    assert!(with_tokens("s3cret", "other").is_never_suppressed("").await);
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_a_precondition_and_an_unnamed_region_are_forwarded() {
    let state = json!({"displayName": "cache"});
    let patch = |url: &str, query: &str| {
        Loop::new(
            url,
            state.clone(),
            &format!("PATCH {url}?updateMask=displayName{query}"),
            state.clone(),
        )
    };
    let mut conditional = patch(REDIS, "");
    conditional.write.0 = with_header(conditional.write.0, "if-match", "e1");
    let regional = "https://us-east1-monitoring.googleapis.com/v3/projects/p/alertPolicies/a";
    for one in [patch(REDIS, "&validateOnly=true"), conditional, patch(regional, "")] {
        assert!(one.is_never_suppressed(SUPPRESS_IGNORED).await, "{:?}", one.write.0);
    }
    patch(&regional.replace("us-east1-", ""), "").suppressed(&Rig::new("").await).await;
}

#[tokio::test(start_paused = true)]
async fn a_batch_makes_its_projects_writes_owed() {
    let (rig, update) =
        (Rig::new("").await, json!({"workloadMetadataConfig": {"mode": "GKE_METADATA"}}));
    let pool = metadata_mode("", json!("GKE_METADATA"));
    pool.suppressed(&rig).await;
    let parts =
        "--b\r\n\r\nPUT /v1/projects/p/locations/l/clusters/c?alt=json HTTP/1.1\r\n\r\n{}\r\n--b--";
    rig.exchange(
        request("POST https://container.googleapis.com/batch", parts),
        pool.write.1.clone(),
    )
    .await;
    assert_eq!(pool.then_writes(&rig, update).await, "forwarded");
}

//! Which objects loop.

use crate::*;

fn drifting() -> Value {
    managed(json!({"tier": "small"}), json!({"tier": "large"}))
}

fn count_with(object: Value, reason: &str, count: u64, minutes: [u64; 2]) -> usize {
    scan(&[event(&object, reason, count, minutes), object]).len()
}

#[test]
fn updates_that_edits_explain_are_no_loop() {
    let with_generation = |generation: u64| {
        let mut object = drifting();
        object["metadata"]["generation"] = generation.into();
        object
    };
    let found = |generation, count| {
        count_with(with_generation(generation), "UpdatedExternalResource", count, [0, 60])
    };
    assert_eq!([found(2, 1), found(2, 4), found(9, 8)], [0, 0, 0]);
    // The first is a loop on a ten-minute poll. The second is too fast for any edits to explain.
    assert_eq!([found(2, 7), found(900, 600)], [1, 1]);
}

#[test]
fn a_burst_that_has_ended_is_no_loop() {
    let object = drifting();
    let later = event(&json!({"kind": "Pod", "metadata": {"name": "p"}}), "Pulled", 1, [40, 40]);
    let burst = event(&object, "UpdatedExternalResource", 10, [0, 10]);
    assert_eq!(scan(&[object.clone(), burst.clone()]).len(), 1);
    assert_eq!(scan(&[object, burst, later]).len(), 0);
}

#[test]
fn a_hot_loop_is_found_while_client_go_holds_back_its_events() {
    let object = drifting();
    let later = event(&json!({"kind": "Pod", "metadata": {"name": "p"}}), "Pulled", 1, [5, 5]);
    assert_eq!(
        scan(&[event(&object, "UpdatedExternalResource", 24, [0, 1]), later, object]).len(),
        1
    );
}

#[test]
fn events_of_an_earlier_object_with_the_same_name_do_not_count() {
    let mut object = drifting();
    let events = updates(&object);
    object["metadata"]["uid"] = "another".into();
    assert_eq!(scan(&[object, events]).len(), 0);
}

#[test]
fn an_object_that_was_paused_or_fixed_no_longer_loops() {
    let (mut paused, mut observing) = (drifting(), drifting());
    paused["metadata"]["annotations"] = json!({"crossplane.io/paused": "true"});
    observing["spec"]["managementPolicies"] = json!(["Observe"]);
    let mut fixed = managed(json!({"tier": "large"}), json!({"tier": "large"}));
    let edit =
        json!({"manager": "kubectl-patch", "time": at_minute(61), "fieldsV1": {"f:spec": {}}});
    fixed["metadata"]["managedFields"] = json!([edit]);
    for object in [paused, observing, fixed] {
        assert_eq!(scan(&[updates(&object), object]), [Value::Null; 0]);
    }
}

#[test]
fn failures_count_only_while_the_object_still_fails() {
    let reason = "CannotUpdateExternalResource";
    assert_eq!(count_with(drifting(), reason, 50, [0, 60]), 0);
    assert_eq!(count_with(failing(drifting(), "update failed: no"), reason, 1, [0, 0]), 0);
    assert_eq!(count_with(failing(drifting(), "update failed: no"), reason, 50, [0, 60]), 1);

    let waiting = failing(drifting(), "cannot resolve references: not yet ready");
    assert_eq!(scan(&[waiting]).len(), 0);
    let incident =
        the_one(scan(&[failing(drifting(), "create failed: googleapi: Error 409: exists")]));
    let seen = [&incident["kind"], &incident["operation"], &incident["cause"]["error_code"]];
    assert_eq!(seen, ["failing_loop", "create", "409"]);
}

#[test]
fn the_most_calls_come_first_and_a_restart_adds_to_the_count() {
    let (web, mut api) = (drifting(), drifting());
    api["metadata"] = json!({"name": "api", "uid": "uid-api"});
    let reason = "UpdatedExternalResource";
    let (before, after) = (event(&api, reason, 70, [0, 30]), event(&api, reason, 70, [31, 60]));
    let found = scan(&[updates(&web), before, after.clone(), after, web, api]);
    let ranked: Vec<_> =
        found.iter().map(|it| json!([it["owner"]["name"], it["calls"]["forwarded"]])).collect();
    assert_eq!(ranked, [json!(["api", 140]), json!(["web", 120])]);
}

#[test]
fn the_newer_event_api_and_config_connector_are_understood() {
    let bucket = json!({
        "apiVersion": "storage.cnrm.cloud.google.com/v1beta1",
        "kind": "StorageBucket",
        "metadata": {"name": "logs", "namespace": "shop", "generation": 1},
        "spec": {"location": "EU"},
    });
    let event = |api_version: &str| {
        json!({
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            "regarding": {"apiVersion": api_version, "kind": "StorageBucket", "name": "logs", "namespace": "shop"},
            "reason": "Updating",
            "eventTime": at_minute(0),
            "series": {"count": 30, "lastObservedTime": at_minute(300)},
        })
    };
    let incident = the_one(scan(&[
        event("storage.cnrm.cloud.google.com/v1beta1"),
        event("other.example.org/v1"),
        bucket,
    ]));
    assert_eq!(
        [&incident["controller"], &incident["owner"]["namespace"]],
        ["config_connector", "shop"]
    );
}

#[test]
fn a_loop_names_its_composite_and_its_claim() {
    let mut object = drifting();
    let parent =
        json!({"apiVersion": "acme.org/v1", "kind": "XShop", "name": "shop-1", "controller": true});
    object["metadata"]["ownerReferences"] = json!([parent]);
    let claim =
        json!({"apiVersion": "acme.org/v1", "kind": "Shop", "name": "shop", "namespace": "sales"});
    let composite = json!({"apiVersion": "acme.org/v1", "kind": "XShop", "metadata": {"name": "shop-1"}, "spec": {"claimRef": claim}});
    let saved = list(&[updates(&object), object, composite]);
    let in_namespace =
        |name| run(&[("saved.json", saved.as_bytes())], &["-f", "saved.json", "-n", name]).0;
    assert!(
        in_namespace("sales")
            .out
            .contains("Service web, part of XShop shop-1, part of Shop sales/shop")
    );
    assert_eq!(in_namespace("other").code, Some(0));
}

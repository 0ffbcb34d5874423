//! What the patches say, and whom they are for.

use crate::*;

fn snippet(incident: &Value) -> &str {
    incident["fixes"][0]["snippet"].as_str().unwrap_or_default()
}

fn managed_by(manager: &str, field: &str) -> Value {
    json!({"manager": manager, "fieldsV1": {"f:spec": {"f:forProvider": {format!("f:{field}"): {}}}}})
}

#[test]
fn a_rewritten_value_is_copied_and_a_dropped_one_is_removed() {
    let rewritten = looping(managed(json!({"tier": "small"}), json!({"tier": "large"})));
    assert_eq!(
        snippet(&rewritten),
        r#"kubectl patch service.v1beta2.compute.gcp.upbound.io/web --type=merge -p '{"spec":{"forProvider":{"tier":"large"}}}'"#
    );
    let dropped =
        looping(managed(json!({"disk": {"type": "ssd", "size": 1}}), json!({"disk": {"size": 1}})));
    assert_eq!(*patch(&dropped), json!({"disk": {"type": null}}));
}

#[test]
fn a_merge_patch_repeats_a_whole_list_unless_that_would_show_hidden_text() {
    let with_rule = |more: Value| {
        let rules = |port| json!({"rule": [more, {"name": "b", "port": port}]});
        looping(managed(rules(80), rules(443)))
    };
    let plain = with_rule(json!({"name": "a"}));
    assert_eq!(*patch(&plain), json!({"rule": [{"name": "a"}, {"name": "b", "port": 443}]}));

    let hidden = with_rule(json!({"description": "for the shop"}));
    let operations: Value = snippet(&hidden).split('\'').nth(1).unwrap().parse().unwrap();
    let expected = json!([
        {"op": "test", "path": "/metadata/generation", "value": 2},
        {"op": "replace", "path": "/spec/forProvider/rule/1/port", "value": 443},
    ]);
    assert_eq!((patch(&hidden), operations), (&Value::Null, expected));
}

#[test]
fn a_hidden_value_is_copied_from_the_status() {
    let incident =
        looping(managed(json!({"labels": {"a/b": "x"}}), json!({"labels": {"a/b": "y"}})));
    let copy = r#"[{"from":"/status/atProvider/labels/a~1b","op":"copy","path":"/spec/forProvider/labels/a~1b"}]"#;
    let operations: Value = snippet(&incident).split('\'').nth(1).unwrap().parse().unwrap();
    assert_eq!(operations, copy.parse::<Value>().unwrap());
}

#[test]
fn no_patch_is_given_that_the_crd_would_refuse() {
    let tier = json!({"tier": {"type": "string", "enum": ["small"]}});
    let required = json!({"disk": {"type": "object", "required": ["type"], "properties": {"type": {"type": "string"}}}});
    for (object, fields) in [
        (managed(json!({"tier": "small"}), json!({"tier": "large"})), tier),
        (managed(json!({"disk": {"type": "ssd"}}), json!({"disk": {}})), required),
    ] {
        let incident = the_one(scan(&[updates(&object), object, crd(fields)]));
        assert!(field(&incident).is_some() && patch(&incident).is_null(), "{incident}");
    }
}

#[test]
fn a_field_that_a_composition_sets_is_fixed_there() {
    let mut object = managed(json!({"tier": "small"}), json!({"tier": "large"}));
    let parent =
        json!({"apiVersion": "acme.org/v1", "kind": "XShop", "name": "shop-1", "controller": true});
    object["metadata"]["ownerReferences"] = json!([parent]);
    object["metadata"]["annotations"] =
        json!({"crossplane.io/composition-resource-name": "frontend"});
    let spec = json!({"crossplane": {"compositionRef": {"name": "shops"}}});
    let composite = json!({"apiVersion": "acme.org/v1", "kind": "XShop", "metadata": {"name": "shop-1"}, "spec": spec});
    let mut with_manager = |manager| {
        object["metadata"]["managedFields"] = json!([managed_by(manager, "tier")]);
        the_one(scan(&[updates(&object), object.clone(), composite.clone()]))
    };

    let composed = with_manager("apiextensions.crossplane.io/composed/1a2b");
    let advice = composed["fixes"][0]["advice"].as_str().unwrap();
    assert!(advice.contains("the resource `frontend` of the Composition `shops`"), "{advice}");
    assert_eq!(snippet(&composed), "spec:\n  forProvider:\n    tier: large");

    let late_initialized = with_manager("provider");
    assert_eq!(*patch(&late_initialized), json!({"tier": null}));
    assert!(snippet(&late_initialized).starts_with("kubectl patch"));
}

#[test]
fn new_management_policies_delete_exactly_when_the_old_ones_did() {
    let all = json!(["*"]);
    for (deletion_policy, policies, expected) in [
        (json!("Delete"), &all, json!(["Observe", "Create", "Delete", "LateInitialize"])),
        (json!("Orphan"), &all, json!(["Observe", "Create", "LateInitialize"])),
        (Value::Null, &all, json!(["Observe", "Create", "Delete", "LateInitialize"])),
        (json!("Delete"), &json!(["Observe", "Create", "Update"]), json!(["Observe", "Create"])),
        (
            json!("Orphan"),
            &json!(["Observe", "Create", "Update", "Delete"]),
            json!(["Observe", "Create", "Delete"]),
        ),
        (json!("Delete"), &json!(["Observe", "Update"]), Value::Null),
        (json!("Delete"), &Value::Null, Value::Null),
    ] {
        let mut object = managed(json!({"tier": "small"}), json!({"tier": "small"}));
        object["spec"]["deletionPolicy"] = deletion_policy;
        object["spec"]["managementPolicies"] = policies.clone();
        assert_eq!(
            looping(object)["fixes"][1]["patch"]["spec"]["managementPolicies"],
            expected,
            "{policies}"
        );
    }
}

#[test]
fn no_patch_changes_what_a_delete_does_or_abandons_a_waiting_change() {
    for (desired, observed) in [
        (json!({"deletionProtection": true}), json!({"deletionProtection": false})),
        (json!({"n": 1, "disk": {"autoDelete": false, "size": 1}}), json!({"n": 1})),
        (
            json!({"class": "b", "applyImmediately": false}),
            json!({"class": "a", "applyImmediately": false}),
        ),
    ] {
        let incident = looping(managed(desired, observed));
        assert!(field(&incident).is_some() && snippet(&incident).is_empty(), "{incident}");
    }
}

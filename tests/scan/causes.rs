//! Which field is named, and when none is.

use crate::*;

/// Differences that healthy objects have too.
fn with_usual_differences(mut object: Value) -> Value {
    let desired = json!({
        "policy": "{ \"b\": 1, \"a\": 2 }", "window": "Sun:03:00", "zones": ["b", "a"],
        "engineVersion": "16", "diskSize": 10, "diskAutoresize": true, "network": "default",
        "networkRef": {"name": "default"}, "passwordSecretRef": {"name": "admin"},
        "labels": {"team": "shop"}, "volume": {"type": "ssd"}, "region": "eu",
    });
    let observed = json!({
        "policy": "{\"a\":2,\"b\":1}", "window": "sun:03:00", "zones": ["a", "b"],
        "engineVersion": "16.4", "diskSize": 25, "diskAutoresize": true,
        "network": "projects/p/global/networks/default", "id": "web", "description": "",
        "labels": {"team": "shop", "removed": "yes"}, "volume": {"type": "ssd", "iops": 3000, "throughput": 125},
    });
    for (pointer, more) in [("/spec/forProvider", desired), ("/status/atProvider", observed)] {
        let members = object.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
        members.extend(more.as_object().unwrap().clone());
    }
    object
}

#[test]
fn differences_that_healthy_objects_have_name_no_field() {
    let incident = looping(with_usual_differences(managed(json!({}), json!({}))));
    assert_eq!(field(&incident), None);
    assert!(suspects(&incident).contains(&"volume.iops"));
    assert!(!suspects(&incident).iter().any(|it| it.ends_with("Ref") || *it == "region"));
    assert!(patch(&incident).is_null());
}

#[test]
fn one_real_difference_stands_out_from_the_usual_ones() {
    for (desired, observed, expected) in [
        (json!({"a": {"tier": "small"}}), json!({"a": {"tier": "large"}}), "a.tier"),
        (json!({"a": [{"tier": "small", "n": 1}]}), json!({"a": [{"n": 1}]}), "a[0].tier"),
        (json!({"a": {"enabled": true}}), json!({"a": {"enabled": false}}), "a.enabled"),
        (json!({"a": {"n": 1, "b": {"c": {}}}}), json!({"a": {"n": 1}}), "a.b"),
        (json!({"tags": {"a": "1", "b": "2"}}), json!({"tags": {}}), "tags"),
        (json!({"tags": {"a.io/b": "1"}}), json!({"tags": {"a.io/b": "2"}}), "tags[\"a.io/b\"]"),
        (json!({"rule": [{"port": 1}]}), json!({"rule": [{"port": 2}, {"port": 1}]}), "rule"),
        (
            json!({"rule": [{"id": 1, "mode": "X"}, {"id": 2, "mode": "Y"}]}),
            json!({"rule": [{"id": 2, "mode": "Z"}, {"id": 1, "mode": "X"}]}),
            "rule[1].mode",
        ),
    ] {
        let incident = looping(with_usual_differences(managed(desired, observed)));
        assert_eq!(field(&incident), Some(expected));
    }
}

#[test]
fn two_equal_differences_are_only_suspects() {
    let incident = looping(managed(json!({"a": 1, "b": 1}), json!({"a": 2, "b": 2})));
    assert_eq!((field(&incident), suspects(&incident)), (None, vec!["a", "b"]));
}

#[test]
fn a_status_from_before_the_last_edit_names_nothing() {
    let mut object = managed(json!({"a": 1}), json!({"a": 2}));
    object["status"]["conditions"][0]["observedGeneration"] = 1.into();
    assert_eq!(field(&looping(object)), None);
}

#[test]
fn a_status_of_outputs_says_nothing_of_the_spec() {
    let object = managed(
        json!({"config": {"size": 1}, "count": 3}),
        json!({"selfLink": "x", "status": "RUNNING"}),
    );
    assert_eq!(suspects(&looping(object)), [""; 0]);
}

#[test]
fn the_crd_says_whether_the_order_of_a_list_matters() {
    let object = managed(json!({"zones": ["b", "a"]}), json!({"zones": ["a", "b"]}));
    let named = |list_type: &str| {
        let zones = json!({"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": list_type});
        let incident =
            the_one(scan(&[updates(&object), object.clone(), crd(json!({"zones": zones}))]));
        field(&incident).is_some()
    };
    assert_eq!([named("atomic"), named("set")], [true, false]);
    assert_eq!(field(&looping(object.clone())), None);
}

#[test]
fn a_refused_replacement_names_its_field_in_each_controllers_words() {
    let object = managed(
        json!({"bootDisk": {"diskType": "ssd"}, "other": 1}),
        json!({"bootDisk": {"diskType": "hdd"}, "other": 2}),
    );
    for message in [
        r#"update failed: cannot change the value of the argument "boot_disk.0.disk_type" from "hdd" to "ssd""#,
        r#"update failed: diff contains fields that require resource replacement: AttributeName("boot_disk").ElementKeyInt(0).AttributeName("disk_type"), "#,
        "Update call failed: cannot make changes to immutable field(s): [Field Name: bootDisk.0.DiskType, Got: ssd, Wanted: hdd]; please refer",
    ] {
        let incident = the_one(scan(&[failing(object.clone(), message)]));
        assert_eq!(field(&incident), Some("bootDisk.diskType"), "{message}");
        assert_eq!(*patch(&incident), json!({"bootDisk": {"diskType": "hdd"}}));
    }
}

#[test]
fn an_error_names_a_field_only_if_it_is_about_one() {
    let object = managed(
        json!({"machineType": "a", "diskSizeGb": 5}),
        json!({"machineType": "b", "diskSizeGb": 5}),
    );
    for (message, expected) in [
        (
            "update failed: googleapi: Error 400: node_config.disk_size_gb must be 10 or more",
            Some("diskSizeGb"),
        ),
        (
            "update failed: googleapi: Error 400: this machine type is not offered here",
            Some("machineType"),
        ),
        ("update failed: googleapi: Error 403: permission setMachineType denied", None),
        ("update failed: googleapi: Error 500: internal error", None),
        ("create failed: googleapi: Error 400: invalid request", None),
    ] {
        assert_eq!(
            field(&the_one(scan(&[failing(object.clone(), message)]))),
            expected,
            "{message}"
        );
    }
}

#[test]
fn what_a_status_never_has_is_not_taken_for_a_dropped_field() {
    let partly_repeated = (
        json!({"cluster": "a", "version": "1", "scaling": {"desiredSize": 2, "minSize": 1}}),
        json!({"version": "1", "scaling": {"desiredSize": 2}}),
    );
    let write_only = (
        json!({"manifest": {"kind": "Secret", "stringData": {"a": "b"}}}),
        json!({"manifest": {"kind": "Secret", "data": {"a": "Yg=="}}}),
    );
    for (desired, observed) in [partly_repeated, write_only] {
        let mut object = managed(desired, observed);
        object["apiVersion"] = "example.crossplane.io/v1".into();
        object["spec"]["initProvider"].take();
        assert_eq!(field(&looping(object)), None);
    }
}

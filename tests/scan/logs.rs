//! The diffs that controllers log.

use crate::*;

#[test]
fn upjets_diff_outranks_the_comparison() {
    let object = managed(
        json!({"nodeConfig": {"diskSizeGb": 50}, "tier": "small"}),
        json!({"nodeConfig": {"diskSizeGb": 100}, "tier": "large"}),
    );
    let log =
        upjet_log(&[["node_config.0.disk_size_gb", "100", "50"], ["etag", "1", "<computed>"]]);
    let incident = the_one(scan_with_log(&[object], &log));
    assert_eq!(suspects(&incident), ["nodeConfig.diskSizeGb"]);
    assert_eq!(*patch(&incident), json!({"nodeConfig": {"diskSizeGb": 100}}));
}

#[test]
fn without_the_object_the_field_keeps_the_controllers_spelling() {
    let incident =
        the_one(scan_with_log(&[], &upjet_log(&[["node_config.0.disk_type", "hdd", "ssd"]])));
    let suspect = &incident["cause"]["suspects"][0];
    assert_eq!(field(&incident), Some("node_config.0.disk_type"));
    assert_eq!([&suspect["sent"], &suspect["read"]], ["\"ssd\"", "\"hdd\""]);
    assert!(patch(&incident).is_null());
}

#[test]
fn sets_maps_and_phantom_blocks_come_down_to_one_field() {
    let rules = |mode| json!([{"id": 1, "mode": mode}, {"id": 2}]);
    let object = managed(
        json!({"rule": rules("A"), "tags": {"a.io/b": "1"}}),
        json!({"rule": rules("B"), "tags": {"a.io/b": "2"}}),
    );
    let definition = crd(json!({
        "rule": {"type": "array", "items": {"x-kubernetes-preserve-unknown-fields": true}},
        "tags": {"type": "object", "additionalProperties": {"type": "string"}},
        "securityOptions": {"type": "object"},
    }));
    for (attributes, expected) in [
        (
            &[["rule.1234567.id", "1", "0"], ["rule.7654321.id", "", "1"], ["rule.#", "2", "2"]][..],
            "rule[0].mode",
        ),
        (
            &[["tags.%", "2", "1"], ["tags.a.io/b", "2", "1"], ["tags_all.a.io/b", "2", "1"]],
            "tags[\"a.io/b\"]",
        ),
        (&[["security_options.#", "", "<computed>"]], "securityOptions"),
    ] {
        let incident =
            the_one(scan_with_log(&[object.clone(), definition.clone()], &upjet_log(attributes)));
        assert_eq!(field(&incident), Some(expected));
    }
}

#[test]
fn edits_creations_and_skipped_updates_are_no_loop() {
    let edits: String =
        (0..9).map(|minute| upjet_line(minute, &[["size", "1", &minute.to_string()]])).collect();
    let creation =
        upjet_log(&[["name", "", "web"], ["size", "", "1"], ["self_link", "", "<computed>"]]);
    let skipped = upjet_log(&[["size", "1", "2"]])
        + &format!(
            "{}\tDEBUG\tp\tSkipping update due to managementPolicies. Reconciliation succeeded\t{{\"uid\": \"uid-web\"}}\n",
            at_minute(5)
        );
    let ended =
        upjet_log(&[["size", "1", "2"]]) + &format!("{}\tDEBUG\tp\tReconciling\n", at_minute(90));
    let object = [managed(json!({}), json!({}))];
    for log in [edits, creation, skipped, ended] {
        assert_eq!(scan_with_log(&object, &log), [Value::Null; 0], "{log}");
    }
}

#[test]
fn acks_diff_gives_the_field_and_the_clouds_value() {
    let queue = json!({
        "apiVersion": "sqs.services.k8s.aws/v1alpha1",
        "kind": "Queue",
        "metadata": {"name": "jobs", "namespace": "shop"},
        "spec": {"kmsMasterKeyID": "alias/jobs"},
    });
    let line = |minute| {
        let diff = json!([
            {"Path": {"Parts": ["Spec", "RedrivePolicy"]}, "A": null, "B": ""},
            {"Path": {"Parts": ["Spec", "KMSMasterKeyID"]}, "A": "alias/jobs", "B": "1234-abcd"},
        ]);
        let line = json!({
            "level": "info", "ts": at_minute(minute), "msg": "desired resource state has changed",
            "kind": "Queue", "namespace": "shop", "name": "jobs", "generation": 1, "diff": diff,
        });
        format!("[pod/ack-sqs/controller] {line}\n")
    };
    let incident = the_one(scan_with_log(&[queue], &(0..4).map(line).collect::<String>()));
    assert_eq!(field(&incident), Some("spec.kmsMasterKeyID"));
    assert_eq!(incident["fixes"][0]["patch"], json!({"spec": {"kmsMasterKeyID": "1234-abcd"}}));
}

#[test]
fn config_connectors_changed_fields_are_found_in_the_spec() {
    let instance = json!({
        "apiVersion": "sql.cnrm.cloud.google.com/v1beta1",
        "kind": "SQLInstance",
        "metadata": {"name": "db", "namespace": "shop", "generation": 1},
        "spec": {"settings": {"edition": "ENTERPRISE", "diskType": "PD_SSD"}},
    });
    for (logged, expected) in [
        (".settings.edition", "spec.settings.edition"),
        ("settings.0.disk_type", "spec.settings.diskType"),
    ] {
        let line = |minute: u64| {
            let line = json!({
                "severity": "info", "timestamp": at_minute(minute * 10),
                "msg": "detected changes to fields; triggering update",
                "controllerGroup": "sql.cnrm.cloud.google.com", "controllerKind": "SQLInstance",
                "namespace": "shop", "name": "db", "changedFields": [logged],
            });
            format!("{line}\n")
        };
        let log: String = (0..6).map(line).collect();
        assert_eq!(
            field(&the_one(scan_with_log(std::slice::from_ref(&instance), &log))),
            Some(expected)
        );
    }
}

#[test]
fn a_classic_providers_go_cmp_diff_is_read() {
    let mut object = managed(json!({"scalingConfig": {"minSize": 1, "maxSize": 2}}), json!({}));
    object["apiVersion"] = "eks.aws.crossplane.io/v1alpha1".into();
    let diff = "  &v1alpha1.Parameters{\n  \tScalingConfig: &v1alpha1.Scaling{\n  \t\tMaxSize: &2,\n- \t\tMinSize: &0,\n+ \t\tMinSize: &1,\n  \t},\n  }";
    let fields = json!({"controller": "managed/service.eks.aws.crossplane.io", "request": "/web", "diff": diff});
    let log = format!(
        "1.7723e+09\tDEBUG\tprovider-aws\tExternal resource differs from desired state\t{fields}\n"
    );
    let incident = the_one(scan_with_log(&[updates(&object), object], &log));
    assert_eq!(field(&incident), Some("scalingConfig.minSize"));
}

#[test]
fn every_field_of_a_short_diff_is_patched() {
    let object = managed(json!({"a": 1, "b": 1}), json!({"a": 2, "b": 2}));
    let incident =
        the_one(scan_with_log(&[object], &upjet_log(&[["a", "2", "1"], ["b", "2", "1"]])));
    assert_eq!((field(&incident), patch(&incident)), (Some("a"), &json!({"a": 2, "b": 2})));
}

#[test]
fn an_output_in_the_diff_is_not_taken_for_a_setting() {
    let object = managed(json!({"name": "a"}), json!({"name": "a", "portIds": {"http": "1"}}));
    let log = upjet_log(&[["port_ids.%", "", "<computed>"], ["port_ids.http", "1", ""]]);
    let incident = the_one(scan_with_log(&[object], &log));
    assert_eq!(field(&incident), Some("status.atProvider.portIds"));
    assert!(patch(&incident).is_null());
}

#[test]
fn passes_far_ahead_of_the_poll_interval_are_a_storm_of_reads() {
    let passes = |count: u64, poll_minutes: u64| {
        let line = |minute: u64| {
            let fields = json!({
                "controller": "managed/compute.gcp.upbound.io/v1beta2, kind=service",
                "request": {"name": "web"},
                "requeue-after": at_minute(minute + poll_minutes),
            });
            format!("{}\tDEBUG\tp\tExternal resource is up to date\t{fields}\n", at_minute(minute))
        };
        scan_with_log(&[], &(0..count).map(line).collect::<String>())
    };
    assert_eq!(the_one(passes(30, 60))["kind"], "storm");
    assert_eq!([passes(30, 1).len(), passes(4, 60).len()], [0, 0]);
}

#[test]
fn a_diff_from_before_the_last_edit_is_history() {
    let mut object = managed(json!({"size": 2}), json!({"size": 2}));
    let edit =
        json!({"manager": "kubectl-patch", "time": at_minute(5), "fieldsV1": {"f:spec": {}}});
    object["metadata"]["managedFields"] = json!([edit]);
    assert_eq!(scan_with_log(&[object], &upjet_log(&[["size", "2", "1"]])).len(), 0);
}

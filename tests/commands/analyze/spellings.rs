//! Logs spell a request differently from the wire. That must not change a name or a reason.

use serde_json::{Value, json};

use super::{ByMinute, analysis_of, audit, loops, trail};

/// The one loop that four calls make.
fn only_loop(call: impl Fn(usize) -> Value) -> Value {
    let mut analysis = analysis_of(json!((0..4).map(call).collect::<Vec<_>>()));
    let found = analysis["suspected_loops"].take();
    assert_eq!((&found[0]["calls"], &found[1]), (&json!(4), &Value::Null), "{found:#}");
    found[0].clone()
}

#[test]
fn each_variable_of_a_path_gets_its_own_member() {
    for (name, request, end) in [
        (
            "UpdateNodegroupVersion",
            json!({"name": "prod", "nodegroupName": "gpu", "version": "1.33"}),
            "cluster/prod/nodegroup/gpu",
        ),
        (
            "UpdateAddon",
            json!({"name": "prod", "addonName": "coredns", "addonVersion": "v1"}),
            "cluster/prod/addon/coredns",
        ),
    ] {
        let found = only_loop(|minute| trail(minute, "eks", name, request.clone()));
        assert!(found["resource"].as_str().unwrap().ends_with(end), "{found:#}");
    }
}

#[test]
fn a_buckets_settings_are_declarative() {
    let xmlns = "http://s3.amazonaws.com/doc/2006-03-01/";
    let tags = |minute: usize| {
        let mut tags = [json!({"Key": "a", "Value": "1"}), json!({"Key": "b", "Value": true})];
        tags.rotate_left(minute % 2);
        json!({"tagging": "", "Tagging": {"xmlns": xmlns, "TagSet": {"Tag": tags}}})
    };
    let settings: [(&str, ByMinute<'_>); 5] = [
        ("PutBucketTagging", &tags),
        ("PutBucketPolicy", &|_| json!({"policy": [""], "bucketPolicy": {"Statement": []}})),
        (
            "PutBucketVersioning",
            &|_| json!({"versioning": "", "VersioningConfiguration": {"xmlns": xmlns, "Status": "Enabled"}}),
        ),
        (
            "PutBucketLifecycle",
            &|_| json!({"lifecycle": "", "LifecycleConfiguration": {"Rule": {"ID": "old"}}}),
        ),
        (
            "PutBucketPublicAccessBlock",
            &|_| json!({"publicAccessBlock": "", "PublicAccessBlockConfiguration": {"BlockPublicAcls": true}}),
        ),
    ];
    for (name, setting) in settings {
        let found = only_loop(|minute| {
            let mut request = setting(minute);
            request["bucketName"] = "assets".into();
            request["Host"] = "assets.s3.amazonaws.com".into();
            trail(minute, "s3", name, request)
        });
        assert_eq!([&found["remedy"], &found["intercept"]], ["suppress", "aws/s3"], "{found:#}");
        assert!(found["resource"].as_str().unwrap().contains("/assets/"), "{found:#}");
    }
}

#[test]
fn googles_messages_are_split_as_rest_splits_them() {
    let topic = "projects/p/topics/t";
    let sink = "projects/p/sinks/s";
    let calls: [(&str, &str, &str, ByMinute<'_>); 3] = [
        (
            "cloudresourcemanager",
            "SetIamPolicy",
            "projects/p",
            &|minute| json!({"resource": "p", "policy": {"etag": format!("e{minute}"), "bindings": [{"role": "roles/viewer", "members": ["user:a@example.com"]}]}}),
        ),
        (
            "pubsub",
            "google.pubsub.v1.Publisher.UpdateTopic",
            topic,
            &|_| json!({"topic": {"name": topic, "labels": {"a": "b"}}, "updateMask": {"paths": ["labels"]}}),
        ),
        (
            "logging",
            "google.logging.v2.ConfigServiceV2.UpdateSink",
            sink,
            &|_| json!({"sinkName": sink, "sink": {"filter": "f"}, "updateMask": "filter"}),
        ),
    ];
    for (service, method, resource, request) in calls {
        let found = only_loop(|minute| audit(minute, service, method, resource, request(minute)));
        assert_eq!(found["remedy"], "suppress", "{found:#}");
    }
}

#[test]
fn ec2s_nested_lists_are_understood() {
    let rule = json!({"ipProtocol": "tcp", "fromPort": 22, "toPort": 22, "groups": {},
        "ipRanges": {"items": [{"cidrIp": "10.0.0.0/8"}]}, "ipv6Ranges": {}, "prefixListIds": {}});
    let request = json!({"groupId": "sg-1", "ipPermissions": {"items": [rule]}});
    let name = "AuthorizeSecurityGroupIngress";
    let found = only_loop(|minute| trail(minute, "ec2", name, request.clone()));
    assert!(found["resource"].as_str().unwrap().contains("group/sg-1"), "{found:#}");
}

#[test]
fn a_member_that_only_the_log_has_is_not_given_as_a_reason() {
    let request = json!({"roleName": "r", "description": "d", "internalNote": "n"});
    let records: Vec<_> =
        (0..3).map(|at| trail(at, "iam", "UpdateRole", request.clone())).collect();
    let found = loops(json!(records));
    assert!(
        found[0].ends_with(": the catalog does not describe it as the log has it"),
        "{found:?}"
    );
}

#[test]
fn a_batch_names_all_its_resources() {
    let change = |name| json!({"action": "UPSERT", "resourceRecordSet": {"name": name, "type": "A", "tTL": 60}});
    let machines = json!({"items": [{"resourceId": "i-0b"}, {"resourceId": "i-0a"}]});
    for (service, name, request, ends) in [
        (
            "route53",
            "ChangeResourceRecordSets",
            json!({"hostedZoneId": "Z1", "changeBatch": {"changes": [change("b.example."), change("a.example.")]}}),
            ["a.example", "b.example"],
        ),
        (
            "ec2",
            "CreateTags",
            json!({"resourcesSet": machines, "tagSet": {"items": [{"key": "k", "value": "v"}]}}),
            ["i-0a", "i-0b"],
        ),
        ("unheard-of", "PokeThings", json!({"thingIds": ["two", "one"]}), ["one", "two"]),
    ] {
        let found = only_loop(|minute| trail(minute, service, name, request.clone()));
        assert_eq!(found["resource_count"], 2, "{found:#}");
        for (index, end) in ends.iter().enumerate() {
            assert!(found["resources"][index].as_str().unwrap().contains(end), "{found:#}");
        }
    }
}

//! Records that look alike and are no loop, and calls that have more than one record.

use serde_json::{Value, json};

use super::{analysis_of, audit, loops, loops_in, time, trail, unknown_repeats};

const VAULT: &str = "/subscriptions/s/resourcegroups/g/providers/microsoft.keyvault/vaults/v";

/// The start and the end of one write. All share a correlation id, as Terraform's do.
fn azure_write(minute: usize, body: Value, error: Option<&str>) -> [Value; 2] {
    let record = |time: String, status: &str, properties: Value| {
        json!({"eventDataId": time, "eventTimestamp": time, "correlationId": "run", "caller": "app",
            "operationName": {"value": "Microsoft.KeyVault/vaults/write"}, "resourceId": VAULT,
            "category": {"value": "Administrative"}, "status": {"value": status}, "properties": properties})
    };
    let message = json!({"statusMessage": json!({"error": {"code": error}}).to_string()});
    [
        record(time(minute), "Started", json!({"requestbody": body.to_string()})),
        record(
            time(minute).replace(":00Z", ":20Z"),
            error.map_or("Succeeded", |_| "Failed"),
            message,
        ),
    ]
}

fn with(mut record: Value, member: &str, value: impl Into<Value>) -> Value {
    record[member] = value.into();
    record
}

#[test]
fn azure_writes_with_different_bodies_are_no_loop() {
    let write = |minute| azure_write(minute, json!({"properties": {"days": minute}}), None);
    let analysis = analysis_of(json!((0..6).flat_map(write).collect::<Vec<_>>()));
    assert_eq!(analysis["writes"], 6);
    assert_eq!([&analysis["suspected_loops"], &analysis["unknown_repeats"]], [&json!([]); 2]);
}

#[test]
fn an_azure_failure_counts_for_its_own_request_in_either_order() {
    let write = |minute: usize| match minute % 3 {
        0 => azure_write(minute, json!({"properties": {"days": 7}}), None),
        _ => azure_write(minute, json!({"location": "moon"}), Some("LocationNotAvailable")),
    };
    let mut records: Vec<_> = (0..9).flat_map(write).collect();
    for _ in 0..2 {
        let found = &analysis_of(json!(records))["suspected_loops"];
        assert_eq!(found[0]["reason"], "it fails with LocationNotAvailable");
        assert_eq!([&found[0]["failed"], &found[1]["calls"], &found[1]["failed"]], [6, 3, 0]);
        records.reverse();
    }
}

#[test]
fn a_google_failure_is_taken_from_the_operations_last_record() {
    let (method, rule) = ("v1.compute.firewalls.patch", "projects/p/global/firewalls/fw");
    let pass = |number: usize| {
        let start = audit(number * 2, "compute", method, rule, json!({"priority": "10"}));
        let mut end = audit(number * 2 + 1, "compute", method, rule, json!({"@type": method}));
        end["protoPayload"]["status"] = json!({"code": 9});
        let id = format!("operation-{number}");
        [
            with(end, "operation", json!({"id": id, "last": true})),
            with(start, "operation", json!({"id": id, "first": true})),
        ]
    };
    let analysis = analysis_of(json!((0..4).flat_map(pass).collect::<Vec<_>>()));
    assert_eq!(loops_in(&analysis), [format!("4 gcp/compute/{rule}: it fails with status 9")]);
    assert_eq!(analysis["writes"], 4);
}

#[test]
fn a_masked_request_is_unknown() {
    let write = |minute| azure_write(minute, json!({"location": "x", "tags": "******"}), None);
    let found = unknown_repeats(json!((0..3).flat_map(write).collect::<Vec<_>>()));
    assert_eq!(found, [format!("3 azure/arm{VAULT}: the log masks tags")]);

    for (service, name, request, field) in [
        (
            "ssm",
            "PutParameter",
            json!({"name": "p", "value": "HIDDEN_DUE_TO_SECURITY_REASONS"}),
            "value",
        ),
        ("secretsmanager", "PutSecretValue", json!({"secretId": "s"}), "SecretString"),
        ("lambda", "UpdateFunctionCode20150331v2", json!({"functionName": "f"}), "zipFile"),
        (
            "lambda",
            "UpdateFunctionConfiguration",
            json!({"functionName": "f", "environment": {}}),
            "environment",
        ),
    ] {
        let records: Vec<_> = (0..3).map(|at| trail(at, service, name, request.clone())).collect();
        let found = unknown_repeats(json!(records));
        assert!(found[0].ends_with(&format!("the log masks {field}")), "{found:?}");
    }
}

#[test]
fn an_empty_request_is_unknown_unless_it_is_a_delete() {
    for request in [Value::Null, json!({}), json!({"omitted": true, "originalSize": 200_000})] {
        let records: Vec<_> =
            (0..3).map(|at| trail(at, "iam", "TagRole", request.clone())).collect();
        assert_eq!(analysis_of(json!(records))["unknown_writes"], 3);
        assert_eq!(unknown_repeats(json!(records)), [""; 0]);
    }
    let machine = "projects/p/zones/z/instances/vm";
    let calls = |method: &str| {
        let call = |at| audit(at, "compute", method, machine, json!({"@type": method}));
        json!((0..3).map(call).collect::<Vec<_>>())
    };
    assert_eq!(unknown_repeats(calls("v1.compute.instances.setMetadata")).len(), 1);
    assert_eq!(loops(calls("v1.compute.instances.delete")).len(), 1);
}

#[test]
fn sign_ins_data_calls_and_a_clouds_own_events_are_no_writes() {
    let aws = |name| trail(0, "iam", name, json!({"roleName": "r", "description": "d"}));
    let google = |method| audit(0, "compute", method, "projects/p/global/x/y", json!({"size": 1}));
    let mut by_agent = google("resize");
    by_agent["protoPayload"]["authenticationInfo"]["principalEmail"] =
        "service-42@container-engine-robot.iam.gserviceaccount.com".into();
    let [azure, _] = azure_write(0, json!({"location": "x"}), None);
    let analysis = analysis_of(json!([
        with(aws("ConsoleLogin"), "eventType", "AwsConsoleSignIn"),
        with(aws("Rotated"), "eventType", "AwsServiceEvent"),
        with(aws("PutThing"), "eventCategory", "Data"),
        with(
            aws("UpdateRole"),
            "userIdentity",
            json!({"invokedBy": "cloudformation.amazonaws.com"})
        ),
        with(
            google("migrate"),
            "logName",
            "projects/p/logs/cloudaudit.googleapis.com%2Fsystem_event"
        ),
        with(
            google("Encrypt"),
            "logName",
            "projects/p/logs/cloudaudit.googleapis.com%2Fdata_access"
        ),
        by_agent,
        with(azure, "category", json!({"value": "Autoscale"})),
    ]));
    assert_eq!([&analysis["records"], &analysis["writes"]], [8, 0]);
}

#[test]
fn heartbeats_never_outrank_a_loop() {
    let role = json!({"roleName": "r", "maxSessionDuration": 3600});
    let mut records: Vec<_> =
        (0..3).map(|at| trail(at, "iam", "UpdateRole", role.clone())).collect();
    for (service, name, request) in [
        ("ssm", "UpdateInstanceInformation", json!({"instanceId": "i-1", "agentVersion": "3.3"})),
        ("autoscaling", "RecordLifecycleActionHeartbeat", json!({"autoScalingGroupName": "g"})),
        ("ssm", "PutInventory", json!({"instanceId": "i-1"})),
    ] {
        records.extend((0..50).map(|at| trail(at * 5, service, name, request.clone())));
    }
    let analysis = analysis_of(json!(records));
    let found = analysis["suspected_loops"].as_array().unwrap().iter();
    assert_eq!(
        found.map(|one| &one["operation"]).collect::<Vec<_>>(),
        ["UpdateRole", "PutInventory"]
    );
}

#[test]
fn a_few_quick_retries_are_no_loop() {
    let attempt = |second: usize| {
        let record = trail(second, "s3", "DeleteBucket", json!({"bucketName": "b"}));
        let record = with(record, "eventTime", format!("2027-01-01T00:00:{second:02}Z"));
        with(record, "errorCode", "BucketNotEmpty")
    };
    assert_eq!(loops(json!((0..4).map(attempt).collect::<Vec<_>>())), [""; 0]);
    assert_eq!(loops(json!((0..20).map(attempt).collect::<Vec<_>>())).len(), 1);
}

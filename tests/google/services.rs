//! The services that the reviewed layer deepens.

use noopgate::model::IncidentKind;
use serde_json::{Value, json};

use crate::support::{Rig, request};
use crate::{CLUSTER, Loop, POOL, SUPPRESS_IGNORED};

const COMPUTE: &str = "https://compute.googleapis.com/compute/v1/projects/p";

async fn assert_suppressed_until(one: Loop, change: Value) {
    let rig = Rig::new("").await;
    one.suppressed(&rig).await;
    assert_eq!(one.then_writes(&rig, change).await, "forwarded");
}

#[tokio::test(start_paused = true)]
async fn an_instance_in_an_aggregated_list_licenses_its_setters_with_current_fingerprints() {
    let instance = |zone: &str, tags: Value| {
        let zone = format!("https://www.googleapis.com/compute/v1/projects/p/zones/{zone}");
        json!({"instances": [{"name": "vm", "zone": zone, "status": "RUNNING", "tags": tags}]})
    };
    let tags = |items: [&str; 2], fingerprint| json!({"items": items, "fingerprint": fingerprint});
    let list = json!({"items": {
        "zones/a": instance("a", tags(["x", "y"], "f1")),
        "zones/b": instance("b", tags(["x", "z"], "f1")),
        "zones/c": {"warning": {"code": "NO_RESULTS_ON_PAGE"}},
    }});
    let in_zone = |zone: &str| {
        let write = format!("POST {COMPUTE}/zones/{zone}/instances/vm/setTags?requestId=1");
        Loop::new(
            &format!("{COMPUTE}/aggregated/instances"),
            list.clone(),
            &write,
            tags(["y", "x"], "f1"),
        )
    };
    assert_suppressed_until(in_zone("a"), tags(["y", "x"], "stale")).await;
    assert!(in_zone("b").is_never_suppressed("").await);
}

#[tokio::test(start_paused = true)]
async fn a_firewall_equals_its_defaults_and_short_names() {
    let state = json!({
        "kind": "compute#firewall", "id": "1", "name": "fw", "description": "", "priority": 1000,
        "network": format!("{COMPUTE}/global/networks/n"), "direction": "INGRESS", "disabled": false,
        "logConfig": {"enable": false}, "allowed": [{"IPProtocol": "tcp", "ports": ["80", "443"]}],
    });
    let rule = |ports| json!({"name": "fw", "network": "n", "allowed": [{"IPProtocol": "TCP", "ports": ports}]});
    let firewall = Loop::put(&format!("{COMPUTE}/global/firewalls/fw"), state, rule(["443", "80"]));
    assert_suppressed_until(firewall, rule(["443", "22"])).await;
}

#[tokio::test(start_paused = true)]
async fn a_groups_size_in_the_query_is_compared_while_it_is_stable() {
    let url = format!("{COMPUTE}/zones/a/instanceGroupManagers/g");
    let resize = |size, is_stable| {
        let state = json!({"targetSize": 3, "status": {"isStable": is_stable}});
        Loop::new(&url, state, &format!("POST {url}/resize?size={size}"), json!({}))
    };
    resize(3, true).suppressed(&Rig::new("").await).await;
    assert!(resize(4, true).is_never_suppressed("").await);
    assert!(resize(3, false).is_never_suppressed("").await);
}

#[tokio::test(start_paused = true)]
async fn a_setter_is_paired_with_the_field_that_its_name_says() {
    let url = format!("{COMPUTE}/global/backendServices/b");
    let policy = json!({"securityPolicy": "armor"});
    let edge =
        Loop::new(&url, policy.clone(), &format!("POST {url}/setEdgeSecurityPolicy"), policy);
    assert!(edge.is_never_suppressed("").await);
}

#[tokio::test(start_paused = true)]
async fn an_iam_policy_is_compared_in_any_order_and_answered_with_its_current_etag() {
    let project = "https://cloudresourcemanager.googleapis.com/v1/projects/p";
    let binding = |role, members: &[&str]| json!({"role": role, "members": members});
    let bindings = [binding("roles/a", &["user:x", "user:y"]), binding("roles/b", &["user:x"])];
    let state = json!({"version": 1, "etag": "e1", "bindings": bindings});
    let set = |member| {
        let bindings = [binding("roles/b", &["user:x"]), binding("roles/a", &[member, "user:x"])];
        let policy = json!({"version": 3, "etag": "e1", "bindings": bindings});
        json!({"policy": policy, "updateMask": "bindings,etag,auditConfigs"})
    };
    let mut policy =
        Loop::new(project, state.clone(), &format!("POST {project}:setIamPolicy"), set("user:y"))
            .answered(&state);
    let options = json!({"options": {"requestedPolicyVersion": 3}});
    policy.read.0 = request(&format!("POST {project}:getIamPolicy"), options);
    assert_eq!(policy.suppressed(&Rig::new("").await).await.json(), state);
    assert_suppressed_until(policy, set("user:z")).await;
}

#[tokio::test(start_paused = true)]
async fn a_subscription_is_compared_by_its_durations_value() {
    let url = "https://pubsub.googleapis.com/v1/projects/p/subscriptions/s";
    let retry = |backoff| json!({"retryPolicy": {"minimumBackoff": backoff}});
    let update = |backoff| json!({"subscription": retry(backoff), "updateMask": "retryPolicy"});
    let patch = Loop::new(url, retry("1.500s"), &format!("PATCH {url}"), update("1.5s"));
    assert_suppressed_until(patch, update("2s")).await;
}

#[tokio::test(start_paused = true)]
async fn a_mask_counts_in_the_query_where_the_model_has_it_in_the_body() {
    let url = "https://pubsub.googleapis.com/v1/projects/p/topics/t";
    let labels = json!({"labels": {"team": "a"}});
    let write = format!("PATCH {url}?alt=json&updateMask=labels");
    let patch = Loop::new(url, labels.clone(), &write, json!({"topic": labels}));
    assert_suppressed_until(patch, json!({"topic": {}})).await;

    let twice = json!({"topic": labels, "updateMask": "kmsKeyName"});
    assert!(Loop::new(url, labels, &write, twice).is_never_suppressed(SUPPRESS_IGNORED).await);
}

#[tokio::test(start_paused = true)]
async fn a_projects_metadata_is_compared_in_any_order_and_never_shown() {
    let items = |keys: [&str; 2]| keys.map(|key| json!({"key": key, "value": "hunter2"}));
    let metadata = |keys| json!({"items": items(keys), "fingerprint": "f1"});
    let project = json!({"name": "p", "commonInstanceMetadata": metadata(["a", "b"])});
    let write = format!("POST {COMPUTE}/setCommonInstanceMetadata");
    let link = COMPUTE.replace("//compute.", "//www.") + "/global/operations/operation-1";
    let real = json!({"name": "operation-1", "status": "DONE", "selfLink": link});
    let one = Loop::new(COMPUTE, project, &write, metadata(["b", "a"])).answered(&real);
    let rig = Rig::new("").await;
    let link = one.suppressed(&rig).await.json()["selfLink"].to_string();
    assert!(link.contains(&format!("{COMPUTE}/global/operations/")), "{link}");
    assert!(!format!("{:?}", rig.finding(IncidentKind::NoopLoop)).contains("hunter2"));
    assert_eq!(one.then_writes(&rig, metadata(["b", "c"])).await, "forwarded");
}

#[tokio::test(start_paused = true)]
async fn a_backend_service_equals_what_compute_fills_in() {
    let backend = json!({"group": "zones/a/instanceGroups/g"});
    let state = json!({
        "name": "b", "port": 80, "portName": "http", "protocol": "HTTP", "timeoutSec": 30,
        "loadBalancingScheme": "EXTERNAL", "connectionDraining": {"drainingTimeoutSec": 0},
        "backends": [{"group": format!("{COMPUTE}/zones/a/instanceGroups/g"),
            "balancingMode": "UTILIZATION", "capacityScaler": 1.0, "maxUtilization": 0.8}],
    });
    let sent = json!({"name": "b", "backends": [backend], "iap": {"enabled": false}});
    let mut drained = sent.clone();
    drained["backends"][0]["capacityScaler"] = 0.into();
    let put = Loop::put(&format!("{COMPUTE}/global/backendServices/b"), state, sent);
    assert_suppressed_until(put, drained).await;
}

#[tokio::test(start_paused = true)]
async fn a_gke_enum_equals_its_capitals_and_no_channel_equals_the_unspecified_one() {
    let taints = |effect| json!([{"key": "k", "effect": effect}]);
    let taint = |effect| json!({"taints": {"taints": taints(effect)}});
    let pool = json!({"config": {"taints": taints("NO_SCHEDULE")}});
    assert_suppressed_until(Loop::put(POOL, pool, taint("no_schedule")), taint("no_execute")).await;

    let channel = |name| json!({"update": {"desiredReleaseChannel": {"channel": name}}});
    let cluster = Loop::put(CLUSTER, json!({"releaseChannel": {}}), channel("UNSPECIFIED"));
    assert_suppressed_until(cluster, channel("RAPID")).await;
}

#[tokio::test(start_paused = true)]
async fn a_dns_change_passes_whole_if_one_record_really_changes() {
    let zone = "https://dns.googleapis.com/dns/v1/projects/p/managedZones/z";
    let record =
        |kind, data| json!({"name": "a.example.com.", "type": kind, "ttl": 60, "rrdatas": [data]});
    let records = [record("A", "192.0.2.1"), record("TXT", "\"owner\"")];
    let change = |additions: &[Value]| json!({"additions": additions, "deletions": records});
    let write = format!("POST {zone}/changes");
    let same =
        Loop::new(&format!("{zone}/rrsets"), json!({"rrsets": records}), &write, change(&records));
    assert_suppressed_until(same.clone(), change(&[records[0].clone(), record("TXT", "\"new\"")]))
        .await;
    assert_suppressed_until(same, change(&records[..1])).await;
}

#[tokio::test(start_paused = true)]
async fn secrets_pointers_and_restarts_are_never_suppressed() {
    let echo = |method: &str, url: &str, verb: &str, state: Value| {
        Loop::new(url, state.clone(), &format!("{method} {url}{verb}"), state)
    };
    let database = "https://sqladmin.googleapis.com/v1/projects/p/instances/db";
    let place = "projects/p/locations/l";
    let service = format!("https://run.googleapis.com/v2/{place}/services/s");
    let function = format!("https://cloudfunctions.googleapis.com/v2/{place}/functions/f");
    for one in [
        echo("PATCH", database, "", json!({"rootPassword": "pw"})),
        echo("POST", database, "/restart", json!({})),
        echo("PATCH", &service, "", json!({"template": {"containers": [{"image": "app:v1"}]}})),
        echo("PATCH", &service, "?forceNewRevision=true", json!({"description": "d"})),
        echo("PATCH", &function, "", json!({"description": "d"})),
        echo(
            "PUT",
            &format!("{COMPUTE}/zones/a/instances/vm"),
            "?minimalAction=RESTART",
            json!({"name": "vm"}),
        ),
    ] {
        assert!(one.is_never_suppressed(SUPPRESS_IGNORED).await, "{:?}", one.write.0);
    }
}

#[tokio::test(start_paused = true)]
async fn unmarked_records_of_each_write_do_not_hide_a_loop() {
    let alert = "https://monitoring.googleapis.com/v3/projects/p/alertPolicies/a";
    let bucket = "https://storage.googleapis.com/storage/v1/b/b";
    for (url, record) in [(alert, "mutationRecord"), (bucket, "metageneration")] {
        let rig = Rig::new("hosts: { intercept: [storage.googleapis.com] }").await;
        let mut last = String::new();
        for pass in 0..5 {
            let settings = json!({"enabled": true});
            let one = Loop::new(
                url,
                json!({"enabled": true, record: pass}),
                &format!("PATCH {url}"),
                settings.clone(),
            );
            last = one.then_writes(&rig, settings).await;
        }
        assert_eq!(last, "suppressed", "{url}");
    }
}

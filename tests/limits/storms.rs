//! The `storm` incident, and top talkers.

use noopgate::model::{Client, IncidentKind::Storm, Verdict};

use crate::support::{Cloud, ok, request, wait, with_header};
use crate::world::{Caller, Quota, gate, generous, list_machines, paced, read_disk};

const LISTER: Caller = Caller { name: "mcm", per_second: 15.0, request: list_machines };

#[tokio::test(start_paused = true)]
async fn over_half_a_quota_for_a_minute_is_a_storm_that_resolves_by_itself() {
    let rig = gate("").await;
    Caller { per_second: 12.0, ..LISTER }.run(&rig, &generous(), 90).await;
    wait(20).await;
    LISTER.run(&rig, &generous(), 55).await;
    assert_eq!(rig.findings(Storm), []);

    assert_eq!(LISTER.run(&rig, &generous(), 10).await.failed, 0);
    let summary = rig.finding(Storm).cause.summary;
    assert!(summary.starts_with("mcm makes 15 calls a second"), "{summary}");
    assert!(summary.ends_with("over 50% of the quota Resource Manager reads (25/s)."), "{summary}");
    wait(125).await;
    assert_eq!(rig.findings(Storm), []);
}

#[tokio::test(start_paused = true)]
async fn with_no_published_quota_the_line_is_fifty_calls_a_second() {
    let request = |number| {
        let url = format!("https://pubsub.googleapis.com/v1/projects/p/topics/t{number}");
        request(&format!("DELETE {url}"), "")
    };
    for (per_second, storms) in [(45.0, 0), (55.0, 1)] {
        let rig = gate("").await;
        Caller { name: "writer", per_second, request }.run(&rig, &generous(), 65).await;
        assert_eq!(rig.findings(Storm).len(), storms);
    }
}

#[tokio::test(start_paused = true)]
async fn a_controller_that_starts_up_and_reads_5000_resources_is_no_storm() {
    let rig = gate("").await;
    let starting = Caller { name: "provider", per_second: 250.0, request: read_disk };
    assert_eq!(starting.run(&rig, &generous(), 20).await.failed, 0);
    Caller { per_second: 5000.0 / 600.0, ..starting }.run(&rig, &generous(), 660).await;
    assert!(rig.gate.services.reporter.incidents().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_slow_loop_that_never_changed_its_pace_is_found_among_other_calls() {
    let (rig, cloud) = (gate("").await, generous());
    let slow = Caller { per_second: 0.6, ..LISTER };
    let others = Caller { name: "provider", per_second: 10.0, request: read_disk };
    tokio::join!(slow.run(&rig, &cloud, 620), others.run(&rig, &cloud, 620));
    let found = rig.finding(Storm);
    assert!(found.cause.summary.starts_with("mcm makes 36 calls a minute"), "{found:?}");
    assert!(found.resource.ends_with("virtualmachines"), "{found:?}");
}

#[tokio::test(start_paused = true)]
async fn a_loop_that_has_been_slowed_does_not_become_a_storm() {
    let (rig, cloud) = (gate("").await, generous());
    Caller { per_second: 1.2, ..LISTER }.run(&rig, &cloud, 500).await;
    Caller { per_second: 0.15, ..LISTER }.run(&rig, &cloud, 150).await;
    assert!(rig.gate.services.reporter.incidents().is_empty());
}

/// gardener/machine-controller-manager#74: a check for orphans lists machines until Azure throttles.
#[tokio::test(start_paused = true)]
async fn an_orphan_check_that_spends_azures_reads_is_throttled_and_named() {
    let (rig, quota) = (gate("").await, Quota::new(25.0, 250.0));
    Caller { per_second: 60.0, ..LISTER }.run(&rig, &quota.cloud(None), 30).await;
    assert!(quota.counts().1 < 5);
    let found = rig.finding(Storm);
    assert_eq!((found.client.as_str(), found.operation.as_str()), ("mcm", "virtualMachine.list"));
    assert_eq!(found.cause.field, None);
    assert!(found.cause.summary.contains("60 calls a second"), "{found:?}");
}

/// crossplane-contrib/provider-aws#1412: 8,700 role assumptions an hour.
#[tokio::test(start_paused = true)]
async fn connections_to_a_token_host_are_a_storm_though_they_are_not_read() {
    let (rig, host) = (gate("").await, "sts.us-east-1.amazonaws.com");
    let client = Client { name: "provider-aws".into(), signed_in: false };
    let tunnelled = |_| std::future::ready(rig.gate.admit_host(&client, host).is_none());
    assert_eq!(paced(8700.0 / 3600.0, 65, tunnelled).await.failed, 0);
    let found = rig.finding(Storm);
    assert_eq!((found.client.as_str(), found.resource.as_str()), ("provider-aws", host));
    assert!(found.cause.summary.contains("146 connections a minute"), "{found:?}");
}

#[tokio::test(start_paused = true)]
async fn with_the_token_host_intercepted_the_role_is_named_and_can_have_a_budget() {
    let request = |_| {
        let role = "arn%3Aaws%3Aiam%3A%3A111122223333%3Arole%2Fdatabases";
        let body = format!("Action=AssumeRole&Version=2011-06-15&RoleArn={role}&RoleSessionName=n");
        let call = request("POST https://sts.us-east-1.amazonaws.com/", body);
        with_header(call, "content-type", "application/x-www-form-urlencoded")
    };
    let assumes = Caller { name: "provider-aws", per_second: 8700.0 / 3600.0, request };
    let cloud = Cloud::new(|_| ok("<SecretAccessKey>hunter2</SecretAccessKey>"));
    let intercept = "hosts: { intercept: ['sts.*.amazonaws.com'] }";
    for (limits, is_refused) in [("[]", false), ("[{ match: { kind: token }, rate: 1/s }]", true)] {
        let rig = gate(&format!("{intercept}\nlimits: {limits}")).await;
        assert_eq!(assumes.run(&rig, &cloud, 620).await.failed > 0, is_refused);
        let findings = rig.findings(Storm);
        let found = findings.iter().find(|it| it.operation == "AssumeRole").unwrap();
        assert!(found.resource.ends_with("role/databases"), "{found:?}");
        assert!(found.cause.summary.contains("calls a minute"), "{found:?}");
        assert!(!format!("{findings:?}").contains("hunter2"));
    }
}

#[tokio::test(start_paused = true)]
async fn top_talkers_keep_the_heavy_ones_among_many_rare_ones() {
    let (rig, cloud) = (gate("").await, generous());
    let scan = Caller { name: "scan", per_second: 500.0, request: read_disk };
    let slow = Caller { per_second: 2.0, ..LISTER };
    tokio::join!(scan.run(&rig, &cloud, 30), slow.run(&rig, &cloud, 30));
    let top = rig.gate.budgets.top_talkers();
    assert_eq!(
        top.clients.iter().map(|it| it.client.as_str()).collect::<Vec<_>>(),
        ["scan", "mcm"]
    );
    assert!((top.operations[0].calls_per_minute / 30_000.0 - 1.0).abs() < 0.05, "{top:?}");
    assert_eq!(top.resources[0].client, "mcm");
    assert!((top.resources[0].calls_per_minute / 120.0 - 1.0).abs() < 0.05, "{top:?}");
}

#[tokio::test(start_paused = true)]
async fn a_clients_name_stays_one_word_in_the_suggested_command() {
    let rig = gate("quotas: { enforce: always, custom: [{ rate: 1/h, max_wait: 0s }] }").await;
    for _ in 0..2 {
        rig.exchange_as("it's $(mine)", read_disk(0), ok("{}")).await;
    }
    let snippet = rig.finding(Storm).fixes.into_iter().find_map(|fix| fix.snippet);
    assert_eq!(snippet.unwrap(), r"noopgate throttle --client='it'\''s $(mine)' --for 1h");
}

#[tokio::test(start_paused = true)]
async fn top_talkers_count_the_calls_that_were_not_forwarded_and_say_so() {
    let rig = gate("limits: [{ match: { client: mcm }, rate: 5/s, max_wait: 0s }]").await;
    let pool =
        "https://container.googleapis.com/v1/projects/p/locations/l/clusters/c/nodePools/web";
    let state = r#"{"name":"web","status":"RUNNING","config":{"imageType":"COS"}}"#;
    let read = (request(&format!("GET {pool}"), ""), ok(state));
    let done = ok(r#"{"name":"operation-1","status":"DONE"}"#);
    rig.repeat(20, &read, &(request(&format!("PUT {pool}"), r#"{"imageType":"COS"}"#), done)).await;
    let top = rig.gate.budgets.top_talkers().operations;
    let [reads, writes] = [None, Some(Verdict::Suppressed)]
        .map(|label| top.iter().find(|talker| talker.spared_as == label).unwrap());
    assert!((writes.calls_per_minute / reads.calls_per_minute - 1.0).abs() < 0.3, "{top:?}");
    assert!(writes.spared_per_minute > 0.99 * writes.calls_per_minute, "{top:?}");

    LISTER.run(&rig, &generous(), 60).await;
    let top = &rig.gate.budgets.top_talkers().clients[0];
    assert_eq!(top.spared_as, Some(Verdict::Throttled));
    assert!((top.calls_per_minute / 900.0 - 1.0).abs() < 0.05, "{top:?}");
    assert!((top.spared_per_minute / 600.0 - 1.0).abs() < 0.05, "{top:?}");
}

use std::time::Duration;

use noopgate::model::{Call, Client, Controller, Digest, Kind};
use noopgate::policy::{EnforceQuotas, Mode, OnIgnored, Policy, duration};

use crate::policy;

const POOL: &str = "gcp/container/projects/p/locations/l/clusters/c/nodePools/web";

fn client(name: &str) -> Client {
    Client { name: name.into(), signed_in: false }
}

fn update_by(name: &str) -> Call {
    Call {
        client: client(name),
        credential: Digest::ABSENT,
        controller: Controller::Unknown,
        provider: "gcp".into(),
        account: "012345678901".into(),
        region: "l".into(),
        service: "container".into(),
        operation: "nodePools.update".into(),
        kind: Kind::Update,
        resource: Some(POOL.into()),
    }
}

#[test]
fn the_full_example_loads_and_its_loops_are_the_defaults() {
    let example = policy(include_str!("example.yaml"));
    assert_eq!(example.loops, Policy::default().loops);
    assert_eq!(example.for_call(&update_by("provider-aws-iam")).0, Mode::Observe);
    assert_eq!(example.for_call(&update_by("provider-gcp")).0, Mode::Enforce);
    assert_eq!(example.limits[0].rate.per_second(), 20.0);
    assert!(example.protects("prod-eu") && !example.protects("staging"));
}

#[test]
fn a_file_changes_only_the_keys_that_it_names() {
    let changed = policy("extends: production\nloops: { probe: { first: 1m } }");
    let mut expected = Policy::default().loops;
    expected.probe.as_mut().unwrap().first = Duration::from_mins(1);
    assert_eq!(changed.loops, expected);
    assert_eq!(changed.quotas.enforce, EnforceQuotas::Always);
    assert_eq!(policy("extends: observe").mode, Mode::Observe);
}

#[test]
fn probes_can_be_switched_off_and_on_again_for_some_calls() {
    for off in ["off", "false"] {
        let policy = policy(&format!(
            "loops: {{ probe: {off} }}
overrides: [{{ match: {{ client: a }}, loops: {{ probe: {{ first: 1m }} }} }}]"
        ));
        assert_eq!(policy.loops.probe, None);
        let probe = policy.for_call(&update_by("a")).1.probe.unwrap();
        assert_eq!((probe.first.as_secs(), probe.max.as_secs()), (60, 6 * 3600));
    }
}

#[test]
fn overrides_add_up_and_the_first_wins_a_key() {
    let policy = policy(
        "
loops: { linger: 9s }
overrides:
  - { match: { client: a }, loops: { settle: 1s } }
  - { match: { resource: web }, loops: { settle: 2s, ignored: suppress } }
  - { match: { client: [a, b] }, mode: observe }
  - { match: { provider: gcp }, mode: bypass }",
    );
    let settings = |name| {
        let (mode, loops) = policy.for_call(&update_by(name));
        (mode, loops.settle.as_secs(), loops.ignored, loops.linger.as_secs())
    };
    assert_eq!(settings("a"), (Mode::Observe, 1, OnIgnored::Suppress, 9));
    assert_eq!(settings("c"), (Mode::Bypass, 2, OnIgnored::Suppress, 9));
}

#[test]
fn each_of_many_overrides_applies_to_its_own_calls() {
    let entry = |n| format!("  - {{ match: {{ client: c{n} }}, loops: {{ settle: {n}s }} }}\n");
    let broad = "  - { match: { kind: [update, action] }, mode: observe, loops: { linger: 7s } }";
    let policy = policy(&format!("overrides:\n{}{broad}", String::from_iter((1..200).map(entry))));
    for n in (1..200).chain(1..200) {
        let mut call = update_by(&format!("c{n}"));
        let (mode, loops) = policy.for_call(&call);
        assert_eq!((mode, loops.settle.as_secs(), loops.linger.as_secs()), (Mode::Observe, n, 7));
        call.kind = Kind::Read;
        let (mode, loops) = policy.for_call(&call);
        assert_eq!((mode, loops.settle.as_secs(), loops.linger.as_secs()), (Mode::Enforce, n, 60));
    }
}

#[test]
fn a_match_takes_names_patterns_and_lists() {
    let matches = |condition: &str| {
        let policy = policy(&format!("overrides: [{{ match: {{ {condition} }}, mode: observe }}]"));
        policy.for_call(&update_by("no")).0 == Mode::Observe
    };
    for condition in [
        "resource: web",
        "resource: projects/p/locations/l/clusters/c/nodePools/web",
        "resource: /projects/p/*",
        &format!("resource: {POOL}"),
        "account: 012345678901",
        "client: no",
        "kind: write, operation: 'nodepools.*'",
        "kind: [read, update], provider: [aws, gcp]",
    ] {
        assert!(matches(condition), "{condition}");
    }
    for condition in ["resource: we", "resource: c", "kind: read", "client: no, service: ec2"] {
        assert!(!matches(condition), "{condition}");
    }
}

#[test]
fn a_client_is_tunnelled_only_if_all_its_calls_are_bypassed() {
    let policy = policy(
        "
mode: bypass
overrides:
  - { match: { client: a }, mode: bypass }
  - { match: { client: [a, b], service: ec2 }, mode: enforce }",
    );
    assert_eq!(["a", "b", "c"].map(|name| policy.bypasses(&client(name))), [true, false, true]);
}

#[test]
fn tunnelling_a_host_wins_over_intercepting_it() {
    let policy = policy("hosts: { intercept: ['*.corp.test'], tunnel: [vault.corp.test] }");
    let choices =
        ["api.corp.test", "vault.corp.test", "other.test"].map(|it| policy.intercepts(it));
    assert_eq!(choices, [Some(true), Some(false), None]);
}

#[test]
fn durations_and_rates_read_back_as_they_print() {
    for (text, seconds) in [("0", 0.0), ("500ms", 0.5), ("1.5h", 5400.0), ("1d 2h", 93_600.0)] {
        let parsed = duration::parse(text).unwrap();
        assert_eq!(parsed.as_secs_f64(), seconds);
        assert_eq!(duration::parse(&duration::format(parsed)), Ok(parsed));
    }
    for (text, printed) in [("20/s", "20/s"), ("30 / min", "30/m"), ("0.5/10s", "0.5/10s")] {
        assert_eq!(text.parse::<noopgate::policy::Rate>().unwrap().to_string(), printed);
    }
}

#[test]
fn the_schema_requires_only_what_has_no_default() {
    let schema = noopgate::policy::schema();
    let keys = &schema["properties"];
    assert_eq!(keys["loops"]["properties"]["settle"]["default"], "5s");
    assert_eq!(keys["limits"]["items"]["required"], serde_json::json!(["rate"]));
    let in_override = &keys["overrides"]["items"]["properties"]["loops"];
    for section in [&schema, &keys["loops"], in_override] {
        assert_eq!(section["additionalProperties"], false);
        assert!(section.get("required").is_none());
    }
}

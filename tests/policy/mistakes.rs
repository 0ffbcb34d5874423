use crate::Folder;

fn complaint(text: &str) -> String {
    Folder::with(&[("policy.yaml", text)]).load().err().unwrap()
}

#[test]
fn each_mistake_is_reported_with_its_line_and_a_way_out() {
    let cases = [
        (
            "mode: observe\nloops:\n  setle: 1s",
            "3: loops.setle: unknown key `setle`; did you mean `settle`?",
        ),
        ("\nlops:\n", "2: lops: unknown key `lops`; did you mean `loops`?"),
        ("mode: observ", "1: mode: unknown value `observ`; did you mean `observe`?"),
        ("mode:", "1: mode: it has no value"),
        ("extends: prod", "1: extends: unknown policy `prod`; did you mean `production`?"),
        ("loops:\n  settle: 5", "2: loops.settle: `5` needs a unit, as in `5s` or `5m`"),
        ("loops:\n  settle: -5s", "2: loops.settle: `-5s` is negative"),
        ("loops:\n  confirmations: 0", "2: loops.confirmations: it must be 1 or more"),
        (
            "loops:\n  confirmations: -1",
            "2: loops.confirmations: expected a whole number, 1 or more",
        ),
        (
            "loops:\n  probe:\n    frist: 1m",
            "3: loops.probe.frist: unknown key `frist`; did you mean `first`?",
        ),
        (
            "loops:\n  probe:\n    first: 7h",
            "3: loops.probe: `first` (7h) is longer than `max` (6h); set both",
        ),
        ("protect: prod", "1: protect: expected a list, as in [a, b]"),
        ("limits:\n  - rate: 0/s", "2: limits[0].rate: `0/s` is not between 1/d and 1000000/s"),
        ("limits:\n  - burst: 1", "2: limits[0]: `rate` is missing"),
        (
            "limits:\n  - rate: 1/s\n    burst: 0",
            "3: limits[0].burst: expected a whole number, 1 or more",
        ),
        (
            "limits:\n  - rate: 1/s\n  - rate: 2/s",
            "3: limits[1]: it can never apply: an earlier entry matches the same calls",
        ),
        (
            "limits:\n  - rate: 1/s\n    match: { provider: azur }",
            "3: limits[0].match.provider: unknown provider `azur`; did you mean `azure`?",
        ),
        (
            "limits:\n  - rate: 1/s\n    match: { service: aws/ec2 }",
            "3: limits[0].match.service: write provider: aws and service: ec2",
        ),
        ("overrides:\n  - match: {}", "2: overrides[0]: it sets neither mode nor loops"),
        (
            "overrides:\n  - match: {}\n    loops:\n      ignored: supress",
            "4: overrides[0].loops.ignored: unknown value `supress`; did you mean `suppress`?",
        ),
        (
            "overrides:\n  - mode: bypass\n    match:\n      client:",
            "4: overrides[0].match.client: expected a name, or a pattern such as \"prod-*\"",
        ),
        (
            "hosts:\n  tunnel:\n    - https://a.test",
            "3: hosts.tunnel[0]: expected one host, as in api.example.com or \"*.example.com\", or a service, as in aws/s3",
        ),
        ("mode: observe\n---\nmode: enforce", "3: a second document starts here; a policy is one"),
        ("- mode", "1: expected keys with values, such as mode: observe"),
    ];
    for (text, expected) in cases {
        assert_eq!(complaint(text), format!("policy.yaml, line {expected}"));
    }
}

#[test]
fn a_key_at_the_wrong_depth_is_pointed_to_its_place() {
    assert!(complaint("loops:\nignored: suppress").ends_with("(there is a `loops.ignored`)"));
}

#[test]
fn broken_yaml_and_repeated_keys_are_reported_with_their_line() {
    for text in
        ["mode: observe\nmode: enforce", "mode: observe\nprotect: [a, *b]", "loops:\n\tsettle: 1s"]
    {
        let complaint = complaint(text);
        assert!(complaint.starts_with("policy.yaml, line 2: not valid YAML"), "{complaint}");
    }
}

#[test]
fn a_no_break_space_is_named() {
    let complaint = complaint("extends:\u{a0}default\nmode: observe");
    assert!(complaint.contains("Line 1 has a no-break space"), "{complaint}");
}

#[test]
fn a_value_in_the_wrong_place_is_not_repeated() {
    for text in ["access: hunter2", "access: { clients: hunter2, ]"] {
        assert!(!complaint(text).contains("hunter2"), "{text}");
    }
}

#[test]
fn a_mistake_is_blamed_on_the_file_that_holds_it() {
    let folder = Folder::with(&[
        ("policy.yaml", "extends: base.yaml\nloops: { settle: 1s }"),
        ("base.yaml", "\n\nloops: { linger: soon }"),
    ]);
    assert!(folder.load().unwrap_err().starts_with("base.yaml, line 3: loops.linger: `soon`"));
    folder.write("base.yaml", "extends: ./policy.yaml");
    assert!(folder.load().unwrap_err().ends_with("ends up extending itself"));
}

#[test]
fn a_mistake_in_a_catalog_file_is_located_there() {
    let entry = "service: acme/dns\noperations:\n  put:\n    kind: update\n    resorce: zone";
    let folder = Folder::with(&[("policy.yaml", "catalog: [dns.yaml]"), ("dns.yaml", entry)]);
    assert_eq!(
        folder.load().unwrap_err(),
        "dns.yaml, line 5: operations.put: unknown key `resorce`; did you mean `resource`?"
    );
}

//! Rules that can never match.

use std::process::Command;

use crate::Folder;

fn warnings(policy: &str) -> String {
    let folder = Folder::with(&[("policy.yaml", policy)]);
    let mut check = Command::new(env!("CARGO_BIN_EXE_noopgate"));
    let output = check.args(["policy", "check", "policy.yaml"]).current_dir(folder.path(""));
    let output = output.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn of_match(keys: &str, rest: &str) -> String {
    warnings(&format!("limits:\n  - rate: 1/s\n    match: {{ {keys} }}\n{rest}"))
}

#[test]
fn a_name_that_no_call_has_gets_its_line_and_a_suggestion() {
    for (keys, expected) in [
        (
            "service: CloudWatch",
            "service: no service is named `CloudWatch`; did you mean `monitoring`?",
        ),
        ("service: [ec2, rout53]", "did you mean `route53`?"),
        ("provider: azure, service: compute", "did you mean `arm`?"),
        ("provider: gcp, service: ec2", "it is aws/ec2"),
        ("service: ec2, operation: DescribeInstanes", "did you mean `DescribeInstances`?"),
        ("provider: aws, region: eu-west1", "did you mean `eu-west-1`?"),
        ("region: europe-west3-a", "did you mean `europe-west3`?"),
        ("provider: azure, region: westeurope", "only calls to aws and gcp name a region"),
        ("service: kms", r#"as in "kms.*.amazonaws.com""#),
        ("service: storage", r#"as in "storage.googleapis.com""#),
        ("kind: token", "token hosts are tunnelled"),
    ] {
        let found = of_match(keys, "");
        assert!(
            found.starts_with("noopgate: warning: policy.yaml, line 3: limits[0].match."),
            "{keys}"
        );
        assert!(found.contains(expected) && found.lines().count() == 1, "{found}");
    }
    let tunnelled = of_match("service: ec2", "hosts: { tunnel: ['ec2.*'] }");
    assert!(tunnelled.contains("tunnelled unread"), "{tunnelled}");
}

#[test]
fn a_rule_that_can_match_gets_no_warning() {
    for (keys, rest) in [
        ("provider: aws, service: 'ec*', operation: 'describe*', region: 'eu-*'", ""),
        ("service: container, region: [global, me-central2]", ""),
        ("provider: azure, operation: managedCluster.put", ""),
        ("service: unknown, operation: unknown", ""),
        ("service: kms", "hosts: { intercept: [kms.sa-east-1.amazonaws.com] }"),
        ("service: s3", "hosts: { intercept: ['*s3.*amazonaws.com'] }"),
        ("service: ec2", "hosts: { tunnel: [ec2.us-east-1.amazonaws.com] }"),
        (
            "service: dns, provider: acme",
            "catalog: [{ service: acme/dns, hosts: [dns.acme.test] }]",
        ),
    ] {
        assert_eq!(of_match(keys, rest), "", "{keys}");
    }
    let quotas = include_str!("../../policies/quotas.yaml").replace('\n', "\n  ");
    assert_eq!(warnings(&format!("limits:\n  {quotas}")), "");
}

#[test]
fn a_limit_is_shadowed_only_by_one_that_covers_all_its_calls() {
    let after = |earlier: &str, later: &str| {
        of_match(earlier, &format!("  - {{ rate: 1/s, match: {{ {later} }} }}"))
    };
    for (earlier, later) in [
        ("provider: aws", "provider: aws, service: ec2"),
        ("client: 'team-*'", "client: [team-a, 'team-b*']"),
        ("kind: write", "kind: [create, delete]"),
    ] {
        assert!(after(earlier, later).contains("line 4: limits[1]: this never applies"), "{later}");
        assert_eq!(after(later, earlier), "");
    }
}

#[test]
fn protect_says_which_services_it_cannot_see() {
    let found = warnings("protect: [prod]\nhosts: { tunnel: ['eks.*.amazonaws.com'] }");
    assert!(found.contains("line 1: protect: ") && found.contains("aws/eks"), "{found}");
    assert!(!found.contains("aws/ec2"), "{found}");
}

//! Loops from public bug reports, each cut down to the members that matter.

use noopgate::model::{Finding, IncidentKind};
use serde_json::json;

use crate::requests::{self as aws, *};
use crate::support::{Pair, Rig, answer, ok, verdicts, wait, with_header};

const RECORDS: &str = "/2013-04-01/hostedzone/Z1/rrset";

#[track_caller]
fn assert_names(finding: &Finding, names: &[&str]) {
    let cause = serde_json::to_string(&finding.cause).unwrap();
    for name in names {
        assert!(cause.contains(name), "{name} is not in {cause}");
    }
}

fn assert_hides(rig: &Rig, secret: &str) {
    let incidents = serde_json::to_string(&rig.gate.services.reporter.incidents()).unwrap();
    assert!(!incidents.contains(secret), "{incidents}");
}

/// Makes the calls of `pass` every 30 seconds, and gives the verdicts of each one's last call.
async fn run(rig: &Rig, passes: usize, pass: impl Fn(usize) -> Vec<Pair>) -> Vec<String> {
    let mut seen = Vec::new();
    for number in 0..passes {
        let mut last = String::new();
        for pair in pass(number) {
            last = call(rig, &pair).await.verdict().into();
        }
        seen.push(last);
        wait(30).await;
    }
    seen
}

fn upsert(records: &[&str]) -> Pair {
    let change = |record| format!("<Change><Action>UPSERT</Action>{record}</Change>");
    let body: String = records.iter().map(change).collect();
    let pending = "<ChangeInfo><Id>/change/C1</Id><Status>PENDING</Status></ChangeInfo>";
    (rest("route53", &format!("POST {RECORDS}/"), body), xml(pending))
}

fn records(records: &[&str]) -> Pair {
    let body = format!(
        "<ListResourceRecordSetsResponse><ResourceRecordSets>{}</ResourceRecordSets>\
         <IsTruncated>false</IsTruncated></ListResourceRecordSetsResponse>",
        records.concat()
    );
    (rest("route53", &format!("GET {RECORDS}"), ""), xml(body))
}

fn record(kind: &str, value: &str) -> String {
    format!(
        "<ResourceRecordSet><Name>a.example.com.</Name><Type>{kind}</Type><TTL>300</TTL>\
         <ResourceRecords><ResourceRecord><Value>{value}</Value></ResourceRecord></ResourceRecords>\
         </ResourceRecordSet>"
    )
}

/// kubernetes-sigs/external-dns 1421
#[tokio::test(start_paused = true)]
async fn an_upsert_of_what_is_there_is_suppressed_until_one_member_changes() {
    let alias = "<ResourceRecordSet><Name>a.example.com.</Name><Type>A</Type><AliasTarget>\
        <HostedZoneId>Z2</HostedZoneId><DNSName>lb.example.net.</DNSName>\
        <EvaluateTargetHealth>true</EvaluateTargetHealth></AliasTarget></ResourceRecordSet>";
    let (owner, other) = (record("TXT", "owner=a"), record("MX", "10 mail."));
    let (rig, read) = (rig("").await, records(&[alias, &other, &owner]));
    let write = upsert(&[alias, &owner]);
    let reply = assert_suppressed(&rig, &read, &write).await;
    let findings = rig.findings(IncidentKind::NoopLoop);
    assert!(findings[0].resource.ends_with("A/a.example.com"));

    let id = reply.text().split("<Id>").nth(1).unwrap().split('<').next().unwrap();
    let poll = rest("route53", &format!("GET /2013-04-01{id}"), "");
    assert!(rig.exchange(poll, answer(404, "")).await.text().contains("<Status>INSYNC</Status>"));
    assert_forwarded_after(&rig, &read, &edited(&write, "owner=a", "owner=b")).await;
}

/// kubernetes-sigs/external-dns 2791
#[tokio::test(start_paused = true)]
async fn a_record_that_alternates_is_a_fight() {
    let (rig, targets) = (rig(IGNORED).await, [record("A", "192.0.2.1"), record("A", "192.0.2.2")]);
    let seen =
        run(&rig, 10, |n| vec![records(&[&targets[(n + 1) % 2]]), upsert(&[&targets[n % 2]])])
            .await;
    assert_eq!(seen, ["forwarded"; 10]);
    let fight = rig.finding(IncidentKind::Fight);
    assert!(fight.resource.ends_with("a.example.com"));
    assert_names(&fight, &["ResourceRecords"]);
}

fn password_loops() -> [(Pair, Pair, &'static str); 2] {
    // crossplane-contrib/provider-aws 2327
    let pending = "<DBCluster><IAMDatabaseAuthenticationEnabled>false</IAMDatabaseAuthenticationEnabled>\
        <PendingModifiedValues><IAMDatabaseAuthenticationEnabled>true</IAMDatabaseAuthenticationEnabled>\
        </PendingModifiedValues></DBCluster>";
    let deferred = "Action=ModifyDBCluster&DBClusterIdentifier=db&EnableIAMDatabaseAuthentication=true\
        &ApplyImmediately=false&MasterUserPassword=hunter2";
    // crossplane-contrib/provider-aws 329
    let available = "<DBInstance><DBInstanceStatus>available</DBInstanceStatus></DBInstance>";
    let reset = "Action=ModifyDBInstance&DBInstanceIdentifier=db&MasterUserPassword=hunter2";
    [
        (
            (form("rds", "Action=DescribeDBClusters&DBClusterIdentifier=db"), xml(pending)),
            query("rds", deferred, pending),
            "EnableIAMDatabaseAuthentication",
        ),
        (
            (form("rds", "Action=DescribeDBInstances&DBInstanceIdentifier=db"), xml(available)),
            query("rds", reset, available),
            "MasterUserPassword",
        ),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_repeated_password_is_flagged_and_never_shown() {
    for (read, write, field) in password_loops() {
        let rig = rig(IGNORED).await;
        assert_eq!(verdicts(&rig.repeat(20, &read, &write).await), ["forwarded"; 20]);
        assert_names(&rig.finding(IncidentKind::NoopLoop), &[field]);
        assert_hides(&rig, "hunter2");
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeated_password_can_be_throttled_but_a_new_one_passes() {
    for (read, write, _) in password_loops() {
        let rig = rig(UNPROVEN).await;
        let replies = rig.repeat(30, &read, &write).await;
        let throttled = replies.iter().find(|reply| reply.verdict() == "throttled").unwrap();
        assert!(throttled.text().contains("<Code>Throttling</Code>"));
        assert_forwarded_after(&rig, &read, &edited(&write, "hunter2", "hunter3")).await;
    }
}

/// crossplane-contrib/provider-aws 1124
#[tokio::test(start_paused = true)]
async fn a_blind_acl_is_told_apart_by_its_header() {
    let acl = |canned| (with_header(rest("b.s3", "PUT /?acl", ""), "x-amz-acl", canned), xml(""));
    let flagging = rig("").await;
    assert_eq!(run(&flagging, 30, |_| vec![acl("public-read")]).await, ["forwarded"; 30]);
    assert_names(&flagging.finding(IncidentKind::NoopLoop), &["x-amz-acl"]);

    let throttling = rig(UNPROVEN).await;
    assert!(run(&throttling, 30, |_| vec![acl("public-read")]).await.contains(&"throttled".into()));
    assert_eq!(call(&throttling, &acl("private")).await.verdict(), "forwarded");
}

fn group(rules: &str) -> Pair {
    let group =
        format!("<item><groupId>sg-1</groupId><ipPermissions>{rules}</ipPermissions></item>");
    ec2(
        "Action=DescribeSecurityGroups&GroupId.1=sg-1",
        &format!("<securityGroupInfo>{group}</securityGroupInfo>"),
    )
}

fn change_rules(verb: &str, rules: &str) -> Pair {
    ec2(&format!("Action={verb}SecurityGroupIngress&GroupId=sg-1&{rules}"), "<return>true</return>")
}

async fn assert_rules_fight(pass: &[Pair], peer: &str) {
    let rig = rig("loops: { ignored: suppress, unproven: throttle }").await;
    for _ in 0..30 {
        for pair in pass {
            assert_eq!(call(&rig, pair).await.verdict(), "forwarded");
        }
        wait(30).await;
    }
    assert_names(&rig.finding(IncidentKind::Fight), &["ipPermissions", peer]);
}

/// crossplane-contrib/provider-aws 1516
#[tokio::test(start_paused = true)]
async fn a_rule_that_one_client_adds_and_removes_is_a_fight() {
    let rule = "IpPermissions.1.IpProtocol=-1&IpPermissions.1.Groups.1.GroupId=sg-1";
    let shown = "<item><ipProtocol>-1</ipProtocol><groups><item><groupId>sg-1</groupId></item></groups></item>";
    let pass =
        [group(""), change_rules("Authorize", rule), group(shown), change_rules("Revoke", rule)];
    assert_rules_fight(&pass, "-1 sg-1").await;
    assert_rules_fight(&[pass[1].clone(), pass[3].clone()], "-1 sg-1").await;
}

/// kubernetes-sigs/cluster-api-provider-aws 5023
#[tokio::test(start_paused = true)]
async fn rules_that_are_removed_and_added_in_another_grouping_are_a_fight() {
    let port = |n| {
        format!(
            "IpPermissions.{n}.IpProtocol=tcp&IpPermissions.{n}.FromPort=6443&IpPermissions.{n}.ToPort=6443"
        )
    };
    let (one, two) = (port(1), port(2));
    let apart = format!(
        "{one}&IpPermissions.1.Groups.1.GroupId=sg-2&{two}&IpPermissions.2.Groups.1.GroupId=sg-3"
    );
    let together = format!(
        "{one}&IpPermissions.1.Groups.1.GroupId=sg-2&IpPermissions.1.Groups.2.GroupId=sg-3"
    );
    let shown = "<item><ipProtocol>tcp</ipProtocol><fromPort>6443</fromPort><toPort>6443</toPort><groups>\
        <item><userId>1</userId><groupId>sg-2</groupId></item><item><userId>1</userId><groupId>sg-3</groupId></item>\
        </groups><ipRanges/></item>";
    let pass = [group(shown), change_rules("Revoke", &apart), change_rules("Authorize", &together)];
    assert_rules_fight(&pass, "tcp 6443 6443 sg-2").await;
}

/// aws-controllers-k8s/community 3035
#[tokio::test(start_paused = true)]
async fn defaults_that_only_the_read_has_are_offered_as_the_cause() {
    let state = json!({
        "definition": "DEF", "roleArn": "ROLE", "type": "STANDARD", "tracingConfiguration": {"enabled": false},
        "loggingConfiguration": {"level": "OFF", "includeExecutionData": false}, "revisionId": "r1",
    });
    let states = |name, body| aws::json("states", &format!("AWSStepFunctions.{name}"), body);
    let read = (states("DescribeStateMachine", json!({"stateMachineArn": "ARN"})), ok(state));
    let update = json!({"stateMachineArn": "ARN", "definition": "DEF", "roleArn": "ROLE"});
    let write =
        (states("UpdateStateMachine", update), ok(r#"{"updateDate":1.7E9,"revisionId":"r1"}"#));
    let rig = rig("").await;
    assert_eq!(assert_suppressed(&rig, &read, &write).await.json()["revisionId"], "r1");
    assert_names(
        &rig.finding(IncidentKind::NoopLoop),
        &["loggingConfiguration", "tracingConfiguration", "type"],
    );
    assert_forwarded_after(&rig, &read, &edited(&write, "DEF", "NEW")).await;
}

/// crossplane-contrib/provider-aws 1804
#[tokio::test(start_paused = true)]
async fn a_policy_in_another_layout_is_the_same_policy() {
    let secrets = |name, body| aws::json("secretsmanager", &format!("secretsmanager.{name}"), body);
    let shown = "{\n \"Statement\" : [ { \"Principal\" : { \"AWS\" : \"ROLE\" } } ]\n}";
    let state = json!({"ARN": "ARN", "Name": "s", "ResourcePolicy": shown});
    let read = (secrets("GetResourcePolicy", json!({"SecretId": "s"})), ok(state));
    let put = json!({"SecretId": "s", "ResourcePolicy": r#"{"Statement":[{"Principal":{"AWS":["ROLE"]}}]}"#});
    let write = (secrets("PutResourcePolicy", put), ok(json!({"ARN": "ARN", "Name": "s"})));
    let rig = rig("").await;
    assert_eq!(assert_suppressed(&rig, &read, &write).await.json()["ARN"], "ARN");
    assert_names(
        &rig.finding(IncidentKind::NoopLoop),
        &["ResourcePolicy", "Statement[0].Principal.AWS"],
    );
    assert_forwarded_after(&rig, &read, &edited(&write, "ROLE", r#"ROLE\",\"OTHER"#)).await;
}

/// aws-controllers-k8s/community 3026
#[tokio::test(start_paused = true)]
async fn a_suppressed_write_hands_back_a_lock_token_that_is_still_valid() {
    let rules = json!([{"Name": "r", "Statement": {"NotStatement": {"Statement": {"GeoMatchStatement": {"CountryCodes": ["FR"]}}}}}]);
    let waf = |name, body| aws::json("wafv2", &format!("AWSWAF_20190729.{name}"), body);
    let pass = |token: usize| {
        let state = json!({"WebACL": {"Name": "w", "Id": "ID", "Rules": rules}, "LockToken": format!("t{token}")});
        let update = json!({"Name": "w", "Scope": "REGIONAL", "Id": "ID", "LockToken": format!("t{token}"), "Rules": rules});
        let read =
            (waf("GetWebACL", json!({"Name": "w", "Scope": "REGIONAL", "Id": "ID"})), ok(state));
        (
            read,
            (waf("UpdateWebACL", update), ok(json!({"NextLockToken": format!("t{}", token + 1)}))),
        )
    };
    let (rig, mut token) = (rig("").await, 1);
    for _ in 0..PASSES {
        let (read, write) = pass(token);
        let reply = rig.repeat(1, &read, &write).await.remove(0);
        token += usize::from(reply.verdict() == "forwarded");
        assert_eq!(reply.json(), json!({"NextLockToken": format!("t{token}")}));
    }
    assert!(token < PASSES, "nothing was suppressed");
    assert!(rig.finding(IncidentKind::NoopLoop).resource.contains("web-acl/w"));
    assert_forwarded_after(&rig, &pass(token).0, &pass(token - 1).1).await;
}

fn new_version(number: usize, data: &str) -> Pair {
    let create = format!(
        "Action=CreateLaunchTemplateVersion&LaunchTemplateId=lt-1&ClientToken=c{number}&{data}"
    );
    ec2(
        &create,
        &format!(
            "<launchTemplateVersion><versionNumber>{number}</versionNumber></launchTemplateVersion>"
        ),
    )
}

/// crossplane-contrib/provider-upjet-aws 1525
#[tokio::test(start_paused = true)]
async fn like_versions_are_throttled_and_never_invented() {
    let rig = rig(UNPROVEN).await;
    let seen = run(&rig, 30, |n| vec![new_version(n, "LaunchTemplateData.ImageId=ami-1")]).await;
    assert!(seen.contains(&"throttled".into()) && !seen.contains(&"suppressed".into()), "{seen:?}");
    assert_names(&rig.finding(IncidentKind::VersionLoop), &["latestVersionNumber"]);
    let changed = new_version(31, "LaunchTemplateData.ImageId=ami-2");
    assert_eq!(call(&rig, &changed).await.verdict(), "forwarded");
}

/// kubernetes-sigs/cluster-api-provider-aws 2368
#[tokio::test(start_paused = true)]
async fn versions_that_differ_in_a_token_all_pass_and_are_flagged() {
    let rig = rig(UNPROVEN).await;
    let data =
        |n| format!("LaunchTemplateData.ImageId=ami-1&LaunchTemplateData.UserData=bootstrap{n}");
    assert_eq!(run(&rig, 30, |n| vec![new_version(n, &data(n))]).await, ["forwarded"; 30]);
    assert_names(&rig.finding(IncidentKind::VersionLoop), &["LaunchTemplateData.UserData"]);
    assert_hides(&rig, "bootstrap");
}

fn create_group(desired: u32, version: usize) -> Pair {
    let body = json!({
        "nodegroupName": "ng", "scalingConfig": {"minSize": 1, "maxSize": 1, "desiredSize": desired},
        "launchTemplate": {"id": "lt-1", "version": version.to_string()},
    });
    let mut error =
        answer(400, json!({"message": "Desired capacity 2 can't be greater than max size 1"}));
    error.headers_mut().insert("x-amzn-errortype", "InvalidParameterException".parse().unwrap());
    (rest("eks", "POST /clusters/c/node-groups", body), error)
}

/// rancher/rancher 31263
#[tokio::test(start_paused = true)]
async fn a_failing_create_and_the_versions_that_it_leaves_are_both_seen() {
    let rig = rig(UNPROVEN).await;
    run(&rig, 30, |n| vec![new_version(n, "LaunchTemplateData.ImageId=ami-1"), create_group(2, n)])
        .await;
    assert_names(
        &rig.finding(IncidentKind::FailingLoop),
        &["scalingConfig.desiredSize", "InvalidParameterException"],
    );
    rig.finding(IncidentKind::VersionLoop);

    assert!(run(&rig, 30, |_| vec![create_group(2, 8)]).await.contains(&"replayed".into()));
    assert_eq!(call(&rig, &create_group(1, 8)).await.verdict(), "forwarded");
}

/// aws-controllers-k8s/community 2758
#[tokio::test(start_paused = true)]
async fn a_rollout_that_repeats_is_never_a_no_op() {
    let template = json!({"id": "lt-1", "version": "11"});
    let pass = |n: usize| {
        let read = |status| {
            let state = json!({"nodegroup": {"status": status, "launchTemplate": template}});
            (rest("eks", "GET /clusters/c/node-groups/ng", ""), ok(state))
        };
        let update = json!({"clientRequestToken": n.to_string(), "launchTemplate": template});
        let started = json!({"update": {"id": format!("u{n}"), "type": "VersionUpdate", "status": "InProgress"}});
        let write = rest("eks", "POST /clusters/c/node-groups/ng/update-version", update);
        vec![read("UPDATING"), read("ACTIVE"), (write, ok(started))]
    };
    let flagging = rig(IGNORED).await;
    assert_eq!(run(&flagging, 30, pass).await, ["forwarded"; 30]);
    assert_names(&flagging.finding(IncidentKind::NoopLoop), &["launchTemplate.version"]);
    assert!(run(&rig(UNPROVEN).await, 30, pass).await.contains(&"throttled".into()));
}

/// crossplane-contrib/provider-aws 1412
#[tokio::test(start_paused = true)]
async fn a_storm_of_role_assumptions_is_throttled_and_names_the_role() {
    let rig = rig("limits: [{ match: { service: sts }, rate: 1/s, burst: 5, max_wait: 0s }]").await;
    let body = "Action=AssumeRole&RoleArn=arn:aws:iam::111122223333:role/r&RoleSessionName=N";
    let assume =
        query("sts", body, "<Credentials><SecretAccessKey>s3cret</SecretAccessKey></Credentials>");
    let mut throttled = 0;
    for _ in 0..70 {
        for _ in 0..5 {
            throttled += usize::from(call(&rig, &assume).await.verdict() == "throttled");
        }
        wait(1).await;
    }
    assert!(throttled > 200, "{throttled}");
    let storm = serde_json::to_string(&rig.findings(IncidentKind::Storm)).unwrap();
    assert!(storm.contains("AssumeRole") && storm.contains("role/r"), "{storm}");
    assert_hides(&rig, "s3cret");
}

mod false_loops;
mod reports;
mod spellings;

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::{Ran, noopgate};

type ByMinute<'a> = &'a dyn Fn(usize) -> Value;

fn analyze(files: &[(&str, Vec<u8>)], flags: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    noopgate(&[&["analyze", folder.path().to_str().unwrap()], flags].concat())
}

/// Each suspected loop's calls, resource and reason.
fn loops(log: impl ToString) -> Vec<String> {
    loops_in(&analysis_of(log))
}

/// The same for the repeats whose requests are unknown, in a log that must show no loop.
fn unknown_repeats(log: impl ToString) -> Vec<String> {
    let analysis = analysis_of(log);
    assert_eq!(analysis["suspected_loops"], json!([]));
    summarise(&analysis["unknown_repeats"])
}

fn analysis_of(log: impl ToString) -> Value {
    analyze(&[("log.json", log.to_string().into())], &["--json"]).json()
}

fn loops_in(analysis: &Value) -> Vec<String> {
    summarise(&analysis["suspected_loops"])
}

fn summarise(repeats: &Value) -> Vec<String> {
    let line = |one: &Value| {
        format!(
            "{} {}: {}",
            one["calls"],
            one["resource"].as_str().unwrap(),
            one["reason"].as_str().unwrap()
        )
    };
    repeats.as_array().unwrap().iter().map(line).collect()
}

fn time(minute: usize) -> String {
    format!("2027-01-01T{:02}:{:02}:00Z", minute / 60, minute % 60)
}

fn trail(minute: usize, service: &str, name: &str, request: Value) -> Value {
    json!({
        "eventVersion": "1.09", "eventTime": time(minute), "eventID": format!("{name}-{minute}"),
        "userIdentity": {"type": "AssumedRole", "arn": format!("arn:aws:sts::111122223333:assumed-role/crossplane/{minute}"),
            "sessionContext": {"sessionIssuer": {"arn": "arn:aws:iam::111122223333:role/crossplane"}}},
        "eventSource": format!("{service}.amazonaws.com"), "eventName": name, "awsRegion": "us-east-1",
        "requestParameters": request, "readOnly": name.starts_with("Get"), "recipientAccountId": "111122223333",
    })
}

fn queue_loop() -> Vec<Value> {
    let url = "https://sqs.us-east-1.amazonaws.com/111122223333/jobs";
    let pass = |minute| {
        let policy = format!("{{\"Statement\":{}[]}}", " ".repeat(minute));
        [
            trail(minute, "sqs", "GetQueueAttributes", json!({"queueUrl": url})),
            trail(
                minute,
                "sqs",
                "SetQueueAttributes",
                json!({"queueUrl": url, "attributes": {"Policy": policy}}),
            ),
        ]
    };
    (0..5).flat_map(pass).collect()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

#[test]
fn every_form_of_a_trail_gives_the_same_loop() {
    let records = queue_loop();
    let file = json!({"Records": records});
    let events: Vec<_> = records
        .iter()
        .map(|one| json!({"EventId": "x", "CloudTrailEvent": one.to_string()}))
        .collect();
    let windows = format!("\u{feff}{file:#}").replace('\n', "\r\n");
    let forms = [
        ("a.json", file.to_string().into_bytes()),
        ("a.json.gz", gzip(&file.to_string())),
        ("inflated.json.gz", file.to_string().into()),
        ("lookup.json", format!("{:#}", json!({"Events": events, "NextToken": "t"})).into()),
        ("a.jsonl", lines(&records).into()),
        ("notepad.JSON", windows.clone().into()),
        ("powershell.json", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ];
    let all_at_once = analyze(&forms, &["--json"]).json();
    assert_eq!((&all_at_once["writes"], &all_at_once["duplicates"]), (&json!(5), &json!(30)));
    for form in forms {
        let analysis = analyze(std::slice::from_ref(&form), &["--json"]).json();
        assert_eq!(
            (&analysis["records"], &analysis["damaged"]),
            (&json!(10), &json!([])),
            "{}",
            form.0
        );
        assert_eq!(analysis["suspected_loops"], all_at_once["suspected_loops"], "{}", form.0);
    }
    let found = &all_at_once["suspected_loops"][0];
    assert_eq!((&found["calls"], &found["suppressible"]), (&json!(5), &json!(true)), "{found:#}");
    assert_eq!(found["principal"], "arn:aws:iam::111122223333:role/crossplane");
    assert!(found["resource"].as_str().unwrap().contains("jobs"));
}

#[test]
fn a_trails_own_spelling_of_each_protocol_is_understood() {
    let token = |minute| format!("token-{minute}");
    let requests: [(&str, &str, ByMinute<'_>, &str); 5] = [
        (
            "ec2",
            "CreateTags",
            &|_| json!({"resourcesSet": {"items": [{"resourceId": "i-0abc"}]}, "tagSet": {"items": [{"key": "a", "value": "b"}]}}),
            "i-0abc",
        ),
        (
            "sns",
            "SetTopicAttributes",
            &|_| json!({"topicArn": "arn:aws:sns:us-east-1:111122223333:news", "attributeName": "DisplayName", "attributeValue": "x"}),
            "news",
        ),
        (
            "eks",
            "UpdateNodegroupConfig",
            &|minute| json!({"name": "shop", "nodegroupName": "web", "clientRequestToken": token(minute), "scalingConfig": {"desiredSize": 3}}),
            "web",
        ),
        (
            "lambda",
            "PutFunctionConcurrency20171031",
            &|_| json!({"functionName": "resize", "reservedConcurrentExecutions": 30}),
            "resize",
        ),
        (
            "iam",
            "UpdateAssumeRolePolicy",
            &|_| json!({"roleName": "deployer", "policyDocument": "{}"}),
            "deployer",
        ),
    ];
    for (service, name, request, resource) in requests {
        let records: Vec<_> =
            (0..4).map(|minute| trail(minute, service, name, request(minute))).collect();
        let found = loops(json!({"Records": records}));
        assert!(
            matches!(&found[..], [only] if only.starts_with("4 ") && only.contains(resource) && only.ends_with(": if reads confirm it")),
            "{found:?}"
        );
    }
}

#[test]
fn what_cannot_be_suppressed_says_why_and_shows_no_value() {
    let password = json!({"dBInstanceIdentifier": "db", "masterUserPassword": "hunter2"});
    let queue = |seconds: usize| json!({"queueUrl": "https://sqs.us-east-1.amazonaws.com/111122223333/q", "attributes": {"DelaySeconds": seconds.to_string()}});
    let mut records: Vec<_> =
        (0..9).map(|minute| trail(minute, "rds", "ModifyDBInstance", password.clone())).collect();
    records
        .extend((0..8).map(|minute| trail(minute, "sqs", "SetQueueAttributes", queue(minute % 2))));
    for minute in 0..3 {
        records.push(trail(
            minute,
            "iam",
            "UpdateRole",
            json!({"roleName": "r", "maxSessionDuration": 1}),
        ));
        records.last_mut().unwrap()["errorCode"] = "ValidationError".into();
    }
    let ran = analyze(&[("a.json", lines(&records).into())], &["--json"]);
    let reasons: Vec<_> = loops_in(&ran.json())
        .iter()
        .map(|line| line.split_once(": ").unwrap().1.to_owned())
        .collect();
    let fight = "it alternates with a write of other values: a fight";
    assert_eq!(
        reasons,
        [
            "it carries a secret, which no read can show (MasterUserPassword)",
            fight,
            fight,
            "it fails with ValidationError"
        ]
    );
    assert!(!ran.out.contains("hunter2"));
}

fn audit(minute: usize, service: &str, method: &str, resource: &str, request: Value) -> Value {
    json!({"insertId": format!("{method}{minute}"), "timestamp": time(minute), "operation": {"first": true},
        "protoPayload": {"serviceName": format!("{service}.googleapis.com"), "methodName": method, "resourceName": resource,
            "authenticationInfo": {"principalEmail": "crossplane@p.iam.gserviceaccount.com"}, "request": request}})
}

#[test]
fn googles_logs_count_an_operation_once_as_a_list_or_as_lines() {
    let pool = "projects/p/zones/z/clusters/c/nodePools/web";
    let method = "google.container.v1.ClusterManager.UpdateNodePool";
    let pass = |minute: usize| {
        let mut locations = ["a", "b"];
        locations.rotate_left(minute % 2);
        let request = json!({"@type": "type.googleapis.com/google.container.v1.UpdateNodePoolRequest", "name": pool, "locations": locations});
        let mut end = audit(minute + 100, "container", method, pool, Value::Null);
        end["operation"] = json!({"last": true});
        [audit(minute, "container", method, pool, request), end]
    };
    let records: Vec<_> = (0..6).flat_map(pass).collect();
    let expected =
        ["6 gcp/container/projects/p/locations/z/clusters/c/nodePools/web: if reads confirm it"];
    assert_eq!(loops(json!(records)), expected);
    assert_eq!(loops(lines(&records)), expected);
}

#[test]
fn googles_methods_are_matched_to_their_routes() {
    let requests = [
        (
            "container",
            "google.container.v1.ClusterManager.SetNodePoolManagement",
            "projects/p/locations/l/clusters/c/nodePools/n",
            json!({"management": {"autoRepair": true}}),
        ),
        (
            "compute",
            "v1.compute.firewalls.patch",
            "projects/p/global/firewalls/fw",
            json!({"@type": "type.googleapis.com/compute.firewalls.patch", "priority": "1000"}),
        ),
        (
            "cloudsql",
            "cloudsql.instances.update",
            "projects/p/instances/db",
            json!({"instance": "db", "body": {"settings": {"tier": "db-g1-small"}}}),
        ),
    ];
    for (service, method, resource, request) in requests {
        let records: Vec<_> = (0..3)
            .map(|minute| audit(minute, service, method, resource, request.clone()))
            .collect();
        let found = loops(json!(records));
        assert!(found[0].ends_with(": if reads confirm it"), "{found:?}");
    }
}

#[test]
fn azures_logs_count_a_write_once_from_the_cli_or_from_an_export() {
    let id = "/subscriptions/S/resourceGroups/RG/providers/Microsoft.Network/loadBalancers/lb";
    let operation = "Microsoft.Network/loadBalancers/write";
    let body = json!({"requestbody": json!({"location": "eastus"}).to_string()});
    let listed = |minute, status: &str| {
        json!({"eventDataId": format!("{status}{minute}"), "eventTimestamp": time(minute), "caller": "app",
        "operationName": {"value": operation}, "resourceId": id, "status": {"value": status}, "properties": if status == "Started" { &body } else { &Value::Null }})
    };
    let exported = |minute, status: &str| {
        json!({"time": time(minute), "identity": {"claims": {"appid": "app"}},
        "operationName": operation.to_uppercase(), "resourceId": id.to_uppercase(), "resultType": status, "properties": body})
    };
    let resource = format!("4 azure/arm{}", id.to_lowercase());

    let records: Vec<_> = (0..4)
        .flat_map(|minute| {
            ["Started", "Accepted", "Succeeded"].map(|status| listed(minute, status))
        })
        .collect();
    assert_eq!(loops(json!(records)), [format!("{resource}: if reads confirm it")]);
    let records: Vec<_> = (0..4)
        .flat_map(|minute| ["Start", "Failure"].map(|status| exported(minute, status)))
        .collect();
    assert_eq!(loops(json!({"records": records})), [format!("{resource}: it fails")]);
    let records: Vec<_> = (0..4).map(|minute| listed(minute, "Succeeded")).collect();
    assert_eq!(
        unknown_repeats(json!({"value": records})),
        [format!("{resource}: the log does not hold the request")]
    );
}

#[test]
fn a_damaged_file_is_named_and_the_rest_still_counts() {
    let records = queue_loop();
    let whole = json!({"Records": records[..4]}).to_string();
    let mut cut_gzip = gzip(&lines(&records[8..]));
    cut_gzip.truncate(cut_gzip.len() - 4);
    let files = [
        ("cut.json", whole.as_bytes()[..whole.len() - 30].to_vec()),
        ("cut.json.gz", cut_gzip),
        ("empty.json", Vec::new()),
        ("other.json", br#"{"name": "a package"}"#.to_vec()),
        (
            "torn.jsonl",
            format!("{}{{\"eventTi\n{}", lines(&records[4..6]), lines(&records[6..8])).into(),
        ),
        ("very-deep.json", "[".repeat(100_000).into()),
    ];
    let ran = analyze(&files, &["--json"]);
    let named: Vec<_> = ran
        .err
        .lines()
        .map(|line| line.split(": ").nth(1).unwrap().rsplit('/').next().unwrap())
        .collect();
    assert_eq!(named, ["cut.json", "cut.json.gz", "other.json", "torn.jsonl", "very-deep.json"]);
    assert_eq!(
        (&ran.json()["records"], &ran.json()["suspected_loops"][0]["calls"]),
        (&json!(9), &json!(4))
    );
    assert_eq!(analyze(&files[3..4], &[]).code, Some(2));
}

#[test]
fn names_full_of_markup_stay_text_in_the_table_and_the_page() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("loops.html");
    let request = json!({"thingName": "<script>alert(1)</script>\u{1b}[2J"});
    let records: Vec<_> =
        (0..3).map(|minute| trail(minute, "unheard-of", "PokeThing", request.clone())).collect();
    let ran = analyze(&[("a.json", lines(&records).into())], &["--html", page.to_str().unwrap()]);

    assert!(ran.out.contains("1 suspected loop") && ran.out.contains(r"\u{1b}[2J"), "{}", ran.out);
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains("alert(1)") && !page.contains("<script"));
}

#[test]
fn a_file_of_many_chunks_counts_each_line_once_and_names_its_first_fault() {
    let mut record = queue_loop().remove(1);
    record["userAgent"] = "x".repeat(4000).into();
    let line = |number: usize| {
        let mut record = record.clone();
        record["eventID"] = number.to_string().into();
        let torn = if number % 500 == 499 { "{\"eventTi\r\n" } else { "" };
        format!("{record}\r\n{torn}")
    };
    let text: String = (0..1200).map(line).collect();
    let fault = format!("byte {} is not JSON", text.find("{\"eventTi\r").unwrap());
    for file in [("a.jsonl", text.clone().into_bytes()), ("a.jsonl.gz", gzip(&text))] {
        let ran = analyze(&[file], &["--json"]);
        assert_eq!(ran.json()["suspected_loops"][0]["calls"], 1200);
        assert_eq!(ran.json()["duplicates"], 0);
        assert!(ran.err.contains(&fault), "{}", ran.err);
    }
}

#[test]
fn a_time_without_a_zone_is_utc_and_an_ambiguous_one_is_named() {
    let with_times = |time: &str| {
        let mut records = queue_loop();
        records.iter_mut().for_each(|record| record["eventTime"] = time.into());
        analyze(&[("a.json", lines(&records).into())], &["--json"])
    };
    let found = with_times("2027-01-02 03:04:05").json();
    assert_eq!(found["suspected_loops"][0]["first"], "2027-01-02T03:04:05Z");
    assert!(with_times("01/02/2027 03:04").err.contains(r#"such as "01/02/2027 03:04""#));
}

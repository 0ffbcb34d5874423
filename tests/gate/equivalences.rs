//! Each equivalence, by whether a write is suppressed against a read.

use serde_json::{Value, json};

use crate::support::*;

async fn is_suppressed(rule: &Value, sent: &Value, read: &Value) -> bool {
    let resource =
        json!({"rest": {"path": "/projects/{project}/things/{name}"}, "fields": {"field": rule}});
    let policy = json!({"catalog": [{"service": "acme/api", "hosts": ["api.acme.test"], "resources": {"thing": resource}}]});
    let url = "https://api.acme.test/projects/p/things/t";
    let body = |field: &Value| json!({"field": field, "size": 1});
    let read = (request(&format!("GET {url}"), ""), ok(body(read)));
    let write = (request(&format!("PUT {url}"), body(sent)), ok("{}"));
    Rig::new(&policy.to_string()).await.repeat(4, &read, &write).await[3].verdict() == "suppressed"
}

#[tokio::test(start_paused = true)]
async fn each_equivalence_accepts_its_spellings_and_no_other_value() {
    let same = |name: &str| json!({"same": [name]});
    let link = json!({"same": ["self_link"], "link": "projects/{project}/global/networks"});
    let network = |project: &str| {
        json!(format!("https://www.googleapis.com/compute/v1/projects/{project}/global/networks/n"))
    };
    let policy = |statement: Value| json!(json!({"Statement": statement}).to_string());
    // The rule, what is sent, a read that means the same, and one that does not.
    let cases = [
        (same("case"), json!("cos_containerd"), json!("COS_CONTAINERD"), json!("COS")),
        (same("spacing"), json!("East US"), json!("EastUS"), json!("eastus")),
        (same("set"), json!([[1, 2], [3]]), json!([[3], [1, 2]]), json!([[3], [2, 1]])),
        (same("one_or_many"), json!("a"), json!(["a"]), json!(["a", "b"])),
        (
            same("json"),
            json!(r#"{"a":1,"b":[2,3]}"#),
            json!("%7B%22b%22:%20[2,3],%22a%22:1%7D"),
            json!(r#"{"a":1,"b":[3,2]}"#),
        ),
        (
            same("iam_policy"),
            policy(json!([{"Action": ["s3:Get*", "s3:List*"], "Principal": {"AWS": ["r"]}}])),
            policy(
                json!({"Sid": "", "Action": ["S3:List*", "s3:Get*"], "Principal": {"AWS": "r"}}),
            ),
            policy(json!({"Action": ["s3:Get*", "s3:List*"], "Principal": {"AWS": "R"}})),
        ),
        (link.clone(), json!("n"), network("p"), network("other")),
        (
            link.clone(),
            json!("global/networks/n"),
            network("p"),
            json!("projects/p/global/firewalls/n"),
        ),
        (
            link,
            json!("projects/q/global/networks/n"),
            network("q"),
            json!("https://example.com/projects/q/global/networks/n"),
        ),
        (same("trailing_dot"), json!("a.example"), json!("a.example."), json!("a.example..")),
        (same("text"), json!(30), json!("30"), json!("030")),
        (same("text"), json!(true), json!("true"), json!("false")),
        (same("duration"), json!("1m"), json!("60.000s"), json!("60ms")),
        (same("quantity"), json!("1.5Gi"), json!("1536Mi"), json!("1.5G")),
        (same("zero"), json!(false), Value::Null, json!({})),
        (json!({"default": 4}), Value::Null, json!(4), json!(5)),
        (json!({"default": 4, "same": ["zero"]}), json!(0), json!(0), Value::Null),
    ];
    for (rule, sent, alike, unlike) in cases {
        assert!(is_suppressed(&rule, &sent, &alike).await, "{rule}: {sent} is {alike}");
        assert!(!is_suppressed(&rule, &sent, &unlike).await, "{rule}: {sent} is not {unlike}");
        assert_eq!(is_suppressed(&json!({}), &sent, &alike).await, sent == alike, "without {rule}");
    }
}

//! Which values an incident shows, and which it never does.

use noopgate::model::IncidentKind::NoopLoop;
use noopgate::model::{Key, Reader, Shape};
use serde_json::{Value, json};

use crate::support::*;
use crate::*;

/// Every planted secret holds one of these.
const PLANTED: [&str; 2] = ["hunter", "73196428"];

#[track_caller]
fn assert_no_secret(text: &str) {
    assert!(!PLANTED.iter().any(|secret| text.contains(secret)), "{text}");
}

fn with_secrets(n: u64) -> Value {
    let (text, number) = (format!("hunter{n}"), 731_964_280 + n);
    json!({
        "size": n, "description": text, "password": number, "adminPin": number, "labels": {"a": number},
        "credentials": {"code": [number]}, "env": [{"name": "DB", "value": number}], "hosts": [text],
        "secretKey": format!("arn:aws:{text}"), "peer": format!("192.0.2.{n}/32"),
    })
}

#[test]
fn a_state_keeps_numbers_but_not_those_in_secrets_or_user_maps() {
    let shape: Shape = serde_json::from_value(json!({
        "labels": {"verbatim": true}, "place": {"hide": true}, "script": {"same": ["json"]},
        "sealed": {"same": ["iam_policy"], "hide": true},
    }))
    .unwrap();
    let mut value = with_secrets(3);
    value["place"] = json!({"latitude": 73_196_428});
    value["script"] = json!(r#"{"code": 73196428}"#);
    value["sealed"] = json!(r#"{"Statement": [{"Resource": "hunter"}]}"#);
    let tree = Reader::new(&Key::derive(b"key"), &[]).node(shape.root(), &value);
    assert_eq!(tree.child("size").display().as_deref(), Some("3"));
    assert_no_secret(&format!("{tree:?}"));
}

#[tokio::test(start_paused = true)]
async fn no_incident_shows_a_planted_secret() {
    for method in ["PUT", "PATCH"] {
        let finding = diagnose(NoopLoop, &widget(method, &with_secrets(1), &with_secrets(2))).await;
        assert_eq!(sides(&finding.cause, "size"), (Some("1"), Some("2")));
        assert_eq!(sides(&finding.cause, "peer").1, Some(r#""192.0.2.2/32""#));
        assert_no_secret(&format!("{finding:?}"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_aws_model_shows_ids_and_enums_but_not_text_or_variables() {
    let settings = |n: u32| {
        json!({
            "KMSKeyArn": format!("arn:aws:kms:us-east-1:1:key/{n}"), "Runtime": format!("python3.{n}"),
            "Description": format!("hunter{n}"), "Environment": {"Variables": {"A": format!("hunter{n}")}},
        })
    };
    let line = |method| format!("{method} /2015-03-31/functions/f/configuration");
    let pass = [
        (aws::rest("lambda", &line("GET"), ""), ok(settings(8))),
        (aws::rest("lambda", &line("PUT"), settings(9)), ok(settings(8))),
    ];
    let finding = diagnose(NoopLoop, &pass).await;
    assert_eq!(sides(&finding.cause, "KMSKeyArn").1, Some(r#""arn:aws:kms:us-east-1:1:key/8""#));
    assert_eq!(sides(&finding.cause, "Runtime").0, Some(r#""python3.9""#));
    assert_no_secret(&format!("{finding:?}"));
}

#[tokio::test(start_paused = true)]
async fn a_google_model_shows_names_and_links_but_not_text_or_labels() {
    let url = "https://pubsub.googleapis.com/v1/projects/p/topics/t";
    let topic = |n: u32| json!({"kmsKeyName": format!("projects/p/keys/{n}"), "labels": {"a": format!("hunter{n}")}});
    let patch = json!({"topic": topic(1), "updateMask": "kmsKeyName,labels"});
    let pass = [
        (request(&format!("GET {url}"), ""), ok(topic(2))),
        (request(&format!("PATCH {url}"), patch), ok(topic(2))),
    ];
    let finding = diagnose(NoopLoop, &pass).await;
    assert_eq!(sides(&finding.cause, "kmsKeyName").1, Some(r#""projects/p/keys/2""#));
    assert_no_secret(&format!("{finding:?}"));
}

#[tokio::test(start_paused = true)]
async fn a_policy_shows_its_skeleton_but_no_condition_value() {
    let policy = |principal: &str| {
        let condition = json!({"StringEquals": {"sts:ExternalId": "hunter2", "pin": 73_196_428}});
        let statement =
            json!({"Effect": "Allow", "Principal": {"AWS": principal}, "Condition": condition});
        json!({"SecretId": "s", "ResourcePolicy": json!({"Statement": [statement]}).to_string()})
    };
    let call = |name: &str, body, answer| {
        rpc("secretsmanager", &format!("secretsmanager.{name}"), body, answer)
    };
    let pass = [
        call("GetResourcePolicy", json!({"SecretId": "s"}), policy("AROAEXAMPLE")),
        call("PutResourcePolicy", policy("arn:aws:iam::1:role/a"), json!({})),
    ];
    let finding = diagnose(NoopLoop, &pass).await;
    let field = "ResourcePolicy.Statement[0].Principal.AWS";
    assert_eq!(finding.cause.field.as_deref(), Some(field));
    assert!(finding.fixes[0].advice.contains("AROAEXAMPLE"), "{:?}", finding.fixes);
    assert!(sides(&finding.cause, "ResourcePolicy").0.unwrap().contains("sts:ExternalId"));
    assert_no_secret(&format!("{finding:?}"));
}

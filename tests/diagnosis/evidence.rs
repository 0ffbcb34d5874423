//! A field is named only where one difference stands out.

use noopgate::model::IncidentKind::{Fight, NoopLoop, VersionLoop};
use noopgate::model::{Equivalence, Relation, Suspect};
use serde_json::{Value, json};

use crate::support::*;
use crate::*;

#[tokio::test(start_paused = true)]
async fn one_unmet_value_is_named_whatever_else_the_cloud_fills_in() {
    let read = json!({"size": 2, "backup": true, "limits": {"rate": 5}});
    assert_eq!(cause_of_put(json!({"size": 3}), read).await.field.unwrap(), "size");
}

#[tokio::test(start_paused = true)]
async fn of_two_equal_differences_neither_is_named_for_sorting_first() {
    let cause =
        cause_of_put(json!({"a": 1, "b": 1, "c": 1}), json!({"a": 2, "b": 2, "c": 1})).await;
    assert_unknown(&cause);
    assert_eq!(fields(&cause)[..2], ["a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn several_differences_in_one_map_name_the_map() {
    let sent = json!({"size": 1, "labels": {"team": "a"}});
    let read = json!({"size": 1, "labels": {"team": "a", "zone": "b", "pool": "c"}});
    assert_eq!(cause_of_put(sent, read).await.field.unwrap(), "labels");
}

#[tokio::test(start_paused = true)]
async fn a_dropped_block_is_one_difference() {
    let sent = json!({"size": 1, "alerts": {"level": 2, "quiet": true}});
    assert_eq!(cause_of_put(sent, json!({"size": 1})).await.field.unwrap(), "alerts");
}

#[tokio::test(start_paused = true)]
async fn times_links_secrets_and_headers_are_never_the_cause() {
    let sent = json!({"size": 1, "password": "hunter2", "lastSyncedAt": "yesterday"});
    let read = json!({"size": 1, "lastSyncedAt": "today", "html_url": "https://acme.test/w1"});
    let mut pass = widget("PUT", &sent, &read);
    pass[1].0.headers_mut().insert("x-acme-flavour", "plain".parse().unwrap());
    let cause = diagnose(NoopLoop, &pass).await.cause;
    assert_unknown(&cause);
    assert_eq!(fields(&cause)[0], "password");
}

#[tokio::test(start_paused = true)]
async fn items_that_are_sorted_and_filled_in_are_matched_by_likeness() {
    let sent = json!({"rules": [{"port": 443, "open": true}, {"port": 80, "open": true}]});
    let read = json!({"rules": [
        {"port": 80, "open": true, "log": false}, {"port": 443, "open": true, "log": false},
    ]});
    let cause = cause_of_put(sent, read).await;
    assert_eq!(cause.field.as_deref(), Some("rules"));
    assert_eq!(cause.suspects[0].equivalence, Some(Equivalence::Set));
}

#[tokio::test(start_paused = true)]
async fn members_left_out_of_a_sent_object_lead_the_suspects_but_are_not_named() {
    let read = json!({"size": 1, "zone": 4, "backup": {"daily": true, "keep": 7}});
    let sent = json!({"size": 1, "backup": {"daily": true}, "zone": 4});
    let cause = diagnose(NoopLoop, &widget("PATCH", &sent, &read)).await.cause;
    assert_unknown(&cause);
    assert_eq!(fields(&cause)[0], "backup.keep");
}

#[tokio::test(start_paused = true)]
async fn what_no_write_can_set_is_no_suspect() {
    let path = "/2015-03-31/functions/f/configuration";
    let state = json!({"Timeout": 3, "CodeSize": 512, "PackageType": "Zip", "LastUpdateStatus": "Successful"});
    let call =
        |method: &str, body| (aws::rest("lambda", &format!("{method} {path}"), body), ok(&state));
    let cause = diagnose(NoopLoop, &[call("GET", ""), call("PUT", r#"{"Timeout":3}"#)]).await.cause;
    assert_unknown(&cause);
    assert_eq!(fields(&cause)[..2], ["Timeout", "PackageType"]);
    assert!(!fields(&cause).contains(&"CodeSize"));
    assert_eq!(sides(&cause, "PackageType"), (None, Some(r#""Zip""#)));
}

#[tokio::test(start_paused = true)]
async fn the_order_of_tags_that_are_sent_one_by_one_stays_a_suspect() {
    let tag = |key: &str| format!("<Tag><Key>{key}</Key><Value>v</Value></Tag>");
    let name = "ResourceName=arn:aws:rds:us-east-1:111122223333:db:orders";
    let list = format!("<TagList>{}{}</TagList>", tag("a"), tag("b"));
    let tags = "Tags.Tag.1.Key=b&Tags.Tag.1.Value=v&Tags.Tag.2.Key=a&Tags.Tag.2.Value=v";
    let pass = [
        aws::query("rds", &format!("Action=ListTagsForResource&{name}"), &list),
        aws::query("rds", &format!("Action=AddTagsToResource&{name}&{tags}"), ""),
    ];
    let finding = diagnose(NoopLoop, &pass).await;
    assert_unknown(&finding.cause);
    let first = &finding.cause.suspects[0];
    assert_eq!((&*first.field, first.equivalence), ("Tags", Some(Equivalence::Set)));
    assert_eq!(finding.name, "orders");
}

#[tokio::test(start_paused = true)]
async fn a_fight_shows_what_was_read_and_both_sides_values() {
    let rig = rig().await;
    let body = |turn: usize| json!({"size": 2 + turn % 2, "backup": true});
    run(&rig, |turn| widget("PUT", &body(turn), &body(turn + 1))).await;
    let cause = rig.finding(Fight).cause;
    assert_eq!(cause.field.as_deref(), Some("size"));
    assert!(matches!(sides(&cause, "size"), (Some("2"), Some("3")) | (Some("3"), Some("2"))));
    assert_eq!(sides(&cause, "backup"), (Some("true"), Some("true")));
    assert_eq!(suspect(&cause, "backup").relation, Relation::Same);
}

#[tokio::test(start_paused = true)]
async fn a_version_loop_does_not_call_its_document_absent() {
    let arn = "PolicyArn=arn:aws:iam::111122223333:policy/deploy";
    let document = json!({"Statement": [{"Effect": "Allow", "Action": "s3:GetObject"}]});
    let rig = rig().await;
    run(&rig, |n| {
        let policy = format!("<Policy><DefaultVersionId>v{n}</DefaultVersionId></Policy>");
        let create = format!("Action=CreatePolicyVersion&{arn}&PolicyDocument={document}");
        vec![
            aws::query("iam", &format!("Action=GetPolicy&{arn}"), &policy),
            aws::query("iam", &create, ""),
        ]
    })
    .await;
    let finding = rig.finding(VersionLoop);
    assert_unknown(&finding.cause);
    let first = &finding.cause.suspects[0];
    assert_eq!(first.read.as_deref(), Some(Suspect::NOT_RECORDED));
    assert_eq!(serde_json::from_str::<Value>(first.sent.as_ref().unwrap()).unwrap(), document);
    assert!(!format!("{:?}", finding.fixes).contains("remove"), "{:?}", finding.fixes);
    assert_eq!(finding.name, "deploy");
}

#[tokio::test(start_paused = true)]
async fn a_link_that_the_cloud_lengthens_for_everyone_is_not_named_among_other_fields() {
    let url = "https://compute.googleapis.com/compute/v1/projects/p/global/firewalls/web";
    let network = "projects/p/global/networks/n";
    let read = json!({"priority": 9, "network": format!("https://www.googleapis.com/compute/v1/{network}")});
    let pass = [
        (request(&format!("GET {url}"), ""), ok(read)),
        (request(&format!("PATCH {url}"), json!({"priority": 9, "network": network})), ok("{}")),
    ];
    let cause = diagnose(NoopLoop, &pass).await.cause;
    assert_unknown(&cause);
    assert_eq!(cause.suspects[0].equivalence, Some(Equivalence::SelfLink));
}

#[tokio::test(start_paused = true)]
async fn an_account_id_that_is_read_as_an_arn_has_the_right_reason() {
    let policy = |principal: &str| {
        let document = json!({"Statement": [{"Principal": {"AWS": principal}}]});
        json!({"SecretId": "s", "ResourcePolicy": document.to_string()})
    };
    let call = |name: &str, body, answer| {
        rpc("secretsmanager", &format!("secretsmanager.{name}"), body, answer)
    };
    let pass = [
        call(
            "GetResourcePolicy",
            json!({"SecretId": "s"}),
            policy("arn:aws:iam::111122223333:root"),
        ),
        call("PutResourcePolicy", policy("111122223333"), json!({})),
    ];
    let cause = diagnose(NoopLoop, &pass).await.cause;
    assert_eq!(cause.field.as_deref(), Some("ResourcePolicy.Statement[0].Principal.AWS"));
    assert_eq!(cause.suspects[0].equivalence, Some(Equivalence::AccountRoot));
}

#[tokio::test(start_paused = true)]
async fn a_counter_that_each_write_raises_is_not_the_cause() {
    let rig = rig().await;
    for serial in 1..70 {
        for pair in widget("PUT", &json!({"size": 1}), &json!({"size": 1, "serial": serial})) {
            aws::call(&rig, &pair).await;
        }
        wait(5).await;
    }
    let cause = rig.finding(NoopLoop).cause;
    assert_unknown(&cause);
    assert_eq!(suspect(&cause, "serial").relation, Relation::Moves);
}

#[tokio::test(start_paused = true)]
async fn a_zero_that_is_left_out_or_filled_in_is_not_the_cause() {
    assert_unknown(&cause_of_put(json!({"size": 1, "weight": 0}), json!({"size": 1})).await);
    let sent = json!({"size": 1, "labels": [{"name": "a"}]});
    let read = json!({"size": 1, "labels": [{"name": "a", "hidden": false}]});
    assert_unknown(&cause_of_put(sent, read).await);
}

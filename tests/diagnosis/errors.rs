//! What a failing loop takes from the cloud's message.

use noopgate::model::IncidentKind::FailingLoop;
use noopgate::model::{Cause, Suspect};
use serde_json::json;

use crate::support::*;
use crate::*;

/// The write changes `disk.size` and `replicas`, and resends the rest.
async fn cause_of_error(message: &str) -> Cause {
    let body = |changed: u32| json!({"replicas": changed, "maxSize": 9, "role": "r", "disk": {"size": changed}, "log": {"size": 1}});
    let mut pass = widget("PUT", &body(5), &body(2));
    pass[1].1 = answer(400, json!({"code": "invalid", "message": message}));
    diagnose(FailingLoop, &pass).await.cause
}

#[tokio::test(start_paused = true)]
async fn a_field_is_named_only_if_the_message_singles_it_out() {
    for (message, field) in [
        ("Invalid value for field 'resource.disk.size'.", Some("disk.size")),
        ("max_size cannot be changed.", Some("maxSize")),
        ("The max size is too high.", Some("maxSize")),
        ("Replicas must not exceed maxSize.", Some("replicas")),
        ("The role does not go with this max size.", None),
        ("The size is wrong.", None),
        ("Needs iam:PassRole on arn:aws:iam::1:role/r.", None),
        ("Validation failed.", None),
    ] {
        assert_eq!(cause_of_error(message).await.field.as_deref(), field, "{message}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_suspects_show_what_was_really_read() {
    let cause = cause_of_error("Validation failed.").await;
    assert_eq!(fields(&cause)[..2], ["disk.size", "replicas"]);
    assert_eq!(sides(&cause, "replicas"), (Some("5"), Some("2")));
    assert_eq!(sides(&cause, "maxSize"), (Some("9"), Some("9")));
}

#[tokio::test(start_paused = true)]
async fn with_no_read_a_value_is_not_recorded() {
    let refused = answer(400, json!({"code": "invalid", "message": "No."}));
    let put = request(&format!("PUT {WIDGET}"), json!({"size": 1}));
    let cause = diagnose(FailingLoop, &[(put, refused)]).await.cause;
    assert_unknown(&cause);
    assert_eq!(sides(&cause, "size"), (Some("1"), Some(Suspect::NOT_RECORDED)));
}

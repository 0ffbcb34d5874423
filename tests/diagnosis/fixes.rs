//! Advice from the wire alone gives the cloud's field and value, and guesses nothing.

use noopgate::model::IncidentKind::NoopLoop;
use noopgate::model::{Controller, Finding};
use serde_json::{Value, json};

use crate::support::*;
use crate::*;

async fn finding_for(agent: &str, sent: Value, read: Value) -> Finding {
    let sign = |(request, answer)| (with_header(request, "user-agent", agent), answer);
    let pass: Vec<_> = widget("PUT", &sent, &read).into_iter().map(sign).collect();
    diagnose(NoopLoop, &pass).await
}

#[tokio::test(start_paused = true)]
async fn each_controller_is_told_where_to_look_and_gets_no_guessed_path() {
    for (agent, controller, place) in [
        ("crossplane-provider-aws/v1", Controller::Crossplane, "noopgate scan"),
        ("Terraform/1.9", Controller::Terraform, "terraform plan"),
        ("pulumi-aws terraform-provider-aws", Controller::Pulumi, "pulumi preview"),
        ("aws-controllers-k8s/v1", Controller::Ack, "desired resource state has changed"),
        ("kcc/1.130.0", Controller::ConfigConnector, "changedFields"),
        ("curl/8", Controller::Unknown, "debug log"),
    ] {
        let finding = finding_for(agent, json!({"size": 3}), json!({"size": 2})).await;
        assert_eq!(finding.controller, controller);
        assert!(finding.fixes[0].advice.starts_with("The cloud has 2 for `size`"), "{finding:#?}");
        assert!(finding.fixes[1].advice.contains(place), "{finding:#?}");
        let all = format!("{:?}", finding.fixes);
        let guesses = ["forProvider", "ignore_changes", "ignoreChanges", "managementPolicies"];
        assert!(!guesses.iter().any(|guess| all.contains(guess)), "{all}");
    }
}

#[tokio::test(start_paused = true)]
async fn nobody_is_told_to_copy_a_digest() {
    let finding = finding_for("", json!({"note": "a"}), json!({"note": "b"})).await;
    assert_eq!(finding.cause.field.as_deref(), Some("note"));
    assert!(finding.fixes[0].advice.starts_with("Read the resource from the cloud"));
}

#[tokio::test(start_paused = true)]
async fn no_fix_is_worded_around_a_mere_suspect() {
    let finding = finding_for("", json!({"left": 1, "top": 1}), json!({"left": 2, "top": 2})).await;
    assert!(!format!("{:?}", finding.fixes).contains("left"), "{:?}", finding.fixes);
}

#[tokio::test(start_paused = true)]
async fn a_pending_change_is_not_abandoned() {
    let state = "<DBInstance><DBInstanceIdentifier>db</DBInstanceIdentifier>\
        <DBInstanceStatus>available</DBInstanceStatus><MultiAZ>false</MultiAZ>\
        <PendingModifiedValues><MultiAZ>true</MultiAZ></PendingModifiedValues></DBInstance>";
    let pass = [
        aws::query(
            "rds",
            "Action=DescribeDBInstances&DBInstanceIdentifier=db",
            &format!("<DBInstances>{state}</DBInstances>"),
        ),
        aws::query("rds", "Action=ModifyDBInstance&DBInstanceIdentifier=db&MultiAZ=true", state),
    ];
    let finding = diagnose(NoopLoop, &pass).await;
    assert_eq!(finding.cause.field.as_deref(), Some("MultiAZ"));
    assert!(finding.fixes[0].advice.contains("Let that finish first"), "{:?}", finding.fixes);
}

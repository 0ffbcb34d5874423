//! A write that reaches a resource another way makes the looping write owed.

use serde_json::json;

use crate::Loop;
use crate::support::{Pair, Rig, ok, request};

/// The verdict on a proven write when `rival` lands between it and its read.
async fn verdict_after(one: &Loop, rival: Pair) -> String {
    let rig = Rig::new("").await;
    one.suppressed(&rig).await;
    rig.exchange(one.read.0.clone(), one.read.1.clone()).await;
    rig.exchange_as("rival", rival.0, rival.1).await;
    rig.exchange(one.write.0.clone(), one.write.1.clone()).await.verdict().to_owned()
}

fn write(line: &str, body: impl ToString) -> Pair {
    (request(line, body), ok(json!({"name": "operation-2", "status": "DONE"})))
}

#[tokio::test(start_paused = true)]
async fn a_service_account_is_one_resource_with_its_project_and_without() {
    let url = |project, name| {
        format!(
            "https://iam.googleapis.com/v1/projects/{project}/serviceAccounts/{name}%40p.iam.gserviceaccount.com"
        )
    };
    let rename = |to| json!({"serviceAccount": {"displayName": to}, "updateMask": "display_name"});
    let (read, patch) = (url("-", "ci"), format!("PATCH {}", url("p", "ci")));
    let one = Loop::new(&read, json!({"displayName": "CI"}), &patch, rename("CI"));
    for (name, verdict) in [("ci", "forwarded"), ("other", "suppressed")] {
        let rival = write(&format!("PATCH {}", url("-", name)), rename("new"));
        assert_eq!(verdict_after(&one, rival).await, verdict);
    }
}

#[tokio::test(start_paused = true)]
async fn another_version_a_delete_and_a_batch_each_reach_a_firewall() {
    let host = "https://compute.googleapis.com";
    let path = |version| format!("/compute/{version}/projects/p/global/firewalls/fw");
    let rule = json!({"sourceRanges": ["192.0.2.0/24"]});
    let one = Loop::put(&format!("{host}{}", path("v1")), rule.clone(), rule);
    let batch = format!(
        "--b\r\n\r\nGET /compute/v1/projects/q\r\n--b\r\n\r\nDELETE {}\r\n--b--",
        path("v1")
    );
    for rival in [
        write(&format!("PATCH {host}{}", path("beta")), json!({"sourceRanges": []})),
        write(&format!("DELETE {host}{}", path("alpha")), ""),
        write(&format!("POST {host}/batch/compute/v1"), batch),
    ] {
        assert_eq!(verdict_after(&one, rival.clone()).await, "forwarded", "{:?}", rival.0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_security_policys_rule_is_read_in_its_policy_and_reached_through_it() {
    let url = "https://compute.googleapis.com/compute/v1/projects/p/global/securityPolicies/armor";
    let rule = |ranges| json!({"priority": 10, "action": "allow", "match": {"config": {"srcIpRanges": ranges}}});
    let policy = json!({"rules": [rule(["192.0.2.1", "192.0.2.2"])]});
    let patch = format!("POST {url}/patchRule?priority=10");
    let one = Loop::new(url, policy, &patch, rule(["192.0.2.2", "192.0.2.1"]));
    let removal = write(&format!("POST {url}/removeRule?priority=10"), "");
    assert_eq!(verdict_after(&one, removal).await, "forwarded");
}

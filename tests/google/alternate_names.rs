//! One resource under its name and under its number.

use serde_json::json;

use crate::Loop;
use crate::support::{Rig, verdicts};

fn labelling(project: &str, cluster: &str, team: &str) -> Loop {
    let pool = format!(
        "https://container.googleapis.com/v1/projects/{project}/locations/l/clusters/{cluster}/nodePools/np"
    );
    let state = json!({"status": "RUNNING", "config": {"labels": {"team": "a"}}});
    Loop::put(&pool, state, json!({"labels": {"labels": {"team": team}}}))
}

fn firewall(name: &str, priority: u32) -> Loop {
    let url =
        format!("https://compute.googleapis.com/compute/v1/projects/p/global/firewalls/{name}");
    Loop::new(&url, json!({"priority": 1}), &format!("PATCH {url}"), json!({"priority": priority}))
}

/// The verdicts on a proven loop after one other write, whose change its reads do not show yet.
async fn after(other: Loop, proven: Loop) -> Vec<String> {
    let rig = Rig::new("").await;
    proven.suppressed(&rig).await;
    rig.exchange(other.write.0, other.write.1).await;
    let replies = rig.repeat(5, &proven.read, &proven.write).await;
    verdicts(&replies).into_iter().map(String::from).collect()
}

#[tokio::test(start_paused = true)]
async fn a_write_under_the_other_name_makes_a_loop_owed_until_it_has_lingered() {
    for (other, proven) in [
        (labelling("123456789012", "c", "b"), labelling("shop", "c", "a")),
        (labelling("shop", "c", "b"), labelling("123456789012", "c", "a")),
        (firewall("5550001112223334445", 2), firewall("ssh", 1)),
        (firewall("ssh", 2), firewall("5550001112223334445", 1)),
    ] {
        let url = proven.read.0.uri().clone();
        let expected = ["forwarded", "forwarded", "forwarded", "forwarded", "suppressed"];
        assert_eq!(after(other, proven).await, expected, "{url}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_cannot_be_to_the_same_resource_does_not() {
    for (other, proven) in [
        (labelling("123456789012", "other", "b"), labelling("shop", "c", "a")),
        (labelling("bank", "c", "b"), labelling("shop", "c", "a")),
        (labelling("987654321098", "c", "b"), labelling("123456789012", "c", "a")),
        (firewall("web", 2), firewall("ssh", 1)),
    ] {
        assert_eq!(after(other, proven).await, ["suppressed"; 5]);
    }
}

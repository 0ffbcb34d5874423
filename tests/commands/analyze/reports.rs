//! What the table, the page and the summary say.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{analysis_of, analyze, lines, queue_loop, trail};

fn calls_at(seconds: impl Iterator<Item = usize>, name: &str, error: Option<&str>) -> Vec<Value> {
    let call = |second: usize| {
        let mut record = trail(second, "iam", name, json!({"roleName": "r", "description": "d"}));
        record["eventTime"] =
            Timestamp::from_second(1_800_000_000 + second as i64).unwrap().to_string().into();
        record["errorCode"] = error.into();
        record
    };
    seconds.map(call).collect()
}

#[test]
fn the_remedy_is_the_one_that_the_default_policy_gives() {
    let fast = || (0..80).map(|pass| pass * 5);
    let denied = Some("AccessDenied");
    for (records, remedy, words) in [
        (calls_at(fast(), "UpdateRole", None), "suppress", "or else slow it"),
        (calls_at(fast(), "UpdateRole", denied), "slow", "slow it: it fails with AccessDenied"),
        (calls_at(fast().chain([864_000]), "UpdateRole", denied), "slow", "slow it"),
        (calls_at(fast().take(20), "UpdateRole", denied), "flag", "it ended within 5m"),
        (calls_at(fast().step_by(12), "UpdateRole", denied), "flag", "already 30s or more apart"),
        (calls_at(fast(), "DeleteRole", denied), "flag", "a delete is never slowed"),
    ] {
        let found = &analysis_of(json!(records))["suspected_loops"][0];
        assert_eq!(found["remedy"], remedy, "{found:#}");
        assert!(found["explanation"].as_str().unwrap().contains(words), "{found:#}");
    }
}

#[test]
fn the_summary_names_the_threshold_that_nothing_reached() {
    let ran = analyze(&[("a.json", lines(&queue_loop()).into())], &["--min-calls", "6"]);
    assert_eq!(
        ran.out.trim_end(),
        "Read 10 records from 1 file, with 5 writes.\nFound no loop of 6 or more identical writes."
    );
}

#[test]
fn no_name_can_reorder_the_page_or_the_table() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("loops.html");
    let mut records = Vec::new();
    for (name, note) in [("Poke\u{202e}", "plain"), ("Prod\u{202e}", "*****")] {
        let request = json!({"thingIds": ["one\u{202e}", "two\u{202e}"], "note\u{202e}": note});
        records.extend((0..3).map(|minute| trail(minute, "unheard-of", name, request.clone())));
    }
    for record in &mut records {
        record["userIdentity"] = json!({"arn": "user\u{202e}"});
        record["errorCode"] = "Denied\u{202e}".into();
    }
    let files = [("a.json", lines(&records).into()), ("b\u{202e}.json", b"{".to_vec())];
    let ran = analyze(&files, &["--html", page.to_str().unwrap()]);
    for text in [ran.out, std::fs::read_to_string(page).unwrap()] {
        assert_eq!(text.matches(r"two\u{202e}").count(), 2, "{text}");
        assert!(!text.contains('\u{202e}'), "{text}");
    }
}

//! The real commands, on the state directory that an earlier process left.

use std::process::Command;
use std::time::Duration;

use noopgate::model::{Clock, Decision, Finding, Reason, Savings, Verdict};
use noopgate::store::{FILE_NAME, Store};
use serde_json::Value;
use tempfile::TempDir;

use crate::desk::*;

/// A suppressed loop, a flagged one, a hold and a resolved loop.
async fn state() -> TempDir {
    state_after(|desk| {
        desk.call(&Finding { id: id("0a1b2c3d"), ..finding("web") }, Verdict::Suppressed);
        desk.call(&finding("flagged"), Verdict::Forwarded);
        desk.call(
            &Finding { client: "wipes\x1b[2J\nthe screen".into(), ..hold("old") },
            Verdict::Held,
        );
        desk.reporter.open(finding("fixed"));
        desk.reporter.resolve(&id("fixed"));
    })
    .await
}

async fn state_after(happen: impl FnOnce(&Desk)) -> TempDir {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::system());
    let store = Store::open(&folder.path().join(FILE_NAME), clock.clone()).await.unwrap();
    let desk = Desk::on(clock, store.clone(), true).await;
    happen(&desk);
    desk.reporter.flush().await;
    store.close().await;
    folder
}

/// The exit code, and standard output or, on a failure, standard error.
fn run(state: &TempDir, args: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_noopgate"));
    command.env_clear().args(args.split(' ')).arg("--state-dir").arg(state.path());
    let output = command.output().unwrap();
    let text = if output.status.success() { output.stdout } else { output.stderr };
    (output.status.code().unwrap(), String::from_utf8(text).unwrap())
}

fn json(state: &TempDir, args: &str) -> Value {
    serde_json::from_str(&run(state, &format!("{args} --json")).1).unwrap()
}

#[tokio::test]
async fn incidents_lists_one_line_each_and_no_name_reaches_the_terminal_raw() {
    let state = state().await;
    let (_, table) = run(&state, "incidents");
    assert_eq!(table.lines().count(), 4, "{table}");
    assert!(table.contains(r"wipes\u{1b}[2J\nthe screen"), "{table}");
    assert!(!run(&state, "explain old").1.contains('\x1b'));
    assert_eq!(json(&state, "incidents --all")["incidents"][3]["status"], "resolved");
    assert_eq!(run(&state, "incidents --kind storm"), (0, "No open incidents.\n".into()));
}

#[tokio::test]
async fn explain_finds_an_incident_by_id_resource_or_owner() {
    let state = state().await;
    for name in ["0a1b2c3d", "0a1b", "web", "nodePools/web", "web-owner"] {
        let (_, text) = run(&state, &format!("explain {name}"));
        for part in
            ["No-op loop 0a1b2c3d", "> config.oauthScopes", "NodePool web-owner", "Sort it."]
        {
            assert!(text.contains(part), "{name}: {text}");
        }
    }
    assert_eq!(json(&state, "explain 0a1b")["id"], "0a1b2c3d");
    assert_eq!(json(&state, "explain web")["incidents"][0]["id"], "0a1b2c3d");
    assert!(run(&state, "explain fixed").1.contains("resolved"));
    assert_eq!(run(&state, "explain elsewhere").0, 1);
}

#[tokio::test]
async fn preview_removal_lists_only_what_is_kept_from_the_cloud() {
    let state = state().await;
    let preview = json(&state, "preview-removal");
    let ids =
        |key: &str| preview[key].as_array().unwrap().iter().map(|it| it["id"].clone()).collect();
    assert_eq!(
        (ids("held_changes"), ids("loops")),
        (vec![Value::from("old")], vec!["0a1b2c3d".into()])
    );
    assert!(run(&state, "preview-removal").1.contains("1 loop will resume"));
}

#[tokio::test]
async fn preview_removal_tells_a_slowed_loop_from_one_that_enforcing_would_cut() {
    let state = state_after(|desk| {
        for (name, seconds, by_slowing, would_spare) in
            [("slowed", 20, 40.0, 0.0), ("observed", 0, 0.0, 1.9)]
        {
            let decision = Decision {
                delay: Duration::from_secs(seconds),
                savings: Savings { by_slowing, would_spare, ..Savings::default() },
                ..Decision::forward(Reason::NotSatisfied).in_incident(id(name))
            };
            desk.reporter.record(&id(name), Verdict::Forwarded, || finding(name));
            desk.finish_as(&call("provider-gcp"), &decision);
        }
    })
    .await;
    let (_, text) = run(&state, "preview-removal");
    let (resuming, observed) = text.split_once("1 loop will go on as now").unwrap();
    assert!(resuming.contains("nodePools/slowed") && observed.contains(" ~2 "), "{text}");
    assert!(
        run(&state, "explain slowed")
            .1
            .contains("1 answer delayed, which spared an estimated 40 calls")
    );
}

#[tokio::test]
async fn report_gives_the_same_figures_in_each_form() {
    let state = state().await;
    let row = &json(&state, "report --since 1h provider")["rows"][0];
    let figures = [&row["key"], &row["calls"], &row["spared"], &row["would_spare"]];
    assert_eq!(serde_json::json!(figures), serde_json::json!(["provider-gcp", 2, 1, 0]));
    assert!(run(&state, "report --csv").1.contains("\r\n\"provider-gcp\",2,1,0,"));

    let (_, text) = run(&state, "report");
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("provider-gcp 3 2 1 0 0") && words.contains("total 3 2 0 0"), "{text}");
    assert!(!text.contains('\x1b'));

    let file = state.path().join("report.html");
    assert_eq!(run(&state, &format!("report --by resource --html {}", file.display())).0, 0);
    let page = std::fs::read_to_string(file).unwrap();
    assert!(page.contains("nodePools/web") && page.contains(r#"<rect class="suppressed""#));
    assert!(!page.contains("href=") && !page.contains("src="));

    let (code, message) = run(&state, "report --since 30d");
    assert!(code == 2 && message.contains("at most 7d"), "{message}");
}

#[tokio::test]
async fn a_command_with_nothing_to_talk_to_says_so_and_creates_nothing() {
    let empty = tempfile::tempdir().unwrap();
    for (state, args) in [(&empty, "incidents"), (&state().await, "silence web")] {
        let (code, message) = run(state, args);
        assert!(code == 2 && message.contains("no noopgate is running"), "{message}");
    }
    assert_eq!(empty.path().read_dir().unwrap().count(), 0);
}

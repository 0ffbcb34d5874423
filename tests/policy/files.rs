use std::time::Duration;

use noopgate::policy::{Mode, Watch};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{sleep, timeout};

use crate::Folder;

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let clean = "mode: observe\nloops:\n  settle: 7s\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        &format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        &format!("# ours\n---\n---\n{clean}limits:\n  # - rate: 1/s\n---\n"),
        "x-shared: &slow { settle: 7s }\nmode: 'observe'\nloops:\n  <<: *slow\n  probe:",
        r#"{"mode": "observe", "loops": {"settle": "7s", "confirmations": "2"}}"#,
    ];
    let folder = Folder::with(&[("policy.yaml", clean)]);
    let expected = folder.load().unwrap();
    for bytes in texts.map(Vec::from).into_iter().chain([utf16]) {
        folder.write("policy.yaml", bytes);
        let policy = folder.load().unwrap();
        assert_eq!((policy.mode, &policy.loops), (expected.mode, &expected.loops));
    }
}

#[test]
fn each_file_names_others_relative_to_itself_and_catalog_entries_add_up() {
    let folder = Folder::with(&[
        ("policy.yaml", "extends: team/base.yaml\ncatalog: [{ service: acme/c }]"),
        ("team/base.yaml", "extends: observe\ncatalog: [apis.yaml]"),
        ("team/apis.yaml", "service: acme/a\n---\n- service: acme/b"),
    ]);
    let policy = folder.load().unwrap();
    let services: Vec<_> = policy.catalog.iter().map(|entry| &entry["service"]).collect();
    assert_eq!(services, ["acme/a", "acme/b", "acme/c"]);
    assert_eq!(policy.mode, Mode::Observe);
}

/// The mode of each reload, or `None` for one that failed.
struct Reloads(UnboundedReceiver<Option<Mode>>);

impl Reloads {
    fn of(folder: &Folder) -> Self {
        let (_, watch) = Watch::load(&folder.path("policy.yaml")).unwrap();
        let (sender, receiver) = unbounded_channel();
        tokio::spawn(watch.run(move |policy| {
            sender.send(policy.ok().map(|policy| policy.mode)).unwrap();
        }));
        Reloads(receiver)
    }

    async fn next(&mut self) -> Option<Mode> {
        timeout(Duration::from_secs(2), self.0.recv()).await.unwrap().unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_empty_or_missing_file_is_reported_once_and_a_repair_is_loaded() {
    let folder = Folder::with(&[("policy.yaml", "mode: observe")]);
    let mut reloads = Reloads::of(&folder);
    for text in ["mode: obs", "", "# only the heading so far\n"] {
        folder.write("policy.yaml", text);
        assert_eq!(reloads.next().await, None);
    }
    std::fs::remove_file(folder.path("policy.yaml")).unwrap();
    assert_eq!(reloads.next().await, None);
    sleep(Duration::from_secs(10)).await;
    folder.write("policy.yaml", "mode: bypass");
    assert_eq!(reloads.next().await, Some(Mode::Bypass));
}

#[tokio::test(start_paused = true)]
async fn a_file_that_is_still_growing_is_not_loaded() {
    let folder = Folder::with(&[("policy.yaml", "mode: observe")]);
    let mut reloads = Reloads::of(&folder);
    let mut text = String::from("extends: default\n");
    for _ in 0..20 {
        text += "# more\n";
        folder.write("policy.yaml", &text);
        sleep(Duration::from_millis(300)).await;
    }
    folder.write("policy.yaml", text + "mode: bypass");
    assert_eq!(reloads.next().await, Some(Mode::Bypass));
}

#[tokio::test(start_paused = true)]
async fn swapping_a_symlink_to_an_extended_file_reloads() {
    let folder = Folder::with(&[
        ("policy.yaml", "extends: data/base.yaml"),
        ("one/base.yaml", "mode: observe"),
        ("two/base.yaml", "mode: bypass"),
    ]);
    std::os::unix::fs::symlink("one", folder.path("data")).unwrap();
    let mut reloads = Reloads::of(&folder);
    std::os::unix::fs::symlink("two", folder.path("next")).unwrap();
    std::fs::rename(folder.path("next"), folder.path("data")).unwrap();
    assert_eq!(reloads.next().await, Some(Mode::Bypass));
}

#[test]
fn one_anchor_may_be_used_hundreds_of_times() {
    let entry = |number| format!("  - {{ match: {{ resource: r{number} }}, loops: *lenient }}\n");
    let entries: String = (0..300).map(entry).collect();
    let text = format!("x-lenient: &lenient {{ ignored: suppress }}\noverrides:\n{entries}");
    assert_eq!(Folder::with(&[("policy.yaml", &text)]).load().err(), None);
}

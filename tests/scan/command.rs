//! The command's inputs, outputs and complaints.

use crate::*;

fn saved(name: &str) -> String {
    let mut object = managed(json!({"tier": "small"}), json!({"tier": "large"}));
    object["metadata"]["name"] = name.into();
    list(&[updates(&object), object])
}

#[test]
fn a_file_saved_on_windows_gives_the_same_result() {
    let yaml = serde_saphyr::to_string(&saved("web").parse::<Value>().unwrap()).unwrap();
    let log = upjet_log(&[["tier", "large", "small"]]);
    let on_windows = |text: &str| -> Vec<u8> {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    };
    let output = |objects: &[u8], log: &[u8]| {
        run(&[("a.yaml", objects), ("log", log)], &["-f", "a.yaml", "--logs", "log"]).0.out
    };
    let clean = output(yaml.as_bytes(), log.as_bytes());
    assert!(clean.contains("Its own log says"), "{clean}");
    assert_eq!(output(&on_windows(&yaml), &on_windows(&log)), clean);
}

#[test]
fn a_count_as_text_and_a_coloured_log_give_the_same_result() {
    let (objects, log) = (saved("web"), upjet_log(&[["tier", "large", "small"]]));
    let scan = |objects: &str, log: &str| {
        run(&[("a", objects.as_bytes()), ("log", log.as_bytes())], &["-f", "a", "--logs", "log"]).0
    };
    let coloured: String = log.lines().map(|line| format!("\u{1b}[32m{line}\u{1b}[0m\r")).collect();
    assert_eq!(scan(&objects.replace(":120", ":\"120\""), &coloured).out, scan(&objects, &log).out);
    assert!(scan(&objects, &log[..log.len() - 9]).err.contains("not valid JSON in 1 line"));
}

#[test]
fn a_name_stays_text_in_the_page_the_terminal_and_the_command() {
    let saved = saved("<b>'$(x)\u{1b}[2J");
    let (ran, folder) =
        run(&[("a.json", saved.as_bytes())], &["-f", "a.json", "--html", "page.html"]);
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains("spec.forProvider.tier") && !page.contains("<b>'"));
    assert!(!ran.out.contains('\u{1b}'));
    assert!(
        ran.out.contains(r"patch 'service.v1beta2.compute.gcp.upbound.io/<b>'\''$(x)"),
        "{}",
        ran.out
    );
}

#[test]
fn it_says_what_is_missing() {
    let object = managed(json!({}), json!({})).to_string();
    let files: [(&str, &[u8]); 3] =
        [("empty.yaml", b""), ("object.json", object.as_bytes()), ("log", b"started\n")];
    for (arguments, code, complaint) in [
        (&[][..], 2, "no cluster is configured"),
        (&["--kubeconfig", "gone"], 2, "cannot read gone"),
        (&["-f", "gone.yaml"], 2, "cannot read gone.yaml"),
        (&["-f", "empty.yaml"], 2, "hold no Kubernetes object"),
        (&["-f", "object.json"], 0, "hold no Events"),
        (&["-f", "object.json", "--logs", "log"], 0, "holds no diff"),
        (&["-f", "object.json", "--html", "object.json"], 2, "one of the inputs"),
    ] {
        let (ran, _) = run(&files, arguments);
        assert_eq!(ran.code, Some(code), "{arguments:?}");
        assert!(ran.err.contains(complaint), "{}", ran.err);
    }
}

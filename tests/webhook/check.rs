//! `noopgate check`, run as users run it.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

const SHOOT: &str = "\
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: edp
spec:
  kubernetes: { version: 1.33.4 }
  provider:
    workers:
      - &worker { name: edp-g-pe1, machine: { type: n2-standard-4 }, maximum: 6 }
      - { <<: *worker, name: batch }
";

fn deployment(version: &str, cluster: &str, name: &str, template: &str) -> Value {
    let mut reference = json!({"kind": "Template", "name": template});
    reference[if version == "v1beta1" { "apiVersion" } else { "apiGroup" }] = "example.org".into();
    json!({
        "apiVersion": format!("cluster.x-k8s.io/{version}"),
        "kind": "MachineDeployment",
        "metadata": {"name": name, "namespace": "fleet"},
        "spec": {"clusterName": cluster, "replicas": 3, "template": {"spec": {"infrastructureRef": reference}}},
    })
}

fn list(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

/// The exit code, and all that was printed.
fn check_paths(old: &Path, new: &Path) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_noopgate"));
    let output = command.env_clear().arg("check").args([old, new]).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

fn check(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let [old_path, new_path] = ["old", "new"].map(|name| folder.path().join(name));
    fs::write(&old_path, old).unwrap();
    fs::write(&new_path, new).unwrap();
    check_paths(&old_path, &new_path)
}

#[test]
fn a_renamed_worker_group_needs_its_annotation() {
    let renamed = SHOOT.replace("edp-g-pe1", "default");
    let (code, printed) = check(SHOOT, &renamed);
    assert!(code == 1 && printed.contains("noopgate/confirm-removal: edp-g-pe1"), "{printed}");

    let confirming = |names: &str| {
        renamed.replace(
            "metadata:",
            &format!("metadata:\n  annotations: {{ noopgate/confirm-removal: '{names}' }}"),
        )
    };
    assert_eq!(check(SHOOT, confirming("edp-g")).0, 1);
    assert_eq!(check(SHOOT, confirming("older, edp-g-pe1")).0, 0);
    assert_eq!(check(SHOOT, SHOOT.replace("maximum: 6", "maximum: 9")).0, 0);
}

#[test]
fn a_shoot_may_disappear_only_with_gardeners_own_confirmation() {
    let confirmation = "metadata:\n  annotations: { confirmation.gardener.cloud/deletion: 'true' }";
    assert_eq!(check(SHOOT, SHOOT.replace("name: edp\n", "name: edq\n")).0, 1);
    assert_eq!(check(SHOOT.replace("metadata:", confirmation), "kind: ConfigMap").0, 0);
}

#[test]
fn a_file_gives_the_same_answer_however_it_was_saved() {
    let renamed = SHOOT.replace("edp-g-pe1", "default");
    let expected = check(SHOOT, &renamed);
    let among_others = format!("---\n# empty\n---\nkind: ConfigMap\n---\n{renamed}---\n");
    let utf16 = format!("\u{feff}{renamed}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", renamed.replace('\n', "\r\n"));
    for new in [among_others.into_bytes(), windows.into_bytes(), utf16] {
        assert_eq!(check(SHOOT, new), expected);
    }
    let exported = SHOOT.replace("name: edp\n", "name: edp\n  namespace: garden\n");
    assert_eq!(check(exported, &renamed).0, 1);
}

#[test]
fn only_one_deployment_of_a_cluster_may_change_at_once() {
    let manifests = |version, [a, b, c]: [&str; 3]| {
        list(&[
            deployment(version, "prod", "prod-etcd", a),
            deployment(version, "prod", "prod-worker", b),
            deployment(version, "staging", "staging-worker", c),
        ])
    };
    let old = manifests("v1beta1", ["old"; 3]);
    for version in ["v1beta1", "v1beta2"] {
        assert_eq!(check(&old, manifests(version, ["new", "old", "new"])).0, 0);
        let (code, printed) = check(&old, manifests(version, ["new"; 3]));
        assert!(code == 1 && printed.contains("3 compared, 1 refused"), "{printed}");
    }
}

#[test]
fn a_paused_deployment_rolls_when_its_pause_ends() {
    let pools = |template, paused: bool| {
        list(&["a", "b"].map(|name| {
            let mut pool = deployment("v1beta1", "prod", name, template);
            pool["spec"]["paused"] = paused.into();
            pool
        }))
    };
    assert_eq!(check(pools("old", false), pools("new", true)).0, 0);
    assert_eq!(check(pools("old", true), pools("new", false)).0, 1);
}

#[test]
fn folders_are_compared_by_object_not_by_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write("old/shoot.yaml", SHOOT);
    write("old/pools.json", &deployment("v1beta1", "prod", "gone", "t").to_string());
    write("new/garden/edp.yml", &SHOOT.replace("batch", "jobs"));
    write("new/README.md", "not: [yaml");
    write("new/.github/ci.yaml", "not: [yaml");
    let (code, printed) = check_paths(&folder.path().join("old"), &folder.path().join("new"));
    assert_eq!(code, 1, "{printed}");
    assert!(printed.contains("warning: MachineDeployment fleet/gone"), "{printed}");
}

#[test]
fn bad_input_is_named_and_never_passes() {
    for (new, complaint) in [
        ("a: 1\nb: [s3cret".to_owned(), "line 2"),
        ("\n".to_owned(), "is empty"),
        (format!("{SHOOT}---\n{}", SHOOT.replace("batch", "jobs")), "is there twice"),
        (SHOOT.replace("name: edp\n", "labels: {}\n"), "has no metadata.name"),
        (SHOOT.replace("apiVersion", "apiversion"), "has no apiVersion"),
    ] {
        let (code, printed) = check(SHOOT, new);
        assert!(
            code == 2 && printed.contains(complaint) && !printed.contains("s3cret"),
            "{printed}"
        );
    }
}

#[test]
fn a_field_that_is_left_out_goes_from_a_manifest_but_stays_in_an_export() {
    let with_kubelet = SHOOT.replace("1.33.4", "1.33.4, kubelet: { cpuManagerPolicy: static }");
    let (_, printed) = check(&with_kubelet, SHOOT);
    assert!(printed.contains("would roll at once"), "{printed}");

    let exported = with_kubelet
        .replace("name: edp\n", "name: edp\n  uid: 5f1c\n")
        .replace("maximum: 6", "maximum: 6, volume: { size: 50Gi }");
    assert_eq!(check(exported, SHOOT), (0, "1 compared, 0 refused.\n".into()));
}

//! `noopgate scan` on saved objects and logs, run as a user runs it.

mod causes;
mod command;
mod detection;
mod fixes;
mod logs;
mod secrets;

use std::process::Command;

use serde_json::{Value, json};

/// A Crossplane managed resource of Upjet's, called `web`, with all conditions true.
fn managed(desired: Value, observed: Value) -> Value {
    json!({
        "apiVersion": "compute.gcp.upbound.io/v1beta2",
        "kind": "Service",
        "metadata": {"name": "web", "uid": "uid-web", "generation": 2},
        "spec": {
            "deletionPolicy": "Delete",
            "managementPolicies": ["*"],
            "initProvider": {},
            "forProvider": desired,
        },
        "status": {"atProvider": observed, "conditions": [{"type": "Synced", "status": "True"}]},
    })
}

fn failing(mut object: Value, message: &str) -> Value {
    object["status"]["conditions"] =
        json!([{"type": "Synced", "status": "False", "message": message}]);
    object
}

fn at_minute(minute: u64) -> String {
    format!("2026-03-01T{:02}:{:02}:00Z", minute / 60, minute % 60)
}

/// An Event that happened `count` times between two minutes of the day.
fn event(object: &Value, reason: &str, count: u64, minutes: [u64; 2]) -> Value {
    let mut subject = json!({"apiVersion": object["apiVersion"], "kind": object["kind"]});
    for member in ["name", "namespace", "uid"] {
        subject[member] = object["metadata"][member].clone();
    }
    json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": format!("{reason}.{}", minutes[0])},
        "involvedObject": subject,
        "reason": reason,
        "count": count,
        "firstTimestamp": at_minute(minutes[0]),
        "lastTimestamp": at_minute(minutes[1]),
    })
}

fn updates(object: &Value) -> Value {
    event(object, "UpdatedExternalResource", 120, [0, 60])
}

/// The CRD of [`managed`], whose spec and status both have these fields.
fn crd(fields: Value) -> Value {
    let block = |members: Value| json!({"type": "object", "properties": members});
    let schema = block(json!({
        "spec": block(json!({"forProvider": block(fields.clone())})),
        "status": block(json!({"atProvider": block(fields)})),
    }));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "spec": {
            "group": "compute.gcp.upbound.io",
            "names": {"kind": "Service"},
            "versions": [{"name": "v1beta2", "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

/// Runs the command in a folder with these files, and with no cluster configured.
fn run(files: &[(&str, &[u8])], arguments: &[&str]) -> (Ran, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_noopgate"));
    command.env_clear().env("HOME", folder.path()).current_dir(folder.path());
    let output = command.arg("scan").args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (Ran { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }, folder)
}

fn list(documents: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": documents}).to_string()
}

fn scan_with_log(documents: &[Value], log: &str) -> Vec<Value> {
    let saved = list(documents);
    let files = [("saved.json", saved.as_bytes()), ("log", log.as_bytes())];
    let mut arguments = vec!["--json"];
    arguments.extend(["-f", "saved.json"].iter().filter(|_| !documents.is_empty()));
    arguments.extend(["--logs", "log"].iter().filter(|_| !log.is_empty()));
    let (ran, _) = run(&files, &arguments);
    let output: Value = serde_json::from_str(&ran.out).expect(&ran.err);
    let incidents = output["incidents"].as_array().unwrap().clone();
    assert_eq!(ran.code, Some(i32::from(!incidents.is_empty())));
    incidents
}

fn scan(documents: &[Value]) -> Vec<Value> {
    scan_with_log(documents, "")
}

fn the_one(incidents: Vec<Value>) -> Value {
    let [only] = incidents.try_into().expect("exactly one incident");
    only
}

/// The incident of an object that is updated every 30 seconds.
fn looping(object: Value) -> Value {
    the_one(scan(&[updates(&object), object]))
}

/// The field at fault, below `spec.forProvider`.
fn field(incident: &Value) -> Option<&str> {
    incident["cause"]["field"].as_str().map(|it| it.trim_start_matches("spec.forProvider."))
}

fn suspects(incident: &Value) -> Vec<&str> {
    let all = incident["cause"]["suspects"].as_array().unwrap().iter();
    all.map(|it| it["field"].as_str().unwrap().trim_start_matches("spec.forProvider.")).collect()
}

/// What the first fix's merge patch sets in `spec.forProvider`.
fn patch(incident: &Value) -> &Value {
    &incident["fixes"][0]["patch"]["spec"]["forProvider"]
}

/// A line of Upjet's debug log for `web`. Each attribute is a name, an old value and a new one.
fn upjet_line(minute: u64, attributes: &[[&str; 3]]) -> String {
    let attribute = |[name, old, new]: &[&str; 3]| {
        let (is_computed, is_sensitive) = (*new == "<computed>", name.contains("sensitive"));
        let new = if is_computed { "" } else { new };
        format!(
            "{name:?}:*terraform.ResourceAttrDiff{{Old:{old:?}, New:{new:?}, NewComputed:{is_computed}, \
             NewRemoved:false, NewExtra:interface {{}}(nil), RequiresNew:false, \
             Sensitive:{is_sensitive}, Type:0x0}}"
        )
    };
    let diff = format!(
        "*terraform.InstanceDiff{{mu:sync.Mutex{{state:0, sema:0x0}}, \
         Attributes:map[string]*terraform.ResourceAttrDiff{{{}}}, Destroy:false}}",
        attributes.iter().map(attribute).collect::<Vec<_>>().join(", ")
    );
    let gvk = "compute.gcp.upbound.io/v1beta2, Kind=Service";
    let fields =
        json!({"uid": "uid-web", "name": "web", "namespace": "", "gvk": gvk, "instanceDiff": diff});
    format!("{}\tDEBUG\tprovider-gcp\tDiff detected\t{fields}\n", at_minute(minute))
}

fn upjet_log(attributes: &[[&str; 3]]) -> String {
    (0..6).map(|minute| upjet_line(minute, attributes)).collect()
}

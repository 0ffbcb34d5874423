//! A secret appears in no output, wherever it was planted.

use crate::*;

/// Each looks like a value that is shown elsewhere: a name, an enum, a number or a link.
const SECRETS: [&str; 4] = ["hunter2", "HUNTER_TWO", "914273", "https://hooks.example.org/hunter2"];

fn assert_hidden(documents: &[Value], log: &str, secret: &str) {
    let saved = list(documents);
    let files = [("saved.json", saved.as_bytes()), ("log", log.as_bytes())];
    for format in ["--json", "--html=page.html"] {
        let (ran, folder) = run(&files, &["-f", "saved.json", "--logs", "log", format]);
        let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap_or_default();
        assert_eq!(ran.code, Some(1), "{}", ran.err);
        for output in [ran.out, ran.err, page] {
            assert!(!output.contains(secret), "{output}");
        }
    }
}

#[test]
fn secrets_in_a_spec_or_a_status_stay_hidden() {
    let places: [fn(&str) -> Value; 8] = [
        |it| json!({"masterPassword": it}),
        |it| json!({"userData": it}),
        |it| json!({"description": it}),
        |it| json!({"environment": {"variables": {"name": it}}}),
        |it| json!({"container": [{"env": [{"name": "A", "value": it}]}]}),
        |it| json!({"appSettings": {"DB_NAME": it}}),
        |it| json!({"manifest": {"kind": "Secret", "stringData": {"id": it}}}),
        |it| json!({"policy": json!({"Statement": [{"Condition": {"StringEquals": {"id": it}}}]}).to_string()}),
    ];
    for (place, secret) in places.iter().flat_map(|place| SECRETS.map(|secret| (place, secret))) {
        // The secret is the cloud's value, the spec's, and a neighbour of the field at fault.
        let beside = |port| json!({"rule": [place(secret), {"port": port}]});
        let objects =
            [(place("x"), place(secret)), (place(secret), place("x")), (beside(1), beside(2))];
        let named = |(name, (desired, observed)): (&str, (Value, Value))| {
            let mut object = managed(desired, observed);
            object["metadata"]["name"] = name.into();
            [updates(&object), object]
        };
        assert_hidden(
            &["a", "b", "c"].into_iter().zip(objects).flat_map(named).collect::<Vec<_>>(),
            "",
            secret,
        );
    }
}

#[test]
fn text_in_a_field_of_unknown_meaning_stays_hidden() {
    for (name, secret) in
        [("widget", SECRETS[0]), ("link", SECRETS[3]), ("address", "admin:hunter2@db")]
    {
        let object = managed(json!({name: "x"}), json!({name: secret}));
        assert_hidden(&[updates(&object), object], "", secret);
    }
}

#[test]
fn secrets_in_errors_and_logs_stay_hidden() {
    for secret in SECRETS {
        let object = managed(json!({"userData": "x", "sensitiveName": "x"}), json!({}));
        let refusal = format!(
            r#"update failed: cannot change the value of the argument "user_data" from "{secret}" to "x""#
        );
        let immutable =
            format!("update failed: immutable field(s): [{{Field Name: a, Got: {secret} }}]");
        for message in
            [refusal, immutable, format!("update failed: api error Invalid: bad value {secret}")]
        {
            let mut event = event(&object, "CannotUpdateExternalResource", 9, [0, 9]);
            event["message"] = message.clone().into();
            assert_hidden(&[failing(object.clone(), &message), event.clone()], "", secret);
            assert_hidden(&[event], "", secret);
        }
        for name in
            ["user_data", "sensitive_name", "environment.0.variables.name", "master_password"]
        {
            let log = upjet_log(&[[name, secret, "x"]]);
            assert_hidden(std::slice::from_ref(&object), &log, secret);
        }
    }
}

#[test]
fn a_file_that_is_not_valid_is_not_quoted() {
    let broken = b"kind: Secret\nstringData:\n  password: hunter2\n   key: [\n";
    for flag in ["-f", "--kubeconfig"] {
        let (ran, _) = run(&[("broken.yaml", broken)], &[flag, "broken.yaml"]);
        assert_eq!(ran.code, Some(2));
        assert!(
            ran.err.contains("broken.yaml is not") && !ran.err.contains("hunter2"),
            "{}",
            ran.err
        );
    }
}

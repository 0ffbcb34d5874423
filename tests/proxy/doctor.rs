//! `noopgate doctor`.

use crate::rig::*;

async fn doctor(noopgate: &Noopgate, name: &str, value: &str) -> (i32, String) {
    let mut command = noopgate.setup.command(&["doctor"]);
    command.env("HTTPS_PROXY", format!("http://{}", noopgate.proxy));
    let (code, output, _) =
        finish(command.env("SSL_CERT_FILE", "state/ca/bundle.crt").env(name, value)).await;
    (code, output)
}

#[tokio::test]
async fn it_passes_a_good_environment_and_says_what_is_unread() {
    let origin = Origin::echo(Protocol::Http1).await;
    let policy = "hosts: { intercept: ['kms.*.amazonaws.com'] }";
    let noopgate = Setup::before(&origin).policy(policy).serve().await;
    for host in ["api.other-cloud.test", TOKENS] {
        noopgate.connect(host).await;
    }
    let (code, output) = doctor(&noopgate, "AWS_CA_BUNDLE", "state/ca/bundle.crt").await;
    assert_eq!((code, origin.calls().len()), (0, 3), "{output}");
    for expected in [
        &format!("ok    {GKE}"),
        "warn  api.hetzner.cloud: noopgate answered in the cloud's place",
        "warn  AWS: these pass unread: S3, DynamoDB, Secrets Manager,",
        "has lately called these hosts unread: api.other-cloud.test. ",
    ] {
        assert!(output.contains(expected), "{expected}: {output}");
    }
    assert_eq!(noopgate.metric("noopgate_handshake_failures_total", "client").await, 0.0);
}

#[tokio::test]
async fn it_fails_on_what_breaks_a_call_and_warns_of_what_is_only_unread() {
    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).serve().await;
    let admin = format!("http://{}", noopgate.admin);
    for (name, value, expected_code, expected) in [
        ("HTTPS_PROXY", "", 1, "is not set"),
        ("HTTPS_PROXY", &admin, 1, "not noopgate"),
        ("SSL_CERT_FILE", "origin.crt", 1, "CA is not trusted"),
        ("AWS_CA_BUNDLE", "absent.crt", 1, "cannot read absent.crt"),
        ("AWS_CA_BUNDLE", "state/ca/ca.crt", 1, "lacks the public roots"),
        ("NO_PROXY", "*", 1, "none was reached"),
        ("https_proxy", &admin, 0, "differs from https_proxy"),
        ("NO_PROXY", ".googleapis.com", 0, "NO_PROXY covers it"),
        ("KUBERNETES_SERVICE_HOST", "api.test", 0, "lacks the Kubernetes API"),
    ] {
        let (code, output) = doctor(&noopgate, name, value).await;
        assert!(code == expected_code && output.contains(expected), "{name}={value}: {output}");
    }
    noopgate.reload("mode: bypass").await;
    let (code, output) = doctor(&noopgate, "NO_PROXY", "").await;
    assert!(code == 0 && output.contains("bypass is on"), "{output}");
}

#[tokio::test]
async fn it_checks_the_variables_and_files_of_another_process() {
    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).serve().await;
    let mut sleep = tokio::process::Command::new("sleep");
    sleep.arg("60").env_clear().kill_on_drop(true).current_dir(noopgate.setup.path("state"));
    sleep.env("HTTPS_PROXY", format!("http://{}", noopgate.proxy)).env("SSL_CERT_DIR", "absent:ca");
    let controller = sleep.spawn().unwrap();
    let pid = format!("--pid={}", controller.id().unwrap());
    let (code, output, _) = finish(&mut noopgate.setup.command(&["doctor", &pid])).await;
    assert!(code == 0 && output.contains(&format!("ok    {GKE}")), "{output}");
}

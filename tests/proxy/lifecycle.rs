//! Starting, changing the policy, and stopping.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use http::Response;
use rustix::process::Signal;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::rig::*;

async fn assert_refused(setup: &Setup, expected: &[&str]) {
    let (code, output, message) = finish(&mut setup.serve_command()).await;
    assert_eq!((code, output.as_str()), (2, ""));
    assert!(message.starts_with("noopgate: "), "{message}");
    assert!(expected.iter().all(|part| message.contains(part)), "{message}");
}

#[tokio::test]
async fn what_keeps_it_from_starting_is_one_clear_message() {
    assert_refused(&Setup::new().policy("loops:\n  setle: 5s"), &["policy.yaml", "2", "settle"])
        .await;
    assert_refused(&Setup::new().policy("# nothing yet"), &["policy.yaml is empty"]).await;
    let on_a_file = Setup::new().flags(&["--state-dir=policy.yaml"]);
    assert_refused(&on_a_file, &["policy.yaml as the state directory", "not a directory"]).await;
    let taken = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = taken.local_addr().unwrap().to_string();
    for flag in ["--listen", "--admin-listen"] {
        assert_refused(&Setup::new().flags(&[flag, &address]), &[flag, &address, "in use"]).await;
    }
}

#[tokio::test]
async fn the_state_directory_is_private_has_one_user_and_survives_a_kill() {
    let setup = Setup::new();
    let mut first = setup.serve().await;
    assert_refused(&setup, &["in use by another noopgate"]).await;
    for entry in walkdir::WalkDir::new(setup.path("state")).into_iter().flatten() {
        let mode = entry.path().metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if entry.path().is_dir() { 0o700 } else { 0o600 }, "{entry:?}");
    }
    let identity = || {
        ["ca/ca.crt", "admin.token", "keys/fingerprint.key"]
            .map(|name| setup.read(&format!("state/{name}")))
    };
    let before = identity();
    first.signal(Signal::KILL);
    first.exit().await;
    // As a kill between making the CA and publishing it would leave things.
    std::fs::remove_dir_all(setup.path("state/ca")).unwrap();
    setup.serve().await.secure(GKE, Protocol::Http1).await;
    assert_eq!(identity(), before);
}

#[tokio::test]
async fn a_bad_edit_keeps_the_running_policy() {
    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).policy("mode: bypass").serve().await;
    noopgate.edit("policy.yaml", "mode: enforse", "kept the running policy").await;
    assert!(noopgate.connect(GKE).await.0.contains("tunnelled"));
    assert_eq!(noopgate.metric("noopgate_policy_stale", "").await, 1.0);
    noopgate.reload("mode: enforce").await;
    assert!(noopgate.connect(GKE).await.0.contains("inspected"));
    assert_eq!(noopgate.metric("noopgate_policy_stale", "").await, 0.0);
}

#[tokio::test]
async fn a_change_of_route_reaches_open_connections_and_other_changes_leave_them() {
    let tunnel_it = format!("hosts: {{ tunnel: [{GKE}] }}");
    for (protocol, tunnelling) in [(Protocol::Http1, "mode: bypass"), (Protocol::Http2, &tunnel_it)]
    {
        let origin = Origin::echo(protocol).await;
        let noopgate = Setup::before(&origin).serve().await;
        let mut inspected = noopgate.caller(protocol).await;
        noopgate.reload("mode: observe").await;
        assert_eq!(inspected.send(get(POOL)).await.status, 200);
        noopgate.reload(tunnelling).await;
        eventually("the inspected connection ends", async || inspected.is_closed()).await;

        let mut tunnelled = noopgate.caller(protocol).await;
        assert_eq!(tunnelled.send(get(POOL)).await.status, 200);
        assert_eq!(noopgate.metric("noopgate_calls_total", "").await, 1.0);
        noopgate.reload("mode: enforce").await;
        eventually("the tunnel ends", async || tunnelled.is_closed()).await;
    }
}

#[tokio::test]
async fn sigterm_turns_readiness_off_and_finishes_what_is_in_flight() {
    let release = Arc::new(Semaphore::new(0));
    let released = Arc::clone(&release);
    let origin = Origin::start(Protocol::Http1, move |_| {
        let released = Arc::clone(&released);
        async move {
            drop(released.acquire().await);
            Ok(Response::new(full("done")))
        }
    })
    .await;
    let mut noopgate = Setup::before(&origin).serve().await;
    assert!(noopgate.admin_get("/readyz", "").await.contains(" 200 "));
    let _idle = noopgate.caller(Protocol::Http1).await;
    let tunnel =
        Caller::over(noopgate.secure(TOKENS, Protocol::Http1).await, Protocol::Http1).await;
    let callers =
        [noopgate.caller(Protocol::Http1).await, noopgate.caller(Protocol::Http2).await, tunnel];
    let calls = callers.map(|mut caller| {
        tokio::spawn(async move { caller.send(request("PUT", POOL, full("{}"))).await.body })
    });
    eventually("the calls arrive", async || origin.calls().len() == 3).await;

    noopgate.signal(Signal::TERM);
    eventually("unready", async || noopgate.admin_get("/readyz", "").await.contains(" 503 ")).await;
    eventually("closed", async || tokio::net::TcpStream::connect(noopgate.proxy).await.is_err())
        .await;
    release.add_permits(1);
    for call in calls {
        assert_eq!(call.await.unwrap(), "done");
    }
    assert!(noopgate.exit().await.success());
    assert!(!noopgate.setup.read("log").contains("did not end"));
}

#[tokio::test]
async fn a_call_that_never_ends_does_not_keep_it_from_stopping() {
    let origin = Origin::start(Protocol::Http1, |_| std::future::pending()).await;
    let mut noopgate = Setup::before(&origin).flags(&["--drain-timeout=200ms"]).serve().await;
    let mut caller = noopgate.caller(Protocol::Http1).await;
    let call = tokio::spawn(async move { caller.begin(request("PUT", POOL, full("{}"))).await });
    eventually("the call arrives", async || origin.calls().len() == 1).await;
    noopgate.signal(Signal::TERM);
    assert!(noopgate.exit().await.success());
    assert!(call.await.unwrap().is_err());
    assert!(noopgate.setup.read("log").contains("treats this as a crash"));
}

#[tokio::test]
async fn core_dumps_are_off() {
    let limits = Setup::new().serve().await.proc_file("limits");
    let core = limits.lines().find_map(|line| line.strip_prefix("Max core file size")).unwrap();
    assert_eq!(Vec::from_iter(core.split_whitespace()), ["0", "0", "bytes"]);
}

#[tokio::test]
async fn a_rule_that_can_never_match_is_logged_at_each_load() {
    let rule = |service| format!("limits: [{{ match: {{ service: {service} }}, rate: 1/s }}]");
    let noopgate = Setup::new().policy(&rule("cloudwatch")).serve().await;
    let is_logged = async || noopgate.setup.read("log").contains("did you mean `monitoring`?");
    eventually("the first is logged", is_logged).await;
    noopgate.edit("policy.yaml", &rule("gke"), "did you mean `container`?").await;
}

#[tokio::test]
async fn ten_thousand_overrides_take_little_memory() {
    let entry = |n| {
        let calls = format!("{{ provider: gcp, resource: 'projects/team-{n}/*/nodePools/web' }}");
        format!("  - {{ match: {calls}, loops: {{ settle: {n}s }} }}\n")
    };
    let policy = format!("overrides:\n{}", String::from_iter((1..=10_000).map(entry)));
    let noopgate = Setup::new().policy(&policy).serve().await;
    assert!(noopgate.peak_mib() < 200, "{} MiB", noopgate.peak_mib());
}

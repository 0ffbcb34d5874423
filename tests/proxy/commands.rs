//! `noopgate run`.

use std::collections::HashMap;
use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Response;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::rig::*;

#[tokio::test]
async fn run_keeps_stdout_for_the_command_and_passes_its_exit_code_on() {
    let setup = Setup::new();
    let (code, output, summary) = finish(&mut setup.run("echo out; exit 7")).await;
    assert_eq!((code, output.as_str()), (7, "out\n"));
    assert!(summary.starts_with("noopgate: ") && summary.lines().count() == 1, "{summary}");
    assert_eq!(finish(&mut setup.run("kill -9 $$")).await.0, 137);
    let (code, _, message) = finish(&mut setup.command(&["run", "--", "./absent"])).await;
    assert!(code == 127 && message.contains("cannot run ./absent"), "{message}");
}

#[tokio::test]
async fn run_sets_the_proxy_and_trust_and_lets_no_exception_hide_a_cloud() {
    let setup = Setup::new();
    let corporate = noopgate::proxy::Authority::generate("corporate").unwrap().certificate_pem();
    setup.write("corporate.crt", &corporate);
    let mut command = setup.run("env");
    command.env("no_proxy", "corp.test, .googleapis.com,*").env("AWS_CA_BUNDLE", "corporate.crt");
    let (_, output, _) = finish(&mut command).await;
    let variables: HashMap<_, _> = output.lines().filter_map(|line| line.split_once('=')).collect();

    assert!(variables["HTTPS_PROXY"].starts_with("http://127.0.0.1:"));
    assert_eq!(variables["HTTPS_PROXY"], variables["https_proxy"]);
    let direct = variables["NO_PROXY"];
    assert!(
        direct.contains("metadata.google.internal") && direct.ends_with(",corp.test"),
        "{direct}"
    );
    for name in [
        "SSL_CERT_FILE",
        "AWS_CA_BUNDLE",
        "REQUESTS_CA_BUNDLE",
        "NODE_EXTRA_CA_CERTS",
        "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    ] {
        let roots = std::fs::read_to_string(variables[name]).unwrap();
        assert!(
            roots.contains(&setup.read("state/ca/ca.crt")) && roots.contains(&corporate),
            "{name}"
        );
    }
}

#[tokio::test]
async fn run_keeps_no_key_of_its_own_ca_and_uses_one_that_the_directory_has() {
    let setup = Setup::new();
    let root = async || finish(&mut setup.run("cat $SSL_CERT_DIR/ca.crt")).await.1;
    assert_ne!(root().await, root().await);
    for file in walkdir::WalkDir::new(setup.path("state")).into_iter().flatten() {
        let bytes = std::fs::read(file.path()).unwrap_or_default();
        assert!(memchr::memmem::find(&bytes, b"PRIVATE KEY").is_none(), "{file:?}");
    }
    assert_eq!(finish(&mut setup.command(&["ca", "init"])).await.0, 0);
    let own = setup.read("state/ca/ca.crt");
    assert_eq!([root().await, root().await], [own.as_str(); 2]);
}

#[tokio::test]
async fn run_passes_signals_on() {
    for (signal, code) in [(Signal::INT, 3), (Signal::TERM, 4)] {
        let setup = Setup::new();
        let script = "trap 'exit 3' INT; trap 'exit 4' TERM; touch ready; for _ in $(seq 600); do sleep 0.1; done";
        let mut command = setup.run(script);
        let mut run =
            command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the command is ready", async || setup.path("ready").exists()).await;
        kill_process_group(Pid::from_raw(run.id().unwrap().cast_signed()).unwrap(), signal)
            .unwrap();
        assert_eq!(run.wait().await.unwrap().code(), Some(code));
    }
}

#[tokio::test]
async fn run_under_nohup_leaves_hangups_ignored() {
    let setup = Setup::new();
    let script = format!(
        "nohup {} run -- sh -c 'kill -HUP $$ $PPID; echo alive'",
        env!("CARGO_BIN_EXE_noopgate")
    );
    let mut outer = setup.run(&format!("NOOPGATE_STATE_DIR=inner {script}"));
    let (code, output, _) = finish(&mut outer).await;
    assert_eq!((code, output.as_str()), (0, "alive\n"));
}

/// Runs a command during which this test loops on a node pool through its proxy.
async fn run_a_loop(setup: &Setup) -> (i32, String, String) {
    let script = "echo ${HTTPS_PROXY#http://} > draft; mv draft proxy; for _ in $(seq 1200); do [ -e proxy ] || exit 0; sleep 0.05; done";
    let looping = async {
        eventually("the command is ready", async || setup.path("proxy").exists()).await;
        let proxy = setup.read("proxy");
        let (credentials, address) = proxy.trim().split_once('@').unwrap();
        let header = format!("proxy-authorization: basic {}", BASE64_STANDARD.encode(credentials));
        let mut stream = TcpStream::connect(address).await.unwrap();
        let connect = format!("CONNECT {GKE}:443 HTTP/1.1\r\n{header}\r\n\r\n");
        stream.write_all(connect.as_bytes()).await.unwrap();
        read_head(&mut stream).await;
        let stream =
            tls(Box::new(stream), GKE, &setup.read("state/ca/ca.crt"), Protocol::Http2).await;
        let mut caller = Caller::over(Box::new(stream.unwrap()), Protocol::Http2).await;
        eventually("a write is suppressed", async || {
            caller.send(get(POOL)).await;
            // Only a client that is signed in may write with another credential than it read with.
            let mut update = request("PUT", POOL, full(r#"{"imageType":"COS"}"#));
            update.headers_mut().insert("authorization", fastrand::u64(..).into());
            caller.send(update).await.headers.contains_key("x-noopgate")
        })
        .await;
        std::fs::remove_file(setup.path("proxy")).unwrap();
    };
    let mut command = setup.run(script);
    tokio::join!(finish(&mut command), looping).0
}

#[tokio::test]
async fn run_reports_and_fails_on_the_incidents_of_this_run_only() {
    let origin = Origin::start(Protocol::Http1, async |call| {
        let body = match call.method().as_str() {
            "GET" => r#"{"name":"web","status":"RUNNING","config":{"imageType":"COS"}}"#,
            _ => r#"{"name":"operation-1","status":"DONE"}"#,
        };
        Ok(Response::builder().header("content-type", "application/json").body(full(body)).unwrap())
    })
    .await;
    let setup = Setup::before(&origin).policy("loops: { settle: 1ms, pace: { max_delay: 1ms } }");
    let strict = setup.clone().flags(&["--report=report.json", "--fail-on=storm,noop_loop"]);
    let reported =
        || serde_json::from_str::<serde_json::Value>(&setup.read("report.json")).unwrap();

    let (code, _, summary) = run_a_loop(&strict).await;
    assert!(
        code == 1 && summary.contains("1 suppressed") && summary.contains("noop_loop"),
        "{summary}"
    );
    assert_eq!(reported()["incidents"][0]["kind"], "noop_loop");
    assert_eq!(finish(&mut strict.run("true")).await.0, 0);
    assert_eq!(reported()["incidents"], serde_json::json!([]));
    assert_eq!(run_a_loop(&setup.clone().flags(&["--fail-on=held_change"])).await.0, 0);
}

#[tokio::test]
async fn run_does_not_start_a_command_whose_report_cannot_be_written() {
    let setup = Setup::new().flags(&["--report=absent/report.json"]);
    let (code, output, message) = finish(&mut setup.run("echo ran")).await;
    assert!(code == 2 && output.is_empty() && message.contains("absent/report.json"), "{message}");
}

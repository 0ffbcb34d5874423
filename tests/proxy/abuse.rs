//! A client that misbehaves hurts no other.

use http::{Request, Response};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;

use crate::rig::*;

async fn assert_serves(noopgate: &Noopgate) {
    assert_eq!(noopgate.caller(Protocol::Http1).await.send(get(POOL)).await.status, 200);
}

/// The head of the answer to raw text sent within TLS.
async fn answer_to(noopgate: &Noopgate, text: &str) -> String {
    let mut stream = noopgate.secure(GKE, Protocol::Http1).await;
    stream.write_all(text.as_bytes()).await.ok();
    read_head(&mut stream).await
}

#[tokio::test]
async fn the_names_in_connect_sni_and_host_must_agree() {
    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).serve().await;
    let (_, stream) = noopgate.connect(GKE).await;
    let roots = noopgate.setup.read("state/ca/bundle.crt");
    assert!(tls(Box::new(stream), TOKENS, &roots, Protocol::Http1).await.is_err());
    let failures =
        async || noopgate.metric("noopgate_handshake_failures_total", "name_mismatch").await;
    eventually("the mismatch is counted", async || failures().await == 1.0).await;

    for head in [
        format!("GET / HTTP/1.1\r\nhost: {TOKENS}"),
        format!("GET / HTTP/1.1\r\nhost: {GKE}:444"),
        format!("GET / HTTP/1.1\r\nhost: {GKE}\r\nhost: {TOKENS}"),
        format!("GET https://{TOKENS}/ HTTP/1.1\r\nhost: {GKE}"),
        "GET / HTTP/1.1".into(),
    ] {
        assert!(answer_to(&noopgate, &format!("{head}\r\n\r\n")).await.contains(" 421 "), "{head}");
    }
    let mut call = get("/");
    *call.uri_mut() = format!("https://{TOKENS}/").parse().unwrap();
    assert_eq!(noopgate.caller(Protocol::Http2).await.send(call).await.status, 421);
    assert!(origin.calls().is_empty());
}

#[tokio::test]
async fn conflicting_lengths_smuggle_nothing() {
    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).serve().await;
    let smuggled = format!("0\r\n\r\nDELETE {POOL} HTTP/1.1\r\nhost: {GKE}\r\n\r\n");
    for lengths in [
        "content-length: 5\r\ncontent-length: 200",
        "content-length: 5, 200",
        "content-length: +5",
        "transfer-encoding: chunked, identity",
        "content-length: 200\r\ntransfer-encoding: chunked",
        "transfer-encoding: chunked\r\ncontent-length: 200",
    ] {
        let mut stream = noopgate.secure(GKE, Protocol::Http1).await;
        let text = format!("POST / HTTP/1.1\r\nhost: {GKE}\r\n{lengths}\r\n\r\n{smuggled}");
        stream.write_all(text.as_bytes()).await.unwrap();
        assert_eq!(read_to_end(&mut stream).await.matches("HTTP/1.1 ").count(), 1, "{lengths}");
    }
    for call in origin.calls() {
        let has = |name| call.headers().contains_key(name);
        assert!(call.method() == "POST" && !(has("content-length") && has("transfer-encoding")));
    }
    assert_serves(&noopgate).await;
}

#[tokio::test]
async fn a_head_passes_up_to_its_limit_and_is_refused_past_it() {
    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).serve().await;
    let large = |kib: usize| format!("x-large: {}\r\n", "a".repeat(kib << 10));
    let many = |count| "x-many: a\r\n".repeat(count);
    for (headers, status) in [(large(60), " 200 "), (large(65), " 431 "), (many(257), " 431 ")] {
        let head =
            answer_to(&noopgate, &format!("GET / HTTP/1.1\r\nhost: {GKE}\r\n{headers}\r\n")).await;
        assert!(head.contains(status), "{} bytes: {head}", headers.len());
    }
}

#[tokio::test]
async fn ten_thousand_idle_connections_hurt_no_other_client() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    assert!(maximum.is_none_or(|limit| limit >= 18_000), "this test needs `ulimit -Hn` of 18000");
    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).serve().await;
    let mut idle = Vec::new();
    while idle.len() < 10_000 {
        idle.extend(futures_util::future::join_all((0..500).map(|_| noopgate.connect(GKE))).await);
    }
    assert!(idle.iter().all(|(head, _)| head.starts_with("HTTP/1.1 200")));
    assert_serves(&noopgate).await;
    drop(idle);
    eventually("all are let go", async || noopgate.metric("noopgate_connections", "").await == 0.0)
        .await;
}

#[tokio::test]
async fn idle_connections_do_not_crowd_out_a_health_check() {
    let noopgate = Setup::new().serve().await;
    let mut idle = Vec::new();
    for _ in 0..600 {
        idle.push(tokio::net::TcpStream::connect(noopgate.admin).await.unwrap());
    }
    assert!(noopgate.admin_get("/healthz", "").await.contains(" 200 "));
    assert_eq!(read_to_end(&mut idle[0]).await, "");
}

#[tokio::test]
async fn a_connection_past_the_limit_is_refused_at_once() {
    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).flags(&["--max-connections=1"]).serve().await;
    let mut first = noopgate.caller(Protocol::Http1).await;
    assert!(noopgate.ask("").await.0.starts_with("HTTP/1.1 503"));
    assert_eq!(first.send(get(POOL)).await.status, 200);
    drop(first);
    eventually("there is room", async || noopgate.connect(GKE).await.0.contains(" 200 ")).await;
}

#[tokio::test]
async fn a_head_that_never_ends_is_cut_off() {
    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).serve().await;
    let within_tls = async {
        let mut stream = noopgate.secure(GKE, Protocol::Http1).await;
        stream.write_all(b"GET / HTTP/1.1\r\nx-slow: ").await.unwrap();
        read_to_end(&mut stream).await
    };
    let before_tls = async { read_to_end(&mut noopgate.connect(GKE).await.1).await };
    let (within_tls, before_tls, (before_connect, _), ()) =
        tokio::join!(within_tls, before_tls, noopgate.ask("CONNECT a"), assert_serves(&noopgate));
    assert_eq!([within_tls, before_tls, before_connect], ["", "", ""]);
}

#[tokio::test]
async fn a_flood_of_reset_streams_loses_its_connection() {
    let (arrived, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
    let origin = Origin::start(Protocol::Http2, move |call| {
        let arrived = arrived.clone();
        async move {
            if call.uri().path() != POOL {
                arrived.send(()).ok();
                std::future::pending::<()>().await;
            }
            Ok(Response::new(full("")))
        }
    })
    .await;
    let noopgate = Setup::before(&origin).serve().await;
    // Resetting at once is the well-known flood. Waiting for the call to arrive evades h2's guard.
    for waits in [false, true] {
        let stream = noopgate.secure(GKE, Protocol::Http2).await;
        let (mut sender, connection) = h2::client::handshake(stream).await.unwrap();
        let mut connection = tokio::spawn(connection);
        let flood = async {
            while arrivals.try_recv().is_ok() {}
            for _ in 0..20_000 {
                let call = Request::get(format!("https://{GKE}/never")).body(()).unwrap();
                let Ok((_answer, mut stream)) = sender.send_request(call, true) else { return };
                tokio::task::yield_now().await;
                if waits {
                    arrivals.recv().await;
                }
                stream.send_reset(h2::Reason::CANCEL);
            }
            tokio::time::sleep(PATIENCE).await;
            panic!("the connection is still open");
        };
        tokio::select! {
            () = flood => {}
            _ = &mut connection => {}
        }
        assert_serves(&noopgate).await;
    }
}

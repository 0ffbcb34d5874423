//! A cloud that fails gets no call twice, and its client is told.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use http::Response;
use http_body::Frame;
use http_body_util::BodyExt;
use tokio::io::AsyncWriteExt;

use crate::rig::*;

const FAULTS: &str = "noopgate_upstream_faults_total";

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_not_sent_again() {
    for protocol in Protocol::BOTH {
        let origin = Origin::start(protocol, async |call| match call.method().as_str() {
            "GET" => Ok(Response::new(full(""))),
            _ => Err(io::Error::other("reset")),
        })
        .await;
        let noopgate = Setup::before(&origin).serve().await;
        let mut caller = noopgate.caller(Protocol::Http1).await;
        caller.send(get(POOL)).await;
        assert_eq!(caller.send(request("PUT", POOL, full("{}"))).await.status, 502);
        assert_eq!(caller.send(get(POOL)).await.status, 200);
        assert_eq!(origin.calls().len(), 3);
        assert_eq!(noopgate.metric(FAULTS, "broken").await, 1.0);
    }
}

#[tokio::test]
async fn a_refused_stream_is_sent_again_only_if_it_reads() {
    let streams = Arc::new(AtomicUsize::new(0));
    let seen = Arc::clone(&streams);
    let origin = Origin::raw(Protocol::Http2, move |stream| {
        let seen = Arc::clone(&seen);
        async move {
            let mut connection = h2::server::handshake(stream).await.unwrap();
            while let Some(Ok((_, mut respond))) = connection.accept().await {
                if seen.fetch_add(1, SeqCst).is_multiple_of(2) {
                    respond.send_reset(h2::Reason::REFUSED_STREAM);
                } else {
                    respond.send_response(Response::new(()), true).unwrap();
                }
            }
        }
    })
    .await;
    let noopgate = Setup::before(&origin).serve().await;
    let mut caller = noopgate.caller(Protocol::Http1).await;
    assert_eq!(caller.send(get(POOL)).await.status, 200);
    assert_eq!(caller.send(request("PUT", POOL, full("{}"))).await.status, 502);
    assert_eq!((streams.load(SeqCst), noopgate.metric(FAULTS, "refused").await), (3, 1.0));
}

#[tokio::test]
async fn a_cloud_that_closes_after_each_answer_fails_no_call() {
    let closing = Origin::raw(Protocol::Http1, async |mut stream| {
        read_head(&mut stream).await;
        stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nuntil the end").await.unwrap();
        stream.shutdown().await.unwrap();
    });
    let going_away = Origin::raw(Protocol::Http2, async |stream| {
        let mut connection = h2::server::handshake(stream).await.unwrap();
        while let Some(Ok((_, mut respond))) = connection.accept().await {
            let mut body = respond.send_response(Response::new(()), false).unwrap();
            body.send_data("until the end".into(), true).unwrap();
            connection.graceful_shutdown();
        }
    });
    for origin in [closing.await, going_away.await] {
        let noopgate = Setup::before(&origin).serve().await;
        let mut caller = noopgate.caller(Protocol::Http1).await;
        for _ in 0..30 {
            assert_eq!(caller.send(request("POST", "/", full(""))).await.body, "until the end");
        }
        assert!(origin.connections() > 1);
    }
}

#[tokio::test]
async fn a_silent_cloud_times_out_before_or_within_its_answer() {
    for protocol in Protocol::BOTH {
        let origin = Origin::start(protocol, async |call| {
            if call.uri().path() == POOL {
                std::future::pending::<()>().await;
            }
            let (frames, body) = channel();
            tokio::spawn(async move {
                frames.send(Ok(Frame::data("half".into()))).await.unwrap();
                frames.closed().await;
            });
            Ok(Response::new(body))
        })
        .await;
        let noopgate = Setup::before(&origin).flags(&["--upstream-timeout=1s"]).serve().await;
        let mut caller = noopgate.caller(protocol).await;
        assert_eq!(caller.send(request("PUT", POOL, full("{}"))).await.status, 504);
        assert!(caller.begin(get("/half")).await.unwrap().collect().await.is_err());
    }
}

#[tokio::test]
async fn an_answer_that_is_cut_short_never_looks_whole() {
    let origin = Origin::raw(Protocol::Http1, async |mut stream| {
        read_head(&mut stream).await;
        let head =
            "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ntransfer-encoding: chunked";
        stream.write_all(format!("{head}\r\n\r\n2\r\n{{}}\r\n").as_bytes()).await.unwrap();
        stream.shutdown().await.unwrap();
    })
    .await;
    let noopgate = Setup::before(&origin).serve().await;
    for (protocol, path) in Protocol::BOTH.into_iter().flat_map(|p| [(p, POOL), (p, "/unwatched")])
    {
        if let Ok(answer) = noopgate.caller(protocol).await.begin(get(path)).await {
            assert!(
                answer.status() == 502 || answer.collect().await.is_err(),
                "{protocol:?} {path}"
            );
        }
    }
}

#[tokio::test]
async fn a_cloud_with_an_unknown_or_a_wrong_certificate_gets_no_call() {
    let origin = Origin::echo(Protocol::Http1).await;
    let route = format!("--connect-to=*={}", origin.address);
    let cases = [
        (Setup::new().flags(&[&route]), GKE, "untrusted"),
        (Setup::before(&origin), "compute.googleapis.com", "name_mismatch"),
    ];
    for (setup, host, reason) in cases {
        let noopgate = setup.policy(&format!("hosts: {{ intercept: [{host}] }}")).serve().await;
        let mut caller =
            Caller::over(noopgate.secure(host, Protocol::Http1).await, Protocol::Http1).await;
        let mut call = get("/");
        *call.uri_mut() = format!("https://{host}/").parse().unwrap();
        assert_eq!(caller.send(call).await.status, 502);
        let label = format!(r#"side="upstream",reason="{reason}""#);
        assert_eq!(noopgate.metric("noopgate_handshake_failures_total", &label).await, 1.0);
    }
    assert!(origin.calls().is_empty());
}

#[tokio::test]
async fn a_destination_that_is_down_is_a_bad_gateway() {
    let unlistening = tokio::net::TcpSocket::new_v4().unwrap();
    unlistening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let route = format!("--connect-to=*={}", unlistening.local_addr().unwrap());
    let noopgate = Setup::new().flags(&[&route]).serve().await;
    assert!(noopgate.connect(TOKENS).await.0.starts_with("HTTP/1.1 502"));
    assert_eq!(noopgate.caller(Protocol::Http2).await.send(get(POOL)).await.status, 502);
    assert_eq!(noopgate.metric(FAULTS, "connect").await, 1.0);
}

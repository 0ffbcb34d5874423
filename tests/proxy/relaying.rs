//! What is forwarded is untouched.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use bytes::Bytes;
use flate2::write::GzEncoder;
use futures_util::future::join_all;
use http::{HeaderMap, Response};
use http_body::Frame;
use http_body_util::BodyExt;
use rustix::process::Signal;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use crate::rig::*;

#[tokio::test]
async fn the_target_and_the_signed_headers_arrive_as_sent_over_each_pair_of_protocols() {
    let target = "/v1/a%2Fb//c/../%7e;x?b=2&a=%20+&a&=";
    for upstream in Protocol::BOTH {
        let origin = Origin::echo(upstream).await;
        let noopgate = Setup::before(&origin).serve().await;
        for client in Protocol::BOTH {
            let mut call = request("POST", target, full("payload"));
            *call.uri_mut() = format!("https://{GKE}:443{target}").parse().unwrap();
            for (name, value) in
                [("x-amz-meta", "one  1"), ("x-amz-meta", "two"), ("authorization", "S")]
            {
                call.headers_mut().append(name, value.parse().unwrap());
            }
            let mut expected = call.headers().clone();
            expected.insert("content-length", 7.into());
            call.headers_mut().insert("proxy-authorization", "Basic YTpi".parse().unwrap());
            assert_eq!(noopgate.caller(client).await.send(call).await.body, "payload");

            let mut seen = origin.calls().pop().unwrap();
            let host =
                seen.headers_mut().remove("host").map(|host| host.to_str().unwrap().to_owned());
            let host = host.xor(seen.uri().authority().map(ToString::to_string));
            assert_eq!(host, Some(format!("{GKE}:443")), "{client:?} to {upstream:?}");
            assert_eq!(seen.uri().path_and_query().unwrap(), target);
            assert_eq!(seen.headers(), &expected);
        }
    }
}

#[tokio::test]
async fn trailers_pass_in_both_directions() {
    let trailers = HeaderMap::from_iter([("x-sum".parse().unwrap(), 7.into())]);
    for upstream in Protocol::BOTH {
        let origin = Origin::start(upstream, async |call| {
            let body = call.into_body().map_err(std::io::Error::other).boxed();
            Ok(Response::builder().header("trailer", "x-sum").body(body).unwrap())
        })
        .await;
        let noopgate = Setup::before(&origin).serve().await;
        for client in Protocol::BOTH {
            let (frames, body) = channel();
            let last = Frame::trailers(trailers.clone());
            tokio::spawn(async move {
                frames.send(Ok(Frame::data("{}".into()))).await.unwrap();
                frames.send(Ok(last)).await.unwrap();
            });
            let mut call = request("PUT", POOL, body);
            call.headers_mut().insert("te", "trailers".parse().unwrap());
            call.headers_mut().insert("trailer", "x-sum".parse().unwrap());
            let answer = noopgate.caller(client).await.send(call).await;
            assert_eq!(
                (answer.body, &answer.trailers),
                ("{}".into(), &trailers),
                "{client:?} to {upstream:?}"
            );
        }
    }
}

#[tokio::test]
async fn broken_huge_and_deeply_nested_bodies_pass_byte_for_byte() {
    let mut random = fastrand::Rng::with_seed(1);
    let bodies: [Bytes; 5] = [
        r#"{"imageType": "COS", "#.into(),
        std::iter::repeat_with(|| random.u8(..)).take(100_000).collect(),
        "[".repeat(200_000).into(),
        (r#"{"a":"#.repeat(50_000) + "1" + &"}".repeat(50_000)).into(),
        format!(r#"{{"name":"{}"}}"#, "x".repeat(40 << 20)).into(),
    ];
    for protocol in Protocol::BOTH {
        // A read shows what was last written, so the odd body is also a watched answer.
        let stored = Arc::new(parking_lot::Mutex::new(Bytes::new()));
        let origin = Origin::start(protocol, move |call| {
            let stored = Arc::clone(&stored);
            async move {
                if call.method() == "PUT" {
                    *stored.lock() = call.into_body().collect().await.unwrap().to_bytes();
                }
                let body = full(stored.lock().clone());
                Ok(Response::builder()
                    .header("content-type", "application/json")
                    .body(body)
                    .unwrap())
            }
        })
        .await;
        let noopgate = Setup::before(&origin).serve().await;
        let mut caller = noopgate.caller(protocol).await;
        for (index, body) in bodies.iter().enumerate() {
            for call in [request("PUT", POOL, full(body.clone())), get(POOL)] {
                assert!(caller.send(call).await.body == body, "body {index} over {protocol:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_compressed_answer_passes_as_it_came() {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(br#"{"name":"web","status":"RUNNING"}"#).unwrap();
    let packed = Bytes::from(encoder.finish().unwrap());
    for sent in [packed.clone(), packed.slice(..20)] {
        let body = sent.clone();
        let origin = Origin::start(Protocol::Http1, move |_| {
            let answer = Response::builder().header("content-type", "application/json");
            std::future::ready(Ok(answer
                .header("content-encoding", "gzip")
                .body(full(body.clone()))
                .unwrap()))
        })
        .await;
        let noopgate = Setup::before(&origin).serve().await;
        let answer = noopgate.caller(Protocol::Http2).await.send(get(POOL)).await;
        assert_eq!(
            (answer.body, answer.headers["content-encoding"].as_bytes()),
            (sent, &b"gzip"[..])
        );
    }
}

#[tokio::test]
async fn an_answer_to_head_keeps_its_length() {
    let origin = Origin::start(Protocol::Http1, async |_| Ok(Response::new(full("12345")))).await;
    let noopgate = Setup::before(&origin).serve().await;
    for client in Protocol::BOTH {
        let answer = noopgate.caller(client).await.send(request("HEAD", POOL, full(""))).await;
        assert_eq!(answer.headers["content-length"], "5");
    }
}

#[tokio::test]
async fn clients_share_the_connections_to_the_cloud() {
    let origin = Origin::echo(Protocol::Http2).await;
    let noopgate = Setup::before(&origin).serve().await;
    let call = async |_| noopgate.caller(Protocol::Http1).await.send(get(POOL)).await.status;
    assert_eq!(join_all((0..20).map(call)).await, [200; 20]);
    assert_eq!(origin.connections(), 1);

    let origin = Origin::echo(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).serve().await;
    for _ in 0..20 {
        noopgate.caller(Protocol::Http1).await.send(request("PUT", POOL, full("{}"))).await;
    }
    // A call may arrive in the instant before hyper reports the last connection free.
    assert!(origin.connections() <= 2, "{}", origin.connections());
}

#[tokio::test]
async fn a_client_that_stops_reading_holds_back_its_own_answer_only() {
    for protocol in Protocol::BOTH {
        let chunks = Arc::new(AtomicUsize::new(0));
        let sent = Arc::clone(&chunks);
        let origin = Origin::start(protocol, move |call| {
            let (sent, (frames, endless)) = (Arc::clone(&sent), channel());
            tokio::spawn(async move {
                while frames.send(Ok(Frame::data(vec![0; 1 << 20].into()))).await.is_ok() {
                    sent.fetch_add(1, SeqCst);
                }
            });
            let body = if call.uri().path() == "/endless" { endless } else { full("") };
            std::future::ready(Ok(Response::new(body)))
        })
        .await;
        let noopgate = Setup::before(&origin).serve().await;
        let mut stalled = noopgate.caller(protocol).await;
        let _unread = stalled.begin(get("/endless")).await.unwrap();
        eventually("the origin is held back", async || {
            let before = chunks.load(SeqCst);
            assert!(before < 64, "{before} MiB left the origin");
            tokio::time::sleep(Duration::from_millis(500)).await;
            chunks.load(SeqCst) == before
        })
        .await;
        assert_eq!(noopgate.caller(protocol).await.send(get(POOL)).await.status, 200);
    }
}

#[tokio::test]
async fn a_token_host_is_tunnelled_with_its_own_certificate() {
    let origin = Origin::echo(Protocol::Http2).await;
    let noopgate = Setup::before(&origin).serve().await;
    let (_, stream) = noopgate.connect(TOKENS).await;
    let stream = tls(Box::new(stream), TOKENS, &origin.root, Protocol::Http2).await.unwrap();
    let body = "x".repeat(3 << 20);
    let mut caller = Caller::over(Box::new(stream), Protocol::Http2).await;
    assert!(caller.send(request("POST", "/token", full(body.clone()))).await.body == body);
    assert_eq!(noopgate.metric("noopgate_calls_total", "").await, 0.0);
}

#[tokio::test]
async fn a_tunnel_keeps_early_bytes_and_a_half_close() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let noopgate = Setup::new().serve().await;
    let connect = format!("CONNECT {} HTTP/1.0\r\n\r\nearly ", listener.local_addr().unwrap());
    let (_, mut client) = noopgate.ask(&connect).await;
    client.write_all(b"late").await.unwrap();
    client.shutdown().await.unwrap();

    let (mut server, _) = listener.accept().await.unwrap();
    assert_eq!(read_to_end(&mut server).await, "early late");
    server.write_all(b"reply").await.unwrap();
    drop(server);
    assert_eq!(read_to_end(&mut client).await, "reply");
}

#[tokio::test]
async fn plain_http_is_passed_on_except_to_a_cloud_api() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let flag = format!("--connect-to=*={}", listener.local_addr().unwrap());
    let noopgate = Setup::new().flags(&[&flag]).serve().await;
    let (head, _) = noopgate.ask(&format!("DELETE http://{GKE}{POOL} HTTP/1.1\r\n\r\n")).await;
    assert!(head.starts_with("HTTP/1.1 400") && head.contains("CONNECT and TLS only"), "{head}");
    let (head, _) = noopgate.ask("GET / HTTP/1.1\r\nhost: localhost\r\n\r\n").await;
    assert!(head.contains("set HTTPS_PROXY"), "{head}");

    let asking =
        noopgate.ask("GET http://mirror.test/a?b HTTP/1.1\r\nproxy-connection: close\r\n\r\n");
    let ((_, mut client), seen) = tokio::join!(asking, async {
        let (mut server, _) = listener.accept().await.unwrap();
        let seen = read_head(&mut server).await;
        server.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi").await.unwrap();
        seen
    });
    assert_eq!(seen, "GET /a?b HTTP/1.1\r\nhost: mirror.test\r\n\r\n");
    assert_eq!(read_to_end(&mut client).await, "hi");
}

#[tokio::test]
async fn no_credential_reaches_the_disk_a_log_or_a_metric() {
    const SECRET: &str = "hunter2hunter2";
    let origin = Origin::start(Protocol::Http2, async |call| {
        if call.method() == "DELETE" {
            return Err(std::io::Error::other("reset"));
        }
        let pool = format!(r#"{{"name":"web","status":"RUNNING","config":{{"imageType":"COS","metadata":{{"key":"{SECRET}"}}}}}}"#);
        Ok(Response::builder().header("content-type", "application/json").body(full(pool)).unwrap())
    })
    .await;
    let mut noopgate = Setup::before(&origin).policy("loops: { settle: 1ms }").serve().await;
    let mut caller = noopgate.caller(Protocol::Http2).await;
    let update = format!(r#"{{"imageType":"COS","masterAuth":{{"password":"{SECRET}"}}}}"#);
    for method in ["GET", "PUT"].repeat(8).into_iter().chain(["DELETE"]) {
        let body = if method == "PUT" { update.clone() } else { String::new() };
        let mut call = request(method, &format!("{POOL}?access_token={SECRET}"), full(body));
        call.headers_mut().insert("authorization", format!("Bearer {SECRET}").parse().unwrap());
        caller.send(call).await;
    }
    let token = noopgate.setup.read("state/admin.token");
    let incidents = noopgate.admin_get("/api/v1/incidents", &token).await;
    assert!(incidents.contains("noop_loop"), "{incidents}");
    assert!(!(incidents + &noopgate.admin_get("/metrics", "").await).contains(SECRET));

    noopgate.signal(Signal::TERM);
    noopgate.exit().await;
    assert!(!noopgate.setup.read("log").contains(&token));
    for file in walkdir::WalkDir::new(noopgate.setup.path("")).into_iter().flatten() {
        let bytes = std::fs::read(file.path()).unwrap_or_default();
        assert!(memchr::memmem::find(&bytes, SECRET.as_bytes()).is_none(), "{file:?}");
    }
}

//! One client, one cloud or one reader of the log cannot stall the others.

use std::process::Stdio;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{FuturesUnordered, StreamExt};
use http::Response;
use http_body::Frame;
use http_body_util::BodyExt;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::rig::*;

/// It never answers EC2, nor the path `/hangs`.
async fn partly_hung(protocol: Protocol) -> Origin {
    Origin::start(protocol, async |call| {
        if call.method() == "POST" || call.uri().path() == "/hangs" {
            std::future::pending::<()>().await;
        }
        Ok(Response::new(full("{}")))
    })
    .await
}

#[tokio::test]
async fn a_hung_cloud_leaves_connections_for_others_and_abandoned_writes_give_theirs_up() {
    let origin = partly_hung(Protocol::Http1).await;
    let noopgate = Setup::before(&origin).flags(&["--max-connections=16"]).serve().await;
    let Caller::Http2(mut sender) = noopgate.caller_of(EC2, Protocol::Http2).await else {
        unreachable!()
    };
    let write = |n| ec2(&format!("CreateTags&ResourceId.1=i-{n}&Tag.1.Key=a"));
    let mut calls: FuturesUnordered<_> = (0..769).map(|n| sender.send_request(write(n))).collect();
    let refused = timeout(PATIENCE, calls.next()).await.unwrap().unwrap().unwrap();
    assert_eq!(refused.status(), 502);
    eventually("EC2 has its share", async || origin.calls().len() == 768).await;
    assert_eq!(noopgate.caller(Protocol::Http1).await.send(get(POOL)).await.status, 200);

    drop((calls, sender, refused));
    eventually("EC2 is called again", async || {
        let mut caller = noopgate.caller_of(EC2, Protocol::Http1).await;
        timeout(Duration::from_millis(500), caller.send(write(0))).await.ok();
        origin.calls().len() > 769
    })
    .await;
}

#[tokio::test]
async fn one_client_cannot_take_every_connection() {
    let noopgate = Setup::new().flags(&["--max-connections=40"]).serve().await;
    let mut open = Vec::new();
    let refusal = loop {
        match noopgate.sign_in("greedy:x").await {
            (head, stream) if head.contains(" 200 ") => open.push(stream),
            (head, _) => break head,
        }
    };
    assert!(open.len() == 30 && refusal.contains("connection_limit_reached"), "{refusal}");
    for _ in 0..100 {
        open.push(TcpStream::connect(noopgate.proxy).await.unwrap());
    }
    assert!(noopgate.sign_in("quiet:x").await.0.contains(" 200 "));
}

#[tokio::test]
async fn hundreds_of_unanswered_calls_do_not_block_the_next_on_their_connection() {
    let origin = partly_hung(Protocol::Http2).await;
    let noopgate = Setup::before(&origin).serve().await;
    let mut caller = noopgate.caller(Protocol::Http2).await;
    let Caller::Http2(sender) = &mut caller else { unreachable!() };
    let _waiting = Vec::from_iter((0..600).map(|_| sender.send_request(get("/hangs"))));
    assert_eq!(caller.send(get(POOL)).await.status, 200);
}

#[tokio::test]
async fn slow_readers_of_large_answers_stay_within_the_memory_for_bodies() {
    let item = format!(r#"{{"name":"web","notes":"{}"}}"#, "a".repeat(50 << 10));
    let list = Bytes::from(format!(r#"{{"nodePools":[{}]}}"#, vec![item; 140].join(",")));
    let served = list.clone();
    let answer = move |_| std::future::ready(Ok(Response::new(full(served.clone()))));
    let origin = Origin::start(Protocol::Http1, answer).await;
    let noopgate = Setup::before(&origin).serve().await;
    let pools = || get(POOL.trim_end_matches("/web"));
    let mut unread = Vec::new();
    for _ in 0..60 {
        let mut caller = noopgate.caller(Protocol::Http1).await;
        unread.push((caller.begin(pools()).await.unwrap(), caller));
    }
    assert!(noopgate.caller(Protocol::Http2).await.send(pools()).await.body == list);
    assert!(noopgate.peak_mib() < 300, "{} MiB", noopgate.peak_mib());
}

#[tokio::test]
async fn past_400_unread_answers_the_connection_that_has_waited_longest_is_closed() {
    let large = Bytes::from(vec![0; 8 << 20]);
    let answer = move |_| std::future::ready(Ok(Response::new(full(large.clone()))));
    let origin = Origin::start(Protocol::Http2, answer).await;
    let noopgate = Setup::before(&origin).serve().await;
    let mut connections = Vec::new();
    for answers in [1, 399, 1] {
        let stream = noopgate.secure(GKE, Protocol::Http2).await;
        let (mut sender, connection) = h2::client::handshake(stream).await.unwrap();
        let connection = tokio::spawn(connection);
        let mut unread = Vec::new();
        for _ in 0..answers {
            let (answer, _) = sender.send_request(get("/large").map(drop), true).unwrap();
            unread.push(answer.await.unwrap());
        }
        connections.push((connection, sender, unread));
        // Waits are counted in quarters of a second.
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    eventually("the first is closed", async || connections[0].0.is_finished()).await;
    assert!(!connections[2].0.is_finished());
    assert_eq!(noopgate.metric("noopgate_refusals_total", "slow_reader").await, 1.0);
}

#[tokio::test]
async fn a_stalled_reader_of_the_log_costs_only_log_lines() {
    let origin = Origin::echo(Protocol::Http1).await;
    let setup = Setup::before(&origin);
    let mut command = setup.serve_command();
    command.env("NOOPGATE_LOG", "noopgate=debug").stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let listening = loop {
        let line = log.next_line().await.unwrap().unwrap();
        if line.contains("listening") {
            break serde_json::from_str(&line).unwrap();
        }
    };
    let noopgate = Noopgate::new(setup, child, &listening);

    let mut caller = noopgate.caller(Protocol::Http1).await;
    let long_name = format!("{POOL}{}", "a".repeat(30_000));
    eventually("lines are dropped", async || {
        assert_eq!(caller.send(get(&long_name)).await.status, 200);
        noopgate.metric("noopgate_dropped_log_lines_total", "").await > 0.0
    })
    .await;
    assert!(noopgate.admin_get("/healthz", "").await.contains(" 200 "));
    while !log.next_line().await.unwrap().unwrap().contains("lines were dropped") {}
}

#[tokio::test]
async fn a_streamed_answer_is_not_held_back_until_it_ends() {
    for kind in ["application/vnd.amazon.eventstream", "application/json"] {
        let origin = Origin::start(Protocol::Http1, move |_| {
            let (frames, body) = channel();
            // The stream ends, and fails the test, well before a whole body's timeout.
            tokio::spawn(async move {
                for event in ["first", "", "", "", "", "", "", "last"] {
                    frames.send(Ok(Frame::data(format!("{event}\n").into()))).await.ok();
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            });
            let answer = Response::builder().header("content-type", kind).body(body);
            std::future::ready(Ok(answer.unwrap()))
        })
        .await;
        let noopgate = Setup::before(&origin).serve().await;
        let mut caller = noopgate.caller(Protocol::Http2).await;
        let mut answer = caller.begin(request("POST", "/v1/tail", full("{}"))).await.unwrap();
        let first = answer.frame().await.unwrap().unwrap().into_data().unwrap();
        assert!(first.starts_with(b"first") && !first.ends_with(b"last\n"), "{kind}");
    }
}

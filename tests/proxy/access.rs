//! Who is let in, and the way out through another proxy.

use noopgate::proxy::Authority;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use crate::rig::*;

/// The SHA-256 of `abc`.
const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

async fn caller(noopgate: &Noopgate, credentials: &str) -> Caller {
    let (_, stream) = noopgate.sign_in(credentials).await;
    let roots = noopgate.setup.read("state/ca/ca.crt");
    let stream = tls(Box::new(stream), GKE, &roots, Protocol::Http2).await.unwrap();
    Caller::over(Box::new(stream), Protocol::Http2).await
}

#[tokio::test]
async fn once_clients_are_listed_each_needs_its_own_password() {
    let origin = Origin::echo(Protocol::Http1).await;
    let clients = format!("a: {{ password_sha256: {ABC} }}, b: {{ password_file: b }}");
    let setup = Setup::before(&origin).policy(&format!("access: {{ clients: {{ {clients} }} }}"));
    setup.write("b", "\u{feff}old\r\n\r\nwith:colon\r\n");
    let noopgate = setup.serve().await;

    let (head, _) = noopgate.connect(GKE).await;
    assert!(head.contains(" 407 ") && head.contains("proxy-authenticate: Basic"), "{head}");
    for wrong in ["a:old", "a", "b:", "b:abc", "c:abc", &format!("a:{ABC}")] {
        assert!(noopgate.sign_in(wrong).await.0.contains(" 407 "), "{wrong}");
    }
    for right in ["a:abc", "b:old", "b:with:colon"] {
        assert_eq!(caller(&noopgate, right).await.send(get(POOL)).await.status, 200);
    }
    assert_eq!(noopgate.metric("noopgate_calls_total", r#"client="b""#).await, 2.0);
    setup.write("b", "new");
    eventually("the new one counts", async || noopgate.sign_in("b:new").await.0.contains(" 200 "))
        .await;
    assert!(noopgate.sign_in("b:old").await.0.contains(" 407 "));
    assert!(!setup.read("log").contains("with:colon"));
}

#[tokio::test]
async fn a_client_that_a_new_policy_shuts_out_loses_its_open_connection() {
    let origin = Origin::echo(Protocol::Http1).await;
    let setup = Setup::before(&origin).policy("access: { sources: [127.0.0.1] }");
    let noopgate = setup.serve().await;
    let mut open = caller(&noopgate, "a label").await;
    assert_eq!(open.send(get(POOL)).await.status, 200);
    noopgate.reload("access: { sources: [192.0.2.0/24] }").await;
    eventually("it is closed", async || open.is_closed()).await;
    assert!(noopgate.connect(GKE).await.0.contains(" 403 "));
}

#[tokio::test]
async fn off_loopback_the_proxy_is_never_open_to_all_nor_a_way_to_its_own_machine() {
    let setup = Setup::new().flags(&["--listen=0.0.0.0:0"]);
    let (code, _, message) = finish(&mut setup.serve_command()).await;
    assert!(code == 2 && message.contains("--allow-source"), "{message}");

    let mut noopgate = setup.policy("access: { sources: [127.0.0.0/8] }").serve().await;
    noopgate.proxy.set_ip([127, 0, 0, 1].into());
    noopgate.edit("policy.yaml", "mode: enforce", "kept the running policy").await;
    let port = noopgate.admin.port();
    for target in [format!("CONNECT localhost:{port}"), format!("GET http://127.0.0.1:{port}/")] {
        let (head, _) = noopgate.ask(&format!("{target} HTTP/1.1\r\n\r\n")).await;
        assert!(head.contains("destination_ip_prohibited"), "{head}");
    }
}

#[tokio::test]
async fn calls_and_tunnels_go_through_an_upstream_proxy_over_tls() {
    let origin = Origin::echo(Protocol::Http2).await;
    let (authority, key) = (Authority::generate("parent").unwrap(), "listener.pem");
    let parent = Setup::before(&origin)
        .policy(&format!(
            "{{ mode: bypass, access: {{ clients: {{ a@b: {{ password_sha256: {ABC} }} }} }} }}"
        ))
        .flags(&["--tls-cert", key, "--tls-key", key]);
    parent.write(key, &crate::certificates::leaf_pem(&authority, "127.0.0.1"));
    let parent = parent.serve().await;

    let url = format!("--upstream-proxy=https://a%40b:abc@{}", parent.proxy);
    let setup = Setup::new().flags(&[
        &url,
        "--upstream-ca=roots",
        "--upstream-no-proxy=x.test,127.0.0.0/8",
    ]);
    setup.write("roots", &(authority.certificate_pem() + &origin.root));
    let noopgate = setup.serve().await;
    assert_eq!(noopgate.caller(Protocol::Http1).await.send(get(POOL)).await.status, 200);
    noopgate.secure(TOKENS, Protocol::Http2).await;
    assert_eq!(parent.metric("noopgate_tunnels_total", "").await, 2.0);

    let excepted = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let connect = format!("CONNECT {} HTTP/1.1\r\n\r\n", excepted.local_addr().unwrap());
    let (_, mut client) = noopgate.ask(&connect).await;
    client.write_all(b"direct\r\n\r\n").await.unwrap();
    assert_eq!(read_head(&mut excepted.accept().await.unwrap().0).await, "direct\r\n\r\n");
}

#[tokio::test]
async fn an_unusable_upstream_proxy_is_named_without_its_password() {
    let setup = Setup::new().flags(&["--upstream-proxy=socks5://user:hunter2@127.0.0.1:1"]);
    let (code, _, message) = finish(&mut setup.serve_command()).await;
    assert!(
        code == 2 && message.contains("upstream proxy") && !message.contains("hunter2"),
        "{message}"
    );
}

#[tokio::test]
async fn admin_tokens_are_reloaded() {
    let setup = Setup::new().flags(&["--admin-listen=0.0.0.0:0", "--admin-tokens=tokens"]);
    let (old, new) = ("o".repeat(32), "n".repeat(32));
    setup.write("tokens", &old);
    let mut noopgate = setup.serve().await;
    noopgate.admin.set_ip([127, 0, 0, 1].into());
    let admits =
        async |token| noopgate.admin_get("/api/v1/incidents", token).await.contains(" 200 ");
    assert_eq!((admits(&old).await, admits(&new).await), (true, false));
    noopgate.edit("tokens", &format!("oncall read {new}\n"), "reloaded the admin tokens").await;
    assert_eq!((admits(&old).await, admits(&new).await), (false, true));
}

#[tokio::test]
async fn removing_a_password_file_shuts_its_client_out() {
    let setup = Setup::new().policy("access: { clients: { b: { password_file: b } } }");
    setup.write("b", "secret");
    let noopgate = setup.serve().await;
    let open = caller(&noopgate, "b:secret").await;
    std::fs::remove_file(setup.path("b")).unwrap();
    eventually("its connection is closed", async || open.is_closed()).await;
    assert!(noopgate.sign_in("b:secret").await.0.contains(" 407 "));
}

#[tokio::test]
async fn a_password_file_on_a_disk_that_hangs_delays_no_client() {
    let setup = Setup::new().policy("access: { clients: { b: { password_file: b } } }");
    setup.write("b", "secret");
    let noopgate = setup.serve().await;
    // Opening a pipe that nobody writes to never returns.
    let made = std::process::Command::new("mkfifo").arg(setup.path("pipe")).status().unwrap();
    assert!(made.success());
    std::fs::rename(setup.path("pipe"), setup.path("b")).unwrap();
    for _ in 0..5 {
        assert!(noopgate.sign_in("b:secret").await.0.contains(" 200 "));
    }
}

#[tokio::test]
async fn notifications_follow_connect_to_and_trust_the_upstream_ca() {
    let origin = Origin::echo(Protocol::Http1).await;
    let targets = format!("[{{ type: webhook, url: 'https://{TOKENS}/hook' }}]");
    let policy =
        format!("{{ limits: [{{ rate: 1/h, max_wait: 0s }}], notify: {{ targets: {targets} }} }}");
    let noopgate = Setup::before(&origin).policy(&policy).serve().await;
    let mut caller = noopgate.caller(Protocol::Http1).await;
    caller.send(get(POOL)).await;
    assert_eq!(caller.send(get(POOL)).await.status, 429);
    eventually("the storm is told", async || {
        origin.calls().iter().any(|call| call.uri() == "/hook")
    })
    .await;
}

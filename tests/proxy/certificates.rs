//! The CA, its leaves and its rotation.

use http::Response;
use noopgate::proxy::Authority;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, GeneralSubtree, IsCa, Issuer,
    KeyPair, NameConstraints,
};
use rustls::pki_types::CertificateDer;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::rig::*;

/// A listener's certificate and key, in one file.
pub fn leaf_pem(authority: &Authority, host: &str) -> String {
    let secret = authority.secret_pem();
    let signer = KeyPair::from_pem(&secret[secret.find("-----BEGIN PRIVATE").unwrap()..]).unwrap();
    let issuer = Issuer::from_ca_cert_pem(&secret, signer).unwrap();
    let key = KeyPair::generate().unwrap();
    let leaf = CertificateParams::new([host.to_owned()]).unwrap().signed_by(&key, &issuer).unwrap();
    leaf.pem() + &key.serialize_pem()
}

fn ca(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

/// The chain that GKE's host shows, if `roots` trust it.
async fn chain(noopgate: &Noopgate, roots: &str) -> Option<Vec<CertificateDer<'static>>> {
    let (_, stream) = noopgate.connect(GKE).await;
    let stream = tls(Box::new(stream), GKE, roots, Protocol::Http1).await.ok()?;
    stream.get_ref().1.peer_certificates().map(<[_]>::to_vec)
}

#[tokio::test]
async fn a_leaf_is_cached_short_lived_and_has_its_own_key() {
    let noopgate = Setup::new().serve().await;
    let root = noopgate.setup.read("state/ca/ca.crt");
    let shown = chain(&noopgate, &root).await.unwrap();
    assert_eq!(Some(&shown), chain(&noopgate, &root).await.as_ref());

    let (_, leaf) = x509_parser::parse_x509_certificate(&shown[0]).unwrap();
    let (_, root) = x509_parser::pem::parse_x509_pem(root.as_bytes()).unwrap();
    let root = root.parse_x509().unwrap();
    assert!(leaf.validity().time_to_expiration().unwrap() <= time::Duration::DAY);
    assert_ne!(leaf.public_key(), root.public_key());
    for certificate in [&leaf, &root] {
        assert_eq!(certificate.public_key().parsed().unwrap().key_size(), 256);
    }
    let expiry = noopgate.metric("noopgate_ca_expiry_timestamp_seconds", "").await;
    assert_eq!(expiry, root.validity().not_after.timestamp() as f64);
}

#[tokio::test]
async fn a_client_that_lacks_the_ca_is_counted() {
    let noopgate = Setup::new().serve().await;
    assert!(
        chain(&noopgate, &Authority::generate("other").unwrap().certificate_pem()).await.is_none()
    );
    let label = r#"side="client",reason="untrusted""#;
    let failures = async || noopgate.metric("noopgate_handshake_failures_total", label).await;
    eventually("it is counted", async || failures().await == 1.0).await;
}

#[tokio::test]
async fn the_roots_overlap_at_each_step_of_a_rotation() {
    let origin = Origin::echo(Protocol::Http1).await;
    let setup = Setup::before(&origin);
    let step = async |words: &[&str]| {
        let (code, listed, message) = finish(setup.command(&["ca"]).args(words)).await;
        assert_eq!(code, 0, "{message}");
        (setup.read("state/ca/ca.crt"), listed)
    };
    let (old, _) = step(&["init", "--permit=googleapis.com"]).await;
    let noopgate = setup.serve().await;
    let mut open = noopgate.caller(Protocol::Http2).await;
    assert_eq!(open.send(get(POOL)).await.status, 200);
    assert_eq!(finish(&mut setup.command(&["ca", "activate"])).await.0, 2);

    let (both, listed) = step(&["prepare"]).await;
    assert_eq!(listed.matches("permits  googleapis.com").count(), 2, "{listed}");
    assert!(chain(&noopgate, &old).await.is_some());
    step(&["activate"]).await;
    eventually("the new root signs", async || {
        assert!(chain(&noopgate, &both).await.is_some());
        chain(&noopgate, &old).await.is_none()
    })
    .await;
    let (new, _) = step(&["retire"]).await;
    assert_eq!(both, old.clone() + &new);
    let bundle = setup.read("state/ca/bundle.crt");
    assert!(bundle.contains(&new) && bundle.contains(&origin.root) && !bundle.contains(&old));
    assert_eq!(open.send(get(POOL)).await.status, 200);
}

#[tokio::test]
async fn a_constrained_intermediate_signs_what_it_may_and_the_rest_is_tunnelled() {
    let root = CertifiedIssuer::self_signed(ca("root"), KeyPair::generate().unwrap()).unwrap();
    let mut params = ca("intermediate");
    let permitted_subtrees = vec![GeneralSubtree::DnsName("googleapis.com".into())];
    params.name_constraints =
        Some(NameConstraints { permitted_subtrees, excluded_subtrees: vec![] });
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap();
    let intermediate = params.signed_by(&key, &root).unwrap();

    let origin = Origin::echo(Protocol::Http1).await;
    let setup = Setup::before(&origin).policy("hosts: { intercept: [api.test] }");
    let setup = setup.flags(&["--ca-cert=tls.crt", "--ca-key=tls.key"]);
    setup.write(
        "tls.crt",
        &format!("\u{feff}{}# the root\n{}", intermediate.pem(), root.pem()).replace('\n', "\r\n"),
    );
    setup.write("tls.key", &key.serialize_pem());
    let noopgate = setup.serve().await;
    assert_eq!(setup.read("state/ca/ca.crt"), root.pem());
    assert_eq!(chain(&noopgate, &root.pem()).await.unwrap().len(), 2);
    assert!(noopgate.connect("api.test").await.0.contains("tunnelled"));
    assert_eq!(noopgate.metric("noopgate_unsignable_total", "").await, 1.0);

    let next = Authority::generate("next").unwrap();
    noopgate.edit("tls.crt", &next.certificate_pem(), "the key does not belong").await;
    assert!(chain(&noopgate, &root.pem()).await.is_some());
    noopgate.edit("tls.key", &next.secret_pem(), "reloaded the CA").await;
    assert!(chain(&noopgate, &next.certificate_pem()).await.is_some());
}

#[tokio::test]
async fn an_unusable_ca_is_refused_with_its_reason() {
    let key = KeyPair::generate().unwrap();
    let mut expired = ca("expired");
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let signed = |params: CertificateParams| params.self_signed(&key).unwrap().pem();
    for (certificate, reason) in [
        (signed(expired), "expired at 2020"),
        (signed(CertificateParams::default()), "not a CA"),
        (key.serialize_pem(), "holds no PEM certificate"),
    ] {
        let setup = Setup::new().flags(&["--ca-cert=tls.crt", "--ca-key=tls.key"]);
        setup.write("tls.crt", &certificate);
        setup.write("tls.key", &key.serialize_pem());
        let (code, _, message) = finish(&mut setup.serve_command()).await;
        assert!(code == 2 && message.contains("tls.crt") && message.contains(reason), "{message}");
    }
}

#[tokio::test]
async fn the_admin_listener_serves_tls_and_follows_its_certificate() {
    let [old, new] = ["old", "new"].map(|name| Authority::generate(name).unwrap());
    let setup = Setup::new().flags(&["--admin-tls-cert=admin.pem", "--admin-tls-key=admin.pem"]);
    setup.write("admin.pem", &leaf_pem(&old, "localhost"));
    let noopgate = setup.serve().await;
    let is_healthy = async |authority: &Authority| {
        let link = Box::new(TcpStream::connect(noopgate.admin).await.unwrap());
        let roots = authority.certificate_pem();
        let Ok(mut stream) = tls(link, "localhost", &roots, Protocol::Http1).await else {
            return false;
        };
        stream.write_all(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n").await.unwrap();
        read_head(&mut stream).await.contains(" 200 ")
    };
    assert!(is_healthy(&old).await);
    noopgate.edit("admin.pem", &leaf_pem(&new, "localhost"), "reloaded a listener").await;
    assert_eq!((is_healthy(&old).await, is_healthy(&new).await), (false, true));
}

#[tokio::test]
async fn an_expired_ca_refuses_a_cloud_with_a_hold_and_tunnels_the_others() {
    const STATE: &str = r#"{"name":"web","status":"RUNNING","initialNodeCount":3}"#;
    let origin = Origin::start(Protocol::Http1, async |_| Ok(Response::new(full(STATE)))).await;
    let key = KeyPair::generate().unwrap();
    let lasting = |seconds| {
        let mut params = ca("short-lived");
        params.not_after = time::OffsetDateTime::now_utc() + time::Duration::seconds(seconds);
        params.self_signed(&key).unwrap().pem()
    };
    let setup = Setup::before(&origin).policy("guards: { undrained_delete: { action: hold } }");
    let setup = setup.flags(&["--ca-cert=tls.crt", "--ca-key=tls.key"]);
    setup.write("tls.crt", &lasting(3600));
    setup.write("tls.key", &key.serialize_pem());
    let noopgate = setup.serve().await;
    let mut open = noopgate.caller(Protocol::Http2).await;
    let delete = || request("DELETE", POOL, full(""));
    open.send(get(POOL)).await;
    assert_eq!(open.send(delete()).await.headers["x-noopgate"], "held");

    noopgate.edit("tls.crt", &lasting(6), "reloaded the CA").await;
    eventually("EC2 is tunnelled", async || noopgate.connect(EC2).await.0.contains("tunnelled"))
        .await;
    let (head, _) = noopgate.connect(GKE).await;
    assert!(head.contains(" 503 ") && head.contains("CA has expired"), "{head}");
    assert_eq!(open.send(delete()).await.headers["x-noopgate"], "held");

    // A tunnel that is open already ends when its cloud gets something to guard.
    let (_, mut tunnel) = noopgate.connect(EC2).await;
    noopgate.reload("protect: [prod]").await;
    assert_eq!(read_to_end(&mut tunnel).await, "");
    assert!(noopgate.connect(EC2).await.0.contains(" 503 "));
    noopgate.edit("tls.crt", &lasting(3600), "reloaded the CA").await;
    assert!(noopgate.connect(GKE).await.0.contains("inspected"));
}

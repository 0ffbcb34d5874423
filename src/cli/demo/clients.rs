//! The demo's controllers. They know only a proxy's address and its CA, as real ones would.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{Method, Request};
use http_body_util::{BodyExt, Full};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::TokioExecutor;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use serde_json::{Value, json};

use super::gke::{HOST, POOLS};
use crate::cli::serve::Server;

/// Crossplane's provider-gcp adds no mark of its own, so only its proxy user name tells what it is.
const GOOGLE_CLIENT: &str = "google-api-go-client/0.5";

pub const IMAGE: &str = "COS_CONTAINERD";

pub struct Controller {
    http: Client<HttpsConnector<Tunnel<HttpConnector>>, Full<Bytes>>,
    token: u64,
}

pub struct Reply {
    pub body: Value,
    /// `x-noopgate`, if the answer was made up.
    pub made_up: Option<String>,
}

impl Controller {
    pub fn new(name: &str, server: &Server) -> anyhow::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(server.state.path().join("ca/ca.crt"))?)?;
        let tls = ClientConfig::builder_with_provider(Arc::new(
            rustls::crypto::aws_lc_rs::default_provider(),
        ))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        let user = format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:")));
        let tunnel = Tunnel::new(server.proxy_url.parse()?, tcp).with_auth(user.parse()?);
        let https = HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http2();
        let http = Client::builder(TokioExecutor::new()).build(https.wrap_connector(tunnel));
        Ok(Self { http, token: 0 })
    }

    /// `path` starts below the cluster's pools.
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> anyhow::Result<Reply> {
        let request = Request::builder()
            .method(method)
            .uri(format!("https://{HOST}{POOLS}{path}?alt=json&prettyPrint=false"))
            .header(AUTHORIZATION, format!("Bearer demo-{}", self.token))
            .header(USER_AGENT, GOOGLE_CLIENT)
            .header(CONTENT_TYPE, "application/json")
            .body(body.map(|body| Full::from(body.to_string())).unwrap_or_default())?;
        let (head, body) = self.http.request(request).await?.into_parts();
        let made_up = head.headers.get("x-noopgate").map(|value| value.to_str()).transpose()?;
        let body = serde_json::from_slice(&body.collect().await?.to_bytes())?;
        Ok(Reply { body, made_up: made_up.map(Into::into) })
    }

    pub async fn create(&self, name: &str, nodes: u32) -> anyhow::Result<()> {
        let pool = json!({"nodePool": wanted_pool(name, nodes)});
        self.call(Method::POST, "", Some(pool)).await.map(drop)
    }

    /// One pass of Crossplane's node pool controller. It compares lists in order, and answers any
    /// difference with the same update, which cannot carry the scopes.
    pub async fn reconcile(&mut self, name: &str) -> anyhow::Result<Option<Reply>> {
        self.token += 1;
        let (path, wanted) = (format!("/{name}"), wanted_pool(name, 0));
        if self.call(Method::GET, &path, None).await?.body["config"] == wanted["config"] {
            return Ok(None);
        }
        self.call(Method::GET, &path, None).await?;
        let update = json!({"imageType": IMAGE, "nodeVersion": wanted["version"], "locations": wanted["locations"]});
        self.call(Method::PUT, &path, Some(update)).await.map(Some)
    }
}

fn wanted_pool(name: &str, nodes: u32) -> Value {
    let scopes = ["monitoring", "devstorage.read_only", "logging.write"];
    json!({
        "name": name,
        "initialNodeCount": nodes,
        "version": "1.33.5-gke.100",
        "locations": ["europe-west3-a"],
        "config": {
            "machineType": "e2-standard-4",
            "imageType": IMAGE,
            "resourceLabels": {"crossplane-kind": "nodepool", "crossplane-name": format!("shop-{name}")},
            "oauthScopes": scopes.map(|scope| format!("https://www.googleapis.com/auth/{scope}")),
        },
    })
}

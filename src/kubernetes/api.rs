//! Requests to the Kubernetes API.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use http::header::{ACCEPT, CONTENT_TYPE};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use serde::de::DeserializeOwned;
use serde_json::Value;
use smol_str::SmolStr;

use super::json::text;

pub(super) const JSON: &str = "application/json";
/// Asks for a list without the objects' specs, which are large and may hold secrets.
pub(super) const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

const PAGE_SIZE: &str = "500";
/// The API server gives up on a request after a minute.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct KubeApi(pub Client);

impl KubeApi {
    pub async fn connect(kubeconfig: Option<&Path>) -> anyhow::Result<Self> {
        let mut config = match kubeconfig {
            Some(path) => {
                let file = Kubeconfig::read_from(path).map_err(|error| match error {
                    KubeconfigError::ReadConfig(error, _) => anyhow!("cannot read {}: {error}", path.display()),
                    // The parser's message quotes the file, which holds credentials.
                    _ => anyhow!("{} is not a valid kubeconfig", path.display()),
                })?;
                Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
            }
            None => Config::infer().await.map_err(|_| anyhow!("no cluster is configured: found no usable kubeconfig in $KUBECONFIG or ~/.kube/config; give --kubeconfig"))?,
        };
        // `HTTPS_PROXY` may well point at noopgate itself.
        config.proxy_url = None;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        Ok(Self(Client::try_from(config)?))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, accept: &str) -> anyhow::Result<T> {
        let request = http::Request::get(path).header(ACCEPT, accept).body(Vec::new())?;
        let answer = tokio::time::timeout(REQUEST_TIMEOUT, self.0.request_text(request)).await;
        Ok(serde_json::from_str(&answer.context("no answer in time")??)?)
    }

    /// Creates or replaces an object, by server-side apply.
    pub async fn apply(&self, path: &str, object: &Value) -> anyhow::Result<()> {
        let request = http::Request::patch(format!("{path}?fieldManager=noopgate&force=true"))
            .header(CONTENT_TYPE, "application/apply-patch+yaml")
            .body(serde_json::to_vec(object)?)?;
        tokio::time::timeout(REQUEST_TIMEOUT, self.0.request_text(request)).await??;
        Ok(())
    }

    /// Lists a page at a time, and keeps only what `keep` returns for each item.
    pub async fn list<T>(
        &self,
        path: &str,
        fields: &str,
        accept: &str,
        keep: impl Fn(Value) -> Option<T>,
    ) -> anyhow::Result<Vec<T>> {
        let (mut kept, mut next) = (Vec::new(), Some(SmolStr::default()));
        while let Some(token) = next {
            let query = [("limit", PAGE_SIZE), ("fieldSelector", fields), ("continue", &token)];
            let query =
                form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
            let mut page: Value = self.get(&format!("{path}?{query}"), accept).await?;
            next = text(&page, "/metadata/continue");
            if let Some(Value::Array(items)) = page.get_mut("items").map(Value::take) {
                kept.extend(items.into_iter().filter_map(&keep));
            }
        }
        Ok(kept)
    }
}

/// Returns the path of a kind's objects, in one namespace or in all.
pub(super) fn collection(api_version: &str, namespace: Option<&str>, plural: &str) -> String {
    match namespace {
        Some(namespace) => format!("/apis/{api_version}/namespaces/{}/{plural}", encode(namespace)),
        None => format!("/apis/{api_version}/{plural}"),
    }
}

pub(super) fn events_path(namespace: Option<&str>) -> String {
    match namespace {
        Some(namespace) => format!("/api/v1/namespaces/{}/events", encode(namespace)),
        None => "/api/v1/events".into(),
    }
}

pub(super) fn encode(segment: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(segment, percent_encoding::NON_ALPHANUMERIC)
}

/// Returns the HTTP status with which the API server refused a request.
pub(super) fn status_of(error: &anyhow::Error) -> Option<u16> {
    match error.downcast_ref()? {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}

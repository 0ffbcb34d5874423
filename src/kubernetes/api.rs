//! Reads from the Kubernetes API. Nothing here writes.

use std::path::Path;

use anyhow::Context;
use http::header::ACCEPT;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::Value;
use smol_str::SmolStr;

use super::json::text;

pub(super) const JSON: &str = "application/json";
/// Asks for a list without the objects' specs, which are large and may hold secrets.
pub(super) const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

const PAGE_SIZE: &str = "500";

#[derive(Clone)]
pub(super) struct KubeApi(pub Client);

impl KubeApi {
    pub async fn connect(kubeconfig: Option<&Path>) -> anyhow::Result<Self> {
        let mut config = match kubeconfig {
            Some(path) => {
                let file = Kubeconfig::read_from(path)?;
                Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
            }
            None => Config::infer().await.context("no cluster is configured; give --kubeconfig")?,
        };
        // `HTTPS_PROXY` may well point at noopgate itself.
        config.proxy_url = None;
        Ok(Self(Client::try_from(config)?))
    }

    pub async fn get(&self, path: &str, accept: &str) -> anyhow::Result<Value> {
        let request = http::Request::get(path).header(ACCEPT, accept).body(Vec::new())?;
        Ok(self.0.request(request).await?)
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
            let mut page = self.get(&format!("{path}?{query}"), accept).await?;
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
    let encode =
        |text| percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC);
    match namespace {
        Some(namespace) => format!("/apis/{api_version}/namespaces/{}/{plural}", encode(namespace)),
        None => format!("/apis/{api_version}/{plural}"),
    }
}

//! Keeps up with the Events that count controllers' writes.

use std::collections::HashMap;
use std::pin::pin;

use futures_util::StreamExt;
use futures_util::future::join_all;
use k8s_openapi::api::core::v1::Event;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use parking_lot::Mutex;

use crate::kubernetes::api::KubeApi;
use crate::kubernetes::scan::{Activities, EVENT_SELECTORS, Series, by_object};
use crate::model::Time;

/// The Events of one selector, by uid. This is `None` until they have been listed.
type Listed = Mutex<Option<HashMap<String, Series>>>;

#[derive(Default)]
pub(super) struct EventWatch([Listed; EVENT_SELECTORS.len()]);

impl EventWatch {
    pub async fn run(&self, api: &KubeApi) {
        join_all(
            EVENT_SELECTORS
                .iter()
                .zip(&self.0)
                .map(|(selector, listed)| follow(api, selector, listed)),
        )
        .await;
    }

    /// Returns `None` until all Events have been listed, which needs permission.
    pub fn activities(&self, now: Time) -> Option<Activities> {
        let mut all = Vec::new();
        for listed in &self.0 {
            all.extend(listed.lock().as_ref()?.values().map(|series| series.clone().read_at(now)));
        }
        Some(by_object(all.into_iter()))
    }
}

async fn follow(api: &KubeApi, selector: &str, listed: &Listed) {
    let config = watcher::Config::default().fields(selector);
    let mut changes = pin!(watcher(Api::<Event>::all(api.0.clone()), config).default_backoff());
    let entry = |event: &Event| Some((event.uid()?, Series::of_event(&serde_json::json!(event))?));
    let (mut listing, mut has_warned) = (HashMap::new(), false);
    while let Some(change) = changes.next().await {
        match change {
            Ok(watcher::Event::Init) => listing.clear(),
            Ok(watcher::Event::InitApply(event)) => listing.extend(entry(&event)),
            Ok(watcher::Event::InitDone) => {
                *listed.lock() = Some(std::mem::take(&mut listing));
                has_warned = false;
            }
            Ok(watcher::Event::Apply(event)) => {
                listed.lock().get_or_insert_default().extend(entry(&event))
            }
            Ok(watcher::Event::Delete(event)) => {
                listed.lock().get_or_insert_default().remove(&event.uid().unwrap_or_default());
            }
            Err(error)
                if !std::mem::replace(&mut has_warned, true) && selector == EVENT_SELECTORS[0] =>
            {
                tracing::warn!(%error, "cannot watch events, so loops are found only on the wire");
            }
            Err(_) => {}
        }
    }
}

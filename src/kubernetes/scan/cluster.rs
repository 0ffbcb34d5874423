//! Reads from a cluster only what a scan needs: some Events, the objects that they show to be
//! busy, and those objects' composites and CRDs.

use std::collections::{BTreeSet, HashSet};

use anyhow::anyhow;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::Activities;
use super::activity::{Activity, EVENT_SELECTORS, Series};
use super::schema::Crd;
use super::snapshot::{MAX_COMPOSITION_DEPTH, Snapshot};
use crate::kubernetes::api::{JSON, KubeApi, events_path, status_of};
use crate::kubernetes::discovery::{Discovery, ObjectKind};
use crate::kubernetes::object::{ACK_GROUPS, Object, Reference};

const REQUESTS_AT_ONCE: usize = 8;

pub(in crate::kubernetes) struct Cluster {
    pub api: KubeApi,
    pub discovery: Discovery,
    /// What could not be read, in sentences for the user.
    problems: Mutex<BTreeSet<String>>,
}

impl Cluster {
    pub async fn new(api: KubeApi) -> anyhow::Result<Self> {
        let discovery = Discovery::load(&api).await.map_err(|error| match status_of(&error) {
            Some(401) => anyhow!("the cluster does not accept the kubeconfig's credentials"),
            Some(403) => anyhow!("no permission to get /apis, which lists the cluster's kinds"),
            Some(406) => anyhow!("the cluster is too old: this needs Kubernetes 1.27 or later"),
            _ => anyhow!("cannot reach the cluster: {}", error.root_cause()),
        })?;
        Ok(Self { api, discovery, problems: Mutex::default() })
    }

    pub fn take_problems(&self) -> Vec<String> {
        std::mem::take(&mut *self.problems.lock()).into_iter().collect()
    }

    pub(super) async fn events(&self, namespace: Option<&str>) -> anyhow::Result<Vec<Series>> {
        let path = events_path(namespace);
        let lists = EVENT_SELECTORS
            .map(|it| self.api.list(&path, it, JSON, |event| Series::of_event(&event)));
        let lists = try_join_all(lists).await.map_err(|error| match (status_of(&error), namespace) {
            (Some(403), Some(namespace)) => anyhow!("no permission to list events in the namespace {namespace}"),
            (Some(403), None) => anyhow!("no permission to list events in all namespaces; get it, or scan one namespace with -n"),
            _ => error.context("cannot list events"),
        })?;
        Ok(lists.into_iter().flatten().collect())
    }

    /// Returns the objects that loop, and adds what explains them to the snapshot.
    pub async fn read_busy(
        &self,
        snapshot: &mut Snapshot,
        mut activities: Activities,
    ) -> Vec<(Object, Activity)> {
        let repetitive = activities.values().filter(|activity| activity.is_repetitive());
        let references = repetitive.filter_map(Activity::best_reference).cloned().collect();
        let mut busy = Vec::new();
        for (reference, object) in self.objects(references).await {
            let activity = activities.remove(&reference.id).unwrap_or_default();
            if activity.find_loop(&object).is_some() {
                busy.push((object, activity));
            }
        }
        self.complete(snapshot, &busy.iter().map(|(object, _)| object).collect::<Vec<_>>()).await;
        busy
    }

    /// Leaves out the objects that no longer exist. Those that may not be read come back unread.
    pub async fn objects(&self, references: Vec<Reference>) -> Vec<(Reference, Object)> {
        let read = |reference: Reference| async move {
            let object = self.object(&reference).await;
            Vec::from_iter(object.map(|object| (reference, object)))
        };
        stream::iter(references).map(read).buffer_unordered(REQUESTS_AT_ONCE).concat().await
    }

    async fn object(&self, reference: &Reference) -> Option<Object> {
        let id = &reference.id;
        let kinds: Vec<_> = match &*id.group {
            ACK_GROUPS => (self.discovery.kinds())
                .filter(|kind| {
                    kind.group.ends_with(ACK_GROUPS) && kind.name.eq_ignore_ascii_case(&id.kind)
                })
                .collect(),
            _ => self.discovery.kind_of(id).into_iter().collect(),
        };
        let mut found = Vec::new();
        for kind in kinds {
            found.extend(self.object_of_kind(kind, reference).await);
        }
        // Several of ACK's services may have an object of this kind and name.
        if found.len() > 1 { Some(Object::unread(reference.clone())) } else { found.pop() }
    }

    async fn object_of_kind(&self, kind: &ObjectKind, reference: &Reference) -> Option<Object> {
        let what = format!("{}.{}", kind.plural, kind.group);
        let Ok(json) = self.get(&kind.path_of(&reference.version, &reference.id), &what).await
        else {
            return Some(Object::unread(reference.clone()));
        };
        let object = Object::new(json?)?;
        // A block is a list in one version and an object in the next, so paths need the right one.
        let Some(version) = object.manifest_version().filter(|it| *it != object.reference.version)
        else {
            return Some(object);
        };
        let converted = self.api.get(&kind.path_of(version, &reference.id), JSON).await;
        Some(converted.ok().and_then(Object::new).unwrap_or(object))
    }

    /// Adds the composites and claims above the objects, and the CRDs of their kinds.
    pub async fn complete(&self, snapshot: &mut Snapshot, objects: &[&Object]) {
        let mut parents: Vec<_> = objects.iter().filter_map(|object| object.parent()).collect();
        let mut asked = HashSet::new();
        for _ in 0..MAX_COMPOSITION_DEPTH {
            parents.retain(|parent| {
                snapshot.get(&parent.id).is_none() && asked.insert(parent.id.clone())
            });
            for (_, parent) in self.objects(std::mem::take(&mut parents)).await {
                parents.extend(parent.parent());
                snapshot.insert(parent);
            }
        }
        let ids = objects.iter().map(|object| &object.reference.id);
        let kinds =
            ids.filter(|id| !snapshot.has_crd(id)).filter_map(|id| self.discovery.kind_of(id));
        let names: BTreeSet<_> =
            kinds.map(|kind| format!("{}.{}", kind.plural, kind.group)).collect();
        let read = |name: String| async move {
            let path = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}");
            Vec::from_iter(self.get::<Crd>(&path, "customresourcedefinitions").await.ok().flatten())
        };
        let crds = stream::iter(names).map(read).buffer_unordered(REQUESTS_AT_ONCE).concat().await;
        snapshot.crds.extend(crds.into_iter().map(|crd| (crd.key(), crd)));
    }

    /// Returns `None` for what does not exist, and notes any other failure.
    async fn get<T: DeserializeOwned>(&self, path: &str, what: &str) -> Result<Option<T>, ()> {
        let problem = match self.api.get(path, JSON).await {
            Ok(found) => return Ok(Some(found)),
            Err(error) => match status_of(&error) {
                Some(404) => return Ok(None),
                Some(403) => format!("no permission to get {what}"),
                Some(status) => format!("cannot get {what}: the cluster answered {status}"),
                None => format!("cannot get {what}: {}", error.root_cause()),
            },
        };
        self.problems
            .lock()
            .insert(format!("{problem}, so the results may lack fields, patches or claims"));
        Err(())
    }
}

//! Finds the objects that loop, and the fields at fault, from what controllers show in Kubernetes.

mod activity;
mod cause;
mod changes;
mod cluster;
mod compare;
mod error_text;
mod field;
mod finding;
mod fixes;
mod logs;
mod patch;
mod redact;
mod schema;
mod snapshot;
mod wire;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, ensure};
use serde_json::Value;

pub(super) use self::activity::{Activity, EVENT_SELECTORS, Series};
pub(super) use self::cluster::Cluster;
pub use self::finding::Loop;
pub use self::logs::Logs;
pub(super) use self::snapshot::Snapshot;
use super::api::KubeApi;
use super::files;
use super::json::text;
use super::object::{ACK_GROUPS, Object, ObjectId};
use crate::model::{Key, Owner, Time};

pub(super) type Activities = HashMap<ObjectId, Activity>;

#[derive(Default)]
pub struct Scan {
    /// The loop with the most calls is first.
    pub loops: Vec<Loop>,
    /// What could not be read or was missing, in sentences for the user.
    pub notes: Vec<String>,
}

impl Scan {
    pub async fn of_cluster(
        kubeconfig: Option<&Path>,
        namespace: Option<&str>,
        logs: &Logs,
    ) -> anyhow::Result<Self> {
        let cluster = Cluster::new(KubeApi::connect(kubeconfig).await?).await?;
        let mut events = cluster.events(namespace).await?;
        let mut notes = Vec::new();
        // A claim's cluster-scoped resources have their Events in `default`.
        if namespace.is_some_and(|namespace| namespace != "default") {
            match cluster.events(Some("default")).await {
                Ok(more) => {
                    events.extend(more.into_iter().filter(|it| it.subject.id.namespace.is_none()))
                }
                Err(error) => {
                    notes.push(format!("{error:#}, so cluster-scoped objects were not scanned"))
                }
            }
        }
        let now = SystemTime::now().into();
        let events = events.into_iter().map(|series| series.read_at(now));
        let activities = by_object(events.chain(logs.series()));
        let mut snapshot = Snapshot::default();
        let busy = cluster.read_busy(&mut snapshot, activities).await;
        notes.extend(cluster.take_problems());
        Ok(Self::new(&snapshot, &busy, namespace, notes))
    }

    /// `-` stands for standard input.
    pub fn of_files(
        paths: &[PathBuf],
        namespace: Option<&str>,
        logs: &Logs,
    ) -> anyhow::Result<Self> {
        let mut saved = Saved::default();
        for path in paths {
            if path == "-" {
                let mut bytes = Vec::new();
                std::io::stdin().read_to_end(&mut bytes)?;
                saved.add(files::parse("standard input", &bytes)?)?;
            } else {
                files::read_each(path, |documents| saved.add(documents))?;
            }
        }
        let Saved { snapshot, events, event_count } = saved;
        let is_empty = event_count == 0 && snapshot.objects.is_empty() && snapshot.crds.is_empty();
        ensure!(
            paths.is_empty() || !is_empty,
            "the files hold no Kubernetes object; save them with `kubectl get managed,events -A -o yaml`"
        );
        let mut notes = Vec::new();
        if event_count == 0 && logs.is_empty() && !paths.is_empty() {
            notes.push("the files hold no Events, so only failing objects can be found; add `kubectl get events -A -o yaml`".into());
        }
        let logged = logs.series().map(|mut series| {
            let id = &series.subject.id;
            let is_meant = |it: &&ObjectId| {
                it.group.ends_with(ACK_GROUPS)
                    && (&it.kind, &it.namespace, &it.name) == (&id.kind, &id.namespace, &id.name)
            };
            if id.group == ACK_GROUPS
                && let [only] = snapshot.objects.keys().filter(is_meant).collect::<Vec<_>>()[..]
            {
                series.subject.id = only.clone();
            }
            series
        });
        let mut activities = by_object(events.into_values().chain(logged));
        for object in snapshot.objects.values().filter(|object| object.failure().is_some()) {
            activities.entry(object.reference.id.clone()).or_default();
        }
        let with_object = |(id, activity): (ObjectId, Activity)| {
            let unread = || Some(Object::unread(activity.best_reference()?.clone()));
            Some((snapshot.objects.get(&id).cloned().or_else(unread)?, activity))
        };
        let busy: Vec<_> = activities.into_iter().filter_map(with_object).collect();
        Ok(Self::new(&snapshot, &busy, namespace, notes))
    }

    fn new(
        snapshot: &Snapshot,
        busy: &[(Object, Activity)],
        namespace: Option<&str>,
        notes: Vec<String>,
    ) -> Self {
        // An id then follows from the object's name alone, and is the same in every scan.
        let key = Key::derive(b"");
        let found =
            busy.iter().filter_map(|(object, activity)| snapshot.find_loop(object, activity, &key));
        let is_wanted = |it: &Loop| {
            namespace.is_none_or(|namespace| is_in(it.finding.owner.as_ref(), namespace))
        };
        let mut loops: Vec<_> = found.filter(is_wanted).collect();
        loops.sort_by_cached_key(|it| (Reverse(it.calls), it.finding.resource.clone()));
        Self { loops, notes }
    }
}

/// Says whether an object, or a claim above it, is in the namespace.
fn is_in(owner: Option<&Owner>, namespace: &str) -> bool {
    owner.is_some_and(|it| {
        it.namespace.as_deref() == Some(namespace) || is_in(it.composite.as_deref(), namespace)
    })
}

pub(super) fn by_object(all: impl Iterator<Item = Series>) -> Activities {
    let mut activities = Activities::new();
    for series in all {
        activities.entry(series.subject.id.clone()).or_default().0.push(series);
    }
    activities
}

/// What the files hold.
#[derive(Default)]
struct Saved {
    snapshot: Snapshot,
    /// The key is the Event's own namespace and name, because two files may hold the same Event.
    events: HashMap<String, Series>,
    event_count: usize,
}

impl Saved {
    fn add(&mut self, documents: Vec<Value>) -> anyhow::Result<()> {
        let is_event = |document: &Value| document["kind"] == "Event" && document["spec"].is_null();
        // A file does not say when it was saved, but it was no earlier than its last Event.
        let times =
            documents.iter().filter(|it| is_event(it)).map(|it| activity::event_times(it).1);
        let as_of: Time = times.max().unwrap_or_default();
        for document in documents {
            if is_event(&document) {
                self.event_count += 1;
                let Some(series) = Series::of_event(&document) else { continue };
                let name = text(&document, "/metadata/name")
                    .map_or_else(|| self.event_count.to_string(), String::from);
                let key = format!("{:?}/{name}/{}", series.subject.id, document["reason"]);
                if self.events.get(&key).is_none_or(|known| known.count < series.count) {
                    self.events.insert(key, series.read_at(as_of));
                }
            } else if document["kind"] == "CustomResourceDefinition" {
                let crd: schema::Crd =
                    serde_json::from_value(document).context("a CRD is not valid")?;
                self.snapshot.crds.insert(crd.key(), crd);
            } else if let Some(object) = Object::new(document) {
                self.snapshot.insert(object);
            }
        }
        Ok(())
    }
}

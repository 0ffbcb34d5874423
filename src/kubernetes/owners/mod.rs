//! Joins each incident on the wire with its Kubernetes object, and raises an incident for each
//! object that loops unseen by the wire.

mod event_watch;
mod matching;
mod post;
mod unseen;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use self::event_watch::EventWatch;
use self::matching::{Identity, Wanted};
use self::post::Poster;
use super::PROVIDER;
use super::api::{JSON, KubeApi};
use super::discovery::ObjectKind;
use super::object::{Object, Reference, controller_of};
use super::scan::{Activities, Activity, Cluster, Snapshot};
use crate::gate::Gate;
use crate::model::{Cause, Controller, Finding, IncidentId, IncidentKind, Origin, Time};
use crate::report::{Incident, ObjectDiagnosis};

const TICK: Duration = Duration::from_secs(2);
/// The objects that loop are read again this often.
const REFRESH: Duration = Duration::from_secs(30);
/// A kind is listed at most this often, and only while an incident lacks an owner.
const LIST_TTL: Duration = Duration::from_secs(60);
/// The cluster's kinds and the CRDs are read again this often.
const KINDS_TTL: Duration = Duration::from_mins(5);
/// An incident that has lacked an owner for this long is tried only this often.
const RETRY_AFTER: Duration = Duration::from_mins(10);

struct Finder {
    gate: Arc<Gate>,
    poster: Option<Poster>,
    snapshot: Snapshot,
    /// The objects of the kinds that were listed, by the path of their collection.
    lists: HashMap<String, (Vec<Identity>, Time)>,
    joins: HashMap<IncidentId, Join>,
    scanned_at: Time,
}

/// What is known of one incident on the wire.
struct Join {
    owner: Option<Reference>,
    /// The wire's cause as it was when the two sides were last joined.
    cause: Cause,
    due: Time,
}

pub(super) async fn find(gate: Arc<Gate>, api: KubeApi, post_events: bool) {
    let events = EventWatch::default();
    let clock = gate.services.clock.clone();
    let (snapshot, lists, joins, scanned_at) = Default::default();
    let mut finder = Finder {
        gate,
        poster: post_events.then(Poster::default),
        snapshot,
        lists,
        joins,
        scanned_at,
    };
    let find = async {
        loop {
            let (cluster, loaded_at) = (Cluster::new(api.clone()).await, clock.now());
            let Ok(cluster) =
                cluster.inspect_err(|error| tracing::warn!("cannot look for owners: {error:#}"))
            else {
                tokio::time::sleep(REFRESH).await;
                continue;
            };
            finder.snapshot = Snapshot::default();
            while clock.now().since(loaded_at) < KINDS_TTL {
                tokio::time::sleep(TICK).await;
                finder.step(&cluster, &events, clock.now()).await;
            }
            cluster.take_problems().iter().for_each(|problem| tracing::warn!("{problem}"));
        }
    };
    tokio::join!(events.run(&api), find);
}

fn is_loop(kind: IncidentKind) -> bool {
    use IncidentKind::*;
    matches!(kind, NoopLoop | FailingLoop | VersionLoop | Fight)
}

fn names_manifest_field(diagnosis: &ObjectDiagnosis) -> bool {
    let Cause { field, suspects, .. } = &diagnosis.cause;
    field.is_some() && suspects.first().is_some_and(|it| it.origin == Origin::Manifest)
}

impl Finder {
    async fn step(&mut self, cluster: &Cluster, events: &EventWatch, now: Time) {
        let mut incidents = self.gate.services.reporter.incidents();
        incidents
            .retain(|it| it.finding.kind != IncidentKind::Storm && it.finding.provider != PROVIDER);
        let open: HashSet<_> = incidents.iter().map(|it| it.finding.id.clone()).collect();
        self.joins.retain(|id, _| open.contains(id));
        self.lists.retain(|_, (_, listed_at)| now.since(*listed_at) < LIST_TTL);
        incidents.retain(|incident| {
            let join = self.joins.get(&incident.finding.id);
            join.is_none_or(|it| {
                it.due <= now || (it.owner.is_some() && it.cause != incident.finding.cause)
            })
        });
        let is_scan_due = now.since(self.scanned_at) >= REFRESH;
        if incidents.is_empty() && !is_scan_due {
            return;
        }
        self.snapshot.forget_objects();
        let activities = events.activities(now);
        for incident in incidents {
            self.join(cluster, &incident, activities.as_ref(), now).await;
        }
        if let Some(activities) = activities.filter(|_| is_scan_due) {
            self.report_unseen(cluster, activities, now).await;
            self.scanned_at = now;
        }
    }

    async fn join(
        &mut self,
        cluster: &Cluster,
        incident: &Incident,
        activities: Option<&Activities>,
        now: Time,
    ) {
        let finding = &incident.finding;
        let mut owner = self.joins.remove(&finding.id).and_then(|join| join.owner);
        if owner.is_none() {
            owner = self.owner_of(cluster, finding, activities, now).await;
        }
        let object = cluster.objects(Vec::from_iter(owner)).await.pop().map(|(_, object)| object);
        let wait = match &object {
            Some(_) if is_loop(finding.kind) => REFRESH,
            None if now.since(incident.opened_at) < RETRY_AFTER => LIST_TTL,
            _ => RETRY_AFTER,
        };
        let owner = object.as_ref().map(|object| object.reference.clone());
        self.joins.insert(
            finding.id.clone(),
            Join { owner, cause: finding.cause.clone(), due: now + wait },
        );
        let Some(object) = object else { return };

        cluster.complete(&mut self.snapshot, &[&object]).await;
        let (services, no_activity) = (&self.gate.services, Activity::default());
        let activity =
            activities.and_then(|it| it.get(&object.reference.id)).unwrap_or(&no_activity);
        let mut diagnosis = is_loop(finding.kind)
            .then(|| self.snapshot.join(&object, activity, finding, &services.key));
        // A mended object shows no difference, but its incident should still say what was wrong.
        if !diagnosis.iter().any(names_manifest_field) {
            diagnosis = incident.from_object.clone().filter(names_manifest_field).or(diagnosis);
        }
        let cause = diagnosis.as_ref().map(|diagnosis| diagnosis.cause.clone());
        services.reporter.set_owner(
            &finding.id,
            self.snapshot.owner(&object),
            object.controller(),
            diagnosis,
        );
        if let Some(cause) = cause {
            self.post(cluster, &finding.id, &cause, &object, now).await;
        }
    }

    async fn owner_of(
        &mut self,
        cluster: &Cluster,
        finding: &Finding,
        activities: Option<&Activities>,
        now: Time,
    ) -> Option<Reference> {
        let wanted = Wanted::new(finding);
        let is_cloud_resource = |kind: &&ObjectKind| {
            kind.is_managed || controller_of(&kind.group) != Controller::Crossplane
        };
        let kinds =
            cluster.discovery.kinds().filter(is_cloud_resource).filter(|kind| wanted.may_be(kind));
        let paths: Vec<_> = kinds.map(|kind| kind.collection("", None)).collect();
        for path in &paths {
            if !self.lists.contains_key(path) {
                let identity = |json| Some(Identity::of(&Object::new(json)?));
                // A role that covers only some API groups is usual, so this is no warning.
                let listed = cluster.api.list(path, "", JSON, identity).await;
                let listed =
                    listed.inspect_err(|error| tracing::debug!("cannot list {path}: {error:#}"));
                self.lists.insert(path.clone(), (listed.unwrap_or_default(), now));
            }
        }
        let loops = |object: &Identity| {
            activities
                .and_then(|it| it.get(&object.reference.id))
                .is_some_and(Activity::is_repetitive)
        };
        let objects = paths.iter().flat_map(|path| &self.lists[path].0);
        let fits = objects.filter_map(|object| Some((wanted.fit(object, loops(object))?, object)));
        matching::best(fits.collect()).map(|object| object.reference.clone())
    }

    async fn post(
        &mut self,
        cluster: &Cluster,
        id: &IncidentId,
        cause: &Cause,
        object: &Object,
        now: Time,
    ) {
        if let Some(poster) = &mut self.poster {
            let subjects =
                [vec![object.reference.clone()], self.snapshot.ancestors(object)].concat();
            poster.post(&cluster.api, id, cause, &subjects, now).await;
        }
    }
}

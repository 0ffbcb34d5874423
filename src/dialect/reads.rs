//! What a read asks for, and so what its answer could show.

use std::sync::Arc;

use smol_str::SmolStr;

use super::Request;
use super::address::{self, Address};
use crate::catalog::{IdSegment, Operation, Resource, Service, Variables};
use crate::model::{
    Coverage, Digest, Key, Listing, Observation, ResourceId, Target, View, push_text,
};

/// Says whether a resource or a list's scope is watched.
pub type Watches<'a> = &'a (dyn Fn(&ResourceId) -> bool + Sync);

pub struct ReadRequest {
    pub(super) service: Arc<Service>,
    pub(super) operation: Arc<Operation>,
    /// From the route: these hold for every item.
    pub(super) routed: Variables,
    /// With the request's keys too, if it names just one resource.
    pub(super) variables: Variables,
    /// Its coverage starts at the root of the answer.
    pub(super) view: View,
    pub(super) named: Vec<Target>,
    pub(super) scopes: Vec<ListedScope>,
    /// Equal for two reads that make the same observation of the same answer.
    pub identity: Digest,
    continued: bool,
    filtered: bool,
}

pub(super) struct ListedScope {
    pub id: ResourceId,
    /// The guards need its members, so it is always watched.
    guarded: bool,
}

impl ReadRequest {
    /// With no `request`, the read was not decoded: it ends freshness and proves nothing.
    pub(super) fn new(
        key: &Key,
        service: Arc<Service>,
        operation: Arc<Operation>,
        routed: Variables,
        request: Option<Request>,
    ) -> Self {
        let decoded = request.and_then(|request| {
            Some((address::named_by(&operation, &request, &routed).ok()?, request))
        });
        let undecoded = decoded.is_none();
        let ((each, key_paths), mut request) =
            decoded.unwrap_or_else(|| ((vec![routed.clone()], Vec::new()), Request::default()));

        request.discard(service.noise.iter().chain(&operation.noise).chain(key_paths));
        let mut take_any = |paths: &[_]| {
            let taken = paths.iter().filter_map(|path| request.take(path));
            taken.filter(super::observe::is_set).count() > 0
        };
        let continued = operation.pages.as_ref().is_some_and(|pages| take_any(&pages.token));
        let filtered = take_any(&operation.filters);

        let version = request.version(key, &routed);
        let mut form = operation.revision.0.to_vec();
        push_text(&mut form, &operation.name);
        push_text(&mut form, &version);
        request.push_canonical(&mut form);
        request.discard(&operation.neutral);
        let coverage = match request.mask.take() {
            _ if undecoded || request.leftover().is_some() => Coverage::Only(Vec::new()),
            Some(mask) => Coverage::Only(mask),
            None => Coverage::Whole,
        };

        let mut read = ReadRequest {
            variables: if let [only] = &each[..] { only.clone() } else { routed.clone() },
            filtered: filtered || coverage != Coverage::Whole,
            view: View { id: key.digest(&form), version, coverage },
            identity: Digest::ABSENT,
            named: Vec::new(),
            scopes: Vec::new(),
            service: Arc::clone(&service),
            operation: Arc::clone(&operation),
            routed,
            continued,
        };
        for shows in &operation.shows {
            for variables in &each {
                read.expect(key, &service.resources[&shows.resource], variables.clone());
            }
        }
        read.identity = read.identify();
        read
    }

    fn expect(&mut self, key: &Key, resource: &Resource, mut variables: Variables) {
        let service = Arc::clone(&self.service);
        address::respell(key, &service, resource, &mut variables);
        match address::locate(&service, resource, &variables) {
            Address::Exact(target) => {
                if let Some(IdSegment::Path(_)) = resource.id.0.last() {
                    self.scopes
                        .push(ListedScope { id: address::members_of(&target.id), guarded: false });
                }
                self.named.push(target);
            }
            Address::Partial { scope, .. } => {
                self.scopes.push(ListedScope { id: scope, guarded: resource.is_always_watched() })
            }
        }
        for child in &resource.children {
            self.expect(key, &service.resources[&child.resource], variables.clone());
        }
    }

    /// The first resource that it names, else the scope that it lists.
    pub fn subject(&self) -> Option<&ResourceId> {
        self.named.first().map(|target| &target.id).or(self.scopes.first().map(|scope| &scope.id))
    }

    /// Where its answer lists the items that hold something for the guards, if it may show any.
    /// The path is empty if the answer is one item.
    pub fn guarded_items(&self) -> Option<&[SmolStr]> {
        let paths = self.operation.shows.iter().map(|shows| shows.each.as_ref());
        let shortest =
            paths.map(|each| each.map_or(&[][..], |it| it.steps())).min_by_key(|it| it.len());
        shortest.filter(|_| self.is_watched(&|_| false))
    }

    /// Whether its answer is worth inspecting.
    pub fn is_watched(&self, watches: Watches<'_>) -> bool {
        self.watched_named(watches).next().is_some()
            || self.watched_scopes(watches).next().is_some()
    }

    /// The observation of an answer that showed nothing.
    pub fn missed(&self, gone: bool, watches: Watches<'_>) -> Observation {
        Observation {
            shown: Vec::new(),
            missed: self.watched_named(watches).cloned().collect(),
            gone,
            listings: self.listings(false, true, watches),
        }
    }

    pub(super) fn listings(
        &self,
        finished: bool,
        incomplete: bool,
        watches: Watches<'_>,
    ) -> Vec<Listing> {
        let (continued, filtered) = (self.continued, self.filtered || incomplete);
        let listing = |scope: &ListedScope| Listing {
            scope: scope.id.clone(),
            continued,
            finished,
            filtered,
        };
        self.watched_scopes(watches).map(listing).collect()
    }

    pub(super) fn watched_named(&self, watches: Watches<'_>) -> impl Iterator<Item = &Target> {
        self.named.iter().filter(move |target| target.always_watched || watches(&target.id))
    }

    fn watched_scopes(&self, watches: Watches<'_>) -> impl Iterator<Item = &ListedScope> {
        self.scopes.iter().filter(move |scope| scope.guarded || watches(&scope.id))
    }

    fn identify(&self) -> Digest {
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        hasher.update(&self.view.id.0);
        hasher.update(&[self.continued.into(), self.filtered.into()]);
        let scopes = self.scopes.iter().map(|scope| &scope.id);
        for id in self.named.iter().map(|target| &target.id).chain(scopes) {
            hasher.update(id.as_str().as_bytes());
            hasher.update(&[0]);
        }
        Digest(hasher.digest128().to_le_bytes())
    }
}

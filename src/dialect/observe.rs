//! Finds the states of the watched resources in a read's answer.

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3Default;

use super::address::{self, Address};
use super::reads::{ReadRequest, Watches};
use super::state::{narrow, read_state};
use crate::catalog::{Resource, Shows, Variables};
use crate::codec::xml::{self, Collections};
use crate::codec::{DecodeError, Document, Part, Result, json};
use crate::model::{
    BoundedCache, Coverage, Key, Observation, ObservedResource, ResourceId, State, Target, View,
};

/// An answer as it was understood.
#[derive(Default)]
pub struct InspectedAnswer {
    pub observation: Observation,
    /// Bodies that a made-up answer may need.
    pub kept: Vec<(ResourceId, Arc<KeptState>)>,
    /// The resources that were skipped as unwatched. Once one is watched, this result is stale.
    pub skipped: Vec<ResourceId>,
    states_weight: usize,
}

impl InspectedAnswer {
    /// The bytes that it holds, roughly.
    pub fn weight(&self) -> usize {
        let kept = self.kept.iter().map(|(_, state)| state.text.len());
        let skipped = self.skipped.iter().map(|id| 32 + id.as_str().len());
        512 + self.states_weight + kept.chain(skipped).sum::<usize>()
    }
}

/// One resource as a read sent it.
pub struct KeptState {
    /// JSON, or the content of an XML element.
    pub text: Bytes,
    /// The concurrency token from beside the resource.
    pub token: Option<Value>,
}

impl KeptState {
    pub(super) fn parse(&self, collections: Collections<'_>) -> Option<Value> {
        match self.text.trim_ascii_start().starts_with(b"<") {
            true => xml::parse(&self.text, collections).map(Value::from).ok(),
            false => json::parse(&self.text).ok(),
        }
    }
}

/// States by a hash of their bytes, so that one changed item does not cost a whole list's parsing.
pub type StateCache = BoundedCache<u128, CachedState>;

/// With their weight, which takes a walk of the tree to find.
type CachedState = (Arc<Target>, Arc<State>, usize);

/// The bytes of a target and of a state's facts, roughly.
const BESIDE_A_TREE: usize = 1536;
/// A token usually has an output beside it, with its path.
const BYTES_PER_TOKEN: usize = 96;

pub struct Inspector<'a> {
    pub key: &'a Key,
    pub cache: &'a StateCache,
    pub watches: Watches<'a>,
    pub team_tags: &'a [smol_str::SmolStr],
}

struct Inspection<'a> {
    inspector: &'a Inspector<'a>,
    read: &'a ReadRequest,
    document: &'a Document<'a>,
    /// Concurrency tokens from beside the states.
    tokens: Vec<Value>,
    found: InspectedAnswer,
    /// An item did not say which resource it is.
    unnamed: bool,
}

impl Inspector<'_> {
    pub fn inspect(
        &self,
        read: &ReadRequest,
        document: &Document<'_>,
        etag: Option<&str>,
    ) -> Result<InspectedAnswer> {
        let root = document.root();
        let found = InspectedAnswer::default();
        let mut inspection = Inspection {
            inspector: self,
            read,
            document,
            tokens: Vec::new(),
            found,
            unnamed: false,
        };
        for shows in &read.operation.shows {
            inspection.tokens.clear();
            if let Some(path) = &shows.token {
                inspection.tokens.push(root.at(path.steps())?.parse()?.into_owned());
            }
            inspection.tokens.extend(etag.filter(|_| shows.each.is_none()).map(Value::from));
            inspection.shows(shows, root, &read.variables, &read.view.coverage)?;
        }

        let mut finished = true;
        for path in read.operation.pages.iter().flat_map(|pages| &pages.next) {
            if path.steps().last().is_some_and(|name| root.may_hold(name)) {
                finished &= !is_set(&*root.at(path.steps())?.parse()?);
            }
        }
        let Inspection { mut found, unnamed, .. } = inspection;
        let observation = &mut found.observation;
        let mut times_shown = HashMap::<ResourceId, usize>::default();
        for observed in &observation.shown {
            *times_shown.entry(observed.target.id.clone()).or_default() += 1;
        }
        // Two items with one id mean that the id does not tell them apart.
        let ambiguous = observation.shown.extract_if(.., |one| times_shown[&one.target.id] > 1);
        observation.missed =
            ambiguous.map(|observed| Arc::unwrap_or_clone(observed.target)).collect();
        let incomplete = unnamed || !observation.missed.is_empty();
        let absent =
            read.watched_named(self.watches).filter(|target| !times_shown.contains_key(&target.id));
        observation.missed.extend(absent.cloned());
        observation.listings = read.listings(finished, incomplete, self.watches);
        let unlisted = read
            .scopes
            .iter()
            .filter(|scope| !observation.listings.iter().any(|l| l.scope == scope.id));
        let unwatched = read
            .named
            .iter()
            .filter(|target| !target.always_watched && !(self.watches)(&target.id));
        found.skipped.extend(
            unlisted.map(|scope| &scope.id).chain(unwatched.map(|target| &target.id)).cloned(),
        );
        Ok(found)
    }
}

impl Inspection<'_> {
    fn shows(
        &mut self,
        shows: &Shows,
        holder: Part<'_>,
        variables: &Variables,
        coverage: &Coverage,
    ) -> Result<()> {
        let resource = &self.read.service.resources[&shows.resource];
        let path = shows.each.as_ref().unwrap_or(&shows.at);
        let coverage = narrow(coverage, path, shows.only.as_deref());
        match &shows.each {
            Some(each) => holder.each(each.steps(), &mut |item| {
                self.item(resource, shows, item, variables, &coverage)
            }),
            None => self.item(resource, shows, holder.at(path.steps())?, variables, &coverage),
        }
    }

    fn item(
        &mut self,
        resource: &Resource,
        shows: &Shows,
        item: Part<'_>,
        given: &Variables,
        coverage: &Coverage,
    ) -> Result<()> {
        let service = &self.read.service;
        let mut variables = given.clone();
        for (name, path) in shows.keys_of(resource) {
            // An item of a list names itself, whatever the request asked for.
            let trusted = if shows.each.is_some() { &self.read.routed } else { given };
            if address::lookup(trusted, name).is_none()
                && let Some(text) = address::key_text(&*item.at(path.steps())?.parse()?)
            {
                address::bind(&mut variables, name, text);
            }
        }
        address::respell(self.inspector.key, service, resource, &mut variables);
        match address::id_of(service, resource, &variables) {
            None => self.unnamed = true,
            Some(id) if !resource.is_always_watched() && !(self.inspector.watches)(&id) => {
                self.found.skipped.push(id)
            }
            Some(id) => self.read_item(&id, resource, shows, item, &variables, coverage)?,
        }
        let tokens = std::mem::take(&mut self.tokens);
        resource
            .children
            .iter()
            .try_for_each(|child| self.shows(child, item, &variables, coverage))?;
        self.tokens = tokens;
        Ok(())
    }

    fn hash(&self, id: &ResourceId, bytes: &[u8]) -> u128 {
        let mut hasher = Xxh3Default::new();
        hasher.update(&self.read.view.id.0);
        hasher.update(id.as_str().as_bytes());
        self.tokens.iter().for_each(|token| hasher.update(token.to_string().as_bytes()));
        hasher.update(bytes);
        hasher.digest128()
    }

    fn read_item(
        &mut self,
        id: &ResourceId,
        resource: &Resource,
        shows: &Shows,
        item: Part<'_>,
        variables: &Variables,
        coverage: &Coverage,
    ) -> Result<()> {
        let bytes = self.document.bytes_of(item)?;
        if *bytes == *b"null" {
            return Ok(());
        }
        let build = || {
            let Address::Exact(target) = address::locate(&self.read.service, resource, variables)
            else {
                return Err(DecodeError::UnexpectedShape);
            };
            let key = self.inspector.key;
            let id = key.digest_parts(&[&self.read.view.id.0, &resource.revision.0]);
            let view =
                View { id, version: self.read.view.version.clone(), coverage: coverage.clone() };
            let value = self.document.item(item)?;
            let tags = self.inspector.team_tags;
            let state = read_state(key, resource, variables, view, &value, &self.tokens, tags);
            let weight = BESIDE_A_TREE + state.tree.weight() + BYTES_PER_TOKEN * state.tokens.len();
            Ok((Arc::new(target), Arc::new(state), weight))
        };
        // An item that is the whole answer needs no cache entry, because the answer has one.
        let is_answer = matches!(item, Part::Json(_)) && shows.each.is_none() && shows.at.is_root();
        let (cache, hash) = (self.inspector.cache, (!is_answer).then(|| self.hash(id, &bytes)));
        let remember = |seen: &CachedState| {
            hash.into_iter().for_each(|it| cache.insert(it, seen.clone(), seen.2))
        };
        let (target, state, weight) =
            hash.and_then(|hash| cache.get(&hash)).map_or_else(|| build().inspect(remember), Ok)?;
        self.found.states_weight += weight;
        if resource.keep && *coverage == Coverage::Whole {
            let kept = KeptState {
                text: Bytes::copy_from_slice(&bytes),
                token: self.tokens.first().cloned(),
            };
            self.found.kept.push((target.id.clone(), Arc::new(kept)));
        }
        let in_scope = |list: &&ResourceId| self.read.scopes.iter().any(|scope| scope.id == **list);
        let listed_in = target.lists.iter().find(in_scope).cloned();
        self.found.observation.shown.push(ObservedResource { target, state, listed_in });
        Ok(())
    }
}

/// Whether a flag, a token or a list says anything. XML has its booleans as text.
pub(super) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty() && text != "false",
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => members.values().any(|member| !member.is_null()),
    }
}

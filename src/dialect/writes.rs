//! Splits a parsed write into one intent for each resource.

use std::sync::LazyLock;

use serde_json::Value;
use smol_str::SmolStr;

use super::address::{self, Address, MOST_TARGETS};
use super::assignments::Assignments;
use super::state::{MOST_TOKENS, distinct};
use super::{Request, renewal};
use crate::catalog::{ANY_RESOURCE, Operation, Resource, Service, Variables, derive_facts};
use crate::codec::DecodeError::{Ambiguous, TooLarge, TooManyTargets, UnexpectedShape};
use crate::codec::{LARGEST_BODY, Result};
use crate::model::{
    Digest, Facts, Hazard, Intent, Key, Kind, Obstacle, Reach, Reader, Shape, Target, Write,
    push_text,
};

/// One operation of one service, as the catalog has it.
pub(super) struct WriteEntry<'a> {
    pub key: &'a Key,
    pub service: &'a Service,
    pub operation: &'a Operation,
    pub variables: &'a Variables,
    pub path: &'a str,
    /// The digest of the request's host, account and headers.
    pub head: Digest,
    pub version: SmolStr,
}

/// A write of which only the target is known. It may change anything there.
pub(super) fn opaque(target: Target, fingerprint: Digest, hazard: Hazard) -> Write {
    let intent = Intent {
        target,
        fingerprint,
        sets: Vec::new(),
        mentions: Vec::new(),
        implied: Vec::new(),
        shape: Default::default(),
        name: None,
        obstacle: Some(hazard.into()),
        reach: Reach::Everything,
        links: Vec::new(),
        alternate_names: Vec::new(),
        tokens: Vec::new(),
        version: Default::default(),
        revision: None,
        renews: false,
        rolls: false,
        rolling: Vec::new(),
        facts: Facts::new(),
    };
    Write { fingerprint, intents: vec![intent] }
}

impl WriteEntry<'_> {
    pub fn decode(&self, mut request: Request) -> Result<Write> {
        request.discard(self.service.noise.iter().chain(&self.operation.noise));
        let intents = match &self.operation.each {
            None => self.intents(request)?,
            Some(each) => self.batch(request.take(each).ok_or(UnexpectedShape)?, &request)?,
        };
        let fingerprint = match &intents[..] {
            [] => return Err(UnexpectedShape),
            [only] => only.fingerprint,
            members => {
                let mut members: Vec<_> = members.iter().collect();
                // Order matters only between members that share a target, and this sort keeps it.
                members.sort_by_key(|member| &member.target.id);
                self.key.digest(
                    &members.iter().flat_map(|member| member.fingerprint.0).collect::<Vec<_>>(),
                )
            }
        };
        Ok(Write { fingerprint, intents })
    }

    /// What the route alone tells of a write that could not be decoded.
    pub fn undecoded(&self, fingerprint: Digest) -> Write {
        let (target, _) = self.target(&mut self.variables.clone());
        let mut write = opaque(target, fingerprint, Hazard::Undecoded);
        write.intents[0].rolls = self.operation.rolls;
        write.intents[0].facts = derive_facts(&self.operation.facts, |_| None);
        // A fallback stands for a field that was left out, and nobody knows whether it was.
        write.intents[0].facts.retain(|name, _| self.operation.facts[name].path().is_none());
        write
    }

    fn resource(&self) -> Option<&Resource> {
        self.service.resources.get(self.operation.resource.as_ref()?).map(|resource| &**resource)
    }

    /// Also says whether it is the very resource that the entry describes.
    fn target(&self, variables: &mut Variables) -> (Target, bool) {
        let Some(resource) = self.resource() else {
            return (
                Target::whole_service(address::root(self.service, variables).as_str().into()),
                false,
            );
        };
        address::respell(self.key, self.service, resource, variables);
        match address::locate(self.service, resource, variables) {
            Address::Exact(target) => (target, true),
            Address::Partial { nearest, .. } => (nearest, false),
        }
    }

    fn batch(&self, members: Value, shared: &Request) -> Result<Vec<Intent>> {
        let Value::Array(members) = members else { return Err(UnexpectedShape) };
        let mut shared_bytes = Vec::new();
        shared.push_canonical(&mut shared_bytes);
        TooLarge.unless(members.len() * shared_bytes.len() <= LARGEST_BODY)?;
        let mut intents = Vec::new();
        for member in members {
            let Value::Object(member) = member else { return Err(UnexpectedShape) };
            let mut request = shared.clone();
            let body = request.body.as_object_mut().ok_or(UnexpectedShape)?;
            for (name, value) in member {
                Ambiguous.unless(body.insert(name, value).is_none())?;
            }
            request.discard(&self.operation.noise);
            intents.extend(self.intents(request)?);
            TooManyTargets.unless(intents.len() <= MOST_TARGETS)?;
        }
        Ok(intents)
    }

    fn intents(&self, mut request: Request) -> Result<Vec<Intent>> {
        static UNKNOWN: LazyLock<Resource> = LazyLock::new(Resource::default);
        let (operation, resource) = (self.operation, self.resource().unwrap_or(&UNKNOWN));
        let (mut named, key_paths) = address::named_by(operation, &request, self.variables)?;
        let as_sent: Vec<_> = named.iter().map(|variables| self.identity(variables)).collect();
        let targets: Vec<_> = named.iter_mut().map(|variables| self.target(variables)).collect();

        let mut found = Assignments::new(resource, Reader::new(self.key, &named[0]));
        let facts = derive_facts(&operation.facts, |path| request.get(path));
        let sets_nothing = operation.sets.is_empty() || targets.iter().any(|(_, exact)| !exact);
        let mentions = if sets_nothing { request.mentions() } else { Vec::new() };
        let name = operation.named_by.as_ref().and_then(|at| address::key_text(request.get(at)?));
        let unmet = operation.require.iter().find(|(path, value)| request.get(path) != Some(value));
        for path in &operation.tokens {
            request.take(path).iter().for_each(|token| found.reader.token(token));
        }
        if resource.name == ANY_RESOURCE {
            let is_described = |path: &_| resource.fields.describes(path);
            let lifetime = renewal::find_lifetime(self.path, &request, &is_described);
            lifetime.iter().for_each(|path| found.block(Hazard::SideEffect, path));
        }
        self.find_marked_hazards(&request, &mut found);
        found.take_from(&mut request, operation);
        request.discard(key_paths);
        request.push_canonical(&mut found.form);
        request.discard(
            operation
                .neutral
                .iter()
                .chain(operation.require.keys())
                .chain(operation.hazards.keys()),
        );
        if let Some(leftover) = request.leftover() {
            let guessed = Hazard::find(Shape::unknown().root(), "", &request.body);
            guessed.into_iter().for_each(|(hazard, field)| found.block(hazard, &field));
            found.block(Hazard::UnknownField, &leftover);
        }
        if let Some((path, _)) = unmet {
            // Its values may name what it deletes, not what it sets.
            found.sets.clear();
            found
                .obstacles
                .insert(0, Obstacle { hazard: Hazard::NotDeclarative, field: Some(path.clone()) });
        }
        TooLarge.unless(targets.len() * found.form.len() <= LARGEST_BODY)?;

        // One more than a state can have is enough to tell that no state has them all.
        found.reader.tokens = distinct(std::mem::take(&mut found.reader.tokens), MOST_TOKENS + 1);

        let intent = |(((target, exact), variables), as_sent): (_, Vec<u8>)| Intent {
            fingerprint: self.key.digest_parts(&[&resource.revision.0, &as_sent, &found.form]),
            facts: facts.clone(),
            mentions: mentions.clone(),
            implied: request.implied.clone(),
            name: name.clone(),
            ..self.intent(target, exact, variables, resource, &found)
        };
        Ok(targets.into_iter().zip(&named).zip(as_sent).map(intent).collect())
    }

    /// The part of a fingerprint that says where the write goes, spelled as it was sent.
    fn identity(&self, variables: &Variables) -> Vec<u8> {
        let mut identity = [self.operation.revision.0, self.head.0].concat();
        push_text(&mut identity, &self.operation.name);
        push_text(&mut identity, &self.version);
        let mut sorted: Vec<_> = variables.iter().collect();
        sorted.sort_unstable();
        for (name, value) in sorted {
            push_text(&mut identity, name);
            push_text(&mut identity, value);
        }
        identity
    }

    fn find_marked_hazards(&self, request: &Request, found: &mut Assignments<'_>) {
        for (path, &hazard) in &self.operation.hazards {
            if request.get(path).is_some_and(|value| hazard.is_raised_by(value)) {
                found.block(hazard, path);
            }
        }
    }

    fn intent(
        &self,
        target: Target,
        exact: bool,
        variables: &Variables,
        resource: &Resource,
        found: &Assignments<'_>,
    ) -> Intent {
        let operation = self.operation;
        let renews = operation.renews || renewal::is_renewing_operation(&operation.name);
        let never = operation.never.or(renews.then_some(Hazard::SideEffect));
        let of_the_operation =
            if operation.kind != Kind::Update || !exact || operation.sets.is_empty() {
                Some(never.unwrap_or(Hazard::NotDeclarative))
            } else {
                never.or(operation.revises.as_ref().map(|_| Hazard::SideEffect))
            };
        let empty = found.sets.is_empty().then_some(Hazard::SetsNothing);
        let obstacles = || {
            // A secret is the most telling reason, as it names the field behind the loop.
            let secrets = found.obstacles.iter().filter(|found| found.hazard == Hazard::Secret);
            let rest = found.obstacles.iter().cloned().chain(empty.map(Obstacle::from));
            secrets.cloned().chain(of_the_operation.map(Obstacle::from)).chain(rest)
        };
        let is_lifetime = |obstacle: &Obstacle| {
            let name = obstacle.field.as_ref().and_then(|field| field.steps().last());
            name.is_some_and(|name| renewal::is_lifetime(name))
        };
        let wide = obstacles().any(|found| found.hazard.is_wide());

        Intent {
            target,
            fingerprint: Digest::ABSENT,
            // They describe another resource than an ancestor that stands in as the target.
            sets: if exact { found.sets.clone() } else { Vec::new() },
            mentions: Vec::new(),
            implied: Vec::new(),
            shape: resource.fields.clone(),
            name: None,
            obstacle: obstacles().next(),
            reach: if wide { Reach::Everything } else { found.reach },
            links: operation
                .links
                .iter()
                .filter_map(|link| address::link(link, variables))
                .collect(),
            alternate_names: Vec::new(),
            tokens: found.reader.tokens.clone(),
            version: self.version.clone(),
            revision: operation.revises.clone(),
            renews: renews || found.obstacles.iter().any(is_lifetime),
            rolls: !found.rolling.is_empty() || operation.rolls,
            rolling: found.rolling.clone(),
            facts: Facts::new(),
        }
    }
}

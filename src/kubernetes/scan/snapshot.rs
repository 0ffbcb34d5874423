//! The objects and CRDs that a scan has read, from a cluster or from files.

use std::collections::HashMap;

use smol_str::SmolStr;

use super::schema::{Crd, Schema};
use crate::kubernetes::object::{Object, ObjectId, Reference};
use crate::model::Owner;

pub(super) const MAX_COMPOSITION_DEPTH: usize = 8;

#[derive(Default)]
pub(in crate::kubernetes) struct Snapshot {
    pub(super) objects: HashMap<ObjectId, Object>,
    /// The key is the group and the kind in lower case.
    pub(super) crds: HashMap<(SmolStr, SmolStr), Crd>,
}

impl Snapshot {
    pub fn insert(&mut self, object: Object) {
        self.objects.insert(object.reference.id.clone(), object);
    }

    /// A namespaced object's owner reference does not say whether the owner has a namespace.
    pub fn get(&self, id: &ObjectId) -> Option<&Object> {
        self.objects
            .get(id)
            .or_else(|| self.objects.get(&ObjectId { namespace: None, ..id.clone() }))
    }

    /// Keeps the CRDs, which rarely change.
    pub fn forget_objects(&mut self) {
        self.objects.clear();
    }

    pub(super) fn has_crd(&self, id: &ObjectId) -> bool {
        self.crds.contains_key(&(id.group.clone(), id.kind.clone()))
    }

    pub(super) fn schema(&self, object: &Object) -> Option<&Schema> {
        let Reference { id, version, .. } = &object.reference;
        self.crds.get(&(id.group.clone(), id.kind.clone()))?.schema(version)
    }

    /// Returns the composites above an object, innermost first, and then the claim.
    pub fn ancestors(&self, object: &Object) -> Vec<Reference> {
        let (mut ancestors, mut next) = (Vec::new(), object.parent());
        while let Some(reference) = next.filter(|_| ancestors.len() < MAX_COMPOSITION_DEPTH) {
            let parent = self.get(&reference.id);
            next = parent.and_then(Object::parent);
            ancestors.push(parent.map_or(reference, |parent| parent.reference.clone()));
        }
        let is_claim = |it: &Reference, claim: &Reference| {
            (&it.id.namespace, &it.id.name) == (&claim.id.namespace, &claim.id.name)
        };
        let claim =
            object.labelled_claim().filter(|claim| !ancestors.iter().any(|it| is_claim(it, claim)));
        ancestors.extend(claim);
        ancestors
    }

    pub fn owner(&self, object: &Object) -> Owner {
        let nest = |composite, reference: &Reference| {
            Some(Box::new(Owner { composite, ..reference.owner() }))
        };
        Owner {
            composite: self.ancestors(object).iter().rev().fold(None, nest),
            ..object.reference.owner()
        }
    }
}

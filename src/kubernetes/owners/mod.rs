//! Finds the Crossplane managed resource behind an incident, and the composites above it.

mod inventory;
mod matching;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use self::inventory::{Inventory, Managed};
use super::PROVIDER;
use super::api::{JSON, KubeApi};
use super::json::{at, items, text};
use crate::gate::Gate;
use crate::model::{Finding, IncidentId, IncidentKind, Owner, Time};

const TICK: Duration = Duration::from_secs(2);
/// The cluster is listed at most this often, and only while an incident lacks an owner.
const INVENTORY_TTL: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_mins(10);
/// A name that more objects share than this identifies nothing.
const MAX_CANDIDATES: usize = 32;
const MAX_COMPOSITION_DEPTH: usize = 8;

pub(super) async fn find(gate: Arc<Gate>, api: KubeApi) {
    let (reporter, clock) = (&gate.services.reporter, &gate.services.clock);
    // When to look again. `None` once the owner is found.
    let mut next_try = HashMap::<IncidentId, Option<Time>>::new();
    let mut inventory = (Inventory::default(), Time::default());
    loop {
        tokio::time::sleep(TICK).await;
        let mut earlier = std::mem::take(&mut next_try);
        for incident in reporter.incidents() {
            let (finding, now) = (&incident.finding, clock.now());
            if finding.kind == IncidentKind::Storm || finding.provider == PROVIDER {
                continue;
            }
            let mut due = earlier.remove(&finding.id).unwrap_or(Some(now));
            if due.is_some_and(|due| due <= now) {
                if now.since(inventory.1) > INVENTORY_TTL {
                    inventory = (Inventory::load(&api).await, now);
                }
                let owner = owner_of(&api, &inventory.0, finding).await;
                let is_outdated = inventory.1 < incident.opened_at;
                let wait = if is_outdated { INVENTORY_TTL } else { RETRY_AFTER };
                due = owner.is_none().then_some(now + wait);
                owner.into_iter().for_each(|owner| reporter.set_owner(&finding.id, owner));
            }
            next_try.insert(finding.id.clone(), due);
        }
    }
}

async fn owner_of(api: &KubeApi, inventory: &Inventory, finding: &Finding) -> Option<Owner> {
    let tagged = finding.owner.iter().flat_map(|owner| inventory.tagged_as(owner));
    let mut candidates: Vec<_> = tagged.collect();
    if candidates.is_empty() {
        candidates = matching::best(inventory, finding);
    }
    if candidates.len() > MAX_CANDIDATES {
        return None;
    }
    let mut fits = Vec::new();
    for Managed { kind, namespace, name, .. } in candidates {
        let object = api.get(&kind.path_of(namespace.as_deref(), name), JSON).await.ok()?;
        let fit = matching::fit(at(&object, "/spec/forProvider"), &finding.resource);
        fits.extend(fit.map(|fit| (fit, object)));
    }
    fits.sort_by_key(|(fit, _)| *fit);
    let (best, object) = fits.pop()?;
    // Naming no owner is better than naming the wrong one.
    if fits.last().is_some_and(|(second, _)| *second == best) {
        return None;
    }
    Some(with_composites(api, inventory, object).await)
}

async fn with_composites(api: &KubeApi, inventory: &Inventory, mut object: Value) -> Owner {
    let namespace = text(&object, "/metadata/namespace").map(String::from);
    let mut owner = named(&object["kind"], at(&object, "/metadata/name"), namespace.clone());
    let mut above = Vec::new();
    while above.len() < MAX_COMPOSITION_DEPTH {
        let mut references = items(&object, "/metadata/ownerReferences");
        let Some(parent) = references.find(|it| it["controller"] == true) else {
            let claim = at(&object, "/spec/claimRef");
            let namespace = text(claim, "/namespace").map(String::from);
            above.extend(
                claim.is_object().then(|| named(&claim["kind"], &claim["name"], namespace)),
            );
            break;
        };
        let kind = inventory.kind_of(parent);
        let namespace = namespace.clone().filter(|_| kind.is_none_or(|kind| kind.namespaced));
        let composite = named(&parent["kind"], &parent["name"], namespace);
        let path = kind.map(|kind| kind.path_of(composite.namespace.as_deref(), &composite.name));
        above.push(composite);
        // The reference has named it, even if it may not be read.
        let Some(path) = path else { break };
        let Ok(parent) = api.get(&path, JSON).await else { break };
        object = parent;
    }
    let nest = |composite, owner| Some(Box::new(Owner { composite, ..owner }));
    owner.composite = above.into_iter().rev().fold(None, nest);
    owner
}

fn named(kind: &Value, name: &Value, namespace: Option<String>) -> Owner {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Owner { kind: text(kind), name: text(name), namespace, composite: None }
}

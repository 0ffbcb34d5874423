//! Which of the objects that share an external name is the one behind a resource's id.

use serde_json::Value;

use super::inventory::{Inventory, Managed};
use crate::model::Finding;

/// Crossplane's API groups name their cloud.
const CLOUDS: [&str; 3] = ["aws", "azure", "gcp"];
/// Settings that name an ancestor, which must then be in the id.
const PARENTS: [&str; 3] = ["cluster", "clusterName", "resourceGroupName"];

/// Of a path, a URL or an ARN.
pub(super) fn last_part(name: &str) -> &str {
    name.rsplit(['/', ':']).next().unwrap_or(name)
}

pub(super) fn letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// The objects with the resource's name whose kind and group agree best with its id.
pub(super) fn best<'i>(inventory: &'i Inventory, finding: &Finding) -> Vec<&'i Managed> {
    let id = finding.resource.to_ascii_lowercase();
    let segments: Vec<_> = id.split('/').collect();
    let mut scored = Vec::new();
    // State with a read of its own, such as `queue/jobs/tags`, has one more segment.
    for (from_end, pair) in segments.windows(2).rev().take(2).enumerate() {
        let (collection, name) = (letters(pair[0]), last_part(pair[1]));
        for object in inventory.externally_named(name) {
            let labels = || object.kind.group.split('.');
            let of_another_cloud =
                labels().any(|it| CLOUDS.contains(&it) && it != finding.provider);
            let kind = letters(&object.kind.name);
            // The last letter may differ in the plural, as in `policies`.
            let same_kind = collection.contains(&kind[..kind.len().saturating_sub(1)]);
            let same_service = labels().next().is_some_and(|service| id.contains(service));
            if !of_another_cloud && (same_kind || (same_service && from_end == 0)) {
                scored.push(((from_end == 0, same_kind, same_service), object));
            }
        }
    }
    let top = scored.iter().map(|(score, _)| *score).max();
    scored.into_iter().filter(|(score, _)| Some(*score) == top).map(|(_, it)| it).collect()
}

/// How many of an object's settings the id bears out. `None` if it is in another parent.
pub(super) fn fit(for_provider: &Value, id: &str) -> Option<usize> {
    let mut fit = 0;
    for (name, value) in for_provider.as_object().into_iter().flatten() {
        let Some(value) = value.as_str().map(last_part) else { continue };
        if id.split('/').any(|segment| segment.eq_ignore_ascii_case(value)) {
            fit += 1;
        } else if PARENTS.contains(&name.as_str()) {
            return None;
        }
    }
    Some(fit)
}

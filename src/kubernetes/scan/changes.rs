//! Finds the fields that a controller has named in a log or an error, in the manifest's own paths.

use serde_json::Value;
use smol_str::SmolStr;

use super::compare::{Difference, Weight};
use super::field::{Field, is_zero};
use super::logs::Change;
use super::schema::Declared;

/// Terraform's providers derive these from the tags and labels.
const DERIVED: [&str; 4] =
    ["tags_all", "effective_labels", "terraform_labels", "effective_annotations"];
/// Terraform names an item of a set by a hash, which is far above any position in a list.
const SMALLEST_HASH: u64 = 1000;

/// Returns one difference for each thing that a controller's diff is really about.
/// `compared` are the differences that the object itself shows.
pub(super) fn from_changes<'o>(
    root: &Field<'o>,
    compared: &[Difference<'o>],
    status_repeats_spec: bool,
    changes: Vec<Change>,
) -> Vec<Difference<'o>> {
    let mut found = Vec::<Difference<'o>>::new();
    for change in essential(changes) {
        let difference = locate(root, compared, status_repeats_spec, change);
        if found.iter().all(|other| other.label() != difference.label()) {
            found.push(difference);
        }
    }
    let is_seen =
        |it: &Difference<'_>| compared.iter().any(|other| other.field.path == it.field.path);
    found.sort_by_key(|difference| std::cmp::Reverse((difference.weight, is_seen(difference))));
    found
}

/// Drops the entries that only follow from others, and folds a block that comes or goes as a whole.
fn essential(mut changes: Vec<Change>) -> Vec<Change> {
    changes.retain(|change| !change.steps.is_empty());
    // The members of a map or a list that is yet to be computed are listed as removed.
    let is_count =
        |it: &&Change| it.is_computed && it.steps.last().is_some_and(|it| it == "#" || it == "%");
    let computed: Vec<_> = changes.iter().filter(is_count).map(|it| it.steps.clone()).collect();
    changes.retain(|change| {
        let is_member = |count: &Vec<SmolStr>| {
            *count != change.steps && change.steps.starts_with(&count[..count.len() - 1])
        };
        !computed.iter().any(is_member)
    });
    let noise: [fn(&Change) -> bool; 2] =
        [|it| it.is_computed || it.is_unchanged, |it| DERIVED.contains(&&*it.steps[0])];
    for is_noise in noise {
        if !changes.iter().all(is_noise) {
            changes.retain(|change| !is_noise(change));
        }
    }
    let mut wholes = Vec::<Vec<SmolStr>>::new();
    for change in &mut changes {
        let is_hash = |step: &SmolStr| {
            step.trim_start_matches('~').parse().is_ok_and(|it: u64| it >= SMALLEST_HASH)
        };
        if let Some(end) = change.steps.iter().position(|it| it == "#" || it == "%" || is_hash(it))
        {
            let is_map = change.steps[end] == "%";
            change.steps.truncate(end);
            (change.desired, change.observed) = (None, None);
            wholes.extend((!is_map).then(|| change.steps.clone()));
        }
    }
    let is_below = |inner: &[SmolStr], outer: &[SmolStr]| {
        inner.len() > outer.len() && inner.starts_with(outer)
    };
    changes.retain(|change| !wholes.iter().any(|whole| is_below(&change.steps, whole)));
    // In order, a map's own entry comes just before those of its keys.
    changes.sort_by(|a, b| a.steps.cmp(&b.steps));
    changes.dedup_by(|later, earlier| {
        let replaces = later.steps.starts_with(&earlier.steps);
        if replaces {
            std::mem::swap(later, earlier);
        }
        replaces
    });
    changes
}

fn locate<'o>(
    root: &Field<'o>,
    compared: &[Difference<'o>],
    status_repeats_spec: bool,
    change: Change,
) -> Difference<'o> {
    let (field, is_exact) = root.follow(&change.steps);
    let is_list = field.desired.is_array() || field.observed.is_array();
    let is_sensitive = change.is_sensitive;
    // A value that is unset on one side and empty on the other is rarely the whole story.
    let is_blank =
        [&change.desired, &change.observed].iter().all(|it| it.as_ref().is_some_and(is_zero));
    let weight = if is_blank { Weight::Likely } else { Weight::Strong };
    if field.path == root.path || !(is_exact || is_list) {
        let unresolved = Some(change.steps.join("."));
        let difference = Difference::between(field, change.desired, change.observed, weight);
        return Difference { unresolved, is_sensitive, ..difference };
    }
    let is_output = match field.declared {
        Declared::Unknown => change.is_computed && field.desired.is_null(),
        declared => matches!(declared, Declared::Missing),
    };
    if is_output {
        let unresolved = Some(field.status_path.to_string());
        return Difference { unresolved, is_sensitive: true, ..Difference::at(field, weight) };
    }
    let inside: Vec<_> =
        compared.iter().filter(|it| it.field.path.below(&field.path).is_some()).collect();
    let stands_out = match inside[..] {
        [only] => only.field.path == field.path || only.weight > Weight::Overlooked,
        [first, second, ..] => first.weight > second.weight && first.weight >= Weight::Likely,
        [] => false,
    };
    if stands_out {
        return Difference { weight, is_sensitive, ..inside[0].clone() };
    }
    let logged = change.observed.filter(|_| is_exact).and_then(|value| typed_like(&field, value));
    let observed = logged.or_else(|| status_repeats_spec.then(|| field.observed.clone()));
    let desired = Some(field.desired.clone());
    Difference { is_sensitive, ..Difference::between(field, desired, observed, weight) }
}

/// Terraform logs every value as a string, and some clouds send numbers as strings.
pub(super) fn typed_like(field: &Field<'_>, value: Value) -> Option<Value> {
    let is_text = match field.declared.known() {
        Some(schema) => schema.value_type == "string",
        None if field.desired.is_null() => field.observed.is_string() || field.observed.is_null(),
        None => field.desired.is_string(),
    };
    match value {
        Value::String(text) if !is_text => text.parse().ok(),
        Value::String(_) | Value::Null => Some(value),
        // This also turns a policy document back into the string that the manifest has.
        _ if is_text && !field.desired.is_null() => Some(value.to_string().into()),
        value => Some(value),
    }
}

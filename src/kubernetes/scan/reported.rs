//! Finds the fields that a controller or the wire has named, in the manifest's own paths.

use serde_json::Value;
use smol_str::SmolStr;

use super::compare::{Difference, Weight, weigh};
use super::field::{Field, is_flat, is_zero, names};
use super::logs::Change;
use super::redact::Redactor;
use crate::kubernetes::names::{is_same_name, letters, singular_words};
use crate::model::{Relation, Suspect};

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
    found.sort_by_key(|difference| std::cmp::Reverse(difference.weight));
    found
}

/// Drops the entries that only follow from others, and folds a block that comes or goes as a whole.
fn essential(mut changes: Vec<Change>) -> Vec<Change> {
    changes.retain(|change| !change.steps.is_empty());
    let noise: [fn(&Change) -> bool; 2] = [|it| it.is_empty, |it| DERIVED.contains(&&*it.steps[0])];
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
fn typed_like(field: &Field<'_>, value: Value) -> Option<Value> {
    let is_text = match field.declared.known() {
        Some(schema) => schema.value_type == "string",
        None if field.desired.is_null() => field.observed.is_string() || field.observed.is_null(),
        None => field.desired.is_string(),
    };
    match value {
        Value::String(text) if !is_text => text.parse().ok(),
        Value::Number(_) | Value::Bool(_) if is_text && !field.desired.is_null() => {
            Some(value.to_string().into())
        }
        value => Some(value),
    }
}

/// Returns the field of the manifest that a suspect of the wire stands for, if only one fits.
pub(super) fn from_wire<'o>(
    root: &Field<'o>,
    compared: &[Difference<'o>],
    suspect: &Suspect,
    redactor: &Redactor,
) -> Option<Difference<'o>> {
    let spellings =
        [Some(&suspect.field), suspect.sent_as.as_ref()].map(|it| it.map(|it| wire_names(it)));
    let shows = |side: &Option<String>, value: &Value| {
        side.as_ref().is_some_and(|side| {
            let shown = side.parse::<Value>().unwrap_or_default();
            !value.is_null()
                && (shown == *value
                    || shown == *value.to_string()
                    || *side == redactor.digest(value))
        })
    };
    let fit = |field: &Field<'_>| {
        let same_names = spellings.iter().flatten().map(|spelling| {
            let pairs = names(&field.path).rev().zip(spelling.iter().rev());
            pairs.take_while(|(ours, theirs)| is_same_name(ours, theirs)).count()
        });
        let same_names = same_names.max().unwrap_or_default();
        let same_value = shows(&suspect.sent, field.desired)
            || (suspect.sent.is_none()
                && field.desired.is_null()
                && shows(&suspect.read, field.observed));
        let words = singular_words(field.name());
        let shares_word = spellings
            .iter()
            .flatten()
            .filter_map(|it| it.last())
            .any(|name| singular_words(name).iter().any(|it| words.contains(it)));
        // Many fields are `true` or 1, so a value alone counts only if it is a long one.
        let is_telling = letters(&field.desired.to_string()).len() >= 8;
        (same_names > 0 || same_value && (shares_word || is_telling))
            .then_some((same_value, same_names))
    };
    let mut fields = root.in_spec();
    fields
        .extend(compared.iter().filter(|it| it.field.desired.is_null()).map(|it| it.field.clone()));
    let mut fits: Vec<_> =
        fields.into_iter().skip(1).filter_map(|it| Some((fit(&it)?, it))).collect();
    // A list and its items have the same names, and then the list is meant.
    fits.sort_by_key(|(fit, field)| (*fit, std::cmp::Reverse(field.path.steps().len())));
    let (best, field) = fits.pop()?;
    if fits.iter().any(|(fit, other)| *fit == best && other.path.below(&field.path).is_none()) {
        return None;
    }
    if let Some(seen) = compared.iter().find(|it| it.field.path == field.path) {
        return Some(seen.clone());
    }
    // A field of the same name with another value is another setting.
    let (same_value, _) = best;
    let is_same_setting = same_value
        || !is_flat(field.desired)
        || suspect.sent.as_deref().is_none_or(|it| it == Suspect::NOT_RECORDED);
    let is_steady = suspect.relation != Relation::Moves;
    let observed = match &suspect.read {
        None if suspect.relation == Relation::OnlySent && same_value => Some(Value::Null),
        Some(read)
            if same_value && is_steady && !read.contains("digest:") && is_flat(field.desired) =>
        {
            read.parse().ok().and_then(|value| typed_like(&field, value))
        }
        _ => None,
    };
    let desired = Some(field.desired.clone());
    is_same_setting.then(|| Difference::between(field, desired, observed, Weight::Strong))
}

/// Compares the spec with what the wire has read of the fields that no update sends. This is the
/// only way to see them where the status has nothing but outputs.
pub(super) fn against_reads<'o>(root: &Field<'o>, suspects: &[Suspect]) -> Vec<Difference<'o>> {
    let fields = root.in_spec();
    let difference = |suspect: &Suspect| {
        let read = suspect.read.as_ref().filter(|read| !read.contains("digest:"))?;
        let theirs = wire_names(&suspect.field);
        let is_meant = |field: &&Field<'o>| {
            let ours: Vec<_> = names(&field.path).skip(names(&root.path).count()).collect();
            ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| is_same_name(a, b))
        };
        let is_unseen = |field: &&Field<'o>| field.observed.is_null() && is_flat(field.desired);
        let field = only(fields.iter().filter(is_meant)).filter(is_unseen)?;
        let observed = typed_like(field, read.parse().ok()?).filter(is_flat)?;
        let weight = weigh(field, &observed)?;
        Some(Difference::between(
            field.clone(),
            Some(field.desired.clone()),
            Some(observed),
            weight,
        ))
    };
    suspects.iter().filter(|it| it.relation == Relation::OnlyRead).filter_map(difference).collect()
}

pub(super) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Splits `a.b[0]["c.d"]` into `a`, `b` and `c.d`.
fn wire_names(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for (index, part) in path.split(['[', ']']).enumerate() {
        match index % 2 {
            0 => names.extend(part.split('.').filter(|name| !name.is_empty())),
            _ => names.extend(part.strip_prefix('"').and_then(|key| key.strip_suffix('"'))),
        }
    }
    names
}

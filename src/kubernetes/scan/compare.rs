//! Compares an object's spec with its status. Healthy objects differ too, so each difference is
//! weighed by how rarely they do.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::field::{Field, is_flat, is_zero};
use super::schema::Declared;
use crate::kubernetes::names::{last_part, singular_words};
use crate::model::{Equivalence, Key, Reader, Relation, Shape, is_sensitive_name, scalar_text};

/// How the names of fields end that a cloud sets by itself.
const OUTPUTS: [&str; 16] = [
    "id",
    "arn",
    "link",
    "uid",
    "state",
    "status",
    "fingerprint",
    "etag",
    "generation",
    "revision",
    "version",
    "time",
    "timestamp",
    "date",
    "at",
    "name",
];
/// These are in the keys of the tags and labels that clouds add.
const CLOUD_KEYS: [&str; 6] = ["goog-", "gke.io", "k8s.io", "kubernetes.io", "aws:", "hidden-"];
/// Longer lists of objects are compared whole, because pairing their items takes quadratic time.
const MAX_PAIRED_ITEMS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    /// Most healthy objects have such a difference.
    Usual,
    /// Terraform's providers often overlook such a difference, and other controllers do not.
    Overlooked,
    /// The cloud has filled in a member of a block that the spec sets.
    FilledIn,
    Likely,
    Strong,
}

#[derive(Clone, Debug)]
pub(super) struct Difference<'o> {
    pub field: Field<'o>,
    /// A log or the wire may know values that the object does not show. `None` is "not recorded".
    pub desired: Option<Value>,
    pub observed: Option<Value>,
    pub relation: Relation,
    pub equivalence: Option<Equivalence>,
    pub weight: Weight,
    /// The controller's name for a field that neither the object nor its CRD has.
    pub unresolved: Option<String>,
    /// The controller says that the value is sensitive.
    pub is_sensitive: bool,
}

impl<'o> Difference<'o> {
    /// Takes both values from the object.
    pub fn at(field: Field<'o>, weight: Weight) -> Self {
        let (desired, observed) = (field.desired.clone(), field.observed.clone());
        Self::between(field, Some(desired), Some(observed), weight)
    }

    pub fn between(
        field: Field<'o>,
        desired: Option<Value>,
        observed: Option<Value>,
        weight: Weight,
    ) -> Self {
        let equivalence =
            desired.as_ref().zip(observed.as_ref()).and_then(|(a, b)| equivalence(a, b));
        let relation = match (&desired, &observed) {
            (None, _) | (_, None) => Relation::Unverifiable,
            _ if desired == observed => Relation::Same,
            (Some(Value::Null), _) => Relation::OnlyRead,
            (_, Some(Value::Null)) => Relation::OnlySent,
            _ if equivalence.is_some() => Relation::Equivalent,
            _ => Relation::Differs,
        };
        let (unresolved, is_sensitive) = (None, false);
        Self { field, desired, observed, relation, equivalence, weight, unresolved, is_sensitive }
    }

    pub fn label(&self) -> String {
        self.unresolved.clone().unwrap_or_else(|| self.field.path.to_string())
    }
}

/// Returns the differences of a whole object, the weightiest first.
pub(super) fn compare<'o>(root: &Field<'o>, status_repeats_spec: bool) -> Vec<Difference<'o>> {
    let mut comparison = Comparison { found: Vec::new(), status_repeats_spec };
    for member in root.members() {
        comparison.field(member, true);
    }
    comparison.found.sort_by_key(|difference| std::cmp::Reverse(difference.weight));
    comparison.found
}

/// Classic providers keep only outputs in the status, so what it lacks says nothing.
pub(super) fn repeats_spec(root: &Field<'_>, is_upjet: bool) -> bool {
    let settings: Vec<_> =
        root.members().filter(|it| !it.desired.is_null() && !is_never_observed(it)).collect();
    let repeated = settings.iter().filter(|it| !it.observed.is_null()).count();
    // Another provider's status may repeat a few settings, and only some members of those.
    repeated > 0
        && if is_upjet { repeated * 2 >= settings.len() } else { repeated == settings.len() }
}

/// References are for the controller and secrets are only written, so the status has neither.
fn is_never_observed(field: &Field<'_>) -> bool {
    let words = singular_words(field.name());
    let is_write_only = words.last().is_some_and(|it| it == "ref" || it == "selector")
        || is_sensitive_name(field.name())
        || field.name() == "stringData";
    field.observed.is_null()
        && !field.is_in_user_map
        && (is_write_only || matches!(field.declared_in_status, Declared::Missing))
}

struct Comparison<'o> {
    found: Vec<Difference<'o>>,
    status_repeats_spec: bool,
}

impl<'o> Comparison<'o> {
    fn field(&mut self, field: Field<'o>, is_top_level: bool) {
        let weight = match (field.desired, field.observed) {
            (desired, observed) if desired == observed => None,
            (Value::Null, _) if !self.status_repeats_spec => None,
            (Value::Null, _) => only_in_status(&field, is_top_level),
            (_, Value::Null) if !self.status_repeats_spec || is_never_observed(&field) => None,
            (_, Value::Null) => only_in_spec(&field, is_top_level),
            (Value::Object(_), Value::Object(_)) => return self.object(field),
            (Value::Array(desired), Value::Array(observed))
                if !is_flat(field.desired)
                    && desired.len().max(observed.len()) <= MAX_PAIRED_ITEMS =>
            {
                return self.list(field, desired, observed);
            }
            _ => weigh(&field, field.observed),
        };
        self.found.extend(weight.map(|weight| Difference::at(field, weight)));
    }

    fn object(&mut self, field: Field<'o>) {
        let start = self.found.len();
        field.members().for_each(|member| self.field(member, false));
        // Several keys of one map are one cause.
        let weighty = self.found[start..].iter().filter(|it| it.weight >= Weight::Likely);
        if field.is_user_map() && is_map_of_scalars(field.desired) && weighty.count() > 1 {
            self.found.truncate(start);
            self.found.push(Difference::at(field, Weight::Strong));
        }
    }

    fn list(&mut self, field: Field<'o>, desired: &[Value], observed: &[Value]) {
        let pairs = pair_items(desired, observed);
        if pairs.len() < observed.len() || pairs.len() + 1 < desired.len() {
            return self.found.push(Difference::at(field, Weight::Strong));
        }
        for in_spec in 0..desired.len() {
            let in_status = pairs.get(&in_spec).copied().unwrap_or(observed.len());
            self.field(field.item(in_spec, in_status), false);
        }
        let positions = (0..desired.len()).filter_map(|in_spec| pairs.get(&in_spec));
        if !positions.is_sorted() {
            let (relation, equivalence) = (Relation::Equivalent, Some(Equivalence::Set));
            let difference = Difference::at(field, Weight::Overlooked);
            self.found.push(Difference { relation, equivalence, ..difference });
        }
    }
}

fn is_map_of_scalars(value: &Value) -> bool {
    value.as_object().is_some_and(|members| members.values().all(is_flat))
}

fn only_in_status(field: &Field<'_>, is_top_level: bool) -> Option<Weight> {
    let is_output = singular_words(field.name()).last().is_some_and(|it| OUTPUTS.contains(&&**it));
    match field.declared {
        Declared::Missing => None,
        _ if is_zero(field.observed) => None,
        _ if field.is_in_user_map && CLOUD_KEYS.iter().any(|it| field.name().contains(it)) => {
            Some(Weight::FilledIn)
        }
        // A key that was removed from the cloud lingers in Upjet's status.
        _ if field.is_in_user_map => Some(Weight::Usual),
        Declared::Unknown if is_top_level => None,
        _ if is_top_level || is_output => Some(Weight::Usual),
        _ => Some(Weight::FilledIn),
    }
}

fn only_in_spec(field: &Field<'_>, is_top_level: bool) -> Option<Weight> {
    let is_block = !is_flat(field.desired) && !field.is_user_map();
    match field.declared_in_status {
        _ if is_zero(field.desired) => is_block.then_some(Weight::Likely),
        // Without the CRD, this may be a field that the status never has.
        Declared::Unknown if is_top_level && matches!(field.name(), "region" | "name") => None,
        Declared::Unknown if is_top_level && !is_block => Some(Weight::Overlooked),
        _ => Some(Weight::Strong),
    }
}

/// Weighs a field's value in the spec against another value that the cloud has.
pub(super) fn weigh(field: &Field<'_>, observed: &Value) -> Option<Weight> {
    let desired = field.desired;
    Some(match equivalence(desired, observed) {
        _ if desired == observed || (is_zero(desired) && is_zero(observed)) => return None,
        Some(Equivalence::Text) => return None,
        Some(Equivalence::Json) => Weight::Usual,
        Some(Equivalence::Set) => match field.declared.known() {
            Some(schema) if schema.is_set() => return None,
            Some(_) => Weight::Likely,
            None => Weight::Overlooked,
        },
        Some(_) => Weight::Overlooked,
        // Terraform takes an empty string for a field that is not set.
        None if *desired == "" || is_often_suppressed(field, observed) => Weight::Overlooked,
        None => Weight::Strong,
    })
}

/// Terraform accepts a more exact version, a hash of the text, and a disk that has grown.
fn is_often_suppressed(field: &Field<'_>, observed: &Value) -> bool {
    let has_grown = field.desired.as_f64() < observed.as_f64();
    let words = singular_words(field.name());
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let (desired, observed) = (scalar_text(field.desired), scalar_text(observed));
    let is_hash = observed.len() >= 32 && observed.bytes().all(|byte| byte.is_ascii_hexdigit());
    let can_grow = field.siblings.as_object().into_iter().flatten().any(|(name, value)| {
        let name = name.to_ascii_lowercase();
        let is_limit =
            name.starts_with("max") && name.ends_with(&field.name().to_ascii_lowercase());
        (is_limit || name.contains("autoresize") || name.contains("autogrow")) && !is_zero(value)
    });

    is_hash
        || (has(&["version"]) && (observed.starts_with(&*desired) || desired == "latest"))
        || (has(&["storage", "disk"]) && can_grow && has_grown)
}

/// Returns the way in which two values that are not equal mean the same.
fn equivalence(one: &Value, other: &Value) -> Option<Equivalence> {
    use Equivalence::*;
    static SHAPES: LazyLock<Vec<(Equivalence, Shape)>> = LazyLock::new(|| {
        let shape = |same| serde_json::from_value(json!({"": {"same": [same]}}));
        [Text, Set, Case, Spacing, TrailingDot, Duration, Quantity, Json, IamPolicy]
            .map(|same| (same, shape(same).expect("the rule is valid")))
            .into()
    });
    if one == other || one.is_null() || other.is_null() {
        return None;
    }
    let key = Key::derive(b"");
    let meaning = |shape: &Shape, value| Reader::new(&key, &[]).node(shape.root(), value).meaning;
    let found = SHAPES.iter().find(|(_, shape)| meaning(shape, one) == meaning(shape, other));
    found.map(|(same, _)| *same).or_else(|| is_same_link(one, other).then_some(SelfLink))
}

fn is_same_link(one: &Value, other: &Value) -> bool {
    let is_short_for = |short: &str, long: &str| {
        !short.is_empty()
            && (long.ends_with(&format!("/{short}"))
                || long.starts_with("arn:") && last_part(long) == short)
    };
    match (one, other) {
        (Value::String(a), Value::String(b)) => a == b || is_short_for(a, b) || is_short_for(b, a),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_link(a, b))
        }
        _ => false,
    }
}

/// Maps each item of the spec to the item of the status that is most like it.
fn pair_items(desired: &[Value], observed: &[Value]) -> HashMap<usize, usize> {
    let mut candidates = Vec::new();
    for (in_spec, wanted) in desired.iter().enumerate() {
        for (in_status, seen) in observed.iter().enumerate() {
            let score = std::cmp::Reverse(equal_leaves(wanted, seen));
            candidates.push((score, in_spec.abs_diff(in_status), in_spec, in_status));
        }
    }
    candidates.sort_unstable();
    let (mut pairs, mut taken) = (HashMap::new(), HashSet::new());
    for (_, _, in_spec, in_status) in candidates {
        if !pairs.contains_key(&in_spec) && taken.insert(in_status) {
            pairs.insert(in_spec, in_status);
        }
    }
    pairs
}

fn equal_leaves(one: &Value, other: &Value) -> usize {
    match (one, other) {
        (Value::Object(members), _) => {
            members.iter().map(|(name, member)| equal_leaves(member, &other[name])).sum()
        }
        (Value::Array(a), Value::Array(b)) if !is_flat(one) => {
            a.iter().zip(b).map(|(a, b)| equal_leaves(a, b)).sum()
        }
        (Value::Array(a), Value::Array(b)) => a.iter().filter(|item| b.contains(item)).count(),
        _ => usize::from(one == other),
    }
}

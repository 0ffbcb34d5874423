//! Edits of an object, as patches that hold no hidden value.

use serde_json::{Map, Value, json};

use super::compare::Difference;
use super::field::{Field, index, is_flat, is_index, is_zero, names};
use super::redact::Redactor;
use super::schema::{Declared, Schema};
use crate::kubernetes::names::{letters, singular_words};
use crate::kubernetes::object::Object;
use crate::model::{FieldPath, Relation};

/// A field whose name holds one of these decides what a delete does, and is never patched.
const ABOUT_DELETION: [&str; 6] =
    ["delet", "destroy", "finalsnapshot", "termination", "purge", "recoverywindow"];

pub(super) struct Edit<'o> {
    pub field: Field<'o>,
    /// Null removes the field.
    pub value: Value,
    is_sensitive: bool,
}

pub(super) enum Patch {
    Merge(Value),
    /// A merge patch repeats whole lists and gives each value. A JSON patch can instead remove one
    /// member of an item, or copy a hidden value from the status.
    Json(Value),
}

impl<'o> Edit<'o> {
    /// Returns the edit that makes the spec say what the cloud has, if the CRD would accept it.
    pub fn align(difference: &Difference<'o>, spec_schema: Option<&Schema>) -> Option<Self> {
        let (field, observed) = (&difference.field, difference.observed.as_ref()?);
        let is_empty = is_zero(observed) && !observed.is_boolean() && !observed.is_number();
        if is_empty && !field.desired.is_null() && difference.relation != Relation::Same {
            return Self::remove(difference, spec_schema);
        }
        // The status has outputs among a block's members, which only the CRD tells apart.
        let is_checkable = is_flat(observed) || field.is_user_map() || field.observed != observed;
        let value =
            if is_checkable { observed.clone() } else { settable_part(field.declared, observed)? };
        let is_valid = field.declared.accepts(&value) && value != *field.desired;
        Self::new(difference, value).filter(|_| is_valid)
    }

    pub fn remove(difference: &Difference<'o>, spec_schema: Option<&Schema>) -> Option<Self> {
        let field = &difference.field;
        // Upjet states its required fields in CEL.
        let rule =
            format!("has(self.{})", names(&field.path).skip(1).collect::<Vec<_>>().join("."));
        let is_required = field.is_required || spec_schema.is_some_and(|spec| spec.has_rule(&rule));
        let is_removable = !is_required && !has_reference(field) && !field.desired.is_null();
        Self::new(difference, Value::Null).filter(|_| is_removable)
    }

    fn new(difference: &Difference<'o>, value: Value) -> Option<Self> {
        let field = &difference.field;
        let is_immutable = field.declared.known().is_some_and(|it| it.has_rule("self == oldSelf"));
        let is_barred =
            difference.unresolved.is_some() || is_immutable || affects_deletion(field, &value);
        (!is_barred).then(|| Self {
            field: field.clone(),
            value,
            is_sensitive: difference.is_sensitive,
        })
    }

    fn shows_value(&self, redactor: &Redactor) -> bool {
        self.value.is_null() || !self.is_sensitive && redactor.shows_whole(&self.field, &self.value)
    }

    fn operation(&self, redactor: &Redactor) -> Option<Value> {
        let path = pointer(&self.field.path);
        let add = if self.field.desired.is_null() { "add" } else { "replace" };
        match &self.value {
            Value::Null => Some(json!({"op": "remove", "path": path})),
            _ if self.field.siblings.is_null() => None,
            value if self.shows_value(redactor) => {
                Some(json!({"op": add, "path": path, "value": value}))
            }
            value if value == self.field.observed && !self.field.siblings.is_array() => {
                Some(json!({"op": "copy", "from": pointer(&self.field.status_path), "path": path}))
            }
            _ => None,
        }
    }
}

pub(super) fn affects_deletion(field: &Field<'_>, new_value: &Value) -> bool {
    fn has_such_member(value: &Value) -> bool {
        match value {
            Value::Object(members) => {
                members.iter().any(|(name, it)| is_such(name) || has_such_member(it))
            }
            Value::Array(items) => items.iter().any(has_such_member),
            _ => false,
        }
    }
    fn is_such(name: &str) -> bool {
        ABOUT_DELETION.iter().any(|word| letters(name).contains(word))
    }
    names(&field.path).any(is_such) || has_such_member(field.desired) || has_such_member(new_value)
}

/// A field that a reference or a selector fills in would come back after its removal.
fn has_reference(field: &Field<'_>) -> bool {
    let own = singular_words(field.name());
    let refers_to_it = |name: &String| {
        let words = singular_words(name);
        words
            .split_last()
            .is_some_and(|(last, rest)| (last == "ref" || last == "selector") && rest == own)
    };
    field.siblings.as_object().is_some_and(|siblings| siblings.keys().any(refers_to_it))
}

/// Leaves out the members that the CRD has only in the status. Returns `None` without a CRD.
fn settable_part(declared: Declared<'_>, observed: &Value) -> Option<Value> {
    match observed {
        _ if is_flat(observed) || declared.known()?.is_map() => Some(observed.clone()),
        Value::Array(items) => {
            items.iter().map(|item| settable_part(declared.item(), item)).collect()
        }
        _ => (observed.as_object()?.iter())
            .filter(|(name, value)| {
                !is_zero(value) && !matches!(declared.member(name), Declared::Missing)
            })
            .map(|(name, value)| Some((name.clone(), settable_part(declared.member(name), value)?)))
            .collect(),
    }
}

impl Patch {
    /// Returns `None` if the edits cannot be written without a hidden value.
    pub fn new(
        object: &Object,
        root: &Field<'_>,
        edits: &[Edit<'_>],
        redactor: &Redactor,
    ) -> Option<Self> {
        let mut edited = json!({"spec": object.json["spec"]});
        // Later items go first, so that a removal does not move the others.
        let mut edits: Vec<_> = edits.iter().collect();
        edits.sort_by_key(|edit| {
            std::cmp::Reverse(edit.field.path.steps().last().and_then(|it| index(it)))
        });
        for edit in &edits {
            put(&mut edited, edit.field.path.steps(), edit.value.clone())?;
        }
        let merge = merge_patch(&json!({"spec": object.json["spec"]}), &edited);
        let settings = root.path.find(&merge)?;
        if edits.iter().all(|edit| edit.shows_value(redactor))
            && redactor.shows_whole(root, settings)
        {
            return Some(Self::Merge(merge));
        }
        // A position in a list means something else once the object has changed.
        let has_position = edits.iter().any(|edit| edit.field.path.steps().iter().any(is_index));
        let generation = object.generation().filter(|_| has_position);
        let guard =
            generation.map(|it| json!({"op": "test", "path": "/metadata/generation", "value": it}));
        let operations = edits.iter().map(|edit| edit.operation(redactor));
        Some(Self::Json(guard.into_iter().map(Some).chain(operations).collect::<Option<_>>()?))
    }

    pub fn command(&self, object: &Object) -> String {
        let (patch_type, patch) = match self {
            Self::Merge(patch) => ("merge", patch),
            Self::Json(patch) => ("json", patch),
        };
        let (id, version) = (&object.reference.id, &object.reference.version);
        let target = shell_word(&format!("{}.{version}.{}/{}", id.kind, id.group, id.name));
        let namespace = id.namespace.as_ref().map(|it| format!(" -n {}", shell_word(it)));
        let patch = shell_word(&patch.to_string());
        format!(
            "kubectl patch {target}{} --type={patch_type} -p {patch}",
            namespace.unwrap_or_default()
        )
    }

    pub fn into_merge(self) -> Option<Value> {
        match self {
            Self::Merge(patch) => Some(patch),
            Self::Json(_) => None,
        }
    }
}

/// Sets or removes the value at a path, and makes the objects on the way to it.
fn put(target: &mut Value, steps: &[smol_str::SmolStr], value: Value) -> Option<()> {
    let (step, rest) = steps.split_first()?;
    if target.is_null() && !is_index(step) {
        *target = Map::new().into();
    }
    let slot = match target {
        Value::Array(items) if rest.is_empty() && value.is_null() => {
            return index(step).filter(|it| *it < items.len()).map(|it| drop(items.remove(it)));
        }
        Value::Object(members) if rest.is_empty() && value.is_null() => {
            return members.remove(step.as_str()).map(drop);
        }
        Value::Array(items) => items.get_mut(index(step)?)?,
        Value::Object(members) => members.entry(step.as_str()).or_insert(Value::Null),
        _ => return None,
    };
    if !rest.is_empty() {
        return put(slot, rest, value);
    }
    *slot = value;
    Some(())
}

fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old_members), Value::Object(new_members)) = (old, new) else {
        return new.clone();
    };
    let changed =
        old_members.keys().chain(new_members.keys()).filter(|name| old[name] != new[name]);
    changed.map(|name| (name.clone(), merge_patch(&old[name], &new[name]))).collect()
}

fn pointer(path: &FieldPath) -> String {
    let step = |step: &smol_str::SmolStr| match index(step) {
        Some(index) => format!("/{index}"),
        None => format!("/{}", step.replace('~', "~0").replace('/', "~1")),
    };
    path.steps().iter().map(step).collect()
}

fn shell_word(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

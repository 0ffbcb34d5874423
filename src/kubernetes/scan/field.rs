//! One field of an object, with its value in the spec, its value in the status and its schema.

use serde_json::Value;
use smol_str::{SmolStr, format_smolstr};

use super::schema::{Declared, Schema};
use crate::kubernetes::names::{is_same_name, letters, singular_words};
use crate::kubernetes::object::Object;
use crate::model::FieldPath;

/// How the names of fields end whose members the user names.
const USER_MAPS: [&str; 12] = [
    "tag",
    "label",
    "annotation",
    "metadata",
    "variable",
    "var",
    "env",
    "data",
    "value",
    "header",
    "condition",
    "property",
];

#[derive(Clone, Debug)]
pub(super) struct Field<'o> {
    pub path: FieldPath,
    /// A list's items may have other positions in the status.
    pub status_path: FieldPath,
    pub desired: &'o Value,
    pub observed: &'o Value,
    pub declared: Declared<'o>,
    pub declared_in_status: Declared<'o>,
    /// The spec's object or list that holds this field.
    pub siblings: &'o Value,
    pub is_required: bool,
    pub is_in_user_map: bool,
}

impl<'o> Field<'o> {
    /// Returns the field that holds all of the cloud resource's settings.
    pub fn root(object: &'o Object, schema: Option<&'o Schema>) -> Self {
        let (path, status_path) = object.roots();
        let declared = |path: &FieldPath| {
            let top = schema.map_or(Declared::Unknown, Declared::As);
            path.steps().iter().fold(top, |declared, name| declared.member(name))
        };
        Self {
            desired: object.desired(),
            observed: object.observed(),
            declared: declared(&path),
            declared_in_status: declared(&status_path),
            siblings: &Value::Null,
            is_required: true,
            is_in_user_map: false,
            path,
            status_path,
        }
    }

    pub fn member(&self, name: &str) -> Self {
        Self {
            path: self.path.child(name),
            status_path: self.status_path.child(name),
            desired: &self.desired[name],
            observed: &self.observed[name],
            declared: self.declared.member(name),
            declared_in_status: self.declared_in_status.member(name),
            siblings: self.desired,
            is_required: self.declared.known().is_some_and(|schema| schema.requires(name)),
            is_in_user_map: self.is_in_user_map || self.is_user_map(),
        }
    }

    pub fn item(&self, in_spec: usize, in_status: usize) -> Self {
        Self {
            path: self.path.child(format_smolstr!("[{in_spec}]")),
            status_path: self.status_path.child(format_smolstr!("[{in_status}]")),
            desired: &self.desired[in_spec],
            observed: &self.observed[in_status],
            declared: self.declared.item(),
            declared_in_status: self.declared_in_status.item(),
            siblings: self.desired,
            is_required: false,
            is_in_user_map: self.is_in_user_map,
        }
    }

    /// Returns the members that the spec or the status has.
    pub fn members(&self) -> impl Iterator<Item = Self> {
        let unwanted = keys(self.observed).filter(|name| self.desired.get(name).is_none());
        keys(self.desired).chain(unwanted).map(|name| self.member(name))
    }

    /// Returns every field at or below this one that the spec has.
    pub fn in_spec(&self) -> Vec<Self> {
        let children: Vec<_> = match self.desired {
            Value::Array(items) if !is_flat(self.desired) => {
                (0..items.len()).map(|index| self.item(index, index)).collect()
            }
            desired => keys(desired).map(|name| self.member(name)).collect(),
        };
        std::iter::once(self.clone()).chain(children.iter().flat_map(Self::in_spec)).collect()
    }

    /// Returns the last name in the path. For an item, that is its list's name.
    pub fn name(&self) -> &str {
        names(&self.path).last().unwrap_or_default()
    }

    pub fn is_user_map(&self) -> bool {
        match self.declared.known() {
            Some(schema) => schema.is_map(),
            None => {
                has_user_map_name(self.name()) && !self.path.steps().last().is_some_and(is_index)
            }
        }
    }

    /// Follows a path in a controller's spelling, such as `node_config.0.disk_type`. Returns the
    /// innermost field that the object or its CRD has, and whether that is the whole path.
    pub fn follow(&self, steps: &[SmolStr]) -> (Self, bool) {
        let Some((step, rest)) = steps.split_first() else { return (self.clone(), true) };
        let length = |list: &Value| list.as_array().map(Vec::len);
        let length = length(self.desired).max(length(self.observed));
        let is_list =
            length.is_some() || self.declared.known().is_some_and(|it| it.value_type == "array");
        // The key of a map may hold dots.
        let key = steps.join(".");
        if self.desired.get(&key).or(self.observed.get(&key)).is_some() {
            return (self.member(&key), true);
        }
        let next = match (step.parse::<usize>(), is_list) {
            // Terraform holds a single block as a list of one.
            (Ok(0), false) => Some(self.clone()),
            (Ok(index), true) if Some(index) < length && !is_flat(self.desired) => {
                Some(self.item(index, index))
            }
            // The item is a scalar, or is known only by a hash, so its list stands for it.
            (Ok(_), true) => return (self.clone(), false),
            (Err(_), true) if length == Some(1) => return self.item(0, 0).follow(steps),
            _ => self.member_spelled(step),
        };
        next.map_or_else(|| (self.clone(), false), |next| next.follow(rest))
    }

    fn member_spelled(&self, spelling: &str) -> Option<Self> {
        let declared = self.declared.known().into_iter().flat_map(|it| it.properties.keys());
        let all: Vec<_> =
            keys(self.desired).chain(declared.map(|it| &**it)).chain(keys(self.observed)).collect();
        let exact = all.iter().find(|name| letters(name) == letters(spelling));
        let plural = || all.iter().find(|name| is_same_name(name, spelling));
        // Config Connector has `networkRef` where Terraform has `network`.
        let reference = || all.iter().find(|name| is_same_name(name, &format!("{spelling}Ref")));
        Some(self.member(exact.or_else(plural).or_else(reference)?))
    }
}

pub(super) fn has_user_map_name(name: &str) -> bool {
    name == "tagsAll" || singular_words(name).last().is_some_and(|it| USER_MAPS.contains(&&**it))
}

fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value.as_object().into_iter().flatten().map(|(name, _)| name.as_str())
}

pub(super) fn is_index(step: &SmolStr) -> bool {
    index(step).is_some()
}

pub(super) fn index(step: &str) -> Option<usize> {
    step.strip_prefix('[')?.strip_suffix(']')?.parse().ok()
}

/// Returns a path's steps without the positions in lists.
pub(super) fn names(path: &FieldPath) -> impl DoubleEndedIterator<Item = &str> {
    path.steps().iter().filter(|step| !is_index(step)).map(SmolStr::as_str)
}

/// Says whether a value is a scalar or a list of scalars.
pub(super) fn is_flat(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(|item| !item.is_object() && !item.is_array()),
        other => !other.is_object(),
    }
}

/// Says whether a value holds nothing but what Go gives to a field that is not set.
pub(super) fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.iter().all(is_zero),
        Value::Object(members) => members.values().all(is_zero),
    }
}

//! A decoded request, from which the interpreter takes what the catalog accounts for.

use http::HeaderValue;
use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::{address, headers};
use crate::catalog::Variables;
use crate::codec::{DecodeError, Result, form};
use crate::model::{FieldPath, Key, Shape, push_text};

const MOST_MENTIONS: usize = 64;

/// Everything in a request, other than its path, that can change its effect.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub body: Value,
    /// Query parameters and lifted headers. The catalog names each as `?name`.
    pub parameters: Map<String, Value>,
    /// A write's mask starts at the value that is set; a read's, at the root of the answer.
    /// The parameter that it came from is not in `parameters`.
    pub mask: Option<Vec<FieldPath>>,
    /// The members that a dialect added to the body, to give it the form of a read.
    pub implied: Vec<FieldPath>,
    /// Whatever else may select another API or tenant, such as a port or an unknown header.
    pub context: Vec<u8>,
}

/// A query as parameters. A repeated name gives a list.
pub fn query_parameters(query: Option<&str>) -> Result<Map<String, Value>> {
    let mut parameters = Map::new();
    for pair in form::pairs(query.unwrap_or_default()) {
        let (name, value) = pair?;
        match parameters.entry(name).or_insert(Value::Null) {
            first @ Value::Null => *first = value.into(),
            Value::Array(values) => values.push(value.into()),
            second => *second = Value::Array(vec![second.take(), value.into()]),
        }
    }
    Ok(parameters)
}

/// A parameter that was given in another way too is an error.
pub(super) fn add_parameter(
    parameters: &mut Map<String, Value>,
    name: impl Into<String>,
    value: Value,
) -> Result<()> {
    DecodeError::Ambiguous.unless(parameters.insert(name.into(), value).is_none())
}

pub(super) fn header_text(value: &HeaderValue) -> Result<Value> {
    value.to_str().map(Value::from).or(Err(DecodeError::Malformed))
}

/// Whether a path of the catalog's is `?name`.
pub(super) fn is_parameter(path: &FieldPath, name: &str) -> bool {
    parameter_name(path).is_some_and(|parameter| parameter == name)
}

fn parameter_name(path: &FieldPath) -> Option<SmolStr> {
    let (first, rest) = path.steps().split_first()?;
    let first = first.strip_prefix('?')?;
    // A parameter's name may hold dots.
    Some(rest.iter().fold(first.into(), |name, step| smol_str::format_smolstr!("{name}.{step}")))
}

impl Request {
    pub fn new(body: Value, parameters: Map<String, Value>) -> Self {
        Self { body, parameters, ..Self::default() }
    }

    /// What a read has to share with a write in order to show what the write sets.
    pub(super) fn version(&self, key: &Key, variables: &Variables) -> SmolStr {
        let version = address::lookup(variables, "version").cloned().unwrap_or_default();
        match self.context.is_empty() {
            true => version,
            false => smol_str::format_smolstr!("{version}+{}", key.digest(&self.context).short()),
        }
    }

    pub fn get(&self, path: &FieldPath) -> Option<&Value> {
        match parameter_name(path) {
            Some(name) => self.parameters.get(name.as_str()),
            None => path.find(&self.body),
        }
    }

    /// Removes the value, and each object that this leaves empty.
    pub fn take(&mut self, path: &FieldPath) -> Option<Value> {
        match parameter_name(path) {
            Some(name) => self.parameters.remove(name.as_str()),
            None if path.is_root() => Some(self.body.take()),
            None => take(&mut self.body, path.steps()),
        }
    }

    pub(super) fn discard<'p>(&mut self, paths: impl IntoIterator<Item = &'p FieldPath>) {
        paths.into_iter().for_each(|path| drop(self.take(path)));
    }

    /// A member that has not been taken.
    pub(super) fn leftover(&self) -> Option<FieldPath> {
        if let Some(name) = self.parameters.keys().next() {
            return Some(FieldPath(vec![name.into()]));
        }
        let mut path = FieldPath::default();
        let mut value = &self.body;
        while let Some((name, member)) = value.as_object().and_then(|map| map.iter().next()) {
            path.0.push(name.into());
            value = member;
        }
        (!path.is_root() || !(value.is_null() || value.is_object())).then_some(path)
    }

    /// The paths of its first values, without the values.
    pub(super) fn mentions(&self) -> Vec<FieldPath> {
        let mut found: Vec<_> = self
            .parameters
            .keys()
            .take(MOST_MENTIONS)
            .map(|name| FieldPath(vec![name.into()]))
            .collect();
        leaves(&self.body, FieldPath::default(), &mut found);
        found
    }

    /// Appends all that has not been taken to the bytes of a fingerprint.
    pub(super) fn push_canonical(&self, form: &mut Vec<u8>) {
        let unknown = Shape::unknown().root();
        unknown.push_canonical(&self.body, form);
        for (name, value) in &self.parameters {
            form.push(b'?');
            push_text(form, name);
            if !headers::is_version_condition(name) {
                unknown.push_canonical(value, form);
            }
        }
        let Some(mask) = &self.mask else { return };
        let mut paths: Vec<_> = mask.iter().collect();
        paths.sort_unstable();
        form.push(b'm');
        for path in paths {
            form.push(b',');
            path.steps().iter().for_each(|step| push_text(form, step));
        }
    }
}

fn leaves(value: &Value, path: FieldPath, found: &mut Vec<FieldPath>) {
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                if found.len() < MOST_MENTIONS {
                    leaves(member, path.child(name.as_str()), found);
                }
            }
        }
        _ if path.is_root() => {}
        _ => found.push(path),
    }
}

fn take(value: &mut Value, steps: &[SmolStr]) -> Option<Value> {
    let (name, rest) = steps.split_first()?;
    let members = value.as_object_mut()?;
    if rest.is_empty() {
        return members.remove(name.as_str());
    }
    let inner = members.get_mut(name.as_str())?;
    let taken = take(inner, rest)?;
    if inner.as_object().is_some_and(Map::is_empty) {
        members.remove(name.as_str());
    }
    Some(taken)
}

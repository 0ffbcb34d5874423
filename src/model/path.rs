//! The address of a field within a resource or a request.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use smol_str::SmolStr;

/// Member names from the root down. A list item's step is its key or index in brackets: `[web]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldPath(pub Vec<SmolStr>);

impl FieldPath {
    pub fn steps(&self) -> &[SmolStr] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn child(&self, step: impl Into<SmolStr>) -> FieldPath {
        FieldPath(self.0.iter().cloned().chain([step.into()]).collect())
    }

    pub fn join(&self, steps: &[SmolStr]) -> FieldPath {
        FieldPath([self.steps(), steps].concat())
    }

    /// The steps that lead from `ancestor` to here, if this path lies at or below it.
    pub fn below(&self, ancestor: &FieldPath) -> Option<&[SmolStr]> {
        self.0.strip_prefix(ancestor.steps())
    }

    /// Whether setting one of the two fields can change the other.
    pub fn overlaps(&self, other: &FieldPath) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| ours == theirs)
    }

    /// The value here. A step that is a number picks an item of a list.
    pub fn find<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.0.iter().try_fold(root, |value, step| match value {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => value.get(step.as_str()),
        })
    }
}

/// Dotted names, as the catalog writes them. The empty text is the root.
impl From<&str> for FieldPath {
    fn from(dotted: &str) -> Self {
        FieldPath(dotted.split('.').filter(|step| !step.is_empty()).map(SmolStr::new).collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            let plain = step.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            match (index, plain) {
                _ if step.starts_with('[') => f.write_str(step)?,
                (0, _) => f.write_str(step)?,
                (_, true) => write!(f, ".{step}")?,
                (_, false) => write!(f, "[{step:?}]")?,
            }
        }
        Ok(())
    }
}

// People write dotted text. The store needs the steps, since a map's key may hold a dot.
impl Serialize for FieldPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.0.join("."))
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for FieldPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Ok(SmolStr::deserialize(deserializer)?.as_str().into())
        } else {
            Vec::deserialize(deserializer).map(FieldPath)
        }
    }
}

//! What a CRD says of each field, without the descriptions that make up most of it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use smol_str::{SmolStr, StrExt};

#[derive(Deserialize)]
pub(super) struct Crd {
    spec: CrdSpec,
}

#[derive(Deserialize)]
struct CrdSpec {
    group: SmolStr,
    names: CrdNames,
    versions: Vec<CrdVersion>,
}

#[derive(Deserialize)]
struct CrdNames {
    kind: SmolStr,
}

#[derive(Deserialize)]
struct CrdVersion {
    name: SmolStr,
    #[serde(default)]
    schema: BTreeMap<SmolStr, Schema>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Schema {
    #[serde(rename = "type")]
    pub value_type: SmolStr,
    pub properties: BTreeMap<SmolStr, Schema>,
    items: Option<Box<Schema>>,
    additional_properties: Option<IgnoredAny>,
    required: Vec<SmolStr>,
    #[serde(rename = "enum")]
    choices: Vec<Value>,
    #[serde(rename = "x-kubernetes-list-type")]
    list_type: SmolStr,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    takes_any_member: bool,
    #[serde(rename = "x-kubernetes-validations")]
    validations: Vec<Validation>,
}

#[derive(Debug, Deserialize)]
struct Validation {
    rule: String,
}

/// What the CRD says of one path.
#[derive(Clone, Copy, Debug)]
pub(super) enum Declared<'s> {
    /// There is no CRD, or it allows anything here.
    Unknown,
    Missing,
    As(&'s Schema),
}

impl Crd {
    /// Returns the group and the kind in lower case.
    pub fn key(&self) -> (SmolStr, SmolStr) {
        (self.spec.group.clone(), self.spec.names.kind.to_lowercase_smolstr())
    }

    pub fn schema(&self, version: &str) -> Option<&Schema> {
        self.spec.versions.iter().find(|it| it.name == version)?.schema.get("openAPIV3Schema")
    }
}

impl Schema {
    pub fn is_map(&self) -> bool {
        self.additional_properties.is_some()
    }

    pub fn is_set(&self) -> bool {
        self.list_type == "set"
    }

    pub fn requires(&self, member: &str) -> bool {
        self.required.iter().any(|name| name == member)
    }

    /// Says whether one of the CEL rules here holds this text.
    pub fn has_rule(&self, text: &str) -> bool {
        self.validations.iter().any(|validation| validation.rule.contains(text))
    }
}

impl<'s> Declared<'s> {
    pub fn known(self) -> Option<&'s Schema> {
        match self {
            Self::As(schema) => Some(schema),
            _ => None,
        }
    }

    pub fn member(self, name: &str) -> Self {
        let Self::As(schema) = self else { return self };
        match schema.properties.get(name) {
            Some(member) => Self::As(member),
            None if schema.is_map() || schema.takes_any_member => Self::Unknown,
            None => Self::Missing,
        }
    }

    pub fn item(self) -> Self {
        let Self::As(schema) = self else { return self };
        schema.items.as_deref().map_or(Self::Missing, Self::As)
    }

    /// Says whether strict validation would accept the value, as far as the CRD is known.
    pub fn accepts(self, value: &Value) -> bool {
        let Self::As(schema) = self else { return matches!(self, Self::Unknown) };
        let fits = match (schema.value_type.as_str(), value) {
            ("object", Value::Object(members)) => {
                schema.required.iter().all(|name| members.contains_key(name.as_str()))
                    && members.iter().all(|(name, member)| self.member(name).accepts(member))
            }
            ("array", Value::Array(items)) => items.iter().all(|item| self.item().accepts(item)),
            ("integer", Value::Number(number)) => !number.is_f64(),
            ("number", Value::Number(_)) | ("string", Value::String(_)) => true,
            ("boolean", Value::Bool(_)) | ("", _) => true,
            _ => false,
        };
        fits && (schema.choices.is_empty() || schema.choices.contains(value))
    }
}

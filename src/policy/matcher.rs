//! Which calls a rule is about.

use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use smol_str::SmolStr;
use wildmatch::WildMatch;

use super::scalar;
use crate::model::{Call, Kind, ResourceId};

/// A name in which `*` stands for any text and `?` for one character. Case does not count.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(extend("type" = ["string", "integer"]), with = "String")]
pub struct Glob {
    text: SmolStr,
    /// `None` for a plain name, which is much quicker to compare.
    wild: Option<WildMatch>,
}

impl Glob {
    pub fn matches(&self, name: &str) -> bool {
        match &self.wild {
            None => self.text.eq_ignore_ascii_case(name),
            Some(wild) => wild.matches(name),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether this is sure to match every name that `other` does.
    fn covers(&self, other: &Glob) -> bool {
        self.matches(&other.text) && !(self.text.contains('?') && other.text.contains('*'))
    }
}

impl FromStr for Glob {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A native path is often copied with its leading slash.
        let text = text.trim_start_matches('/');
        if text.is_empty() {
            return Err("an empty name matches nothing; `\"*\"` matches everything".into());
        }
        let wild = text.contains(['*', '?']).then(|| WildMatch::new_case_insensitive(text));
        Ok(Glob { text: text.into(), wild })
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Glob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar::parsed(deserializer, "a name, or a pattern such as \"prod-*\"", str::parse)
    }
}

/// One value, or a list of which any may match. Left out, it matches everything.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct AnyOf<T>(pub Vec<T>);

impl<T> AnyOf<T> {
    fn is_open(&self) -> bool {
        self.0.is_empty()
    }

    pub fn allows(&self, test: impl FnMut(&T) -> bool) -> bool {
        self.is_open() || self.0.iter().any(test)
    }
}

impl AnyOf<Glob> {
    fn matches(&self, name: &str) -> bool {
        self.allows(|glob| glob.matches(name))
    }

    fn covers(&self, other: &Self) -> bool {
        let is_covered = |theirs| self.allows(|ours| ours.covers(theirs));
        self.is_open() || (!other.is_open() && other.0.iter().all(is_covered))
    }
}

impl<T> Default for AnyOf<T> {
    fn default() -> Self {
        AnyOf(Vec::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for AnyOf<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(deserializer)? {
            Value::Array(items) if items.is_empty() => {
                return Err(D::Error::custom("an empty list matches nothing"));
            }
            Value::Array(items) => items,
            item => vec![item],
        };
        let items: Result<_, _> = items.into_iter().map(T::deserialize).collect();
        items.map(AnyOf).map_err(D::Error::custom)
    }
}

impl<T: JsonSchema> JsonSchema for AnyOf<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("AnyOf{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [item, { "type": "array", "items": item, "minItems": 1 }] })
    }
}

/// A kind of call, or `write` for every kind that may change something.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum KindName {
    Read,
    Poll,
    Token,
    Write,
    Create,
    Update,
    Delete,
    Action,
    Unknown,
}

impl KindName {
    fn covers(self, kind: Kind) -> bool {
        match self {
            Self::Write => kind.is_write(),
            Self::Read => kind == Kind::Read,
            Self::Poll => kind == Kind::Poll,
            Self::Token => kind == Kind::Token,
            Self::Create => kind == Kind::Create,
            Self::Update => kind == Kind::Update,
            Self::Delete => kind == Kind::Delete,
            Self::Action => kind == Kind::Action,
            Self::Unknown => kind == Kind::Unknown,
        }
    }
}

/// The calls for which every key that is given matches.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Matcher {
    /// The proxy user name, else the source address.
    client: AnyOf<Glob>,
    /// aws, gcp, azure, digitalocean, hetzner, or one from `catalog`.
    provider: AnyOf<Glob>,
    /// An AWS account, a Google project or an Azure subscription.
    account: AnyOf<Glob>,
    region: AnyOf<Glob>,
    /// Without the provider: ec2, container.
    service: AnyOf<Glob>,
    operation: AnyOf<Glob>,
    kind: AnyOf<KindName>,
    /// A resource's name, its native path or its whole id.
    resource: AnyOf<Glob>,
}

impl Matcher {
    pub fn matches(&self, call: &Call) -> bool {
        self.provider.matches(&call.provider)
            && self.service.matches(&call.service)
            && self.kind.allows(|name| name.covers(call.kind))
            && self.matches_client(&call.client.name)
            && self.account.matches(&call.account)
            && self.region.matches(&call.region)
            && self.operation.matches(&call.operation)
            && self.resource.allows(|glob| call.resource.as_ref().is_some_and(|id| names(glob, id)))
    }

    pub(super) fn matches_client(&self, name: &str) -> bool {
        self.client.matches(name)
    }

    pub(super) fn providers(&self) -> &[Glob] {
        &self.provider.0
    }

    pub(super) fn services(&self) -> &[Glob] {
        &self.service.0
    }

    pub(super) fn regions(&self) -> &[Glob] {
        &self.region.0
    }

    pub(super) fn operations(&self) -> &[Glob] {
        &self.operation.0
    }

    pub(super) fn allows_provider(&self, name: &str) -> bool {
        self.provider.matches(name)
    }

    pub(super) fn is_only_about_tokens(&self) -> bool {
        self.kind.0 == [KindName::Token]
    }

    /// Whether this is sure to match every call that `other` does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        use Kind::{Action, Create, Delete, Poll, Read, Token, Unknown, Update};
        let allows = |matcher: &Self, kind| matcher.kind.allows(|name| name.covers(kind));
        let kinds = [Read, Poll, Token, Create, Update, Delete, Action, Unknown];
        self.names().into_iter().zip(other.names()).all(|(ours, theirs)| ours.covers(theirs))
            && kinds.into_iter().all(|kind| allows(self, kind) || !allows(other, kind))
    }

    /// Every key but `kind`. The client is first.
    fn names(&self) -> [&AnyOf<Glob>; 7] {
        let Self { client, provider, account, region, service, operation, resource, kind: _ } =
            self;
        [client, provider, account, region, service, operation, resource]
    }

    pub(super) fn is_open(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the client alone decides.
    pub(super) fn is_only_about_clients(&self) -> bool {
        self.kind.is_open() && self.names()[1..].iter().all(|names| names.is_open())
    }
}

pub(super) fn names(glob: &Glob, id: &ResourceId) -> bool {
    let native_path = id.as_str().splitn(3, '/').nth(2).unwrap_or_default();
    [id.name(), native_path, id.as_str()].into_iter().any(|name| glob.matches(name))
}

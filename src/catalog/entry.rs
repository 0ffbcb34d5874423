//! The format of a catalog entry. `docs/contributing/catalog.md` describes it.
//!
//! A path into a request is dotted and starts at the body. One that starts with `?` names a
//! parameter instead: a query parameter, or a header that the dialect lifted.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use smol_str::SmolStr;

use super::{Fact, IdTemplate, OperationWire, Route, Router, ServiceWire};
use crate::model::{Digest, Facts, FieldPath, Hazard, Kind, Role, Shape};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    /// `provider/name`, which begins the id of each resource.
    pub service: SmolStr,
    /// Host patterns that speak plain REST for this service.
    pub hosts: Vec<String>,
    /// The account's part of each id, such as `projects/{project}`.
    pub root: IdTemplate,
    /// Routes and ids ignore case.
    pub fold_case: bool,
    /// Request members that cannot change the effect of any call.
    pub noise: Vec<FieldPath>,
    pub resources: BTreeMap<SmolStr, Arc<Resource>>,
    pub operations: BTreeMap<SmolStr, Arc<Operation>>,
    /// For the dialect alone.
    pub wire: ServiceWire,
    #[serde(skip)]
    pub router: Router,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resource {
    /// Below the service's root. Each part that ends in a variable is an ancestor, except after
    /// `{location}`, `{region}`, `{zone}`, `{provider}` and `{type...}`.
    /// So `queue/{name}/tags` is a child of `queue/{name}`:
    /// that is how state with a read of its own is modelled.
    pub id: IdTemplate,
    /// Applied to a variable wherever it comes from, so that a name and an ARN agree.
    pub spelling: BTreeMap<SmolStr, Vec<Spelling>>,
    /// Where a state names itself: the variables that an item of a list gives.
    pub keys: BTreeMap<SmolStr, FieldPath>,
    pub role: Option<Role>,
    pub health: Option<HealthRule>,
    /// By the path that a read shows them at.
    pub fields: Arc<Shape>,
    /// Other resources that this one's state lists.
    pub children: Vec<Shows>,
    /// Values for the guards, by their path in the state. They are kept, so they must be safe.
    pub facts: BTreeMap<SmolStr, Fact>,
    /// A map, or a list of keys and values, that may name the owner.
    pub tags: Option<FieldPath>,
    /// Its latest read is kept in memory, to check a write's answer against.
    pub keep: bool,
    #[serde(skip)]
    pub name: SmolStr,
    /// Of this entry's text.
    #[serde(skip)]
    pub revision: Digest,
}

impl Resource {
    /// The delete of data is judged by its name, so its reads matter only if they give that.
    pub fn is_always_watched(&self) -> bool {
        self.role.is_some_and(|role| role != Role::Data || !self.facts.is_empty())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    /// What follows the last `/`.
    AfterSlash,
    /// What follows the last `:`.
    AfterColon,
    /// An ARN's resource without its type: `web` of `arn:aws:x:r:1:thing/web`. Other text stays.
    ArnName,
    Lowercase,
    NoTrailingDot,
    /// The value is a secret, such as an API key, so an id holds its digest.
    Secret,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HealthRule {
    /// A status whose other values mean busy. Case is ignored.
    pub at: Option<FieldPath>,
    pub settled: Vec<SmolStr>,
    pub failed: Vec<SmolStr>,
    /// A state without the status is settled.
    pub optional: bool,
    /// The resource is busy while any of these is set and not empty.
    pub pending: Vec<FieldPath>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Operation {
    /// What people call it. The entry's key by default.
    pub name: SmolStr,
    pub kind: Kind,
    pub routes: Vec<Route>,
    /// Where the request gives id variables that the route does not: the first path that is there.
    /// A list gives one target for each item. A read that lacks one is a list.
    #[serde(deserialize_with = "alternatives")]
    pub keys: BTreeMap<SmolStr, Vec<FieldPath>>,
    /// Members that cannot change the effect, such as an idempotency token or a page size.
    pub noise: Vec<FieldPath>,
    /// Members that set nothing and narrow nothing, but that stay in the fingerprint.
    pub neutral: Vec<FieldPath>,

    /// Reads: what the answer holds. A member of the request that this entry does not account
    /// for may have narrowed the answer, so such a read proves nothing.
    pub shows: Vec<Shows>,
    /// Members that leave out items but not fields.
    pub filters: Vec<FieldPath>,
    pub pages: Option<Pages>,

    /// Writes: the type of the target. Without it, the write touches its whole service.
    pub resource: Option<SmolStr>,
    /// Without `resource`: the member that holds the name to give an incident. It must be safe.
    pub named_by: Option<FieldPath>,
    /// A data call, such as sending a message, touches nothing.
    pub data: bool,
    /// The list of a batch's members. Other paths then start at the member, and `keys` that it
    /// lacks are looked for in the request.
    pub each: Option<FieldPath>,
    /// Where each member of the request lands in the state. One that this entry does not account
    /// for makes the write not declarative.
    #[serde(deserialize_with = "setters")]
    pub sets: BTreeMap<FieldPath, Sets>,
    /// The write is declarative only with these values, such as `Action: UPSERT`.
    pub require: BTreeMap<FieldPath, Value>,
    /// Members that make the write not declarative, other than those in `sets`.
    pub hazards: BTreeMap<FieldPath, Hazard>,
    /// The operation is never suppressed.
    pub never: Option<Hazard>,
    /// It renews a lease or is a heartbeat, so it is never suppressed or slowed.
    pub renews: bool,
    /// Concurrency tokens outside `sets`.
    pub tokens: Vec<FieldPath>,
    /// Whole ids of other resources that the write may change.
    pub links: Vec<IdTemplate>,
    /// It may clear fields of its target that the request leaves out.
    pub resets: bool,
    /// It may change any field of its target, and the target's relatives.
    pub wide: bool,
    /// It replaces a pool's nodes, whatever it sets.
    pub rolls: bool,
    /// Each call makes a new revision, which a read shows in this field.
    pub revises: Option<FieldPath>,
    /// Values for the guards, by their path in the request. They are kept, so they must be safe.
    pub facts: BTreeMap<SmolStr, Fact>,

    /// For the dialect alone: how to decode the request and how to make up its answer.
    pub wire: OperationWire,
    /// Of this entry's text and the service's own settings.
    #[serde(skip)]
    pub revision: Digest,
}

impl Operation {
    /// Every member of a request that the entry accounts for.
    pub fn members(&self) -> impl Iterator<Item = &FieldPath> {
        let lists = [&self.noise, &self.neutral, &self.filters, &self.tokens];
        let pages = self.pages.iter().map(|pages| &pages.token);
        let listed = lists.into_iter().chain(self.keys.values()).chain(pages).flatten();
        listed.chain(self.sets.keys()).chain(self.require.keys()).chain(self.hazards.keys())
    }

    /// Whether some request to this operation could be suppressed.
    pub fn is_suppressible(&self) -> bool {
        self.kind == Kind::Update
            && self.never.is_none()
            && !self.renews
            && self.revises.is_none()
            && self.resource.is_some()
            && !self.sets.is_empty()
    }
}

/// Where an answer, or a parent's state, holds resources of one type.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shows {
    pub resource: SmolStr,
    /// The one state. The whole answer by default.
    pub at: FieldPath,
    /// Many states. The path passes through lists, and `*` is each member of a map.
    pub each: Option<FieldPath>,
    /// In place of the resource's own `keys`.
    pub keys: BTreeMap<SmolStr, FieldPath>,
    /// A concurrency token beside the state, by its path in the answer.
    pub token: Option<FieldPath>,
    /// The read shows only these fields.
    pub only: Option<Vec<FieldPath>>,
}

impl Shows {
    /// Where an item has each variable of its id.
    pub fn keys_of<'a>(&'a self, resource: &'a Resource) -> &'a BTreeMap<SmolStr, FieldPath> {
        if self.keys.is_empty() { &resource.keys } else { &self.keys }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pages {
    /// In the request: asks for a later page.
    pub token: Vec<FieldPath>,
    /// In the answer: if any is set and not empty, the list is unfinished.
    pub next: Vec<FieldPath>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sets {
    /// The path in the state; `""` is the whole state. The request's own path by default.
    pub to: Option<FieldPath>,
    pub how: How,
    /// Left out, it still clears the field.
    pub always: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    /// The value becomes the field.
    #[default]
    Replace,
    /// Each member, or each item of a keyed list, is replaced; the others stay.
    Merge,
    /// A JSON merge patch: objects merge at every depth, and `null` clears.
    Patch,
    /// Each path of the request's mask is replaced, present or not. With no mask, a merge.
    Mask,
    /// The value lists the members or keyed items to take away.
    Remove,
}

/// `pool: name` is short for `pool: [name]`.
fn alternatives<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<SmolStr, Vec<FieldPath>>, D::Error> {
    with_shorthand(deserializer, |path| vec![path])
}

/// `nodeVersion: version` is short for `nodeVersion: { to: version }`.
fn setters<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<FieldPath, Sets>, D::Error> {
    with_shorthand(deserializer, |to| Sets { to: Some(to), ..Sets::default() })
}

fn with_shorthand<'de, D, K, V>(
    deserializer: D,
    from_path: fn(FieldPath) -> V,
) -> Result<BTreeMap<K, V>, D::Error>
where
    D: Deserializer<'de>,
    K: Deserialize<'de> + Ord,
    V: serde::de::DeserializeOwned,
{
    let expand = |(key, value)| match value {
        Value::String(path) => Ok((key, from_path(path.as_str().into()))),
        full => Ok((key, V::deserialize(full).map_err(serde::de::Error::custom)?)),
    };
    BTreeMap::<K, Value>::deserialize(deserializer)?.into_iter().map(expand).collect()
}

/// The facts that the recipes give, where `find` says what stands at a path.
pub fn derive_facts<'v>(
    recipes: &BTreeMap<SmolStr, Fact>,
    find: impl Fn(&FieldPath) -> Option<&'v Value>,
) -> Facts {
    let derive = |(name, fact): (&SmolStr, &Fact)| {
        Some((name.clone(), fact.derive(fact.path().and_then(&find))?))
    };
    recipes.iter().filter_map(derive).collect()
}

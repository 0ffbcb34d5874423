//! How a value for the guards is picked out of a state or a request.
//! `docs/contributing/catalog.md` lists the facts.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;
use smol_str::SmolStr;

use super::{derive_facts, vcpus};
use crate::model::{FieldPath, scalar_text};

/// `nodes: count` is short for `nodes: { at: count }`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Fact(Recipe);

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Recipe {
    at: Option<FieldPath>,
    /// The value is a set of tags: take the first of these that is there, and keep no other.
    /// A key gives its value; a prefix that ends in `*` gives the rest of the tag's key.
    tag: Vec<SmolStr>,
    /// Translates the cloud's words, whatever their case.
    map: BTreeMap<SmolStr, Value>,
    /// The value is a list: take these facts of each item.
    each: BTreeMap<SmolStr, Fact>,
    #[serde(rename = "as")]
    function: Option<Function>,
    /// The fact where all of the above gives none.
    or: Option<Value>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Function {
    Count,
    GoogleVcpus,
    AwsVcpus,
    AzureVcpus,
    DigitaloceanVcpus,
    Taints,
}

impl TryFrom<Value> for Fact {
    type Error = serde_json::Error;

    fn try_from(entry: Value) -> Result<Self, Self::Error> {
        match entry {
            Value::String(path) => Ok(Recipe { at: Some((*path).into()), ..Recipe::default() }),
            full => Recipe::deserialize(full),
        }
        .map(Fact)
    }
}

impl Fact {
    /// `None` for a constant.
    pub fn path(&self) -> Option<&FieldPath> {
        self.0.at.as_ref()
    }

    /// The fact, given what stands at its path.
    pub fn derive(&self, found: Option<&Value>) -> Option<Value> {
        let found = found.filter(|value| !value.is_null());
        found.and_then(|value| self.convert(value)).or_else(|| self.0.or.clone())
    }

    fn convert(&self, value: &Value) -> Option<Value> {
        let Recipe { tag, map, each, function, .. } = &self.0;
        if !each.is_empty() {
            let facts = |item| derive_facts(each, |path| path.find(item)).into_iter();
            let object = |item| Value::from_iter(facts(item));
            return Some(value.as_array()?.iter().map(object).collect());
        }
        if !tag.is_empty() {
            return find_tag(value, tag).map(Value::from);
        }
        if !map.is_empty() {
            let word = scalar_text(value);
            let known = map.iter().find(|(known, _)| known.eq_ignore_ascii_case(&word));
            return known.map(|(_, meaning)| meaning.clone());
        }
        match function {
            None => Some(value.clone()),
            Some(Function::Count) => Some(value.as_array()?.len().into()),
            Some(Function::GoogleVcpus) => fewest(value, vcpus::google),
            Some(Function::AwsVcpus) => fewest(value, vcpus::aws),
            Some(Function::AzureVcpus) => fewest(value, vcpus::azure),
            Some(Function::DigitaloceanVcpus) => fewest(value, vcpus::digitalocean),
            Some(Function::Taints) => taints(value),
        }
    }
}

/// A pool that may use several machine types is sure only of the smallest.
fn fewest(types: &Value, vcpus: fn(&str) -> Option<u64>) -> Option<Value> {
    let types = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice);
    types.iter().map(|name| vcpus(name.as_str()?)).min()?.map(Value::from)
}

/// The taints that keep pods away, as sorted `key=value`. Each cloud has objects or `key=value:Effect`.
fn taints(taints: &Value) -> Option<Value> {
    let parts = |taint: &Value| match taint.as_str() {
        Some(text) => text.rsplit_once(':').map(|(pair, effect)| (pair.into(), effect.into())),
        None => {
            let (key, value) =
                (taint["key"].as_str()?, taint["value"].as_str().unwrap_or_default());
            Some((format!("{key}={value}"), scalar_text(&taint["effect"]).into()))
        }
    };
    let binds = |(_, effect): &(String, String)| !effect.to_ascii_lowercase().starts_with("prefer");
    let binding = taints.as_array()?.iter().filter_map(parts).filter(binds);
    Some(binding.map(|(pair, _)| pair).collect::<BTreeSet<_>>().into_iter().collect())
}

/// The first of `wanted` among tags in any cloud's form.
pub fn find_tag<'v>(tags: &'v Value, wanted: &[SmolStr]) -> Option<&'v str> {
    let text = |tag: &'v Value, names: [&str; 2]| names.iter().find_map(|name| tag[name].as_str());
    let pair = |tag: &'v Value| match tag.as_str() {
        Some(plain) => Some((plain, None)),
        None => Some((text(tag, ["Key", "key"])?, text(tag, ["Value", "value"]))),
    };
    let pairs: Vec<(&str, Option<&str>)> = match tags {
        Value::Object(map) => map.iter().map(|(key, value)| (&**key, value.as_str())).collect(),
        list => list.as_array()?.iter().filter_map(pair).collect(),
    };
    wanted.iter().find_map(|wanted| {
        let given = |&(key, value): &(&'v str, Option<&'v str>)| match wanted.strip_suffix('*') {
            Some(prefix) => key.strip_prefix(prefix),
            None => value.filter(|_| key == wanted),
        };
        pairs.iter().filter_map(given).find(|text| !text.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn derive(recipe: Value, found: Value) -> Option<Value> {
        Fact::try_from(recipe).unwrap().derive(Some(&found))
    }

    #[test]
    fn only_the_wanted_tag_is_kept_in_each_form_of_tags() {
        let recipe = json!({"at": "tags", "tag": ["cluster", "kubernetes.io/cluster/*"]});
        for tags in [
            json!({"token": "s3cret", "cluster": "prod"}),
            json!([{"Key": "kubernetes.io/cluster/prod", "Value": "owned"}]),
            json!(["web", "kubernetes.io/cluster/prod"]),
        ] {
            assert_eq!(derive(recipe.clone(), tags), Some(json!("prod")));
        }
        assert_eq!(derive(recipe, json!({"token": "s3cret"})), None);
    }

    #[test]
    fn a_word_outside_the_map_gives_the_fallback() {
        let recipe = json!({"at": "status", "map": {"RUNNING": "running"}, "or": "busy"});
        assert_eq!(derive(recipe.clone(), json!("Running")), Some(json!("running")));
        assert_eq!(derive(recipe, json!("NEW_WORD")), Some(json!("busy")));
    }

    #[test]
    fn a_mix_of_machine_types_counts_as_its_smallest_unless_one_is_unknown() {
        let recipe = json!({"at": "types", "as": "aws_vcpus"});
        assert_eq!(derive(recipe.clone(), json!(["m5.2xlarge", "m5.large"])), Some(json!(2)));
        assert_eq!(derive(recipe, json!(["m5.large", "m5.metal"])), None);
    }
}

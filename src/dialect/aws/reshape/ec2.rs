//! EC2: its two spellings of each name, tags on any type, attributes and security group rules.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Members, for_each_object, list};
use crate::catalog::{IdSegment, Service};

/// Each kind of peer that a rule may list, with the member that names one.
const PEERS: [(&str, &str); 4] = [
    ("groups", "groupId"),
    ("ipRanges", "cidrIp"),
    ("ipv6Ranges", "cidrIpv6"),
    ("prefixListIds", "prefixListId"),
];

/// A request has `Key` where an answer has `key`. The items of lists are compared whole, so there
/// the request takes the answer's spelling.
pub fn respell(value: &mut Value, in_list: bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| respell(item, true)),
        Value::Object(members) => {
            members.values_mut().for_each(|member| respell(member, in_list));
            if in_list {
                let renamed = std::mem::take(members).into_iter();
                *members = renamed.map(|(name, member)| (swap_first_case(name), member)).collect();
            }
        }
        _ => {}
    }
}

/// Swapping, unlike lowering, keeps any two names apart.
fn swap_first_case(name: impl Into<String>) -> String {
    let mut swapped = name.into();
    match swapped.get_mut(..1) {
        Some(first) if first.starts_with(char::is_uppercase) => first.make_ascii_lowercase(),
        Some(first) => first.make_ascii_uppercase(),
        None => {}
    }
    swapped
}

/// The variables that address a resource of any type, which its id's prefix tells.
fn typed(service: &Service, id: &str) -> Value {
    let prefix = id.rsplit_once('-').map_or(id, |(prefix, _)| prefix);
    let name = service.wire.types.get(prefix).map_or(prefix, |name| name.as_str());
    let collection = match service.resources.get(name).and_then(|resource| resource.id.0.first()) {
        Some(IdSegment::Literal(collection)) => collection.as_str(),
        _ => name,
    };
    json!({"id": id, "collection": collection, "type": name})
}

pub fn type_resources(service: &Service, ids: &mut Value) -> Option<()> {
    for id in ids.as_array_mut()? {
        *id = typed(service, id.as_str()?);
    }
    Some(())
}

/// A list of tags that is filtered by one resource's id is a read of that resource.
pub fn name_tagged(service: &Service, body: &mut Members) {
    let filters = body.get("Filter").and_then(Value::as_array).into_iter().flatten();
    let ids: Vec<_> = filters.filter(|f| f["name"] == "resource-id").map(|f| &f["value"]).collect();
    if let [Value::Array(ids)] = ids[..]
        && let [Value::String(id)] = &ids[..]
    {
        let resource = typed(service, id);
        body.insert("Resource".into(), resource);
    }
}

/// From one list of tags to a list of `resources`, each with its `tagSet`.
pub fn group_tags(service: &Service, members: &mut Members) -> Option<()> {
    let mut tags = BTreeMap::<String, Vec<Value>>::new();
    for tag in list(members.remove("tagSet")?) {
        let own = tags.entry(tag["resourceId"].as_str()?.into()).or_default();
        own.push(json!({"key": tag["key"], "value": tag["value"]}));
    }
    let resource = |(id, tags): (String, Vec<Value>)| {
        let mut resource = typed(service, &id);
        resource["tagSet"] = tags.into();
        resource
    };
    members.insert("resources".into(), tags.into_iter().map(resource).collect());
    Some(())
}

/// Attributes are read one at a time, so a write of just one gets that one's name in `Attribute`.
pub fn name_attribute(body: &mut Members) {
    if let Some(name) = body.remove("Attribute") {
        let member = name.as_str().map(swap_first_case).filter(|member| !body.contains_key(member));
        match (member, body.get("Value")) {
            (Some(member), Some(value)) if body.len() == 2 => {
                body.insert(member, json!({"Value": value}));
                body.remove("Value");
            }
            _ => drop(body.insert("UnmatchedAttribute".into(), name)),
        }
    }
    let is_key = |name: &str| name.ends_with("Id") && !name.ends_with("GroupId");
    let attributes: Vec<_> = body.keys().filter(|name| !is_key(name)).collect();
    if let [only] = attributes[..] {
        let name =
            if only.ends_with("GroupId") { "groupSet".into() } else { swap_first_case(only) };
        body.insert("Attribute".into(), name.into());
    }
}

pub fn split_rules_of_groups(members: &mut Members) -> Option<()> {
    for_each_object(members, &["securityGroupInfo"], &mut |group| {
        let mut lists = group.iter_mut().filter(|(name, _)| name.starts_with("ipPermissions"));
        lists.try_for_each(|(_, rules)| split_rules(rules))
    })
}

/// Gives each rule a single `peer`, since EC2 groups peers in its own way.
pub fn split_rules(rules: &mut Value) -> Option<()> {
    let mut split = Vec::new();
    for rule in list(rules.take()) {
        let Value::Object(mut rule) = rule else { return None };
        if rule.get("ipProtocol").is_some_and(|protocol| protocol == "-1") {
            rule.retain(|name, _| !name.ends_with("Port"));
        }
        let peers = PEERS.map(|(kind, key)| (list(rule.remove(kind).unwrap_or_default()), key));
        // Each peer gets a copy of the rest, which must not make the request grow without bound.
        rule.iter().all(|(name, value)| is_short(name, value)).then_some(())?;
        (rule.len() <= 3).then_some(())?;
        let before = split.len();
        for (peers, key) in peers {
            for peer in peers {
                let Value::Object(mut peer) = peer else { return None };
                let name = peer.remove(key).or_else(|| peer.remove("groupName"))?;
                peer.remove("userId");
                peer.extend(rule.clone());
                peer.insert("peer".into(), name);
                split.push(peer.into());
            }
        }
        if split.len() == before {
            split.push(rule.into());
        }
    }
    *rules = Value::Array(split);
    Some(())
}

fn is_short(name: &str, value: &Value) -> bool {
    name.len() <= 16 && value.as_str().is_some_and(|text| text.len() <= 16)
}

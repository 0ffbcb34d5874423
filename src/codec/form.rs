//! Parses forms with dotted names, such as `Tags.member.1.Key=a`. Every scalar is text.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::DecodeError::{Ambiguous, Malformed, TooDeep};
use super::xml::Collections;
use super::{DEEPEST, Result, ValueBudget};

/// The decoded pairs of a form or a query. One that is not UTF-8 is an error, since replacing its
/// bytes would make two values look alike.
pub fn pairs(text: &str) -> impl Iterator<Item = Result<(Cow<'_, str>, Cow<'_, str>)>> {
    text.split('&').filter(|pair| !pair.is_empty()).map(|pair| {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        decode(name).zip(decode(value)).ok_or(Malformed)
    })
}

fn decode(text: &str) -> Option<Cow<'_, str>> {
    if !text.bytes().any(|byte| matches!(byte, b'+' | b'%')) {
        return Some(text.into());
    }
    let spaced = text.replace('+', " ");
    Some(percent_decode_str(&spaced).decode_utf8().ok()?.into_owned().into())
}

/// Numbered names become a list if they run from 1 without a gap.
pub fn parse<'a>(
    pairs: impl Iterator<Item = Result<(Cow<'a, str>, Cow<'a, str>)>>,
    collections: Collections<'_>,
) -> Result<Map<String, Value>> {
    let (mut root, budget) = (Map::new(), ValueBudget::new());
    for pair in pairs {
        let (name, value) = pair?;
        let mut steps = name.split('.');
        let last = steps.next_back().unwrap_or_default();
        let parent = steps.enumerate().try_fold(&mut root, |parent, (depth, step)| {
            TooDeep.unless(depth < DEEPEST)?;
            let member = match parent.entry(step) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => budget.take(1).map(|()| new.insert(Map::new().into()))?,
            };
            member.as_object_mut().ok_or(Ambiguous)
        })?;
        budget.take(1)?;
        Ambiguous.unless(parent.insert(last.into(), value.into()).is_none())?;
    }
    fold_members(&mut root, collections).ok_or(Ambiguous)?;
    Ok(root)
}

fn fold_members(members: &mut Map<String, Value>, collections: Collections<'_>) -> Option<()> {
    members.iter_mut().try_for_each(|(name, value)| fold(name, value, collections))
}

fn fold(name: &str, value: &mut Value, collections: Collections<'_>) -> Option<()> {
    let members = match value {
        Value::Object(members) => members,
        Value::String(text) if text.is_empty() && collections.knows(name) => {
            *value = collections.empty(name);
            return Some(());
        }
        _ => return Some(()),
    };
    if members.len() == 1
        && let Some((item, Value::Object(numbered))) = members.iter_mut().next()
        && collections.holds(name, item)
        && is_numbered(numbered)
    {
        *value = Collections::gather(item, items(numbered, collections)?)?;
    } else if collections.is_always_map(name) {
        return None;
    } else if is_numbered(members) {
        *value = items(members, collections)?.into();
    } else {
        fold_members(members, collections)?;
    }
    Some(())
}

fn position(name: &str) -> Option<usize> {
    name.parse::<usize>().ok().filter(|_| !name.starts_with(['0', '+']))
}

fn is_numbered(members: &Map<String, Value>) -> bool {
    members.keys().all(|name| position(name).is_some_and(|at| at <= members.len()))
}

fn items(numbered: &mut Map<String, Value>, collections: Collections<'_>) -> Option<Vec<Value>> {
    fold_members(numbered, collections)?;
    let mut items = vec![Value::Null; numbered.len()];
    for (name, item) in numbered {
        items[position(name)? - 1] = item.take();
    }
    Some(items)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tree(text: &str) -> Option<Value> {
        let collections = json!({"Tags": ["Tag"], "Zones": [], "Attributes": ["entry"]});
        parse(pairs(text), Collections(&collections)).map(Value::from).ok()
    }

    #[test]
    fn each_way_to_write_a_list_or_a_map_gives_one() {
        let text = "Tags.Tag.1.Key=a+b%2B&Ids.member.2=y&Ids.member.1=x&Zones=&Name=&Flat.1=z\
            &Attributes.entry.1.key=k.1&Attributes.entry.1.value=v";
        let expected = json!({
            "Tags": [{"Key": "a b+"}], "Ids": ["x", "y"], "Zones": [], "Name": "", "Flat": ["z"],
            "Attributes": {"k.1": "v"},
        });
        assert_eq!(tree(text), Some(expected));
    }

    #[test]
    fn items_are_in_the_order_of_their_numbers() {
        let text: String = (1..=12).map(|n| format!("L.{n}={n}&")).collect();
        let expected: Vec<_> = (1..=12).map(|n| n.to_string()).collect();
        assert_eq!(tree(&text), Some(json!({"L": expected})));
    }

    #[test]
    fn odd_numbering_is_not_taken_for_a_list() {
        for text in ["L.0=a", "L.2=a", "L.01=a", "L.1=a&L.3=b", "L.99999999999999999999=a"] {
            assert!(tree(text).unwrap()["L"].is_object(), "{text}");
        }
    }

    #[test]
    fn what_two_parsers_could_read_differently_is_refused() {
        let deep = format!("{}z=1", "a.".repeat(DEEPEST + 1));
        for text in ["A=1&A=2", "A=1&A.B=2", "A.B=2&A=1", "A=%FF", "Attributes.k=v", &deep] {
            assert_eq!(tree(text), None, "{text}");
        }
    }
}

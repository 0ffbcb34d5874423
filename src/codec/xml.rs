//! Parses XML. Every scalar is text, and an attribute is a member named `@name`.

use std::io::BufRead;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use serde_json::map::Entry;
use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::DecodeError::{Ambiguous, Malformed, TooDeep, UnknownEncoding};
use super::{DEEPEST, Result, Skim, ValueBudget};

/// Says which elements are lists and maps, which XML and forms do not show.
///
/// It maps the name of each to the names of its items. `member` and `item` need no mention, and
/// `entry` makes a map.
#[derive(Clone, Copy)]
pub struct Collections<'a>(pub &'a Value);

impl<'a> Collections<'a> {
    pub(super) fn knows(self, name: &str) -> bool {
        self.0.get(name).is_some()
    }

    /// Whether `item` is what the items of `name` are called.
    pub fn holds(self, name: &str, item: &str) -> bool {
        matches!(item, "member" | "item") || self.items(name).iter().any(|known| known == item)
    }

    /// One name may be a map in one place and a list in another.
    pub(super) fn is_always_map(self, name: &str) -> bool {
        matches!(self.items(name), [only] if only == "entry")
    }

    fn items(self, name: &str) -> &'a [Value] {
        self.0[name].as_array().map_or(&[], Vec::as_slice)
    }

    pub(super) fn empty(self, name: &str) -> Value {
        if self.is_always_map(name) { Map::new().into() } else { Value::Array(Vec::new()) }
    }

    /// The list or map that `items` make. `None` if a map's entries are malformed or repeated.
    pub(super) fn gather(item: &str, items: Vec<Value>) -> Option<Value> {
        if item != "entry" {
            return Some(items.into());
        }
        let mut map = Map::new();
        for entry in items {
            let Value::Object(mut entry) = entry else { return None };
            let mut take = |names: [&str; 2]| names.iter().find_map(|name| entry.remove(*name));
            let Value::String(key) = take(["key", "Name"])? else { return None };
            let value = take(["value", "Value"]).unwrap_or_else(|| "".into());
            if !entry.is_empty() || map.insert(key, value).is_some() {
                return None;
            }
        }
        Some(map.into())
    }
}

/// The top-level elements by name. Elements that share a name become a list.
/// A DOCTYPE, or text beside elements, is an error.
pub fn parse(bytes: &[u8], collections: Collections<'_>) -> Result<Map<String, Value>> {
    skim(bytes, collections, None)
}

/// As [`parse`], but a [`Document`](super::Document) has to complete the items that `skim` picks.
pub fn skim(
    bytes: &[u8],
    collections: Collections<'_>,
    mut skim: Option<Skim<'_>>,
) -> Result<Map<String, Value>> {
    let mut reader = Reader::from_str(std::str::from_utf8(bytes).or(Err(Malformed))?);
    reader.config_mut().expand_empty_elements = true;
    // The children of all open elements share one stack, so that an element allocates nothing.
    let mut children: Vec<(SmolStr, Value)> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let (mut text, budget) = (String::new(), ValueBudget::new());
    loop {
        match reader.read_event().or(Err(Malformed))? {
            Event::Start(start) if is_blank(&text) => {
                TooDeep.unless(open.len() < DEEPEST)?;
                open.push(children.len());
                budget.take(1)?;
                push_attributes(&start, &mut children, &budget)?;
                if let Some(skim) = &mut skim {
                    skim.opened(&start, open.len(), reader.buffer_position() as usize, collections);
                }
                text.clear();
            }
            Event::End(end) => {
                let name = end.name().into_inner();
                let own = children.drain(open.pop().ok_or(Malformed)?..);
                let value = element(name, own, &text, collections).ok_or(Ambiguous)?;
                children.push((name.into(), value));
                text.clear();
                let (at, siblings) = (reader.buffer_position() as usize, open.last().unwrap_or(&0));
                if let Some(skim) = &mut skim
                    && let Some((length, span)) =
                        skim.closed(open.len() + 1, at, bytes, &children[*siblings..])
                {
                    reader.stream().consume(length);
                    children.push(span);
                }
            }
            Event::Text(part) => text.push_str(&part.xml10_content()),
            Event::CData(part) => text.push_str(&part.xml10_content()),
            Event::GeneralRef(reference) => {
                match reference.resolve_char_ref().or(Err(Malformed))? {
                    Some(character) => text.push(character),
                    None => text.push_str(resolve_xml_entity(&reference).ok_or(Malformed)?),
                }
            }
            Event::Decl(declaration) => {
                let encoding = declaration.encoding().transpose().or(Err(Malformed))?;
                UnknownEncoding
                    .unless(encoding.is_none_or(|it| it.eq_ignore_ascii_case("utf-8")))?;
            }
            Event::Comment(_) => {}
            Event::Eof if skim.as_ref().is_some_and(|skim| skim.is_mistaken) => {
                return parse(bytes, collections);
            }
            Event::Eof if open.is_empty() && is_blank(&text) => {
                return Ok(members(children.into_iter()));
            }
            _ => return Err(Malformed),
        }
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_ascii_start().is_empty()
}

fn push_attributes(
    start: &BytesStart<'_>,
    children: &mut Vec<(SmolStr, Value)>,
    budget: &ValueBudget,
) -> Result<()> {
    // A repeated attribute is kept twice. The reader's own check takes quadratic time.
    for attribute in start.attributes().with_checks(false) {
        let attribute = attribute.or(Err(Malformed))?;
        budget.take(1)?;
        if attribute.key.as_namespace_binding().is_none() {
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).or(Err(Malformed))?;
            children.push((["@", attribute.key.into_inner()].into_iter().collect(), value.into()));
        }
    }
    Ok(())
}

fn element(
    name: &str,
    children: std::vec::Drain<'_, (SmolStr, Value)>,
    text: &str,
    collections: Collections<'_>,
) -> Option<Value> {
    match children.as_slice() {
        [] if is_blank(text) && collections.knows(name) => Some(collections.empty(name)),
        [] => Some(text.into()),
        _ if !is_blank(text) => None,
        [(first, _), rest @ ..]
            if rest.iter().all(|(other, _)| other == first) && collections.holds(name, first) =>
        {
            Collections::gather(&first.clone(), children.map(|(_, item)| item).collect())
        }
        _ => Some(members(children).into()),
    }
}

fn members(children: impl Iterator<Item = (SmolStr, Value)>) -> Map<String, Value> {
    let mut members = Map::new();
    let mut repeated = foldhash::HashSet::default();
    for (name, value) in children {
        match members.entry(name.as_str()) {
            Entry::Vacant(free) => drop(free.insert(value)),
            Entry::Occupied(taken) => match (repeated.insert(name), taken.into_mut()) {
                (false, Value::Array(items)) => items.push(value),
                (_, first) => *first = vec![first.take(), value].into(),
            },
        }
    }
    members
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tree(text: &str) -> Option<Value> {
        let collections = json!({"Subnets": ["Subnet"], "tagSet": [], "Attributes": ["entry"]});
        parse(text.as_bytes(), Collections(&collections)).map(|mut roots| roots["R"].take()).ok()
    }

    #[test]
    fn lists_and_maps_lose_their_item_names() {
        let text = "<?xml version='1.0' encoding='UTF-8'?>\n<R xmlns='x'>
            <Subnets><Subnet>a</Subnet></Subnets> <tagSet>\n</tagSet> <Rule>1</Rule><Rule>2</Rule>
            <Deep><member><member>b</member></member></Deep>
            <Attributes><entry><key>k</key><value/></entry></Attributes></R>";
        let expected = json!({
            "Subnets": ["a"], "tagSet": [], "Rule": ["1", "2"], "Deep": [["b"]],
            "Attributes": {"k": ""},
        });
        assert_eq!(tree(text), Some(expected));
    }

    #[test]
    fn text_and_attributes_are_kept_exactly() {
        let text = "<R><A> a&amp;&#98;<![CDATA[<]]><!-- c --> </A><G xsi:type='Group'/></R>";
        assert_eq!(tree(text), Some(json!({"A": " a&b< ", "G": {"@xsi:type": "Group"}})));
    }

    #[test]
    fn what_two_parsers_could_read_differently_is_refused() {
        let entry = "<entry><key>k</key><value>v</value></entry>";
        let deep = format!("<R>{}{}</R>", "<a>".repeat(DEEPEST), "</a>".repeat(DEEPEST));
        for text in [
            "<!DOCTYPE R [<!ENTITY e 'x'>]><R>&e;</R>",
            "<?xml version='1.0' encoding='ISO-8859-1'?><R/>",
            "<R>&nbsp;</R>",
            "<R>a<B/></R>",
            "<R><B/>a</R>",
            "<R><B></R>",
            "<R>",
            &format!("<R><Attributes>{entry}{entry}</Attributes></R>"),
            &deep,
        ] {
            assert_eq!(tree(text), None, "{text}");
        }
    }
}

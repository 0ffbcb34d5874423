//! Reads the items of one XML list only as far as the members that name them.
//!
//! Most items of a long list are unwatched or unchanged, and need no tree.

use std::ops::Range;

use memchr::memmem;
use quick_xml::events::BytesStart;
use serde_json::{Value, json};
use smol_str::SmolStr;

use super::xml::Collections;

/// The member that says where a skimmed item's content lies. No XML value is a number, so no
/// element can pass for it.
const SPAN: &str = "#span";

pub struct Skim<'a> {
    list: &'a str,
    keys: Vec<&'a str>,
    /// The depth of the list's element, while it is open.
    list_depth: Option<usize>,
    /// The name of the open item, and where its content starts.
    item: Option<(SmolStr, usize)>,
    /// An element of the list's name has turned out to be no list, so its items are needed whole.
    pub(super) is_mistaken: bool,
}

impl<'a> Skim<'a> {
    /// `list` is the name of the list's element, and `keys` are those of the members to read.
    pub fn new(list: &'a str, keys: Vec<&'a str>) -> Self {
        Self { list, keys, list_depth: None, item: None, is_mistaken: false }
    }

    /// An element's content starts at `at`. An item with attributes is read whole.
    pub(super) fn opened(
        &mut self,
        tag: &BytesStart<'_>,
        depth: usize,
        at: usize,
        known: Collections<'_>,
    ) {
        let (name, tag): (_, &str) = (tag.name().into_inner(), tag);
        match self.list_depth {
            None if name == self.list => self.list_depth = Some(depth),
            Some(list) if depth == list + 1 => {
                let is_item = tag != "entry" && known.holds(self.list, tag);
                self.item = is_item.then(|| (tag.into(), at));
            }
            _ => {}
        }
    }

    /// An element has ended at `at`, and is the last of `siblings`. If that leaves an item with all
    /// its keys, gives how many bytes to pass over, and the member that stands for them.
    pub(super) fn closed(
        &mut self,
        depth: usize,
        at: usize,
        text: &[u8],
        siblings: &[(SmolStr, Value)],
    ) -> Option<(usize, (SmolStr, Value))> {
        let (name, value) = siblings.last()?;
        if self.list_depth.take_if(|list| *list == depth).is_some() {
            self.is_mistaken |= value.is_object();
        }
        let has = |key: &&str| siblings.iter().any(|(name, _)| name == key);
        let is_key = self.keys.contains(&name.as_str());
        if depth != self.list_depth? + 2 || !is_key || !self.keys.iter().all(has) {
            return None;
        }
        let (name, start) = self.item.take()?;
        let Some(length) = rest_of_element(&text[at..], &name) else {
            // Another try could scan the whole text again.
            self.keys.clear();
            return None;
        };
        Some((length, (SmolStr::new_static(SPAN), json!([start, at + length]))))
    }
}

/// Where the content of a skimmed item lies in its text.
pub(super) fn span(item: &Value) -> Option<Range<usize>> {
    let [start, end] = [0, 1].map(|index| item[SPAN][index].as_u64()?.try_into().ok());
    Some(start?..end?)
}

/// How far it is to the end tag of the open element. `None` where only a parser can tell.
fn rest_of_element(text: &[u8], name: &str) -> Option<usize> {
    let mut depth = 0usize;
    for at in memmem::find_iter(text, name) {
        let closes = text[..at].ends_with(b"</");
        match text[at + name.len()..] {
            _ if !closes && !text[..at].ends_with(b"<") => {}
            [b'>', ..] if !closes => depth += 1,
            [b'>', ..] if depth > 0 => depth -= 1,
            [b'>', ..] => return Some(at - 2).filter(|&end| !may_hide_tags(&text[..end])),
            [next, ..] if next.is_ascii_whitespace() => return None,
            _ => {}
        }
    }
    None
}

/// A comment, CDATA or a processing instruction may hold what looks like one.
fn may_hide_tags(text: &[u8]) -> bool {
    memchr::memchr2_iter(b'!', b'?', text).any(|at| text[..at].ends_with(b"<"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::{Document, Part, xml};
    use crate::model::FieldPath;

    /// Each item, and whether it was skimmed.
    fn items(list: &str, skims: bool) -> Option<Vec<(Value, bool)>> {
        let text = format!("<R><set xmlns='n'>{list}</set><next>t</next></R>");
        let (text, collections) = (text.as_bytes(), Collections(&Value::Null));
        let skim = skims.then(|| Skim::new("set", vec!["id"]));
        let tree: Value = xml::skim(text, collections, skim).ok()?.into();
        assert_eq!(tree["R"]["next"], "t");
        let (document, mut found) =
            (Document::Xml { tree, text, collections, reshape: Box::new(Some) }, Vec::new());
        document
            .root()
            .each(FieldPath::from("R.set").steps(), &mut |item| {
                let was_skimmed = matches!(item, Part::Tree(item) if span(item).is_some());
                found.push((document.item(item)?.into_owned(), was_skimmed));
                Ok(())
            })
            .ok()?;
        Some(found)
    }

    #[test]
    fn a_skimmed_item_reads_as_a_parsed_one() {
        for (content, is_skimmed) in [
            ("<id>a</id>", true),
            ("\n <x>item> &lt;/item&gt; ?!</x>\n <id>a</id> <y/>\n", true),
            ("<id>a</id><set><item><id>b</id><item/></item><item>c</item></set><items/>", true),
            ("<x><id>deep</id></x>", false),
            ("<id>a</id><x><![CDATA[</item>]]></x>", false),
            ("<id>a</id><!-- <item> --><x><item >b</item></x>", false),
            ("<id>a</id><x><item kind='k'><b/></item></x>", false),
        ] {
            let list = format!("<item>{content}</item><item kind='k'><id>z</id></item>");
            let (whole, skimmed) = (items(&list, false).unwrap(), items(&list, true).unwrap());
            assert_eq!(skimmed, [(whole[0].0.clone(), is_skimmed), whole[1].clone()], "{content}");
        }
    }

    #[test]
    fn nothing_is_left_skimmed_within_what_is_read_whole() {
        let item = "<item><id>a</id><x>1</x></item>";
        for list in [format!("{item}<other/>"), format!("<item k='v'><set>{item}</set></item>")] {
            assert_eq!(items(&list, true).unwrap(), items(&list, false).unwrap(), "{list}");
        }
    }

    #[test]
    fn what_is_broken_within_an_item_shows_when_it_is_read() {
        assert_eq!(items("<item><id>a</id><x></y></item>", true), None);
    }
}

//! Finds the gaps between the items of an XML list. What is malformed shows when a part is parsed.

use memchr::memmem;
use quick_xml::parser::{ElementParser, Parser};
use smol_str::SmolStr;

use super::{Cut, Scanner};

/// How the markup that is not a tag starts and ends.
const NOT_TAGS: [(&[u8], &[u8]); 3] = [(b"<!--", b"-->"), (b"<![CDATA[", b"]]>"), (b"<?", b"?>")];

#[derive(Default)]
pub(super) struct Xml {
    /// The names of the lists that lead to the items, outermost first.
    lists: Vec<SmolStr>,
    /// The names of the open elements around the items.
    open: Vec<Vec<u8>>,
    /// How many elements of the current item are open.
    within_item: usize,
    /// The name of the element that has just ended.
    previous: Vec<u8>,
    at: usize,
}

impl Xml {
    pub fn new(lists: Vec<SmolStr>) -> Self {
        Self { lists, ..Self::default() }
    }

    /// The next tag and where it starts, or `None` if it has not arrived whole.
    fn next_tag<'t>(&mut self, text: &'t [u8]) -> Option<(usize, &'t [u8])> {
        loop {
            let found = memchr::memchr(b'<', &text[self.at..]);
            self.at = found.map_or(text.len(), |found| self.at + found);
            let (start, rest) = (self.at, &text[self.at..]);
            if !matches!(rest.get(1)?, b'!' | b'?') {
                let length = ElementParser::default().feed(rest)?;
                self.at += length + 1;
                return Some((start, &rest[1..length]));
            }
            let (_, end) = NOT_TAGS.iter().find(|(start, _)| rest.starts_with(start))?;
            self.at += memmem::find(rest, end)? + end.len();
        }
    }

    fn is_in(&self, lists: &[SmolStr]) -> bool {
        self.open.last().is_some_and(|parent| lists.iter().any(|list| list.as_bytes() == parent))
    }

    fn cut(&mut self, at: usize) -> Cut {
        let tag = |start: &[u8], name: &Vec<u8>| [start, name, b">"].concat();
        let closers = self.open.iter().rev().flat_map(|name| tag(b"</", name)).collect();
        let openers = Vec::from_iter(self.open.iter().flat_map(|name| tag(b"<", name)));
        self.at = openers.len();
        self.previous.clear();
        Cut { end: at, closers, resume: at, openers }
    }
}

impl Scanner for Xml {
    fn scan(&mut self, text: &[u8], least: usize) -> Option<Cut> {
        loop {
            let (start, tag) = self.next_tag(text)?;
            let (is_end, is_empty) = (tag.starts_with(b"/"), tag.ends_with(b"/"));
            if self.within_item > 0 {
                self.within_item += usize::from(!is_end && !is_empty);
                self.within_item -= usize::from(is_end);
                continue;
            }
            if is_end {
                self.previous = self.open.pop().unwrap_or_default();
                continue;
            }
            let name = tag.split(|byte| byte.is_ascii_whitespace() || *byte == b'/').next()?;
            // Only the items of a list repeat their name.
            if start > least && !name.is_empty() && name == self.previous && self.is_in(&self.lists)
            {
                return Some(self.cut(start));
            }
            self.previous.clear();
            let is_item = self.is_in(&self.lists[self.lists.len() - 1..]);
            if is_empty || is_item || self.open.len() == crate::codec::DEEPEST {
                self.within_item = usize::from(!is_empty);
                self.previous.extend(name);
            } else {
                self.open.push(name.to_vec());
            }
        }
    }
}

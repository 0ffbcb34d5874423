//! Finds the gaps between the items of a JSON list. What is malformed shows when a part is parsed.

use std::ops::Range;

use super::{Cut, Scanner};

#[derive(Default)]
pub(super) struct Json {
    /// An object within this many others is an item.
    item_depth: usize,
    /// The objects and lists around the items: each one's bracket, and the text that opened it.
    open: Vec<(u8, Vec<u8>)>,
    /// How many objects of the current item are open.
    within_item: usize,
    at: usize,
    string_start: Option<usize>,
    last_string: Range<usize>,
}

impl Json {
    pub fn new(item_depth: usize) -> Self {
        Self { item_depth, ..Self::default() }
    }

    /// Moves past the end of the open string, or gives `None` if that has not arrived.
    fn skip_string(&mut self, text: &[u8], start: usize) -> Option<()> {
        loop {
            let rest = text.get(self.at..)?;
            let found = memchr::memchr2(b'"', b'\\', rest);
            self.at += found.map_or(rest.len(), |found| found + 1);
            if rest[found?] == b'"' {
                (self.last_string, self.string_start) = (start..self.at, None);
                return Some(());
            }
            self.at += 1;
        }
    }

    fn open(&mut self, bracket: u8, text: &[u8]) {
        let objects = self.open.iter().filter(|(bracket, _)| *bracket == b'{').count();
        if bracket == b'{' && objects >= self.item_depth {
            self.within_item = 1;
        } else if self.open.len() < crate::codec::DEEPEST {
            let opener = match (self.open.last(), text.get(self.last_string.clone())) {
                (Some((b'{', _)), Some(key)) => [key, b":", &[bracket]].concat(),
                _ => vec![bracket],
            };
            self.open.push((bracket, opener));
        }
    }

    fn cut(&mut self) -> Cut {
        let closer = |(bracket, _): &(u8, _)| if *bracket == b'{' { b'}' } else { b']' };
        let closers = self.open.iter().rev().map(closer).collect();
        let openers = Vec::from_iter(self.open.iter().flat_map(|(_, opener)| opener).copied());
        let resume = std::mem::replace(&mut self.at, openers.len());
        self.last_string = 0..0;
        Cut { end: resume - 1, closers, resume, openers }
    }
}

impl Scanner for Json {
    fn scan(&mut self, text: &[u8], least: usize) -> Option<Cut> {
        loop {
            if let Some(start) = self.string_start {
                self.skip_string(text, start)?;
            }
            let byte = *text.get(self.at)?;
            self.at += 1;
            match byte {
                b'"' => self.string_start = Some(self.at - 1),
                b'{' if self.within_item > 0 => self.within_item += 1,
                b'}' if self.within_item > 0 => self.within_item -= 1,
                _ if self.within_item > 0 => {}
                b'{' | b'[' => self.open(byte, text),
                b'}' | b']' => _ = self.open.pop(),
                b',' if self.at > least => return Some(self.cut()),
                _ => {}
            }
        }
    }
}

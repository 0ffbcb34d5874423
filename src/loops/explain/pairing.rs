//! Matches each member or item of a sent value with its counterpart in a read.

use foldhash::HashMap;
use smol_str::SmolStr;

use crate::model::{Digest, Node};

/// Matching items by their likeness is quadratic, so longer lists are matched by position.
const MAX_ITEMS_BY_LIKENESS: usize = 64;

pub(super) struct Pair<'a> {
    pub name: &'a SmolStr,
    pub sent: &'a Node,
    pub read: &'a Node,
}

/// The pairs, in which one side may be absent, and whether the read has them in another order.
pub(super) fn pair_up<'a>(sent: &'a Node, read: &'a Node) -> (Vec<Pair<'a>>, bool) {
    static ABSENT: Node = Node::ABSENT;
    let (ours, theirs) = (sent.in_order(), read.in_order());
    let mut matching =
        Matching { partners: vec![None; ours.len()], taken: vec![false; theirs.len()] };
    let by_position = sent.is_indexed_list() && read.is_indexed_list();
    if by_position {
        matching.by_key(&ours, &theirs, |(_, node)| node.meaning);
        if ours.len().max(theirs.len()) <= MAX_ITEMS_BY_LIKENESS {
            matching.by_likeness(&ours, &theirs);
        }
    }
    matching.by_key(&ours, &theirs, |(name, _)| name.clone());
    let Matching { partners, taken } = matching;
    let reordered = by_position && !partners.iter().flatten().is_sorted();
    let paired = ours.iter().zip(partners).map(|((name, sent), partner)| Pair {
        name,
        sent,
        read: partner.map_or(&ABSENT, |index| &theirs[index].1),
    });
    let only_read = theirs.iter().zip(taken).filter(|(_, taken)| !taken);
    let only_read = only_read.map(|((name, read), _)| Pair { name, sent: &ABSENT, read });
    (paired.chain(only_read).collect(), reordered)
}

type Child = (SmolStr, Node);

struct Matching {
    /// For each sent child, the position of its counterpart.
    partners: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl Matching {
    fn by_key<K: Eq + std::hash::Hash>(
        &mut self,
        ours: &[&Child],
        theirs: &[&Child],
        key: fn(&Child) -> K,
    ) {
        let mut free = HashMap::<K, Vec<usize>>::default();
        for index in (0..theirs.len()).rev().filter(|&index| !self.taken[index]) {
            free.entry(key(theirs[index])).or_default().push(index);
        }
        for (child, partner) in ours.iter().zip(&mut self.partners).filter(|(_, it)| it.is_none()) {
            *partner = free.get_mut(&key(child)).and_then(Vec::pop);
            partner.iter().for_each(|&index| self.taken[index] = true);
        }
    }

    /// A cloud may sort a list and also fill in its items, so the most alike go together.
    fn by_likeness(&mut self, ours: &[&Child], theirs: &[&Child]) {
        let mut options = Vec::new();
        for at in (0..ours.len()).filter(|&at| self.partners[at].is_none()) {
            for index in (0..theirs.len()).filter(|&index| !self.taken[index]) {
                let shared = shared_values(&ours[at].1, &theirs[index].1);
                if shared > 0 {
                    options.push((std::cmp::Reverse(shared), at.abs_diff(index), at, index));
                }
            }
        }
        options.sort_unstable();
        for (.., at, index) in options {
            if self.partners[at].is_none() && !self.taken[index] {
                (self.partners[at], self.taken[index]) = (Some(index), true);
            }
        }
    }
}

fn shared_values(sent: &Node, read: &Node) -> usize {
    if sent.children.is_empty() {
        return usize::from(sent.meaning == read.meaning && sent.meaning != Digest::ABSENT);
    }
    sent.children.iter().map(|(name, child)| shared_values(child, read.child(name))).sum()
}

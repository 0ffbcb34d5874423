//! Finds where two trees differ, in meaning or only in spelling.

use foldhash::HashMap;
use smol_str::SmolStr;

use crate::model::{Assignment, Digest, Equivalence, FieldPath, Node, Origin, Relation, Suspect};

/// More than anybody reads, and enough to hold the likeliest.
pub(super) const MAX_DIFFERENCES: usize = 256;

/// The differences between what `set` sends and what `read` has at the same place.
pub(super) fn compare(set: &Assignment, read: &Node, origin: Origin) -> Vec<Suspect> {
    let mut comparison = Comparison { set, origin, path: Vec::new(), found: Vec::new() };
    comparison.walk(&set.value, read);
    comparison.found
}

/// A suspect at `rest` below the field that `set` writes.
pub(super) fn suspect(set: &Assignment, rest: &[SmolStr], relation: Relation) -> Suspect {
    let (field, sent_as) = (set.field.join(rest), set.sent_as.join(rest));
    Suspect {
        sent_as: (sent_as != field).then(|| sent_as.to_string()),
        sent: set.value.at(rest).display(),
        ..without_values(&field, relation)
    }
}

/// A suspect with no values.
pub(super) fn without_values(field: &FieldPath, relation: Relation) -> Suspect {
    Suspect {
        field: if field.is_root() { "(the whole resource)".into() } else { field.to_string() },
        sent_as: None,
        sent: None,
        read: None,
        relation,
        equivalence: None,
        origin: Origin::Update,
    }
}

/// The path of each value below `node` that is not an object.
pub(super) fn leaves(node: &Node) -> Vec<FieldPath> {
    fn collect(node: &Node, path: FieldPath, found: &mut Vec<FieldPath>) {
        if found.len() >= MAX_DIFFERENCES {
            return;
        }
        if node.children.is_empty() || is_list_of_scalars(node) {
            return found.push(path);
        }
        for (name, child) in &node.children {
            collect(child, path.child(name.clone()), found);
        }
    }
    let mut found = Vec::new();
    collect(node, FieldPath::default(), &mut found);
    found
}

struct Comparison<'a> {
    set: &'a Assignment,
    origin: Origin,
    path: Vec<SmolStr>,
    found: Vec<Suspect>,
}

impl Comparison<'_> {
    fn walk(&mut self, sent: &Node, read: &Node) {
        // A create leaves out most of what a read shows.
        let unasked = self.origin == Origin::Create && !is_written(sent);
        if sent.spelling == read.spelling || unasked || self.found.len() >= MAX_DIFFERENCES {
            return;
        }
        let before = self.found.len();
        let mut reordered = false;
        if self.descends(sent, read) {
            let pairs = pair_up(sent, read);
            reordered = is_list(sent) && pairs.iter().any(|pair| pair.moved);
            for Pair { name, sent, read, .. } in pairs {
                self.path.push(name.clone());
                self.walk(sent, read);
                self.path.pop();
            }
            if self.origin == Origin::Create && !is_list(sent) && sent.respelled.is_none() {
                return;
            }
        }
        let alike = sent.meaning == read.meaning;
        if self.found.len() == before || (alike && reordered) {
            self.note(sent, read);
        }
    }

    fn descends(&self, sent: &Node, read: &Node) -> bool {
        let either = |test: fn(&Node) -> bool| test(sent) || test(read);
        let one_sided = !is_written(sent) || !is_written(read);
        // A field that is missing altogether says more than its members do.
        let missing = one_sided && (either(is_list) || self.path.is_empty());
        either(|node| !node.children.is_empty())
            && !either(is_list_of_scalars)
            && (sent.respelled == Some(Equivalence::OneOrMany))
                == (read.respelled == Some(Equivalence::OneOrMany))
            && !missing
    }

    fn note(&mut self, sent: &Node, read: &Node) {
        let relation = match (is_written(sent), is_written(read)) {
            _ if sent.meaning == read.meaning => Relation::Equivalent,
            (true, false) => Relation::OnlySent,
            (false, true) => Relation::OnlyRead,
            _ => Relation::Differs,
        };
        self.found.push(Suspect {
            sent: sent.display(),
            read: read.display(),
            equivalence: equivalence(sent, read).filter(|_| relation == Relation::Equivalent),
            origin: self.origin,
            ..suspect(self.set, &self.path, relation)
        });
    }
}

struct Pair<'a> {
    name: &'a SmolStr,
    sent: &'a Node,
    read: &'a Node,
    moved: bool,
}

/// Members by name. Items with the same meaning go together wherever they stand.
fn pair_up<'a>(sent: &'a Node, read: &'a Node) -> Vec<Pair<'a>> {
    static ABSENT: Node = Node::ABSENT;
    let mut left: HashMap<&SmolStr, &Node> =
        read.children.iter().map(|(name, node)| (name, node)).collect();
    let mut by_meaning = HashMap::<Digest, Vec<&SmolStr>>::default();
    for (name, node) in read.children.iter().rev().filter(|_| is_list(read)) {
        by_meaning.entry(node.meaning).or_default().push(name);
    }
    let matches: Vec<_> = (sent.children.iter())
        .map(|(_, node)| left.remove_entry(by_meaning.get_mut(&node.meaning)?.pop()?))
        .collect();
    let mut pairs = Vec::new();
    for ((name, sent), matched) in sent.children.iter().zip(matches) {
        let (theirs, read) = matched.or_else(|| left.remove_entry(name)).unwrap_or((name, &ABSENT));
        pairs.push(Pair { name, sent, read, moved: theirs != name });
    }
    let only_read = read.children.iter().filter(|(name, _)| left.contains_key(name));
    pairs.extend(only_read.map(|(name, read)| Pair { name, sent: &ABSENT, read, moved: false }));
    pairs
}

/// Why two spellings mean the same.
fn equivalence(sent: &Node, read: &Node) -> Option<Equivalence> {
    let spellings = |node: &Node| {
        let mut all: Vec<_> = node.children.iter().map(|(_, item)| item.spelling).collect();
        all.sort_unstable();
        all
    };
    let not_order = |node: &Node| node.respelled.filter(|&how| how != Equivalence::Set);
    let items = sent.children.iter().chain(&read.children).map(|(_, item)| item);
    let respelled = spellings(sent) != spellings(read);
    let of_an_item = items.filter(|_| respelled).find_map(not_order);
    not_order(sent).or(not_order(read)).or(of_an_item).or(sent.respelled).or(read.respelled)
}

fn is_written(node: &Node) -> bool {
    node.spelling != Digest::ABSENT
}

fn is_list(node: &Node) -> bool {
    node.children.first().is_some_and(|(name, _)| name.starts_with('['))
}

fn is_list_of_scalars(node: &Node) -> bool {
    is_list(node) && node.children.iter().all(|(_, item)| item.children.is_empty())
}

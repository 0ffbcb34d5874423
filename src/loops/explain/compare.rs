//! Finds where a sent value and a read one differ, in meaning or only in spelling.

use smol_str::SmolStr;

use super::field_role::FieldRole;
use super::pairing::{Pair, pair_up};
use super::rank::{Candidate, Rank};
use crate::model::{Assignment, Equivalence, FieldPath, Node, Origin, Relation, Shape};

/// This is more than anybody reads, and bounds the work on a huge request.
pub(super) const MAX_DIFFERENCES: usize = 256;

/// The differences between what `set` sends and `read`, which is the same field in a read.
pub(super) fn compare(
    shape: &Shape,
    set: &Assignment,
    read: &Node,
    origin: Origin,
) -> Vec<Candidate> {
    let (path, found) = (Vec::new(), Vec::new());
    let mut comparison = Comparison { shape, set, origin, path, document: None, found };
    comparison.walk(&set.value, read);
    comparison.found
}

/// The field at `rest` below the one that `set` writes, with its sent value.
pub(super) fn sent_field(set: &Assignment, rest: &[SmolStr], rank: Rank) -> Candidate {
    let (field, sent_as) = (set.field.join(rest), set.sent_as.join(rest));
    let mut candidate = Candidate::new(rank, field, Relation::Unverifiable);
    let is_renamed = sent_as != candidate.path && !sent_as.is_root();
    candidate.suspect.sent_as = is_renamed.then(|| sent_as.to_string());
    candidate.suspect.sent = set.value.at(rest).display();
    candidate
}

pub(super) fn relation(sent: &Node, read: &Node) -> Relation {
    match (sent.is_written(), read.is_written()) {
        _ if sent.spelling == read.spelling => Relation::Same,
        _ if sent.meaning == read.meaning => Relation::Equivalent,
        (true, false) => Relation::OnlySent,
        (false, true) => Relation::OnlyRead,
        _ => Relation::Differs,
    }
}

struct Comparison<'a> {
    shape: &'a Shape,
    set: &'a Assignment,
    origin: Origin,
    /// From the field that `set` writes.
    path: Vec<SmolStr>,
    /// The embedded document that the walk is in.
    document: Option<FieldPath>,
    found: Vec<Candidate>,
}

impl Comparison<'_> {
    fn walk(&mut self, sent: &Node, read: &Node) {
        // A create leaves out most of what a read shows.
        let unasked = self.origin == Origin::Create && !sent.is_written();
        if sent.spelling == read.spelling || unasked || self.found.len() >= MAX_DIFFERENCES {
            return;
        }
        if !self.descends(sent, read) {
            return self.note(sent, read, None);
        }
        let before = self.found.len();
        let is_document = sent.respelled == Some(Equivalence::Json);
        if is_document {
            self.document = Some(self.set.field.join(&self.path));
        }
        let (pairs, reordered) = pair_up(sent, read);
        for Pair { name, sent, read } in pairs {
            self.path.push(name.clone());
            self.walk(sent, read);
            self.path.pop();
        }
        // A list of small items is written as one value, so its differences share a cause.
        if sent.is_list() && sent.children.iter().all(|(_, item)| is_flat(item)) {
            for inner in self.found[before..].iter_mut().filter(|it| it.container.is_none()) {
                inner.container = Some(self.set.field.join(&self.path));
            }
        }
        // What is kept of a create's objects lacks the members that the read had alike.
        let is_partial = self.origin == Origin::Create && !sent.is_list() && !is_document;
        if reordered {
            self.note(sent, read, Some(Equivalence::Set));
        } else if self.found.len() == before && !is_partial {
            self.note(sent, read, None);
        }
        self.document.take_if(|_| is_document);
    }

    fn descends(&self, sent: &Node, read: &Node) -> bool {
        let is_one_for_many = |node: &Node| node.respelled == Some(Equivalence::OneOrMany);
        let has_parts = |node: &Node| !node.children.is_empty() && !is_list_of_scalars(node);
        match (sent.is_written(), read.is_written()) {
            (true, true) => {
                (has_parts(sent) || has_parts(read))
                    && !is_list_of_scalars(sent)
                    && !is_list_of_scalars(read)
                    && is_one_for_many(sent) == is_one_for_many(read)
            }
            // An object that one side lacks is one difference, however many members it has.
            _ => {
                let only = if sent.is_written() { sent } else { read };
                let is_entry = self.path.last().is_none_or(|step| step.starts_with('['));
                only.children.len() == 1 && !only.is_list() && !is_entry && only.respelled.is_none()
            }
        }
    }

    /// `seen` is how the two differ, if the walk has found that out.
    fn note(&mut self, sent: &Node, read: &Node, seen: Option<Equivalence>) {
        let mut candidate = sent_field(self.set, &self.path, Rank::Present);
        let relation = relation(sent, read);
        let how = seen.or_else(|| match relation {
            Relation::Equivalent => equivalence(sent, read),
            _ => is_reordered(sent, read).then_some(Equivalence::Set),
        });
        let role = FieldRole::of(self.shape, &candidate.path);
        let is_item = candidate.path.steps().last().is_some_and(|step| step.starts_with('['));
        // A member of a list's item is no entry, even where the list is the user's own.
        let is_in_item =
            matches!(candidate.path.steps(), [.., parent, _] if parent.starts_with('['));
        let is_entry = is_item || (role == FieldRole::UserEntry && !is_in_item);
        let rank = match (relation, role) {
            (_, FieldRole::Incidental) => Rank::Incidental,
            (Relation::OnlyRead, _) if is_entry || self.document.is_some() => Rank::Unmet,
            (_, FieldRole::ReadOnly) if !sent.is_written() => return,
            (_, FieldRole::LikelyOutput) if !sent.is_written() => Rank::Incidental,
            _ if !sent.is_written() && read.is_blank() => Rank::Present,
            // Its value is not kept, so it may well be empty.
            (_, FieldRole::UserEntry) if !sent.is_written() => Rank::UnsentMember,
            _ if !sent.is_written() => Rank::FilledIn,
            (_, FieldRole::WriteOnly) if how.is_none() => Rank::Unverifiable,
            // Most APIs leave out a zero, and controllers expect that. An empty block trips them up.
            (Relation::OnlySent, _) if sent.is_blank() => {
                let is_block = !sent.children.is_empty() || sent.shown.as_deref() == Some("{}");
                if is_block { Rank::Rewritten } else { Rank::Respelled }
            }
            _ => how.map_or(Rank::Unmet, |how| self.rank_of(how, &candidate.path)),
        };
        candidate.rank = match (self.origin, rank) {
            (Origin::Create, Rank::Rewritten) => Rank::RewrittenSinceCreate,
            // The manifest may have changed since the create.
            (Origin::Create, Rank::Unmet) => Rank::UnsentMember,
            (Origin::Create, _) => rank.max(Rank::Present),
            _ => rank,
        };
        let parent = candidate.path.steps().split_last().map(|(_, parent)| parent.to_vec());
        candidate.container = self.document.clone().or(parent.filter(|_| is_entry).map(FieldPath));
        let suspect = &mut candidate.suspect;
        (suspect.sent, suspect.read) = (sent.display(), read.display());
        // Layout, and the order of a list with keys, are known only from the digests.
        if suspect.sent == suspect.read {
            (suspect.sent, suspect.read) = (Some(sent.digest_text()), Some(read.digest_text()));
        }
        (suspect.relation, suspect.equivalence, suspect.origin) = (relation, how, self.origin);
        self.found.push(candidate);
    }

    fn rank_of(&self, how: Equivalence, path: &FieldPath) -> Rank {
        use Equivalence::{AccountRoot, Case, Duration, OneOrMany, Quantity, Set};
        match how {
            // Tags come in any order, and nearly every controller compares them as a map.
            Set if self.shape.at(path).any(|rule| rule.verbatim) => Rank::Respelled,
            Set | OneOrMany | Duration | Quantity | AccountRoot => Rank::Rewritten,
            Case => Rank::Recased,
            _ => Rank::Respelled,
        }
    }
}

/// Why two spellings mean the same.
fn equivalence(sent: &Node, read: &Node) -> Option<Equivalence> {
    if is_reordered(sent, read) {
        return Some(Equivalence::Set);
    }
    // Where both sides have one value in place of a list, that is not how they differ.
    let is_shared = |how| how == Equivalence::OneOrMany && sent.respelled == read.respelled;
    let not_order =
        |it: &Node| it.respelled.filter(|&how| how != Equivalence::Set && !is_shared(how));
    let mut items = sent.children.iter().chain(&read.children).map(|(_, item)| item);
    let of_the_value = not_order(sent).or(not_order(read));
    of_the_value.or_else(|| items.find_map(not_order)).or(sent.respelled).or(read.respelled)
}

/// Whether two lists that differ have the very same items.
fn is_reordered(sent: &Node, read: &Node) -> bool {
    let spellings = |node: &Node| {
        let mut all: Vec<_> = node.children.iter().map(|(_, item)| item.spelling).collect();
        all.sort_unstable();
        all
    };
    let is_plain_list = |node: &Node| node.is_list() && node.respelled != Some(Equivalence::Json);
    sent.children.len() > 1 && is_plain_list(sent) && spellings(sent) == spellings(read)
}

fn is_flat(item: &Node) -> bool {
    item.children.iter().all(|(_, it)| it.children.is_empty() || is_list_of_scalars(it))
}

fn is_list_of_scalars(node: &Node) -> bool {
    node.is_list() && node.children.iter().all(|(_, item)| item.children.is_empty())
}

//! Gathers the fields that could be behind a loop, from the write and from what was recorded.

use serde_json::Value;
use smol_str::SmolStr;

use super::Diagnosis;
use super::cause::quotable;
use super::compare::{MAX_DIFFERENCES, compare, relation, sent_field};
use super::field_role::{FieldRole, member_name, words};
use super::rank::{Candidate, Rank};
use crate::model::{
    Assignment, Equivalence, FieldPath, Hazard, Node, Origin, Reader, Relation, State, Suspect,
};

/// A write with no more fields than this probably holds just those that the controller changes.
const FEW_FIELDS: usize = 2;

impl Diagnosis<'_> {
    /// Where the write differs from the latest read.
    pub(super) fn differences(&self) -> Vec<Candidate> {
        let Some(state) = &self.recorded.state else { return Vec::new() };
        self.against(state, &self.attempt.intent.sets, Origin::Update)
    }

    /// What the create, and an earlier read of the same state, spelled otherwise.
    pub(super) fn earlier_differences(&self) -> Vec<Candidate> {
        let (recorded, mut found) = (&self.recorded, Vec::new());
        for state in recorded.state.iter().chain(&recorded.respelled) {
            found.extend(self.against(state, &recorded.created, Origin::Create));
        }
        if let (Some(state), Some(earlier)) = (&recorded.state, &recorded.respelled) {
            found.extend(self.against(earlier, &self.attempt.intent.sets, Origin::Update));
            let (field, sent_as) = Default::default();
            let whole = Assignment { field, sent_as, value: earlier.tree.clone() };
            let shape = &self.attempt.intent.shape;
            for mut candidate in compare(shape, &whole, &state.tree, Origin::Update) {
                candidate.suspect.relation = Relation::Moves;
                candidate.suspect.sent = self.sent_at(&candidate.path).and_then(Node::display);
                found.push(candidate.at_most(Rank::Rewritten));
            }
        }
        found
    }

    fn against(&self, state: &State, sets: &[Assignment], origin: Origin) -> Vec<Candidate> {
        let intent = self.attempt.intent;
        let mut found = Vec::new();
        for set in sets.iter().filter(|set| self.can_show(state, set)) {
            if found.len() < MAX_DIFFERENCES {
                found.extend(compare(&intent.shape, set, state.tree.at(set.field.steps()), origin));
            }
        }
        // One version of an API may lack a field that another has.
        if origin == Origin::Update && state.view.version != intent.version {
            let one_sided = |it: &&mut Candidate| {
                matches!(it.suspect.relation, Relation::OnlySent | Relation::OnlyRead)
            };
            let weaken = |it: &mut Candidate| it.rank = it.rank.max(Rank::Unverifiable);
            found.iter_mut().filter(one_sided).for_each(weaken);
        }
        found
    }

    /// Whether a field that the read lacks is really absent from the resource.
    fn can_show(&self, state: &State, set: &Assignment) -> bool {
        let is_read = |name: &SmolStr| state.tree.child(name).is_written();
        state.covers(set, &state.view.version)
            && match set.field.steps().first() {
                // A revision's content is usually in a read of its own.
                Some(first) => self.attempt.intent.revision.is_none() || is_read(first),
                // A read that shares no member with the write has some other form.
                None => {
                    set.value.children.is_empty()
                        || set.value.is_list()
                        || set.value.children.iter().any(|(name, _)| is_read(name))
                }
            }
    }

    /// Where the other side of a fight, or the previous revision, sets something else. Each
    /// comes with that other value.
    pub(super) fn contested(&self) -> Vec<(Candidate, Option<String>)> {
        let intent = self.attempt.intent;
        let mut found = Vec::new();
        for set in intent.sets.iter().take(MAX_DIFFERENCES) {
            for other in self.recorded.other.iter().take(MAX_DIFFERENCES) {
                if let Some(rest) = set.field.below(&other.field) {
                    found.extend(compare(&intent.shape, set, other.value.at(rest), Origin::Update));
                }
            }
        }
        found.retain(|it| it.suspect.relation != Relation::Equivalent);
        let with_read = |mut candidate: Candidate| {
            let theirs = candidate.suspect.read.take();
            self.add_read(&mut candidate);
            if candidate.rank != Rank::Incidental {
                candidate.rank = Rank::Contested;
            }
            (candidate, theirs)
        };
        found.into_iter().take(MAX_DIFFERENCES).map(with_read).collect()
    }

    /// Sets the candidate's read side, and its relation, from what was really read.
    pub(super) fn add_read(&self, candidate: &mut Candidate) {
        let suspect = &mut candidate.suspect;
        let sets = &self.attempt.intent.sets;
        let set = sets.iter().find(|set| candidate.path.below(&set.field).is_some());
        match self.recorded.state.as_ref().zip(set).filter(|(it, set)| self.can_show(it, set)) {
            Some((state, set)) => {
                let read = state.tree.at(candidate.path.steps());
                let sent = set.value.at(&candidate.path.steps()[set.field.steps().len()..]);
                (suspect.read, suspect.relation) = (read.display(), relation(sent, read));
            }
            None => {
                suspect.read = Some(Suspect::NOT_RECORDED.into());
                suspect.relation = Relation::Unverifiable;
            }
        }
    }

    fn sent_at(&self, path: &FieldPath) -> Option<&Node> {
        let mut sets = self.attempt.intent.sets.iter();
        sets.find_map(|set| Some(set.value.at(path.below(&set.field)?)))
    }

    /// The read's fields that the write leaves alone. A controller may compare them all the same.
    pub(super) fn unsent(&self) -> Vec<Candidate> {
        let mut found = Vec::new();
        let is_small = self.attempt.intent.sets.len() <= MAX_DIFFERENCES;
        if let Some(state) = self.recorded.state.as_ref().filter(|_| is_small) {
            self.collect_unsent(&state.tree, &FieldPath::default(), &mut found);
        }
        // A default is usually an enum, a flag or a number, all of which are shown.
        found.sort_by_key(|it| quotable(&it.suspect.read).is_none());
        found
    }

    fn collect_unsent(&self, parent: &Node, at: &FieldPath, found: &mut Vec<Candidate>) {
        let intent = self.attempt.intent;
        if intent.sets.iter().any(|set| set.field == *at) {
            return;
        }
        let own_name = Value::from(intent.target.name()).to_string();
        for (name, node) in parent.children.iter().take(MAX_DIFFERENCES) {
            let path = at.child(name.clone());
            if intent.sets.iter().any(|set| set.field.overlaps(&path)) {
                self.collect_unsent(node, &path, found);
                continue;
            }
            let was_created = at.is_root()
                && self.recorded.unasked.as_ref().is_some_and(|unasked| !unasked.contains(name));
            let is_set = node.respelled == Some(Equivalence::Set)
                && !intent.shape.at(&path).any(|rule| rule.verbatim);
            let rank = match FieldRole::of(&intent.shape, &path) {
                _ if node.shown.as_deref() == Some(&own_name) => continue,
                FieldRole::ReadOnly | FieldRole::Incidental => continue,
                FieldRole::LikelyOutput => Rank::Incidental,
                _ if was_created || node.is_blank() => Rank::Present,
                _ if is_set && node.children.len() > 1 => Rank::UnsentSet,
                _ if at.is_root() => Rank::Unsent,
                _ => Rank::UnsentMember,
            };
            let mut candidate = Candidate::new(rank, path, Relation::OnlyRead);
            (candidate.suspect.sent, candidate.suspect.read) = (None, node.display());
            found.push(candidate);
        }
    }

    /// The order of a list that the write sends whole, but item by item, as tags are sent.
    pub(super) fn reordered_items(&self) -> Option<Candidate> {
        let (sets, state) = (&self.attempt.intent.sets, self.recorded.state.as_ref()?);
        let list_of = |set: &'_ Assignment| {
            let (item, list) = set.field.steps().split_last()?;
            item.starts_with('[').then(|| FieldPath(list.to_vec()))
        };
        let path = sets.iter().find_map(list_of)?;
        let items = || sets.iter().filter(|set| list_of(set).as_ref() == Some(&path));
        let read = state.tree.at(path.steps());
        let is_read = |set: &Assignment| state.tree.at(set.field.steps()) == &set.value;
        let spelling = Reader::new(self.key, &[]).items(items().map(|set| set.value.spelling));
        let is_whole = items().count() == read.children.len() && items().all(is_read);
        (is_whole && spelling != read.spelling).then(|| {
            let mut candidate = Candidate::new(Rank::SentAlone, path.clone(), Relation::Equivalent);
            candidate.suspect.sent = Some(Node { spelling, ..Node::ABSENT }.digest_text());
            candidate.suspect.read = Some(read.digest_text());
            candidate.suspect.equivalence = Some(Equivalence::Set);
            candidate
        })
    }

    /// The write's own fields. Lists, documents and empty blocks are first, since controllers
    /// find those hard to compare.
    pub(super) fn sent(&self) -> Vec<Candidate> {
        let intent = self.attempt.intent;
        let mut fields = Vec::new();
        for set in &intent.sets {
            collect_values(set, &set.value, &mut Vec::new(), &mut fields);
        }
        fields.sort_by_key(|(set, rest)| {
            let value = set.value.at(rest);
            (value.children.is_empty(), value.shown.as_deref() != Some("{}"), value.is_blank())
        });
        let is_few = fields.len() <= FEW_FIELDS;
        let describe = |(set, rest): (&Assignment, Vec<SmolStr>)| {
            let mut candidate = sent_field(set, &rest, Rank::Present);
            self.add_read(&mut candidate);
            // If it differs, the comparison has found where.
            let differs = candidate.suspect.relation == Relation::Differs;
            candidate.rank = match FieldRole::of(&intent.shape, &candidate.path) {
                FieldRole::Incidental => Rank::Incidental,
                _ if is_few && !differs => Rank::SentAlone,
                _ => Rank::Present,
            };
            candidate
        };
        let unplaced = intent.mentions.iter().map(|path| self.unplaced(path, Rank::Present));
        fields.into_iter().map(describe).chain(unplaced).collect()
    }

    /// The field that keeps the write from being proven.
    pub(super) fn obstacle(&self) -> Option<Candidate> {
        let obstacle = self.attempt.intent.obstacle.as_ref()?;
        let sent_as = obstacle.field.as_ref()?;
        let rank = match obstacle.hazard {
            Hazard::Force => Rank::Incidental,
            Hazard::SideEffect => Rank::Present,
            Hazard::Secret | Hazard::WriteOnly | Hazard::UnknownField => Rank::Unverifiable,
            _ => Rank::SentAlone,
        };
        let mut sets = self.attempt.intent.sets.iter();
        Some(match sets.find_map(|set| Some((set, sent_as.below(&set.sent_as)?))) {
            Some((set, rest)) if set.value.at(rest).is_written() => {
                let mut candidate = sent_field(set, rest, rank);
                self.add_read(&mut candidate);
                candidate
            }
            _ => self.unplaced(sent_as, rank),
        })
    }

    /// A member of the request that the catalog cannot place in a read.
    fn unplaced(&self, path: &FieldPath, rank: Rank) -> Candidate {
        let is_header = path.steps().len() == 1 && member_name(path).contains('-');
        let is_incidental =
            is_header || FieldRole::of(&self.attempt.intent.shape, path) == FieldRole::Incidental;
        let rank = if is_incidental { Rank::Incidental } else { rank };
        Candidate::new(rank, path.clone(), Relation::Unverifiable)
    }

    /// The fields that change with each write. Most are bookkeeping, which a few controllers do
    /// compare. One that the request carries under a like name is what the loop is about.
    pub(super) fn moving(&self) -> impl Iterator<Item = Candidate> {
        let intent = self.attempt.intent;
        let unknown = intent.obstacle.iter().filter(|it| it.hazard == Hazard::UnknownField);
        let unplaced = unknown.filter_map(|obstacle| obstacle.field.as_ref()).next();
        intent.revision.iter().chain(&self.recorded.moving).map(move |path| {
            let mut candidate = Candidate::new(Rank::Incidental, path.clone(), Relation::Moves);
            let read = self.recorded.state.as_ref().map(|it| it.tree.at(path.steps()).display());
            match unplaced.filter(|sent_as| are_named_alike(sent_as, path)) {
                Some(sent_as) if FieldRole::of(&intent.shape, path) != FieldRole::Incidental => {
                    candidate.rank = Rank::Contested;
                    candidate.suspect.sent_as = Some(sent_as.to_string());
                    candidate.suspect.read = read.unwrap_or(candidate.suspect.read);
                }
                _ => {
                    // A state keeps no value of its bookkeeping.
                    candidate.suspect.read = read.flatten().or(candidate.suspect.read);
                    candidate.suspect.sent = None;
                }
            }
            candidate
        })
    }

    /// The members that noopgate added to the request, to compare it with a read that has them.
    pub(super) fn implied(&self) -> impl Iterator<Item = Candidate> {
        self.attempt.intent.implied.iter().take(MAX_DIFFERENCES).filter_map(|path| {
            let read = self.recorded.state.as_ref()?.tree.at(path.steps()).display()?;
            let mut candidate = Candidate::new(Rank::SentAlone, path.clone(), Relation::OnlyRead);
            (candidate.suspect.sent, candidate.suspect.read) = (None, Some(read));
            Some(candidate)
        })
    }
}

/// Whether two top-level fields share at least two words, as `LogExportConfig` and `EnabledLogExports` do.
fn are_named_alike(one: &FieldPath, other: &FieldPath) -> bool {
    let singular = |word: String| word.trim_end_matches('s').to_owned();
    let of = |path: &FieldPath| {
        words(path.steps().first().map_or("", |it| it)).into_iter().map(singular)
    };
    of(one).filter(|word| of(other).any(|theirs| theirs == *word)).count() >= 2
}

/// The path of each scalar, list and embedded document in what `set` sends.
fn collect_values<'a>(
    set: &'a Assignment,
    node: &Node,
    path: &mut Vec<SmolStr>,
    found: &mut Vec<(&'a Assignment, Vec<SmolStr>)>,
) {
    if found.len() >= MAX_DIFFERENCES {
        return;
    }
    let is_item = path.is_empty() && set.field.steps().last().is_some_and(|it| it.starts_with('['));
    let is_document = node.respelled == Some(Equivalence::Json);
    if node.children.is_empty() || node.is_list() || is_item || is_document {
        return found.push((set, path.clone()));
    }
    for (name, child) in &node.children {
        path.push(name.clone());
        collect_values(set, child, path, found);
        path.pop();
    }
}

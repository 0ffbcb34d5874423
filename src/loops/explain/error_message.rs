//! Finds the fields that an error's message speaks of. The message itself is never kept or shown.

use smol_str::SmolStr;

use super::Diagnosis;
use super::compare::{MAX_DIFFERENCES, sent_field};
use super::field_role::{FieldRole, member_name, words};
use super::rank::{Candidate, Rank};
use crate::loops::rules::Failure;
use crate::model::{Assignment, FieldPath, Node, Relation};

const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_SEARCHED_FIELDS: usize = 1024;
/// A shorter value may be in a message by chance.
const MIN_QUOTED_VALUE_BYTES: usize = 4;
/// Words that are in too many names and messages to tell fields apart.
const VAGUE: [&str; 14] = [
    "id",
    "name",
    "type",
    "value",
    "size",
    "count",
    "config",
    "enabled",
    "key",
    "state",
    "status",
    "properties",
    "resource",
    "parameters",
];

impl Diagnosis<'_> {
    /// The request's fields that the message speaks of, in the order in which it does.
    /// An error that may pass by itself is seldom about a field, so there only an exact name counts.
    pub(super) fn mentioned_in_error(&self, failure: &Failure) -> Vec<Candidate> {
        let (call, intent) = (self.attempt.call, self.attempt.intent);
        // A code such as `MalformedPolicyDocument` may be all that names the field.
        let text = [&words(&failure.code).join(" "), " - ", self.message].concat();
        let message = Message::new(&text, words(&call.operation));
        let mut budget = MAX_SEARCHED_FIELDS;
        let own_id = intent.target.id.as_str();
        let mut found = Vec::new();
        for path in &intent.mentions {
            // Only the leaves were recorded, and the message may name an object that holds them.
            for length in 1..=path.steps().len() {
                let path = FieldPath(path.steps()[..length].to_vec());
                if let Some(mention) = message.mention(&path) {
                    found.push((
                        mention,
                        Candidate::new(mention.rank, path, Relation::Unverifiable),
                    ));
                }
            }
        }
        for set in intent.sets.iter().take(MAX_DIFFERENCES) {
            visit(&set.value, &mut Vec::new(), &mut budget, &mut |rest, node| {
                let by_name = |path: &FieldPath| message.mention(&path.join(rest));
                let is_item = rest.last().is_some_and(|step| step.starts_with('['));
                let named = [&set.sent_as, &set.field].into_iter().filter_map(by_name).min();
                let mention = named.filter(|_| !is_item).or_else(|| message.quotes(node, own_id));
                if let Some(mention) = mention.filter(|_| found.len() < MAX_DIFFERENCES) {
                    found.push((mention, self.mentioned_field(set, rest, mention.rank)));
                }
            });
        }
        found.retain(|(_, it)| FieldRole::of(&intent.shape, &it.path) != FieldRole::Incidental);
        for (_, candidate) in
            found.iter_mut().filter(|it| failure.may_pass && it.0.rank != Rank::Named)
        {
            candidate.rank = Rank::Hinted;
        }
        found.sort_by_key(|(mention, _)| *mention);
        most_specific(found)
    }

    fn mentioned_field(&self, set: &Assignment, rest: &[SmolStr], rank: Rank) -> Candidate {
        let mut candidate = sent_field(set, rest, rank);
        self.add_read(&mut candidate);
        if matches!(candidate.suspect.relation, Relation::Differs | Relation::OnlySent) {
            candidate.rank = Rank::RefusedChange;
        }
        candidate
    }
}

/// Where a message gives a path such as `a.b.c`, drops `a`, `a.b`, and every other field named `c`.
fn most_specific(found: Vec<(Mention, Candidate)>) -> Vec<Candidate> {
    let is_outdone = |(mention, candidate): &(Mention, Candidate)| {
        found.iter().any(|(other, rival)| {
            let is_inside = rival.path.below(&candidate.path).is_some_and(|rest| !rest.is_empty());
            (is_inside && other.rank <= mention.rank)
                || (other.position == mention.position && other.depth > mention.depth)
        })
    };
    found.iter().filter(|it| !is_outdone(it)).map(|(_, candidate)| candidate.clone()).collect()
}

fn visit(
    node: &Node,
    path: &mut Vec<SmolStr>,
    budget: &mut usize,
    each: &mut impl FnMut(&[SmolStr], &Node),
) {
    each(path, node);
    for (name, child) in &node.children {
        let Some(left) = budget.checked_sub(1) else { return };
        *budget = left;
        path.push(name.clone());
        visit(child, path, budget, each);
        path.pop();
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    rank: Rank,
    /// Of the token. A message names the wrong field first, and then the bound that it broke.
    position: usize,
    /// How many of the field's parents the message names just before it.
    depth: usize,
}

struct Message<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    /// Words that a message uses for the resource as a whole.
    subject: Vec<String>,
}

struct Token {
    /// In lowercase, with no underscores.
    text: String,
    /// It is in quotes or is part of a path, so it is no ordinary word.
    is_code: bool,
}

impl<'a> Message<'a> {
    fn new(text: &'a str, subject: Vec<String>) -> Self {
        let text = &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)];
        let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut tokens = Vec::new();
        // An ARN, a link or a permission such as `iam:PassRole` names no field.
        let is_address = |chunk: &&str| chunk.trim_end_matches(':').contains([':', '/']);
        for chunk in text.split_whitespace().filter(|chunk| !is_address(chunk)) {
            let is_code =
                chunk.contains(['\'', '"', '`', '[']) || chunk.trim_end_matches('.').contains('.');
            let parts = chunk.split(|c| !is_letter(c));
            let names = parts.filter(|part| !part.bytes().all(|byte| byte.is_ascii_digit()));
            tokens.extend(names.map(|name| Token { text: folded(name), is_code }));
        }
        Self { text, tokens, subject }
    }

    fn mention(&self, path: &FieldPath) -> Option<Mention> {
        let (name, words) = (folded(member_name(path)), words(member_name(path)));
        let mut distinctive = words.iter().filter(|word| !VAGUE.contains(&word.as_str()));
        let (first, is_only) = (distinctive.next(), distinctive.next().is_none());
        let rank_at = |position: usize| {
            let token = &self.tokens[position];
            let following = self.tokens[position..].iter().take(words.len());
            if token.text == name && (words.len() > 1 || token.is_code) {
                Some(Rank::Named)
            } else if first.is_some() && following.map(|it| &it.text).eq(&words) {
                let is_subject = words.iter().all(|word| self.subject.contains(word));
                Some(if is_subject { Rank::Hinted } else { Rank::Described })
            } else {
                (is_only && first == Some(&token.text)).then_some(Rank::Hinted)
            }
        };
        let (rank, position) =
            (0..self.tokens.len()).filter_map(|at| Some((rank_at(at)?, at))).min()?;
        let parents = path.steps().iter().rev().filter(|step| !step.starts_with('[')).skip(1);
        let before = self.tokens[..position].iter().rev();
        let depth = parents.zip(before).take_while(|(step, it)| folded(step) == it.text).count();
        Some(Mention { rank, position, depth })
    }

    /// A mention of the value itself, unless that is only the resource's own name.
    fn quotes(&self, node: &Node, own_id: &str) -> Option<Mention> {
        let value = node.shown.as_ref()?.strip_prefix('"')?.strip_suffix('"')?;
        let is_telling = value.len() >= MIN_QUOTED_VALUE_BYTES && !own_id.contains(value);
        let mention = Mention { rank: Rank::Hinted, position: self.tokens.len(), depth: 0 };
        (is_telling && self.text.contains(value)).then_some(mention)
    }
}

fn folded(name: &str) -> String {
    name.replace('_', "").to_ascii_lowercase()
}

//! Names the fields behind a loop, likeliest first, and says what is wrong in a sentence or two.

use foldhash::HashSet;
use serde_json::Value;
use smol_str::SmolStr;

use super::Diagnosis;
use super::compare::{MAX_DIFFERENCES, compare, leaves, suspect, without_values};
use super::error_message::rank_by_message;
use crate::loops::rules::{Failure, Fight, Fit, Loop, Opponent, Proof};
use crate::model::{
    Assignment, Cause, Equivalence, FieldPath, Node, Origin, Relation, State, Suspect,
};

const MOST_SUSPECTS: usize = 32;
const FEW_CANDIDATES: usize = 4;
const MOST_NAMED_MEMBERS: usize = 10;
/// The rank from which a suspect is only a guess.
const WEAK: u8 = 5;
const LONGEST_QUOTED: usize = 200;

impl Diagnosis<'_> {
    pub(super) fn cause(&self) -> Cause {
        let mut cause = match self.found {
            Loop::Noop(proof) => self.cause_of_noop(proof),
            Loop::Failing(failure) => self.cause_of_failure(failure),
            Loop::Versions { identical } => self.cause_of_versions(*identical),
            Loop::Fight(fight) => self.cause_of_fight(fight),
        };
        let mut fields = HashSet::default();
        cause.suspects.retain(|suspect| fields.insert(suspect.field.clone()));
        cause.suspects.truncate(MOST_SUSPECTS);
        if let [_, _, ..] = self.write.intents[..] {
            let members = self.write.intents.iter().take(MOST_NAMED_MEMBERS);
            let ids: Vec<_> = members.map(|member| member.target.id.as_str()).collect();
            let size = self.write.intents.len();
            cause.summary += &format!(" It is one of a batch of {size}: {}.", ids.join(", "));
        }
        cause
    }

    fn cause_of_noop(&self, proof: &Proof) -> Cause {
        let intent = self.attempt.intent;
        let mut found = self.against_state();
        let hazardous = intent.obstacle.iter().flat_map(|obstacle| &obstacle.field);
        let mut suspects: Vec<_> =
            hazardous.map(|at| without_values(at, Relation::Unverifiable)).collect();
        let checked = !matches!(proof.fit, Fit::Unread | Fit::Uncovered);
        if proof.fit == Fit::Satisfied && found.iter().all(|suspect| rank(suspect).0 >= WEAK) {
            found.extend(self.unsent());
        }
        suspects.extend(found);
        if !checked || !proof.declarative {
            suspects.extend(sent_fields(&intent.sets, Relation::Unverifiable));
            suspects.extend(self.mentioned(Relation::Unverifiable));
        }
        let opening = match (&intent.obstacle, proof.fit) {
            (Some(obstacle), _) => format!(
                "Each request has the same body as last time, and {}.",
                obstacle.hazard.describe()
            ),
            (None, Fit::Satisfied) => {
                "The write equals current state, yet it is sent again.".into()
            }
            (None, Fit::Ignored) => "The cloud accepts the write, but no read shows it.".into(),
            (None, Fit::Undone) => "The write used to hold, and no longer does.".into(),
            (None, _) => {
                "Each request has the same body as last time, with no read to check it by.".into()
            }
        };
        match suspects.first() {
            Some(guess) if proof.fit == Fit::Satisfied && guess.relation == Relation::OnlyRead => {
                let summary = format!(
                    "{opening} The cause is not on the wire. The candidates are the fields that \
                     are read but not sent, such as `{}`.",
                    guess.field
                );
                // One of many is a blind guess, and the fixes would be worded for it.
                let field = (suspects.len() <= FEW_CANDIDATES).then(|| guess.field.clone());
                Cause { field, summary, suspects, error_code: None }
            }
            _ => explained(opening, suspects),
        }
    }

    fn cause_of_failure(&self, failure: &Failure) -> Cause {
        let (suspects, named) = rank_by_message(self.attempt.intent, self.message);
        let field = suspects[..named].first().map(|suspect| suspect.field.clone());
        let request = if failure.is_identical() { "the same request" } else { "each request" };
        let mut summary =
            format!("The cloud rejects {request} as invalid: {} {}.", failure.status, failure.code);
        summary.extend(field.iter().map(|field| format!(" Its message speaks of `{field}`.")));
        Cause { field, summary, suspects, error_code: Some(failure.code.clone()) }
    }

    fn cause_of_versions(&self, identical: bool) -> Cause {
        let Some(revision) = &self.attempt.intent.revision else {
            let opening = "The same create is accepted again and again, and each may leave one \
                           more resource behind.";
            return explained(opening.into(), Vec::new());
        };
        let counter = without_values(revision, Relation::Moves);
        if identical {
            let summary = format!("Each call raises `{revision}`, with the data unchanged.");
            return summarised(summary, [vec![counter], self.against_state()].concat());
        }
        let mut suspects = self.against_other();
        let varying = suspects.first().map(|first| format!(", and `{}` changes", first.field));
        suspects.push(counter);
        let summary = format!("Each call raises `{revision}`{}.", varying.unwrap_or_default());
        summarised(summary, suspects)
    }

    fn cause_of_fight(&self, fight: &Fight) -> Cause {
        let (call, intent) = (self.attempt.call, self.attempt.intent);
        let mut suspects = [self.against_other(), self.against_state()].concat();
        suspects.sort_by_key(|suspect| suspect.relation == Relation::Equivalent);
        for sets in [&intent.sets, &self.recorded.other] {
            suspects.extend(sent_fields(sets, Relation::Differs));
        }
        let field = suspects.first().map(|first| format!("`{}`", first.field));
        let field = field.unwrap_or_else(|| format!("`{}`", intent.target.id.name()));
        let ours = format!("{} ({})", call.client.name, call.operation);
        let summary = match &fight.opponent {
            Opponent::Outside => format!(
                "{ours} keeps setting {field}, and an actor that does not cross the proxy keeps \
                 changing it back."
            ),
            Opponent::Remover => {
                let name = intent.facts.get("name").map(|name| format!(", named {name},"));
                format!(
                    "{ours} keeps creating the same resource{} just after a delete: remove and \
                     add alternate.",
                    name.unwrap_or_default()
                )
            }
            Opponent::Writer { client, operation, paired, .. } => {
                let how = if *paired { "remove and add" } else { "overwrite" };
                let alone = if *client == call.client.name { " It fights itself." } else { "" };
                format!("{ours} and {client} ({operation}) take turns to {how} {field}.{alone}")
            }
        };
        let mut cause = summarised(summary, suspects);
        cause.suspects.extend(self.mentioned(Relation::Unverifiable));
        cause
    }

    /// What the update, the create and earlier reads have that the state does not, likeliest first.
    fn against_state(&self) -> Vec<Suspect> {
        let (intent, recorded) = (self.attempt.intent, &self.recorded);
        let against = |state: &State, sets: &[Assignment], origin| {
            let covered = sets.iter().filter(|set| state.covers(set, &state.view.version));
            let differences = |set: &_| compare(set, read_at(state, set), origin);
            covered.flat_map(differences).collect::<Vec<_>>()
        };
        let mut found = Vec::new();
        for state in recorded.state.iter().chain(&recorded.respelled) {
            found.extend(against(state, &intent.sets, Origin::Update));
            found.extend(against(state, &recorded.created, Origin::Create));
        }
        if let (Some(state), Some(earlier)) = (&recorded.state, &recorded.respelled) {
            let (field, sent_as) = Default::default();
            let whole = [Assignment { field, sent_as, value: earlier.tree.clone() }];
            let unstable = against(state, &whole, Origin::Update).into_iter();
            found.extend(unstable.map(|one| Suspect {
                sent: None,
                relation: Relation::Moves,
                ..one
            }));
        }
        found.extend(recorded.moving.iter().map(|field| without_values(field, Relation::Moves)));
        found.sort_by_key(rank);
        found
    }

    /// Where the other side of a fight, or the previous revision, sets something else.
    fn against_other(&self) -> Vec<Suspect> {
        let mut found = Vec::new();
        for set in self.attempt.intent.sets.iter().take(MAX_DIFFERENCES) {
            for other in self.recorded.other.iter().take(MAX_DIFFERENCES) {
                if let Some(rest) = set.field.below(&other.field) {
                    found.extend(compare(set, other.value.at(rest), Origin::Update));
                }
            }
        }
        found.retain(|suspect| suspect.relation != Relation::Equivalent);
        found
    }

    /// The state's fields that the write leaves out. A controller may compare them all the same.
    fn unsent(&self) -> Vec<Suspect> {
        let (intent, unasked) = (self.attempt.intent, &self.recorded.unasked);
        let own_name = Value::from(intent.target.id.name()).to_string();
        let unsent = |(name, node): &(SmolStr, Node)| {
            let field = FieldPath(vec![name.clone()]);
            let known = intent.sets.iter().any(|set| set.field.overlaps(&field))
                || unasked.as_ref().is_some_and(|unasked| !unasked.contains(name))
                || node.shown.as_deref() == Some(&own_name);
            (!known).then(|| Suspect {
                read: node.display(),
                ..without_values(&field, Relation::OnlyRead)
            })
        };
        self.recorded
            .state
            .iter()
            .flat_map(|state| &state.tree.children)
            .take(MAX_DIFFERENCES)
            .filter_map(unsent)
            .collect()
    }

    /// The fields of a request that the catalog cannot place in a state.
    fn mentioned(&self, relation: Relation) -> impl Iterator<Item = Suspect> {
        self.attempt.intent.mentions.iter().map(move |field| without_values(field, relation))
    }
}

fn read_at<'a>(state: &'a State, set: &Assignment) -> &'a Node {
    state.tree.at(set.field.steps())
}

fn sent_fields(sets: &[Assignment], relation: Relation) -> Vec<Suspect> {
    let fields = |set: &Assignment| match set.field.is_root() {
        true => leaves(&set.value).iter().map(|at| suspect(set, at.steps(), relation)).collect(),
        false => vec![suspect(set, &[], relation)],
    };
    sets.iter().take(MOST_SUSPECTS).flat_map(fields).collect()
}

/// Lower is likelier. Most controllers fold case and fill in defaults; few sort their lists.
fn rank(suspect: &Suspect) -> (u8, bool) {
    use Equivalence::{Case, Default, Set, Zero};
    let likelihood = match (suspect.relation, suspect.origin, suspect.equivalence) {
        (Relation::Moves, _, Some(_)) => 4,
        (Relation::Moves, ..) => 8,
        (Relation::Equivalent, Origin::Update, Some(Case)) => 5,
        (Relation::Equivalent, Origin::Update, Some(Default | Zero)) => 6,
        (Relation::Equivalent, Origin::Update, _) => 2,
        (Relation::Equivalent, Origin::Create, Some(Case | Default | Zero)) => 9,
        (Relation::Equivalent, Origin::Create, _) => 3,
        (_, Origin::Create, _) => 7,
        (Relation::OnlyRead, ..) => 1,
        _ => 0,
    };
    (likelihood, suspect.equivalence != Some(Set))
}

fn summarised(summary: String, suspects: Vec<Suspect>) -> Cause {
    let field = suspects.first().map(|suspect| suspect.field.clone());
    Cause { field, summary, suspects, error_code: None }
}

fn explained(opening: String, suspects: Vec<Suspect>) -> Cause {
    let summary = match suspects.first() {
        Some(first) => format!("{opening} {}", describe(first)),
        None => opening,
    };
    summarised(summary, suspects)
}

fn describe(suspect: &Suspect) -> String {
    let field = &suspect.field;
    let request = match suspect.origin {
        Origin::Update | Origin::Manifest => "the write",
        Origin::Create => "the create",
    };
    let quotable = |value: &&String| value.len() <= LONGEST_QUOTED && !value.starts_with("digest:");
    let (sent, read) = (suspect.sent.iter().find(quotable), suspect.read.iter().find(quotable));
    match (suspect.relation, suspect.equivalence) {
        (Relation::Equivalent, how) => format!(
            "The likely cause is `{field}`: what {request} sent and what the cloud returns differ \
             only in {}.",
            how.map_or("spelling", Equivalence::describe)
        ),
        (Relation::Moves, Some(how)) => {
            format!("The likely cause is `{field}`: reads of it differ in {}.", how.describe())
        }
        (Relation::Moves, None) => format!("The likely cause is `{field}`: each write renews it."),
        (Relation::Differs, _) => match sent.zip(read) {
            Some((sent, read)) => format!("`{field}` is {sent} in {request}, and read as {read}."),
            None => format!("`{field}` is read with another value than {request} has."),
        },
        (Relation::OnlySent, _) => format!("`{field}` is in {request}, but not in the read."),
        (Relation::OnlyRead, _) => format!("`{field}` is in the read, but not in {request}."),
        (Relation::Same | Relation::Unverifiable, _) => format!("No read vouches for `{field}`."),
    }
}

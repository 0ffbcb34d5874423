//! Weighs the evidence for each kind of loop, and says what is wrong in a few sentences.

use super::Diagnosis;
use super::rank::{Candidate, Circumstances, Rank, conclude};
use crate::loops::rules::{Failure, Fight, Fit, Loop, Opponent, Proof};
use crate::model::{Cause, Controller, Equivalence, FieldPath, Origin, Relation, Suspect};

const MAX_NAMED_MEMBERS: usize = 10;
/// A longer value is left to the list of suspects.
const MAX_QUOTED_BYTES: usize = 200;

impl Diagnosis<'_> {
    pub(super) fn cause(&self) -> Cause {
        let mut cause = match self.found {
            Loop::Noop(proof) => self.cause_of_noop(proof),
            Loop::Failing(failure) => self.cause_of_failure(failure),
            Loop::Versions { identical } => self.cause_of_versions(*identical),
            Loop::Fight(fight) => self.cause_of_fight(fight),
        };
        if let [_, _, ..] = self.write.intents[..] {
            let members = self.write.intents.iter().take(MAX_NAMED_MEMBERS);
            let ids: Vec<_> = members.map(|member| member.target.id.as_str()).collect();
            let size = self.write.intents.len();
            cause.summary += &format!(" It is one of a batch of {size}: {}.", ids.join(", "));
        }
        cause
    }

    fn conclude(&self, mut candidates: Vec<Candidate>) -> Cause {
        let intent = self.attempt.intent;
        let sets = &intent.sets;
        let circumstances = Circumstances {
            sets_one_field: matches!(&sets[..], [only] if !only.field.is_root()),
            adopts_defaults: self.controller() == Controller::Crossplane,
        };
        // A field that changes with each write is the cloud's counter, not a default that it adds.
        let is_counter =
            |it: &Candidate| it.suspect.sent.is_none() && self.recorded.moving.contains(&it.path);
        candidates.retain(|candidate| !is_counter(candidate));
        candidates.extend(self.sent().into_iter().chain(self.moving()));
        // Where a read shows nothing but tags, they have no name there, so they take the request's.
        if let Some(set) = sets.first().filter(|_| intent.shape.root().any(|rule| rule.verbatim)) {
            let name = set.sent_as.steps().strip_suffix(set.field.steps()).unwrap_or_default();
            let name = FieldPath(name.to_vec());
            candidates.iter_mut().for_each(|candidate| candidate.move_below(&name));
        }
        candidates.extend(self.obstacle());
        conclude(candidates, circumstances)
    }

    /// For a write that is repeated because the controller sees a difference that it never ends.
    fn cause_of_repeats(&self, opening: &str) -> Cause {
        let mut candidates = [self.differences(), self.earlier_differences()].concat();
        candidates
            .extend(self.reordered_items().into_iter().chain(self.implied()).chain(self.unsent()));
        let cause = self.conclude(candidates);
        Cause { summary: format!("{opening} {}", verdict(&cause)), ..cause }
    }

    fn cause_of_noop(&self, proof: &Proof) -> Cause {
        let opening = match (&self.attempt.intent.obstacle, proof.fit) {
            (Some(obstacle), _) => &format!(
                "Each request has the same body as last time, and {}.",
                obstacle.hazard.describe()
            ),
            (None, Fit::Satisfied) => "The write equals current state, yet it is sent again.",
            (None, Fit::Ignored) => "The cloud accepts the write, but no read shows it.",
            (None, Fit::Undone) => "The resource once had what the write sets, and no longer does.",
            (None, _) => {
                "Each request has the same body as last time, with no read to check it by."
            }
        };
        let changed =
            self.recorded.side_effect.as_ref().filter(|it| proof.does_work && !it.is_root());
        match changed {
            Some(field) => self.cause_of_repeats(&format!("{opening} Each one changes `{field}`.")),
            None => self.cause_of_repeats(opening),
        }
    }

    fn cause_of_failure(&self, failure: &Failure) -> Cause {
        let mut candidates = self.mentioned_in_error(failure);
        // The cloud has not taken the write, so it has rewritten and filled in nothing.
        let changes = self.differences().into_iter().filter(|it| it.rank == Rank::Unmet);
        // A lack of permission or of quota is no field's fault, whatever the write would change.
        let rank = if failure.may_pass { Rank::Unverifiable } else { Rank::Unmet };
        let is_mentioned = !candidates.is_empty();
        candidates.extend(changes.map(|it| it.at_most(rank)));
        let mut cause = self.conclude(candidates);
        let request = if failure.is_identical() { "the same request" } else { "each request" };
        let verdict = match &cause.field {
            Some(field) if is_mentioned => format!("The error speaks of `{field}`."),
            Some(field) => format!("It differs from the latest read only in `{field}`."),
            None => verdict(&cause),
        };
        let Failure { status, code, .. } = failure;
        let error =
            if *code == status.to_string() { code.to_string() } else { format!("{status} {code}") };
        cause.summary = match failure.is_of_operation() {
            true => format!("The cloud accepts {request}, and its operation then fails. {verdict}"),
            false => format!("The cloud rejects {request} with {error}. {verdict}"),
        };
        Cause { error_code: Some(code.clone()), ..cause }
    }

    fn cause_of_versions(&self, identical: bool) -> Cause {
        let Some(revision) = &self.attempt.intent.revision else {
            let cause = self.conclude(Vec::new());
            let opening = "The same create is accepted again and again, and each may leave one \
                           more resource behind.";
            return Cause { summary: format!("{opening} {}", verdict(&cause)), ..cause };
        };
        if identical {
            let opening = format!("Each call raises `{revision}`, with the data unchanged.");
            return self.cause_of_repeats(&opening);
        }
        let changing = self.contested().into_iter().map(|(mut candidate, _)| {
            candidate.suspect.relation = Relation::Moves;
            candidate
        });
        let cause = self.conclude(changing.collect());
        let verdict = match &cause.field {
            Some(field) => format!("Only `{field}` differs from the revision before."),
            None => verdict(&cause),
        };
        Cause { summary: format!("Each call raises `{revision}`. {verdict}"), ..cause }
    }

    fn cause_of_fight(&self, fight: &Fight) -> Cause {
        let (call, intent) = (self.attempt.call, self.attempt.intent);
        let (mut candidates, their_values): (Vec<_>, Vec<_>) = self.contested().into_iter().unzip();
        let theirs = candidates.iter().zip(&their_values).min_by_key(|(it, _)| it.rank);
        let theirs = theirs.and_then(|(_, value)| quotable(value));
        // Only a real change can be fought over.
        let weaken = |it: Candidate| match it.rank {
            Rank::Unmet => it,
            _ => it.at_most(Rank::Unsent),
        };
        candidates.extend(self.differences().into_iter().map(weaken));
        let mut cause = self.conclude(candidates);
        let field = cause.field.as_ref().map_or("the same fields".into(), |it| format!("`{it}`"));
        let ours = format!("{} ({})", call.client.name, call.operation);
        cause.summary = match &fight.opponent {
            Opponent::Outside => format!(
                "{ours} keeps setting {field}, and an actor that does not cross the proxy keeps \
                 undoing that."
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
                let values = named(&cause).and_then(|it| quotable(&it.sent)).zip(theirs);
                let values = values.map(|(ours, theirs)| format!(", with {ours} and {theirs}"));
                let values = values.unwrap_or_default();
                let alone = if *client == call.client.name { " It fights itself." } else { "" };
                format!(
                    "{ours} and {client} ({operation}) take turns to {how} {field}{values}.{alone}"
                )
            }
        };
        if cause.field.is_none() {
            cause.summary += &format!(" {}", verdict(&cause));
        }
        cause
    }
}

/// The suspect that is the cause, unless the cause is the map or list that holds several.
pub(super) fn named(cause: &Cause) -> Option<&Suspect> {
    cause.suspects.first().filter(|first| cause.field.as_ref() == Some(&first.field))
}

/// The value, if it is whole and short enough for a sentence.
pub(super) fn quotable(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| {
        value.len() <= MAX_QUOTED_BYTES
            && !value.contains("digest:")
            && *value != Suspect::NOT_RECORDED
    })
}

fn verdict(cause: &Cause) -> String {
    match (named(cause), &cause.field) {
        (Some(suspect), _) => describe(suspect),
        (None, Some(field)) => format!("Every difference that stands out is inside `{field}`."),
        _ if cause.suspects.is_empty() => "Cause unknown: the request shows no field.".into(),
        _ => "Cause unknown: no field stands out among the suspects.".into(),
    }
}

fn describe(suspect: &Suspect) -> String {
    let field = &suspect.field;
    let request = if suspect.origin == Origin::Create { "the create" } else { "the write" };
    match (suspect.relation, suspect.equivalence.map(Equivalence::describe)) {
        (Relation::Moves, None) => format!("Each write changes `{field}` again."),
        (Relation::Moves, Some(how)) => {
            format!("The likely cause is `{field}`: reads of it differ in {how}.")
        }
        (_, Some(how)) => format!(
            "The likely cause is `{field}`: what {request} sent and what the cloud returns differ \
             only in {how}."
        ),
        (Relation::OnlySent, _) => format!("`{field}` is in {request}, but not in the read."),
        (Relation::OnlyRead, _) => format!("`{field}` is in the read, but not in {request}."),
        _ => match quotable(&suspect.sent).zip(quotable(&suspect.read)) {
            Some((sent, read)) => format!("`{field}` is {sent} in {request}, and read as {read}."),
            None => format!("`{field}` is read with another value than {request} has."),
        },
    }
}

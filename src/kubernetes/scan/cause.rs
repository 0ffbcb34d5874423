//! Decides which field is at fault, and names one only on evidence.

use super::changes::from_changes;
use super::compare::{Difference, Weight, compare, repeats_spec};
use super::error_text::{self, Mentions};
use super::field::Field;
use super::logs::LoggedDiff;
use super::redact::Redactor;
use super::wire;
use crate::kubernetes::object::Object;
use crate::model::{Cause, Origin, Suspect};

pub(super) const MAX_SUSPECTS: usize = 10;
/// A diff with more fields than this is more likely a change under way than a list of faults.
pub(super) const MAX_FAULTS: usize = 5;

/// Why the first suspects are thought to be at fault, from the strongest reason down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    Refusal,
    Error,
    Log,
    Wire,
    Comparison,
}

/// What is known of a loop, besides the object.
pub(super) struct Clues<'a> {
    pub error: Option<&'a str>,
    pub log: Option<&'a LoggedDiff>,
    pub wire: Option<&'a Cause>,
    /// Only updates come from a difference between the spec and the cloud.
    pub is_update: bool,
    pub redactor: &'a Redactor,
}

pub(super) struct Diagnosis<'o> {
    pub basis: Option<Basis>,
    /// The fields that the evidence points to, the likeliest first.
    pub at_fault: Vec<Difference<'o>>,
    pub other_suspects: Vec<Difference<'o>>,
    pub status_repeats_spec: bool,
}

impl<'o> Diagnosis<'o> {
    pub fn new(object: &Object, root: &Field<'o>, clues: &Clues<'_>) -> Self {
        let status_repeats_spec = repeats_spec(root, object.is_upjet());
        let mut compared =
            if clues.is_update { compare(root, status_repeats_spec) } else { Vec::new() };
        if let Some(wire) = clues.wire.filter(|_| clues.is_update && !status_repeats_spec) {
            compared.extend(wire::against_reads(root, &wire.suspects));
        }
        let locate = |changes| from_changes(root, &compared, status_repeats_spec, changes);
        let refused = locate(clues.error.map(error_text::refused_changes).unwrap_or_default());
        let logged = locate(
            clues.log.filter(|_| clues.is_update).map(LoggedDiff::changes).unwrap_or_default(),
        );
        let on_wire =
            clues.wire.map(|wire| wire::confirm(root, &mut compared, wire, clues.redactor));

        let changing = if logged.is_empty() { &compared } else { &logged };
        let rejected = clues.error.and_then(|error| rejected(root, changing, error));
        let accepted = clues.error.is_none();
        let compared_alone = outstanding(object, &compared).filter(|_| accepted);
        let found = [
            (Basis::Refusal, refused),
            (Basis::Error, Vec::from_iter(rejected)),
            (Basis::Log, if accepted { logged.clone() } else { Vec::new() }),
            (Basis::Wire, Vec::from_iter(on_wire.flatten())),
            (Basis::Comparison, Vec::from_iter(compared_alone.cloned())),
        ];
        let (basis, at_fault) = found.into_iter().find(|(_, fields)| !fields.is_empty()).unzip();
        let at_fault: Vec<Difference<'o>> = at_fault.unwrap_or_default();

        let mut other_suspects = Vec::<Difference<'o>>::new();
        // The controller's own diff leaves no room for guesses.
        for difference in if logged.is_empty() { compared } else { logged } {
            let is_of_interest = at_fault.is_empty() || difference.weight >= Weight::Likely;
            if is_of_interest && at_fault.iter().all(|it| it.label() != difference.label()) {
                other_suspects.push(difference);
            }
        }
        Self { basis, at_fault, other_suspects, status_repeats_spec }
    }

    pub fn named(&self) -> Option<&Difference<'o>> {
        match &self.at_fault[..] {
            [only] => Some(only),
            [first, second, ..] if first.weight > second.weight => Some(first),
            // Each field in the controller's own diff or refusal is enough to keep the loop going.
            [first, ..] if self.at_fault.len() <= MAX_FAULTS => Some(first),
            _ => None,
        }
    }

    pub fn suspects(&self, object: &Object, redactor: &Redactor) -> Vec<Suspect> {
        let all = self.at_fault.iter().chain(&self.other_suspects);
        all.take(MAX_SUSPECTS).map(|difference| suspect(object, difference, redactor)).collect()
    }
}

/// Returns the one difference that stands out from the rest.
fn outstanding<'d, 'o>(
    object: &Object,
    compared: &'d [Difference<'o>],
) -> Option<&'d Difference<'o>> {
    let first = compared.first().filter(|_| !object.has_outdated_status())?;
    let second = compared.get(1).map_or(Weight::Usual, |it| it.weight);
    let stands_out = match first.weight {
        Weight::Usual => false,
        Weight::Overlooked if object.is_upjet() => false,
        // Only Terraform takes a member that the spec leaves out for a change.
        Weight::FilledIn => object.is_upjet() && second == Weight::Usual,
        weight => weight > second,
    };
    match stands_out {
        true => Some(first),
        false if first.weight == Weight::FilledIn && !object.is_upjet() => {
            let rest = compared.iter().position(|it| it.weight < Weight::FilledIn)?;
            outstanding(object, &compared[rest..])
        }
        false => None,
    }
}

/// Returns the field that the cloud's error is about.
fn rejected<'o>(
    root: &Field<'o>,
    changing: &[Difference<'o>],
    error: &str,
) -> Option<Difference<'o>> {
    if !error_text::may_be_about_a_field(error) {
        return None;
    }
    let mentions = Mentions::new(error);
    let changing: Vec<_> = changing.iter().filter(|it| it.weight >= Weight::Likely).collect();
    let is_mentioned =
        |it: &&&Difference<'o>| it.unresolved.is_none() && mentions.has_words(it.field.name());
    if let Some(mentioned) = only(changing.iter().filter(is_mentioned)) {
        return Some((*mentioned).clone());
    }
    let mut named: Vec<_> = root.in_spec().into_iter().skip(1).collect();
    named.retain(|field| !field.is_in_user_map && mentions.has_identifier(field.name()));
    // An error that gives a whole path mentions the blocks around the field too.
    let is_innermost = |field: &&Field<'o>| {
        named.iter().all(|other| other.path.below(&field.path).is_none_or(<[_]>::is_empty))
    };
    if !named.is_empty() {
        let field = only(named.iter().filter(is_innermost))?;
        let observed = Some(field.observed.clone()).filter(|value| !value.is_null());
        return Some(Difference::between(
            field.clone(),
            Some(field.desired.clone()),
            observed,
            Weight::Strong,
        ));
    }
    only(changing.into_iter()).filter(|_| error_text::says_invalid(error)).cloned()
}

fn suspect(object: &Object, difference: &Difference<'_>, redactor: &Redactor) -> Suspect {
    let show = |side: &Option<serde_json::Value>| match side {
        None => Some(Suspect::NOT_RECORDED.into()),
        Some(value) if value.is_null() => None,
        Some(value) if difference.is_sensitive => Some(redactor.digest(value)),
        Some(value) => Some(match &difference.unresolved {
            None => redactor.display(&difference.field, value),
            Some(path) => {
                let is_name = |step: &&str| step.parse::<u64>().is_err();
                let steps = path.split('.').filter(is_name).map(camel_case);
                let field =
                    steps.fold(Field::root(object, None), |field, step| field.member(&step));
                redactor.display(&field, value)
            }
        }),
    };
    Suspect {
        field: difference.label(),
        sent_as: None,
        sent: show(&difference.desired),
        read: show(&difference.observed),
        relation: difference.relation,
        equivalence: difference.equivalence,
        origin: Origin::Manifest,
    }
}

/// Turns Terraform's `disk_type` into `diskType`, which is how the redaction knows a field.
fn camel_case(name: &str) -> String {
    let mut parts = name.split('_');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |name, part| {
        let (initial, rest) = part.split_at_checked(1).unwrap_or((part, ""));
        name + &initial.to_ascii_uppercase() + rest
    })
}

pub(super) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

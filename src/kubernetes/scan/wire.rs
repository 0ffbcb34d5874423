//! Matches the wire's suspects with the manifest's fields, by name and by value.

use serde_json::Value;

use super::cause::{MAX_SUSPECTS, only};
use super::changes::typed_like;
use super::compare::{Difference, Weight, weigh};
use super::field::{Field, is_flat, names};
use super::logs::Change;
use super::redact::Redactor;
use crate::kubernetes::names::{is_same_name, letters, singular_words};
use crate::model::{Cause, Relation, Suspect};

/// Moves the differences that the wire suspects too to the front of their weight, and returns the
/// field that both sides together single out.
pub(super) fn confirm<'o>(
    root: &Field<'o>,
    compared: &mut [Difference<'o>],
    wire: &Cause,
    redactor: &Redactor,
) -> Option<Difference<'o>> {
    let locate = |suspect| Some((suspect, from_wire(root, compared, suspect, redactor)?));
    let located: Vec<_> = wire.suspects.iter().take(MAX_SUSPECTS).filter_map(locate).collect();
    let rank = |it: &Difference<'_>| {
        located.iter().position(|(_, other)| other.field.path == it.field.path)
    };
    compared.sort_by_key(|it| (std::cmp::Reverse(it.weight), rank(it).unwrap_or(usize::MAX)));
    if let Some(named) = &wire.field {
        if wire.suspects.first().is_some_and(|first| first.field == *named) {
            // The field may lie inside a document, which the manifest has as one string.
            let holds_it =
                |suspect: &Suspect| wire_names(named).starts_with(&wire_names(&suspect.field));
            return located.into_iter().find(|(suspect, _)| holds_it(suspect)).map(|it| it.1);
        }
        // The wire has named the map or the list that holds several of its suspects.
        let (field, is_exact) = root.follow(&Change::named(named).steps);
        let seen = compared.iter().find(|it| it.field.path == field.path).cloned();
        let desired = Some(field.desired.clone());
        return is_exact
            .then(|| seen.unwrap_or(Difference::between(field, desired, None, Weight::Strong)));
    }
    // That a default is read and not sent is the same fact on both sides, and confirms nothing.
    let is_confirmed = |it: &&Difference<'o>| {
        let suspect = rank(it).map(|index| located[index].0);
        suspect.is_some_and(|suspect| {
            suspect.relation != Relation::OnlyRead
                || it.weight >= Weight::Likely
                || wire.suspects.len() == 1
        })
    };
    let confirmed = only(compared.iter().filter(is_confirmed))?;
    let is_outweighed = compared[0].weight > confirmed.weight.max(Weight::FilledIn);
    (!is_outweighed).then(|| confirmed.clone())
}

/// Returns the field of the manifest that a suspect of the wire stands for, if only one fits.
fn from_wire<'o>(
    root: &Field<'o>,
    compared: &[Difference<'o>],
    suspect: &Suspect,
    redactor: &Redactor,
) -> Option<Difference<'o>> {
    let spellings =
        [Some(&suspect.field), suspect.sent_as.as_ref()].map(|it| it.map(|it| wire_names(it)));
    let shows = |side: &Option<String>, value: &Value| {
        side.as_ref().is_some_and(|side| {
            let shown = side.parse::<Value>().unwrap_or_default();
            let document = value.as_str().and_then(|text| text.parse::<Value>().ok());
            let forms = [Some(value.clone()), Some(value.to_string().into()), document];
            !value.is_null() && (forms.contains(&Some(shown)) || *side == redactor.digest(value))
        })
    };
    let fit = |field: &Field<'_>| {
        let same_names = spellings.iter().flatten().map(|spelling| {
            let pairs = names(&field.path).rev().zip(spelling.iter().rev());
            pairs.take_while(|(ours, theirs)| is_same_name(ours, theirs)).count()
        });
        let same_names = same_names.max().unwrap_or_default();
        let same_value = shows(&suspect.sent, field.desired)
            || (suspect.sent.is_none()
                && field.desired.is_null()
                && shows(&suspect.read, field.observed));
        let words = singular_words(field.name());
        let shares_word = spellings
            .iter()
            .flatten()
            .filter_map(|it| it.last())
            .any(|name| singular_words(name).iter().any(|it| words.contains(it)));
        // Many fields are `true` or 1, so a value alone counts only if it is a long one.
        let is_telling = letters(&field.desired.to_string()).len() >= 8;
        (same_names > 0 || same_value && (shares_word || is_telling))
            .then_some((same_value, same_names))
    };
    let mut fields = root.in_spec();
    fields
        .extend(compared.iter().filter(|it| it.field.desired.is_null()).map(|it| it.field.clone()));
    let mut fits: Vec<_> =
        fields.into_iter().skip(1).filter_map(|it| Some((fit(&it)?, it))).collect();
    // A list and its items have the same names, and then the list is meant.
    fits.sort_by_key(|(fit, field)| (*fit, std::cmp::Reverse(field.path.steps().len())));
    let (best, field) = fits.pop()?;
    if fits.iter().any(|(fit, other)| *fit == best && other.path.below(&field.path).is_none()) {
        return None;
    }
    if let Some(seen) = compared.iter().find(|it| it.field.path == field.path) {
        return Some(seen.clone());
    }
    // A field of the same name with another value is another setting.
    let (same_value, _) = best;
    let is_same_setting = same_value
        || !is_flat(field.desired)
        || suspect.sent.as_deref().is_none_or(|it| it == Suspect::NOT_RECORDED);
    let is_steady = suspect.relation != Relation::Moves;
    let observed = match &suspect.read {
        None if suspect.relation == Relation::OnlySent && same_value => Some(Value::Null),
        Some(read)
            if same_value && is_steady && !read.contains("digest:") && is_flat(field.desired) =>
        {
            read.parse().ok().and_then(|value| typed_like(&field, value))
        }
        _ => None,
    };
    let desired = Some(field.desired.clone());
    is_same_setting.then(|| Difference::between(field, desired, observed, Weight::Strong))
}

/// Compares the spec with what the wire has read, for a status that has nothing but outputs.
pub(super) fn against_reads<'o>(root: &Field<'o>, suspects: &[Suspect]) -> Vec<Difference<'o>> {
    let fields = root.in_spec();
    let difference = |suspect: &Suspect| {
        let read = suspect.read.as_ref().filter(|read| !read.contains("digest:"))?;
        let theirs = wire_names(&suspect.field);
        let is_meant = |field: &&Field<'o>| {
            let ours: Vec<_> = names(&field.path).skip(names(&root.path).count()).collect();
            ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| is_same_name(a, b))
        };
        let is_unseen = |field: &&Field<'o>| field.observed.is_null() && is_flat(field.desired);
        let field = only(fields.iter().filter(is_meant)).filter(is_unseen)?;
        let observed = typed_like(field, read.parse().ok()?).filter(is_flat)?;
        let weight = weigh(field, &observed)?;
        Some(Difference::between(
            field.clone(),
            Some(field.desired.clone()),
            Some(observed),
            weight,
        ))
    };
    suspects.iter().filter(|it| it.relation != Relation::Moves).filter_map(difference).collect()
}

/// Splits `a.b[0]["c.d"]` into `a`, `b` and `c.d`.
fn wire_names(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for (index, part) in path.split(['[', ']']).enumerate() {
        match index % 2 {
            0 => names.extend(part.split('.').filter(|name| !name.is_empty())),
            _ => names.extend(part.strip_prefix('"').and_then(|key| key.strip_suffix('"'))),
        }
    }
    names
}

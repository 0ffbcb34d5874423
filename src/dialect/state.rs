//! Reduces one resource's body to its state.

use serde_json::Value;
use smol_str::SmolStr;

use super::health::health;
use crate::catalog::{Resource, Variables, derive_facts, find_tag};
use crate::model::{Coverage, Digest, FieldPath, Key, Owner, Reader, State, View};

const MOST_OUTPUTS: usize = 64;
pub(super) const MOST_TOKENS: usize = 1024;

pub(super) fn read_state(
    key: &Key,
    resource: &Resource,
    variables: &Variables,
    view: View,
    value: &Value,
    tokens_beside: &[Value],
    team_tags: &[SmolStr],
) -> State {
    let mut reader = Reader::new(key, variables);
    let tree = reader.node(resource.fields.root(), value);
    tokens_beside.iter().for_each(|token| reader.token(token));
    let mut form = Vec::with_capacity(2048);
    resource.fields.root().push_settings(value, &mut form);
    let tags = resource.tags.as_ref().and_then(|path| path.find(value));
    State {
        description: Default::default(),
        digest: key.digest(&form),
        health: health(resource, value, &view.coverage),
        tokens: distinct(reader.tokens, MOST_TOKENS),
        bookkeeping: reader.bookkeeping.into_iter().take(MOST_OUTPUTS).collect(),
        outputs: bounded(key, reader.outputs),
        facts: derive_facts(&resource.facts, |path| path.find(value)),
        owner: tags.and_then(owner),
        team: tags.and_then(|tags| find_tag(tags, team_tags)).map(Into::into),
        tree,
        view,
    }
}

pub(super) fn distinct(mut tokens: Vec<Digest>, most: usize) -> Vec<Digest> {
    tokens.sort_unstable();
    tokens.dedup();
    tokens.truncate(most);
    tokens.shrink_to_fit();
    tokens
}

/// Sorts the outputs. Those past the limit share one digest, at the root.
fn bounded(key: &Key, mut outputs: Vec<(FieldPath, Digest)>) -> Vec<(FieldPath, Digest)> {
    outputs.sort_unstable();
    if outputs.len() > MOST_OUTPUTS {
        let rest: Vec<u8> = outputs.drain(MOST_OUTPUTS - 1..).flat_map(|(_, it)| it.0).collect();
        outputs.insert(0, (FieldPath::default(), key.digest(&rest)));
    }
    outputs.shrink_to_fit();
    outputs
}

/// Crossplane tags what it makes with the managed resource's kind and name.
fn owner(tags: &Value) -> Option<Owner> {
    let tag = |wanted| find_tag(tags, &[SmolStr::new_static(wanted)]);
    let (kind, name) = (tag("crossplane-kind")?.into(), tag("crossplane-name")?.into());
    Some(Owner {
        kind,
        name,
        namespace: tag("crossplane-namespace").map(Into::into),
        composite: None,
    })
}

/// What a read that covers `coverage` shows of the value at `path`, of which it gives `only` these.
pub(super) fn narrow(
    coverage: &Coverage,
    path: &FieldPath,
    only: Option<&[FieldPath]>,
) -> Coverage {
    let masked: Vec<FieldPath> = match coverage {
        Coverage::Only(mask) if !mask.iter().any(|field| path.below(field).is_some()) => {
            mask.iter().filter_map(|field| Some(FieldPath(field.below(path)?.to_vec()))).collect()
        }
        _ => return only.map_or(Coverage::Whole, |only| Coverage::Only(only.to_vec())),
    };
    let given = |field: &FieldPath| {
        only.is_none_or(|only| only.iter().any(|one| field.below(one).is_some()))
    };
    Coverage::Only(masked.into_iter().filter(given).collect())
}

//! Reduces one resource's body to its state.

use serde_json::Value;
use smol_str::SmolStr;

use super::observe::is_set;
use crate::catalog::{HealthRule, Resource, Variables, derive_facts, find_tag};
use crate::model::{Coverage, FieldPath, Health, Key, Owner, Reader, State, View, scalar_text};

pub(super) fn read_state(
    key: &Key,
    resource: &Resource,
    variables: &Variables,
    view: View,
    value: &Value,
    tokens_beside: &[Value],
) -> State {
    let mut reader = Reader::new(key, variables);
    let tree = reader.node(resource.fields.root(), value);
    tokens_beside.iter().for_each(|token| reader.token(token));
    let mut form = Vec::with_capacity(2048);
    resource.fields.root().push_canonical(value, &mut form);
    State {
        digest: key.digest(&form),
        health: resource
            .health
            .as_ref()
            .map_or(Health::Settled, |rule| health(rule, value, &view.coverage)),
        tokens: reader.tokens,
        bookkeeping: reader.bookkeeping,
        outputs: Vec::new(),
        facts: derive_facts(&resource.facts, |path| path.find(value)),
        owner: resource.tags.as_ref().and_then(|path| owner(path.find(value)?)),
        tree,
        view,
    }
}

fn health(rule: &HealthRule, value: &Value, coverage: &Coverage) -> Health {
    let status =
        rule.at.as_ref().and_then(|path| path.find(value)).filter(|status| !status.is_null());
    let among = |names: &[SmolStr]| {
        status.is_some_and(|status| {
            names.iter().any(|name| name.eq_ignore_ascii_case(&scalar_text(status)))
        })
    };
    let needs_no_status =
        rule.at.is_none() || (status.is_none() && rule.optional && *coverage == Coverage::Whole);
    let pending = rule.pending.iter().any(|path| path.find(value).is_some_and(is_set));
    if among(&rule.failed) {
        Health::Failed
    } else if !pending && (needs_no_status || among(&rule.settled)) {
        Health::Settled
    } else {
        Health::Busy
    }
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

//! What a write touches when no read is paired with it. When in doubt, its whole service.

use super::keys::{self, Key, Vocabulary};
use super::model::Operation;
use super::names::{self, Kind, akin};
use super::pattern;
use super::reads::Read;

pub struct Touched<'a> {
    /// The name that a new resource entry gets, if none has this id yet.
    pub name: String,
    pub id: String,
    pub keys: Vec<Key<'a>>,
    /// The keys of other resources that the request names.
    pub others: Vec<Vec<Key<'a>>>,
}

/// `shown` are the reads whose resources some write can be proven against.
pub fn find<'a>(
    words: &Vocabulary<'a>,
    shown: &[&Read<'a>],
    write: &Operation,
    kind: Kind,
) -> Option<Touched<'a>> {
    let entity = words.entity(&names::noun(write));
    let offered = words.keys(write);
    let mut named = named_resources(shown, &offered);
    let is_own = |keys: &[Key<'_>]| keys.iter().any(|key| akin(&key.stem, &entity));
    named.sort_by_key(|keys| (!is_own(keys), keys.iter().any(|key| !key.field.required)));

    // A name, an id and an ARN do not agree, so one that is not the read's could be any resource.
    let is_shown = |stem: &str| {
        shown
            .iter()
            .flat_map(|read| &read.keys)
            .any(|key| key.identifies() && akin(&key.stem, stem))
    };
    let is_vague = |stem: &str| {
        pattern!("^(resource|target|source|destination|parent|entity)$").is_match(stem)
    };
    let is_placed =
        |key: &Key<'_>| named.iter().flatten().any(|named| akin(&named.stem, &key.stem));
    let is_created = |key: &Key<'_>| kind == Kind::Create && akin(&key.stem, &entity);
    let astray =
        offered.iter().filter(|key| key.field.required && !is_placed(key) && !is_created(key));
    let misses_its_own =
        kind != Kind::Create && is_shown(&entity) && !named.iter().any(|keys| is_own(keys));
    if misses_its_own || astray.into_iter().any(|key| is_shown(&key.stem) || is_vague(&key.stem)) {
        return None;
    }

    let is_sure = |keys: &Vec<Key<'_>>| {
        is_own(keys) || keys.iter().all(|key| key.field.required || key.has_default())
    };
    let mut keys = if named.first().is_some_and(is_sure) { named.remove(0) } else { Vec::new() };
    let (lists, others): (Vec<_>, Vec<_>) =
        named.into_iter().partition(|keys| keys.iter().any(|key| key.field.is("list")));
    if kind != Kind::Create
        && lists.iter().flatten().any(|key| key.field.required && key.field.is("list"))
    {
        return None;
    }
    if is_own(&keys) || (!keys.is_empty() && kind != Kind::Create) {
        let name = keys.last()?.stem.clone();
        return Some(Touched { name, id: keys::id_of(&keys), keys, others });
    }

    // Nothing is proven against the thing itself, so it gets an id by whichever key it has.
    let own = offered.iter().filter(|key| key.field.required && akin(&key.stem, &entity));
    match own.max_by_key(|key| words.uses(key)) {
        Some(own) if kind == Kind::Create || words.is_entity(&entity) => {
            keys.push(own.clone());
            Some(Touched { name: entity, id: keys::id_of(&keys), keys, others })
        }
        // The cloud chooses the id, so no earlier write can have named it. But a resource that
        // has no key of its own is one that a create can change.
        None if kind == Kind::Create
            && shown.iter().all(|read| is_own(&read.keys) || !akin(&read.noun, &entity)) =>
        {
            let id = format!("{}/{entity}", keys::id_of(&keys));
            Some(Touched { name: format!("new-{entity}"), id, keys, others })
        }
        _ => None,
    }
}

/// The write's own keys for each resource that it names in full, leaving out ancestors.
fn named_resources<'a>(shown: &[&Read<'a>], offered: &[Key<'a>]) -> Vec<Vec<Key<'a>>> {
    let own = |key: &Key<'_>| offered.iter().find(|own| own.variable == key.variable).cloned();
    let mut named: Vec<Vec<Key<'a>>> = Vec::new();
    for read in shown {
        let keys: Vec<_> = read.keys.iter().map_while(own).collect();
        // Past a gap, the keys name something that this id cannot reach.
        if keys.iter().any(|key| !key.has_default()) {
            named.push(keys);
        }
    }
    named.sort_by_key(|keys| keys::id_of(keys));
    named.dedup_by_key(|keys| keys::id_of(keys));
    let ids: Vec<_> = named.iter().map(|keys| keys::id_of(keys)).collect();
    named.retain(|keys| {
        let below = keys::id_of(keys) + "/";
        !ids.iter().any(|id| id.starts_with(&below))
    });
    named
}

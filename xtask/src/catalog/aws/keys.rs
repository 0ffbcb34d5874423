//! Members that name a resource, and the id variables that they stand for.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Api, Field, Operation};
use super::names::{self, Kind, kebab, singular};
use super::pattern;

/// What a request means by leaving out one of these variables.
pub const DEFAULTS: [(&str, &str); 6] = [
    ("account-id", "{account}"),
    ("aws-account-id", "{account}"),
    ("catalog-id", "{account}"),
    ("registry-id", "{account}"),
    ("event-bus-name", "default"),
    ("group-name", "default"),
];

#[derive(Clone)]
pub struct Key<'a> {
    pub field: Field<'a>,
    /// The noun that it names: `cluster`.
    pub stem: String,
    /// With the way in which it names it: `cluster-name`. A name and an ARN are two variables.
    pub variable: String,
}

impl Key<'_> {
    /// By its own name it is a name, an id or an ARN.
    pub fn identifies(&self) -> bool {
        self.stem != self.variable
    }

    pub fn is_arn(&self) -> bool {
        self.variable.ends_with("-arn")
    }

    /// The documentation lets it be either a name or an ARN.
    pub fn takes_arn_too(&self) -> bool {
        let either = pattern!(r"(?i)\b(or|either)\b.{0,60}\barns?\b|\barns?\b.{0,20}\bor\b");
        !self.is_arn() && either.is_match(&self.field.member.documentation)
    }

    pub fn has_default(&self) -> bool {
        !self.field.required && self.can_default()
    }

    fn can_default(&self) -> bool {
        let of_its_service = match &*self.variable {
            "group-name" => self.field.api.name == "scheduler",
            _ => true,
        };
        of_its_service && DEFAULTS.iter().any(|d| d.0 == self.variable)
    }
}

/// The nouns and variables of one API.
pub struct Vocabulary<'a> {
    pub api: &'a Api,
    /// What can be created.
    entities: BTreeSet<String>,
    uses: BTreeMap<String, usize>,
}

impl<'a> Vocabulary<'a> {
    pub fn of(api: &'a Api) -> Self {
        let creates = api.operations.values().filter(|op| Kind::of(api, op) == Kind::Create);
        let entities = creates.map(names::noun).collect();
        let mut vocabulary = Self { api, entities, uses: BTreeMap::new() };
        for operation in api.operations.values() {
            for key in vocabulary.keys(operation) {
                *vocabulary.uses.entry(key.variable).or_default() +=
                    1 + usize::from(key.field.required);
            }
        }
        vocabulary
    }

    /// The thing that a noun is about: `cluster` for `cluster-config`.
    pub fn entity(&self, noun: &str) -> String {
        let starts = self.entities.iter().filter(|entity| names::after(noun, entity).is_some());
        let aspect = pattern!("-(attribute|configuration|config|setting|detail|metadata|status)$");
        starts
            .max_by_key(|entity| entity.len())
            .cloned()
            .unwrap_or_else(|| aspect.replace(noun, "").into())
    }

    pub fn is_entity(&self, noun: &str) -> bool {
        self.entities.contains(noun)
    }

    /// Each member of the request that could name something.
    pub fn keys(&self, operation: &Operation) -> Vec<Key<'a>> {
        let entity = self.entity(&names::noun(operation));
        let fields = self.api.input(operation).into_iter().filter(|field| !is_noise(field));
        fields.filter_map(|field| key(field, &entity)).collect()
    }

    /// The variables that every update and delete of a noun requires, if it has any such write.
    pub fn required_to_write(&self, noun: &str) -> Option<BTreeSet<String>> {
        let changes = |op: &&Operation| {
            names::noun(op) == noun && matches!(Kind::of(self.api, op), Kind::Update | Kind::Delete)
        };
        let required = |op| {
            let keys = self.keys(op).into_iter().filter(|key| key.field.required);
            keys.map(|key| key.variable).collect::<BTreeSet<_>>()
        };
        self.api.operations.values().filter(changes).map(required).reduce(|all, one| &all & &one)
    }

    pub fn uses(&self, key: &Key<'_>) -> usize {
        self.uses.get(&key.variable).copied().unwrap_or_default()
    }

    /// Parents first: more operations name a parent than its children.
    pub fn sort(&self, keys: &mut [Key<'_>]) {
        keys.sort_by_key(|key| {
            (!key.can_default(), std::cmp::Reverse(self.uses(key)), key.variable.clone())
        });
    }
}

/// A bare `Name` or `Id` names `entity`.
pub fn key<'a>(field: Field<'a>, entity: &str) -> Option<Key<'a>> {
    if !matches!(&*field.item().shape.kind, "string" | "integer" | "long") {
        return None;
    }
    let words = kebab(field.name);
    let words = if field.is("list") { singular(words.trim_end_matches("-list")) } else { words };
    let naming = pattern!("^(?:(.*?)-)?(name-or-arn|arn-or-name|name|id|identifier|arn|url)$");
    let (stem, variable) = match naming.captures(&words) {
        Some(parts) => {
            let stem = parts.get(1).map_or(entity, |stem| stem.as_str());
            (stem.to_owned(), format!("{stem}-{}", &parts[2]))
        }
        None => (words.clone(), words),
    };
    // The dialect gives these variables meanings of its own.
    let reserved = pattern!("^(account|region|location|zone|version|operation|tail|tagged)$");
    match reserved.is_match(&variable) {
        true => Some(Key { field, stem: format!("{stem}s"), variable: format!("{variable}s") }),
        false => Some(Key { field, stem, variable }),
    }
}

/// An idempotency token or a checksum.
pub fn is_noise(field: &Field<'_>) -> bool {
    let noise =
        pattern!("(?i)^(client(request)?token|idempotencytoken|contentmd5|checksumalgorithm)$");
    // Elsewhere the mark also stands on ids that the SDK makes up for new resources.
    noise.is_match(field.name)
        || (field.member.idempotency_token && pattern!("(?i)token|request").is_match(field.name))
}

/// `cluster/{cluster-name}/nodegroup/{nodegroup-name}`.
pub fn id_of(keys: &[Key<'_>]) -> String {
    let parts: Vec<_> =
        keys.iter().map(|key| format!("{}/{{{}}}", key.stem, key.variable)).collect();
    parts.join("/")
}

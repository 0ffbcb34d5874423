//! Reads that show the whole of one resource, or of each in a list.

use serde_json::{Map, Value, json};

use super::keys::{self, Key, Vocabulary};
use super::model::{Field, Operation, join};
use super::names::{self, Kind, akin, kebab, singular};
use super::{hazards, pattern};

pub struct Read<'a> {
    pub operation: &'a Operation,
    pub noun: String,
    /// The name of its resource in the catalog.
    pub name: String,
    pub id: String,
    pub keys: Vec<Key<'a>>,
    /// The member of the answer that holds the state, or the list of them.
    pub holder: Option<Field<'a>>,
    at: Option<String>,
    pub state: Vec<Field<'a>>,
    /// The other members of the answer.
    pub beside: Vec<Field<'a>>,
}

/// Sorted by name.
pub fn find_all<'a>(words: &Vocabulary<'a>) -> Vec<Read<'a>> {
    let api = words.api;
    let is_get = |operation: &&Operation| {
        pattern!("^(Admin)?(Get|Describe)").is_match(&operation.name)
            && Kind::of(api, operation) == Kind::Read
            && !operation.http.request_uri.contains("{Key+}")
    };
    let mut reads: Vec<_> =
        api.operations.values().filter(is_get).filter_map(|op| Read::new(words, op)).collect();

    // Of the reads with the same keys, one shows the resource itself; the others, parts of it.
    reads.sort_by_key(|read| (!read.has_exact_noun(), read.noun.len(), read.is_list()));
    let (mut ids, mut names) = (Vec::new(), Vec::new());
    for read in &mut reads {
        let stem = read.keys.last().map_or("", |key| &key.stem);
        if read.keys.iter().all(|key| !akin(&read.noun, &key.stem)) || ids.contains(&read.id) {
            let part = names::after(&read.noun, stem).filter(|rest| !rest.is_empty());
            read.id = format!("{}/{}", read.id, part.unwrap_or(&read.noun));
        }
        if names.contains(&read.name) || ids.contains(&read.id) {
            read.name = kebab(&read.operation.name);
            read.id = format!("{}/{}", keys::id_of(&read.keys), read.name);
        }
        ids.push(read.id.clone());
        names.push(read.name.clone());
    }
    reads.sort_by(|one, other| one.name.cmp(&other.name));
    reads
}

impl<'a> Read<'a> {
    fn new(words: &Vocabulary<'a>, operation: &'a Operation) -> Option<Self> {
        let noun = names::noun(operation);
        let entity = words.entity(&noun);
        let (input, output) = (words.api.input(operation), words.api.output(operation));
        let (mut keys, optional): (Vec<_>, Vec<_>) = words
            .keys(operation)
            .into_iter()
            .partition(|key| key.field.required || key.has_default());
        if input
            .iter()
            .any(|field| field.required && keys.iter().all(|k| k.field.name != field.name))
        {
            return None;
        }
        // Many reads leave their keys optional, to list everything or to take either of two.
        let required = words.required_to_write(&noun).unwrap_or_default();
        let (needed, optional): (Vec<_>, Vec<_>) =
            optional.into_iter().partition(|key| required.contains(&key.variable));
        keys.extend(needed);
        let is_own = |key: &Key<'_>| akin(&key.stem, &entity) && key.field.item().is_free_text();
        if !keys.iter().any(is_own)
            && (keys.iter().all(Key::has_default) || output.iter().any(|f| f.is("list")))
        {
            let usual = |key: &Key<'_>| (key.variable.ends_with("-id"), words.uses(key));
            keys.extend(optional.into_iter().filter(is_own).max_by_key(usual));
        }
        words.sort(&mut keys);

        // EC2 lists its instances within their reservations.
        let outer = output
            .iter()
            .find(|field| operation.name == "DescribeInstances" && field.name == "Reservations");
        let holder =
            holder(&noun, &outer.map_or(output.clone(), |outer| outer.item().members()), &keys);
        let at = holder.map(|holder| {
            join(&outer.map(Field::answer_name).unwrap_or_default(), &holder.answer_name())
        });
        let is_list = holder.is_some_and(|holder| holder.is("list"));
        let is_paged = output.iter().any(is_page_token);
        if !is_list && (is_paged || keys.iter().any(|key| key.field.is("list"))) {
            return None;
        }
        let (state, beside) = match holder {
            Some(holder) => (holder.item().members(), output),
            None => output.into_iter().partition(Field::in_body),
        };
        let (name, id) = (noun.clone(), keys::id_of(&keys));
        (!state.is_empty() && !noun.is_empty()).then_some(Self {
            operation,
            noun,
            name,
            id,
            keys,
            holder,
            at,
            state,
            beside,
        })
    }

    fn has_exact_noun(&self) -> bool {
        self.keys.iter().any(|key| key.stem == self.noun)
    }

    pub fn is_list(&self) -> bool {
        self.holder.is_some_and(|holder| holder.is("list"))
    }

    /// Whether it shows the thing that its keys name, not a part of it.
    pub fn is_main(&self) -> bool {
        !self.keys.is_empty() && self.id == keys::id_of(&self.keys)
    }

    /// Where a state names itself.
    pub fn own_keys(&self) -> Map<String, Value> {
        let own = |key: &Key<'_>| {
            Some((
                key.variable.clone(),
                naming_member(&self.state, key, &self.noun)?.answer_name().into(),
            ))
        };
        self.keys.iter().filter(|key| !key.has_default()).filter_map(own).collect()
    }

    /// The read's own entry.
    pub fn describe(&self, words: &Vocabulary<'_>, resource: &str) -> Value {
        let at = &self.at;
        let token = self.beside.iter().find(|field| hazards::is_concurrency_token(field));
        let token =
            token.map(|token| if token.in_body() { token.answer_name() } else { "ETag".into() });
        if !self.is_list() {
            return json!({"shows": [{"resource": resource, "at": at, "token": token}]});
        }
        let input = words.api.input(self.operation);
        let named = |test: &dyn Fn(&Field<'_>) -> bool| -> Vec<_> {
            input
                .iter()
                .filter(|field| test(field))
                .map(|field| field.request_name(false))
                .collect()
        };
        let next: Vec<_> =
            self.beside.iter().filter(|f| is_page_token(f)).map(Field::answer_name).collect();
        let is_size = pattern!("(?i)^(max(results|records|items)|limit|pagesize)$");
        json!({
            "shows": [{"resource": resource, "each": at}],
            "noise": named(&|field| is_size.is_match(field.name)),
            "filters": named(&|field| field.name.eq_ignore_ascii_case("filters")),
            "pages": {"token": named(&is_page_token), "next": next},
        })
    }
}

pub fn is_page_token(field: &Field<'_>) -> bool {
    pattern!("(?i)^(next(page)?token|(next)?marker|paginationtoken|position)$").is_match(field.name)
}

fn naming_member<'a>(state: &[Field<'a>], key: &Key<'_>, noun: &str) -> Option<Field<'a>> {
    let scalars = || state.iter().filter(|field| field.is_scalar());
    let exact =
        scalars().find(|field| keys::key(**field, "").is_some_and(|k| k.variable == key.variable));
    let bare = || {
        let same = |field: &&Field<'_>| {
            keys::key(**field, &key.stem).is_some_and(|k| k.variable == key.variable)
        };
        scalars().find(same).filter(|_| akin(&key.stem, noun))
    };
    exact.or_else(bare).copied()
}

fn holder<'a>(noun: &str, output: &[Field<'a>], keys: &[Key<'_>]) -> Option<Field<'a>> {
    let is_named = |field: &Field<'_>| {
        let wrapper =
            pattern!("-(list|set|detail|description|info|propertie|property|summary|status)$");
        let name = singular(&kebab(field.name));
        akin(&name, noun) || akin(&singular(&wrapper.replace(&name, "")), noun)
    };
    let names_items = |field: &&Field<'_>| {
        let own = keys.iter().filter(|key| akin(&key.stem, noun));
        let state = field.item().members();
        field.is("list") && own.into_iter().any(|key| naming_member(&state, key, noun).is_some())
    };
    let is_aside = |field: &&Field<'_>| {
        pattern!("(?i)^(tags|requestid|status|failures)$").is_match(field.name)
            || !field.in_body()
            || is_page_token(field)
            || hazards::is_concurrency_token(field)
            || keys.iter().any(|key| key.field.name == field.name)
    };
    let content: Vec<_> = output.iter().filter(|field| !is_aside(field)).collect();
    match content[..] {
        [only] if only.is_structure() || names_items(&only) => Some(*only),
        _ => {
            let scalars = content.iter().filter(|field| field.is_scalar()).count();
            let mut named = content.into_iter().filter(|field| is_named(field));
            named
                .find(|field| names_items(field) || (field.is_structure() && scalars <= 1))
                .copied()
        }
    }
}

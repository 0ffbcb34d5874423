//! The operations that add, remove and list tags. A resource's tags are a resource of their own.

use serde_json::{Value, json};

use super::fields::Rules;
use super::keys::{self, Key, Vocabulary};
use super::model::{Field, Operation};
use super::names::{self, Kind};
use super::pattern;
use super::reads::is_page_token;

/// Tags by ARN lie below the ARN's last part, which is where a delete by name or id reaches them.
pub const BY_TAIL: &str = "tags/{tail}";

pub struct Tagging<'a> {
    pub name: String,
    pub resource: Value,
    /// Each with the key that names the tagged resource, and its entry.
    pub operations: Vec<(&'a Operation, Key<'a>, Value)>,
}

pub fn is_tags(field: &Field<'_>) -> bool {
    pattern!("(?i)^(resource)?tag(s|list|set|smap)$").is_match(field.name)
        && (field.is("map") || key_member(field).is_some())
}

fn key_member<'a>(tags: &Field<'a>) -> Option<Field<'a>> {
    let is_key = |field: &Field<'_>| pattern!("(?i)^(tag)?key$").is_match(field.name);
    tags.item().members().into_iter().find(is_key).filter(|_| tags.is("list"))
}

/// Adds the rules of a field that holds tags, and says whether it does.
pub fn describe(field: &Field<'_>, path: &str, rules: &mut Rules) -> bool {
    if !is_tags(field) {
        return false;
    }
    rules.set(path, "verbatim", true);
    if let Some(key) = key_member(field) {
        rules.set(path, "key", json!([key.answer_name()]));
        rules.set(path, "same", json!(["set"]));
    }
    true
}

pub fn find_all<'a>(
    words: &Vocabulary<'a>,
    is_known: impl Fn(&Key<'_>) -> bool,
) -> Vec<Tagging<'a>> {
    let api = words.api;
    let about_tags = |operation: &&'a Operation| {
        pattern!("^(Tag|Untag)|^(List|Get|Describe|Add|Create|Remove|Delete|Update).*Tags")
            .is_match(&operation.name)
    };
    let subject = |operation: &'a Operation| {
        let fields =
            api.input(operation).into_iter().filter(|field| field.required && field.is_scalar());
        match fields.collect::<Vec<_>>()[..] {
            [only] => Some((operation, keys::key(only, "resource")?)),
            _ => None,
        }
    };
    let all: Vec<_> = api.operations.values().filter(about_tags).filter_map(subject).collect();
    let (reads, writes): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|(op, _)| Kind::of(api, op) == Kind::Read);

    let mut found = Vec::<Tagging<'a>>::new();
    for (read, key) in reads {
        let output = api.output(read);
        let Some(shown) = output.iter().find(|field| is_tags(field)) else { continue };
        let is_child = is_known(&key) && key.stem != "resource";
        let name = if is_child { format!("{}-tags", key.stem) } else { "tags".to_owned() };
        if found.iter().any(|tagging| tagging.name == name) {
            continue;
        }
        let id = match is_child {
            true => format!("{}/tags", keys::id_of(std::slice::from_ref(&key))),
            false => format!("{BY_TAIL}/{{tagged}}"),
        };
        let rename = |key: &Key<'a>| match is_child {
            true => key.clone(),
            false => Key { variable: "tagged".into(), ..key.clone() },
        };
        let page_size = api.input(read).into_iter().filter(|field| field.is("integer"));
        let noise: Vec<_> = page_size.map(|field| field.request_name(false)).collect();
        let mut operations =
            vec![(read, rename(&key), json!({"shows": [{"resource": name}], "noise": noise}))];
        for (write, own) in writes.iter().filter(|(_, own)| own.variable == key.variable) {
            let sets = setter(words, write, shown);
            let entry = sets.map(|sets| json!({"kind": "update", "resource": name, "sets": sets}));
            operations.extend(entry.map(|entry| (*write, rename(own), entry)));
        }

        let mut rules = Rules::default();
        describe(shown, &shown.answer_name(), &mut rules);
        for other in output.iter().filter(|field| field.name != shown.name && field.in_body()) {
            rules.set(&other.answer_name(), "ignore", "output");
        }
        // One page of several cannot show that a tag is absent.
        let pending: Vec<_> =
            output.iter().filter(|f| is_page_token(f)).map(Field::answer_name).collect();
        let spelling = (!is_child).then(|| json!({"tail": ["after_slash", "after_colon"]}));
        let resource = json!({
            "id": id, "spelling": spelling, "fields": rules.into_value(), "tags": shown.answer_name(),
            "health": {"pending": pending},
        });
        found.push(Tagging { name, resource, operations });
    }
    found
}

fn setter(words: &Vocabulary<'_>, write: &Operation, shown: &Field<'_>) -> Option<Value> {
    let input = words.api.input(write);
    let removes = matches!(&*names::verb(write), "untag" | "remove" | "delete");
    let (sent, how) = match removes {
        true => {
            (input.iter().find(|field| field.is("list") && field.item().is("string"))?, "remove")
        }
        false => (
            input.iter().find(|field| is_tags(field) && field.shape.kind == shown.shape.kind)?,
            "merge",
        ),
    };
    Some(json!({sent.request_name(false): {"to": shown.answer_name(), "how": how}}))
}

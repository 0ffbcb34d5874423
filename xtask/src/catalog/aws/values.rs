//! Which of a resource's values are safe to show, and which of its fields no write can set.

use std::collections::BTreeSet;

use super::fields::{DEEPEST_PATH, Rules, Sources};
use super::hazards::{self, Mark};
use super::model::{Field, join};
use super::names::kebab;
use super::pattern;
use super::reads::Read;

pub fn mark(rules: &mut Rules, sources: &Sources<'_>, read: &Read<'_>) {
    let mut marker = Marker { rules, sources, noun: &read.noun, walked: BTreeSet::new() };
    for field in &read.state {
        marker.walk(&field.answer_name(), field, 1);
    }
}

struct Marker<'a> {
    rules: &'a mut Rules,
    sources: &'a Sources<'a>,
    noun: &'a str,
    /// The shapes that were walked below [`DEEPEST_PATH`].
    walked: BTreeSet<String>,
}

impl Marker<'_> {
    fn walk(&mut self, path: &str, field: &Field<'_>, depth: usize) {
        let item = field.item();
        if self.rules.has(path, "ignore") {
            return;
        }
        if is_sensitive(field) || self.rules.has(path, "hide") {
            return self.rules.set(path, "hide", true);
        }
        if depth <= DEEPEST_PATH && !path.is_empty() && !self.rules.is_written(path) {
            let is_assigned = depth == 1 && self.sources.marks.is_read_only(self.noun, field.name);
            if is_assigned || !self.sources.may_write(field) {
                self.rules.set(path, "read_only", true);
            }
        }
        if item.is("map") || item.shape.document {
            // A map that a write sets has this rule already.
            if !self.rules.has(path, "verbatim") {
                self.rules.set(path, "hide", true);
            }
        } else if depth <= DEEPEST_PATH && needs_show_rule(field) {
            self.rules.set(path, "show", true);
        }
        if depth < DEEPEST_PATH || self.walked.insert(item.member.shape.clone()) {
            let parent = if depth < DEEPEST_PATH { path } else { "**" };
            for member in item.members() {
                self.walk(&join(parent, &member.answer_name()), &member, depth + 1);
            }
        }
    }
}

pub fn is_sensitive(field: &Field<'_>) -> bool {
    let value = field.item().inner().map(|value| value.item());
    [*field, field.item()].iter().chain(&value).any(|field| field.shape.sensitive)
}

/// Booleans and numbers are shown without a rule, except where they travel as text.
fn needs_show_rule(field: &Field<'_>) -> bool {
    let item = field.item();
    match &*item.shape.kind {
        "boolean" | "integer" | "long" | "float" | "double" => {
            field.api.speaks_xml() || !field.in_body()
        }
        "string" => !item.shape.choices.is_empty() || is_identifier(field),
        _ => false,
    }
}

/// Whether it is a name, an id or a network address. A URL is none of these: it may hold a token.
fn is_identifier(field: &Field<'_>) -> bool {
    let identifier = pattern!(
        "(^|-)(name|id|identifier|arn|cidr|cidr-block|ip|ipv[46]|(ip|ipv[46])-address(es)?|zone|region",
        "|version|class|type|family|protocol|engine|runtime|role|subnet|security-group|domain|port",
        "|hostname)s?(-list|-set)?$"
    );
    identifier.is_match(&kebab(field.name)) && is_harmless(field)
}

/// Whether the text is neither a secret, nor about a person, nor free prose.
fn is_harmless(field: &Field<'_>) -> bool {
    let private = pattern!(
        "(^|-)(external|session|access-key|api-key|license|password|token|credentials?|display",
        "|friendly|email|phone|contact|first|last|given|middle|full|family-name)(-|$)"
    );
    !is_sensitive(field)
        && !private.is_match(&kebab(field.name))
        && !matches!(hazards::of_field(field), Some(Mark::Never("secret")))
}

/// The member that says which resource a request is about, for a write that has no known target.
pub fn naming_member<'a>(input: Vec<Field<'a>>) -> Option<Field<'a>> {
    let says_so =
        pattern!(r"^(<[^>]*>|\s)*(The|A) (\w+ )?(name|ID|identifier|Amazon Resource Name)");
    let names = |field: &Field<'_>| {
        field.required
            && field.in_body()
            && field.is_free_text()
            && is_harmless(field)
            && says_so.is_match(&field.member.documentation)
    };
    input.into_iter().filter(names).min_by_key(|field| !field.name.ends_with("Name"))
}

//! A resource's `fields` and `health`, from its type in each version.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::discovery::{Document, Schema};
use super::marks::{Mark, mark};

const DEEPEST: usize = 10;
/// A type with more paths than this is described less deeply.
const MOST_PATHS: usize = 1500;

/// By dotted path. A field with nothing to say is here too, since another version may disagree.
#[derive(Default)]
pub struct Fields(BTreeMap<String, Mark>);

/// A message whose members are yet to be marked.
struct Pending<'d> {
    path: String,
    message: &'d Schema,
    /// The types that lead to it.
    outer: Vec<&'d str>,
}

impl Fields {
    pub fn add(&mut self, document: &Document, resource: &Schema) {
        for (path, mark) in Self::of(document, resource) {
            self.0.entry(path).and_modify(|known| known.reconcile(&mark)).or_insert(mark);
        }
    }

    fn of(document: &Document, resource: &Schema) -> BTreeMap<String, Mark> {
        let mut marks = BTreeMap::new();
        let mut level = vec![Pending { path: String::new(), message: resource, outer: Vec::new() }];
        for depth in 1.. {
            let is_last = depth == DEEPEST || marks.len() + 8 * level.len() > MOST_PATHS;
            let mut next = Vec::new();
            for Pending { path, message, mut outer } in level {
                outer.extend(Some(&*message.id).filter(|id| !id.is_empty()));
                for (name, member) in &message.properties {
                    let mut mark = mark(document, name, member).clone();
                    let (step, inner) = inner_message(document, member);
                    if mark.ignore.is_none() && mark.never.is_none() {
                        if is_last || outer.contains(&&*inner.id) {
                            mark.never = hazard_within(document, inner, &mut BTreeSet::new());
                        } else if !inner.properties.is_empty() {
                            let path = format!("{path}{name}{step}.");
                            next.push(Pending { path, message: inner, outer: outer.clone() });
                        }
                    }
                    marks.insert(format!("{path}{name}"), mark);
                }
            }
            level = next;
            if level.is_empty() {
                break;
            }
        }
        marks
    }

    /// For a field that is output to one method, and that another sets.
    pub fn make_settable(&mut self, path: &str) {
        if let Some(mark) = self.0.get_mut(path).filter(|mark| mark.ignore == Some("output")) {
            mark.ignore = None;
        }
    }

    /// The path overrides the body's `name`, which a read may spell with the project's number.
    pub fn bind_name_to_path(&mut self) {
        self.0.insert("name".into(), Mark { ignore: Some("output"), ..Mark::default() });
    }

    pub fn entry(&self) -> Value {
        let said = self.0.iter().filter(|(_, mark)| **mark != Mark::default());
        let mut entry = json!(said.collect::<BTreeMap<_, _>>());
        entry["**"] = json!({"same": ["zero"]});
        entry
    }
}

/// The message that a member holds, after `.*` if it holds them in a map.
fn inner_message<'d>(document: &'d Document, member: &'d Schema) -> (&'static str, &'d Schema) {
    let shape = document.item(member);
    shape.additional_properties.as_ref().map_or(("", shape), |value| (".*", document.item(value)))
}

fn hazard_within<'d>(
    document: &'d Document,
    message: &'d Schema,
    seen: &mut BTreeSet<&'d str>,
) -> Option<&'static str> {
    if !message.id.is_empty() && !seen.insert(&message.id) {
        return None;
    }
    message.properties.iter().find_map(|(name, member)| {
        let mark = mark(document, name, member);
        let below = || hazard_within(document, inner_message(document, member).1, seen);
        mark.ignore.is_none().then(|| mark.never.or_else(below)).flatten()
    })
}

/// The names below which a request's names are the user's own, or are not in camel case.
pub fn verbatim_names<'d>(document: &'d Document, names: &mut BTreeSet<&'d str>) {
    let mut messages: Vec<_> = document.schemas.values().collect();
    while let Some(message) = messages.pop() {
        for (name, member) in &message.properties {
            let shape = document.item(member);
            if shape.additional_properties.is_some() || shape.kind == "any" || name.contains('_') {
                names.insert(name);
            } else if shape.id.is_empty() {
                messages.push(shape);
            }
        }
    }
}

pub fn health(document: &Document, resource: &Schema) -> Option<Value> {
    let mut health = json!({});
    if let Some((at, states)) = status(document, resource) {
        let is_failed = |state: &&String| {
            ["FAIL", "ERROR", "DEGRADED", "UNHEALTHY", "INVALID", "BROKEN"]
                .iter()
                .any(|w| state.contains(w))
        };
        let (failed, rest): (Vec<_>, Vec<_>) = states.iter().partition(is_failed);
        let settled: Vec<_> = rest.into_iter().filter(|state| !is_busy(state)).collect();
        health = json!({"at": at, "settled": settled, "failed": failed, "optional": true});
    }
    if resource.has("reconciling") {
        health["pending"] = json!(["reconciling"]);
    }
    (health != json!({})).then_some(health)
}

/// The path and the values of the enum that says how a resource is.
fn status<'d>(document: &'d Document, resource: &'d Schema) -> Option<(String, &'d [String])> {
    let names = ["state", "status", "lifecycleState", "currentState", "stateCode", "code"];
    let direct = |message: &'d Schema, names: &[&str]| {
        names.iter().find_map(|name| {
            let states = &message.properties.get(*name)?.choices;
            (!states.is_empty()).then(|| (name.to_string(), &states[..]))
        })
    };
    direct(resource, &names[..5]).or_else(|| {
        names[..2].iter().find_map(|outer| {
            let (inner, states) =
                direct(document.resolve(resource.properties.get(*outer)?), &names)?;
            Some((format!("{outer}.{inner}"), states))
        })
    })
}

fn is_busy(state: &str) -> bool {
    state.split('_').any(|word| match word {
        "RUNNING" | "SERVING" => false,
        "PROGRESS" | "MAINTENANCE" | "UNKNOWN" | "QUEUED" | "DELETED" | "NEEDS" | "NOT" => true,
        word => word.ends_with("ING"),
    })
}

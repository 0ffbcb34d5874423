//! Finds the resource in a write's answer, and compares it with the client's latest read.

use foldhash::HashSet;
use serde_json::{Map, Value};

use super::health::{is_busy, is_status_name};
use crate::model::{FieldKind, Place, ends_in, is_among, is_update_time_name, scalar_text, words};

/// How many wrappers may lie around the resource.
const DEEPEST_RESOURCE: usize = 3;

/// The object in an answer that is most like the state, if one has at least half of its members.
pub(super) fn find<'a>(answer: &'a Value, state: &Value) -> Option<&'a Value> {
    let mut best = None;
    search(answer, state.as_object()?, DEEPEST_RESOURCE, &mut best);
    best.map(|(_, resource)| resource)
}

fn search<'a>(
    value: &'a Value,
    state: &Map<String, Value>,
    levels: usize,
    best: &mut Option<(usize, &'a Value)>,
) {
    match value {
        Value::Array(items) if items.len() == 1 => search(&items[0], state, levels, best),
        Value::Object(members) => {
            let telling = || state.iter().filter(|(name, it)| !it.is_null() && !is_receipt(name));
            let shared = || telling().filter_map(|(name, it)| Some((members.get(name)?, it)));
            // An object is the same member even where a status within it differs.
            let equal = shared().filter(|(ours, read)| ours == read || read.is_object()).count();
            let count = shared().count();
            if 2 * count >= telling().count()
                && 2 * equal >= count
                && count > best.map_or(0, |(most, _)| most)
            {
                *best = Some((count, value));
            }
            if let Some(levels) = levels.checked_sub(1) {
                members.values().for_each(|member| search(member, state, levels, best));
            }
        }
        _ => {}
    }
}

/// Whether the answered resource has each setting that the state has.
pub(super) fn is_whole(answered: &Value, state: &Value, place: Place<'_>) -> bool {
    state.as_object().into_iter().flatten().all(|(name, read)| {
        let place = place.member(name);
        is_blank(read)
            || place.kind(name, read) != FieldKind::Setting
            || answered.get(name).is_some_and(|member| is_whole(member, read, place))
    })
}

/// Gives the resource in a real answer the values of the latest read, and keeps the answer's shape.
///
/// `None` if the answer holds something that the read does not show, such as a key or a job's id.
/// Nobody knows what the cloud would put there now.
pub(super) fn refresh(answer: &mut Value, state: &Value) -> Option<()> {
    let resource = find(answer, state).map(std::ptr::from_ref);
    Refresh { state, resource, values: None }.visit("", answer, None)
}

struct Refresh<'a> {
    state: &'a Value,
    /// Only compared, to recognise the resource during the walk.
    resource: Option<*const Value>,
    /// Every scalar of the state. Most answers do not need them.
    values: Option<HashSet<String>>,
}

impl<'a> Refresh<'a> {
    /// `read` is what the state has in the same place.
    fn visit(&mut self, name: &str, value: &mut Value, read: Option<&'a Value>) -> Option<()> {
        let is_resource = self.resource == Some(std::ptr::from_ref(value));
        let read = if is_resource { Some(self.state) } else { read.filter(|it| !is_hidden(it)) };
        match (&mut *value, read) {
            (value, Some(read)) if value == read => Some(()),
            (Value::Object(members), _) => members.iter_mut().try_for_each(|(name, member)| {
                self.visit(name, member, read.and_then(|read| read.get(name)))
            }),
            // The items may be in another order, so they are matched by their members' names.
            (Value::Array(_), Some(read @ Value::Array(_))) => {
                let (mut shown, mut is_shown) = (HashSet::default(), true);
                for_each_scalar(name, read, &mut |name, it| {
                    shown.extend((!is_hidden(it)).then_some(name));
                });
                for_each_scalar(name, value, &mut |name, it| {
                    is_shown &= shown.contains(name) || self.is_known(name, it);
                });
                is_shown.then(|| value.clone_from(read))
            }
            (Value::Array(items), _) => {
                items.iter_mut().try_for_each(|item| self.visit(name, item, None))
            }
            (Value::Null, _) => Some(()),
            (value, Some(read)) if !read.is_object() && !read.is_array() => {
                // `"status": "ok"` is about the call, whatever status the resource has.
                if !is_receipt(name) || name == "provisioningState" || is_busy(value) {
                    value.clone_from(read);
                }
                Some(())
            }
            (value, _) => self.is_known(name, value).then_some(()),
        }
    }

    /// Whether a scalar for which the state has no place can be given again.
    fn is_known(&mut self, name: &str, value: &Value) -> bool {
        // A cloud may answer with a name as it was written, and show it in its own spelling.
        let folded = |value: &Value| scalar_text(value).to_lowercase().replace(' ', "");
        let all_values = || {
            let mut values = HashSet::default();
            for_each_scalar("", self.state, &mut |_, value| _ = values.insert(folded(value)));
            values
        };
        is_blank(value)
            || value.is_boolean()
            || is_receipt(name)
            || (value.is_number() && ends_in(name, "code"))
            || is_update_time_name(name)
            || self.values.get_or_insert_with(all_values).contains(&folded(value))
    }
}

fn for_each_scalar<'v>(name: &'v str, value: &'v Value, visit: &mut dyn FnMut(&'v str, &'v Value)) {
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| for_each_scalar(name, member, visit))
        }
        Value::Array(items) => items.iter().for_each(|item| for_each_scalar(name, item, visit)),
        scalar => visit(name, scalar),
    }
}

/// Whether a member only acknowledges the call, or says what kind of message this is.
pub(super) fn is_receipt(name: &str) -> bool {
    const RECEIPTS: &str = "message messages msg result return success ok kind";
    is_status_name(name)
        || name.starts_with('@')
        || ends_in(name, "requestid")
        || ends_in(name, "request_id")
        || words(name).last().is_some_and(|word| is_among(word, RECEIPTS))
}

/// XML has its booleans and numbers as text.
fn is_blank(value: &Value) -> bool {
    !super::observe::is_set(value) || value == "0"
}

/// Whether a read has left out or masked a value.
fn is_hidden(value: &Value) -> bool {
    let is_mask = |text: &str| {
        text.is_empty()
            || text.contains("***")
            || is_among(text.trim_matches(['<', '>', '[', ']']), "redacted hidden masked")
    };
    value.is_null() || value.as_str().is_some_and(is_mask)
}

//! What gets and lists show.

use serde_json::{Value, json};

use super::discovery::Schema;
use super::endpoint::{Endpoint, is_variable, variable_name};
use super::family::Family;

/// The value of `view` with which a read shows every field: `Some("")` if it needs none.
pub fn full_view<'d>(read: &Endpoint<'d>) -> Option<&'d str> {
    let Some(view) = read.method.query("view") else { return Some("") };
    if read.document.service() == "compute" {
        return Some("");
    }
    view.choices.iter().map(String::as_str).find(|view| view.contains("FULL"))
}

impl<'d> Family<'d> {
    /// The members of a read's entry. `None` if it shows nothing that an update sets.
    pub fn read(&self, read: &Endpoint<'d>) -> Option<Value> {
        let is_own_get = self.get(read, &read.tail).is_some_and(|get| std::ptr::eq(get, read));
        let mut entry = if read.method.verb() == "getIamPolicy" {
            let version =
                ["?options.requestedPolicyVersion", "?optionsRequestedPolicyVersion", "options"];
            let resource = self
                .paired(&policy_path(read))
                .or_else(|| self.paired(&read.tail).filter(|_| is_own_get))?;
            json!({"shows": [{"resource": resource}], "neutral": version})
        } else if is_own_get {
            json!({"shows": [{"resource": self.paired(&read.tail)?}]})
        } else {
            self.list(read)?
        };
        if !full_view(read)?.is_empty() {
            entry["neutral"] = json!(["?view"]);
        }
        Some(entry)
    }

    fn list(&self, list: &Endpoint<'d>) -> Option<Value> {
        let description = list.method.description.to_lowercase();
        let omits = [
            "not include",
            "not return",
            "omit",
            "only contain",
            "only include",
            "not populate",
            "partial list",
        ];
        let is_aggregated = list.method.verb() == "aggregatedList";
        if !list.is("GET")
            || list.custom_verb.is_some()
            || omits.iter().any(|w| description.contains(w))
        {
            return None;
        }
        let shows = if is_aggregated { self.aggregated(list)? } else { self.page(list)? };
        let known = |names: &[&str]| -> Vec<_> {
            names
                .iter()
                .filter(|name| list.method.query(name).is_some())
                .map(|name| format!("?{name}"))
                .collect()
        };
        let next = ["nextPageToken", "unreachable", "unreachables"];
        let next: Vec<_> =
            next.iter().filter(|name| list.response().is_some_and(|r| r.has(name))).collect();
        Some(json!({
            "shows": [shows],
            "noise": known(&["pageSize", "maxResults", "orderBy", "returnPartialSuccess", "includeAllScopes"]),
            "filters": known(&["filter"]),
            "pages": {"token": known(&["pageToken"]), "next": next},
        }))
    }

    fn page(&self, list: &Endpoint<'d>) -> Option<Value> {
        let get = self.member_of(list, &list.tail)?;
        let each = list_member(list.response()?, get.response()?)?;
        let keys = self.own_name(get)?;
        Some(json!({"resource": self.paired(&get.tail)?, "each": each, "keys": keys}))
    }

    /// Compute's list of every zone or region. It takes the zonal items where there are both
    /// kinds, as those may name a region too.
    fn aggregated(&self, list: &Endpoint<'d>) -> Option<Value> {
        let collection = list.tail.last()?.as_str();
        let (place, get) = ["zone", "region"].into_iter().find_map(|place| {
            let path = [format!("{place}s"), format!("{{{place}}}"), collection.into()];
            Some((place, self.member_of(list, &path)?))
        })?;
        let scoped = list.response()?.properties.get("items")?.additional_properties.as_ref()?;
        let each = list_member(list.document.resolve(scoped), get.response()?)?;
        let mut keys = self.own_name(get)?;
        keys[place] = place.into();
        Some(
            json!({"resource": self.paired(&get.tail)?, "each": format!("items.*.{each}"), "keys": keys}),
        )
    }

    /// The `keys` by which a listed item names itself, if its `name` is what its path ends in.
    fn own_name(&self, get: &Endpoint<'d>) -> Option<Value> {
        let last = get.tail.last().filter(|last| is_variable(last) && !last.contains('+'))?;
        let by_name = get.method.path.contains("{+")
            || ["compute", "sqladmin", "dns"].contains(&get.document.service());
        (by_name && get.response()?.has("name")).then(|| json!({variable_name(last): "name"}))
    }
}

/// Where the IAM policy of a method's subject is kept: as a child of it.
pub fn policy_path(endpoint: &Endpoint<'_>) -> Vec<String> {
    [endpoint.subject(), &["iamPolicy".into()]].concat()
}

fn list_member<'d>(page: &'d Schema, item: &Schema) -> Option<&'d str> {
    let holds_items = |member: &Schema| {
        member.items.as_ref().is_some_and(|items| items.reference.as_ref() == Some(&item.id))
    };
    page.properties.iter().find(|(_, member)| holds_items(member)).map(|(name, _)| name.as_str())
}

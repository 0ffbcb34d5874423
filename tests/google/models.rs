//! Loops made from Google's discovery documents, with no help from the catalog.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use noopgate::model::{Client, Kind};
use serde_json::{Value, json};

use crate::support::{Rig, request};
use crate::{Loop, shape};

const POLICY: &str = "hosts: { intercept: ['*.googleapis.com'] }";

/// The stable version of each service comes first.
fn documents() -> impl Iterator<Item = (String, Value)> {
    let own_lab = || Path::new(env!("CARGO_MANIFEST_DIR")).join("target/lab");
    let lab = std::env::var_os("NOOPGATE_LAB").map_or_else(own_lab, PathBuf::from);
    let python = fs::read_dir(lab.join("venv/lib")).expect("a lab").next().unwrap().unwrap().path();
    let folder = python.join("site-packages/googleapiclient/discovery_cache/documents");
    let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().file_name());
    let mut names: Vec<_> = files.map(|name| name.to_string_lossy().replace(".json", "")).collect();
    names.sort_by_key(|name| (name.contains("alpha"), name.contains("beta"), name.clone()));
    names.into_iter().filter(|name| name != "index").map(move |name| {
        let text = fs::read(folder.join(format!("{name}.json"))).unwrap();
        (name, serde_json::from_slice(&text).unwrap())
    })
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn methods(group: &Value) -> Vec<&Value> {
    let own = members(&group["methods"]).map(|(_, method)| method);
    own.chain(members(&group["resources"]).flat_map(|(_, inner)| methods(inner))).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

struct Model<'d> {
    document: &'d Value,
    /// By the line that calls each.
    methods: BTreeMap<String, &'d Value>,
}

impl<'d> Model<'d> {
    fn new(document: &'d Value) -> Self {
        let line = |method: &'d Value| {
            let path = text(method.get("flatPath").unwrap_or(&method["path"]));
            let mut line =
                format!("{} {}", text(&method["httpMethod"]), text(&document["rootUrl"]));
            let base = if path.starts_with('/') { "" } else { text(&document["servicePath"]) };
            for (index, piece) in
                [base, path.trim_start_matches('/')].concat().split(['{', '}']).enumerate()
            {
                line += if index % 2 == 0 { piece } else { "x" };
            }
            (line, method)
        };
        Model { document, methods: methods(document).into_iter().map(line).collect() }
    }

    fn schema(&self, holder: &'d Value) -> &'d Value {
        holder["$ref"].as_str().map_or(holder, |name| &self.document["schemas"][name])
    }

    /// One of two different values of a type, if a writer can set any.
    fn value(&self, member: &'d Value, changed: bool, depth: usize) -> Option<Value> {
        let description = text(&member["description"]).to_lowercase();
        let is_fixed = ["output only", "input only", "immutable", "identifier."]
            .iter()
            .any(|mark| description.contains(mark));
        if member["readOnly"] == true || is_fixed || depth > 3 {
            return None;
        }
        let (schema, pick) = (self.schema(member), usize::from(changed));
        Some(match (text(&schema["type"]), text(&schema["format"])) {
            _ if schema["enum"].is_array() => {
                schema["enum"].as_array()?.iter().rev().nth(pick)?.clone()
            }
            ("boolean", _) => json!(!changed),
            ("integer" | "number", _) => json!(1 + pick),
            ("string", "google-duration") => json!(["60s", "90s"][pick]),
            ("string", "" | "int64") => json!(["1", "2"][pick]),
            ("array", _) => json!([self.value(&schema["items"], changed, depth + 1)?]),
            ("object", _) if schema.get("additionalProperties").is_some() => {
                json!({"a": self.value(&schema["additionalProperties"], changed, depth + 1)?})
            }
            ("object", _) => {
                let mut fields: Vec<_> = members(&schema["properties"]).collect();
                fields.retain(|(name, _)| {
                    !["name", "etag", "kind"].contains(&name.as_str())
                        && !name.ends_with("ingerprint")
                });
                fields.sort_by_key(|(name, _)| {
                    !["bindings", "description", "displayName", "labels"].contains(&name.as_str())
                });
                let set = |(name, field): (&String, _)| {
                    Some(json!({name: self.value(field, changed, depth + 1)?}))
                };
                fields.into_iter().find_map(set)?
            }
            _ => return None,
        })
    }

    /// What the update answers, by its model: the resource, an operation or nothing.
    fn answer(&self, update: &'d Value, resource: &Value, state: &Value) -> Value {
        let fields = &self.schema(&update["response"])["properties"];
        let holder = members(fields).find(|(_, member)| member["$ref"] == resource["$ref"]);
        let link = "https://www.googleapis.com/operations/operation-1";
        match holder {
            _ if update["response"]["$ref"] == resource["$ref"] => state.clone(),
            _ if fields["done"].is_object() => {
                json!({"name": "operations/1", "done": true, "response": state})
            }
            _ if fields["operationType"].is_object() => {
                json!({"name": "operation-1", "status": "DONE", "selfLink": link, "targetLink": "t"})
            }
            _ if fields["status"].is_object() => json!({"id": "1", "status": "done"}),
            Some((name, _)) => json!({name: state}),
            None => json!({}),
        }
    }

    /// A loop that sets one field to what its read shows, and the body that changes that field.
    fn repeating(&self, line: &str, update: &'d Value) -> Option<(Loop, Value)> {
        let (_, url) = line.split_once(' ')?;
        let verb = text(&update["id"]).rsplit('.').next()?;
        let subject = url.strip_suffix(verb).filter(|_| verb.starts_with("set"));
        let reads = match subject {
            Some(subject) if verb == "setIamPolicy" => {
                ["GET", "POST"].map(|method| format!("{method} {subject}getIamPolicy")).to_vec()
            }
            Some(subject) => vec![format!("GET {}", &subject[..subject.len() - 1])],
            None => vec![format!("GET {url}")],
        };
        let (read, get) = reads.iter().find_map(|read| self.methods.get_key_value(read))?;
        let (resource, sent) = (&get["response"], &update["request"]);
        let member_of = |outer: &'d Value, inner: &Value| {
            members(&self.schema(outer)["properties"])
                .find(|(_, m)| m["$ref"] == inner["$ref"])
                .map(|(name, _)| name)
        };
        let carried = if sent["$ref"] == resource["$ref"] || member_of(sent, resource).is_some() {
            resource
        } else {
            sent
        };
        let (same, changed) = (self.value(carried, false, 0)?, self.value(carried, true, 0)?);
        let field = members(&same).next()?.0;

        let body = |value: &Value| match member_of(sent, carried)
            .filter(|_| sent["$ref"] != carried["$ref"])
        {
            Some(holder) if self.schema(sent)["properties"].get("updateMask").is_some() => {
                json!({holder: value, "updateMask": field})
            }
            Some(holder) => json!({holder: value}),
            None => value.clone(),
        };
        let state =
            match member_of(resource, carried).filter(|_| resource["$ref"] != carried["$ref"]) {
                Some(holder) => json!({holder: same}),
                None => same.clone(),
            };
        let mask = update["parameters"].get("updateMask").map(|_| format!("?updateMask={field}"));
        let answer = self.answer(update, resource, &state);
        let line = format!("{line}{}", mask.unwrap_or_default());
        let mut one = Loop::new(url, state, &line, body(&same)).answered(&answer);
        let views = get["parameters"]["view"]["enum"].as_array().into_iter().flatten();
        let view =
            views.map(text).find(|view| view.contains("FULL")).map(|view| format!("?view={view}"));
        one.read.0 = request(&format!("{read}{}", view.unwrap_or_default()), "");
        Some((one, body(&changed)))
    }
}

#[tokio::test(start_paused = true)]
#[ignore = "needs the API models: cargo xtask lab"]
async fn a_thousand_operations_are_suppressible_and_forward_a_change() {
    let (mut updates, mut counted) = (BTreeSet::new(), BTreeMap::new());
    let (by_default, client) =
        (Rig::new("").await, Client { name: "any".into(), signed_in: false });
    let mut intercepted = 0;
    for (name, document) in documents() {
        let (model, rig) = (Model::new(&document), Rig::new(POLICY).await);
        for (line, method) in &model.methods {
            let id = text(&method["id"]).to_owned();
            let is_update =
                line.starts_with("PATCH") || line.starts_with("PUT") || id.contains(".set");
            if !is_update
                || line.starts_with("GET")
                || line.starts_with("DELETE")
                || counted.contains_key(&id)
            {
                continue;
            }
            updates.insert(id.clone());
            let Some((one, change)) = model.repeating(line, method) else { continue };
            let replies = rig.repeat(5, &one.read, &one.write).await;
            if let Some(made_up) = replies.iter().find(|reply| reply.verdict() == "suppressed") {
                let real =
                    (one.write.1.status(), serde_json::from_slice(one.write.1.body()).unwrap());
                assert_eq!(
                    (made_up.status, shape::members(&made_up.json())),
                    (real.0, shape::members(&real.1)),
                    "{id}"
                );
                assert_eq!(one.then_writes(&rig, change).await, "forwarded", "{id}");
                let host = one.write.0.uri().host().unwrap();
                intercepted += usize::from(by_default.gate.admit_host(&client, host).is_some());
                counted.insert(id, name.clone());
            }
            rig.gate.services.store.evict_all();
            crate::support::wait(120).await;
        }
    }
    let list: String = counted.iter().map(|(id, document)| format!("{document} {id}\n")).collect();
    fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join("suppressible-gcp.txt"), list).unwrap();
    let policies = counted.keys().filter(|id| id.ends_with("setIamPolicy")).count();
    println!("suppressible gcp operations: {} of {} updates", counted.len(), updates.len());
    println!(
        "{policies} of them set an IAM policy; {intercepted} are on hosts intercepted by default"
    );
    assert!(counted.len() >= 1000);
}

#[test]
#[ignore = "needs the API models: cargo xtask lab"]
fn every_method_has_a_kind_and_no_patch_put_or_delete_is_a_read() {
    use noopgate::dialect::{Dialect, Incoming, google::Google};
    let catalog = noopgate::catalog::Catalog::new(&[]).unwrap();
    let (mut known, mut unknown) = (0, Vec::new());
    for (_, document) in documents() {
        for line in Model::new(&document).methods.keys() {
            let (head, body) = request(line, "").into_parts();
            let incoming =
                Incoming { host: head.uri.host().unwrap(), head: &head, body: Some(&body) };
            let parsed = Google.parse(&incoming, &catalog);
            assert!(
                parsed.kind.is_write() || ["GET", "POST"].contains(&head.method.as_str()),
                "{line}"
            );
            match parsed.operation.is_some_and(|operation| operation.kind != Kind::Unknown) {
                true => known += 1,
                false => unknown.push(line.clone()),
            }
        }
    }
    println!("gcp routes with a kind: {known}");
    // Its path names no service. As a GET, it is still taken for a read.
    assert_eq!(unknown, ["GET https://www.googleapis.com/userinfo/v2/me"]);
}

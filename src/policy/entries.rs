//! The `catalog` section: a user's entries, written in place or in files beside the policy.

use std::path::Path;
use std::rc::Rc;

use serde_json::Value;

use super::files::Files;
use super::mistake::{Mistake, reword};
use super::source::Source;
use crate::catalog::Catalog;

/// Lowest layer first.
#[derive(Default)]
pub(super) struct Entries(Vec<Entry>);

struct Entry {
    value: Value,
    source: Rc<Source>,
    path: Vec<String>,
}

impl Entries {
    pub fn collect(
        &mut self,
        policy: &Rc<Source>,
        folder: &Path,
        files: &mut Files,
    ) -> anyhow::Result<()> {
        for (path, item) in items(&policy.value["catalog"], &["catalog"]) {
            let Value::String(name) = item else {
                self.add(item, policy, path)?;
                continue;
            };
            let file = folder.join(name);
            let bytes = files.read(&file).map_err(|error| {
                let message = format!("cannot read {}: {error}", file.display());
                policy.error_at(&Mistake { path: path.clone(), message })
            })?;
            let documents = Source::documents(&file.display().to_string(), &bytes)?;
            if documents.is_empty() {
                return Err(
                    policy.error_at(&Mistake { path, message: format!("`{name}` is empty") })
                );
            }
            for source in documents.into_iter().map(Rc::new) {
                for (path, item) in items(&source.value, &[]) {
                    self.add(item, &source, path)?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, value: &Value, source: &Rc<Source>, path: Vec<String>) -> anyhow::Result<()> {
        if !value["service"].as_str().is_some_and(|name| name.contains('/')) {
            let message = "an entry needs a `service` with its provider, as in acme/billing";
            return Err(source.error_at(&Mistake { path, message: message.into() }));
        }
        self.0.push(Entry { value: value.clone(), source: source.clone(), path });
        Ok(())
    }

    pub fn checked(self) -> anyhow::Result<Vec<Value>> {
        let values: Vec<_> = self.0.iter().map(|entry| entry.value.clone()).collect();
        match Catalog::new(&values) {
            Ok(_) => Ok(values),
            Err(error) => Err(self.locate(&format!("{error:#}")).unwrap_or(error)),
        }
    }

    /// Follows a complaint such as `catalog entry acme/dns: operation put: ...` to its line.
    fn locate(&self, complaint: &str) -> Option<anyhow::Error> {
        let (service, mut message) = complaint.strip_prefix("catalog entry ")?.split_once(": ")?;
        let mut inside = Vec::new();
        if let Some((part, rest)) = message.split_once(": ")
            && let Some((noun @ ("operation" | "resource"), name)) = part.split_once(' ')
        {
            (inside, message) = (vec![format!("{noun}s"), name.to_owned()], rest);
        }
        let path_in = |entry: &Entry| [entry.path.as_slice(), &inside].concat();
        let depth_in = |entry: &&Entry| entry.source.depth_of(&path_in(entry)) - entry.path.len();
        let candidates = self.0.iter().filter(|entry| entry.value["service"] == service);
        let entry = candidates.max_by_key(depth_in)?;
        Some(entry.source.error_at(&Mistake { path: path_in(entry), message: reword(message) }))
    }
}

/// A list's items, or a lone value, each with its path.
fn items<'a>(value: &'a Value, path: &[&str]) -> Vec<(Vec<String>, &'a Value)> {
    let path: Vec<String> = path.iter().map(ToString::to_string).collect();
    let numbered = |(index, item): (usize, _)| ([&path[..], &[index.to_string()]].concat(), item);
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().enumerate().map(numbered).collect(),
        _ => vec![(path, value)],
    }
}

//! A policy file and those that it extends, laid over one another.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context, ensure};
use serde_json::{Map, Value};

use super::entries::Entries;
use super::files::Files;
use super::mistake::{self, Mistake};
use super::source::Source;
use super::{Policy, checks};
use crate::catalog::overlay;

const BUILT_IN: [(&str, &str); 3] = [
    ("default", include_str!("../../policies/default.yaml")),
    ("observe", include_str!("../../policies/observe.yaml")),
    ("production", include_str!("../../policies/production.yaml")),
];

pub(super) static DEFAULTS: LazyLock<Value> = LazyLock::new(|| {
    let documents = Source::documents("default", BUILT_IN[0].1.as_bytes());
    documents.expect("the built-in policy is tested").swap_remove(0).value
});

struct Layer {
    source: Rc<Source>,
    /// Where the files that it names are.
    folder: PathBuf,
}

/// The user's file first. The defaults are below the last.
#[derive(Default)]
pub(super) struct Layers(Vec<Layer>);

pub(super) fn read(path: &Path, files: &mut Files) -> anyhow::Result<Layers> {
    let name = path.display().to_string();
    let bytes = files.read(path).with_context(|| format!("cannot read the policy {name}"))?;
    let layers = parse(&name, &bytes, folder_of(path), files)?;
    // A file looks like this while it is being written, or after a template has failed.
    ensure!(!layers.0.is_empty(), "{name} is empty. For the defaults, write `extends: default`");
    Ok(layers)
}

pub(super) fn parse(
    name: &str,
    bytes: &[u8],
    folder: PathBuf,
    files: &mut Files,
) -> anyhow::Result<Layers> {
    let mut layers = Layers::default();
    let mut visited = Vec::new();
    let mut next = Layer::parse(name, bytes, folder)?;
    while let Some(layer) = next {
        next = layer.extended(files, &mut visited)?;
        layers.0.push(layer);
    }
    Ok(layers)
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().map(Path::to_owned).unwrap_or_default()
}

impl Layer {
    fn parse(name: &str, bytes: &[u8], folder: PathBuf) -> anyhow::Result<Option<Self>> {
        let mut documents = Source::documents(name, bytes)?.into_iter();
        let Some(source) = documents.next() else { return Ok(None) };
        let whole = |message: &str| Mistake { path: Vec::new(), message: message.into() };
        if let Some(second) = documents.next() {
            return Err(second.error_at(&whole("a second document starts here; a policy is one")));
        }
        if !source.value.is_object() {
            return Err(source.error_at(&whole("expected keys with values, such as mode: observe")));
        }
        Ok(Some(Layer { source: Rc::new(source), folder }))
    }

    fn extended(
        &self,
        files: &mut Files,
        visited: &mut Vec<PathBuf>,
    ) -> anyhow::Result<Option<Self>> {
        let refuse = |message: String| self.source.error_at(&Mistake::new("extends", message));
        let name = match self.source.value.get("extends") {
            None => return Ok(None),
            Some(Value::String(name)) => name,
            Some(_) => return Err(refuse("expected a built-in policy's name or a file's".into())),
        };
        if let Some((_, text)) = BUILT_IN.iter().find(|(built_in, _)| built_in == name) {
            return Layer::parse(name, text.as_bytes(), PathBuf::new());
        }
        let path = self.folder.join(name);
        let bytes = files.read(&path).map_err(|error| match name.contains(['.', '/']) {
            true => refuse(format!("cannot read {}: {error}", path.display())),
            false => refuse(mistake::unknown("policy", name, &BUILT_IN.map(|(name, _)| name))),
        })?;
        let identity = path.canonicalize()?;
        if visited.contains(&identity) {
            return Err(refuse(format!("`{name}` ends up extending itself")));
        }
        visited.push(identity);
        let layer = Layer::parse(&path.display().to_string(), &bytes, folder_of(&path))?;
        layer.map(Some).ok_or_else(|| refuse(format!("`{name}` is empty")))
    }

    /// What this layer says, ready to be laid over `lower`.
    fn settings(&self, lower: &Value, files: &mut Files) -> Result<Value, Mistake> {
        let mut settings = self.source.value.clone();
        if let Value::Object(keys) = &mut settings {
            // `x-` keys are a place to define anchors.
            keys.retain(|key, _| key != "extends" && key != "catalog" && !key.starts_with("x-"));
            drop_empty_sections(keys, lower)?;
        }
        anchor_file_names(&mut settings, &self.folder, files);
        Ok(settings)
    }
}

impl Layers {
    pub fn build(&self, files: &mut Files) -> anyhow::Result<Policy> {
        let mut merged = DEFAULTS.clone();
        let mut entries = Entries::default();
        for layer in self.0.iter().rev() {
            let settings =
                layer.settings(&merged, files).map_err(|it| layer.source.error_at(&it))?;
            merged = lay_over(merged, settings, &DEFAULTS);
            entries.collect(&layer.source, &layer.folder, files)?;
        }
        merged["catalog"] = entries.checked()?.into();
        let policy = mistake::read::<Policy>(&merged).and_then(|mut policy| {
            policy.overrides.resolve(&merged["loops"])?;
            checks::check(&policy)?;
            Ok(policy)
        });
        policy.map_err(|mistake| self.error_at(mistake))
    }

    /// Locates a mistake in the topmost of the layers that have the most of its path.
    pub fn error_at(&self, mut mistake: Mistake) -> anyhow::Error {
        if mistake.message.starts_with("unknown key")
            && let Some(home) = mistake.path.last().and_then(|key| full_path_of(key, &DEFAULTS))
        {
            mistake.message += &format!(" (there is a `{home}`)");
        }
        match self.0.iter().rev().max_by_key(|layer| layer.source.depth_of(&mistake.path)) {
            Some(layer) => layer.source.error_at(&mistake),
            None => anyhow::anyhow!("{}: {}", mistake.path.join("."), mistake.message),
        }
    }
}

/// `upper` over `lower`. The defaults fill in a map that takes the place of a word (`probe: off`).
pub(super) fn lay_over(mut lower: Value, upper: Value, defaults: &Value) -> Value {
    overlay(&mut lower, upper);
    let mut complete = defaults.clone();
    overlay(&mut complete, lower);
    complete
}

/// A section whose lines are all commented out says nothing. Any other key needs its value.
pub(super) fn drop_empty_sections(
    keys: &mut Map<String, Value>,
    lower: &Value,
) -> Result<(), Mistake> {
    keys.retain(|key, value| {
        !(value.is_null() && (lower[key].is_object() || lower[key].is_array()))
    });
    for (key, value) in keys {
        match value {
            Value::Object(inner) => {
                drop_empty_sections(inner, &lower[key]).map_err(|mistake| mistake.under(key))?;
            }
            Value::Null => {
                let siblings = lower.as_object().into_iter().flat_map(Map::keys);
                let siblings: Vec<_> = siblings.map(String::as_str).collect();
                return Err(Mistake::new(
                    key,
                    match mistake::closest(key, &siblings) {
                        Some(known) if known != key => mistake::unknown("key", key, &siblings),
                        _ => "it has no value".into(),
                    },
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Makes each `*_file` relative to its own policy file, and has it followed.
fn anchor_file_names(value: &mut Value, folder: &Path, files: &mut Files) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| anchor_file_names(it, folder, files)),
        Value::Object(keys) => {
            for (key, value) in keys {
                match value {
                    Value::String(name) if key.ends_with("_file") => {
                        let path = folder.join(&name);
                        files.note(&path);
                        *name = path.display().to_string();
                    }
                    _ => anchor_file_names(value, folder, files),
                }
            }
        }
        _ => {}
    }
}

/// The full name of a key that was written at the wrong depth.
fn full_path_of(key: &str, section: &Value) -> Option<String> {
    let keys = section.as_object()?;
    if keys.contains_key(key) {
        return Some(key.to_owned());
    }
    keys.iter().find_map(|(name, inner)| Some(format!("{name}.{}", full_path_of(key, inner)?)))
}

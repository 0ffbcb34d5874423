//! Google's discovery documents.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use serde::Deserialize;

use super::marks::Mark;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    pub name: String,
    pub version: String,
    pub root_url: String,
    pub service_path: String,
    #[serde(default)]
    auth: serde_json::Value,
    #[serde(default)]
    pub schemas: BTreeMap<String, Schema>,
    #[serde(default)]
    methods: BTreeMap<String, Method>,
    #[serde(default)]
    resources: BTreeMap<String, Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    methods: BTreeMap<String, Method>,
    resources: BTreeMap<String, Group>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Method {
    pub id: String,
    pub http_method: String,
    pub path: String,
    pub flat_path: Option<String>,
    pub description: String,
    pub parameters: BTreeMap<String, Schema>,
    pub request: Option<Schema>,
    pub response: Option<Schema>,
    pub supports_media_upload: bool,
}

/// A type, a member of one, or a parameter.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    pub id: String,
    #[serde(rename = "$ref")]
    pub reference: Option<String>,
    #[serde(rename = "type")]
    pub kind: String,
    pub format: String,
    pub description: String,
    pub read_only: bool,
    #[serde(rename = "enum")]
    pub choices: Vec<String>,
    pub items: Option<Box<Schema>>,
    pub additional_properties: Option<Box<Schema>>,
    pub properties: BTreeMap<String, Schema>,
    pub location: String,
    pub pattern: String,
    /// A member is met on many paths, and judged once.
    #[serde(skip)]
    pub mark: OnceCell<Mark>,
}

impl Document {
    /// The first label of its host, as the dialect reads it.
    pub fn service(&self) -> &str {
        let label = self.root_url.trim_start_matches("https://").split('.').next();
        match label.unwrap_or_default() {
            "www" => self.service_path.split('/').find(|s| !s.is_empty()).unwrap_or(&self.name),
            label => label.rsplit('-').next().unwrap_or(label),
        }
    }

    /// The others serve people and apps, where an update may notify someone.
    pub fn is_cloud(&self) -> bool {
        self.auth["oauth2"]["scopes"]
            .get("https://www.googleapis.com/auth/cloud-platform")
            .is_some()
    }

    /// Versions with one number describe the same resources.
    pub fn major(&self) -> u32 {
        let digits = self.version.strip_prefix('v').unwrap_or_default();
        digits.split(|c: char| !c.is_ascii_digit()).next().and_then(|n| n.parse().ok()).unwrap_or(1)
    }

    /// Sorts the stable version first.
    pub fn maturity(&self) -> (bool, bool, &str) {
        let is_stable = self.version == format!("v{}", self.major());
        (!is_stable, self.version.contains("alpha"), &self.version)
    }

    pub fn methods(&self) -> Vec<&Method> {
        let mut methods: Vec<_> = self.methods.values().collect();
        let mut groups: Vec<_> = self.resources.values().collect();
        while let Some(group) = groups.pop() {
            methods.extend(group.methods.values());
            groups.extend(group.resources.values());
        }
        methods.sort_by_key(|method| &method.id);
        methods
    }

    /// The type that a reference names, or the schema itself.
    pub fn resolve<'d>(&'d self, schema: &'d Schema) -> &'d Schema {
        schema.reference.as_ref().and_then(|name| self.schemas.get(name)).unwrap_or(schema)
    }

    /// The type of a member, or of its items if it is a list.
    pub fn item<'d>(&'d self, member: &'d Schema) -> &'d Schema {
        let schema = self.resolve(member);
        schema.items.as_ref().map_or(schema, |items| self.item(items))
    }
}

impl Method {
    /// The last word of its id: `setLabels`.
    pub fn verb(&self) -> &str {
        self.id.rsplit('.').next().unwrap_or_default()
    }

    pub fn query(&self, name: &str) -> Option<&Schema> {
        self.parameters.get(name).filter(|parameter| parameter.location == "query")
    }
}

impl Schema {
    pub fn has(&self, member: &str) -> bool {
        self.properties.contains_key(member)
    }

    /// The only member that is a `wanted`.
    pub fn member_of_type(&self, wanted: &Schema) -> Option<&str> {
        let is_wanted = |member: &Schema| member.reference.as_ref() == Some(&wanted.id);
        let mut found = self.properties.iter().filter(|(_, member)| is_wanted(member));
        found.next().filter(|_| found.next().is_none()).map(|(name, _)| name.as_str())
    }
}

//! botocore's models, and the names that their members have on the wire.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Api {
    /// botocore's name for it.
    #[serde(skip)]
    pub name: String,
    pub metadata: Metadata,
    pub operations: BTreeMap<String, Operation>,
    pub shapes: BTreeMap<String, Shape>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub api_version: String,
    pub endpoint_prefix: String,
    pub protocol: String,
    pub protocols: Vec<String>,
    pub service_id: String,
    pub signing_name: String,
    pub target_prefix: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Operation {
    pub name: String,
    pub http: Http,
    pub input: Option<Member>,
    pub output: Option<Member>,
    pub documentation: String,
    pub readonly: bool,
    pub deprecated: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Http {
    pub method: String,
    pub request_uri: String,
    pub response_code: Option<u16>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Shape {
    #[serde(rename = "type")]
    pub kind: String,
    pub members: BTreeMap<String, Member>,
    pub required: Vec<String>,
    pub member: Option<Member>,
    pub value: Option<Member>,
    #[serde(rename = "enum")]
    pub choices: Vec<String>,
    pub payload: Option<String>,
    pub sensitive: bool,
    pub flattened: bool,
    pub document: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Member {
    pub shape: String,
    pub location: String,
    pub location_name: Option<String>,
    pub query_name: Option<String>,
    pub documentation: String,
    pub idempotency_token: bool,
    pub jsonvalue: bool,
    pub xml_attribute: bool,
}

/// A member of a structure, with its shape.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub api: &'a Api,
    pub name: &'a str,
    pub member: &'a Member,
    pub shape: &'a Shape,
    pub required: bool,
    /// It is the whole body.
    pub payload: bool,
}

impl Api {
    /// The newest version of each API.
    pub fn load_all(botocore: &Path) -> anyhow::Result<Vec<Api>> {
        let load = |folder: &PathBuf| {
            let newest = folders(folder)?.pop().context("no version")?;
            let mut json = Vec::new();
            flate2::read::GzDecoder::new(fs::File::open(newest.join("service-2.json.gz"))?)
                .read_to_end(&mut json)?;
            let name = folder.file_name().unwrap_or_default().to_string_lossy().into();
            let mut api = Api { name, ..serde_json::from_slice(&json)? };
            api.drop_superseded();
            anyhow::Ok(api)
        };
        let named = |folder| load(folder).with_context(|| format!("{}", folder.display()));
        folders(&botocore.join("data"))?.iter().map(named).collect()
    }

    /// On the wire, a deprecated operation is the one that has taken over its route.
    fn drop_superseded(&mut self) {
        let superseded = |op: &&Operation| op.deprecated && self.shares_route(op);
        let names: Vec<_> =
            self.operations.values().filter(superseded).map(|op| op.name.clone()).collect();
        self.operations.retain(|name, _| !names.contains(name));
    }

    pub fn shares_route(&self, operation: &Operation) -> bool {
        let same_route = |other: &Operation| {
            other.name != operation.name
                && other.http.method == operation.http.method
                && other.http.request_uri == operation.http.request_uri
        };
        self.is_rest() && self.operations.values().any(same_route)
    }

    /// The labels of its host name, as the dialect joins them.
    pub fn service_name(&self) -> String {
        let labels = self.metadata.endpoint_prefix.split('.').filter(|label| *label != "api");
        labels.collect::<Vec<_>>().join("-").to_lowercase()
    }

    pub fn is_rest(&self) -> bool {
        self.metadata.protocol.starts_with("rest-")
    }

    pub fn is_ec2(&self) -> bool {
        self.metadata.protocol == "ec2"
    }

    /// Whether some protocol of its has only text for scalars.
    pub fn speaks_xml(&self) -> bool {
        let mut all = self.metadata.protocols.iter().chain([&self.metadata.protocol]);
        all.any(|protocol| matches!(&**protocol, "ec2" | "query" | "rest-xml"))
    }

    pub fn fields<'a>(&'a self, structure: Option<&Member>) -> Vec<Field<'a>> {
        let Some(parent) = structure.map(|member| &self.shapes[&member.shape]) else {
            return Vec::new();
        };
        let field = |(name, member): (&'a String, &'a Member)| Field {
            api: self,
            name,
            member,
            shape: &self.shapes[&member.shape],
            required: parent.required.contains(name),
            payload: parent.payload.as_ref() == Some(name),
        };
        parent.members.iter().map(field).collect()
    }

    pub fn input(&self, operation: &Operation) -> Vec<Field<'_>> {
        self.fields(operation.input.as_ref())
    }

    pub fn output(&self, operation: &Operation) -> Vec<Field<'_>> {
        self.fields(operation.output.as_ref())
    }
}

fn folders(parent: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(parent)?.map(|entry| Ok(entry?.path()));
    let mut folders = paths.collect::<anyhow::Result<Vec<_>>>()?;
    folders.retain(|path| path.is_dir());
    folders.sort();
    Ok(folders)
}

impl<'a> Field<'a> {
    pub fn is(&self, kind: &str) -> bool {
        self.shape.kind == kind
    }

    pub fn is_structure(&self) -> bool {
        self.is("structure") && !self.shape.document
    }

    pub fn is_scalar(&self) -> bool {
        !self.is("structure") && !self.is("list") && !self.is("map")
    }

    /// A string that is not one of a fixed few.
    pub fn is_free_text(&self) -> bool {
        self.is("string") && self.shape.choices.is_empty()
    }

    pub fn in_body(&self) -> bool {
        self.member.location.is_empty()
    }

    pub fn members(&self) -> Vec<Field<'a>> {
        self.api.fields(Some(self.member))
    }

    /// A list's item or a map's value, under this field's name and documentation.
    pub fn inner(&self) -> Option<Field<'a>> {
        let member = self.shape.member.as_ref().or(self.shape.value.as_ref())?;
        Some(Field { member, shape: &self.api.shapes[&member.shape], payload: false, ..*self })
    }

    /// The field itself, or the innermost item of its lists.
    pub fn item(&self) -> Field<'a> {
        self.inner().filter(|_| self.is("list")).map_or(*self, |inner| inner.item())
    }

    /// Its name in an answer. A structure that is the whole body has none.
    pub fn answer_name(&self) -> String {
        let flattened = self.shape.member.as_ref().filter(|_| self.shape.flattened);
        let name = (self.member.location_name.as_deref())
            .or(flattened.and_then(|item| item.location_name.as_deref()))
            .unwrap_or(self.name);
        match self.payload {
            true if self.is("structure") => String::new(),
            true => self.name.into(),
            false if self.member.xml_attribute => format!("@{name}"),
            false => name.into(),
        }
    }

    /// Its name in a request. In an item of one of EC2's lists, the dialect respells it.
    pub fn request_name(&self, in_list: bool) -> String {
        let name = self.answer_name();
        match &*self.member.location {
            "header" => format!("?{}", name.to_lowercase()),
            "querystring" => format!("?{name}"),
            _ if self.api.is_ec2() => {
                let (first, rest) = self.member.query_name.as_ref().unwrap_or(&name).split_at(1);
                let first = if in_list { first.to_lowercase() } else { first.to_uppercase() };
                first + rest
            }
            _ => name,
        }
    }
}

/// Joins the steps of a catalog path, either of which may be the root.
pub fn join(parent: &str, child: &str) -> String {
    let separator = if parent.is_empty() || child.is_empty() { "" } else { "." };
    [parent, separator, child].concat()
}

//! The `wire` settings of an entry, which only a dialect reads. Each cloud's page lists its own.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use smol_str::SmolStr;

use crate::model::FieldPath;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceWire {
    /// AWS: what the service speaks when a request does not say.
    pub protocol: AwsStyle,
    /// AWS: the prefix of the operations of each further API on the same host.
    pub apis: BTreeMap<SmolStr, SmolStr>,
    /// AWS: the XML elements that are lists or maps, each with the names of its items.
    #[serde(deserialize_with = "lists_of_names")]
    pub collections: Value,
    /// AWS: the value of an id variable that a request leaves out.
    pub defaults: BTreeMap<SmolStr, SmolStr>,
    /// AWS: the collections in a resource's id, by the type in its ARN.
    pub owners: BTreeMap<SmolStr, Vec<SmolStr>>,
    /// EC2: the resource for each prefix of an id.
    pub types: BTreeMap<SmolStr, SmolStr>,

    /// Google: the members below which names are not respelled.
    pub maps: Vec<SmolStr>,
    /// Google: this and `operations` apply to each operation that does not say otherwise.
    pub answer: Option<AnswerKind>,
    pub operations: Option<OperationStyle>,

    /// REST: the path segments that mark an update as sent for its side effect.
    pub side_effects: Vec<SmolStr>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OperationWire {
    pub answer: Option<AnswerKind>,
    pub reshape: Option<Reshape>,

    /// AWS: the member of a success that hands back the concurrency token.
    pub token: Option<SmolStr>,
    /// AWS: the member that a request's raw body stands for.
    pub payload: Option<SmolStr>,
    /// AWS: the member that an answer's raw body stands for.
    pub document: Option<SmolStr>,
    /// AWS: further headers that carry a part of the change.
    pub headers: Vec<SmolStr>,
    /// AWS: lists to add to a read's state, each with the path of its values.
    pub gather: BTreeMap<FieldPath, FieldPath>,
    /// AWS: the variable whose last part says where the resource's tags are.
    pub tail: Option<SmolStr>,
    /// AWS: the API, where its host serves several.
    pub api: Option<SmolStr>,

    pub operations: Option<OperationStyle>,
    /// Google: where the update mask is.
    pub mask: Option<SmolStr>,
    pub default_mask: Option<SmolStr>,
    /// Google: a first step to drop from each path of the mask.
    pub mask_prefix: Option<SmolStr>,
    /// Google: the fields that the mask may name.
    pub maskable: Option<Vec<SmolStr>>,
    /// Google: another operation to use when a path is set.
    pub instead: BTreeMap<FieldPath, SmolStr>,
    /// Google: the values of members that are left out.
    pub implied: Map<String, Value>,
    pub empty_is_unset: bool,
    /// Google: the query parameters that are numbers or booleans.
    pub typed: Vec<SmolStr>,

    // Entries may have these, but the cloud's real answer says the same.
    #[serde(rename = "status")]
    _status: IgnoredAny,
    #[serde(rename = "result")]
    _result: IgnoredAny,
    #[serde(rename = "within")]
    _within: IgnoredAny,
}

impl OperationWire {
    /// Whether a read's state differs from the resource as the cloud sent it.
    pub fn alters_state(&self) -> bool {
        self.document.is_some() || self.reshape.is_some() || !self.gather.is_empty()
    }
}

/// One of AWS's protocols. EC2 and S3 each have errors of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AwsStyle {
    Ec2,
    Query,
    Json,
    #[serde(rename = "smithy-rpc-v2-cbor")]
    Cbor,
    #[default]
    RestJson,
    RestXml,
    S3,
}

impl AwsStyle {
    pub fn is_xml(self) -> bool {
        matches!(self, Self::Ec2 | Self::Query | Self::RestXml | Self::S3)
    }

    pub fn is_rest(self) -> bool {
        matches!(self, Self::RestJson | Self::RestXml | Self::S3)
    }
}

/// What a write's success holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnswerKind {
    Empty,
    /// The resource, or some of its members.
    #[serde(alias = "last")]
    State,
    Operation,
    EksUpdate,
    Route53Change,
}

/// One of Google's kinds of operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OperationStyle {
    Gke,
    Compute,
    Sql,
    Dns,
    DnsChange,
    Longrunning,
}

/// A function that makes a request and the read that shows it agree in form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reshape {
    DnsChange,
    Ec2Attribute,
    Ec2Groups,
    Ec2Rules,
    Ec2TagList,
    Ec2Tags,
    ElbForms,
    IamPolicyVersion,
    Route53Changes,
    Route53Records,
    SnsAttribute,
    SqsAttributes,
    SqsTags,
}

fn lists_of_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    Ok(BTreeMap::<String, Vec<String>>::deserialize(deserializer)?.into_iter().collect())
}

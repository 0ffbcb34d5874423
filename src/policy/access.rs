//! The `access` section: who may use the proxy, and where it may connect.

#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AccessPolicy {}

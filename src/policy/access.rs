//! The `access` section: who may use the proxy, and where it may connect.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Glob;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AccessPolicy {
    /// The addresses and ranges that clients may connect from. None listed: any.
    pub sources: Vec<Network>,
    /// Proxy user names and their passwords. Once one is listed, every client must sign in.
    pub clients: BTreeMap<String, Password>,
    /// The private ranges and host names that a shared proxy may tunnel to.
    pub private_destinations: Vec<PrivateDestination>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "PasswordKeys")]
#[schemars(with = "PasswordKeys")]
pub enum Password {
    Sha256([u8; 32]),
    File(PathBuf),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PasswordKeys {
    /// The SHA-256 of a long random password, in hex.
    password_sha256: Option<String>,
    /// A file of passwords, one a line. A change takes effect within a second.
    password_file: Option<PathBuf>,
}

impl TryFrom<PasswordKeys> for Password {
    type Error = &'static str;

    fn try_from(keys: PasswordKeys) -> Result<Self, Self::Error> {
        match (keys.password_sha256, keys.password_file) {
            (Some(hex), None) => blake3::Hash::from_hex(hex)
                .map(|digest| Self::Sha256(digest.into()))
                .map_err(|_| "password_sha256 must be 64 hex digits"),
            (None, Some(file)) => Ok(Self::File(file)),
            _ => Err("a client needs one of password_sha256 and password_file"),
        }
    }
}

/// A range such as `10.0.0.0/8`, or one address.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Network(IpNet);

impl Network {
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.contains(&address.to_canonical())
    }
}

impl FromStr for Network {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        text.parse()
            .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
            .map(Self)
            .map_err(|_| format!("{text:?} is neither an address nor a range such as 10.0.0.0/8"))
    }
}

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// A range, an address, or a host name in which `*` matches anything.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum PrivateDestination {
    Network(Network),
    Hosts(Glob),
}

impl PrivateDestination {
    pub fn covers(&self, host: &str, address: IpAddr) -> bool {
        match self {
            Self::Network(network) => network.contains(address),
            Self::Hosts(hosts) => hosts.matches(host),
        }
    }
}

impl TryFrom<String> for PrivateDestination {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.parse() {
            Ok(network) => Ok(Self::Network(network)),
            Err(error) if text.contains(['/', ':']) => Err(error),
            Err(_) => text.parse::<Glob>().map(Self::Hosts).map_err(|error| error.to_string()),
        }
    }
}

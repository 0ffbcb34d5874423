//! Where a client wants to go, and whether it may.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use http::Uri;
use http::uri::Authority;
use rustls::pki_types::ServerName;
use smol_str::{SmolStr, StrExt};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Destination {
    /// A DNS name or an address: in lower case, without brackets or a trailing dot.
    pub host: SmolStr,
    pub port: u16,
}

impl Destination {
    /// The host and port of a URL, or of a CONNECT request's target.
    pub fn of(uri: &Uri) -> Option<Self> {
        let authority = uri.authority()?;
        let port = match (split(authority.as_str()).1, uri.scheme_str()) {
            (Some(port), _) => port.parse().ok().filter(|port| *port != 0)?,
            (None, Some("http")) => 80,
            (None, Some("https")) => 443,
            (None, _) => return None,
        };
        let host = bare(authority.host());
        let valid = !authority.as_str().contains('@') && ServerName::try_from(host).is_ok();
        valid.then(|| Self { host: host.to_ascii_lowercase_smolstr(), port })
    }

    /// Whether a `Host` header, an `:authority` or a TLS server name means this destination.
    pub fn is_named(&self, name: &str) -> bool {
        if name == self.host {
            return true;
        }
        let (host, port) = split(name);
        bare(host).eq_ignore_ascii_case(&self.host)
            && port.is_none_or(|port| port.parse() == Ok(self.port))
    }

    pub fn authority(&self) -> Result<Authority, http::uri::InvalidUri> {
        self.to_string().parse()
    }
}

fn split(authority: &str) -> (&str, Option<&str>) {
    match authority.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
        _ => (authority, None),
    }
}

fn bare(host: &str) -> &str {
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    bracketed.or_else(|| host.strip_suffix('.')).unwrap_or(host)
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(f, "[{}]:{}", self.host, self.port)
        } else {
            write!(f, "{}:{}", self.host, self.port)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// One of a cloud's services, inspected or not. Private endpoints are common for these.
    CloudService,
    Other,
}

/// The destination rules. A proxy that is not `shared` listens on loopback, so its clients could
/// reach every local and private address without it. `listed` means that the policy names it.
pub fn is_permitted(address: IpAddr, shared: bool, purpose: Purpose, listed: bool) -> bool {
    match classify(address) {
        AddressClass::Public => true,
        AddressClass::Private => !shared || purpose == Purpose::CloudService || listed,
        AddressClass::Loopback => !shared,
        AddressClass::LinkLocal => false,
    }
}

enum AddressClass {
    Public,
    Private,
    Loopback,
    /// Link-local, or another address at which a cloud hands out the machine's own credentials.
    LinkLocal,
}

const METADATA_SERVICES: [IpAddr; 5] = [
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];

fn classify(address: IpAddr) -> AddressClass {
    match address.to_canonical() {
        address if address.is_multicast() || METADATA_SERVICES.contains(&address) => {
            AddressClass::LinkLocal
        }
        address if address.is_loopback() || address.is_unspecified() => AddressClass::Loopback,
        IpAddr::V4(address) => match address.octets() {
            [169, 254, ..] => AddressClass::LinkLocal,
            [0, ..] => AddressClass::Loopback,
            [100, 64..128, ..] | [198, 18..20, ..] | [192, 0, 0, _] | [240..=255, ..] => {
                AddressClass::Private
            }
            _ if address.is_private() => AddressClass::Private,
            _ => AddressClass::Public,
        },
        IpAddr::V6(address) => match address.segments() {
            // NAT64 carries an IPv4 address in its last bits.
            [0x64, 0xff9b, ..] => classify(Ipv4Addr::from_bits(address.to_bits() as u32).into()),
            [0xfe80..0xfec0, ..] => AddressClass::LinkLocal,
            [0xfc00..=0xffff, ..] => AddressClass::Private,
            _ => AddressClass::Public,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the address is permitted: on loopback; shared, for a cloud's API; shared, for a
    /// listed host; shared, for any other.
    fn permits(address: &str) -> [bool; 4] {
        [
            (false, Purpose::Other, false),
            (true, Purpose::CloudService, false),
            (true, Purpose::Other, true),
            (true, Purpose::Other, false),
        ]
        .map(|(shared, purpose, listed)| {
            is_permitted(address.parse().unwrap(), shared, purpose, listed)
        })
    }

    #[test]
    fn each_spelling_of_an_address_gets_the_rule_of_its_class() {
        let link = "169.254.169.254 ::ffff:169.254.170.2 64:ff9b::a9fe:a9fe fe80::1 fd00:ec2::254 \
                    168.63.129.16 224.0.0.1";
        let cases = [
            (link, [false; 4]),
            ("127.0.0.1 127.9.9.9 ::1 0.0.0.0 :: ::ffff:127.0.0.1", [true, false, false, false]),
            ("10.0.0.1 172.31.0.1 192.168.1.1 100.64.0.1 fd12::1", [true, true, true, false]),
            ("172.32.0.1 100.128.0.1 203.0.113.9 2001:db8::1 64:ff9b::cb00:7109", [true; 4]),
        ];
        for (addresses, expected) in cases {
            for address in addresses.split(' ') {
                assert_eq!(permits(address), expected, "{address}");
            }
        }
    }

    fn of(target: &str) -> Option<Destination> {
        Destination::of(&target.parse().unwrap())
    }

    #[test]
    fn a_target_has_one_spelling() {
        assert_eq!(of("EC2.Amazonaws.com.:443").unwrap().to_string(), "ec2.amazonaws.com:443");
        assert_eq!(of("http://[::1]/path").unwrap().to_string(), "[::1]:80");
        for unusable in ["host", "host:0", "http://host:65536/", "user@host:443", "a..b:443"] {
            assert_eq!(of(unusable), None, "{unusable}");
        }
    }

    #[test]
    fn a_name_must_agree_in_host_and_port() {
        let destination = of("api.example:443").unwrap();
        for name in ["api.example", "API.example.", "api.example:443"] {
            assert!(destination.is_named(name), "{name}");
        }
        for name in ["", "api.example:444", "api.example.evil", "api.example:443@evil"] {
            assert!(!destination.is_named(name), "{name}");
        }
        assert!(of("[::1]:443").unwrap().is_named("[::1]"));
    }
}

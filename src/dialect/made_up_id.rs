//! The id of a made-up operation.

use std::fmt;

use crate::model::{IncidentId, Key, Time};

/// Carries its own data and a MAC, so that any replica answers its polls, also after a restart.
///
/// It prints as 32 hex digits: 44 bits of the time at which it was made, in milliseconds, 48 of
/// the incident's id, and 36 of the MAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MadeUpId(u128);

const MAC_BITS: u32 = 36;
const INCIDENT_BITS: u32 = 48;

impl MadeUpId {
    pub fn new(key: &Key, now: Time, incident: &IncidentId) -> Self {
        let incident = u128::from_str_radix(&incident.0, 16).unwrap_or_default();
        Self::sealed(key, (u128::from(now.0 / 1_000_000) << INCIDENT_BITS) | incident)
    }

    fn sealed(key: &Key, data: u128) -> Self {
        let mac = u128::from_be_bytes(key.digest_parts(&[b"ticket", &data.to_be_bytes()]).0);
        MadeUpId((data << MAC_BITS) | (mac >> (128 - MAC_BITS)))
    }

    /// The id that an operation's name ends in, dashes aside, if this key made it.
    pub fn find(key: &Key, operation_id: &str) -> Option<Self> {
        let mut digits = operation_id.chars().rev().filter(|&c| c != '-').map(|c| c.to_digit(16));
        let add = |sum: u128, place| Some(sum | (u128::from(digits.next()??) << (4 * place)));
        let claimed = MadeUpId((0..32).try_fold(0, add)?);
        (Self::sealed(key, claimed.0 >> MAC_BITS) == claimed).then_some(claimed)
    }

    pub fn incident(self) -> IncidentId {
        IncidentId(format!("{:012x}", (self.0 >> MAC_BITS) & ((1 << INCIDENT_BITS) - 1)).into())
    }

    /// The same digits, grouped as a UUID.
    pub fn uuid(self) -> String {
        uuid_of(self.0)
    }
}

impl fmt::Display for MadeUpId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// A fresh id for a made-up answer's request id header.
pub fn request_id() -> String {
    uuid_of(fastrand::u128(..))
}

fn uuid_of(bits: u128) -> String {
    let hex = format!("{bits:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_in_any_spelling_but_only_with_its_own_key() {
        let key = Key::derive(b"ours");
        let (now, incident) = (Time(1_800_000_000_123_000_000), IncidentId("00ab34cd56ef".into()));
        let made_up_id = MadeUpId::new(&key, now, &incident);
        for id in [
            format!("operation-{made_up_id}"),
            made_up_id.uuid(),
            format!("C{made_up_id}").to_uppercase(),
        ] {
            let found = MadeUpId::find(&key, &id).unwrap();
            assert_eq!((found, found.incident()), (made_up_id, incident.clone()));
            assert_eq!(MadeUpId::find(&Key::derive(b"theirs"), &id), None);
        }
        assert_eq!(MadeUpId::find(&key, "operation-1700000000000-5f3a"), None);
    }
}

//! Who signed a request, and for what. The signature itself is the cloud's to check.

use http::header::AUTHORIZATION;
use http::request::Parts;
use smol_str::{SmolStr, ToSmolStr};

use super::host::is_region;

const LONGEST_KEY_ID: usize = 128;

/// From `Credential=KEY/DATE/REGION/SERVICE/aws4_request`. A part that is missing is empty.
#[derive(Default)]
pub struct CredentialScope<'a> {
    pub key_id: &'a str,
    pub region: Option<&'a str>,
    pub service: &'a str,
}

impl<'a> CredentialScope<'a> {
    pub fn of(head: &'a Parts) -> Self {
        let credential = match head.headers.get(AUTHORIZATION) {
            Some(value) => std::str::from_utf8(value.as_bytes())
                .ok()
                .and_then(|text| text.split_once("Credential=")?.1.split([',', ' ']).next()),
            None => presigned(head, "X-Amz-Credential="),
        };
        let credential = credential.unwrap_or_default();
        let mut parts = credential.split(if credential.contains('/') { "/" } else { "%2F" });
        Self {
            key_id: parts.next().unwrap_or_default(),
            region: parts.nth(1).filter(|region| is_region(region)),
            service: parts.next().unwrap_or_default(),
        }
    }

    /// The account that the key id encodes. Where it encodes none, the key id stands for it.
    pub fn account(&self) -> SmolStr {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        match encoded_account(self.key_id) {
            Some(account) => format_args!("{account:012}").to_smolstr(),
            None if (1..=LONGEST_KEY_ID).contains(&self.key_id.len())
                && self.key_id.bytes().all(plain) =>
            {
                self.key_id.into()
            }
            None => SmolStr::new_static("anonymous"),
        }
    }
}

/// The session token, which belongs to one key id; else the key id; else the whole signature.
pub fn credential(head: &Parts) -> &[u8] {
    let header = |name| head.headers.get(name).map(|value| value.as_bytes());
    header("x-amz-security-token")
        .or_else(|| presigned(head, "X-Amz-Security-Token=").map(str::as_bytes))
        .or_else(|| {
            Some(CredentialScope::of(head).key_id.as_bytes()).filter(|key_id| !key_id.is_empty())
        })
        .or_else(|| header("authorization"))
        .unwrap_or_default()
}

/// Whether a query parameter belongs to a presigned URL's signature.
pub fn is_signing_parameter(name: &str) -> bool {
    name.strip_prefix("X-Amz-").is_some_and(|part| {
        matches!(
            part,
            "Algorithm"
                | "Credential"
                | "Date"
                | "Expires"
                | "Security-Token"
                | "Signature"
                | "SignedHeaders"
        )
    })
}

fn presigned<'a>(head: &'a Parts, prefix: &str) -> Option<&'a str> {
    head.uri.query()?.split('&').find_map(|pair| pair.strip_prefix(prefix))
}

/// After its four-letter prefix a key id is base32: a set bit, then 40 bits of the account.
fn encoded_account(key_id: &str) -> Option<u64> {
    let digits = key_id.strip_prefix("AKIA").or_else(|| key_id.strip_prefix("ASIA"))?;
    let bits = digits.bytes().take(9).try_fold(0u64, |bits, digit| match digit {
        b'A'..=b'Z' => Some(bits << 5 | u64::from(digit - b'A')),
        b'2'..=b'7' => Some(bits << 5 | u64::from(digit - b'2' + 26)),
        _ => None,
    })?;
    let account = (bits >> 4).checked_sub(1 << 40)?;
    (digits.len() == 16 && account < 10u64.pow(12)).then_some(account)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn account(key_id: &str) -> SmolStr {
        CredentialScope { key_id, ..CredentialScope::default() }.account()
    }

    #[test]
    fn rotating_keys_share_their_account() {
        assert_eq!(account("AKIARTX3GSDSQAAAAAAA"), "111122223333");
        assert_eq!(account("ASIARTX3GSDSZ7Q2MNOP"), "111122223333");
    }

    #[test]
    fn a_key_id_without_an_account_stands_for_it() {
        assert_eq!(account("AKIAIOSFODNN7EXAMPLE"), "AKIAIOSFODNN7EXAMPLE");
        assert_eq!(account("testing"), "testing");
        assert_eq!(account("<script>"), "anonymous");
    }

    #[test]
    fn a_presigned_url_has_a_scope_and_a_credential() {
        let uri = "/?X-Amz-Credential=K%2F20270102%2Feu-west-1%2Fec2%2Faws4_request&X-Amz-Security-Token=T";
        let (head, ()) = http::Request::get(uri).body(()).unwrap().into_parts();
        let scope = CredentialScope::of(&head);
        assert_eq!((scope.region, scope.service), (Some("eu-west-1"), "ec2"));
        assert_eq!(credential(&head), b"T");
    }
}

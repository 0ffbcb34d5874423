//! Who may use the proxy.

use std::net::IpAddr;

use anyhow::{Context, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use http::header::PROXY_AUTHORIZATION;
use smol_str::{SmolStr, ToSmolStr};
use subtle::ConstantTimeEq;

use super::ProxyError;
use crate::model::{Client, read_text};
use crate::policy::access::{AccessPolicy, Network, Password};

const MAX_NAME_CHARS: usize = 128;

/// The address and user that a client presented. Only a digest of the password is kept.
pub struct Credentials {
    address: IpAddr,
    user: Option<(SmolStr, aws_lc_rs::digest::Digest)>,
}

impl Credentials {
    pub fn read(address: IpAddr, headers: &HeaderMap) -> Self {
        let user = || {
            let (scheme, encoded) =
                headers.get(PROXY_AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
            scheme.eq_ignore_ascii_case("basic").then_some(())?;
            let decoded = BASE64_STANDARD.decode(encoded.trim()).ok()?;
            let mut parts = decoded.splitn(2, |byte| *byte == b':');
            let name = String::from_utf8_lossy(parts.next().filter(|name| !name.is_empty())?);
            let name = name.chars().filter(|letter| !letter.is_control()).take(MAX_NAME_CHARS);
            Some((name.collect(), digest(&SHA256, parts.next().unwrap_or_default())))
        };
        Self { address, user: user() }
    }
}

pub struct AccessControl {
    /// The proxy listens on an address that other machines can reach.
    pub shared: bool,
    /// Allowed besides the policy's `access.sources`.
    pub sources: Vec<Network>,
    /// Loopback clients are let in whatever the policy says: the command under `noopgate run`.
    pub welcomes_loopback: bool,
}

impl AccessControl {
    /// Refuses a policy that would leave the proxy open to all, or lock a client out by mistake.
    pub fn validate(&self, access: &AccessPolicy) -> anyhow::Result<()> {
        let is_open =
            self.sources.is_empty() && access.sources.is_empty() && access.clients.is_empty();
        ensure!(
            !(self.shared && is_open),
            "off loopback anyone could use the proxy: give --allow-source, \
             or access.sources or access.clients in the policy"
        );
        for (name, password) in &access.clients {
            if let Password::File(file) = password {
                let context = || format!("cannot use {} for client {name}", file.display());
                let text = read_text(file).with_context(context)?;
                passwords(&text).next().context("it holds no password").with_context(context)?;
            }
        }
        Ok(())
    }

    pub(super) fn admit(
        &self,
        credentials: &Credentials,
        access: &AccessPolicy,
    ) -> Result<Client, ProxyError> {
        let welcome = self.welcomes_loopback && credentials.address.is_loopback();
        let mut sources = self.sources.iter().chain(&access.sources).peekable();
        if !welcome
            && sources.peek().is_some()
            && !sources.any(|net| net.contains(credentials.address))
        {
            return Err(ProxyError::Source);
        }
        let signed_in = credentials.user.as_ref().is_some_and(|(name, shown)| {
            access.clients.get(name.as_str()).is_some_and(|listed| is_right(listed, shown.as_ref()))
        });
        if !welcome && !signed_in && !access.clients.is_empty() {
            return Err(ProxyError::Password);
        }
        let name = credentials.user.as_ref().map(|(name, _)| name.clone());
        Ok(Client { name: name.unwrap_or_else(|| credentials.address.to_smolstr()), signed_in })
    }
}

fn is_right(listed: &Password, shown: &[u8]) -> bool {
    match listed {
        Password::Sha256(expected) => expected.ct_eq(shown).into(),
        Password::File(file) => passwords(&read_text(file).unwrap_or_default())
            .any(|password| digest(&SHA256, password.as_bytes()).as_ref().ct_eq(shown).into()),
    }
}

fn passwords(file: &str) -> impl Iterator<Item = &str> {
    file.lines().map(str::trim).filter(|line| !line.is_empty())
}

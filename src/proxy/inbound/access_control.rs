//! Who may use the proxy.

use std::net::IpAddr;

use anyhow::ensure;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use http::header::PROXY_AUTHORIZATION;
use smol_str::{SmolStr, ToSmolStr};
use subtle::ConstantTimeEq;

use super::ProxyError;
use super::passwords::{PasswordDigest, PasswordFiles, digest_of};
use crate::model::Client;
use crate::policy::access::{AccessPolicy, Network};

const MAX_NAME_CHARS: usize = 128;

/// The address and user that a client presented. Only a digest of the password is kept.
pub struct Credentials {
    pub address: IpAddr,
    user: Option<(SmolStr, PasswordDigest)>,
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
            Some((name.collect(), digest_of(parts.next().unwrap_or_default())))
        };
        Self { address, user: user() }
    }
}

pub struct AccessControl {
    /// The proxy listens on an address that other machines can reach.
    pub shared: bool,
    /// Allowed besides the policy's `access.sources`.
    sources: Vec<Network>,
    /// Under `noopgate run`, loopback clients are let in whatever the policy says, and this
    /// password signs them in.
    run_password: Option<PasswordDigest>,
    pub(in crate::proxy) password_files: PasswordFiles,
}

impl AccessControl {
    pub fn new(shared: bool, sources: Vec<Network>, run_password: Option<&str>) -> Self {
        let run_password = run_password.map(|password| digest_of(password.as_bytes()));
        Self { shared, sources, run_password, password_files: PasswordFiles::default() }
    }

    /// Refuses a policy that would leave the proxy open to all, and reads its password files.
    pub fn load(&self, access: &AccessPolicy) -> anyhow::Result<()> {
        let is_open =
            self.sources.is_empty() && access.sources.is_empty() && access.clients.is_empty();
        ensure!(
            !(self.shared && is_open),
            "this address is not loopback, so anyone could use the proxy. Give --allow-source, \
             or set access.sources or access.clients in the policy"
        );
        self.password_files.load(access)
    }

    pub(super) fn admit(
        &self,
        Credentials { address, user }: &Credentials,
        access: &AccessPolicy,
    ) -> Result<Client, ProxyError> {
        let run_password = self.run_password.filter(|_| address.is_loopback());
        let signed_in = user.as_ref().is_some_and(|(name, given)| {
            let listed = access.clients.get(name.as_str());
            listed.is_some_and(|listed| self.password_files.accepts(listed, given))
                || run_password.is_some_and(|expected| expected.ct_eq(given).into())
        });
        if run_password.is_none() {
            let mut sources = self.sources.iter().chain(&access.sources).peekable();
            if sources.peek().is_some() && !sources.any(|network| network.contains(*address)) {
                return Err(ProxyError::Source);
            }
            if !signed_in && !access.clients.is_empty() {
                return Err(ProxyError::Password);
            }
        }
        let name = user.as_ref().map_or_else(|| address.to_smolstr(), |(name, _)| name.clone());
        Ok(Client { name, signed_in })
    }
}

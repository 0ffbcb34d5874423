//! The leaves that have been signed lately.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use quick_cache::sync::Cache;
use rustls::ServerConfig;
use smol_str::SmolStr;

use super::Authority;

const CAPACITY: usize = 1024;
/// Far within a leaf's life.
const RENEW_AFTER: Duration = Duration::from_secs(3600);

/// A host's TLS settings, or why the CA cannot sign for it.
type Signed = Result<Arc<ServerConfig>, Arc<str>>;

pub struct Leaves(Cache<SmolStr, (SystemTime, Signed)>);

impl Default for Leaves {
    fn default() -> Self {
        Self(Cache::new(CAPACITY))
    }
}

impl Leaves {
    pub fn get(&self, authority: &Authority, host: &SmolStr) -> Signed {
        if authority.is_expired() {
            return Err(format!("the CA expired at {}", authority.expires()).into());
        }
        // By the wall clock, as clients judge a leaf: a jump either way renews it.
        let is_fresh = |at: SystemTime| at.elapsed().is_ok_and(|age| age < RENEW_AFTER);
        if let Some((_, signed)) = self.0.get(host).filter(|(at, _)| is_fresh(*at)) {
            return signed;
        }
        let signed = authority.server_config(&[host]).map_err(|error| format!("{error:#}").into());
        self.0.insert(host.clone(), (SystemTime::now(), signed.clone()));
        signed
    }
}

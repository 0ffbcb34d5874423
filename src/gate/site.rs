//! An intercepted host, for the life of one connection.

use http::header::USER_AGENT;
use http::request::Parts;
use parking_lot::Mutex;
use smol_str::SmolStr;

use crate::dialect::Dialect;
use crate::model::{Controller, Digest, Key};

pub struct Site {
    pub(super) host: SmolStr,
    pub(super) dialect: &'static dyn Dialect,
    /// A connection's calls nearly always repeat both, and a token takes a microsecond to digest.
    latest: Mutex<(Derived<Digest>, Derived<Controller>)>,
}

#[derive(Default)]
struct Derived<T>(Option<(Vec<u8>, T)>);

impl<T: Copy> Derived<T> {
    fn of(&mut self, source: &[u8], derive: impl FnOnce(&[u8]) -> T) -> T {
        match &self.0 {
            Some((latest, derived)) if latest == source => *derived,
            _ => self.0.insert((source.to_vec(), derive(source))).1,
        }
    }
}

impl Site {
    pub(super) fn new(host: &str, dialect: &'static dyn Dialect) -> Self {
        Self { host: host.into(), dialect, latest: Mutex::default() }
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// The digest of a request's credential, and the tool that sent it.
    pub(super) fn sender(&self, key: &Key, head: &Parts) -> (Digest, Controller) {
        let agent = head.headers.get(USER_AGENT).map_or(&[][..], |agent| agent.as_bytes());
        let (credential, controller) = &mut *self.latest.lock();
        (
            credential.of(self.dialect.credential(head), |secret| key.digest(secret)),
            controller
                .of(agent, |agent| Controller::from_user_agent(&String::from_utf8_lossy(agent))),
        )
    }
}

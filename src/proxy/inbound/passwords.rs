//! The passwords in the files that the policy names. They are kept in memory, so that a slow disk
//! delays no connection.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use parking_lot::RwLock;
use subtle::ConstantTimeEq;

use crate::model::read_text;
use crate::policy::access::{AccessPolicy, Password};

pub type PasswordDigest = [u8; 32];

pub fn digest_of(password: &[u8]) -> PasswordDigest {
    digest(&SHA256, password).as_ref().try_into().expect("SHA-256 has 32 bytes")
}

#[derive(Default)]
pub struct PasswordFiles(RwLock<HashMap<PathBuf, Vec<PasswordDigest>>>);

impl PasswordFiles {
    /// Fails if a client would be locked out by mistake.
    pub fn load(&self, access: &AccessPolicy) -> anyhow::Result<()> {
        for (name, password) in &access.clients {
            let Password::File(file) = password else { continue };
            let unusable = || format!("cannot use {} for client {name}", file.display());
            let digests = read(file).with_context(unusable)?;
            ensure!(!digests.is_empty(), "{}: it holds no password", unusable());
            self.0.write().insert(file.clone(), digests);
        }
        Ok(())
    }

    /// Reads the files again, and says whether one changed. A missing file admits nobody.
    pub async fn refresh(&self) -> bool {
        let files: Vec<_> = self.0.read().keys().cloned().collect();
        if files.is_empty() {
            return false;
        }
        let with_digests = |file: PathBuf| (read(&file).unwrap_or_default(), file);
        let reading = move || Vec::from_iter(files.into_iter().map(with_digests));
        let mut changed = false;
        for (digests, file) in tokio::task::spawn_blocking(reading).await.unwrap_or_default() {
            changed |= self.0.write().insert(file, digests.clone()) != Some(digests);
        }
        changed
    }

    pub fn accepts(&self, listed: &Password, given: &PasswordDigest) -> bool {
        let is_given = |expected: &PasswordDigest| expected.ct_eq(given).into();
        match listed {
            Password::Sha256(expected) => is_given(expected),
            Password::File(file) => self.0.read().get(file).into_iter().flatten().any(is_given),
        }
    }
}

fn read(file: &Path) -> std::io::Result<Vec<PasswordDigest>> {
    let text = read_text(file)?;
    let passwords = text.lines().map(str::trim).filter(|line| !line.is_empty());
    Ok(passwords.map(|password| digest_of(password.as_bytes())).collect())
}

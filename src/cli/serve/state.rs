//! The state directory: private, used by one process at a time, and whole after any crash.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

fn default_state_dir() -> anyhow::Result<PathBuf> {
    let xdg = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let base = (xdg.filter(|path| path.is_absolute()))
        .or_else(|| Some(std::env::home_dir()?.join(".local/state")))
        .context("there is no home directory: give --state-dir")?;
    Ok(base.join("noopgate"))
}

#[derive(Clone)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// Absolute, since a command under `run` may change its directory.
    pub fn at(path: Option<PathBuf>) -> anyhow::Result<Self> {
        Ok(Self(std::path::absolute(path.map_or_else(default_state_dir, Ok)?)?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Creates the directory, and keeps other processes out for as long as the result is open.
    pub fn lock(&self) -> anyhow::Result<File> {
        let unusable = || format!("cannot use {} as the state directory", self.0.display());
        let mut options = File::options();
        options.create(true).append(true).mode(0o600);
        let file = create_folder(&self.0).and_then(|()| options.open(self.0.join("lock")));
        let file = file.with_context(unusable)?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => bail!(
                "the state directory {} is in use by another noopgate: give each its own --state-dir",
                self.0.display()
            ),
            Err(TryLockError::Error(error)) => Err(error).with_context(unusable),
        }
    }

    /// Tells the other commands where the admin listener is, or that there is none.
    pub fn advertise(&self, url: Option<&str>) {
        let file = self.0.join("admin.url");
        let outcome = url.map_or_else(|| Ok(fs::remove_file(&file)?), |url| replace(&file, url));
        if let Err(error) = outcome {
            tracing::warn!(error = format!("{error:#}"), "cannot update admin.url");
        }
    }

    /// The path of a file that holds a random secret, made if there is none.
    pub fn secret(&self, name: &str) -> anyhow::Result<PathBuf> {
        let path = self.0.join(name);
        if !path.exists() {
            replace(&path, &random_secret()?)?;
        }
        Ok(path)
    }
}

pub fn random_secret() -> anyhow::Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random)?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random))
}

/// Gives a file these contents in one step, for its owner's eyes only.
pub fn replace(path: &Path, contents: &str) -> anyhow::Result<()> {
    // A start that changes nothing then also works on a full disk.
    if fs::read(path).is_ok_and(|present| present == contents.as_bytes()) {
        return Ok(());
    }
    let write = || {
        let folder = path.parent().unwrap_or(path);
        create_folder(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(contents.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn create_folder(path: &Path) -> std::io::Result<()> {
    if path.is_file() {
        return Err(std::io::ErrorKind::NotADirectory.into());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

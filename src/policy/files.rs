//! Reading files, and noticing when they change.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::task::spawn_blocking;

use super::{Policy, layers};

const LARGEST_FILE_MIB: u64 = 8;

/// Reading by name follows a ConfigMap's swapped symlink, and works on any file system.
const POLL: Duration = Duration::from_millis(400);

/// What some files held when they were read. `None` is a file that could not be read.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Files(BTreeMap<PathBuf, Option<blake3::Hash>>);

impl Files {
    pub fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = read_bounded(path);
        self.0.insert(path.to_owned(), bytes.as_deref().ok().map(blake3::hash));
        bytes
    }

    /// Has a file followed that someone else reads, and reports on.
    pub fn note(&mut self, path: &Path) {
        self.read(path).ok();
    }

    fn of(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut files = Files::default();
        paths.into_iter().for_each(|path| files.note(&path));
        files
    }

    /// Waits until the files differ and have stopped changing.
    async fn changed(&self) -> Files {
        let mut previous = self.clone();
        loop {
            tokio::time::sleep(POLL).await;
            let paths = self.clone().0.into_keys();
            let Ok(current) = spawn_blocking(|| Files::of(paths)).await else { continue };
            if current == previous && current != *self {
                return current;
            }
            previous = current;
        }
    }
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let (mut bytes, largest) = (Vec::new(), LARGEST_FILE_MIB << 20);
    if File::open(path)?.take(largest + 1).read_to_end(&mut bytes)? as u64 > largest {
        return Err(io::Error::other(format!("it is over {LARGEST_FILE_MIB} MiB")));
    }
    Ok(bytes)
}

/// Calls `on_change` whenever one of the files has changed and come to rest. Never ends.
pub fn follow(paths: Vec<PathBuf>, mut on_change: impl FnMut()) -> impl Future<Output = ()> {
    let mut files = Files::of(paths);
    async move {
        loop {
            files = files.changed().await;
            on_change();
        }
    }
}

/// A policy file, and those that it names, as they were when it was loaded.
pub struct Watch {
    path: PathBuf,
    files: Files,
}

impl Watch {
    /// Loads the policy. No later edit is missed, however long it takes to call [`Self::run`].
    pub fn load(path: &Path) -> anyhow::Result<(Policy, Self)> {
        let mut files = Files::default();
        let policy = layers::read(path, &mut files)?.build(&mut files)?;
        Ok((policy, Self { path: path.to_owned(), files }))
    }

    /// Loads it again whenever a file has changed. Never ends.
    pub async fn run(mut self, mut on_change: impl FnMut(anyhow::Result<Policy>)) {
        loop {
            let (changed, path) = (self.files.changed().await, self.path.clone());
            let policy;
            (self.files, policy) = spawn_blocking(move || reload(&path))
                .await
                .unwrap_or_else(|error| (changed, Err(error.into())));
            on_change(policy);
        }
    }
}

fn reload(path: &Path) -> (Files, anyhow::Result<Policy>) {
    let mut files = Files::default();
    let policy = layers::read(path, &mut files).and_then(|layers| layers.build(&mut files));
    (files, policy)
}

//! The mark that says that the last run saved everything.
//!
//! It is a file of its own because a full disk still lets a file be removed: a run that can save
//! nothing never passes for a clean one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::store::files::{create_private, with_suffix};

#[derive(Serialize, Deserialize)]
pub struct CleanMark {
    /// Ties the mark to the database as it was left, and not to an older copy of it.
    pub saved_at: Time,
    pub forgotten_at: Time,
}

impl CleanMark {
    pub fn path(database: &Path) -> PathBuf {
        with_suffix(database, ".clean")
    }

    /// Reads the mark and removes it. One that was cut short is no mark.
    pub fn take(database: &Path) -> io::Result<Option<Self>> {
        let path = std::path::absolute(Self::path(database))?;
        if !path.try_exists()? {
            return Ok(None);
        }
        let mark = serde_json::from_slice(&fs::read(&path)?).ok();
        fs::remove_file(&path)?;
        if let Some(folder) = path.parent() {
            File::open(folder)?.sync_all()?;
        }
        Ok(mark)
    }

    pub fn leave(&self, database: &Path) -> io::Result<()> {
        Ok(serde_json::to_writer(create_private(&Self::path(database))?, self)?)
    }
}

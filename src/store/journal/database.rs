//! The SQLite file: its format, and what counts as damage.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, params};

use crate::model::Time;
use crate::store::files::{create_private, with_suffix};
use crate::store::record::{FORMAT, Row};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"noop");

/// Long enough for a process that is shutting down to let go of the file.
const LOCK_WAIT: Duration = Duration::from_secs(3);

const SCHEMA: &str = "
    CREATE TABLE records (
        kind TEXT NOT NULL, id TEXT NOT NULL, durable INTEGER NOT NULL,
        expires_at INTEGER NOT NULL, checksum INTEGER NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (kind, id));
    CREATE TABLE saved (at INTEGER NOT NULL);
    INSERT INTO saved VALUES (0);";

const UPSERT: &str = "
    INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6)
    ON CONFLICT DO UPDATE SET durable = ?3, expires_at = ?4, checksum = ?5, value = ?6
    WHERE checksum != ?5 OR value != ?6";

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(
        "it has format {0} and this noopgate reads format {FORMAT}: \
         upgrade noopgate, or use another --state-dir"
    )]
    Newer(i32),
    #[error("another noopgate is using it: give each its own --state-dir")]
    InUse,
    #[error("{0}")]
    Damaged(String),
    /// The file may be sound, but the disk or its permissions are not.
    #[error("{0}")]
    Unusable(String),
}

pub enum Change<'a> {
    Saved(Row),
    Deleted { table: &'a str, id: &'a str },
}

pub struct Database(Connection);

impl Database {
    /// Opens or creates the file, and locks it for as long as it is open.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        // SQLite would make the file readable by all. Its log takes the mode of this one.
        if !path.try_exists()? {
            create_private(path)?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(LOCK_WAIT)?;
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")?;
        let header = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        match (header("application_id")?, header("user_version")?, header("schema_version")?) {
            (APPLICATION_ID, FORMAT, _) => {}
            (APPLICATION_ID, format, _) if format > FORMAT => return Err(FileError::Newer(format)),
            (0, 0, 0) => connection.execute_batch(&format!(
                "BEGIN; {SCHEMA}
                 PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT"
            ))?,
            _ => return Err(FileError::Damaged("it is not a noopgate store".into())),
        }
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        Ok(Self(connection))
    }

    pub fn saved_at(&self) -> Result<Time, FileError> {
        let at: i64 = self.0.query_row("SELECT at FROM saved", [], |row| row.get(0))?;
        Ok(Time(at.cast_unsigned()))
    }

    /// Hands over every sound row that can be reached, and then reports any damage.
    pub fn load(&self, mut each: impl FnMut(Row)) -> Result<(), FileError> {
        let mut select = self.0.prepare("SELECT * FROM records")?;
        let mut rows = select.query([])?;
        let mut unsound = 0;
        while let Some(saved) = rows.next()? {
            match read_row(saved) {
                Ok((row, sum)) if sum == checksum(&row) => each(row),
                _ => unsound += 1,
            }
        }
        match unsound {
            0 => Ok(()),
            _ => Err(FileError::Damaged(format!("{unsound} of its records fail their checksum"))),
        }
    }

    /// Goes through every page, also those that only a write would need.
    pub fn check(&self) -> Result<(), FileError> {
        let found: String = self.0.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if found == "ok" { Ok(()) } else { Err(FileError::Damaged(found)) }
    }

    /// Saves and deletes in one transaction, which touches the disk only if something differs.
    pub fn write<'a>(
        &mut self,
        changes: impl Iterator<Item = Change<'a>>,
        now: impl FnOnce() -> Time,
    ) -> Result<(), FileError> {
        let transaction = self.0.transaction()?;
        let mut changed = 0;
        {
            let mut upsert = transaction.prepare_cached(UPSERT)?;
            let mut delete =
                transaction.prepare_cached("DELETE FROM records WHERE kind = ?1 AND id = ?2")?;
            for change in changes {
                changed += match change {
                    Change::Saved(row) => {
                        let Row { table, id, durable, value, .. } = &row;
                        let (expires_at, sum) = (row.expires_at.0.cast_signed(), checksum(&row));
                        upsert.execute(params![table, id, durable, expires_at, sum, value])?
                    }
                    Change::Deleted { table, id } => delete.execute((table, id))?,
                };
            }
        }
        if changed > 0 {
            transaction.execute("UPDATE saved SET at = ?1", [now().0.cast_signed()])?;
        }
        Ok(transaction.commit()?)
    }
}

fn read_row(saved: &rusqlite::Row<'_>) -> rusqlite::Result<(Row, u32)> {
    let row = Row {
        table: saved.get(0)?,
        id: saved.get(1)?,
        durable: saved.get(2)?,
        version: 0,
        expires_at: Time(saved.get::<_, i64>(3)?.cast_unsigned()),
        value: saved.get(5)?,
    };
    Ok((row, saved.get(4)?))
}

/// SQLite checks its own structure, but would not notice a changed byte in a value.
fn checksum(row: &Row) -> u32 {
    let mut crc = flate2::Crc::new();
    let (durable, expires_at) = ([row.durable.into()], row.expires_at.0.to_le_bytes());
    for part in [row.table.as_bytes(), row.id.as_bytes(), &durable, &expires_at, &row.value] {
        crc.update(part);
    }
    crc.sum()
}

/// Moves the file and its log to a name that nothing has.
pub fn set_aside(path: &Path, now: Time) -> io::Result<PathBuf> {
    let mut stamp = now.timestamp().as_second();
    let aside = loop {
        let aside = with_suffix(path, &format!(".damaged-{stamp}"));
        if !aside.try_exists()? {
            break aside;
        }
        stamp += 1;
    };
    let log = with_suffix(path, "-wal");
    if log.exists() {
        fs::rename(log, with_suffix(&aside, "-wal"))?;
    }
    fs::rename(path, &aside)?;
    Ok(aside)
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        FileError::Unusable(error.to_string())
    }
}

impl From<rusqlite::Error> for FileError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        match error.sqlite_error_code() {
            Some(DatabaseBusy | DatabaseLocked) => FileError::InUse,
            Some(
                CannotOpen | DiskFull | OutOfMemory | PermissionDenied | ReadOnly | SystemIoFailure,
            ) => FileError::Unusable(error.to_string()),
            _ => FileError::Damaged(error.to_string()),
        }
    }
}

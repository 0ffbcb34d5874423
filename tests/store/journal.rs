//! Restarts, crashes and damage.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use noopgate::model::{Clock, Time};
use noopgate::store::{FILE_NAME, Record, Store};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::records::*;

struct Disk {
    folder: TempDir,
    file: PathBuf,
    clock: Clock,
}

impl Disk {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { file: folder.path().join(FILE_NAME), folder, clock: clock() }
    }

    /// A store that was closed with a proof and a hold, both named `a`.
    async fn used() -> Self {
        let disk = Self::new();
        let store = disk.open().await;
        store.update("a", |proof: &mut Proof| proof.padding = "needle".into()).await.unwrap();
        bump::<PROOF>(&store, "a").await;
        bump::<HOLD>(&store, "a").await;
        store.close().await;
        disk
    }

    async fn open(&self) -> Store {
        Store::open(&self.file, self.clock.clone()).await.unwrap()
    }

    async fn refusal(&self) -> String {
        format!("{:#}", Store::open(&self.file, self.clock.clone()).await.err().unwrap())
    }

    fn contents(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let paths = fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
        files.sort();
        files
    }
}

#[tokio::test]
async fn a_clean_restart_forgets_nothing() {
    let disk = Disk::used().await;
    let store = disk.open().await;
    assert_eq!(count::<PROOF>(&store, "a").await, Some(1));
    assert_eq!(bump::<HOLD>(&store, "a").await, 2);
    assert_eq!(store.forgotten_at("a"), Time(0));
}

#[tokio::test]
async fn a_crash_keeps_durable_changes_and_counts_as_forgetting_everything() {
    let disk = Disk::used().await;
    let store = disk.open().await;
    bump::<HOLD>(&store, "b").await;
    store.remove::<Hold>("a").await.unwrap();
    let crashed_at = disk.clock.now();
    drop(store);

    let store = disk.open().await;
    assert_eq!(count::<HOLD>(&store, "a").await, None);
    assert_eq!(count::<HOLD>(&store, "b").await, Some(1));
    assert!(store.forgotten_at("never seen") > crashed_at);
    store.close().await;
    assert!(disk.open().await.forgotten_at("never seen") > crashed_at);
}

#[tokio::test(start_paused = true)]
async fn other_records_reach_the_disk_without_a_close() {
    let disk = Disk::new();
    let store = disk.open().await;
    bump::<PROOF>(&store, "a").await;
    tokio::time::sleep(Duration::from_secs(15)).await;
    drop(store);
    assert_eq!(count::<PROOF>(&disk.open().await, "a").await, Some(1));
}

#[tokio::test]
async fn a_deleted_or_rolled_back_file_counts_as_forgetting() {
    let disk = Disk::used().await;
    let backup = fs::read(&disk.file).unwrap();
    let store = disk.open().await;
    bump::<PROOF>(&store, "a").await;
    store.close().await;
    fs::write(&disk.file, backup).unwrap();
    assert!(disk.open().await.forgotten_at("a") > Time(0));

    let disk = Disk::used().await;
    fs::remove_file(&disk.file).unwrap();
    assert!(disk.open().await.forgotten_at("a") > Time(0));
}

#[tokio::test]
async fn a_clock_that_went_back_drops_proofs_and_keeps_holds() {
    let mut disk = Disk::used().await;
    let yesterday = disk.clock.now() - Duration::from_secs(86_400);
    disk.clock = Clock::starting_at(yesterday);
    let store = disk.open().await;
    assert!(!store.contains::<Proof>("a"));
    assert!(store.contains::<Hold>("a"));
    assert!((yesterday..disk.clock.now()).contains(&store.forgotten_at("a")));
    store.close().await;
    assert!(!disk.open().await.contains::<Proof>("a"));
}

#[tokio::test]
async fn a_newer_format_is_refused_untouched() {
    let disk = Disk::used().await;
    rusqlite::Connection::open(&disk.file).unwrap().pragma_update(None, "user_version", 2).unwrap();
    let before = disk.contents();
    assert!(disk.refusal().await.contains("it has format 2"));
    assert!(disk.contents() == before);
}

#[tokio::test]
async fn a_second_process_is_told_that_the_store_is_in_use() {
    let disk = Disk::used().await;
    let _first = disk.open().await;
    assert!(disk.refusal().await.contains("another noopgate is using it"));
}

#[tokio::test]
async fn each_damaged_file_is_set_aside_as_it_was() {
    let disk = Disk::used().await;
    let sound = fs::read(&disk.file).unwrap();
    let mut scrambled = sound.clone();
    scrambled[4096..].fill(0xA5);
    let damaged = [b"not a database at all".to_vec(), sound[..5000].to_vec(), scrambled];
    let mut asides = Vec::new();
    for bytes in &damaged {
        fs::write(&disk.file, bytes).unwrap();
        let store = disk.open().await;
        asides.push(store.health().set_aside.unwrap());
        assert!(store.forgotten_at("a") > Time(0));
        assert_eq!(bump::<HOLD>(&store, "a").await, 1);
        store.close().await;
    }
    assert!(asides.iter().map(|path| fs::read(path).unwrap()).eq(damaged));
}

#[tokio::test]
async fn a_changed_byte_is_noticed_and_sound_holds_are_rescued() {
    let disk = Disk::used().await;
    let mut bytes = fs::read(&disk.file).unwrap();
    let at = memchr::memmem::find(&bytes, b"needle").unwrap();
    bytes[at] = b'N';
    fs::write(&disk.file, bytes).unwrap();
    assert!(disk.open().await.health().set_aside.is_some());

    let store = disk.open().await;
    assert!(!store.contains::<Proof>("a"));
    assert_eq!(count::<HOLD>(&store, "a").await, Some(1));
}

#[tokio::test]
async fn damage_that_only_a_write_meets_is_mended_at_the_next_start() {
    const INDEX_PAGE: std::ops::Range<usize> = 2 * 4096..3 * 4096;
    let disk = Disk::used().await;
    let mut bytes = fs::read(&disk.file).unwrap();
    bytes[INDEX_PAGE].fill(0xA5);
    fs::write(&disk.file, bytes).unwrap();
    let store = disk.open().await;
    assert_eq!(bump::<HOLD>(&store, "a").await, 2);
    assert!(!store.health().available);
    store.close().await;

    let store = disk.open().await;
    assert!(store.health().set_aside.is_some() && store.contains::<Hold>("a"));
    bump::<HOLD>(&store, "a").await;
    assert!(store.health().available);
}

#[tokio::test]
async fn a_record_that_no_longer_decodes_is_forgotten() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Reshaped(bool);

    impl Record for Reshaped {
        const TABLE: &'static str = Proof::TABLE;
        const DURABLE: bool = false;

        fn weight(&self) -> usize {
            1
        }

        fn expires_at(&self) -> Option<Time> {
            None
        }
    }

    let disk = Disk::used().await;
    let store = disk.open().await;
    assert!(store.list::<Reshaped>("").await.unwrap().is_empty());
    assert!(store.forgotten_at("a") > Time(0));
    assert_eq!(store.forgotten_at("b"), Time(0));
}

#[tokio::test]
async fn only_the_owner_can_read_the_files() {
    let disk = Disk::new();
    let store = disk.open().await;
    bump::<HOLD>(&store, "a").await;
    let mode = |(path, _): (PathBuf, _)| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let while_open: Vec<_> = disk.contents().into_iter().map(mode).collect();
    store.close().await;
    let once_closed: Vec<_> = disk.contents().into_iter().map(mode).collect();
    assert_eq!([while_open, once_closed], [[0o600; 2]; 2]);
}

#[tokio::test]
async fn a_read_only_copy_sees_an_open_store_and_changes_nothing() {
    let disk = Disk::used().await;
    let store = disk.open().await;
    bump::<HOLD>(&store, "a").await;
    let before = disk.contents();
    let copy = Store::read_only(disk.folder.path(), clock()).unwrap();
    assert_eq!(bump::<HOLD>(&copy, "a").await, 3);
    assert!(disk.contents() == before);
    assert!(Store::read_only(Disk::new().folder.path(), clock()).is_err());
}

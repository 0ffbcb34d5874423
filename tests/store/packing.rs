//! Records that are not in use are packed before any is evicted.

use noopgate::model::Time;
use noopgate::store::{Record, Store};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::records::*;

/// Four times as much as the cap, unpacked.
const RESOURCES: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Resource {
    settings: Vec<String>,
    spare: String,
}

impl Record for Resource {
    const TABLE: &'static str = "resources";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        2048 + self.spare.len()
    }

    fn expires_at(&self) -> Option<Time> {
        None
    }

    fn shed(&mut self) -> bool {
        !std::mem::take(&mut self.spare).is_empty()
    }
}

fn settings(number: usize) -> Vec<String> {
    (0..30).map(|n| format!("setting {n} is {}", if n == 7 { number } else { n })).collect()
}

async fn add(store: &Store, number: usize) {
    let resource = Resource { settings: settings(number), spare: "spare".into() };
    store.update(&number.to_string(), |kept| *kept = resource.clone()).await.unwrap();
}

async fn find(store: &Store, number: usize) -> Resource {
    store.get(&number.to_string(), |kept| kept.cloned()).await.unwrap().expect("it is kept")
}

#[tokio::test]
async fn packed_records_read_list_and_restart_as_they_were_within_the_cap() {
    let folder = TempDir::new().unwrap();
    let mut store = small_store(&folder).await;
    for number in 0..RESOURCES {
        add(&store, number).await;
    }
    for _ in ["before a restart", "after it"] {
        assert_eq!(store.list::<Resource>("").await.unwrap().len(), RESOURCES);
        for number in 0..RESOURCES {
            assert_eq!(find(&store, number).await.settings, settings(number));
            assert!(store.health().bytes <= MIB);
        }
        assert_eq!((store.health().evictions, store.forgotten_at("0")), (0, Time(0)));
        store.close().await;
        store = small_store(&folder).await;
    }
}

#[tokio::test]
async fn only_a_record_that_rests_sheds_anything() {
    let folder = TempDir::new().unwrap();
    let store = small_store(&folder).await;
    for number in (1..RESOURCES / 2).chain([0]).chain(RESOURCES / 2..RESOURCES) {
        add(&store, number).await;
        if number >= RESOURCES / 2 {
            assert_eq!(find(&store, 0).await.spare, "spare");
        }
    }
    assert_eq!(find(&store, 1).await.spare, "");
}

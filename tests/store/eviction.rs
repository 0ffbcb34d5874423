//! The memory cap and expiry.

use std::time::Duration;

use noopgate::model::Time;
use noopgate::store::Store;
use tempfile::TempDir;

use crate::records::*;

#[tokio::test]
async fn every_evicted_id_is_marked_and_few_others_are() {
    let folder = TempDir::new().unwrap();
    let store = small_store(&folder).await;
    let ids: Vec<_> = (0..20_000).map(|n| format!("pool/{n}")).collect();
    for id in &ids {
        fill(&store, id).await;
        assert!(store.health().bytes <= MIB);
    }
    let evicted: Vec<_> = ids.iter().filter(|id| !store.contains::<Proof>(id)).collect();
    assert_eq!(evicted.len() as u64, store.health().evictions);
    assert!(evicted.len() > 19_000);
    assert!(evicted.iter().all(|id| store.forgotten_at(id) > Time(0)));
    let mistaken = (0..10_000).filter(|n| store.forgotten_at(&format!("other/{n}")) > Time(0));
    assert!(mistaken.count() < 50);
}

#[tokio::test]
async fn a_record_in_use_and_a_durable_one_outlast_a_flood() {
    let folder = TempDir::new().unwrap();
    let store = small_store(&folder).await;
    bump::<HOLD>(&store, "held").await;
    for n in 0..10_000 {
        fill(&store, &format!("pool/{n}")).await;
        assert_eq!(bump::<PROOF>(&store, "looping").await, n + 1);
    }
    assert_eq!(count::<HOLD>(&store, "held").await, Some(1));
}

#[tokio::test]
async fn an_eviction_is_still_known_after_a_clean_restart() {
    let folder = TempDir::new().unwrap();
    let store = small_store(&folder).await;
    for n in 0..2000 {
        fill(&store, &format!("pool/{n}")).await;
    }
    let evicted = (0..2000).map(|n| format!("pool/{n}")).find(|id| !store.contains::<Proof>(id));
    let evicted = evicted.unwrap();
    let forgotten_at = store.forgotten_at(&evicted);
    store.close().await;

    let store = small_store(&folder).await;
    assert!(!store.contains::<Proof>(&evicted));
    assert!(store.forgotten_at(&evicted) >= forgotten_at);
}

#[tokio::test(start_paused = true)]
async fn expired_records_give_their_memory_back() {
    let clock = clock();
    let store = Store::in_memory(clock.clone());
    for n in 0..5000 {
        let until = Some(clock.now() + Duration::from_secs(100));
        store.update(&n.to_string(), |proof: &mut Proof| proof.until = until).await.unwrap();
        tokio::time::advance(Duration::from_secs(1)).await;
    }
    let health = store.health();
    assert!(health.records < 300, "{health:?}");
    assert_eq!((health.evictions, store.forgotten_at("0")), (0, Time(0)));
}

//! What every backend promises.

use std::time::Duration;

use noopgate::model::Time;
use noopgate::store::Store;

use crate::records::*;
use crate::valkey::Valkey;

macro_rules! on_each_store {
    ($($claim:ident),* $(,)?) => {$(
        mod $claim {
            use super::*;

            #[tokio::test(flavor = "multi_thread")]
            async fn in_memory() {
                $claim(Store::in_memory(clock())).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn journalled() {
                let folder = tempfile::tempdir().unwrap();
                $claim(Store::connect(flags(&[]), folder.path(), clock()).await.unwrap()).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs Valkey: cargo xtask lab"]
            async fn shared() {
                let valkey = Valkey::start();
                $claim(valkey.replica().await).await;
            }
        }
    )*};
}

on_each_store!(
    an_update_starts_from_the_default,
    tables_do_not_share_ids,
    concurrent_updates_are_all_applied,
    a_removed_record_is_absent_and_starts_afresh,
    a_list_has_the_ids_with_its_prefix_in_order,
    an_expired_record_is_absent_and_not_forgotten,
    eviction_is_remembered_and_spares_durable_records,
);

async fn an_update_starts_from_the_default(store: Store) {
    assert!(!store.contains::<Proof>("a"));
    assert_eq!(count::<PROOF>(&store, "a").await, None);
    assert_eq!(bump::<PROOF>(&store, "a").await, 1);
    assert_eq!(bump::<PROOF>(&store, "a").await, 2);
    assert!(store.contains::<Proof>("a"));
    assert_eq!(count::<PROOF>(&store, "a").await, Some(2));
    assert_eq!(store.forgotten_at("a"), Time(0));
}

async fn tables_do_not_share_ids(store: Store) {
    bump::<HOLD>(&store, "a").await;
    assert!(!store.contains::<Proof>("a"));
    assert_eq!(bump::<PROOF>(&store, "a").await, 1);
}

async fn concurrent_updates_are_all_applied(store: Store) {
    let writer = |store: Store| async move {
        for _ in 0..25 {
            bump::<PROOF>(&store, "a").await;
        }
        bump::<HOLD>(&store, "a").await;
    };
    (0..8).map(|_| writer(store.clone())).collect::<tokio::task::JoinSet<_>>().join_all().await;
    assert_eq!(count::<PROOF>(&store, "a").await, Some(200));
    assert_eq!(count::<HOLD>(&store, "a").await, Some(8));
}

async fn a_removed_record_is_absent_and_starts_afresh(store: Store) {
    bump::<HOLD>(&store, "a").await;
    store.remove::<Hold>("a").await.unwrap();
    store.remove::<Hold>("never made").await.unwrap();
    assert!(!store.contains::<Hold>("a"));
    assert!(store.list::<Hold>("").await.unwrap().is_empty());
    assert_eq!(bump::<HOLD>(&store, "a").await, 1);
}

async fn a_list_has_the_ids_with_its_prefix_in_order(store: Store) {
    for id in ["gcp/b", "aws/a", "gcp/a:*[é] \0"] {
        bump::<PROOF>(&store, id).await;
    }
    let listed = store.list::<Proof>("gcp/").await.unwrap();
    assert_eq!(listed.iter().map(|(id, _)| id).collect::<Vec<_>>(), ["gcp/a:*[é] \0", "gcp/b"]);
}

async fn an_expired_record_is_absent_and_not_forgotten(store: Store) {
    bump::<PROOF>(&store, "a").await;
    let past = clock().now() - Duration::from_secs(1);
    store.update("a", |proof: &mut Proof| proof.until = Some(past)).await.unwrap();
    assert!(!store.contains::<Proof>("a"));
    assert_eq!(count::<PROOF>(&store, "a").await, None);
    assert_eq!(bump::<PROOF>(&store, "a").await, 1);
    assert_eq!(store.forgotten_at("a"), Time(0));
}

async fn eviction_is_remembered_and_spares_durable_records(store: Store) {
    bump::<PROOF>(&store, "a").await;
    bump::<HOLD>(&store, "a").await;
    store.evict_all();
    assert!(!store.contains::<Proof>("a"));
    assert!(store.forgotten_at("a") > Time(0));
    assert_eq!(count::<HOLD>(&store, "a").await, Some(1));
}

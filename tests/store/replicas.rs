//! Several replicas on one real Valkey.

use std::time::Duration;

use noopgate::model::{Clock, Key, Time};
use noopgate::store::{Store, StoreError};
use tempfile::TempDir;

use crate::records::*;
use crate::valkey::{Valkey, eventually};

/// In doubt, `forgotten_at` is the present, which is never the same twice.
fn is_in_doubt(store: &Store) -> bool {
    store.forgotten_at("any") != store.forgotten_at("any")
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn racing_replicas_lose_no_update() {
    let valkey = Valkey::start();
    let replicas = [valkey.replica().await, valkey.replica().await, valkey.replica().await];
    let writers = replicas.iter().cycle().take(12).cloned().map(|store| async move {
        for _ in 0..50 {
            bump::<PROOF>(&store, "a").await;
        }
    });
    writers.collect::<tokio::task::JoinSet<_>>().join_all().await;
    for store in &replicas {
        assert_eq!(count::<PROOF>(store, "a").await, Some(600));
        assert_eq!(store.forgotten_at("a"), Time(0));
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn every_replica_knows_what_is_watched_and_a_clean_exit_loses_nothing() {
    let valkey = Valkey::start();
    let (first, second) = (valkey.replica().await, valkey.replica().await);
    for n in 0..1200 {
        bump::<PROOF>(&first, &n.to_string()).await;
    }
    first.remove::<Proof>("7").await.unwrap();
    first.close().await;
    assert_eq!(count::<PROOF>(&second, "7").await, None);

    let late = valkey.replica().await;
    for store in [&second, &late] {
        assert!((0..1200).all(|n| store.contains::<Proof>(&n.to_string()) == (n != 7)));
        assert_eq!(store.forgotten_at("7"), Time(0));
    }
    assert_eq!(valkey.ask::<u32>(&["ZCARD", "noopgate:leases"]), 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn what_one_replica_has_missed_is_forgotten_by_all() {
    let valkey = Valkey::start();
    let (first, second) = (valkey.replica().await, valkey.replica().await);
    first.forget_now();
    assert!(first.forgotten_at("a") > Time(0));
    eventually("the other hears of it", || second.forgotten_at("a") > Time(0)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn replicas_read_the_notes_of_the_live_others() {
    let valkey = Valkey::start();
    let (first, second) = (valkey.replica().await, valkey.replica().await);
    first.publish("demand", &1);
    second.publish("demand", &2);
    eventually("the note arrives", || first.peer_notes::<u32>("demand") == [2]).await;
    second.close().await;
    eventually("the note goes", || first.peer_notes::<u32>("demand").is_empty()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn the_others_are_in_doubt_before_a_cut_off_replica_gives_up_on_an_update() {
    let valkey = Valkey::start();
    let (wire, clock) = (valkey.wire("wire"), clock());
    let sound = valkey.connect("valkey", &[], clock.clone()).await.unwrap();
    let cut_off = valkey.connect("wire", &[], clock.clone()).await.unwrap();
    wire.abort();
    wire.await.unwrap_err();
    assert!(cut_off.update("a", |_: &mut Proof| ()).await.is_err());
    assert!(is_in_doubt(&sound) && is_in_doubt(&cut_off));

    let mended_at = clock.now();
    let _wire = valkey.wire("wire");
    eventually("both trust again", || !is_in_doubt(&sound) && !is_in_doubt(&cut_off)).await;
    assert!(sound.forgotten_at("a") > mended_at && cut_off.forgotten_at("a") > mended_at);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_crashed_replica_keeps_the_others_in_doubt_until_it_is_given_up() {
    let valkey = Valkey::start();
    let crashing = valkey.replica().await;
    let [id]: [String; 1] = valkey.ask(&["ZRANGE", "noopgate:leases", "0", "-1"]);
    let survivor = valkey.replica().await;
    drop(crashing);
    eventually("the lease ends", || is_in_doubt(&survivor)).await;

    valkey.ask::<()>(&["ZINCRBY", "noopgate:leases", "-300000", &id]);
    eventually("it is given up", || !is_in_doubt(&survivor)).await;
    assert!(survivor.forgotten_at("a") > Time(0));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_replica_that_restarts_after_a_crash_ends_the_doubt() {
    let (valkey, state_dir) = (Valkey::start(), TempDir::new().unwrap());
    let survivor = valkey.replica().await;
    drop(valkey.replica_in(&state_dir).await);
    let _restarted = valkey.replica_in(&state_dir).await;
    let has_moved_on = || !is_in_doubt(&survivor) && survivor.forgotten_at("a") > Time(0);
    eventually("the crash is over and remembered", has_moved_on).await;
    assert_eq!(valkey.ask::<u32>(&["ZCARD", "noopgate:leases"]), 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn holds_outlive_a_valkey_that_loses_everything() {
    let mut valkey = Valkey::start();
    let (first, second) = (valkey.replica().await, valkey.replica().await);
    bump::<HOLD>(&first, "before").await;
    assert_eq!(count::<HOLD>(&second, "before").await, Some(1));
    valkey.kill();

    assert!(second.get("a", |_: Option<&Proof>| ()).await.is_err());
    assert_eq!(count::<HOLD>(&second, "before").await, Some(1));
    assert_eq!(bump::<HOLD>(&second, "during").await, 1);
    assert!(!second.health().available);

    valkey.restart();
    let late = valkey.replica().await;
    for store in [&first, &late] {
        let has_both = || store.contains::<Hold>("before") && store.contains::<Hold>("during");
        eventually("the holds are back", has_both).await;
        eventually("the loss is known", || store.forgotten_at("a") > Time(0)).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_replica_that_was_cut_off_undoes_nothing_of_the_others() {
    let valkey = Valkey::start();
    let wire = valkey.wire("wire");
    let (sound, cut_off) = (valkey.replica().await, valkey.connect("wire", &[], clock()).await);
    let cut_off = cut_off.unwrap();
    bump::<HOLD>(&cut_off, "changed").await;
    bump::<HOLD>(&cut_off, "removed").await;
    wire.abort();
    wire.await.unwrap_err();
    sound.update("changed", |hold: &mut Hold| hold.count = 10).await.unwrap();
    sound.remove::<Hold>("removed").await.unwrap();
    assert_eq!(bump::<HOLD>(&cut_off, "changed").await, 2);
    bump::<HOLD>(&cut_off, "new").await;

    let _wire = valkey.wire("wire");
    eventually("its new hold is shared", || sound.contains::<Hold>("new")).await;
    for store in [&sound, &cut_off] {
        assert_eq!(count::<HOLD>(store, "changed").await, Some(10));
        assert_eq!(count::<HOLD>(store, "removed").await, None);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_flush_counts_as_forgetting_and_holds_are_put_back() {
    let valkey = Valkey::start();
    let store = valkey.replica().await;
    bump::<HOLD>(&store, "a").await;
    valkey.ask::<()>(&["FLUSHALL"]);
    eventually("the hold is back", || valkey.ask(&["EXISTS", "noopgate:record:holds:a"])).await;
    assert!(store.forgotten_at("a") > Time(0));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn what_one_replica_evicts_is_forgotten_by_all() {
    let valkey = Valkey::start();
    let small = valkey.connect("valkey", &["--store-memory", "1"], clock()).await.unwrap();
    let large = valkey.replica().await;
    let ids: Vec<_> = (0..2000).map(|n| format!("pool/{n}")).collect();
    for id in &ids {
        fill(&large, id).await;
    }
    let agree = |id: &String| small.contains::<Proof>(id) == large.contains::<Proof>(id);
    eventually("they agree", || ids.iter().all(agree)).await;
    assert!(ids.iter().all(|id| large.contains::<Proof>(id) || large.forgotten_at(id) > Time(0)));
    assert!(valkey.ask::<u32>(&["DBSIZE"]) < 1000);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn replicas_whose_clocks_differ_stay_in_doubt() {
    let valkey = Valkey::start();
    let right = valkey.replica().await;
    let fast = Clock::starting_at(clock().now() + Duration::from_secs(30));
    let wrong = valkey.connect("valkey", &[], fast).await.unwrap();
    eventually("both doubt", || is_in_doubt(&right) && is_in_doubt(&wrong)).await;
    wrong.close().await;
    eventually("the other trusts again", || !is_in_doubt(&right)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn replicas_whose_keys_differ_stay_in_doubt() {
    let valkey = Valkey::start();
    let (first, second) = (valkey.replica().await, valkey.replica().await);
    first.announce_key(&Key::derive(b"one"));
    second.announce_key(&Key::derive(b"another"));
    eventually("both doubt", || is_in_doubt(&first) && is_in_doubt(&second)).await;
    second.announce_key(&Key::derive(b"one"));
    eventually("both trust", || !is_in_doubt(&first) && !is_in_doubt(&second)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_replica_starts_without_valkey_and_joins_when_it_can() {
    let valkey = Valkey::start();
    bump::<HOLD>(&valkey.replica().await, "a").await;
    let early = valkey.connect("wire", &[], clock()).await.unwrap();
    assert!(is_in_doubt(&early) && early.health().in_doubt && !early.health().available);
    let _wire = valkey.wire("wire");
    eventually("it has the hold", || early.contains::<Hold>("a")).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_newer_format_is_refused_untouched() {
    let valkey = Valkey::start();
    valkey.ask::<()>(&["HSET", "noopgate:meta", "format", "2"]);
    let refusal = valkey.connect("valkey", &[], clock()).await.err().unwrap();
    assert!(refusal.to_string().contains("it has format 2"), "{refusal}");
    assert_eq!(valkey.ask::<u32>(&["DBSIZE"]), 1);
}

#[tokio::test]
async fn a_bad_url_is_refused_without_showing_its_password() {
    let settings = flags(&["--store", "redis://:hunter2/x@valkey:6379"]);
    let refusal = Store::connect(settings, "unused".as_ref(), clock()).await.err().unwrap();
    let message = format!("{refusal:#}");
    assert!(message.contains("percent-encode") && !message.contains("hunter2"), "{message}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_record_of_any_size_reaches_the_others_and_breaks_no_link() {
    let valkey = Valkey::start();
    let (first, second) = (valkey.replica().await, valkey.replica().await);
    for bytes in [1 << 10, 17 << 10, 1 << 20] {
        first.update("a", |proof: &mut Proof| proof.padding = "x".repeat(bytes)).await.unwrap();
        let length = second.get("a", |proof: Option<&Proof>| proof.unwrap().padding.len());
        assert_eq!(length.await.unwrap(), bytes);
    }
    assert!(!is_in_doubt(&first) && first.forgotten_at("a") == Time(0));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_full_valkey_ends_the_trust_at_once_and_still_shares_holds() {
    let valkey = Valkey::start();
    let (first, second) = (valkey.replica().await, valkey.replica().await);
    valkey.ask::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    // An update that had waited for its lease to end would say that the store is out of reach.
    let refused = first.update("a", |_: &mut Proof| ()).await;
    assert!(matches!(refused, Err(StoreError::Full)), "{refused:?}");
    assert!(second.catch_up().await && is_in_doubt(&second) && !first.health().available);
    bump::<HOLD>(&first, "held").await;
    assert_eq!(count::<HOLD>(&second, "held").await, Some(1));

    valkey.ask::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    eventually("both trust again", || !is_in_doubt(&first) && !is_in_doubt(&second)).await;
    assert!(second.forgotten_at("a") > Time(0));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_removal_outlasts_a_snapshot_from_before_it() {
    let mut valkey = Valkey::start();
    let store = valkey.replica().await;
    bump::<HOLD>(&store, "lifted").await;
    valkey.ask::<()>(&["SAVE"]);
    store.remove::<Hold>("lifted").await.unwrap();
    for n in 0..20 {
        bump::<PROOF>(&store, &n.to_string()).await;
    }
    valkey.kill();
    eventually("the loss is noticed", || !store.health().available).await;
    valkey.restart();
    eventually("it is back", || !is_in_doubt(&store)).await;
    assert_eq!(count::<HOLD>(&valkey.replica().await, "lifted").await, None);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn cluster_mode_and_a_sentinel_are_plainly_not_supported() {
    for (arguments, expected) in [
        (
            &["--cluster-enabled", "yes", "--bind", "127.0.0.1"][..],
            "cluster mode are not supported",
        ),
        (&["--sentinel"], "a Sentinel is not supported"),
    ] {
        let valkey = Valkey::start_with(arguments);
        for database in ["", "?db=1"] {
            let settings = flags(&["--store", &(valkey.url("valkey") + database)]);
            let refusal = Store::connect(settings, "unused".as_ref(), clock()).await.err().unwrap();
            assert!(refusal.to_string().contains(expected), "{refusal}");
        }
    }
}

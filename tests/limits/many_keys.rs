//! The bounds on budget keys and waiting calls.

use std::sync::Arc;

use tokio::task::JoinSet;

use crate::one_key_each::{POLICY, is_admitted};
use crate::support::{Rig, wait};

fn gauge(rig: &Rig, name: &str) -> usize {
    let page = rig.gate.services.reporter.metrics().encode();
    page.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn keys_and_waiting_calls_stay_in_bounds_and_idle_keys_are_swept() {
    let rig = Arc::new(Rig::new(POLICY).await);
    for number in 0..100_000 {
        assert!(is_admitted(rig.clone(), number).await);
    }

    // The worst case: each waits in a queue of its own.
    let waiting: JoinSet<_> = (0..10_000).map(|number| is_admitted(rig.clone(), number)).collect();
    wait(1).await;
    assert_eq!(gauge(&rig, "noopgate_queued_calls"), 10_000);
    assert!(gauge(&rig, "noopgate_budget_keys") > 100_000);
    assert!(!is_admitted(rig.clone(), 10_000).await, "the queue is full");
    assert!(waiting.join_all().await.into_iter().all(|admitted| admitted));

    for number in 100_000..200_100 {
        is_admitted(rig.clone(), number).await;
    }
    assert!(gauge(&rig, "noopgate_budget_keys") <= 200_010);

    wait(70).await;
    rig.gate.budgets.sweep();
    assert_eq!(gauge(&rig, "noopgate_budget_keys"), 0);
}

//! The budgets' memory. It is measured for the whole process, so this test has one to itself.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

use std::sync::Arc;

use noopgate::context::Context;
use noopgate::model::{Call, Client, Controller, Digest, Kind};
use support::{Rig, wait};
use tokio::task::JoinSet;

const BOUND_MIB: f64 = 64.0;

fn resident_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

fn gauge(rig: &Rig, name: &str) -> usize {
    let page = rig.gate.services.reporter.metrics().encode();
    page.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
}

async fn is_admitted(rig: Arc<Rig>, number: usize) -> bool {
    let call = Call {
        client: Client { name: format!("client-{}", number % 2000).into(), signed_in: false },
        credential: Digest::ABSENT,
        controller: Controller::Unknown,
        provider: "aws".into(),
        account: "111122223333".into(),
        region: "eu-west-1".into(),
        service: "sqs".into(),
        operation: "GetQueueAttributes".into(),
        kind: Kind::Read,
        resource: Some(format!("aws/sqs/111122223333/eu-west-1/queue-{number}").as_str().into()),
    };
    let (services, policy) = (&rig.gate.services, &*rig.gate.policy());
    let (mode, loops) = policy.for_call(&call);
    let cx = Context { services, call: &call, policy, mode, loops, trace: None };
    rig.gate.budgets.admit(&cx).await.is_ok()
}

#[tokio::test(start_paused = true)]
async fn keys_and_waiting_calls_stay_in_bounds_and_idle_keys_are_swept() {
    let rig = Arc::new(Rig::new("limits: [{ per: [resource], rate: 1/4s }]").await);
    let before = resident_mib();
    for number in 0..100_000 {
        assert!(is_admitted(rig.clone(), number).await);
    }
    let with_keys = resident_mib() - before;

    // The worst case: each waits in a queue of its own.
    let waiting: JoinSet<_> = (0..10_000).map(|number| is_admitted(rig.clone(), number)).collect();
    wait(1).await;
    assert_eq!(gauge(&rig, "noopgate_queued_calls"), 10_000);
    assert!(gauge(&rig, "noopgate_budget_keys") > 100_000);
    let with_calls = resident_mib() - before;
    println!("100,000 keys: {with_keys:.1} MiB; with 10,000 waiting calls: {with_calls:.1} MiB");
    assert!(with_calls < BOUND_MIB);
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

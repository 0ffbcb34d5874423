//! An operator's throttle on one client. The command and a restart are tested in the lab.

use std::time::Duration;

use noopgate::budgets::Throttle;
use noopgate::model::IncidentKind;

use crate::support::wait;
use crate::world::{Caller, gate, generous, read_disk};

#[tokio::test(start_paused = true)]
async fn a_throttle_slows_one_client_until_it_ends() {
    let (rig, cloud) = (gate("").await, generous());
    let until = rig.gate.services.clock.now() + Duration::from_mins(1);
    rig.gate.services.store.update("noisy", |it: &mut Throttle| it.until = until).await.unwrap();

    let noisy = Caller { name: "noisy", per_second: 10.0, request: read_disk };
    let other = Caller { name: "other", ..noisy };
    let (slowed, free) = tokio::join!(noisy.run(&rig, &cloud, 10), other.run(&rig, &cloud, 10));
    assert_eq!((slowed.succeeded, free.slowest), (15, Duration::ZERO));
    let summary = rig.finding(IncidentKind::Storm).cause.summary;
    assert!(summary.contains("the 1/s that `noopgate throttle` set"), "{summary}");

    wait(46).await;
    assert_eq!(noisy.run(&rig, &cloud, 5).await.slowest, Duration::ZERO);
}

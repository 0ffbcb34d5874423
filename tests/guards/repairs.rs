//! `stalled_repair`, from what cloud reads show.

use noopgate::model::IncidentKind::StalledRepair;
use tokio_util::sync::CancellationToken;

use crate::clouds::{ALL_MACHINES, Machine, node};
use crate::support::{Rig, wait};

#[tokio::test(start_paused = true)]
async fn a_node_that_stays_off_is_flagged_until_it_runs_or_is_gone() {
    let off = |number| Machine { off: true, ..node(number) };
    for cloud in ALL_MACHINES {
        let rig = Rig::new("").await;
        let gate = rig.gate.clone();
        let timer = tokio::spawn(async move { gate.run(CancellationToken::new()).await });
        let stalled = || rig.findings(StalledRepair).len();

        cloud.list(&rig, [off(1), off(2), off(3), off(4)]).await;
        wait(598).await;
        cloud.list(&rig, [off(1), off(2), off(3), node(4)]).await;
        assert_eq!(stalled(), 0);
        wait(4).await;
        assert_eq!(stalled(), 3, "{cloud:?}");

        cloud.delete(&rig, off(1)).await;
        assert_eq!(stalled(), 2);
        cloud.list(&rig, [node(2), off(3)]).await;
        assert!(rig.finding(StalledRepair).cause.summary.contains("node-3"));
        cloud.list(&rig, []).await;
        assert_eq!(stalled(), 0, "{cloud:?}");
        timer.abort();
    }
}

#[tokio::test(start_paused = true)]
async fn a_machine_of_no_cluster_is_flagged_only_where_stopping_one_saves_nothing() {
    for (cloud, flagged) in ALL_MACHINES.into_iter().zip([0, 0, 1, 1]) {
        let rig = Rig::new("guards: { stalled_repair: { after: 0s } }").await;
        cloud.list(&rig, [Machine { cluster: None, off: true, ..node(1) }]).await;
        assert_eq!(rig.findings(StalledRepair).len(), flagged, "{cloud:?}");
    }
}

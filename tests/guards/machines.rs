use std::sync::Arc;

use futures_util::future::join_all;
use noopgate::guards::MachineAlias;
use noopgate::guards::rules::Machine as MachineRecord;
use noopgate::model::IncidentKind::{HeldChange, RiskyChange};
use serde_json::json;

use crate::clouds::Machines::{Compute, DigitalOcean, Ec2, Hetzner};
use crate::clouds::Pools::Aks;
use crate::clouds::{ALL_MACHINES, COMPUTE, DROPLETS, Machine, node, query, running, xml};
use crate::support::{Rig, answer, ok, request, wait};
use crate::{PROTECT, assert_forwarded, assert_held};

const SPENT: &str = "running machines may go within 10m";

fn terminate(numbers: &[u32]) -> http::Request<bytes::Bytes> {
    let ids =
        numbers.iter().zip(1..).map(|(number, index)| format!("&InstanceId.{index}=i-{number}"));
    query(
        "ec2",
        &format!("Action=TerminateInstances&Version=2016-11-15{}", ids.collect::<String>()),
    )
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn twenty_racing_deletes_let_exactly_one_through() {
    for cloud in ALL_MACHINES {
        let rig =
            Arc::new(cloud.running("guards: { machine_deletes: { action: hold } }", 20).await);
        let start = Arc::new(tokio::sync::Barrier::new(20));
        let race = (1..=20).map(|number| {
            let (rig, start) = (rig.clone(), start.clone());
            tokio::spawn(async move {
                start.wait().await;
                cloud.delete(&rig, node(number)).await
            })
        });
        let replies: Vec<_> = join_all(race).await.into_iter().map(Result::unwrap).collect();
        let count = |verdict| replies.iter().filter(|reply| reply.verdict() == verdict).count();
        assert_eq!((count("forwarded"), count("held")), (1, 19), "{cloud:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_budget_refills_and_a_repeat_costs_nothing() {
    for cloud in ALL_MACHINES {
        let rig = cloud.running(PROTECT, 3).await;
        assert_forwarded(&cloud.delete(&rig, node(1)).await);
        wait(599).await;
        cloud.list(&rig, (1..=3).map(node)).await;
        assert_forwarded(&cloud.delete(&rig, node(1)).await);
        assert_held(&cloud.delete(&rig, node(2)).await, SPENT);
        wait(2).await;
        assert_forwarded(&cloud.delete(&rig, node(2)).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rejected_delete_gives_its_slot_back_and_an_unanswered_one_does_not() {
    for cloud in ALL_MACHINES {
        let rig = cloud.running(PROTECT, 3).await;
        assert_forwarded(&rig.exchange(cloud.deletion(node(1)), answer(403, "{}")).await);
        assert_forwarded(&rig.exchange(cloud.deletion(node(2)), answer(500, "{}")).await);
        assert_held(&cloud.delete(&rig, node(3)).await, SPENT);
    }
}

#[tokio::test(start_paused = true)]
async fn by_default_a_wave_of_deletes_is_one_flag() {
    for cloud in ALL_MACHINES {
        let rig = cloud.running("", 4).await;
        for number in 1..=4 {
            assert_forwarded(&cloud.delete(&rig, node(number)).await);
        }
        assert!(rig.finding(RiskyChange).cause.summary.contains(SPENT));
    }
}

#[tokio::test(start_paused = true)]
async fn machines_that_are_off_or_elsewhere_neither_count_nor_wait() {
    let off = |number| Machine { off: true, ..node(number) };
    let of = |cluster, number| Machine { cluster, ..node(number) };
    let machines = [off(1), node(2), off(3), of(Some("prod-2"), 4), of(None, 5), of(None, 6)];
    for cloud in ALL_MACHINES {
        let rig = Rig::new(PROTECT).await;
        cloud.list(&rig, machines).await;
        for machine in machines {
            assert_forwarded(&cloud.delete(&rig, machine).await);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_machine_whose_node_is_dead_is_never_held() {
    let rig = Hetzner.running(PROTECT, 4).await;
    Hetzner.delete(&rig, node(1)).await;
    let idle = [
        MachineAlias::Id("hetzner".into(), "2".into()),
        MachineAlias::Name("node-3".into()),
        MachineAlias::Id("digitalocean".into(), "4".into()),
    ];
    rig.gate.guards.set_idle_machines(idle.into());
    assert_forwarded(&Hetzner.delete(&rig, node(2)).await);
    assert_forwarded(&Hetzner.delete(&rig, node(3)).await);
    assert_held(&Hetzner.delete(&rig, node(4)).await, SPENT);
}

#[tokio::test(start_paused = true)]
async fn untagged_machines_that_match_one_pattern_are_one_cluster() {
    let named = |prefix, number| Machine { prefix, cluster: None, ..node(number) };
    let machines = [named("eu-etcd", 1), named("us-etcd", 2), named("eu-worker", 3)];
    for cloud in ALL_MACHINES {
        let rig = Rig::new("protect: ['eu-*', 'us-*']").await;
        cloud.list(&rig, machines).await;
        assert_forwarded(&cloud.delete(&rig, machines[0]).await);
        assert_forwarded(&cloud.delete(&rig, machines[1]).await);
        assert_held(&cloud.delete(&rig, machines[2]).await, SPENT);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unread_machine_is_flagged_and_next_to_a_protected_cluster_held() {
    for cloud in ALL_MACHINES {
        let rig = cloud.running("protect: [another]", 1).await;
        assert_forwarded(&cloud.delete(&rig, node(9)).await);
        assert!(rig.finding(RiskyChange).cause.summary.contains("no read has shown"));

        let rig = cloud.running(PROTECT, 1).await;
        assert_held(&cloud.delete(&rig, node(9)).await, "no read has shown");
        cloud.list(&rig, [node(9)]).await;
        assert_forwarded(&cloud.delete(&rig, node(9)).await);
    }
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_batch_counts_each_of_its_machines() {
    let instances =
        json!({"instances": ["zones/r-a/instances/node-1", "zones/r-a/instances/node-2"]});
    let in_group = format!("POST {COMPUTE}/r-a/instanceGroupManagers/g/deleteInstances");
    for (cloud, batch) in [
        (Ec2, terminate(&[1, 2])),
        (Compute, request(&in_group.replace("zones/r-a", "regions/r"), &instances)),
        (Compute, request(&in_group, instances)),
        (DigitalOcean, request(&format!("DELETE {DROPLETS}?tag_name=node"), "")),
    ] {
        let rig = cloud.running(PROTECT, 2).await;
        assert_held(
            &rig.exchange(batch.clone(), cloud.accepted()).await,
            "fewer machines in one call",
        );
        cloud.list(&rig, [node(1), Machine { off: true, ..node(2) }]).await;
        assert_forwarded(&rig.exchange(batch, cloud.accepted()).await);
    }

    let rig = Rig::new(PROTECT).await;
    Aks.read(&rig, "web", running(3)).await;
    let batch = Aks.request("POST", "/web/deleteMachines", json!({"machineNames": ["a", "b"]}));
    assert_held(&rig.exchange(batch, Aks.accepted()).await, SPENT);
}

#[tokio::test(start_paused = true)]
async fn other_ways_to_delete_a_machine_spend_the_same_budget() {
    let destroy = format!("DELETE {DROPLETS}/2/destroy_with_associated_resources/dangerous");
    let in_group = "Action=TerminateInstanceInAutoScalingGroup&Version=2011-01-01&InstanceId=i-2";
    for (cloud, delete) in
        [(DigitalOcean, request(&destroy, "")), (Ec2, query("autoscaling", in_group))]
    {
        let rig = cloud.running(PROTECT, 2).await;
        cloud.delete(&rig, node(1)).await;
        assert_held(&rig.exchange(delete, cloud.accepted()).await, "running machines");
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_cannot_be_decoded_is_held_next_to_a_protected_cluster() {
    let rig = Ec2.running(PROTECT, 2).await;
    let too_many: Vec<_> = (1..=1001).collect();
    assert_held(&rig.exchange(terminate(&too_many), Ec2.accepted()).await, "no read has shown");
}

#[tokio::test(start_paused = true)]
async fn a_held_batch_takes_nothing_from_its_other_clusters() {
    let rig = Rig::new(PROTECT).await;
    let second = |number| Machine { cluster: Some("prod-2"), ..node(number) };
    Ec2.list(&rig, [node(1), node(2), second(3), second(4)]).await;
    assert_held(&rig.exchange(terminate(&[1, 3, 4]), xml("<R/>")).await, "running machines");
    assert_forwarded(&Ec2.delete(&rig, node(2)).await);
}

#[tokio::test(start_paused = true)]
async fn of_a_machines_tags_only_its_cluster_and_name_are_kept() {
    for cloud in [Ec2, Compute, Hetzner] {
        let rig = cloud.running("", 1).await;
        let kept =
            format!("{:?}", rig.gate.services.store.list::<MachineRecord>("").await.unwrap());
        assert!(kept.contains("prod") && !kept.contains("s3cret"), "{kept}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_machine_whose_tag_is_an_id_is_protected_by_its_name() {
    let tagged =
        |number| Machine { prefix: "prod-pool1", cluster: Some("c-m-x7k2"), ..node(number) };
    for cloud in ALL_MACHINES {
        let rig = Rig::new(PROTECT).await;
        cloud.list(&rig, [1, 2].map(tagged)).await;
        assert_forwarded(&cloud.delete(&rig, tagged(1)).await);
        assert_held(&cloud.delete(&rig, tagged(2)).await, SPENT);
    }
}

#[tokio::test(start_paused = true)]
async fn an_autoscalers_machines_are_known_by_their_group() {
    let group = |cluster: &str, members: &[(u32, &str)]| {
        let member = |(number, health): &(u32, &str)| {
            format!(
                "<member><InstanceId>i-{number}</InstanceId><LifecycleState>InService</LifecycleState>\
                     <HealthStatus>{health}</HealthStatus></member>"
            )
        };
        format!(
            "<member><AutoScalingGroupName>eks-{cluster}</AutoScalingGroupName><Instances>{}</Instances>\
             <Tags><member><Key>eks:cluster-name</Key><Value>{cluster}</Value></member></Tags></member>",
            members.iter().map(member).collect::<String>()
        )
    };
    let groups = group("prod", &[(1, "Healthy"), (2, "Healthy"), (3, "Unhealthy")])
        + &group("dev", &[(4, "Healthy"), (5, "Healthy")]);
    let call = |action: &str| query("autoscaling", &format!("Action={action}&Version=2011-01-01"));
    let shown = format!(
        "<DescribeAutoScalingGroupsResponse><DescribeAutoScalingGroupsResult><AutoScalingGroups>{groups}\
         </AutoScalingGroups></DescribeAutoScalingGroupsResult></DescribeAutoScalingGroupsResponse>"
    );
    let rig = Rig::new(PROTECT).await;
    rig.exchange(call("DescribeAutoScalingGroups"), xml(&shown)).await;
    let mut verdicts = Vec::new();
    for number in 1..=6 {
        let terminate = call(&format!("TerminateInstanceInAutoScalingGroup&InstanceId=i-{number}"));
        verdicts.push(rig.exchange(terminate, xml("<R/>")).await.verdict().to_owned());
    }
    assert_eq!(verdicts, ["forwarded", "held", "forwarded", "forwarded", "forwarded", "held"]);
}

#[tokio::test(start_paused = true)]
async fn a_rollout_that_replaces_each_machine_is_never_held() {
    let rig = DigitalOcean.running(PROTECT, 5).await;
    let show = async |id: u32, status: &str, created: Option<String>| {
        let droplet =
            json!({"id": id, "status": status, "created_at": created, "tags": ["cluster:prod"]});
        rig.exchange(request(&format!("GET {DROPLETS}/{id}"), ""), ok(json!({"droplet": droplet})))
            .await;
    };
    assert_forwarded(&DigitalOcean.delete(&rig, node(1)).await);
    show(11, "new", None).await;
    assert_held(&DigitalOcean.delete(&rig, node(2)).await, SPENT);
    show(11, "active", None).await;
    assert_forwarded(&DigitalOcean.delete(&rig, node(2)).await);

    wait(60).await;
    show(12, "active", Some(rig.gate.services.clock.now().timestamp().to_string())).await;
    assert_forwarded(&DigitalOcean.delete(&rig, node(3)).await);

    // A machine that is only read for the first time, or again, replaces nothing.
    show(13, "active", Some("2026-01-01T00:00:00Z".into())).await;
    show(11, "active", None).await;
    assert_held(&DigitalOcean.delete(&rig, node(4)).await, SPENT);
}

#[tokio::test(start_paused = true)]
async fn a_held_batch_names_all_its_members() {
    let (rig, all) = (Ec2.running(PROTECT, 40).await, Vec::from_iter(1..=40));
    assert_held(&rig.exchange(terminate(&all), Ec2.accepted()).await, SPENT);
    let evidence = rig.finding(HeldChange).evidence;
    let is_named = |n| evidence.iter().any(|it| it.detail.ends_with(&format!("/i-{n} (node-{n})")));
    assert!(all.iter().all(is_named), "{evidence:#?}");
}

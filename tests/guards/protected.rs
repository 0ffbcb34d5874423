//! `protected_delete`.

use bytes::Bytes;
use http::Request;
use noopgate::catalog::Catalog;
use noopgate::guards::DirectiveKind;
use noopgate::model::IncidentKind::{HeldChange, RiskyChange};
use noopgate::model::{Kind, Role};
use serde_json::json;

use crate::clouds::{COMPUTE, query, signed, xml};
use crate::directives::{approve_the_hold, give};
use crate::support::{Rig, ok, request, wait, with_header};
use crate::{PROTECT, assert_forwarded, assert_held};

const HOSTS: &str = "hosts: { intercept: ['*.amazonaws.com', '*.googleapis.com'] }";

pub fn database(name: &str) -> Request<Bytes> {
    query("rds", &format!("Action=DeleteDBInstance&Version=2014-10-31&DBInstanceIdentifier={name}"))
}

/// A delete of each kind, of something with this name.
fn deletes(name: &str) -> Vec<Request<Bytes>> {
    let delete = |url: String| request(&format!("DELETE {url}"), "");
    let aws = |service: &str, target: &str, body| {
        let call = request(&format!("POST https://{service}.eu-west-1.amazonaws.com/"), body);
        let call = with_header(call, "content-type", "application/x-amz-json-1.0");
        signed(service, with_header(call, "x-amz-target", target))
    };
    let google =
        |service: &str, path: &str| delete(format!("https://{service}.googleapis.com/{path}"));
    let azure = |path: String| {
        delete(format!(
            "https://management.azure.com/subscriptions/s/resourceGroups/{path}?api-version=2025-01-01"
        ))
    };
    vec![
        database(name),
        aws("dynamodb", "DynamoDB_20120810.DeleteTable", json!({"TableName": name})),
        aws(
            "sqs",
            "AmazonSQS.DeleteQueue",
            json!({"QueueUrl": format!("https://sqs.eu-west-1.amazonaws.com/1/{name}")}),
        ),
        signed("s3", delete(format!("https://{name}.s3.eu-west-1.amazonaws.com/"))),
        signed("eks", delete(format!("https://eks.eu-west-1.amazonaws.com/clusters/{name}"))),
        google("container", &format!("v1/projects/p/locations/r/clusters/{name}")),
        google("sqladmin", &format!("v1/projects/p/instances/{name}")),
        google("sqladmin", &format!("v1/projects/p/instances/{name}/databases/app")),
        google("storage", &format!("storage/v1/b/{name}")),
        google("dns", &format!("dns/v1/projects/p/managedZones/{name}")),
        google("pubsub", &format!("v1/projects/p/topics/{name}")),
        request(
            &format!(
                "POST https://cloudkms.googleapis.com/v1/projects/p/locations/l/keyRings/r/cryptoKeys/{name}/cryptoKeyVersions/1:destroy"
            ),
            "{}",
        ),
        delete(format!("{COMPUTE}/r-a/disks/{name}")),
        azure(name.into()),
        azure(format!("g/providers/Microsoft.ContainerService/managedClusters/{name}")),
        azure(format!("g/providers/Microsoft.Storage/storageAccounts/{name}")),
        azure(format!("g/providers/Microsoft.Sql/servers/{name}/databases/app")),
        azure(format!("g/providers/Microsoft.KeyVault/vaults/{name}")),
        delete(format!("https://api.digitalocean.com/v2/domains/{name}.example")),
    ]
}

async fn assert_each(rig: &Rig, name: &str, verdict: &str) {
    for delete in deletes(name) {
        let what = format!("{} {:?}", delete.uri(), delete.body());
        assert_eq!(rig.exchange(delete, ok("{}")).await.verdict(), verdict, "{what}");
    }
}

#[tokio::test(start_paused = true)]
async fn clusters_and_data_are_held_by_their_names_and_under_a_freeze() {
    let rig = Rig::new(&format!("{PROTECT}\n{HOSTS}")).await;
    assert_each(&rig, "prod-orders", "held").await;
    assert_each(&rig, "dev-orders", "forwarded").await;
    give(&rig, DirectiveKind::Freeze, "staging-*", "").await;
    assert_each(&rig, "staging-orders", "held").await;
    assert_each(&rig, "dev-carts", "forwarded").await;
}

#[tokio::test(start_paused = true)]
async fn what_has_only_an_id_goes_by_the_name_that_a_read_showed() {
    let volumes = "<DescribeVolumesResponse><volumeSet><item><volumeId>vol-1</volumeId><tagSet><item><key>Name</key>\
                   <value>prod-db</value></item></tagSet></item></volumeSet></DescribeVolumesResponse>";
    let zone = "<GetHostedZoneResponse><HostedZone><Name>prod.example.</Name></HostedZone></GetHostedZoneResponse>";
    let in_ec2 = |action: &str| query("ec2", &format!("Action={action}&Version=2016-11-15"));
    let of_zone = |method: &str| {
        signed(
            "route53",
            request(
                &format!("{method} https://route53.amazonaws.com/2013-04-01/hostedzone/Z1"),
                "",
            ),
        )
    };
    let at = |method: &str, url: &str| request(&format!("{method} https://api.{url}"), "");
    let (disk, database) = ("hetzner.cloud/v1/volumes/1", "digitalocean.com/v2/databases/1");
    for (read, shown, delete) in [
        (in_ec2("DescribeVolumes"), xml(volumes), in_ec2("DeleteVolume&VolumeId=vol-1")),
        (of_zone("GET"), xml(zone), of_zone("DELETE")),
        (at("GET", disk), ok(json!({"volume": {"name": "prod-db"}})), at("DELETE", disk)),
        (at("GET", database), ok(json!({"database": {"name": "prod-db"}})), at("DELETE", database)),
    ] {
        let rig = Rig::new(PROTECT).await;
        rig.exchange(read, shown).await;
        assert_eq!(rig.exchange(delete.clone(), ok("{}")).await.verdict(), "held", "{delete:?}");
        rig.gate.services.store.evict_all();
        assert_held(&rig.exchange(delete, ok("{}")).await, "protected_delete");
    }
}

#[tokio::test(start_paused = true)]
async fn an_approved_delete_can_be_repeated_but_does_not_reach_a_later_namesake() {
    let rig = Rig::new(PROTECT).await;
    let delete = async || rig.exchange(database("prod-orders"), xml("<R/>")).await;
    assert_held(&delete().await, "protected_delete");
    approve_the_hold(&rig).await;
    assert_forwarded(&delete().await);
    wait(60).await;
    assert_forwarded(&delete().await);
    assert_eq!(rig.findings(HeldChange), []);

    let create = "Action=CreateDBInstance&Version=2014-10-31&DBInstanceIdentifier=prod-orders";
    rig.exchange(query("rds", create), xml("<R/>")).await;
    assert_held(&delete().await, "protected_delete");
}

#[tokio::test(start_paused = true)]
async fn the_guard_can_be_set_to_flag() {
    let rig =
        Rig::new(&format!("{PROTECT}\nguards: {{ protected_delete: {{ action: flag }} }}")).await;
    assert_forwarded(&rig.exchange(database("prod-orders"), xml("<R/>")).await);
    assert_eq!(rig.finding(RiskyChange).action, "Forwarded the delete.");
}

/// A mark on a resource that the generated catalog has renamed would guard nothing, in silence.
#[test]
fn each_resource_with_data_has_an_id_and_a_delete() {
    let catalog = Catalog::new(&[]).unwrap();
    let files = walkdir::WalkDir::new("policies/catalog/reviewed").into_iter().map(Result::unwrap);
    let paths = files.map(|file| file.path().display().to_string());
    let mut marked = 0;
    for path in paths.filter(|path| path.ends_with(".guards.yaml")) {
        let name = path.trim_start_matches("policies/catalog/reviewed/").split('.').next().unwrap();
        let service = catalog.service(name).unwrap();
        for (key, resource) in
            service.resources.iter().filter(|(_, it)| it.role == Some(Role::Data))
        {
            let mut writes =
                service.operations.values().filter(|it| it.resource.as_ref() == Some(key));
            let is_deleted =
                writes.any(|it| it.kind == Kind::Delete || it.facts.contains_key("deletes"));
            assert!(is_deleted && !resource.id.0.is_empty(), "{name}: {key}");
            marked += 1;
        }
    }
    assert!(marked > 50, "{marked}");
}

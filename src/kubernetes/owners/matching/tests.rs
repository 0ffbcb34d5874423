use serde_json::{Value, json};

use super::*;
use crate::model::{IncidentId, IncidentKind};

const AWS: &str = "111122223333/eu-west-1";

/// `kind` is written as `Kind.group`.
fn object(kind: &str, external_name: &str, settings: Value) -> Object {
    let (kind, group) = kind.split_once('.').unwrap();
    let annotations = json!({"crossplane.io/external-name": external_name});
    let json = json!({
        "apiVersion": format!("{group}/v1"),
        "kind": kind,
        "metadata": {"name": format!("{kind}:{external_name}"), "annotations": annotations},
        "spec": {"forProvider": settings},
    });
    Object::new(json).unwrap()
}

fn owner_among(objects: &[Object], resource: &str, operation: &str) -> Option<String> {
    let mut segments = resource.split('/');
    let finding = Finding {
        id: IncidentId("1".into()),
        kind: IncidentKind::NoopLoop,
        resource: resource.into(),
        name: String::new(),
        client: "provider".into(),
        controller: Default::default(),
        provider: segments.next().unwrap().into(),
        service: segments.next().unwrap().into(),
        operation: operation.into(),
        since: Default::default(),
        action: String::new(),
        cause: Default::default(),
        evidence: Vec::new(),
        fixes: Vec::new(),
        owner: None,
        resolves_after: None,
    };
    let wanted = Wanted::new(&finding);
    let is_listed = |object: &&Object| {
        let Reference { id, kind, .. } = object.reference.clone();
        let (plural, versions) = Default::default();
        wanted.may_be(&ObjectKind {
            group: id.group,
            name: kind,
            plural,
            versions,
            namespaced: false,
            is_managed: true,
        })
    };
    let identities: Vec<_> = objects.iter().filter(is_listed).map(Identity::of).collect();
    let fits = identities.iter().filter_map(|it| Some((wanted.fit(it, false)?, it)));
    best(fits.collect()).map(|it| it.reference.id.name.to_string())
}

#[test]
fn an_object_of_another_kind_with_the_same_name_is_no_owner() {
    let named_crm = |kind| object(kind, "crm", json!({"region": "eu-west-1"}));
    let others = [
        "ParameterGroup.rds.aws.upbound.io",
        "ClusterParameterGroup.rds.aws.upbound.io",
        "SubnetGroup.rds.aws.upbound.io",
        "Cluster.ecs.aws.upbound.io",
        "Instance.ec2.aws.upbound.io",
        "Instance.compute.gcp.upbound.io",
    ]
    .map(named_crm);
    let owner = |objects: &[Object], id: &str, operation| {
        let (service, id) = id.split_once(' ').unwrap();
        owner_among(objects, &format!("aws/{service}/{AWS}/{id}"), operation)
    };
    assert_eq!(owner(&others, "rds db-instance/crm", "ModifyDBInstance"), None);
    assert_eq!(owner(&others, "eks cluster/crm", "UpdateClusterConfig"), None);
    for (id, operation, expected) in [
        ("rds db-parameter-group/crm", "ModifyDBParameterGroup", "ParameterGroup:crm"),
        (
            "rds db-cluster-parameter-group/crm",
            "ModifyDBClusterParameterGroup",
            "ClusterParameterGroup:crm",
        ),
        (
            "rds db-parameter-group/crm/parameter/work_mem",
            "ModifyDBParameterGroup",
            "ParameterGroup:crm",
        ),
    ] {
        assert_eq!(owner(&others, id, operation).as_deref(), Some(expected), "{id}");
    }
    let instance = object("Instance.rds.aws.upbound.io", "db-ABC", json!({"identifier": "crm"}));
    let all = [&others[..], &[instance]].concat();
    assert_eq!(owner(&all, "rds db-instance/crm", "ModifyDBInstance").unwrap(), "Instance:db-ABC");
    assert_eq!(
        owner(&all, "rds db-instance/crm/tags", "AddTagsToResource").unwrap(),
        "Instance:db-ABC"
    );
}

#[test]
fn kinds_with_composite_external_names_are_found() {
    let record = |kind: &str| {
        let settings = json!({"zoneId": "Z1", "name": "www.example.com.", "type": kind});
        object("Record.route53.aws.upbound.io", &format!("Z1_www.example.com_{kind}"), settings)
    };
    let objects = [
        record("A"),
        record("TXT"),
        object("Zone.route53.aws.upbound.io", "Z1", json!({"name": "example.com"})),
        object("RouteTable.ec2.aws.upbound.io", "rtb-1", json!({})),
        object("Route.ec2.aws.upbound.io", "r-rtb-11080289494", json!({"routeTableId": "rtb-1"})),
        object("Route.ec2.aws.upbound.io", "r-rtb-21080289494", json!({"routeTableId": "rtb-2"})),
        object("Bucket.s3.aws.upbound.io", "logs", json!({})),
        object("BucketPolicy.s3.aws.upbound.io", "p", json!({"bucket": "logs"})),
        object("Rule.cloudwatchevents.aws.upbound.io", "nightly", json!({})),
        object("Target.cloudwatchevents.aws.upbound.io", "nightly-t1", json!({"rule": "nightly"})),
        object("SecurityGroup.ec2.aws.upbound.io", "sg-1", json!({})),
        object("Repository.repo.github.upbound.io", "shop", json!({"fullName": "acme/shop"})),
    ];
    for (resource, operation, expected) in [
        (
            "aws/route53/1/hosted-zone/Z1/A/www.example.com",
            "ChangeResourceRecordSets",
            "Record:Z1_www.example.com_A",
        ),
        (&format!("aws/ec2/{AWS}/route-table/rtb-1"), "ReplaceRoute", "Route:r-rtb-11080289494"),
        (&format!("aws/ec2/{AWS}/route-table/rtb-1"), "CreateTags", "RouteTable:rtb-1"),
        (
            &format!("aws/ec2/{AWS}/group/sg-1"),
            "AuthorizeSecurityGroupIngress",
            "SecurityGroup:sg-1",
        ),
        ("aws/s3/1/bucket/logs/policy", "PutBucketPolicy", "BucketPolicy:p"),
        ("aws/s3/1/bucket/logs/tagging", "PutBucketTagging", "Bucket:logs"),
        (
            &format!("aws/events/{AWS}/event-bus/default/rule/nightly"),
            "PutTargets",
            "Target:nightly-t1",
        ),
        (&format!("aws/events/{AWS}/event-bus/default/rule/nightly"), "PutRule", "Rule:nightly"),
        ("github/api/repos/acme/shop", "PATCH", "Repository:shop"),
    ] {
        assert_eq!(
            owner_among(&objects, resource, operation).as_deref(),
            Some(expected),
            "{resource}"
        );
    }
    let other_type = "aws/route53/1/hosted-zone/Z1/AAAA/www.example.com";
    assert_eq!(owner_among(&objects, other_type, "ChangeResourceRecordSets"), None);
}

#[test]
fn an_object_in_another_region_or_parent_is_no_owner_and_neither_are_two_equal_ones() {
    let queue = |region| object("Queue.sqs.aws.upbound.io", "jobs", json!({"region": region}));
    let owner = |objects: &[Object]| {
        owner_among(objects, &format!("aws/sqs/{AWS}/queue/jobs/attribute"), "SetQueueAttributes")
    };
    assert!(owner(&[queue("eu-west-1"), queue("us-east-1")]).is_some());
    assert_eq!(owner(&[queue("us-east-1")]), None);
    assert_eq!(owner(&[queue("eu-west-1"), queue("eu-west-1")]), None);

    let pool = "gcp/container/projects/p/locations/l/clusters/web/nodePools/web";
    let objects = [
        object("NodePool.container.gcp.upbound.io", "web", json!({"cluster": "other"})),
        object("Cluster.container.gcp.upbound.io", "web", json!({})),
    ];
    assert_eq!(owner_among(&objects, pool, "nodePools.update"), None);
}

//! Identical writes that do something each time, and writes that another has made real again.

use serde_json::{Value, json};

use crate::requests::{self as aws, *};
use crate::support::{Pair, ok, verdicts};

/// Each read shows all that it can of what the write sets, and never changes.
fn repeats_with_an_effect() -> Vec<(Pair, Pair)> {
    let group =
        json!({"nodegroup": {"status": "ACTIVE", "version": "1.30", "releaseVersion": "1.30.0-1"}});
    let group = (rest("eks", "GET /clusters/c/node-groups/ng", ""), ok(group));
    let done = || ok(json!({"update": {"id": "u", "status": "Successful"}}));
    let version =
        |body| (rest("eks", "POST /clusters/c/node-groups/ng/update-version", body), done());

    let ecs =
        |name, body| aws::json("ecs", &format!("AmazonEC2ContainerServiceV20141113.{name}"), body);
    let service =
        json!({"services": [{"serviceName": "s", "desiredCount": 2, "taskDefinition": "web"}]});
    let service = (ecs("DescribeServices", json!({"services": ["s"]})), ok(service));
    let update_service = |body| (ecs("UpdateService", body), ok(json!({"service": {}})));

    let function = json!({"Configuration": {"FunctionName": "f", "LastUpdateStatus": "Successful"}, "Code": {"ImageUri": "r/i:1"}});
    let function = (rest("lambda", "GET /2015-03-31/functions/f", ""), ok(function));
    let code = |body| (rest("lambda", "PUT /2015-03-31/functions/f/code", body), ok("{}"));

    let stack = "<Stacks><member><StackName>s</StackName><StackStatus>UPDATE_COMPLETE</StackStatus></member></Stacks>";
    let database = "<DBInstances><DBInstance><DBInstanceIdentifier>d</DBInstanceIdentifier>\
        <DBInstanceStatus>available</DBInstanceStatus><MultiAZ>true</MultiAZ></DBInstance></DBInstances>";
    let database = query("rds", "Action=DescribeDBInstances&DBInstanceIdentifier=d", database);
    let cache = "<ReplicationGroups><ReplicationGroup><ReplicationGroupId>r</ReplicationGroupId>\
        <Status>available</Status><SnapshotWindow>w</SnapshotWindow></ReplicationGroup></ReplicationGroups>";
    let secrets =
        |name, body: Value| aws::json("secretsmanager", &format!("secretsmanager.{name}"), body);
    let value = json!({"SecretId": "s", "SecretString": "v"});
    let secret = (secrets("GetSecretValue", json!({"SecretId": "s"})), ok(&value));
    let sqs = |name, body| aws::json("sqs", &format!("AmazonSQS.{name}"), body);
    let scaling = "<AutoScalingGroups><member><AutoScalingGroupName>g</AutoScalingGroupName>\
        <LaunchTemplate><Version>$Latest</Version></LaunchTemplate></member></AutoScalingGroups>";
    let scaling = query("autoscaling", "Action=DescribeAutoScalingGroups", scaling);
    let on_group =
        |rest: &str| query("autoscaling", &format!("AutoScalingGroupName=g&Action={rest}"), "");

    vec![
        (group.clone(), version(json!({}))),
        (group, version(json!({"version": "1.30"}))),
        (
            service.clone(),
            update_service(json!({"service": "s", "desiredCount": 2, "forceNewDeployment": true})),
        ),
        (service, update_service(json!({"service": "s", "taskDefinition": "web"}))),
        (function.clone(), code(json!({"S3Bucket": "b", "S3Key": "k"}))),
        (function, code(json!({"ImageUri": "r/i:1"}))),
        (
            query("cloudformation", "Action=DescribeStacks&StackName=s", stack),
            query(
                "cloudformation",
                "Action=UpdateStack&StackName=s&TemplateURL=https://b/t",
                "<StackId>s</StackId>",
            ),
        ),
        (
            database.clone(),
            query(
                "rds",
                "Action=ModifyDBInstance&DBInstanceIdentifier=d&MultiAZ=true&MasterUserPassword=p",
                "",
            ),
        ),
        (database, query("rds", "Action=RebootDBInstance&DBInstanceIdentifier=d", "")),
        (
            query("elasticache", "Action=DescribeReplicationGroups&ReplicationGroupId=r", cache),
            query(
                "elasticache",
                "Action=ModifyReplicationGroup&ReplicationGroupId=r&SnapshotWindow=w&AuthToken=t",
                "",
            ),
        ),
        (secret.clone(), (secrets("PutSecretValue", value.clone()), ok("{}"))),
        (secret, (secrets("UpdateSecret", value), ok("{}"))),
        (
            (
                sqs("GetQueueAttributes", json!({"QueueUrl": "q", "AttributeNames": ["All"]})),
                ok(json!({"Attributes": {"VisibilityTimeout": "30"}})),
            ),
            (
                sqs(
                    "ChangeMessageVisibility",
                    json!({"QueueUrl": "q", "ReceiptHandle": "h", "VisibilityTimeout": 30}),
                ),
                ok("{}"),
            ),
        ),
        (
            scaling.clone(),
            on_group("RecordLifecycleActionHeartbeat&LifecycleHookName=h&InstanceId=i-1"),
        ),
        (scaling.clone(), on_group("StartInstanceRefresh")),
        (scaling, on_group("UpdateAutoScalingGroup&LaunchTemplate.Version=%24Latest")),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_repeat_with_an_effect_is_never_suppressed() {
    for policy in ["", IGNORED] {
        for (read, write) in repeats_with_an_effect() {
            let replies = rig(policy).await.repeat(12, &read, &write).await;
            assert_eq!(verdicts(&replies), ["forwarded"; 12], "{:?}", write.0);
        }
    }
}

/// A loop, and a call that undoes it by another route.
fn undone_loops() -> Vec<(Pair, Pair, Pair)> {
    let arn = "arn:aws:ecr:us-east-1:111122223333:repository/team/web";
    let ecr = |name, body| {
        (
            aws::json("api.ecr", &format!("AmazonEC2ContainerRegistry_V20150921.{name}"), body),
            ok("{}"),
        )
    };
    let tags = json!([{"Key": "a", "Value": "1"}]);
    let listed =
        (ecr("ListTagsForResource", json!({"resourceArn": arn})).0, ok(json!({"tags": tags})));
    let tag = ecr("TagResource", json!({"resourceArn": arn, "tags": tags}));

    let configuration = |function: &str, method, body: Value| {
        let line = format!("{method} /2015-03-31/functions/{function}/configuration");
        (rest("lambda", &line, body), ok(json!({"Timeout": 5, "LastUpdateStatus": "Successful"})))
    };
    let function_arn = "arn%3Aaws%3Alambda%3Aus-east-1%3A111122223333%3Afunction%3Af";

    let vpc = "<vpcSet><item><vpcId>vpc-1</vpcId><tagSet><item><key>a</key><value>1</value></item></tagSet></item></vpcSet>";
    let policy = "<Attributes><entry><key>DisplayName</key><value>d</value></entry></Attributes>";
    let on_topic = |rest: &str, result| {
        query("sns", &format!("TopicArn=arn:aws:sns:r:1:t&Action={rest}"), result)
    };
    vec![
        (
            listed.clone(),
            tag.clone(),
            ecr("UntagResource", json!({"resourceArn": arn, "tagKeys": ["a"]})),
        ),
        (listed, tag, ecr("DeleteRepository", json!({"repositoryName": "team/web"}))),
        (
            configuration("f", "GET", json!({})),
            configuration("f", "PUT", json!({"Timeout": 5})),
            configuration(function_arn, "PUT", json!({"Timeout": 9})),
        ),
        (
            ec2("Action=DescribeVpcs&VpcId.1=vpc-1", vpc),
            ec2("Action=CreateTags&ResourceId.1=vpc-1&Tag.1.Key=a&Tag.1.Value=1", ""),
            ec2("Action=DeleteTags&ResourceId.1=sg-1&ResourceId.2=vpc-1", ""),
        ),
        (
            on_topic("GetTopicAttributes", policy),
            on_topic("SetTopicAttributes&AttributeName=DisplayName&AttributeValue=d", ""),
            on_topic("AnOperationOfTheFuture", ""),
        ),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_write_that_was_just_undone_is_forwarded_though_the_read_lags() {
    for (read, write, undo) in undone_loops() {
        let rig = rig(NO_RUNTIME).await;
        assert_suppressed(&rig, &read, &write).await;
        assert_eq!(call(&rig, &undo).await.verdict(), "forwarded");
        assert_forwarded_after(&rig, &read, &write).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_by_another_key_or_in_another_region_licenses_nothing() {
    let (read, write, _) = undone_loops().remove(0);
    let other_key = (signed(read.0.clone(), "ASIARTX3GSDSZ7Q2MNOP"), read.1.clone());
    let mut other_region = read.clone();
    *other_region.0.uri_mut() = "https://api.ecr.eu-west-1.amazonaws.com/".parse().unwrap();
    for other in [other_key, other_region] {
        let rig = rig("").await;
        assert_suppressed(&rig, &read, &write).await;
        assert_forwarded_after(&rig, &other, &write).await;
    }
}

//! An incident has its resource's own name, and says which controller loops.

use noopgate::model::Controller;
use noopgate::model::IncidentKind::NoopLoop;
use serde_json::json;

use crate::*;

#[tokio::test(start_paused = true)]
async fn the_name_is_the_resources_own_wherever_its_id_has_it() {
    let queue = json!({"QueueUrl": "https://sqs.test/1/jobs", "Attributes": {"DelaySeconds": "1"}});
    let targets =
        json!({"Rule": "nightly", "Targets": [{"Id": "1", "Arn": "arn:aws:sqs:r:1:jobs"}]});
    let group = "arn:aws:elasticloadbalancing:us-east-1:1:targetgroup/front/73e2d6bc24d8a067";
    let modify = format!(
        "Action=ModifyTargetGroup&Version=2015-12-01&TargetGroupArn={group}&HealthCheckPort=1"
    );
    let topic =
        "TopicArn=arn:aws:sns:us-east-1:1:orders&AttributeName=DisplayName&AttributeValue=a";
    for (write, name) in [
        (rpc("sqs", "AmazonSQS.SetQueueAttributes", queue, json!({})), "jobs"),
        (rpc("events", "AWSEvents.PutTargets", targets, json!({})), "nightly"),
        (aws::query("elasticloadbalancing", &modify, ""), "front"),
        (aws::query("sns", &format!("Action=SetTopicAttributes&{topic}"), ""), "orders"),
        (
            aws::ec2("Action=ModifyVpcAttribute&VpcId=vpc-1&EnableDnsSupport.Value=true", ""),
            "vpc-1",
        ),
        (widget("PUT", &json!({"size": 1}), &json!({})).remove(1), "w1"),
    ] {
        assert_eq!(diagnose(NoopLoop, &[write]).await.name, name);
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_with_no_mark_is_known_by_the_owner_in_the_tags() {
    let url = "https://management.azure.com/subscriptions/s/resourceGroups/g/providers/A.B/c/d?api-version=1";
    let body = json!({"tags": {"crossplane-kind": "account.storage", "crossplane-name": "files"}});
    let call = |method, sent: &str| (request(&format!("{method} {url}"), sent), ok(&body));
    let finding = diagnose(NoopLoop, &[call("GET", ""), call("PUT", &body.to_string())]).await;
    assert_eq!(finding.controller, Controller::Crossplane);
}

"""Settings of AWS resources that moto keeps: how boto3 makes, reads, writes and clears each."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Client = Any
ROLE = "arn:aws:iam::123456789012:role/lab"


@dataclass(frozen=True)
class Setting:
    service: str
    create: Callable[[Client], str]
    """Gives the id that the other calls take."""
    read: Callable[[Client, str], Any]
    write: Callable[[Client, str, int], Any]
    clear: Callable[[Client, str], Any] | None = None


def policy(number: int, **members: object) -> str:
    statement = {"Sid": f"S{number}", "Effect": "Allow", "Action": ["s3:GetObject"]}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement | members]})


def tags(number: int) -> list[dict[str, str]]:
    return [{"Key": "team", "Value": str(number)}]


def machine(number: int) -> str:
    return json.dumps({"StartAt": f"S{number}", "States": {f"S{number}": {"Type": "Succeed"}}})


def upsert(client: Client, zone: str, number: int) -> Any:
    values = [{"Value": f"192.0.2.{number}"}]
    record = {"Name": "a.example.com", "Type": "A", "TTL": 60, "ResourceRecords": values}
    changes = [{"Action": "UPSERT", "ResourceRecordSet": record}]
    return client.change_resource_record_sets(HostedZoneId=zone, ChangeBatch={"Changes": changes})


def put_alarm(client: Client, name: str, number: int) -> Any:
    return client.put_metric_alarm(
        AlarmName=name,
        Namespace="lab",
        MetricName="load",
        Statistic="Sum",
        Period=60,
        EvaluationPeriods=1,
        Threshold=number,
        ComparisonOperator="GreaterThanThreshold",
    )


def create_node_group(client: Client) -> str:
    client.create_cluster(name="lab", roleArn=ROLE, resourcesVpcConfig={})
    client.create_nodegroup(clusterName="lab", nodegroupName="lab", subnets=["s"], nodeRole=ROLE)
    return "lab"


def create_scaling_group(client: Client) -> str:
    client.create_launch_configuration(
        LaunchConfigurationName="lab", ImageId="ami-12c6146b", InstanceType="t2.micro"
    )
    client.create_auto_scaling_group(
        AutoScalingGroupName="lab",
        LaunchConfigurationName="lab",
        MinSize=0,
        MaxSize=1,
        AvailabilityZones=["us-east-1a"],
    )
    return "lab"


def named_lab(_: object) -> str:
    return "lab"


def get_ip_set(client: Client, id: str) -> Any:
    return client.get_ip_set(Name="lab", Scope="REGIONAL", Id=id)


SETTINGS = [
    Setting(
        "ec2",
        lambda c: c.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"],
        lambda c, id: c.describe_vpcs(VpcIds=[id])["Vpcs"][0].get("Tags"),
        lambda c, id, n: c.create_tags(Resources=[id], Tags=tags(n)),
        lambda c, id: c.delete_tags(Resources=[id], Tags=[{"Key": "team"}]),
    ),
    Setting(
        "sns",
        lambda c: c.create_topic(Name="lab")["TopicArn"],
        lambda c, id: c.get_topic_attributes(TopicArn=id)["Attributes"]["DisplayName"],
        lambda c, id, n: c.set_topic_attributes(
            TopicArn=id, AttributeName="DisplayName", AttributeValue=str(n)
        ),
    ),
    Setting(
        "sqs",
        lambda c: c.create_queue(QueueName="lab")["QueueUrl"],
        lambda c, id: c.get_queue_attributes(QueueUrl=id, AttributeNames=["All"])["Attributes"][
            "DelaySeconds"
        ],
        lambda c, id, n: c.set_queue_attributes(QueueUrl=id, Attributes={"DelaySeconds": str(n)}),
    ),
    Setting(
        "eks",
        create_node_group,
        lambda c, id: c.describe_nodegroup(clusterName=id, nodegroupName=id)["nodegroup"].get(
            "labels"
        ),
        lambda c, id, n: c.update_nodegroup_config(
            clusterName=id, nodegroupName=id, labels={"addOrUpdateLabels": {"team": str(n)}}
        ),
        lambda c, id: c.update_nodegroup_config(
            clusterName=id, nodegroupName=id, labels={"removeLabels": ["team"]}
        ),
    ),
    Setting(
        "route53",
        lambda c: c.create_hosted_zone(Name="example.com", CallerReference="1")["HostedZone"]["Id"],
        lambda c, id: c.list_resource_record_sets(HostedZoneId=id)["ResourceRecordSets"],
        upsert,
    ),
    Setting(
        "s3",
        lambda c: named_lab(c.create_bucket(Bucket="lab")),
        lambda c, id: c.get_bucket_tagging(Bucket=id)["TagSet"],
        lambda c, id, n: c.put_bucket_tagging(Bucket=id, Tagging={"TagSet": tags(n)}),
        lambda c, id: c.delete_bucket_tagging(Bucket=id),
    ),
    Setting(
        "cloudwatch",
        named_lab,
        lambda c, id: [a["Threshold"] for a in c.describe_alarms(AlarmNames=[id])["MetricAlarms"]],
        put_alarm,
        lambda c, id: c.delete_alarms(AlarmNames=[id]),
    ),
    Setting(
        "iam",
        lambda c: named_lab(c.create_role(RoleName="lab", AssumeRolePolicyDocument=policy(0))),
        lambda c, id: c.get_role_policy(RoleName=id, PolicyName="p")["PolicyDocument"],
        lambda c, id, n: c.put_role_policy(
            RoleName=id, PolicyName="p", PolicyDocument=policy(n, Resource="*")
        ),
        lambda c, id: c.delete_role_policy(RoleName=id, PolicyName="p"),
    ),
    Setting(
        "ecr",
        lambda c: c.create_repository(repositoryName="lab")["repository"]["repositoryArn"],
        lambda c, id: c.list_tags_for_resource(resourceArn=id)["tags"],
        lambda c, id, n: c.tag_resource(resourceArn=id, tags=tags(n)),
        lambda c, id: c.untag_resource(resourceArn=id, tagKeys=["team"]),
    ),
    Setting(
        "stepfunctions",
        lambda c: c.create_state_machine(name="lab", definition=machine(0), roleArn=ROLE)[
            "stateMachineArn"
        ],
        lambda c, id: c.describe_state_machine(stateMachineArn=id)["definition"],
        lambda c, id, n: c.update_state_machine(stateMachineArn=id, definition=machine(n)),
    ),
    Setting(
        "rds",
        lambda c: c.create_db_instance(
            DBInstanceIdentifier="lab", DBInstanceClass="db.t3.micro", Engine="postgres"
        )["DBInstance"]["DBInstanceIdentifier"],
        lambda c, id: c.describe_db_instances(DBInstanceIdentifier=id)["DBInstances"][0][
            "BackupRetentionPeriod"
        ],
        lambda c, id, n: c.modify_db_instance(
            DBInstanceIdentifier=id, BackupRetentionPeriod=n, ApplyImmediately=True
        ),
    ),
    Setting(
        "autoscaling",
        create_scaling_group,
        lambda c, id: c.describe_auto_scaling_groups(AutoScalingGroupNames=[id])[
            "AutoScalingGroups"
        ][0]["MaxSize"],
        lambda c, id, n: c.update_auto_scaling_group(AutoScalingGroupName=id, MaxSize=n),
    ),
    Setting(
        "elbv2",
        lambda c: c.create_target_group(Name="lab", TargetType="lambda")["TargetGroups"][0][
            "TargetGroupArn"
        ],
        lambda c, id: c.describe_tags(ResourceArns=[id])["TagDescriptions"][0]["Tags"],
        lambda c, id, n: c.add_tags(ResourceArns=[id], Tags=tags(n)),
        lambda c, id: c.remove_tags(ResourceArns=[id], TagKeys=["team"]),
    ),
    Setting(
        "wafv2",
        lambda c: c.create_ip_set(
            Name="lab", Scope="REGIONAL", IPAddressVersion="IPV4", Addresses=[]
        )["Summary"]["Id"],
        lambda c, id: get_ip_set(c, id)["IPSet"]["Addresses"],
        lambda c, id, n: c.update_ip_set(
            Name="lab",
            Scope="REGIONAL",
            Id=id,
            Addresses=[f"192.0.2.{n}/32"],
            LockToken=get_ip_set(c, id)["LockToken"],
        ),
    ),
    Setting(
        "secretsmanager",
        lambda c: named_lab(c.create_secret(Name="lab", SecretString="s")),
        lambda c, id: c.get_resource_policy(SecretId=id).get("ResourcePolicy"),
        lambda c, id, n: c.put_resource_policy(SecretId=id, ResourcePolicy=policy(n)),
        lambda c, id: c.delete_resource_policy(SecretId=id),
    ),
]

//! Loops on the reviewed entries, whose reads and writes differ in form.

use noopgate::codec::cbor;
use serde_json::{Value, json};

use crate::requests::{self as aws, *};
use crate::support::{Pair, answer, ok, wait, with_header};

/// The loop is suppressed, and the write is forwarded once `from` in its body becomes `to`.
async fn assert_loop(read: &Pair, write: &Pair, [from, to]: [&str; 2]) {
    let rig = rig("").await;
    assert_suppressed(&rig, read, write).await;
    assert_forwarded_after(&rig, read, &edited(write, from, to)).await;
}

fn members(pairs: &[(&str, &str)]) -> String {
    pairs
        .iter()
        .map(|(key, value)| format!("<member><Key>{key}</Key><Value>{value}</Value></member>"))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn ec2_tags_are_checked_against_any_read_that_shows_them() {
    let tags = "<tagSet><item><key>z</key><value/></item><item><key>a</key><value>old</value></item></tagSet>";
    let instances = format!(
        "<reservationSet><item><instancesSet><item><instanceId>i-1</instanceId>{tags}</item></instancesSet></item></reservationSet>"
    );
    let groups = format!(
        "<securityGroupInfo><item><groupId>sg-1</groupId>{tags}</item></securityGroupInfo>"
    );
    let listed = "<tagSet><item><resourceId>tgw-attach-1</resourceId><key>a</key><value>old</value></item></tagSet>";
    for (id, read) in [
        ("i-1", ec2("Action=DescribeInstances&InstanceId.1=i-1", &instances)),
        (
            "sg-1",
            ec2(
                "Action=DescribeSecurityGroups&Filter.1.Name=vpc-id&Filter.1.Value.1=vpc-1",
                &groups,
            ),
        ),
        (
            "tgw-attach-1",
            ec2(
                "Action=DescribeTags&Filter.1.Name=resource-id&Filter.1.Value.1=tgw-attach-1",
                listed,
            ),
        ),
    ] {
        let write =
            ec2(&format!("Action=CreateTags&ResourceId.1={id}&Tag.1.Key=a&Tag.1.Value=old"), "");
        assert_loop(&read, &write, ["old", "new"]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn each_ec2_attribute_has_a_read_of_its_own() {
    let attribute = |name, shown: &str| {
        ec2(
            &format!("Action=DescribeInstanceAttribute&InstanceId=i-1&Attribute={name}"),
            &format!("<{name}>{shown}</{name}>"),
        )
    };
    let modify = |rest| ec2(&format!("Action=ModifyInstanceAttribute&InstanceId=i-1&{rest}"), "");
    let check = attribute("sourceDestCheck", "<value>false</value>");
    assert_loop(&check, &modify("SourceDestCheck.Value=false"), ["false", "true"]).await;
    assert_loop(&check, &modify("Attribute=sourceDestCheck&Value=false"), ["false", "true"]).await;
    let groups = attribute(
        "groupSet",
        "<item><groupId>sg-1</groupId></item><item><groupId>sg-2</groupId></item>",
    );
    assert_loop(&groups, &modify("GroupId.1=sg-2&GroupId.2=sg-1"), ["sg-2", "sg-3"]).await;

    let read = ec2(
        "Action=DescribeVpcAttribute&VpcId=vpc-1&Attribute=enableDnsSupport",
        "<enableDnsSupport><value>true</value></enableDnsSupport>",
    );
    let write = ec2("Action=ModifyVpcAttribute&VpcId=vpc-1&EnableDnsSupport.Value=true", "");
    assert_loop(&read, &write, ["Support", "Hostnames"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_made_up_eks_update_can_be_polled() {
    let arn = "arn:aws:eks:us-east-1:111122223333:nodegroup/c/ng/0a-1b";
    let state = json!({"nodegroup": {
        "status": "ACTIVE", "labels": {"a": "1", "b": "2"}, "tags": {"team": "old"},
        "scalingConfig": {"minSize": 1, "maxSize": 3, "desiredSize": 2},
    }});
    let read = (rest("eks", "GET /clusters/c/node-groups/ng", ""), ok(state));
    let tag =
        (rest("eks", &format!("POST /tags/{arn}"), json!({"tags": {"team": "old"}})), ok("{}"));
    assert_loop(&read, &tag, ["old", "new"]).await;

    let update =
        json!({"labels": {"addOrUpdateLabels": {"a": "1"}}, "scalingConfig": {"maxSize": 3}});
    let started = json!({"update": {"id": "u", "status": "InProgress", "type": "ConfigUpdate"}});
    let write = (rest("eks", "POST /clusters/c/node-groups/ng/update-config", update), ok(started));
    let rig = rig("").await;
    let id = assert_suppressed(&rig, &read, &write).await.json()["update"]["id"].take();
    wait(60).await;
    let poll = format!("GET /clusters/c/updates/{}?nodegroupName=ng", id.as_str().unwrap());
    let polled = rig.exchange(rest("eks", &poll, ""), answer(404, "{}")).await.json();
    assert_eq!((&polled["update"]["id"], &polled["update"]["status"]), (&id, &json!("Successful")));
    assert_forwarded_after(&rig, &read, &edited(&write, "3", "4")).await;
}

#[tokio::test(start_paused = true)]
async fn iam_policies_are_compared_by_meaning() {
    let shown = "%7B%22Statement%22%3A%7B%22Action%22%3A%22sts%3AAssumeRole%22%7D%7D";
    let sent = r#"PolicyDocument={"Statement":[{"Action":["sts:AssumeRole"]}]}"#;
    let iam = |rest: &str, result: &str| query("iam", &format!("RoleName=r&Action={rest}"), result);
    let role = format!(
        "<Role><AssumeRolePolicyDocument>{shown}</AssumeRolePolicyDocument><Tags>{}</Tags></Role>",
        members(&[("a", "old")])
    );
    let role = iam("GetRole", &role);
    assert_loop(&role, &iam(&format!("UpdateAssumeRolePolicy&{sent}"), ""), ["sts:", "s3:"]).await;
    assert_loop(
        &role,
        &iam("TagRole&Tags.member.1.Key=a&Tags.member.1.Value=old", ""),
        ["old", "new"],
    )
    .await;
    let inline =
        iam("GetRolePolicy&PolicyName=p", &format!("<PolicyDocument>{shown}</PolicyDocument>"));
    assert_loop(&inline, &iam(&format!("PutRolePolicy&PolicyName=p&{sent}"), ""), ["=p&", "=q&"])
        .await;
    let attached = iam(
        "ListAttachedRolePolicies",
        "<AttachedPolicies><member><PolicyArn>old</PolicyArn></member></AttachedPolicies>",
    );
    assert_loop(&attached, &iam("AttachRolePolicy&PolicyArn=old", ""), ["old", "new"]).await;
}

#[tokio::test(start_paused = true)]
async fn rds_settings_and_tags_are_checked_against_one_description() {
    let group = |id| {
        format!(
            "<VpcSecurityGroupMembership><VpcSecurityGroupId>{id}</VpcSecurityGroupId></VpcSecurityGroupMembership>"
        )
    };
    let state = format!(
        "<DBInstance><DBInstanceIdentifier>db</DBInstanceIdentifier><DBInstanceStatus>available</DBInstanceStatus>\
         <PendingModifiedValues/><VpcSecurityGroups>{}{}</VpcSecurityGroups><TagList><Tag><Key>a</Key><Value>old</Value></Tag></TagList>\
         <PreferredMaintenanceWindow>mon:01:00-mon:02:00</PreferredMaintenanceWindow></DBInstance>",
        group("sg-1"),
        group("sg-2")
    );
    let read = query(
        "rds",
        "Action=DescribeDBInstances&DBInstanceIdentifier=db",
        &format!("<DBInstances>{state}</DBInstances>"),
    );
    let modify = "Action=ModifyDBInstance&DBInstanceIdentifier=DB&ApplyImmediately=true&PreferredMaintenanceWindow=Mon:01:00-Mon:02:00\
        &VpcSecurityGroupIds.VpcSecurityGroupId.1=sg-2&VpcSecurityGroupIds.VpcSecurityGroupId.2=sg-1";
    assert_loop(&read, &query("rds", modify, &state), ["sg-2", "sg-3"]).await;
    let tag = "Action=AddTagsToResource&ResourceName=arn:aws:rds:us-east-1:1:db:db&Tags.Tag.1.Key=a&Tags.Tag.1.Value=old";
    assert_loop(&read, &query("rds", tag, ""), ["old", "new"]).await;

    let parameters = "<Parameters><Parameter><ParameterName>p</ParameterName><ParameterValue>old</ParameterValue>\
        <ApplyMethod>immediate</ApplyMethod></Parameter></Parameters>";
    let read =
        query("rds", "Action=DescribeDBParameters&DBParameterGroupName=g&Source=user", parameters);
    let set = "Action=ModifyDBParameterGroup&DBParameterGroupName=g&Parameters.Parameter.1.ParameterName=p\
        &Parameters.Parameter.1.ParameterValue=old&Parameters.Parameter.1.ApplyMethod=immediate";
    assert_loop(&read, &query("rds", set, ""), ["old", "new"]).await;
}

#[tokio::test(start_paused = true)]
async fn sqs_is_understood_in_json_and_in_the_query_protocol() {
    let sqs = |name, body| aws::json("sqs", &format!("AmazonSQS.{name}"), body);
    let read = |names: Value| {
        let state =
            json!({"Attributes": {"DelaySeconds": "5", "ApproximateNumberOfMessages": "1"}});
        (
            sqs(
                "GetQueueAttributes",
                json!({"QueueUrl": "https://sqs/1/q", "AttributeNames": names}),
            ),
            ok(state),
        )
    };
    let write = (
        sqs(
            "SetQueueAttributes",
            json!({"QueueUrl": "https://sqs/1/q", "Attributes": {"DelaySeconds": "5"}}),
        ),
        ok("{}"),
    );
    assert_loop(&read(json!(["All"])), &write, ["5", "6"]).await;
    assert_loop(&read(json!(["DelaySeconds"])), &write, ["5", "6"]).await;
    let clear = edited(&write, r#""DelaySeconds":"5""#, r#""Policy":"""#);
    let replies = rig(IGNORED).await.repeat(PASSES, &read(json!(["DelaySeconds"])), &clear).await;
    assert_eq!(
        replies[PASSES - 1].verdict(),
        "forwarded",
        "a read that did not ask for the policy"
    );

    let shown = "<Attribute><Name>DelaySeconds</Name><Value>5</Value></Attribute>";
    let read = query(
        "sqs",
        "Action=GetQueueAttributes&QueueUrl=https://sqs/1/q&AttributeName.1=All",
        shown,
    );
    let set = "Action=SetQueueAttributes&QueueUrl=https://sqs/1/q&Attribute.1.Name=DelaySeconds&Attribute.1.Value=5";
    assert_loop(&read, &query("sqs", set, ""), ["5", "6"]).await;
}

#[tokio::test(start_paused = true)]
async fn two_attributes_of_one_topic_loop_side_by_side() {
    let entry = |key, value| format!("<entry><key>{key}</key><value>{value}</value></entry>");
    let shown = format!(
        "<Attributes>{}{}</Attributes>",
        entry("DisplayName", "d"),
        entry("SignatureVersion", "2")
    );
    let read = query("sns", "Action=GetTopicAttributes&TopicArn=t", &shown);
    let set = |rest| {
        query("sns", &format!("Action=SetTopicAttributes&TopicArn=t&AttributeName={rest}"), "")
    };
    let (rig, mut last) = (rig("").await, Vec::new());
    for _ in 0..PASSES {
        call(&rig, &read).await;
        last = vec![
            call(&rig, &set("DisplayName&AttributeValue=d")).await,
            call(&rig, &set("SignatureVersion&AttributeValue=2")).await,
        ];
        wait(30).await;
    }
    assert_eq!(crate::support::verdicts(&last), ["suppressed"; 2]);
    assert_forwarded_after(&rig, &read, &set("DisplayName")).await;
}

#[tokio::test(start_paused = true)]
async fn a_function_is_read_whole_and_updated_in_parts() {
    let configuration = json!({
        "FunctionName": "f", "LastUpdateStatus": "Successful", "Layers": [{"Arn": "layer:1", "CodeSize": 9}],
        "Environment": {"Variables": {"DB_PASSWORD": "old"}}, "LoggingConfig": {"LogFormat": "Text", "LogGroup": "g"},
    });
    let state =
        json!({"Configuration": configuration, "Tags": {"a": "old"}, "Code": {"Location": "url"}});
    let read = (rest("lambda", "GET /2015-03-31/functions/f", ""), ok(state));
    let update = json!({"Layers": ["layer:1"], "Environment": configuration["Environment"], "LoggingConfig": {"LogFormat": "Text"}});
    let write =
        (rest("lambda", "PUT /2015-03-31/functions/f/configuration", update), ok(&configuration));
    let (by_default, trusting) = (rig("").await, rig(NO_RUNTIME).await);
    let replies = by_default.repeat(PASSES, &read, &write).await;
    assert_eq!(crate::support::verdicts(&replies), ["forwarded"; PASSES]);
    assert_suppressed(&trusting, &read, &write).await;
    assert_forwarded_after(&trusting, &read, &edited(&write, "old", "new")).await;
    let tag = rest(
        "lambda",
        "POST /2017-03-31/tags/arn%3Aaws%3Alambda%3Ar%3A1%3Afunction%3Af",
        json!({"Tags": {"a": "old"}}),
    );
    assert_loop(&read, &(tag, answer(204, "")), ["old", "new"]).await;
}

#[tokio::test(start_paused = true)]
async fn load_balancer_attributes_and_tags_merge_by_key() {
    let elb = |rest: &str, result: &str| {
        query("elasticloadbalancing", &format!("Version=2015-12-01&Action={rest}"), result)
    };
    let pairs = members(&[("z", "1"), ("a", "old")]);
    let attributes = format!("<Attributes>{pairs}</Attributes>");
    let modify = "ModifyTargetGroupAttributes&TargetGroupArn=t&Attributes.member.1.Key=a&Attributes.member.1.Value=old";
    let read = elb("DescribeTargetGroupAttributes&TargetGroupArn=t", &attributes);
    assert_loop(&read, &elb(modify, &attributes), ["old", "new"]).await;
    let tags = format!(
        "<TagDescriptions><member><ResourceArn>t</ResourceArn><Tags>{pairs}</Tags></member></TagDescriptions>"
    );
    let add =
        elb("AddTags&ResourceArns.member.1=t&Tags.member.1.Key=a&Tags.member.1.Value=old", "");
    assert_loop(&elb("DescribeTags&ResourceArns.member.1=t", &tags), &add, ["old", "new"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_wildcard_record_read_by_name_licenses_its_upsert_but_not_its_delete() {
    let record = |name| {
        format!(
            "<ResourceRecordSet><Name>{name}</Name><Type>A</Type><TTL>60</TTL></ResourceRecordSet>"
        )
    };
    let page = format!(
        "<ListResourceRecordSetsResponse><ResourceRecordSets>{}</ResourceRecordSets><IsTruncated>true</IsTruncated></ListResourceRecordSetsResponse>",
        record("\\052.example.com.")
    );
    let read = (
        rest(
            "route53",
            "GET /2013-04-01/hostedzone/Z/rrset?maxitems=1&name=%2A.example.com.&type=A",
            "",
        ),
        xml(page),
    );
    let batch = format!(
        "<ChangeResourceRecordSetsRequest><ChangeBatch><Comment>c</Comment><Changes><Change><Action>UPSERT</Action>{}</Change>\
         </Changes></ChangeBatch></ChangeResourceRecordSetsRequest>",
        record("*.Example.com")
    );
    let change = xml("<ChangeInfo><Id>/change/C1</Id><Status>PENDING</Status></ChangeInfo>");
    let write = (rest("route53", "POST /2013-04-01/hostedzone/Z/rrset", batch), change);
    assert_loop(&read, &write, ["UPSERT", "DELETE"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_scaling_group_and_its_tags_come_in_one_read() {
    let state = format!(
        "<AutoScalingGroups><member><AutoScalingGroupName>g</AutoScalingGroupName><MaxSize>3</MaxSize><Tags>{}</Tags>\
         <LaunchTemplate><LaunchTemplateId>lt-1</LaunchTemplateId><LaunchTemplateName>n</LaunchTemplateName><Version>7</Version>\
         </LaunchTemplate></member></AutoScalingGroups>",
        members(&[("a", "old")])
    );
    let read = query(
        "autoscaling",
        "Action=DescribeAutoScalingGroups&AutoScalingGroupNames.member.1=g",
        &state,
    );
    let update = "Action=UpdateAutoScalingGroup&AutoScalingGroupName=g&MaxSize=3&LaunchTemplate.LaunchTemplateId=lt-1&LaunchTemplate.Version=7";
    assert_loop(&read, &query("autoscaling", update, ""), ["=7", "=8"]).await;
    let tag = "Action=CreateOrUpdateTags&Tags.member.1.ResourceId=g&Tags.member.1.Key=a&Tags.member.1.Value=old";
    assert_loop(&read, &query("autoscaling", tag, ""), ["old", "new"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_alarm_is_the_same_alarm_in_three_protocols() {
    let alarm = json!({"AlarmName": "a", "Threshold": 80.0, "Period": 60});
    let in_cbor = |name, body: &Value, result: &Value| {
        let request = rest(
            "monitoring",
            &format!("POST /service/GraniteServiceVersion20100801/operation/{name}"),
            "",
        );
        let request = with_header(request, "smithy-protocol", "rpc-v2-cbor")
            .map(|_| cbor::encode(body).into());
        (request, ok("").map(|_| cbor::encode(result).into()))
    };
    let in_json = |name, body, result| {
        (
            aws::json("monitoring", &format!("GraniteServiceVersion20100801.{name}"), body),
            ok(result),
        )
    };
    let (names, shown, nothing) =
        (json!({"AlarmNames": ["a"]}), json!({"MetricAlarms": [alarm]}), json!({}));
    let in_xml = "<MetricAlarms><member><AlarmName>a</AlarmName><Threshold>80.0</Threshold><Period>60</Period></member></MetricAlarms>";
    let reads = [
        in_cbor("DescribeAlarms", &names, &shown),
        in_json("DescribeAlarms", &names, &shown),
        query("monitoring", "Action=DescribeAlarms&AlarmNames.member.1=a", in_xml),
    ];
    let writes = [
        (in_cbor("PutMetricAlarm", &alarm, &nothing), "application/cbor"),
        (in_json("PutMetricAlarm", &alarm, &nothing), "application/x-amz-json-1.1"),
        (
            query("monitoring", "Action=PutMetricAlarm&AlarmName=a&Threshold=80&Period=60", ""),
            "text/xml",
        ),
    ];
    for read in &reads {
        for (write, content_type) in &writes {
            let mut write = write.clone();
            write.1.headers_mut().insert("content-type", content_type.parse().unwrap());
            let reply = assert_suppressed(&rig("").await, read, &write).await;
            assert_eq!(reply.headers["content-type"], *content_type);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_bucket_is_one_resource_by_host_or_by_path() {
    let policy = |principal| format!(r#"{{"Statement":[{{"Principal":{{"AWS":{principal}}}}}]}}"#);
    let read = (rest("b.s3", "GET /?policy=", ""), ok(policy(r#""old""#)));
    let write = (rest("s3", "PUT /b?policy", policy(r#"["old"]"#)), answer(204, ""));
    assert_loop(&read, &write, ["old", "new"]).await;

    let tags = |first, second| {
        format!(
            "<Tagging><TagSet><Tag><Key>{first}</Key></Tag><Tag><Key>{second}</Key></Tag></TagSet></Tagging>"
        )
    };
    let write = with_header(
        rest("b.s3", "PUT /?tagging", tags("old", "z")),
        "x-amz-checksum-crc32",
        "AA==",
    );
    assert_loop(
        &(rest("b.s3", "GET /?tagging", ""), xml(tags("z", "old"))),
        &(write, xml("")),
        ["old", "new"],
    )
    .await;
}

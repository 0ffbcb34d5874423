//! Ordinary loops whose reads hold more, or less, than their writes.

use noopgate::model::IncidentKind;
use serde_json::json;

use crate::requests::*;
use crate::support::{Pair, ok, suspects, wait};

fn elb(rest: &str, result: &str) -> Pair {
    query("elasticloadbalancing", &format!("Version=2015-12-01&Action={rest}"), result)
}

fn rule(is_sticky: bool) -> Pair {
    let paths = "<Values><member>/old</member></Values>";
    let shown = format!(
        "<Rules><member><RuleArn>r</RuleArn><Conditions><member><Field>path-pattern</Field>{paths}\
         <PathPatternConfig>{paths}</PathPatternConfig></member></Conditions><Actions><member>\
         <Type>forward</Type><TargetGroupArn>blue</TargetGroupArn><ForwardConfig><TargetGroups><member>\
         <TargetGroupArn>blue</TargetGroupArn><Weight>1</Weight></member></TargetGroups>\
         <TargetGroupStickinessConfig><Enabled>{is_sticky}</Enabled></TargetGroupStickinessConfig>\
         </ForwardConfig></member></Actions></member></Rules>"
    );
    elb("DescribeRules&RuleArns.member.1=r", &shown)
}

#[tokio::test(start_paused = true)]
async fn a_listener_rule_is_the_same_in_its_short_and_long_forms() {
    for (paths, target) in [
        ("Values", "TargetGroupArn"),
        ("PathPatternConfig.Values", "ForwardConfig.TargetGroups.member.1.TargetGroupArn"),
    ] {
        let modify = format!(
            "ModifyRule&RuleArn=r&Conditions.member.1.Field=path-pattern&Conditions.member.1.{paths}.member.1=/old\
             &Actions.member.1.Type=forward&Actions.member.1.{target}=blue"
        );
        let write = elb(&modify, "");
        for (read, changed) in [
            (rule(false), edited(&write, "old", "new")),
            (rule(false), edited(&write, "blue", "green")),
            (rule(true), write.clone()),
        ] {
            let rig = rig("").await;
            assert_suppressed(&rig, &rule(false), &write).await;
            assert_forwarded_after(&rig, &read, &changed).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_collection_within_a_setting_equals_none() {
    let path = "/2015-03-31/functions/f/aliases/live";
    let alias = json!({"Name": "live", "FunctionVersion": "1"});
    let read = (rest("lambda", &format!("GET {path}"), ""), ok(&alias));
    let update = json!({"FunctionVersion": "1", "RoutingConfig": {"AdditionalVersionWeights": {}}});
    let write = (rest("lambda", &format!("PUT {path}"), update), ok(&alias));
    let rig = rig("").await;
    assert_suppressed(&rig, &read, &write).await;
    assert_forwarded_after(&rig, &read, &edited(&write, "{}", r#"{"2":0.5}"#)).await;
}

#[tokio::test(start_paused = true)]
async fn a_resources_own_name_is_no_suspect() {
    let group = "<AutoScalingGroups><member><AutoScalingGroupName>g</AutoScalingGroupName>\
        <DesiredCapacity>2</DesiredCapacity><MaxSize>3</MaxSize></member></AutoScalingGroups>";
    let read = query("autoscaling", "Action=DescribeAutoScalingGroups", group);
    let set = "Action=SetDesiredCapacity&AutoScalingGroupName=g&DesiredCapacity=2";
    let rig = rig("").await;
    assert_suppressed(&rig, &read, &query("autoscaling", set, "")).await;
    assert_eq!(suspects(&rig.finding(IncidentKind::NoopLoop)), ["DesiredCapacity", "MaxSize"]);
}

#[tokio::test(start_paused = true)]
async fn a_health_checks_path_is_not_shown() {
    let group = "<TargetGroups><member><TargetGroupArn>t</TargetGroupArn>\
        <HealthCheckPath>/up?key=hunter2</HealthCheckPath></member></TargetGroups>";
    let read = elb("DescribeTargetGroups&TargetGroupArns.member.1=t", group);
    let write = elb("ModifyTargetGroup&TargetGroupArn=t&HealthCheckPath=/up%3Fkey%3Dhunter3", "");
    let rig = rig("").await;
    rig.repeat(PASSES, &read, &write).await;
    let cause = serde_json::to_string(&rig.finding(IncidentKind::NoopLoop).cause).unwrap();
    assert!(cause.contains("HealthCheckPath") && !cause.contains("hunter"), "{cause}");
}

#[tokio::test(start_paused = true)]
async fn an_idempotency_token_that_a_read_echoes_is_no_change() {
    let (rig, mut last) = (rig("").await, String::new());
    for token in ('a'..).take(PASSES) {
        let update = json!({"deletionProtection": true, "clientRequestToken": token});
        let mut cluster = update.clone();
        cluster["status"] = "ACTIVE".into();
        call(&rig, &(rest("eks", "GET /clusters/c", ""), ok(json!({"cluster": cluster})))).await;
        let done = ok(json!({"update": {"id": "u", "status": "Successful"}}));
        let write = (rest("eks", "POST /clusters/c/update-config", update), done);
        last = call(&rig, &write).await.verdict().into();
        wait(30).await;
    }
    assert_eq!(last, "suppressed");
}

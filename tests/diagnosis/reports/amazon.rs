//! Reports about AWS.

use noopgate::model::IncidentKind::{FailingLoop, NoopLoop};
use serde_json::json;

use super::Expected::{Named, Suspected};
use super::check;
use crate::aws::{form, query, rest, xml};
use crate::rpc;
use crate::support::{answer, ok};

const CROSSPLANE: &str = "crossplane-provider-aws/v1";
const ACK: &str = "aws-controllers-k8s/v1";

fn encoded(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

/// crossplane-contrib/provider-upjet-aws 1164
#[tokio::test(start_paused = true)]
async fn a_policy_with_a_bad_version_is_refused_for_ever() {
    let arn = "PolicyArn=arn:aws:iam::111122223333:policy/reader";
    let document = |version| {
        let statement = json!({"Effect": "Allow", "Action": "sqs:ListQueues", "Resource": "*"});
        encoded(&json!({"Version": version, "Statement": [statement]}).to_string())
    };
    check(CROSSPLANE, FailingLoop, Named("PolicyDocument"), |pass| {
        let policy = "<Policy><DefaultVersionId>v1</DefaultVersionId></Policy>";
        let version = format!("<PolicyVersion><IsDefaultVersion>true</IsDefaultVersion><Document>{}</Document></PolicyVersion>", document("2012-10-17"));
        let mut refused = xml("<ErrorResponse><Error><Code>MalformedPolicyDocument</Code>\
            <Message>Syntax errors in policy.</Message></Error></ErrorResponse>");
        *refused.status_mut() = http::StatusCode::BAD_REQUEST;
        let sent = document(pass.pick("2021-10-17", "2008-10-17"));
        let create = format!("Action=CreatePolicyVersion&{arn}&SetAsDefault=true&PolicyDocument={sent}");
        vec![
            query("iam", &format!("Action=GetPolicy&{arn}"), policy),
            query("iam", &format!("Action=GetPolicyVersion&{arn}&VersionId=v1"), &version),
            pass.pick((form("iam", &create), refused), query("iam", &create, "")),
        ]
    })
    .await;
}

/// crossplane-contrib/provider-aws 2186
#[tokio::test(start_paused = true)]
async fn a_log_export_is_turned_on_and_off_in_turn() {
    check(CROSSPLANE, NoopLoop, Named("EnabledCloudwatchLogsExports"), |pass| {
        let (exports, verb) = match pass.number % 2 {
            0 => ("<EnabledCloudwatchLogsExports><member>error</member></EnabledCloudwatchLogsExports>", "Disable"),
            _ => ("", "Enable"),
        };
        let state = format!(
            "<DBInstance><DBInstanceIdentifier>db</DBInstanceIdentifier><MultiAZ>true</MultiAZ>\
             <DBInstanceStatus>available</DBInstanceStatus>{exports}</DBInstance>"
        );
        let modify = format!(
            "Action=ModifyDBInstance&DBInstanceIdentifier=db\
             &CloudwatchLogsExportConfiguration.{verb}LogTypes.member.1=error{}",
            pass.pick("", "&MultiAZ=false")
        );
        let describe = "Action=DescribeDBInstances&DBInstanceIdentifier=db";
        vec![query("rds", describe, &format!("<DBInstances>{state}</DBInstances>")), query("rds", &modify, &state)]
    })
    .await;
}

/// crossplane-contrib/provider-aws 642
#[tokio::test(start_paused = true)]
async fn a_cluster_refuses_two_kinds_of_update_in_one_request() {
    let logging =
        |types, enabled| json!({"clusterLogging": [{"types": types, "enabled": enabled}]});
    check(CROSSPLANE, FailingLoop, Named("logging.clusterLogging"), |pass| {
        let cluster = json!({"name": "c", "status": "ACTIVE", "logging": logging(json!(["api", "audit"]), false)});
        let mut refused = answer(400, json!({"message": "Only one type of update can be allowed."}));
        refused.headers_mut().insert("x-amzn-errortype", "InvalidParameterException".parse().unwrap());
        let mut update = json!({"logging": logging(json!(["api"]), true)});
        if !pass.is_changed {
            update["resourcesVpcConfig"] = json!({});
        }
        let accepted = ok(json!({"update": {"id": "u", "status": "Successful"}}));
        vec![
            (rest("eks", "GET /clusters/c", ""), ok(json!({ "cluster": cluster }))),
            (rest("eks", "POST /clusters/c/update-config", update), pass.pick(refused, accepted)),
        ]
    })
    .await;
}

/// aws-controllers-k8s/community 3012
#[tokio::test(start_paused = true)]
async fn a_controllers_own_tags_come_back_in_a_field_that_it_leaves_unset() {
    let call = |name: &str, body, answer| {
        rpc("cognito-idp", &format!("AWSCognitoIdentityProviderService.{name}"), body, answer)
    };
    check(ACK, NoopLoop, Suspected("UserPoolTags"), |pass| {
        let pool = json!({
            "Id": "p", "MfaConfiguration": "OFF", "LastModifiedDate": 1_798_761_600 + pass.number,
            "UserPoolTags": {"services.k8s.aws/namespace": "web"},
        });
        let describe =
            call("DescribeUserPool", json!({"UserPoolId": "p"}), json!({ "UserPool": pool }));
        let update = json!({"UserPoolId": "p", "MfaConfiguration": pass.pick("OFF", "ON")});
        vec![describe.clone(), call("UpdateUserPool", update, json!({})), describe]
    })
    .await;
}

/// aws-controllers-k8s/community 1919
#[tokio::test(start_paused = true)]
async fn iam_returns_a_trust_policy_without_its_spaces() {
    let trust = |service| {
        let statement = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": service}});
        json!({"Version": "2012-10-17", "Statement": [statement]})
    };
    check(ACK, NoopLoop, Named("AssumeRolePolicyDocument"), |pass| {
        let role = format!(
            "<Role><RoleName>r</RoleName><MaxSessionDuration>3600</MaxSessionDuration>\
             <AssumeRolePolicyDocument>{}</AssumeRolePolicyDocument></Role>",
            encoded(&trust("ec2.amazonaws.com").to_string())
        );
        let spaced = format!("{:#}", trust(pass.pick("ec2.amazonaws.com", "eks.amazonaws.com")));
        let update =
            format!("Action=UpdateAssumeRolePolicy&RoleName=r&PolicyDocument={}", encoded(&spaced));
        vec![
            query("iam", "Action=GetRole&RoleName=r", &role),
            query("iam", "Action=ListRolePolicies&RoleName=r", "<PolicyNames/>"),
            query("iam", &update, ""),
        ]
    })
    .await;
}

/// hashicorp/terraform-provider-aws 24737
#[tokio::test(start_paused = true)]
async fn rds_ignores_a_new_apply_method_for_an_unchanged_value() {
    check("Terraform/1.9", NoopLoop, Named("ApplyMethod"), |pass| {
        let parameters = "<Parameters><Parameter><ParameterName>wait_timeout</ParameterName>\
            <ParameterValue>60</ParameterValue><ApplyMethod>pending-reboot</ApplyMethod></Parameter></Parameters>";
        let describe = query("rds", "Action=DescribeDBParameters&DBParameterGroupName=g", parameters);
        let item = "Parameters.Parameter.1";
        let modify = format!(
            "Action=ModifyDBParameterGroup&DBParameterGroupName=g&{item}.ParameterName=wait_timeout\
             &{item}.ParameterValue={}&{item}.ApplyMethod=immediate",
            pass.pick(60, 90)
        );
        vec![describe.clone(), query("rds", &modify, ""), describe]
    })
    .await;
}

/// kubernetes-sigs/aws-load-balancer-controller 1051
#[tokio::test(start_paused = true)]
async fn a_rules_condition_is_read_in_a_longer_form_than_was_sent() {
    let call = |action: &str, result| {
        query("elasticloadbalancing", &format!("Action={action}&Version=2015-12-01"), result)
    };
    let rules = "<Rules><member><RuleArn>r</RuleArn><Priority>1</Priority><Conditions><member>\
        <Field>path-pattern</Field><Values><member>/a</member></Values>\
        <PathPatternConfig><Values><member>/a</member></Values></PathPatternConfig>\
        </member></Conditions></member></Rules>";
    check("aws-sdk-go/1.23", NoopLoop, Suspected("Conditions[0].PathPatternConfig"), |pass| {
        let modify = format!(
            "ModifyRule&RuleArn=r&Conditions.member.1.Field=path-pattern\
             &Conditions.member.1.Values.member.1={}",
            pass.pick("/a", "/b")
        );
        vec![call("DescribeRules&ListenerArn=l", rules), call(&modify, rules)]
    })
    .await;
}

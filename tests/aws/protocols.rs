//! What holds for every service: which requests are one write, and what an odd one does.

use bytes::Bytes;
use http::Request;
use noopgate::catalog::Catalog;
use noopgate::dialect::aws::Aws;
use noopgate::dialect::{Decoded, Effect, Incoming};
use noopgate::model::{Client, Controller, Digest, Key, Kind, Write};
use proptest::prelude::*;

use crate::requests::{self as aws, *};
use crate::support::with_header;

fn decode(catalog: &Catalog, request: Request<Bytes>) -> Decoded {
    let (head, body) = request.into_parts();
    let incoming = Incoming { host: head.uri.host().unwrap(), head: &head, body: Some(&body) };
    Decoded::new(&Aws, &incoming, catalog, &Key::derive(b"test key"))
}

fn write(catalog: &Catalog, request: Request<Bytes>) -> Write {
    match decode(catalog, request).effect {
        Effect::Write(write) => write,
        _ => panic!("not a write"),
    }
}

#[test]
fn requests_share_a_fingerprint_only_within_their_group() {
    let tag = |rest: &str| form("ec2", &format!("Action=CreateTags&ResourceId.1=i-1&{rest}"));
    let layers = |body| rest("lambda", "PUT /2015-03-31/functions/f/configuration", body);
    let acl = |canned| with_header(rest("b.s3", "PUT /?acl", ""), "x-amz-acl", canned);
    let scale = |rest: &str| {
        form("autoscaling", &format!("Action=UpdateAutoScalingGroup&AutoScalingGroupName=g&{rest}"))
    };
    let pipeline = |functions: [&str; 2]| {
        let body = serde_json::json!({"pipelineConfig": {"functions": functions}});
        rest("appsync", "POST /v1/apis/a/types/t/resolvers/r", body)
    };
    let groups = [
        vec![
            tag("Tag.1.Key=a&Tag.1.Value=b c&Tag.2.Key=z"),
            tag("Tag.1.Key=z&Tag.2.Value=b+c&Tag.2.Key=%61&Version=2016-11-15"),
            with_header(
                rest(
                    "ec2",
                    "GET /?Action=CreateTags&ResourceId.1=i-1&Tag.1.Key=a&Tag.1.Value=b%20c&Tag.2.Key=z",
                    "",
                ),
                "content-type",
                "application/x-www-form-urlencoded",
            ),
            signed(tag("Tag.1.Key=a&Tag.1.Value=b c&Tag.2.Key=z"), "ASIARTX3GSDSZ7Q2MNOP"),
        ],
        vec![tag("Tag.1.Key=a&Tag.1.Value=b%2Bc&Tag.2.Key=z")],
        vec![tag("Tag.1.Key=a&Tag.1.value=b c&Tag.2.Key=z")],
        vec![tag("Tag.1.Key=a&Tag.1.Value=b c&Tag.3.Key=z")],
        vec![tag("Tag.1.Key=a&Tag.1.Value=b c&Tag.2.Key=z&DryRun=true")],
        vec![signed(tag("Tag.1.Key=a&Tag.1.Value=b c&Tag.2.Key=z"), "another-account")],
        vec![layers(r#"{"Layers":["a","b"]}"#)],
        vec![layers(r#"{"Layers":["b","a"]}"#)],
        vec![pipeline(["a", "b"])],
        vec![pipeline(["b", "a"])],
        vec![acl("private"), with_header(acl("private"), "x-amz-date", "20270101T000000Z")],
        vec![acl("public-read")],
        vec![scale("MaxSize=1")],
        vec![scale("MaxSize=1&TerminationPolicies=")],
        vec![scale("TerminationPolicies.member.1=a&TerminationPolicies.member.2=b")],
        vec![scale("TerminationPolicies.member.1=b&TerminationPolicies.member.2=a")],
    ];
    let (catalog, mut seen) = (Catalog::new(&[]).unwrap(), Vec::new());
    for group in groups {
        let described = format!("{:?}", group[0]);
        let mut prints: Vec<_> =
            group.into_iter().map(|one| write(&catalog, one).fingerprint).collect();
        prints.dedup();
        assert!(prints.len() == 1 && !seen.contains(&prints[0]), "{described}");
        seen.extend(prints);
    }
}

#[test]
fn an_arn_or_a_queues_url_names_its_own_account() {
    let catalog = Catalog::new(&[]).unwrap();
    let alias =
        "PUT /2015-03-31/functions/arn:aws:lambda:us-east-1:444455556666:function:f/aliases/a";
    let queue = r#"{"QueueUrl": "https://sqs.us-east-1.amazonaws.com/444455556666/q"}"#;
    for request in [rest("lambda", alias, "{}"), aws::json("sqs", "AmazonSQS.TagQueue", queue)] {
        let id = write(&catalog, request).intents.remove(0).target.id;
        assert!(id.as_str().contains("/444455556666/us-east-1/"), "{id}");
    }
}

#[test]
fn a_call_has_the_kind_of_its_operation_whatever_its_method() {
    let catalog = Catalog::new(&[]).unwrap();
    for (request, service, kind) in [
        (form("ec2", "Action=DescribeVpcs"), "ec2", Kind::Read),
        (form("ec2", "Action=DescribeThingsOfTheFuture"), "ec2", Kind::Read),
        (form("ec2", "Action=ShredThingsOfTheFuture"), "ec2", Kind::Unknown),
        (rest("ec2", "GET /?Action=TerminateInstances&InstanceId.1=i-1", ""), "ec2", Kind::Delete),
        (form("sts", "Action=AssumeRole"), "sts", Kind::Token),
        (rest("eks", "GET /clusters/c/updates/u", ""), "eks", Kind::Poll),
        (
            form("email", "Action=DeleteIdentity&Version=2010-12-01&Identity=i"),
            "email",
            Kind::Delete,
        ),
        (rest("email", "GET /v2/email/identities", ""), "email", Kind::Read),
        (aws::json("no-such-service", "Api.ListThings", "{}"), "unknown", Kind::Read),
    ] {
        let client = Client { name: "c".into(), signed_in: false };
        let call = decode(&catalog, request).call(client, Digest::ABSENT, Controller::Unknown);
        assert_eq!((&*call.service, call.kind), (service, kind), "{}", call.operation);
    }
}

#[test]
fn a_data_call_touches_nothing() {
    let catalog = Catalog::new(&[]).unwrap();
    let copy = |line| with_header(rest("b.s3", line, ""), "x-amz-copy-source", "other/key");
    for request in [
        aws::json("sqs", "AmazonSQS.SendMessage", "{}"),
        form("sns", "Action=Publish&TopicArn=t&Message=m"),
        rest("lambda", "POST /2015-03-31/functions/f/invocations", "not JSON"),
        rest("b.s3", "PUT /a/key", "bytes"),
        copy("PUT /a/key?partNumber=1&uploadId=u"),
    ] {
        assert!(matches!(decode(&catalog, request).effect, Effect::None));
    }
    let whole_copy = write(&catalog, copy("PUT /a/key")).intents.remove(0);
    assert!(whole_copy.target.id.as_str().ends_with("/b/a/key") && whole_copy.obstacle.is_some());
}

/// Pieces of each format, so that most bodies get some way into a decoder.
fn scrambled_body() -> impl Strategy<Value = String> {
    let pieces = "& = . 1 2 member entry key Value Attribute Tag ResourceId IpPermissions Groups %FF é \
        <Change> </Change> <ResourceRecordSet> </ResourceRecordSet> <Name>n</Name> <Type/> <Changes/> \
        { } [ ] , : \"Attributes\" \"AttributeNames\" null";
    let piece = prop::sample::select(pieces.split_whitespace().collect::<Vec<_>>());
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

#[test]
fn a_scrambled_write_is_still_a_write_with_a_target() {
    let catalog = Catalog::new(&[]).unwrap();
    let config = ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest!(config, |(body in scrambled_body())| {
        let in_form = |host, action| form(host, &format!("Action={action}&{body}"));
        for request in [
            in_form("ec2", "CreateTags"),
            in_form("ec2", "ModifyInstanceAttribute"),
            in_form("ec2", "RevokeSecurityGroupIngress"),
            in_form("sns", "SetTopicAttributes"),
            in_form("sqs", "SetQueueAttributes"),
            aws::json("sqs", "AmazonSQS.SetQueueAttributes", &body),
            rest("route53", "POST /2013-04-01/hostedzone/Z/rrset", &body),
        ] {
            let intents = write(&catalog, request).intents;
            prop_assert!(!intents.is_empty() && intents.iter().all(|one| one.obstacle.is_some()));
        }
    });
}

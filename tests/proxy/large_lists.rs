//! The guards see the machines of a list of any size.

use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use http::{Request, Response};
use http_body_util::BodyExt;
use noopgate::codec::LARGEST_BODY;

use crate::rig::*;

const MACHINES: usize = 1500;

struct Api {
    host: &'static str,
    list: Bytes,
    read: fn() -> Request<Body>,
    delete: fn(usize) -> Request<Body>,
}

/// Only the last ten machines are in a protected cluster.
fn machines(item: impl Fn(usize, &str, &str) -> String) -> Vec<String> {
    let padding = "a".repeat(LARGEST_BODY / 1000);
    let cluster = |n| if n < MACHINES - 10 { "dev" } else { "prod" };
    (0..MACHINES).map(|n| item(n, cluster(n), &padding)).collect()
}

fn in_xml() -> Api {
    let items = machines(|n, cluster, padding| {
        format!(
            "<item><instancesSet><item><instanceId>i-{n}</instanceId><kernelId>{padding}</kernelId>\
             <instanceState><name>running</name></instanceState><tagSet><item>\
             <key>eks:cluster-name</key><value>{cluster}</value></item></tagSet></item>\
             </instancesSet></item>"
        )
    });
    let root = "DescribeInstancesResponse";
    Api {
        host: EC2,
        list: format!("<{root}><reservationSet>{}</reservationSet></{root}>", items.concat())
            .into(),
        read: || ec2("DescribeInstances"),
        delete: |n| ec2(&format!("TerminateInstances&InstanceId.1=i-{n}")),
    }
}

fn droplets(method: &str, path: &str) -> Request<Body> {
    let url = format!("https://{DROPLETS}/v2/droplets{path}");
    Request::builder().method(method).uri(url).body(full("")).unwrap()
}

fn in_json() -> Api {
    let items = machines(|n, cluster, padding| {
        format!(r#"{{"id":{n},"name":"{cluster}-{n}","status":"active","kernel":"{padding}"}}"#)
    });
    Api {
        host: DROPLETS,
        list: format!(r#"{{"droplets":[{}],"links":{{}}}}"#, items.join(",")).into(),
        read: || droplets("GET", ""),
        delete: |n| droplets("DELETE", &format!("/{n}")),
    }
}

async fn assert_protected(api: Api, encoding: &'static str, protocol: Protocol) {
    let mut list = api.list;
    if encoding == "gzip" {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&list).unwrap();
        list = encoder.finish().unwrap().into();
    }
    let served = list.clone();
    let origin = Origin::start(protocol, move |call| {
        let list = served.clone();
        async move {
            let is_get = call.method() == "GET";
            let form = call.into_body().collect().await.unwrap().to_bytes();
            Ok(match is_get || form.ends_with(b"DescribeInstances") {
                true => Response::builder().header("content-encoding", encoding).body(full(list)),
                false => Response::builder().body(full("")),
            }
            .unwrap())
        }
    })
    .await;
    let noopgate = Setup::before(&origin).policy("protect: ['prod*']").serve().await;
    let mut caller = noopgate.caller_of(api.host, protocol).await;
    assert!(caller.send((api.read)()).await.body == list);
    let mut held = Vec::new();
    for machine in [MACHINES - 2, MACHINES - 1, 0, 1] {
        held.push(caller.send((api.delete)(machine)).await.headers.contains_key("x-noopgate"));
    }
    assert_eq!(held, [false, true, false, false], "{encoding}");
}

#[tokio::test]
async fn the_last_machines_of_a_long_xml_list_are_protected() {
    assert_protected(in_xml(), "identity", Protocol::Http1).await;
    assert_protected(in_xml(), "gzip", Protocol::Http2).await;
}

#[tokio::test]
async fn the_last_machines_of_a_long_json_list_are_protected() {
    assert_protected(in_json(), "identity", Protocol::Http2).await;
    assert_protected(in_json(), "gzip", Protocol::Http1).await;
}

//! An incident is found by any name that a person may have for it.

use noopgate::model::{Finding, Owner, Verdict};

use crate::desk::*;
use crate::pools::*;
use crate::support::*;

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

#[tokio::test(start_paused = true)]
async fn an_owner_as_it_is_printed_and_a_self_link_find_their_incident() {
    let desk = Desk::new().await;
    let composite = Owner { kind: "XCluster".into(), ..owner("prod") };
    let owner = Owner {
        namespace: Some("shop".into()),
        composite: Some(composite.into()),
        ..owner("front")
    };
    desk.reporter.open(Finding { owner: Some(owner), ..finding("web") });
    desk.reporter.open(finding("web2"));
    for name in [
        "NodePool shop/front, part of XCluster prod",
        "shop/front",
        "XCluster prod",
        "https://container.googleapis.com/v1/projects/shop/zones/l/clusters/c/nodePools/web",
    ] {
        for key in ["q", "about"] {
            assert_eq!(
                desk.listed(&format!("{key}={}", encoded(name))).await,
                ["web"],
                "{key} {name}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_member_of_a_batch_finds_its_incident() {
    let desk = Desk::new().await;
    let body = "Action=CreateTags&Version=2016-11-15&ResourceId.1=i-0a&ResourceId.2=i-0b&Tag.1.Key=k&Tag.1.Value=v";
    let scope = "AWS4-HMAC-SHA256 Credential=AKIAEXAMPLE/20270101/us-east-1/ec2/aws4_request";
    let write = with_header(
        request("POST https://ec2.us-east-1.amazonaws.com/", body),
        "authorization",
        scope,
    );
    let write = with_header(write, "content-type", "application/x-www-form-urlencoded");
    for _ in 0..12 {
        let accepted = ok("<CreateTagsResponse><return>true</return></CreateTagsResponse>");
        desk.rig.exchange(write.clone(), accepted).await;
        wait(30).await;
    }
    for name in ["i-0a", "i-0b"] {
        let [found] = desk.listed(&format!("about={name}")).await.try_into().unwrap();
        let page = desk.words_of(&format!("/incidents/{found}")).await;
        assert!(page.contains("i-0a") && page.contains("i-0b"), "{page}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_fight_is_found_by_either_client() {
    let (desk, mut image) = (Desk::new().await, "COS");
    let url = "https://container.googleapis.com/v1/projects/p/locations/l/clusters/c/nodePools/web";
    for (client, wanted) in [("team-a", "UBUNTU"), ("team-ab", "COS")].into_iter().cycle().take(12)
    {
        let pool =
            serde_json::json!({"name": "web", "status": "RUNNING", "config": {"imageType": image}});
        desk.rig.exchange_as(client, request(&format!("GET {url}"), ""), ok(pool)).await;
        let write = request(&format!("PUT {url}"), serde_json::json!({"imageType": wanted}));
        desk.rig.exchange_as(client, write, ok(r#"{"name": "o", "status": "DONE"}"#)).await;
        image = wanted;
        wait(20).await;
    }
    for query in ["client=team-a", "client=team-ab", "q=team-ab"] {
        assert_eq!(desk.listed(&format!("kind=fight&{query}")).await.len(), 1, "{query}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_made_up_answer_is_listed_under_its_own_resource_and_client() {
    let desk = Desk::with_policy(
        "limits: [{ match: { client: stormy }, rate: 1/h, burst: 1, max_wait: 0s }]",
    )
    .await;
    let pools = Pools::new();
    for pool in ["first", "first", "second", "second", "third", "third", "third"] {
        pools.call(&desk, "stormy", "GET", pool, "").await;
    }
    for client in ["team-a", "team-ab", "team-ab"] {
        desk.call(&Finding { client: client.into(), ..finding("web") }, Verdict::Suppressed);
    }
    for (query, total) in [
        ("q=first", "1 call"),
        ("q=third", "3 calls"),
        ("client=team-a", "1 call"),
        ("q=team-a", "3 calls"),
    ] {
        assert!(
            desk.words_of(&format!("/calls?{query}")).await.contains(&format!(" {total} ")),
            "{query}"
        );
    }
    assert_eq!(desk.reported("by=resource", "spared").await[&pool_id("second")], 2);
    assert_eq!(desk.listed("q=second").await.len(), 1);
}

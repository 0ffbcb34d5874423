use super::noopgate;

#[test]
fn the_demo_stops_the_loop_names_its_cause_and_repairs_a_drift() {
    let demo = noopgate(&["demo"]);
    assert_eq!(demo.code, Some(0), "{}{}", demo.out, demo.err);
    let reached =
        demo.out.split("Updates sent: 30. Updates that reached the cloud: ").nth(1).unwrap();
    assert!(reached.split('.').next().unwrap().parse::<u32>().unwrap() <= 3, "{}", demo.out);
    for said in ["config.oauthScopes", "the drift is repaired", "storm", "held_change"] {
        assert!(demo.out.contains(said), "{said} in {}", demo.out);
    }
}

use super::noopgate;

#[test]
fn an_operation_shows_its_reads_and_its_fields() {
    let found = noopgate(&["catalog", "container", "nodepools.update", "--json"]).json();
    assert_eq!(found["suppressible"], true);
    assert!(found["reads"].as_array().unwrap().contains(&"nodePools.get".into()));
    assert!(
        noopgate(&["catalog", "gcp/container", "nodePools.update"])
            .out
            .contains("config.imageType")
    );
}

#[test]
fn a_provider_lists_its_services_and_a_service_its_operations() {
    let services = noopgate(&["catalog", "gcp", "--json"]).json();
    assert!(
        services["services"]
            .as_array()
            .unwrap()
            .iter()
            .any(|row| row["service"] == "gcp/container")
    );
    assert!(noopgate(&["catalog", "hetzner"]).out.contains("server.delete"));
}

#[test]
fn a_misspelled_name_gets_a_suggestion() {
    let ran = noopgate(&["catalog", "hetznr"]);
    assert_eq!(
        (ran.code, ran.err.trim()),
        (Some(2), "noopgate: the catalog has no service hetznr; did you mean hetzner/api?")
    );
}

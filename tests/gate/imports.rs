//! Each module imports only from the groups above it in `lib.rs`, and the rules stay pure.

use std::path::Path;

fn sources() -> impl Iterator<Item = (String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).map(move |path| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        (name, std::fs::read_to_string(path).unwrap())
    })
}

/// The top-level modules that a file names after `crate::`.
fn imports(text: &str) -> Vec<&str> {
    let code = text.split("#[cfg(test)]").next().unwrap();
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.map(|path| path.trim().split(|c: char| !c.is_alphanumeric()).next().unwrap()).collect()
}

#[test]
fn a_module_imports_only_from_the_groups_above_it() {
    let groups: Vec<&str> = include_str!("../../src/lib.rs").split("\n\n").collect();
    let group_of = |module: &str| groups.iter().position(|it| it.contains(&format!(" {module};")));
    let mut wrong = Vec::new();
    for (file, text) in sources() {
        let module = file.split(['/', '.']).next().unwrap();
        let is_wrong = |import: &&str| *import != module && group_of(import) >= group_of(module);
        wrong.extend(imports(&text).into_iter().filter(is_wrong).map(|it| format!("{file}: {it}")));
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn rules_use_no_store_reporter_or_runtime() {
    let rules: Vec<_> = sources().filter(|(file, _)| file.contains("/rules/")).collect();
    assert!(rules.len() > 20, "the rules have moved");
    for (file, text) in rules {
        let impure = ["store", "report", "context"];
        assert!(!imports(&text).iter().any(|import| impure.contains(import)), "{file}");
        assert!(!text.contains("tokio::"), "{file}");
    }
}

//! Fingerprints, over random bodies: blind to layout, and to nothing else.

use bytes::Bytes;
use noopgate::catalog::Catalog;
use noopgate::dialect::{self, Decoded, Incoming};
use noopgate::model::{Digest, Key};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn catalog() -> Catalog {
    let fields = json!({"set": {"same": ["set"]}, "text": {"same": ["json"]}, "loose": {"same": ["case", "text", "zero"]}});
    Catalog::new(&[json!({"service": "acme/api", "hosts": ["api.acme.test"], "resources": {"any": {"fields": fields}}})]).unwrap()
}

fn fingerprint(method: &str, path: &str, body: String) -> Digest {
    static CATALOG: std::sync::LazyLock<Catalog> = std::sync::LazyLock::new(catalog);
    let (head, _) =
        crate::support::request(&format!("{method} https://api.acme.test{path}"), "").into_parts();
    let (body, host) = (Bytes::from(body), "api.acme.test");
    let incoming = Incoming { host, head: &head, body: Some(&body) };
    let decoded =
        Decoded::new(dialect::of_host(host, &CATALOG).0, &incoming, &CATALOG, &Key::derive(b"k"));
    decoded.write().unwrap().fingerprint
}

/// Few letters, so that near misses are common: `["a", "b"]` and `["ab"]`, `"1"` and `1`.
fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..3).prop_map(Value::from),
        "[aA1\"\\]]{0,2}".prop_map(Value::from)
    ];
    scalar.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map("[ab.]{0,2}", inner, 0..3)
                .prop_map(|map| map.into_iter().collect()),
        ]
    })
}

/// The same JSON with its keys reversed, its letters escaped and spaces all over.
fn relaid(value: &Value) -> String {
    match value {
        Value::Object(members) => {
            let members = members
                .iter()
                .rev()
                .map(|(name, member)| format!("{} :\t{}", relaid(&json!(name)), relaid(member)));
            format!("{{\r\n{} }}", members.collect::<Vec<_>>().join(" , "))
        }
        Value::Array(items) => {
            format!("[ {} ]", items.iter().map(relaid).collect::<Vec<_>>().join(",\n"))
        }
        Value::String(text) => format!(
            "\"{}\"",
            text.chars().map(|c| format!("\\u{:04x}", c as u32)).collect::<String>()
        ),
        scalar => scalar.to_string(),
    }
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn equivalent_requests_share_a_fingerprint(
        method in "PUT|PATCH", plain in value(), embedded in value(), set in prop::collection::vec(value(), 0..4), turn in 0..4usize,
    ) {
        let mut turned = set.clone();
        turned.rotate_left(turn.min(set.len()));
        let embedded = json!([embedded]);
        let one = json!({"plain": plain, "set": set, "text": embedded.to_string(), "etag": "1"});
        let other = json!({"plain": plain, "set": turned, "text": relaid(&embedded), "etag": "2"});
        prop_assert_eq!(fingerprint(&method, "/a/b", one.to_string()), fingerprint(&method, "/a/b", relaid(&other)));
    }

    #[test]
    fn any_other_change_of_a_value_changes_it(method in "PUT|PATCH|POST", field in "plain|loose", one in value(), other in value()) {
        let of = |value: &Value| fingerprint(&method, "/a/b", json!({ &field: value }).to_string());
        prop_assert_eq!(of(&one) == of(&other), one == other);
    }

    #[test]
    fn a_set_with_other_members_changes_it(set in prop::collection::vec(value(), 0..3), more in value()) {
        let of = |set: &[Value]| fingerprint("PUT", "/a/b", json!({"set": set}).to_string());
        prop_assert_ne!(of(&set), of(&[&set[..], &[more]].concat()));
    }

    #[test]
    fn another_method_path_or_query_changes_it(
        one in ("PUT|PATCH|POST", "(/[ab]{1,2}){1,2}(\\?[ab]=[ab]?)?"), other in ("PUT|PATCH|POST", "(/[ab]{1,2}){1,2}(\\?[ab]=[ab]?)?"),
    ) {
        let of = |(method, path): &(String, String)| fingerprint(method, path, r#"{"size": 1}"#.into());
        prop_assert_eq!(of(&one) == of(&other), one == other);
    }
}

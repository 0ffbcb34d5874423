//! Google's two ways to list fields: `updateMask` and `fields`.

use super::names::CamelCase;
use crate::codec::DEEPEST;
use crate::model::FieldPath;

/// Bounds the work on `fields`, where one long prefix can stand before many names.
const MOST_PATHS: usize = 1000;

/// `a,b.c_d`, with `*` for everything. `None` for what is quoted or holds an inner wildcard.
pub(super) fn update_mask(text: &str, names: CamelCase<'_>) -> Option<Vec<FieldPath>> {
    let path = |path: &str| match path.trim() {
        "*" => Some(FieldPath::default()),
        path if path.split('.').all(is_name) => Some(names.path(path.split('.'))),
        _ => None,
    };
    text.split(',').map(path).collect()
}

/// `a,b/c,d(e,f)`. A closing `*` is the whole of its parent. `None` if it is malformed.
pub(super) fn read_mask(text: &str, names: CamelCase<'_>) -> Option<Vec<FieldPath>> {
    let mut paths = Vec::new();
    let mut steps: Vec<&str> = Vec::new();
    // How many steps lead to each open bracket.
    let mut open = Vec::new();
    for piece in text.split_inclusive([',', '(', ')']) {
        let name = piece.trim_end_matches([',', '(', ')']).trim();
        steps.truncate(open.last().copied().unwrap_or(0));
        steps.extend(name.split(['/', '.']).filter(|_| !name.is_empty()));
        let is_valid = |step: &&str| is_name(step) || *step == "*";
        if steps.len() > DEEPEST || paths.len() > MOST_PATHS || !steps.iter().all(is_valid) {
            return None;
        }
        if piece.ends_with('(') {
            open.push(steps.len());
        } else if !name.is_empty() {
            paths.push(names.path(steps.strip_suffix(&["*"]).unwrap_or(&steps).iter().copied()));
        }
        if piece.ends_with(')') {
            open.pop()?;
        }
    }
    open.is_empty().then_some(paths)
}

fn is_name(step: &str) -> bool {
    !step.is_empty()
        && step.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dotted(paths: Option<Vec<FieldPath>>) -> Option<String> {
        Some(paths?.iter().map(|path| path.0.join(".")).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_read_mask_expands_its_brackets() {
        let read = |text| dotted(read_mask(text, CamelCase::default()));
        assert_eq!(
            read("a,b/c,d(e,f(g),h/*),node_pools").unwrap(),
            "a b.c d.e d.f.g d.h nodePools"
        );
        for broken in ["a(b", "a)b", "a//b", "a b"] {
            assert_eq!(read(broken), None, "{broken}");
        }
    }

    #[test]
    fn an_update_mask_keeps_the_keys_of_a_map_as_written() {
        let maps = ["userLabels".into()];
        let update = |text| dotted(update_mask(text, CamelCase(&maps)));
        assert_eq!(update("display_name, user_labels.a_b").unwrap(), "displayName userLabels.a_b");
        assert_eq!(update("labels.`a.b`"), None);
        assert_eq!(update("rules.*.name"), None);
    }
}

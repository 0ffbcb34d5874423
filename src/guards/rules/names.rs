//! What names say: whether two pools are versions of one, and which project a number stands for.

/// These tell one version of a pool from the next, as do numbers and single letters.
const VERSION_WORDS: [&str; 8] = ["old", "new", "next", "blue", "green", "temp", "tmp", "canary"];

/// True of `web` and `web-2`, and of `web-blue` and `web-green`.
pub(super) fn are_versions(one: &str, other: &str) -> bool {
    stem(one).eq(stem(other))
}

fn stem(name: &str) -> impl Iterator<Item = &str> {
    let mut words = name.split(['-', '_', '.']);
    // AKS allows no dashes, so there a number follows the first word directly.
    let first = words.next().map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    let others = words.filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    first.into_iter().chain(others).filter(|word| word.len() > 1 && !VERSION_WORDS.contains(word))
}

/// The project in a Google id or link.
pub(super) fn project_in(text: &str) -> Option<&str> {
    text.split_once("/projects/")?.1.split('/').next()
}

/// An id that names its Google project by number. The project's own id reaches the same resource.
pub struct NumberedProject<'i> {
    service: &'i str,
    pub number: &'i str,
    path: &'i str,
}

impl<'i> NumberedProject<'i> {
    pub fn of(id: &'i str) -> Option<Self> {
        let (service, rest) = id.strip_prefix("gcp/")?.split_once('/')?;
        let (number, path) = rest.strip_prefix("projects/")?.split_once('/')?;
        number.bytes().all(|byte| byte.is_ascii_digit()).then_some(Self { service, number, path })
    }

    /// Whether `id` would be this resource, if its project had this number.
    pub fn is_like(&self, id: &str) -> bool {
        id.ends_with(self.path) && project_in(id).is_some_and(|project| self.id_in(project) == id)
    }

    pub fn id_in(&self, project: &str) -> String {
        format!("gcp/{}/projects/{project}/{}", self.service, self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::are_versions;

    #[test]
    fn a_suffix_or_a_colour_makes_a_version_and_another_word_does_not() {
        for (one, other) in [
            ("web", "web-2"),
            ("web-20260101120000", "web-20270101120000"),
            ("ingress-3f9a1c0", "ingress-b72e4d1"),
            ("web-blue", "web-green"),
            ("user1", "user2"),
        ] {
            assert!(are_versions(one, other), "{one} {other}");
        }
        for (one, other) in [("main", "spot"), ("pool-gpu", "pool-batch"), ("web", "web-spot")] {
            assert!(!are_versions(one, other), "{one} {other}");
        }
    }
}

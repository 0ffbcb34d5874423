//! The words of a search, and the names of resources as the clouds write them.

/// A pasted paragraph must not cost a pass over every incident for each of its words.
const MOST_WORDS: usize = 8;

/// Every word must be found. Case does not count.
#[derive(Clone)]
pub struct Search(Vec<Word>);

#[derive(Clone)]
struct Word {
    text: String,
    link: Option<Link>,
}

/// An ARN, a URL or a self-link. A resource's id has its parts in another order, or fewer of them.
#[derive(Clone)]
pub struct Link {
    names: Vec<String>,
    /// An ARN's provider, region and account.
    scope: Vec<String>,
}

impl Search {
    pub fn new(query: &str) -> Self {
        let word = |word: &str| {
            // The id of a list ends in `/*type`, and stands for all that lies below that slash.
            let text = word.find("/*").map_or(word, |at| &word[..=at]);
            Word { text: text.to_lowercase(), link: Link::parse(word) }
        };
        Self(query.split_whitespace().take(MOST_WORDS).map(word).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn finds<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a str>,
        resources: impl IntoIterator<Item = &'a str> + Clone,
    ) -> bool {
        self.missing_from(texts, resources).is_empty()
    }

    /// The words that are in none of `texts`, and are no link to one of `resources`.
    pub fn missing_from<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a str>,
        resources: impl IntoIterator<Item = &'a str> + Clone,
    ) -> Self {
        if self.is_empty() {
            return Self(Vec::new());
        }
        let all = texts.into_iter().collect::<Vec<_>>().join(" ").to_lowercase();
        let is_found = |word: &Word| {
            let leads_to_one = |link: &Link| resources.clone().into_iter().any(|id| link.names(id));
            all.contains(&word.text) || word.link.as_ref().is_some_and(leads_to_one)
        };
        Self(self.0.iter().filter(|word| !is_found(word)).cloned().collect())
    }
}

impl Link {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let owned = |text: &str| segments(text).map(String::from).collect();
        if let ["arn", _, _, region, account, name] = text.splitn(6, ':').collect::<Vec<_>>()[..] {
            return Some(Self {
                names: owned(name),
                scope: owned(&format!("aws:{region}:{account}")),
            });
        }
        let path = match text.split_once("//") {
            Some((_, url)) => url.split_once('/')?.1,
            None => text.strip_prefix('/').or(text.starts_with("projects/").then_some(&*text))?,
        };
        Some(Self { names: owned(path.split(['?', '#']).next()?), scope: Vec::new() })
    }

    pub fn names(&self, resource: &str) -> bool {
        let has = |name: &String| segments(resource).any(|it| it.eq_ignore_ascii_case(name));
        let own_name = segments(resource).last().unwrap_or_default();
        let is_version =
            |name: &str| name.starts_with('v') && name[1..].starts_with(char::is_numeric);
        // Both must have a collection such as `clusters`, and name the same member of each such one.
        let agrees = || {
            let pairs =
                self.names.rchunks_exact(2).filter(|pair| !is_version(&pair[1]) || has(&pair[1]));
            let mut shared = pairs.filter(|pair| has(&pair[0])).peekable();
            shared.peek().is_some() && shared.all(|pair| has(&pair[1]))
        };
        self.names.iter().any(|name| name.eq_ignore_ascii_case(own_name))
            && if self.scope.is_empty() { agrees() } else { self.scope.iter().all(has) }
    }
}

fn segments(text: &str) -> impl Iterator<Item = &str> {
    text.split(['/', ':']).filter(|segment| !segment.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    const POOL: &str = "gcp/container/projects/p/locations/z/clusters/c/nodePools/web";
    const GROUP: &str = "aws/eks/111122223333/us-east-1/cluster/c/nodegroup/web";
    const QUEUE: &str = "aws/sqs/111122223333/eu-west-1/jobs";
    const NETWORK: &str = "gcp/compute/projects/p/global/networks/n";
    const VAULT: &str =
        "azure/arm/subscriptions/s/resourcegroups/g/providers/microsoft.kv/vaults/k";

    #[test]
    fn a_clouds_own_name_for_a_resource_finds_that_resource_alone() {
        for (query, found) in [
            (
                "https://container.googleapis.com/v1/projects/p/zones/z/clusters/c/nodePools/web",
                POOL,
            ),
            ("//container.googleapis.com/projects/p/locations/z/clusters/c/nodePools/web", POOL),
            ("https://container.googleapis.com/v1/projects/p/zones/z/clusters/d/nodePools/web", ""),
            ("gcp/container/projects/p/locations/z/clusters/c/*nodePool", POOL),
            ("arn:aws:eks:us-east-1:111122223333:nodegroup/c/web/0ac3-11", GROUP),
            ("arn:aws:sqs:eu-west-1:111122223333:jobs", QUEUE),
            ("arn:aws:sqs:eu-west-1:444455556666:jobs", ""),
            ("https://sqs.eu-west-1.amazonaws.com/111122223333/jobs", QUEUE),
            ("https://www.googleapis.com/compute/v1/projects/p/global/networks/n", NETWORK),
            (
                "/subscriptions/s/resourceGroups/G/providers/Microsoft.Kv/vaults/k?api-version=1",
                VAULT,
            ),
        ] {
            let search = Search::new(query);
            let all = [POOL, GROUP, QUEUE, NETWORK, VAULT];
            let matches: String = all.into_iter().filter(|id| search.finds([*id], [*id])).collect();
            assert_eq!(matches, found, "{query}");
        }
    }
}

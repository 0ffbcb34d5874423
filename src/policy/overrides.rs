//! The `overrides` section. Every entry that matches a call applies; where two set the same key,
//! the first wins.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use foldhash::fast::FixedState;
use quick_cache::sync::Cache;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::layers::{DEFAULTS, drop_empty_sections, lay_over};
use super::mistake::{self, Mistake, require};
use super::{LoopPolicy, Matcher, Mode, checks};
use crate::model::{Call, Kind, ResourceId};

/// With more entries than this, a look-up in a cache is quicker than trying each entry.
const CACHED_ABOVE: usize = 32;
const CACHED_CALLS: usize = 20_000;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Overrides {
    entries: Vec<Override>,
    /// The policy's own `loops` section, as it was written.
    #[serde(skip)]
    loops: Value,
    #[serde(skip)]
    combinations: Combinations,
    #[serde(skip)]
    cache: Option<Arc<Cache<CallKey, Matches>>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Override {
    #[serde(rename = "match")]
    calls: Matcher,
    mode: Option<Mode>,
    #[serde(default)]
    #[schemars(with = "LoopPolicy")]
    loops: Map<String, Value>,
}

/// All that a matcher can see of a call.
type CallKey = ([SmolStr; 6], Kind, Option<ResourceId>);

/// The mode that the matching entries set, and the positions of those that set `loops`.
type Matches = (Option<Mode>, Vec<usize>);

/// The `loops` section under each set of entries that some call has matched. It is a search tree
/// that only grows, so that a call can borrow from it without a lock.
#[derive(Clone, Debug, Default)]
struct Combinations(OnceLock<Box<Combination>>);

#[derive(Clone, Debug)]
struct Combination {
    positions: Vec<usize>,
    loops: LoopPolicy,
    branches: [Combinations; 2],
}

impl Combinations {
    fn get(&self, positions: &[usize], build: impl Fn() -> LoopPolicy) -> &LoopPolicy {
        let (mut tree, mut hash) = (self, FixedState::default().hash_one(positions));
        loop {
            let node = tree.0.get_or_init(|| {
                let (positions, branches) = (positions.to_vec(), Default::default());
                Box::new(Combination { positions, loops: build(), branches })
            });
            if node.positions == positions {
                return &node.loops;
            }
            (tree, hash) = (&node.branches[hash as usize & 1], hash.rotate_right(1));
        }
    }
}

impl Overrides {
    /// Checks each entry's `loops` against the policy's own.
    pub fn resolve(&mut self, loops: &Value) -> Result<(), Mistake> {
        self.loops = loops.clone();
        self.cache = (self.entries.len() > CACHED_ABOVE).then(|| Cache::new(CACHED_CALLS).into());
        let mut checked = HashSet::default();
        for (position, entry) in self.entries.iter().enumerate() {
            let place = format!("overrides.{position}");
            let sets_something = entry.mode.is_some() || !entry.loops.is_empty();
            require(sets_something, &place, "it sets neither mode nor loops")?;
            if checked.insert(&entry.loops) {
                (self.combine(&[position]).and_then(|loops| checks::loops(&loops)))
                    .map_err(|mistake| mistake.under("loops").under(&place))?;
            }
        }
        Ok(())
    }

    fn combine(&self, positions: &[usize]) -> Result<LoopPolicy, Mistake> {
        let mut written = self.loops.clone();
        for position in positions.iter().rev() {
            let mut upper = self.entries[*position].loops.clone();
            drop_empty_sections(&mut upper, &written)?;
            written = lay_over(written, upper.into(), &DEFAULTS["loops"]);
        }
        mistake::read(&written)
    }

    pub fn for_call(&self, call: &Call) -> (Option<Mode>, Option<&LoopPolicy>) {
        let (mode, positions) = match &self.cache {
            None if self.entries.is_empty() => return (None, None),
            None => self.matches(call),
            Some(cache) => {
                let Call { client, provider, account, region, service, operation, .. } = call;
                let names = [&client.name, provider, account, region, service, operation];
                let key = (names.map(SmolStr::clone), call.kind, call.resource.clone());
                cache.get(&key).unwrap_or_else(|| {
                    let matches = self.matches(call);
                    cache.insert(key, matches.clone());
                    matches
                })
            }
        };
        let build = || self.combine(&positions).expect("each entry's keys were checked at load");
        (mode, (!positions.is_empty()).then(|| self.combinations.get(&positions, build)))
    }

    fn matches(&self, call: &Call) -> Matches {
        let (mut mode, mut positions) = (None, Vec::new());
        let entries = self.entries.iter().enumerate();
        for (position, entry) in entries.filter(|(_, entry)| entry.calls.matches(call)) {
            mode = mode.or(entry.mode);
            positions.extend((!entry.loops.is_empty()).then_some(position));
        }
        (mode, positions)
    }

    /// Whether every call of this client is bypassed, if the entries settle that.
    pub fn bypasses(&self, client: &str) -> Option<bool> {
        let mut entries = self.entries.iter().filter(|entry| entry.calls.matches_client(client));
        entries.find_map(|entry| match entry.mode? {
            Mode::Bypass => entry.calls.is_only_about_clients().then_some(true),
            Mode::Enforce | Mode::Observe => Some(false),
        })
    }

    pub fn matchers(&self) -> impl Iterator<Item = &Matcher> {
        self.entries.iter().map(|entry| &entry.calls)
    }
}

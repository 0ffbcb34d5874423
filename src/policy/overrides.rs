//! The `overrides` section. Every entry that matches a call applies; where two set the same key,
//! the first wins.

use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::layers::{DEFAULTS, drop_empty_sections, lay_over};
use super::mistake::{self, Mistake, require};
use super::{LoopPolicy, Matcher, Mode, checks};
use crate::model::Call;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Overrides {
    entries: Vec<Override>,
    #[serde(skip)]
    combinations: Branches,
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

/// By the position of the entry that is laid on next.
type Branches = Vec<OnceLock<Box<Combination>>>;

/// The `loops` section under some of the entries. Each is worked out once: those of one entry when
/// the policy is loaded, those of several when a call first needs them.
#[derive(Clone, Debug)]
struct Combination {
    written: Value,
    loops: LoopPolicy,
    with_earlier: Branches,
}

impl Combination {
    fn new(lower: &Value, entry: &Override, position: usize) -> Result<Box<Self>, Mistake> {
        let mut upper = entry.loops.clone();
        drop_empty_sections(&mut upper, lower)?;
        let written = lay_over(lower.clone(), upper.into(), &DEFAULTS["loops"]);
        let loops = mistake::read(&written)?;
        Ok(Box::new(Self { written, loops, with_earlier: vec![OnceLock::new(); position] }))
    }
}

impl Overrides {
    pub fn resolve(&mut self, loops: &Value) -> Result<(), Mistake> {
        for (position, entry) in self.entries.iter().enumerate() {
            let place = format!("overrides.{position}");
            let sets_something = entry.mode.is_some() || !entry.loops.is_empty();
            require(sets_something, &place, "it sets neither mode nor loops")?;
            let alone = Combination::new(loops, entry, position)
                .and_then(|alone| checks::loops(&alone.loops).map(|()| alone))
                .map_err(|mistake| mistake.under("loops").under(&place))?;
            self.combinations.push(alone.into());
        }
        Ok(())
    }

    pub fn for_call(&self, call: &Call) -> (Option<Mode>, Option<&LoopPolicy>) {
        let (mut mode, mut lower) = (None, None::<&Combination>);
        let entries = self.entries.iter().enumerate().rev();
        for (position, entry) in entries.filter(|(_, entry)| entry.calls.matches(call)) {
            mode = entry.mode.or(mode);
            if entry.loops.is_empty() {
                continue;
            }
            lower = match lower {
                None => self.combinations[position].get().map(Box::as_ref),
                Some(lower) => Some(lower.with_earlier[position].get_or_init(|| {
                    Combination::new(&lower.written, entry, position)
                        .expect("each entry's keys were checked at load")
                })),
            };
        }
        (mode, lower.map(|combination| &combination.loops))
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

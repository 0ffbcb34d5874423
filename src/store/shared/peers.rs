//! What a replica knows of the others: whether it can trust them, and their notes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use ciborium::Value;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::link::LEASE;

/// A silent replica may be cut off and still forwarding. After this long it is taken for dead.
pub const DEAD_AFTER: Duration = Duration::from_secs(300);

/// Records contain the times of several replicas, and the rules compare them.
const MAX_CLOCK_GAP: Duration = Duration::from_secs(2);

/// The topic of the note that stands for a replica's fingerprint key.
pub const KEY_TOPIC: &str = "fingerprint key";

/// One replica as Valkey has it: its id, the end of its lease there, and its encoded [`Note`].
pub type Member = (String, i64, Vec<u8>);

#[derive(Default, Serialize, Deserialize)]
pub struct Note {
    /// This replica's clock minus Valkey's.
    pub clock_offset_ms: i64,
    pub topics: BTreeMap<String, Value>,
}

impl Note {
    fn has_other_key_than(&self, other: &Note) -> bool {
        let keys = self.topics.get(KEY_TOPIC).zip(other.topics.get(KEY_TOPIC));
        keys.is_some_and(|(one, another)| one != another)
    }
}

#[derive(Default)]
pub struct Peers {
    own_topics: Mutex<BTreeMap<String, Value>>,
    view: ArcSwap<View>,
    /// A replica has ended its lease early. Until then, the view may still show the old one.
    distrusted_until: Mutex<Option<Instant>>,
    /// So many replicas are expected until then, though a server that was emptied lists fewer.
    expected: Mutex<Option<(usize, Instant)>>,
}

#[derive(Default)]
struct View {
    /// Until then, every replica is known to record each call.
    all_live_until: Option<Instant>,
    doubt: Option<&'static str>,
    notes: Vec<Note>,
    /// With this one, and with those whose leases have ended.
    replicas: usize,
}

impl Peers {
    pub fn are_trusted(&self) -> bool {
        let (view, now) = (self.view.load(), Instant::now());
        view.doubt.is_none()
            && view.all_live_until.is_some_and(|until| now < until)
            && self.distrusted_until.lock().is_none_or(|until| until <= now)
    }

    pub fn distrust_leases(&self) {
        *self.distrusted_until.lock() = Some(Instant::now() + LEASE);
    }

    /// Whether there are others, and one of them may be at work without the store.
    pub fn is_any_missing(&self) -> bool {
        let (view, now) = (self.view.load(), Instant::now());
        let is_short = |(count, until)| view.replicas < count && now < until;
        (view.replicas > 1 && view.all_live_until.is_none_or(|until| until <= now))
            || self.expected.lock().is_some_and(is_short)
    }

    /// The server may have lost its list of replicas.
    pub fn expect_the_same(&self) {
        let (mut expected, now) = (self.expected.lock(), Instant::now());
        let earlier = expected.filter(|(_, until)| now < *until).map_or(0, |(count, _)| count);
        *expected = Some((self.view.load().replicas.max(earlier), now + DEAD_AFTER));
    }

    pub fn publish(&self, topic: &str, note: &impl Serialize) {
        match Value::serialized(note) {
            Ok(note) => drop(self.own_topics.lock().insert(topic.into(), note)),
            Err(error) => tracing::error!(%error, topic, "cannot encode a note for other replicas"),
        }
    }

    pub fn notes<T: DeserializeOwned>(&self, topic: &str) -> Vec<T> {
        let view = self.view.load();
        view.notes.iter().filter_map(|note| note.topics.get(topic)?.deserialized().ok()).collect()
    }

    pub fn own_note(&self, clock_offset_ms: i64) -> Note {
        Note { clock_offset_ms, topics: self.own_topics.lock().clone() }
    }

    /// Takes in the answer to a renewal that was sent at `asked` and served at `server_ms`.
    pub fn update(&self, own: (&str, &Note), replicas: &[Member], asked: Instant, server_ms: i64) {
        let (own_id, own_note) = own;
        let notes: Vec<Note> = replicas
            .iter()
            .filter(|(id, lease_ends, _)| id != own_id && *lease_ends > server_ms)
            .filter_map(|(_, _, note)| ciborium::from_reader(note.as_slice()).ok())
            .collect();
        let shortest = replicas.iter().map(|(_, lease_ends, _)| lease_ends - server_ms).min();
        let shortest = shortest.and_then(|ms| u64::try_from(ms).ok()).map(Duration::from_millis);
        let gap = |note: &Note| note.clock_offset_ms.abs_diff(own_note.clock_offset_ms);
        let doubt = if shortest.is_none() {
            Some("a replica has crashed or is cut off")
        } else if notes.iter().any(|note| Duration::from_millis(gap(note)) > MAX_CLOCK_GAP) {
            Some("the replicas' clocks differ; set them right and restart")
        } else if notes.iter().any(|note| note.has_other_key_than(own_note)) {
            Some("the replicas' fingerprint keys differ; give them the same --fingerprint-key")
        } else {
            None
        };
        let all_live_until = shortest.map(|shortest| asked + shortest);
        let view = View { all_live_until, doubt, notes, replicas: replicas.len() };
        if all_live_until.is_some() && view.replicas >= self.expected.lock().map_or(0, |it| it.0) {
            // From now on, one that leaves the list has said so.
            self.expected.lock().take();
        }
        let before = self.view.swap(Arc::new(view));
        match doubt {
            _ if doubt == before.doubt => {}
            Some(cause) => tracing::warn!(cause, "suppression is paused"),
            None => tracing::info!("every replica is accounted for: suppression can resume"),
        }
    }
}

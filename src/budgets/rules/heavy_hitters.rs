//! The most frequent keys of an endless stream, in fixed memory.
//!
//! A key belongs to one small set. A key that finds its set full takes one call off the set's
//! weakest entry, and replaces it once nothing is left. Rare keys wear each other out, and frequent
//! ones keep exact counts.

use parking_lot::Mutex;

use super::meter::fading;
use crate::model::Time;

const WAYS: usize = 4;
/// A lone call fades to this in about three minutes.
const FORGOTTEN: f64 = 1e-4;
/// In seconds. Over less, a few calls would look like a high rate.
const SHORTEST_SPAN: f64 = 5.0;

pub struct HeavyHitters<T> {
    sets: Box<[Mutex<Vec<Entry<T>>>]>,
}

/// `calls` and `seconds` fade alike, so their ratio is a recent rate from the first moment.
struct Entry<T> {
    key: u64,
    calls: f64,
    seconds: f64,
    faded_at: Time,
    value: T,
}

impl<T> HeavyHitters<T> {
    pub fn new(capacity: usize) -> Self {
        Self { sets: (0..capacity / WAYS).map(|_| Mutex::default()).collect() }
    }

    /// Counts a call, and visits its entry if the key has or gains one.
    pub fn count<R>(
        &self,
        key: u64,
        now: Time,
        new: impl FnOnce() -> T,
        visit: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        let mut set = self.sets[key as usize % self.sets.len()].lock();
        if let Some(entry) = set.iter_mut().find(|entry| entry.key == key) {
            entry.calls += 1.0;
            return Some(visit(&mut entry.value));
        }
        if set.len() == WAYS {
            let weakest = (0..WAYS).min_by(|a, b| set[*a].calls.total_cmp(&set[*b].calls))?;
            set[weakest].calls -= 1.0;
            if set[weakest].calls > 0.0 {
                return None;
            }
            set.swap_remove(weakest);
        }
        let entry = Entry { key, calls: 1.0, seconds: 0.0, faded_at: now, value: new() };
        Some(visit(&mut set.push_mut(entry).value))
    }

    /// Visits a key's entry, if it has one, without counting a call.
    pub fn edit(&self, key: u64, visit: impl FnOnce(&mut T)) {
        let mut set = self.sets[key as usize % self.sets.len()].lock();
        if let Some(entry) = set.iter_mut().find(|entry| entry.key == key) {
            visit(&mut entry.value);
        }
    }

    pub fn sweep(&self, now: Time) {
        self.sweep_with(now, |_, _| ());
    }

    /// `fade` is given each value, with the weight that its earlier calls keep.
    pub fn sweep_with(&self, now: Time, fade: impl Fn(&mut T, f64)) {
        for set in &self.sets {
            set.lock().retain_mut(|entry| {
                let elapsed = now.since(std::mem::replace(&mut entry.faded_at, now));
                entry.calls *= fading(elapsed);
                fade(&mut entry.value, fading(elapsed));
                entry.seconds = (entry.seconds + elapsed.as_secs_f64()) * fading(elapsed);
                entry.calls > FORGOTTEN
            });
        }
    }

    /// Visits each entry with its recent calls, and the seconds over which they came.
    pub fn each(&self, now: Time, mut visit: impl FnMut(&T, f64, f64)) {
        for set in &self.sets {
            for entry in set.lock().iter() {
                let seconds = entry.seconds + now.since(entry.faded_at).as_secs_f64();
                visit(&entry.value, entry.calls, seconds.max(SHORTEST_SPAN));
            }
        }
    }
}

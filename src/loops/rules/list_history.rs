//! Each client's latest list of one scope, which can overrule its earlier read of a member.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::admit;
use super::reads::LatestRead;
use crate::model::{Listing, ResourceId, Time};

const MOST_CLIENTS: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListHistory {
    /// Every list since this time is accounted for.
    since: Option<Time>,
    renewed_at: Time,
    walks: Vec<Pagination>,
}

/// One client's way through the pages of a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pagination {
    client: SmolStr,
    began: Time,
    ended: Time,
    finished: bool,
}

/// What one scope knows of one client.
#[derive(Clone, Debug)]
pub struct ClientListing {
    scope: ResourceId,
    since: Option<Time>,
    walk: Option<Pagination>,
}

impl ListHistory {
    /// A member was written to.
    pub fn watch(&mut self, now: Time) {
        self.since.get_or_insert(now);
        self.renewed_at = now;
    }

    pub fn observe(&mut self, client: &SmolStr, listing: &Listing, began: Time, now: Time) {
        if self.since.is_none() {
            self.watch(began);
        }
        let finished = listing.finished;
        let Some(walk) = self.walks.iter_mut().find(|walk| walk.client == *client) else {
            let walk = Pagination { client: client.clone(), began, ended: now, finished };
            let dropped = admit(&mut self.walks, MOST_CLIENTS, walk, |walk| walk.ended);
            self.since = self.since.max(dropped.map(|walk| walk.ended));
            return;
        };
        // Of two lists that overtake each other, it is not known which the client acts on.
        let overtaken = began < walk.began;
        if !overtaken && (walk.finished || !listing.continued) {
            walk.began = began;
        }
        walk.ended = now;
        walk.finished = finished && !overtaken;
    }

    pub fn renewed_at(&self) -> Time {
        self.renewed_at
    }

    pub fn weight(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.walks[..])
    }
}

impl ClientListing {
    pub fn new(scope: &ResourceId, record: Option<&ListHistory>, client: &str) -> Self {
        let walk = |record: &ListHistory| record.walks.iter().find(|w| w.client == client).cloned();
        Self {
            scope: scope.clone(),
            since: record.and_then(|record| record.since),
            walk: record.and_then(walk),
        }
    }

    /// Whether no later list could have shown the resource and did not.
    pub(super) fn upholds(&self, reading: &LatestRead) -> bool {
        self.since.is_some_and(|since| since <= reading.began)
            && self.walk.as_ref().is_none_or(|walk| {
                let earlier = walk.began < reading.began && walk.ended < reading.ended;
                let showed_it = walk.began == reading.began
                    || (walk.began < reading.began
                        && reading.listed_in.as_ref() == Some(&self.scope));
                earlier || (showed_it && walk.finished)
            })
    }
}

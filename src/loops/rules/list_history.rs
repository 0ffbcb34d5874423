//! Each client's latest list of one scope, which can overrule its earlier read of a member.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::push_bounded;
use super::reads::LatestRead;
use crate::model::{Listing, ResourceId, Time};

const MOST_CLIENTS: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListHistory {
    /// Every list since this time is accounted for.
    since: Option<Time>,
    renewed_at: Time,
    #[serde(rename = "walks")]
    paginations: Vec<Pagination>,
}

/// One client's progress through the pages of a list.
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
    pagination: Option<Pagination>,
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
        let Some(pagination) =
            self.paginations.iter_mut().find(|pagination| pagination.client == *client)
        else {
            let pagination = Pagination { client: client.clone(), began, ended: now, finished };
            let dropped =
                push_bounded(&mut self.paginations, MOST_CLIENTS, pagination, |pagination| {
                    pagination.ended
                });
            self.since = self.since.max(dropped.map(|pagination| pagination.ended));
            return;
        };
        // Of two lists that overtake each other, it is not known which the client acts on.
        let overtaken = began < pagination.began;
        if !overtaken && (pagination.finished || !listing.continued) {
            pagination.began = began;
        }
        pagination.ended = now;
        pagination.finished = finished && !overtaken;
    }

    pub fn renewed_at(&self) -> Time {
        self.renewed_at
    }

    pub fn weight(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.paginations[..])
    }
}

impl ClientListing {
    pub fn new(scope: &ResourceId, record: Option<&ListHistory>, client: &str) -> Self {
        let pagination =
            |record: &ListHistory| record.paginations.iter().find(|w| w.client == client).cloned();
        Self {
            scope: scope.clone(),
            since: record.and_then(|record| record.since),
            pagination: record.and_then(pagination),
        }
    }

    /// Whether no later list could have shown the resource and did not.
    pub(super) fn confirms(&self, read: &LatestRead) -> bool {
        self.since.is_some_and(|since| since <= read.began)
            && self.pagination.as_ref().is_none_or(|pagination| {
                let earlier = pagination.began < read.began && pagination.ended < read.ended;
                let showed_it = pagination.began == read.began
                    || (pagination.began < read.began
                        && read.listed_in.as_ref() == Some(&self.scope));
                earlier || (showed_it && pagination.finished)
            })
    }
}

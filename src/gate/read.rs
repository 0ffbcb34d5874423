//! The way of a call that changes nothing: a read, a poll or a data call.

use std::sync::Arc;

use http::{Request, Response, StatusCode};

use super::body::Whole;
use super::memo::inflated;
use super::passage::{Ending, Passage, answer};
use super::{Body, Upstream};
use crate::dialect::{Effect, Inspected, Reading};
use crate::model::{ErrorClass, Observation, Outcome, ResourceId, Time};

/// A watched read whose answer is still to come.
struct Awaited<'a> {
    passage: &'a Passage,
    reading: &'a Reading,
    began: Time,
    observed: bool,
}

/// What an answer showed.
enum Shown {
    Resources(Arc<Inspected>),
    Nothing { gone: bool },
}

impl Passage {
    pub(super) async fn read(
        &self,
        request: Request<Body>,
        upstream: &impl Upstream,
        reason: &'static str,
    ) -> Ending {
        let awaited = match &self.decoded.effect {
            Effect::Read(reading) if reading.is_watched(&|id| self.watches(id)) => {
                Some(Awaited { passage: self, reading, began: self.now(), observed: false })
            }
            _ => None,
        };
        let nothing = Shown::Nothing { gone: false };
        let (ending, shown) = match self.queue().await {
            Some(throttled) => (throttled, nothing),
            None => match upstream.send(request).await {
                Ok(response) => {
                    self.look_at(response, awaited.as_ref().map(|read| read.reading), reason).await
                }
                Err(fault) => (self.unanswered(&fault), nothing),
            },
        };
        if let Some(awaited) = awaited {
            awaited.ended(shown).await;
        }
        ending
    }

    async fn look_at(
        &self,
        response: Response<Body>,
        watched: Option<&Reading>,
        reason: &'static str,
    ) -> (Ending, Shown) {
        let (head, mut body) = response.into_parts();
        let is_poll = matches!(self.decoded.effect, Effect::Poll(_));
        let needs_body = is_poll || head.status.is_client_error() || head.status.is_server_error();
        let whole = match needs_body || watched.is_some() {
            true => body.read_ahead(&self.gate.allowance).await,
            false => None,
        };
        let (raw, trailers) = match &whole {
            Some(Whole { bytes, trailers }) => (Some(bytes), trailers.as_ref()),
            None => (None, None),
        };
        let plain = raw.filter(|_| needs_body).and_then(|raw| inflated(&head.headers, raw));
        let mut inspected = true;
        let shown = match (self.outcome(&answer(&head, trailers, plain.as_ref())), watched) {
            (Outcome::Accepted(Some(operation)), _) if is_poll => {
                self.gate.loops.polled(&self.context(), &operation).await;
                Shown::Nothing { gone: false }
            }
            (Outcome::Accepted(_), Some(reading)) if head.status == StatusCode::OK => {
                let (key, protocol) = (&self.gate.shared.key, &*self.decoded.protocol);
                let answer = answer(&head, trailers, raw);
                let found = self
                    .settings
                    .decoder
                    .inspect(key, reading, protocol, &answer, &|id| self.watches(id));
                inspected = found.is_some();
                found.map_or(Shown::Nothing { gone: false }, Shown::Resources)
            }
            (Outcome::Rejected(error), _) => {
                Shown::Nothing { gone: error.class == ErrorClass::NotFound }
            }
            _ => Shown::Nothing { gone: false },
        };
        (Ending { inspected, ..Ending::forwarded(Response::from_parts(head, body), reason) }, shown)
    }

    fn watches(&self, id: &ResourceId) -> bool {
        self.gate.loops.watches(id)
    }

    async fn observe(&self, began: Time, observation: &Observation) {
        let cx = self.context();
        self.gate.loops.observe(&cx, began, observation).await;
        self.gate.guards.observe(&cx, observation).await;
    }
}

impl Awaited<'_> {
    async fn ended(mut self, shown: Shown) {
        let passage = self.passage;
        match shown {
            Shown::Nothing { gone } => passage.observe(self.began, &self.missed(gone)).await,
            Shown::Resources(inspected) => {
                for (id, state) in &inspected.kept {
                    let key = (passage.call.client.name.clone(), id.clone());
                    passage.gate.kept.states.insert(key, Arc::clone(state), state.json.len());
                }
                passage.observe(self.began, &inspected.observation).await;
            }
        }
        self.observed = true;
    }

    fn missed(&self, gone: bool) -> Observation {
        self.reading.missed(gone, &|id| self.passage.watches(id))
    }
}

/// A client that gives up on a read has had an error, which ends the freshness of its earlier one.
impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        if !self.observed {
            let (passage, began, missed) = (self.passage.clone(), self.began, self.missed(false));
            let observe = async move { passage.observe(began, &missed).await };
            drop(super::detach::Detached::new(&self.passage.gate.writes, observe));
        }
    }
}

//! One decision for a write, from the rulings on its members.

use std::mem::discriminant;

use super::incidents::Report;
use super::memory::Audience;
use super::records::record_of;
use super::{Context, LoopDecision, Loops, attempt};
use crate::diagnose::Treatment;
use crate::ledger::{Ledger, Pacing, Remedy, Ruling, Surroundings, Trouble};
use crate::model::{Intent, ResourceId, Time, TraceRef, Verdict, Write};
use crate::policy::Mode;
use crate::store::StoreError;

struct Member<'a> {
    intent: &'a Intent,
    id: ResourceId,
    near: Surroundings,
    ruling: Ruling,
}

impl Loops {
    /// `can_answer` says whether a success can be made up. An error or a throttle is paced here.
    pub async fn decide(
        &self,
        cx: &Context<'_>,
        write: &Write,
        can_answer: &(dyn Fn() -> bool + Sync),
    ) -> LoopDecision {
        let decision = self.try_decide(cx, write, can_answer).await;
        decision.unwrap_or(LoopDecision::Forward { reason: "store_unavailable" })
    }

    async fn try_decide(
        &self,
        cx: &Context<'_>,
        write: &Write,
        can_answer: &(dyn Fn() -> bool + Sync),
    ) -> Result<LoopDecision, StoreError> {
        let now = cx.shared.clock.now();
        let members = self.judge(cx, write, now).await?;
        let Some(lead) = lead(&members) else { return Ok(LoopDecision::Forward { reason: "new" }) };
        let remedy = lead.ruling.remedy;
        let error = (remedy == Remedy::Replay)
            .then(|| self.memory.errors.get(&Audience::of(cx.call, write)))
            .flatten();
        let agreed = members.len() == write.intents.len()
            && members.iter().all(|one| discriminant(&one.ruling.remedy) == discriminant(&remedy));
        let outrun = members.iter().any(|one| one.ruling.pacing == Pacing::Outrun);

        let (treatment, excuse) = match remedy {
            Remedy::Forward(reason) => (Treatment::Flag, Some(reason)),
            Remedy::Probe => (Treatment::Suppress, Some("probe")),
            // A real try is reported when it has failed again.
            Remedy::Replay if !agreed || error.is_none() => {
                return Ok(LoopDecision::Forward { reason: "failing" });
            }
            _ if !agreed => (Treatment::Batched, Some("batch")),
            _ if outrun => (Treatment::Outrun, Some("outrun")),
            Remedy::Suppress if !can_answer() => (Treatment::Unanswerable, Some("no_answer")),
            Remedy::Suppress => (Treatment::Suppress, None),
            Remedy::Replay => (Treatment::Replay, None),
            Remedy::Throttle(_) => (Treatment::Throttle, None),
        };
        let enforcing = cx.mode == Mode::Enforce;
        let excuse = excuse.or((!enforcing).then_some("observe"));
        let spared = match excuse {
            None => self.spare(cx, &members, now).await?.ok_or("stale_verdict"),
            Some(reason) => Err(reason),
        };
        let verdict = match (&spared, remedy) {
            (Err(_), _) => Verdict::Forwarded,
            (_, Remedy::Suppress) => Verdict::Suppressed,
            (_, Remedy::Replay) => Verdict::Replayed,
            _ => Verdict::Throttled,
        };
        // An unchanged member that rides along with a real change is no loop.
        let looping = members.len() == write.intents.len()
            && members.iter().all(|member| member.ruling.trouble.is_some());
        let reported = |trouble: &&Trouble| match trouble {
            Trouble::Fight(_) => true,
            Trouble::Failing(_) => spared.is_ok(),
            _ => looping,
        };
        let mut incident = None;
        if let Some(trouble) = lead.ruling.trouble.as_ref().filter(reported) {
            let message = error.as_ref().map_or("", |error| &error.message);
            let Ruling { since, period, insight, .. } = lead.ruling;
            let attempt = attempt(cx, lead.intent, now);
            let report = Report { attempt, trouble, treatment, since, period, insight, message };
            incident = Some(self.report(cx, write, report, verdict).await);
        }

        let pacing = lead.ruling.pacing;
        let (proved_by, incident) = match (spared, incident) {
            (Ok(proved_by), Some(incident)) => (proved_by, incident),
            (spared, _) => {
                if treatment == Treatment::Outrun && enforcing {
                    // Finding this out cost the cloud a few reads, which slower passes pay back.
                    tokio::time::sleep(cx.loops.pace.max_delay).await;
                }
                return Ok(LoopDecision::Forward { reason: spared.err().unwrap_or("unreported") });
            }
        };
        let pace = pacing.duration();
        if remedy != Remedy::Suppress && !pace.is_zero() {
            tokio::time::sleep(pace).await;
        }
        Ok(match (remedy, error) {
            (Remedy::Throttle(wait), _) => {
                LoopDecision::Throttle { incident, retry_after: wait.saturating_sub(pace) }
            }
            (_, Some(error)) => LoopDecision::Replay { incident, error: error.response.clone() },
            _ => {
                let polls = matches!(pacing, Pacing::Operation(_));
                LoopDecision::Suppress { incident, pace, polls, proved_by }
            }
        })
    }

    /// The members that have been seen before, each with its ruling.
    async fn judge<'a>(
        &self,
        cx: &Context<'_>,
        write: &'a Write,
        now: Time,
    ) -> Result<Vec<Member<'a>>, StoreError> {
        let mut members = Vec::new();
        for intent in &write.intents {
            let id = record_of(intent);
            let knows = |ledger: Option<&Ledger>| ledger.is_some_and(|ledger| ledger.knows(intent));
            if !self.store.get(id.as_str(), knows).await? {
                continue;
            }
            let near = self.surroundings(&cx.call.client.name, write, intent).await?;
            let (attempt, waived) = (attempt(cx, intent, now), self.waived.get().copied());
            let step = |ledger: &mut Ledger| ledger.judge(&attempt, &near, waived);
            let ruling = self.store.update(id.as_str(), step).await?;
            members.push(Member { intent, id, near, ruling });
        }
        Ok(members)
    }

    /// Takes each member's licence. `None` if one has lapsed since it was judged.
    async fn spare(
        &self,
        cx: &Context<'_>,
        members: &[Member<'_>],
        now: Time,
    ) -> Result<Option<Vec<TraceRef>>, StoreError> {
        let mut proved_by = Vec::new();
        for Member { intent, id, near, ruling } in members {
            let (attempt, waived) = (attempt(cx, intent, now), self.waived.get().copied());
            let step = |ledger: &mut Ledger| ledger.spare(&attempt, near, ruling, waived);
            let Some(spared) = self.store.update(id.as_str(), step).await? else { return Ok(None) };
            self.watch_scopes(intent, spared.renew, now).await;
            proved_by = spared.proved_by;
        }
        Ok(Some(proved_by))
    }
}

/// The member that speaks for a batch: one in a fight, else one that has to be forwarded.
fn lead<'m, 'a>(members: &'m [Member<'a>]) -> Option<&'m Member<'a>> {
    members.iter().min_by_key(|member| {
        let fights = matches!(member.ruling.trouble, Some(Trouble::Fight(_)));
        (!fights, member.ruling.remedy.spares(), member.ruling.remedy == Remedy::Probe, &member.id)
    })
}

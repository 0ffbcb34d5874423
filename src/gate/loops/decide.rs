//! One decision for a write, from the rulings on its members.

use std::mem::discriminant;
use std::sync::Arc;

use super::incidents::Report;
use super::memory::KeptError;
use super::records::record_of;
use super::{Context, LoopDecision, Loops, attempt};
use crate::diagnose::Treatment;
use crate::ledger::{Ledger, Pacing, Remedy, Ruling, Surroundings, Trouble};
use crate::model::{IncidentId, Intent, ResourceId, Time, TraceRef, Verdict, Write};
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
        let forward = |reason| Ok(LoopDecision::Forward { reason });
        let now = cx.shared.clock.now();
        let members = self.judge(cx, write, now).await?;
        let Some(lead) = lead(&members) else { return forward("new") };
        let Ruling { remedy, since, repeats: earlier, period, insight, .. } = lead.ruling;
        // An unchanged member that rides along with a real change is no loop.
        let looping = members.len() == write.intents.len()
            && members.iter().all(|member| member.ruling.trouble.is_some());
        let agreed = looping
            && members.iter().all(|one| discriminant(&one.ruling.remedy) == discriminant(&remedy));
        let is_reported = |trouble: &&Trouble| looping || matches!(trouble, Trouble::Fight(_));
        let Some(trouble) = lead.ruling.trouble.as_ref().filter(is_reported) else {
            return forward(if let Remedy::Forward(reason) = remedy { reason } else { "batch" });
        };
        let error = match remedy {
            Remedy::Replay { honoured } => self.memory.error_for(cx.call, write, honoured),
            _ => None,
        };
        let outrun = members.iter().any(|member| member.ruling.pacing == Pacing::Outrun);
        let (treatment, verdict) = match remedy {
            Remedy::Forward(reason) => (Treatment::Flag, Err(reason)),
            Remedy::Probe => (Treatment::Suppress, Err("probe")),
            Remedy::Replay { .. } if error.is_none() => (Treatment::Replay, Err("no_answer")),
            _ if !agreed => (Treatment::Batched, Err("batch")),
            _ if outrun => (Treatment::Outrun, Err("outrun")),
            Remedy::Suppress if !can_answer() => (Treatment::Unanswerable, Err("no_answer")),
            Remedy::Suppress => (Treatment::Suppress, Ok(Verdict::Suppressed)),
            Remedy::Replay { .. } => (Treatment::Replay, Ok(Verdict::Replayed)),
            Remedy::Throttle(_) => (Treatment::Throttle, Ok(Verdict::Throttled)),
        };
        let enforcing = cx.mode == Mode::Enforce;
        if treatment == Treatment::Outrun && enforcing {
            // Finding this out cost the cloud a few reads, which slower passes pay back.
            tokio::time::sleep(cx.loops.pace.max_delay).await;
        }
        let message = error.as_ref().map_or("", |error| &error.message);
        let attempt = attempt(cx, lead.intent, now);
        let report =
            Report { attempt, trouble, treatment, since, earlier, period, insight, message };
        let spared = match verdict {
            Ok(_) if !enforcing => Err("observe"),
            Ok(verdict) => {
                self.spare(cx, &members, now).await?.map(|by| (verdict, by)).ok_or("lapsed")
            }
            Err(reason) => Err(reason),
        };
        let (verdict, proved_by) = match spared {
            Ok(spared) => spared,
            // A real try is reported when it has failed again.
            Err(reason) if matches!(trouble, Trouble::Failing(_)) => return forward(reason),
            Err(reason) => {
                self.report(cx, write, report, Verdict::Forwarded).await;
                return forward(reason);
            }
        };
        let incident = self.report(cx, write, report, verdict).await;
        Ok(answer(&lead.ruling, incident, proved_by, error).await)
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
            let near = self.surroundings(&cx.call.client.name, write, intent, now)?;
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

async fn answer(
    ruling: &Ruling,
    incident: IncidentId,
    proved_by: Vec<TraceRef>,
    error: Option<Arc<KeptError>>,
) -> LoopDecision {
    let (pace, polls) = (ruling.pacing.duration(), matches!(ruling.pacing, Pacing::Operation(_)));
    let refusal = match (ruling.remedy, error) {
        (_, Some(error)) => LoopDecision::Replay { incident, error: Arc::clone(&error.response) },
        (Remedy::Throttle(wait), _) => {
            LoopDecision::Throttle { incident, retry_after: wait.saturating_sub(pace) }
        }
        _ => return LoopDecision::Suppress { incident, pace, polls, proved_by },
    };
    if !pace.is_zero() {
        tokio::time::sleep(pace).await;
    }
    refusal
}

/// The member that speaks for a batch: one in a fight, else one that has to be forwarded.
fn lead<'m, 'a>(members: &'m [Member<'a>]) -> Option<&'m Member<'a>> {
    members.iter().min_by_key(|member| {
        let fights = matches!(member.ruling.trouble, Some(Trouble::Fight(_)));
        (!fights, member.ruling.remedy.spares(), member.ruling.remedy == Remedy::Probe, &member.id)
    })
}

//! One decision for a write, from the assessments of its members.

use std::time::Duration;

use super::incidents::{Report, incident_id};
use super::records::record_of;
use super::rules::{Assessment, Loop, Pacing, Related, ResourceHistory};
use super::{Loops, attempt};
use crate::context::Context;
use crate::model::{Action, Decision, Intent, Reason, ResourceId, Time, TraceRef, Verdict, Write};
use crate::policy::Mode;
use crate::store::StoreError;

/// What should become of a write, provided that the gate can build the answer.
pub struct Plan<'a> {
    decision: Decision,
    /// The one that speaks for the batch is first. It is empty unless the write is part of a loop.
    members: Vec<Member<'a>>,
    at: Time,
}

struct Member<'a> {
    intent: &'a Intent,
    id: ResourceId,
    related: Related,
    assessment: Assessment,
}

impl Plan<'_> {
    pub fn decision(&self) -> &Decision {
        &self.decision
    }
}

impl Loops {
    /// `can_defer` says whether a made-up success can be an operation that is still running.
    pub async fn plan<'a>(&self, cx: &Context<'_>, write: &'a Write, can_defer: bool) -> Plan<'a> {
        let at = cx.services.clock.now();
        let no_loop =
            |reason| Plan { decision: Decision::forward(reason), members: Vec::new(), at };
        let Ok(members) = self.assess(cx, write, at).await else {
            return no_loop(Reason::StoreUnavailable);
        };
        let Some(Member { intent, assessment: lead, .. }) = members.first() else {
            return no_loop(Reason::New);
        };
        // An unchanged member that rides along with a real change is no loop.
        let looping = members.len() == write.intents.len()
            && members.iter().all(|member| member.assessment.found.is_some());
        let is_reported = |found: &&Loop| looping || matches!(found, Loop::Fight(_));
        let Some(found) = lead.found.as_ref().filter(is_reported) else {
            let is_own_reason = lead.decision.forwards() && lead.decision.reason != Reason::Probe;
            return no_loop(if is_own_reason { lead.decision.reason } else { Reason::Batch });
        };
        let agreed = looping
            && members.iter().all(|one| one.assessment.decision.reason == lead.decision.reason);
        let incident = incident_id(cx, found.kind(), intent);
        let (pace, longest) = (lead.pacing.duration(), cx.loops.pace.max_delay);
        let mut decision = lead.decision.clone();
        match &mut decision.action {
            Action::Forward => {}
            _ if !agreed => decision = Decision::forward(Reason::Batch),
            _ if members.iter().any(|member| member.assessment.pacing == Pacing::Outrun) => {
                // Finding this out cost the cloud a few reads, which slower passes pay back.
                decision = Decision { delay: longest, ..Decision::forward(Reason::Outrun) };
            }
            Action::Suppress { runs_for, .. }
                if can_defer && matches!(lead.pacing, Pacing::Operation(_)) =>
            {
                *runs_for = pace;
            }
            Action::Throttle { retry_after, message } => {
                *retry_after = retry_after.saturating_sub(pace);
                *message = format!(
                    "noopgate is slowing a repeated write. See: noopgate explain {incident}"
                );
                decision.delay = pace;
            }
            _ => decision.delay = pace.min(longest),
        }
        Plan { decision: decision.in_incident(incident), members, at }
    }

    /// Acts on the plan and reports it. `has_answer` says whether the gate could build its answer.
    pub async fn confirm(
        &self,
        cx: &Context<'_>,
        write: &Write,
        Plan { decision: mut planned, members, at }: Plan<'_>,
        has_answer: bool,
    ) -> Decision {
        let Some(Member { intent, assessment, .. }) = members.first() else { return planned };
        let Some(found) = &assessment.found else { return planned };
        if !planned.forwards() && !has_answer {
            planned = Decision::forward(Reason::NoModelAnswer);
        }
        let treatment = (planned.action.verdict(), planned.reason);
        let mut decision = match (cx.mode, planned.forwards()) {
            (Mode::Enforce, true) => planned,
            (Mode::Enforce, false) => match self.spare(cx, &members, at).await {
                Ok(Some(spans)) => {
                    if let Action::Suppress { proved_by, .. } = &mut planned.action {
                        *proved_by = spans;
                    }
                    planned
                }
                Ok(None) => Decision::forward(Reason::Lapsed),
                Err(_) => return Decision::forward(Reason::StoreUnavailable),
            },
            (_, true) => Decision { delay: Duration::ZERO, ..planned },
            (_, false) => Decision::forward(Reason::Observe),
        };
        let verdict = decision.action.verdict();
        decision.incident.take_if(|_| verdict == Verdict::Forwarded);
        // A real try is reported when it has failed again.
        if verdict != Verdict::Forwarded || !matches!(found, Loop::Failing(_)) {
            let Assessment { since, repeats: earlier, period, insight, .. } = *assessment;
            let attempt = attempt(cx, intent, at);
            let report = Report { attempt, found, treatment, since, earlier, period, insight };
            self.report(cx, write, report, verdict).await;
        }
        decision
    }

    /// The members that have been seen before. The one that speaks for the batch is first: one in
    /// a fight, or else one that has to be forwarded.
    async fn assess<'a>(
        &self,
        cx: &Context<'_>,
        write: &'a Write,
        now: Time,
    ) -> Result<Vec<Member<'a>>, StoreError> {
        let mut members = Vec::new();
        for intent in &write.intents {
            let id = record_of(intent);
            let knows = |it: Option<&ResourceHistory>| it.is_some_and(|it| it.knows(intent));
            if !self.store.get(id.as_str(), knows).await? {
                continue;
            }
            let related = self.related(&cx.call.client.name, write, intent, now)?;
            let (attempt, waived) = (attempt(cx, intent, now), self.waived.get().copied());
            let step = |history: &mut ResourceHistory| history.assess(&attempt, &related, waived);
            let assessment = self.store.update(id.as_str(), step).await?;
            members.push(Member { intent, id, related, assessment });
        }
        members.sort_by_cached_key(|Member { id, assessment, .. }| {
            let (decision, fights) =
                (&assessment.decision, matches!(assessment.found, Some(Loop::Fight(_))));
            (!fights, !decision.forwards(), decision.reason == Reason::Probe, id.clone())
        });
        Ok(members)
    }

    /// Records that each member is answered without the cloud, and gives the spans that prove it.
    /// `None` if a member's proof has ended since it was assessed.
    async fn spare(
        &self,
        cx: &Context<'_>,
        members: &[Member<'_>],
        now: Time,
    ) -> Result<Option<Vec<TraceRef>>, StoreError> {
        let mut proved_by = Vec::new();
        for Member { intent, id, related, assessment } in members {
            let (attempt, waived) = (attempt(cx, intent, now), self.waived.get().copied());
            let step = |it: &mut ResourceHistory| it.spare(&attempt, related, assessment, waived);
            let Some(spared) = self.store.update(id.as_str(), step).await? else { return Ok(None) };
            self.watch_scopes(intent, spared.renew, now).await;
            proved_by = spared.proved_by;
        }
        Ok(Some(proved_by))
    }
}

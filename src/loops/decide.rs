//! One decision for a write, from the assessments of its members.

use super::explain::Treatment;
use super::incidents::{Report, incident_id};
use super::records::record_of;
use super::rules::{Assessment, Loop, Pacing, Related, ResourceHistory, Slowing};
use super::{Loops, attempt};
use crate::context::Context;
use crate::model::{
    Action, Decision, Intent, Reason, ResourceId, Savings, Time, TraceRef, Verdict, Write,
};
use crate::policy::Mode;
use crate::store::StoreError;

/// What should become of a write, provided that the gate can build the answer.
pub struct Plan<'a> {
    decision: Decision,
    pacing: Pacing,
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

    fn no_loop(reason: Reason, at: Time) -> Self {
        let decision = Decision::forward(reason);
        Self { decision, pacing: Pacing::default(), members: Vec::new(), at }
    }
}

impl Loops {
    pub async fn plan<'a>(&self, cx: &Context<'_>, write: &'a Write) -> Plan<'a> {
        let at = cx.services.clock.now();
        let Ok(members) = self.assess(cx, write, at).await else {
            return Plan::no_loop(Reason::StoreUnavailable, at);
        };
        let Some(Member { intent, assessment: lead, .. }) = members.first() else {
            return Plan::no_loop(Reason::New, at);
        };
        // An unchanged member that rides along with a real change is no loop.
        let looping = members.len() == write.intents.len()
            && members.iter().all(|member| member.assessment.found.is_some());
        let is_reported = |found: &&Loop| looping || matches!(found, Loop::Fight(_));
        let Some(found) = lead.found.as_ref().filter(is_reported) else {
            let is_own_reason = lead.decision.forwards() && lead.decision.reason != Reason::Probe;
            return Plan::no_loop(
                if is_own_reason { lead.decision.reason } else { Reason::Batch },
                at,
            );
        };
        let assessments = || members.iter().map(|member| &member.assessment);
        let agreed = looping && assessments().all(|it| it.decision.reason == lead.decision.reason);
        let incident = incident_id(cx, found.kind(), intent);
        let mut decision = match agreed || lead.decision.forwards() {
            true => lead.decision.clone(),
            false => Decision::forward(Reason::Batch),
        };
        let quickest = assessments().map(|it| it.pacing).min_by_key(|pacing| pacing.delay);
        let pacing = quickest.filter(|_| looping).unwrap_or_default();
        if let Action::Throttle { retry_after, message } = &mut decision.action {
            *retry_after = retry_after.saturating_sub(pacing.delay);
            *message =
                format!("noopgate is slowing a repeated write. See: noopgate explain {incident}");
        }
        Plan { decision: decision.in_incident(incident), pacing, members, at }
    }

    /// Acts on the plan and reports it. `has_answer` says whether the gate could build its answer.
    pub async fn confirm(
        &self,
        cx: &Context<'_>,
        write: &Write,
        Plan { mut decision, pacing, members, at }: Plan<'_>,
        has_answer: bool,
    ) -> Decision {
        let Some(Member { intent, assessment, .. }) = members.first() else { return decision };
        let Some(found) = &assessment.found else { return decision };
        if !decision.forwards() && !has_answer {
            decision.forward_instead(Reason::NoModelAnswer);
        }
        let (planned, reason) = (decision.action.verdict(), decision.reason);
        let treatment = Treatment { verdict: planned, reason, slowing: pacing.slowing };
        if cx.mode == Mode::Enforce {
            let writes_by_slowing = pacing.spared / pacing.calls_per_pass.max(1.0);
            decision.savings =
                Savings { by_slowing: pacing.spared, writes_by_slowing, would_spare: 0.0 };
            if pacing.slowing == Slowing::Active || !decision.forwards() {
                decision.delay = pacing.delay;
            }
            if !decision.forwards() {
                match (self.spare(cx, &members, at).await, &mut decision.action) {
                    (Ok(Some(spans)), Action::Suppress { proved_by }) => *proved_by = spans,
                    (Ok(Some(_)), _) => {}
                    (Ok(None), _) => decision.forward_instead(Reason::Lapsed),
                    (Err(_), _) => return Decision::forward(Reason::StoreUnavailable),
                }
            }
        } else {
            let Pacing { spared_share, calls_per_pass, .. } = pacing;
            let this_write = if decision.forwards() { 0.0 } else { 1.0 - spared_share };
            decision.savings.would_spare = spared_share * calls_per_pass + this_write;
            if !decision.forwards() {
                decision.forward_instead(Reason::Observe);
            }
        }
        let verdict = decision.action.verdict();
        // A forwarded write that keeps being rejected is reported when it has been rejected again.
        let is_reported_later = verdict == Verdict::Forwarded
            && matches!(found, Loop::Failing(failure) if !failure.is_of_operation());
        if !is_reported_later {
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
            let assessment = self.update_with_values(id.as_str(), step).await?;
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
            let Some(spared) = self.update_with_values(id.as_str(), step).await? else {
                return Ok(None);
            };
            self.watch_scopes(intent, spared.renew, now).await;
            self.watch_ancestors(intent, spared.renew, now).await;
            proved_by = spared.proved_by;
        }
        Ok(Some(proved_by))
    }
}

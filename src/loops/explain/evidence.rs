//! Puts each condition behind a verdict into words.

use std::time::Duration;

use super::Diagnosis;
use crate::loops::rules::{Condition, Fit, Ignored, Loop, Proof, Staleness};
use crate::model::Evidence;
use crate::policy::duration;

impl Diagnosis<'_> {
    pub(super) fn evidence(&self) -> Vec<Evidence> {
        let fact = |condition: &str, holds, detail: String| Evidence {
            condition: condition.into(),
            holds,
            detail,
        };
        let identical = |holds| {
            let detail =
                if holds { "is the same each time" } else { "differs from one to the next" };
            fact("identical", holds, format!("The request {detail}."))
        };
        match self.found {
            Loop::Noop(proof) => Vec::from(Condition::ALL.map(|condition| {
                fact(condition.as_str(), proof.meets(condition), self.detail(proof, condition))
            })),
            Loop::Failing(failure) => {
                let after = duration::format(self.attempt.policy.backoff.after);
                let detail =
                    format!("It has failed for at least {after}, last with {}.", failure.code);
                vec![fact("same_error", true, detail), identical(failure.is_identical())]
            }
            Loop::Versions { identical: same } => {
                let detail = format!("The cloud accepts one about every {}.", rounded(self.period));
                vec![fact("repeated", true, detail), identical(*same)]
            }
            Loop::Fight(fight) => {
                let detail = format!(
                    "The write has been undone and sent again at least twice. A round took {}.",
                    rounded(fight.cycle)
                );
                vec![fact("undone", true, detail)]
            }
        }
    }

    fn detail(&self, proof: &Proof, condition: Condition) -> String {
        let policy = self.attempt.policy;
        match condition {
            Condition::Declarative => match &self.attempt.intent.obstacle {
                Some(obstacle) => {
                    let field = obstacle.field.as_ref().map(|field| format!(" (`{field}`)"));
                    let hazard = obstacle.hazard.describe();
                    format!("The write {hazard}{}.", field.unwrap_or_default())
                }
                None if proof.fit == Fit::Uncovered => {
                    "The read has a mask or an API version that does not show all that the write \
                     sets."
                        .into()
                }
                None => "The write only sets fields, and a read shows them.".into(),
            },
            Condition::Satisfied => describe_fit(proof).into(),
            Condition::Repeated if proof.does_work => {
                let field = self.recorded.side_effect.as_ref().filter(|field| !field.is_root());
                let field = field.map_or("An output field".into(), |field| format!("`{field}`"));
                format!(
                    "{field} changes after each write and never by itself, so the write does work."
                )
            }
            Condition::Repeated => format!(
                "{} of {} forwarded writes changed nothing, as a read at least {} later showed.",
                proof.confirmed,
                proof.needed,
                duration::format(policy.settle)
            ),
            Condition::Fresh => self.describe_freshness(proof.stale),
            Condition::NotOwed if proof.owed => format!(
                "Another write may have changed these fields, or noopgate has lost records of them. \
                 The write is forwarded until they have been left alone for {}.",
                duration::format(policy.linger)
            ),
            Condition::NotOwed => "No other write may still change these fields.".into(),
            Condition::NoProbeDue => match proof.probe_gap.map(duration::format) {
                None => "Probes are off.".into(),
                Some(gap) if proof.probe_due => format!(
                    "The cloud has not accepted the write for {gap}, so a test of the proof is due."
                ),
                Some(gap) => {
                    format!("To test the proof, the write is forwarded again after {gap}.")
                }
            },
        }
    }

    fn describe_freshness(&self, stale: Option<Staleness>) -> String {
        let limit = duration::format(self.attempt.policy.fresh_read);
        let latest = match stale {
            Some(Staleness::Unread) => return "The client writes without reading first.".into(),
            None => format!("showed the resource at rest, within {limit} of the write"),
            Some(Staleness::Old) => format!("is more than {limit} old"),
            Some(Staleness::Missed) => "did not show the resource".into(),
            Some(Staleness::Overruled) => "is a list that is unfinished or left it out".into(),
            Some(Staleness::Unsettled) => "showed the resource busy or failed".into(),
            Some(Staleness::Superseded) => "is out of date: the resource has changed since".into(),
            Some(Staleness::Spent) => "came before the last time that it sent this write".into(),
            Some(Staleness::OtherCredential) => {
                "had another credential, and the client has not signed in to the proxy".into()
            }
            Some(Staleness::OtherToken) => {
                "did not show a token or a read-only value that the write carries".into()
            }
        };
        format!("The client's latest read {latest}.")
    }
}

fn describe_fit(proof: &Proof) -> &'static str {
    match proof.fit {
        Fit::Satisfied => "The resource already has every value that the write sets.",
        Fit::Ignored if proof.ignored == Some(Ignored::Proven) => {
            "The resource has other values, but the cloud's own answer showed that it ignores the \
             write."
        }
        Fit::Ignored if proof.ignored.is_some() => {
            "The resource has other values, but no read has shown the write change them, and the \
             policy says `ignored: suppress`."
        }
        Fit::Ignored => {
            "The resource has other values. Either the cloud ignores the write, or something \
             outside the proxy reverts it at once."
        }
        Fit::Undone => "The resource once had the values that the write sets, and now has others.",
        Fit::Unread | Fit::Uncovered => "No read shows what the write sets.",
    }
}

fn rounded(span: Duration) -> String {
    duration::format(Duration::from_secs(span.as_secs().max(1)))
}

//! The six conditions under which a write would change nothing.

use std::time::Duration;

use super::view_history::ViewHistory;
use super::write_history::{Acceptance, MOST_FIELDS, WriteHistory};
use super::{Attempt, Related, ResourceHistory};
use crate::model::{Assignment, Health, Intent, Reach, Reason, Time, TraceRef};
use crate::policy::OnIgnored;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Declarative,
    Satisfied,
    Repeated,
    Fresh,
    NotOwed,
    NoProbeDue,
}

impl Condition {
    pub const ALL: [Condition; 6] = [
        Self::Declarative,
        Self::Satisfied,
        Self::Repeated,
        Self::Fresh,
        Self::NotOwed,
        Self::NoProbeDue,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Declarative => "declarative",
            Self::Satisfied => "satisfied",
            Self::Repeated => "repeated",
            Self::Fresh => "fresh",
            Self::NotOwed => "not_owed",
            Self::NoProbeDue => "no_probe_due",
        }
    }

    /// Why a write that fails it is forwarded.
    pub(super) fn reason(self) -> Reason {
        match self {
            Self::Declarative => Reason::NotDeclarative,
            Self::Satisfied => Reason::NotSatisfied,
            Self::Repeated => Reason::Unconfirmed,
            Self::Fresh => Reason::NoFreshRead,
            Self::NotOwed => Reason::Owed,
            Self::NoProbeDue => Reason::Probe,
        }
    }
}

/// How the state stands to what the write sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fit {
    Unread,
    /// The read cannot show all that the write sets.
    Uncovered,
    Satisfied,
    /// It differs, and no read has ever shown otherwise.
    Ignored,
    /// It differs, but a read has shown the write's values.
    Undone,
}

/// Why the client's latest read is not fresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Staleness {
    Unread,
    Missed,
    Overruled,
    Old,
    Unsettled,
    Superseded,
    Spent,
    OtherCredential,
    OtherToken,
}

/// How it is known that the cloud ignores a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ignored {
    /// The cloud's own answer showed the values that the reads show.
    Proven,
    /// The policy says `ignored: suppress`.
    Assumed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Proof {
    pub declarative: bool,
    pub fit: Fit,
    /// Why a write that the state does not satisfy counts as satisfied all the same.
    pub ignored: Option<Ignored>,
    /// `ignored: suppress` would have the write suppressed.
    pub lacks_only_opt_in: bool,
    /// An output field moved after the latest write, and has never moved without one.
    pub does_work: bool,
    /// At most `needed`.
    pub confirmed: u32,
    pub needed: u32,
    pub stale: Option<Staleness>,
    pub owed: bool,
    pub probe_due: bool,
    /// `None` with probes off.
    pub probe_gap: Option<Duration>,
}

impl Proof {
    pub fn meets(&self, condition: Condition) -> bool {
        match condition {
            Condition::Declarative => self.declarative && self.fit != Fit::Uncovered,
            Condition::Satisfied => self.fit == Fit::Satisfied || self.ignored.is_some(),
            Condition::Repeated => self.confirmed >= self.needed,
            Condition::Fresh => self.stale.is_none(),
            Condition::NotOwed => !self.owed,
            Condition::NoProbeDue => !self.probe_due,
        }
    }

    /// The conditions that are not met, in order.
    pub fn failed(&self) -> impl Iterator<Item = Condition> {
        Condition::ALL.into_iter().filter(|&condition| !self.meets(condition))
    }
}

impl ResourceHistory {
    pub(super) fn prove(
        &self,
        write: &WriteHistory,
        attempt: &Attempt<'_>,
        related: &Related,
    ) -> Proof {
        let Attempt { call, intent, policy, now, .. } = *attempt;
        let view = self.view_for(&call.client.name);
        let fit = view.map_or(Fit::Unread, |view| fit(write, view, intent));
        let read_values = (view.and_then(|view| view.state.as_ref()))
            .filter(|_| fit == Fit::Ignored && intent.sets.len() <= MOST_FIELDS)
            .filter(|_| write.acceptances.iter().any(|it| it.echo.is_some()))
            .map(|state| write.values_in(state));
        let echoes_read = |it: &Acceptance| it.echo.is_some() && it.echo == read_values;
        let ignored = match fit {
            Fit::Ignored if policy.ignored == OnIgnored::Suppress => Some(Ignored::Assumed),
            Fit::Ignored if write.acceptances.iter().any(echoes_read) => Some(Ignored::Proven),
            _ => None,
        };

        let disturbed_until = self.rivalled_until(intent).max(related.disturbed_until);
        let quiet_from = disturbed_until + policy.linger;
        let read_at = self.read(&call.client.name).map_or(now, |read| read.began);

        let confirms = |view: &ViewHistory, acceptance: &Acceptance, ignored| {
            let done = match ignored {
                None => Some(acceptance.answered),
                Some(Ignored::Proven) if !echoes_read(acceptance) => None,
                Some(_) => acceptance.finished.filter(|_| acceptance.sent >= quiet_from),
            };
            let changes = [view.side_effect_at(), self.changed_at, related.ancestor_changed_at];
            acceptance.sent > changes.into_iter().fold(view.since, Time::max)
                && done.is_some_and(|done| done + policy.settle <= view.settled_at)
        };
        let confirmed = |ignored| {
            let all = write.acceptances.iter();
            let count = view.map_or(0, |view| all.filter(|it| confirms(view, it, ignored)).count());
            policy.confirmations.min(count as u32)
        };

        let probe_gap = policy.probe.map(|probe| {
            let longest = ignored.map_or(probe.max, |_| probe.max.min(probe.max_if_ignored));
            probe.first.saturating_mul(2u32.saturating_pow(write.probes.into())).min(longest)
        });
        let mut proof = Proof {
            declarative: intent.obstacle.is_none() && !intent.sets.is_empty(),
            fit,
            ignored,
            lacks_only_opt_in: false,
            does_work: view.is_some_and(|view| view.side_effect_at() > write.sent_at),
            confirmed: confirmed(ignored),
            needed: policy.confirmations,
            stale: self.check_freshness(view, attempt, related).err(),
            owed: disturbed_until > Time::default() && write.accepted_at.min(read_at) < quiet_from,
            probe_due: probe_gap.is_some_and(|gap| now >= write.accepted_at + gap),
            probe_gap,
        };
        proof.lacks_only_opt_in = fit == Fit::Ignored
            && proof.failed().eq([Condition::Satisfied])
            && confirmed(Some(Ignored::Assumed)) >= proof.needed;
        proof
    }

    /// Until when another write to this resource may have changed what `intent` sets.
    pub(super) fn rivalled_until(&self, intent: &Intent) -> Time {
        let is_rival = |other: &WriteHistory| {
            other.fingerprint != intent.fingerprint
                && if other.has_created_resource() {
                    self.created_otherwise(intent)
                } else {
                    other.rivals(intent)
                }
        };
        self.activity(is_rival).until()
    }

    /// Whether the create gave a field of `intent` another value that no read has shown yet.
    fn created_otherwise(&self, intent: &Intent) -> bool {
        let differs = |created: &Assignment, set: &Assignment| match set.field.below(&created.field)
        {
            Some(rest) => {
                let value = created.value.at(rest);
                !value.is_absent() && value.meaning != set.value.meaning
            }
            None => created.field.overlaps(&set.field),
        };
        let mut created = self.creation.iter().flat_map(|creation| &creation.sets);
        created.any(|created| {
            intent.reach != Reach::Fields || intent.sets.iter().any(|set| differs(created, set))
        })
    }

    fn check_freshness(
        &self,
        view: Option<&ViewHistory>,
        attempt: &Attempt<'_>,
        related: &Related,
    ) -> Result<(), Staleness> {
        let Attempt { call, intent, policy, now, .. } = *attempt;
        let require = |is_met: bool, otherwise| if is_met { Ok(()) } else { Err(otherwise) };
        let read = self.read(&call.client.name).ok_or(Staleness::Unread)?;
        let shown = read.shown.as_ref().ok_or(Staleness::Missed)?;
        require(now.since(read.began) <= policy.fresh_read, Staleness::Old)?;
        require(!read.used_by.contains(&intent.fingerprint), Staleness::Spent)?;
        require(related.listed.iter().all(|list| list.confirms(read)), Staleness::Overruled)?;
        require(shown.health == Health::Settled, Staleness::Unsettled)?;
        let current = |view: &ViewHistory| (view.id, view.digest) == (shown.view, shown.digest);
        require(view.is_some_and(current) && read.ended >= self.changed_at, Staleness::Superseded)?;
        let signed_in = read.signed_in && call.client.signed_in;
        require(signed_in || read.credential == call.credential, Staleness::OtherCredential)?;
        require(self.has_read_tokens(attempt), Staleness::OtherToken)
    }
}

fn fit(write: &WriteHistory, view: &ViewHistory, intent: &Intent) -> Fit {
    let Some(state) = &view.state else { return Fit::Unread };
    if intent.sets.is_empty() || !intent.sets.iter().all(|set| state.covers(set, &intent.version)) {
        return Fit::Uncovered;
    }
    let mut unmet = intent.sets.iter().filter(|set| !state.satisfies(set)).peekable();
    let never_seen =
        |set: &Assignment| write.fields.iter().any(|field| field.path == set.field && !field.seen);
    if unmet.peek().is_none() {
        Fit::Satisfied
    } else if !write.is_partly_reverted() && unmet.all(never_seen) {
        Fit::Ignored
    } else {
        Fit::Undone
    }
}

impl WriteHistory {
    /// The spans of the writes that the proof rests on.
    pub fn proved_by(&self) -> Vec<TraceRef> {
        self.acceptances.iter().filter_map(|acceptance| acceptance.trace).collect()
    }
}

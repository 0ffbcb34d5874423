//! Which budgets apply to a call.

use std::time::Duration;

use crate::budgets::rules::{BudgetKind, Rule, TokenRate, hash, quota_for};
use crate::context::Context;
use crate::model::Call;
use crate::policy::{Mode, Rate};

#[derive(Clone, Copy)]
pub(super) struct BudgetSpec<'a> {
    pub key: u64,
    pub kind: BudgetKind,
    pub origin: Origin<'a>,
    pub max_wait: Duration,
}

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Throttle(Rate),
    Subject,
    Limit(Rule<'a>),
    /// `None` where the cloud publishes no quota.
    Quota(Option<Rule<'a>>),
}

/// What the cloud may limit by itself: one operation on one resource.
pub(super) fn subject_of(call: &Call) -> u64 {
    hash((service_of(call), &call.operation, &call.resource))
}

fn service_of(call: &Call) -> u64 {
    hash((&call.provider, &call.account, &call.region, &call.service))
}

impl<'a> BudgetSpec<'a> {
    pub fn throttle(cx: &Context<'a>, rate: Rate) -> Self {
        let kind = BudgetKind::Fixed(TokenRate::of(rate.per_second()));
        Self::new(cx, hash(&cx.call.client.name), kind, Origin::Throttle(rate))
    }

    pub fn subject(cx: &Context<'a>) -> Self {
        Self::new(cx, subject_of(cx.call), BudgetKind::Subject, Origin::Subject)
    }

    pub fn limit(cx: &Context<'a>) -> Option<Self> {
        let rule = Rule::limit_for(cx.policy, cx.call)?;
        Some(Self::new(
            cx,
            rule.key(cx.call),
            BudgetKind::Fixed(rule.limit.into()),
            Origin::Limit(rule),
        ))
    }

    pub fn quota(cx: &Context<'a>) -> Self {
        let rule = quota_for(cx.policy, cx.call);
        let key = match rule {
            Some(rule) => rule.key(cx.call),
            None => hash((service_of(cx.call), cx.call.kind.is_write())),
        };
        let kind = BudgetKind::Quota(rule.map(|rule| rule.limit.into()), cx.policy.quotas.enforce);
        Self::new(cx, key, kind, Origin::Quota(rule))
    }

    fn new(cx: &Context<'a>, key: u64, kind: BudgetKind, origin: Origin<'a>) -> Self {
        let own_wait = origin.rule().and_then(|rule| rule.limit.max_wait);
        let max_wait = own_wait.unwrap_or(cx.policy.queue.max_wait);
        // Nothing holds observed calls back, so they must not spend the tokens of the others.
        Self { key: key ^ u64::from(cx.mode != Mode::Enforce), kind, origin, max_wait }
    }

    /// The budget that stands in for all of the rule's new keys while the table is full.
    pub fn overflow_key(&self, cx: &Context<'_>) -> u64 {
        hash((std::mem::discriminant(&self.origin), self.origin.rule().map(Rule::id), cx.mode))
    }
}

impl<'a> Origin<'a> {
    pub fn rule(self) -> Option<Rule<'a>> {
        match self {
            Origin::Limit(rule) | Origin::Quota(Some(rule)) => Some(rule),
            Origin::Throttle(_) | Origin::Subject | Origin::Quota(None) => None,
        }
    }
}

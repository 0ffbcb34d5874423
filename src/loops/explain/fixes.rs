//! What to do about a loop. The wire shows no manifest, so the advice gives the cloud's field and
//! values and says where to look. It guesses no path and no snippet.

use super::Diagnosis;
use super::cause::{named, quotable};
use crate::loops::rules::{Loop, Opponent};
use crate::model::{Cause, Controller, Fix, Health, Relation};

impl Diagnosis<'_> {
    pub(super) fn fixes(&self, cause: &Cause) -> Vec<Fix> {
        let where_to_look = where_to_look(self.controller()).to_owned();
        let advice = match self.found {
            Loop::Noop(_) => vec![self.end_difference(cause), where_to_look],
            Loop::Failing(failure) if !failure.may_pass || cause.field.is_some() => {
                let what =
                    cause.field.as_ref().map(|field| format!("the setting behind `{field}`"));
                vec![format!(
                    "Read the cloud's message in the controller's log or in the object's status, \
                     and correct {}. A changed request is forwarded at once.",
                    what.as_deref().unwrap_or("what it complains of")
                )]
            }
            Loop::Failing(_) => vec![
                "Read the cloud's message in the controller's log or in the object's status. The \
                 fault may lie outside the request: in a permission, a quota or another resource."
                    .into(),
            ],
            Loop::Versions { identical: true } => vec![
                self.end_difference(cause),
                where_to_look,
                "Check how much has piled up, since the cloud may have a limit.".into(),
            ],
            Loop::Versions { .. } => vec![
                "If the changes are intended, have unused revisions deleted before they reach the \
                 cloud's limit, and silence this incident."
                    .into(),
            ],
            Loop::Fight(fight) => vec![settle_fight(&fight.opponent).into(), where_to_look],
        };
        let mut fixes: Vec<_> = advice.into_iter().map(|text| Fix::new(text, None)).collect();
        if let Loop::Noop(proof) = self.found {
            fixes.extend(self.policy_fix(proof));
        }
        fixes
    }

    /// How to make the configuration and the cloud agree.
    fn end_difference(&self, cause: &Cause) -> String {
        let Some(field) = &cause.field else {
            return "Find out what the controller takes for a difference before you change \
                    anything. If it compares nothing and writes on every pass, lengthen its \
                    interval."
                .into();
        };
        if self.recorded.state.as_ref().is_some_and(|state| state.health == Health::Busy) {
            return format!(
                "The resource is busy, or a change to it is pending. Let that finish first: \
                 copying the cloud's value of `{field}` now could abandon the change."
            );
        }
        let compare = || {
            format!(
                "Read the resource from the cloud, and compare its `{field}` with your \
                 configuration."
            )
        };
        let Some(suspect) = named(cause) else { return compare() };
        match (suspect.relation, quotable(&suspect.read)) {
            (Relation::Moves, _) if suspect.equivalence.is_none() => format!(
                "The controller never settles on one value for `{field}`. Look for a release that \
                 fixes this, or for a second way in which your configuration sets it."
            ),
            (Relation::Moves, _) => format!(
                "The cloud does not return `{field}` the same way each time, so no configuration \
                 can match it. Look for a release of the controller that allows for this."
            ),
            _ if suspect.read.is_none() => format!(
                "The cloud leaves `{field}` out of its reads. If you do not need the setting \
                 behind it, remove that setting. If you do, check that it has any effect here."
            ),
            (_, None) => compare(),
            (Relation::Equivalent, Some(value)) => {
                format!("Write the setting behind `{field}` as the cloud returns it: {value}.")
            }
            (_, Some(value)) => format!(
                "The cloud has {value} for `{field}`. If you can accept that value, put it in the \
                 setting behind this field. If not, find out why the cloud keeps it."
            ),
        }
    }
}

fn where_to_look(controller: Controller) -> &'static str {
    match controller {
        Controller::Crossplane => {
            "Run `noopgate scan` against the cluster. It compares the object's spec with its \
             status, and prints a patch if it finds the field there."
        }
        Controller::ConfigConnector => {
            "Config Connector logs the fields that it updates as `changedFields`. \
             `noopgate scan --logs` reads that log."
        }
        Controller::Ack => {
            "ACK logs its diff with the message `desired resource state has changed`. \
             `noopgate scan --logs` reads that log."
        }
        Controller::Terraform => {
            "Run `terraform plan` or `tofu plan`. It prints the attribute that it wants to change, \
             under the provider's name for it."
        }
        Controller::Pulumi => {
            "Run `pulumi preview --diff`. It prints the property that it wants to change, under \
             the provider's name for it."
        }
        _ => "Turn on the controller's debug log, which may say what it compares.",
    }
}

fn settle_fight(opponent: &Opponent) -> &'static str {
    match opponent {
        Opponent::Outside => {
            "Give the field one owner. The cloud's audit log names the other one: often an \
             auto-upgrade, an autoscaler, a policy or a scheduled job."
        }
        Opponent::Writer { paired: false, .. } => {
            "Give the field one owner: look for two objects that claim this resource."
        }
        Opponent::Writer { .. } | Opponent::Remover => {
            "Declare what is removed and added in one place only, and spell it as the cloud \
             returns it. Each round may be a short outage."
        }
    }
}

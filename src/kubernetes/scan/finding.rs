//! Puts an object's loop into words.

use std::time::Duration;

use super::activity::{Series, Source, Verb};
use super::cause::{Basis, Clues, Diagnosis};
use super::compare::Weight;
use super::error_text::error_code;
use super::field::Field;
use super::fixes::Advisor;
use super::redact::Redactor;
use super::{Activity, Snapshot};
use crate::kubernetes::PROVIDER;
use crate::kubernetes::object::Object;
use crate::model::{
    Cause, Controller, Evidence, Finding, Fix, IncidentId, IncidentKind, Key, Suspect, Time,
};
use crate::report::ObjectDiagnosis;
use crate::report::words::{gap, number, several};

/// An object that loops.
pub struct Loop {
    pub finding: Finding,
    /// How many attempts the Events or the log count. Each is at least one call.
    pub calls: u64,
    pub period: Duration,
    pub last_seen: Time,
}

impl Snapshot {
    /// Returns the object's loop, if it has one. `key` makes the incident's id.
    pub(in crate::kubernetes) fn find_loop(
        &self,
        object: &Object,
        activity: &Activity,
        key: &Key,
    ) -> Option<Loop> {
        let series = activity.find_loop(object)?;
        // Nobody can guess the uid and the spec together, so nobody can test a digest against guesses.
        let secret = format!("{}{}", object.json["metadata"]["uid"], object.json["spec"]);
        let secret = if object.is_read() { secret.into_bytes() } else { random_bytes() };
        let redactor = Redactor(Key::derive(&secret));
        let (mut account, still_differs) =
            self.explain(object, activity, Some(&series), None, &redactor);
        // Events come up to five minutes late, so they go on showing a loop that was just fixed.
        if !series.failed && !still_differs && series.source == Source::Events {
            if object.last_edit() > Some(series.last) {
                return None;
            }
            if object.synced_since() > Some(series.last) {
                account.cause.summary +=
                    " The object has changed since its last Event, so the loop may have ended.";
                account.fixes = vec![Fix::new(
                    "Look again in six minutes, when the Events have caught up.",
                    None,
                )];
            }
        }
        let (reference, id) = (&object.reference, &object.reference.id);
        let namespace = id.namespace.as_ref().map(|it| format!("{it}/")).unwrap_or_default();
        let resource = format!("{PROVIDER}/{}.{}/{namespace}{}", reference.kind, id.group, id.name);
        let finding = Finding {
            id: IncidentId::new(key, series.kind(), &[resource.as_bytes()]),
            kind: series.kind(),
            resource,
            name: id.name.to_string(),
            client: match object.controller() {
                Controller::ConfigConnector => "config-connector".into(),
                Controller::Ack => "ack".into(),
                _ => "crossplane".into(),
            },
            controller: object.controller(),
            provider: PROVIDER.into(),
            service: id.group.clone(),
            operation: series.verb.as_str().into(),
            since: series.first,
            action: "noopgate only reports this loop, which it found in Kubernetes.".into(),
            cause: account.cause,
            evidence: account.evidence,
            fixes: account.fixes,
            owner: Some(self.owner(object)),
            resolves_after: None,
        };
        Some(Loop { finding, calls: series.count, period: series.period(), last_seen: series.last })
    }

    /// Joins what the wire says of a loop with what its object shows. `key` is the proxy's.
    pub(in crate::kubernetes) fn join(
        &self,
        object: &Object,
        activity: &Activity,
        wire: &Finding,
        key: &Key,
    ) -> ObjectDiagnosis {
        let series = activity.find_loop(object);
        self.explain(object, activity, series.as_ref(), Some(wire), &Redactor(key.clone())).0
    }

    /// Also says whether the spec and the status differ in a way that healthy objects do not.
    fn explain(
        &self,
        object: &Object,
        activity: &Activity,
        series: Option<&Series>,
        wire: Option<&Finding>,
        redactor: &Redactor,
    ) -> (ObjectDiagnosis, bool) {
        let kind =
            wire.map(|it| it.kind).or(series.map(Series::kind)).unwrap_or(IncidentKind::NoopLoop);
        let message = object.failure().or(series.map(|it| it.message.as_str()));
        let error = Some(message.unwrap_or_default()).filter(|_| kind == IncidentKind::FailingLoop);
        let verb = series.map_or(Verb::Update, |it| it.verb);
        let clues = Clues {
            error,
            log: activity.latest_diff(object),
            wire: wire.map(|it| &it.cause),
            is_update: verb == Verb::Update,
            redactor,
        };
        let schema = self.schema(object);
        let root = Field::root(object, schema);
        let diagnosis = Diagnosis::new(object, &root, &clues);
        let composite = object.parent().and_then(|parent| self.get(&parent.id));
        let advisor = Advisor { object, composite, root: &root, schema, kind, redactor };
        let mut account = ObjectDiagnosis {
            cause: Cause {
                field: diagnosis.named().map(|difference| difference.label()),
                summary: format!(
                    "{} {}",
                    symptom(kind, verb),
                    reason(object, &diagnosis, kind, verb)
                ),
                suspects: diagnosis.suspects(object, redactor),
                error_code: error.and_then(error_code),
            },
            evidence: series.map(evidence).into_iter().collect(),
            fixes: advisor.fixes(&diagnosis, clues.is_update),
        };
        if let Some(wire) = wire {
            keep_wires_cause(&mut account, wire, diagnosis.basis.is_some());
        }
        let is_weighty = diagnosis.other_suspects.iter().any(|it| it.weight >= Weight::Likely);
        (account, is_weighty || diagnosis.basis.is_some())
    }
}

fn random_bytes() -> Vec<u8> {
    let mut bytes = vec![0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

fn keep_wires_cause(account: &mut ObjectDiagnosis, wire: &Finding, object_knows: bool) {
    let cause = &mut account.cause;
    cause.error_code = wire.cause.error_code.clone().or(cause.error_code.take());
    if object_knows {
        let is_named = |it: &&Suspect| wire.cause.field.as_ref() == Some(&it.field);
        // With the same two values, it is the manifest's field under the cloud's name.
        let is_new = |it: &&Suspect| {
            cause.suspects.iter().all(|own| (&own.sent, &own.read) != (&it.sent, &it.read))
        };
        let named = wire.cause.suspects.iter().find(is_named).filter(is_new).cloned();
        cause.suspects.extend(named);
    } else if wire.cause.field.is_some() || cause.suspects.is_empty() {
        cause.suspects.splice(..0, wire.cause.suspects.iter().cloned());
        cause.field.clone_from(&wire.cause.field);
        account.fixes.retain(|fix| fix.snippet.is_some());
    } else {
        cause.suspects.extend(wire.cause.suspects.iter().cloned());
    }
    if !object_knows {
        cause.summary.clone_from(&wire.cause.summary);
    }
}

fn symptom(kind: IncidentKind, verb: Verb) -> String {
    match (kind, verb) {
        (IncidentKind::FailingLoop, verb) => format!("Every {} fails.", verb.as_str()),
        (IncidentKind::Fight, _) => {
            "Something else undoes each of the controller's updates.".into()
        }
        (_, Verb::Observe) => {
            "The controller reads the resource far more often than its poll interval asks.".into()
        }
        (_, Verb::Create) => "The controller creates the resource again and again.".into(),
        _ => "The controller updates the resource again and again.".into(),
    }
}

fn reason(object: &Object, diagnosis: &Diagnosis<'_>, kind: IncidentKind, verb: Verb) -> String {
    let is_failing = kind == IncidentKind::FailingLoop;
    let fields = match (diagnosis.named(), diagnosis.at_fault.len()) {
        (Some(named), 1) => format!("`{}`", named.label()),
        (Some(named), count) => {
            format!("`{}` and {}", named.label(), several(count as u64 - 1, "other field"))
        }
        (None, count) => format!("{count} fields"),
    };
    let unknown = match diagnosis.basis {
        Some(Basis::Refusal) => {
            return format!(
                "The controller refuses to change {fields}, because that would replace the resource."
            );
        }
        Some(Basis::Error) => return format!("The cloud's error points to {fields}."),
        Some(Basis::Log) => return format!("Its own log says that the difference is in {fields}."),
        Some(Basis::Wire) => {
            return format!("Its calls and the object together point to {fields}.");
        }
        Some(Basis::Comparison) => {
            return format!(
                "The spec and the cloud differ in {fields}, and no other difference is as likely a cause."
            );
        }
        None if is_failing => "The error does not point to one field.",
        None if verb == Verb::Observe => "Each change of the object starts another pass.",
        None if verb == Verb::Create => "It does not find what it has created.",
        None if !object.is_read() => {
            "The cause is unknown, because the object itself was not read."
        }
        None if !diagnosis.other_suspects.is_empty() => {
            "The cause is unknown. The spec and the cloud differ in these fields, but healthy objects often differ in the same way."
        }
        None if diagnosis.status_repeats_spec => {
            "The cause is unknown: the spec and the status agree."
        }
        None => "The cause is unknown: the status does not show the cloud's settings.",
    };
    let is_tie = diagnosis.other_suspects.first().is_some_and(|it| it.weight >= Weight::Likely);
    match is_tie && !is_failing {
        true => "The cause is unknown. The spec and the cloud differ in these fields, and none stands out.".into(),
        false => unknown.into(),
    }
}

fn evidence(series: &Series) -> Evidence {
    let source = match series.source {
        Source::Events => "Events count",
        Source::LoggedEvents | Source::LoggedDiffs => "The log has",
        Source::Condition => {
            let detail = "A condition of the object says that the last attempt failed.".into();
            return Evidence { condition: "failing".into(), holds: true, detail };
        }
    };
    let (failed, verb) = (if series.failed { "failed " } else { "" }, series.verb.as_str());
    let span = gap(series.first.timestamp(), series.last.timestamp());
    let detail = format!("{source} {} {failed}{verb}s in {span}.", number(series.count));
    Evidence { condition: "repeats".into(), holds: true, detail }
}

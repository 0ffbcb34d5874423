//! What to change, in the terms of the controller that loops.

use super::Diagnosis;
use super::error_message::words;
use crate::loops::rules::{Loop, Opponent};
use crate::model::{Cause, Controller, Fix, Relation, Suspect};

impl Diagnosis<'_> {
    pub(super) fn fixes(&self, cause: &Cause) -> Vec<Fix> {
        let controller = self.attempt.call.controller;
        let suspect = cause.suspects.first().filter(|_| cause.field.is_some());
        let mut fixes = Vec::new();
        match self.found {
            Loop::Noop(proof) => {
                fixes.extend(suspect.and_then(|suspect| match_cloud(controller, suspect)));
                fixes.extend(suspect.and_then(|suspect| stop_managing(controller, suspect)));
                fixes.extend(self.policy_fix(proof));
            }
            Loop::Failing(_) => {
                let what = suspect.map_or("the manifest".into(), |one| place(controller, one));
                fixes.push(advice(format!(
                    "Correct {what}. The controller's own log has the cloud's message, and a \
                     changed request is forwarded at once."
                )));
            }
            Loop::Versions { identical: true } => {
                let suspect = cause.suspects.get(1);
                fixes.extend(suspect.and_then(|suspect| match_cloud(controller, suspect)));
                fixes.push(advice(
                    "Find what the controller takes for a difference, and delete what has piled \
                     up before it reaches the cloud's cap.",
                ));
            }
            Loop::Versions { .. } => fixes.push(advice(
                "If the changes are intended, have old revisions deleted before they reach the \
                 cloud's cap, and silence this incident.",
            )),
            Loop::Fight(fight) => {
                fixes.push(advice(settle_fight(&fight.opponent)));
                fixes.extend(suspect.and_then(|suspect| stop_managing(controller, suspect)));
            }
        }
        fixes.extend(pause(controller));
        if fixes.is_empty() {
            fixes
                .push(advice("Have the client read first, and write only when something differs."));
        }
        fixes
    }
}

fn advice(text: impl Into<String>) -> Fix {
    Fix::new(text, None)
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
             returns it. Each round is a short outage."
        }
    }
}

/// Makes the manifest say what the cloud says.
fn match_cloud(controller: Controller, suspect: &Suspect) -> Option<Fix> {
    let place = place(controller, suspect);
    let advice = match (suspect.relation, &suspect.read) {
        (Relation::Moves, _) => {
            return Some(advice(format!(
                "The controller should not compare `{}` as it does: look for a release that fixes it.",
                suspect.field
            )));
        }
        (Relation::Unverifiable, _) => return None,
        (_, None) => format!("Remove {place}: the cloud does not return it."),
        (Relation::Equivalent, _) => format!("Write {place} exactly as the cloud returns it."),
        (_, Some(_)) => format!("Set {place} to the value that the cloud has."),
    };
    let value = suspect.read.as_ref().filter(|read| !read.starts_with("digest:"));
    let snippet = value.zip(spec_path(controller, suspect)).map(|(value, path)| nest(&path, value));
    Some(Fix::new(advice, snippet))
}

/// Makes the controller leave the field alone.
fn stop_managing(controller: Controller, suspect: &Suspect) -> Option<Fix> {
    let names = plain_names(suspect);
    let (name, field) = (names.last()?, &suspect.field);
    let (advice, snippet) = match controller {
        Controller::Crossplane => (
            format!(
                "Or stop managing {}: move it to `spec.initProvider`, where the provider has \
                 that, and leave `LateInitialize` out of the management policies.",
                place(controller, suspect)
            ),
            Some("spec:\n  managementPolicies: [Observe, Create, Update, Delete]".into()),
        ),
        Controller::Terraform => (
            format!("Or have Terraform ignore `{field}`, by the path that the plan prints for it."),
            Some(format!("lifecycle {{\n  ignore_changes = [{}]\n}}", words(name).join("_"))),
        ),
        Controller::Pulumi => (
            format!("Or have Pulumi ignore `{field}`, by the path that the preview prints for it."),
            Some(format!("{{ ignoreChanges: [\"{}\"] }}", lower_camel(name))),
        ),
        Controller::ConfigConnector => (
            format!("Or leave `{field}` out of the spec, and keep it from being filled in."),
            Some(annotation("cnrm.cloud.google.com/state-into-spec", "absent")),
        ),
        _ => return None,
    };
    Some(Fix::new(advice, snippet))
}

fn pause(controller: Controller) -> Option<Fix> {
    let snippet = match controller {
        Controller::Crossplane => annotation("crossplane.io/paused", "true"),
        Controller::ClusterApi => annotation("cluster.x-k8s.io/paused", "true"),
        Controller::ConfigConnector => {
            annotation("cnrm.cloud.google.com/reconcile-interval-in-seconds", "0")
        }
        Controller::Ack => annotation("services.k8s.aws/read-only", "true"),
        _ => return None,
    };
    let advice = "Until then, pause the object. Drift is not repaired while it is paused.";
    Some(Fix::new(advice, Some(snippet)))
}

fn annotation(name: &str, value: &str) -> String {
    format!("metadata:\n  annotations:\n    {name}: \"{value}\"")
}

/// The field as the user would look for it.
fn place(controller: Controller, suspect: &Suspect) -> String {
    match spec_path(controller, suspect) {
        Some(path) => format!("`{}`", path.join(".")),
        None if controller == Controller::Terraform => {
            format!("the attribute behind `{}`", suspect.field)
        }
        None => format!("`{}` in the manifest", suspect.field),
    }
}

/// Where a controller whose objects mirror the cloud's API has the field.
fn spec_path(controller: Controller, suspect: &Suspect) -> Option<Vec<String>> {
    let spec: &[&str] = match controller {
        Controller::Crossplane => &["spec", "forProvider"],
        Controller::ConfigConnector | Controller::Ack => &["spec"],
        _ => return None,
    };
    let names = plain_names(suspect);
    // The later steps may be the keys of a map, which are the user's to spell.
    let pascal = names.first()?.starts_with(char::is_uppercase);
    let spelled = names.iter().map(|&name| if pascal { lower_camel(name) } else { name.into() });
    (names.join(".") == suspect.field)
        .then(|| spec.iter().map(|&step| step.into()).chain(spelled).collect())
}

/// The leading steps of the field that need no quoting in any language.
fn plain_names(suspect: &Suspect) -> Vec<&str> {
    let dotted = suspect.field.split('[').next().unwrap_or_default();
    let is_plain = |name: &&str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    dotted.split('.').take_while(is_plain).collect()
}

fn lower_camel(name: &str) -> String {
    let first = words(name).into_iter().next().unwrap_or_default();
    let rest = name.get(first.len()..).unwrap_or_default();
    first + rest
}

/// YAML that sets the value, which is JSON, at the path.
fn nest(path: &[String], value: &str) -> String {
    let line = |(depth, name)| format!("{}{name}:", "  ".repeat(depth));
    format!("{} {value}", path.iter().enumerate().map(line).collect::<Vec<_>>().join("\n"))
}

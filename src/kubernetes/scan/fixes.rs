//! Says what to change, and where, so that a loop ends.

use serde_json::{Value, json};

use super::cause::{Basis, Diagnosis, MAX_FAULTS};
use super::compare::Difference;
use super::field::{Field, is_index, is_zero};
use super::patch::{Edit, Patch, affects_deletion};
use super::redact::Redactor;
use super::schema::{Declared, Schema};
use crate::kubernetes::json::text;
use crate::kubernetes::object::{Object, is_controllers_entry};
use crate::model::{Controller, FieldPath, Fix, IncidentKind, Relation};

const ALL_POLICIES: [&str; 5] = ["Observe", "Create", "Update", "Delete", "LateInitialize"];

pub(super) struct Advisor<'a> {
    pub object: &'a Object,
    /// The composite that made the object.
    pub composite: Option<&'a Object>,
    pub root: &'a Field<'a>,
    pub schema: Option<&'a Schema>,
    pub kind: IncidentKind,
    pub redactor: &'a Redactor,
}

/// Who would put a field back after a patch.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FieldOwner {
    Manifest,
    Composition,
    /// The controller copied the value from the cloud, and never refreshes it.
    Controller,
}

impl<'a> Advisor<'a> {
    pub fn fixes(&self, diagnosis: &Diagnosis<'a>, is_update: bool) -> Vec<Fix> {
        let is_failing = self.kind == IncidentKind::FailingLoop;
        let is_stale = diagnosis.named().is_some_and(|it| self.is_stale(it));
        // Taking the cloud's value would end only one round of a fight.
        if self.kind == IncidentKind::Fight && !is_stale {
            return Vec::new();
        }
        let mut fixes = Vec::from_iter(self.edit(diagnosis));
        let has_edit = fixes.iter().any(|fix| fix.snippet.is_some());
        fixes.extend(self.stop_late_initialization().filter(|_| is_stale && has_edit));
        if fixes.is_empty() {
            fixes.push(Fix::new(self.where_to_look(diagnosis, is_failing, is_update), None));
        }
        if is_update && !is_failing && !has_edit {
            let advice = "Until then, you can stop all updates of this object. Real changes and \
                          repairs of drift then stop too.";
            fixes.extend(self.without_policy("Update", advice));
        }
        fixes
    }

    fn edit(&self, diagnosis: &Diagnosis<'a>) -> Option<Fix> {
        // A lesser field that the object does not have must not keep the others from being patched.
        let is_named =
            |it: &Difference<'_>| diagnosis.named().is_none_or(|named| named.weight == it.weight);
        let faults: Vec<_> = diagnosis
            .at_fault
            .iter()
            .filter(|it| is_named(it) || it.unresolved.is_none())
            .collect();
        let basis = diagnosis.basis.filter(|_| faults.len() <= MAX_FAULTS)?;
        let first = faults.first().filter(|first| first.unresolved.is_none())?;
        let place =
            faults.iter().map(|it| format!("`{}`", it.label())).collect::<Vec<_>>().join(" and ");
        let is_failing = self.kind == IncidentKind::FailingLoop;
        if !is_failing && self.is_pending(first) {
            let advice = format!(
                "The change to {place} seems to wait for a maintenance window or a reboot. The \
                 loop ends when the cloud applies it."
            );
            return Some(Fix::new(advice, None));
        }
        if faults.iter().any(|it| affects_deletion(&it.field, &Value::Null)) {
            let advice = format!(
                "Review {place} yourself. It affects what a delete does, so noopgate suggests no value."
            );
            return Some(Fix::new(advice, None));
        }
        let spec_schema = self.schema.and_then(|it| Declared::As(it).member("spec").known());

        let edit = |it: &Difference<'a>| {
            let removal = Edit::remove(it, spec_schema).filter(|_| self.is_stale(it));
            removal.or_else(|| Edit::align(it, spec_schema))
        };
        let edits: Vec<_> =
            faults.iter().copied().map(edit).collect::<Option<_>>().unwrap_or_default();
        let removes = !edits.is_empty() && edits.iter().all(|edit| edit.value.is_null());
        let advice = match basis {
            _ if removes && self.is_stale(first) => format!(
                "Remove {place}. The controller once copied it from the cloud, and the copy is out of date."
            ),
            Basis::Refusal => format!(
                "Put back the cloud's value of {place}. To get the new value, you must replace the cloud resource."
            ),
            _ if is_failing && edits.is_empty() => {
                format!("Correct {place}. `kubectl describe` shows the cloud's error.")
            }
            _ if is_failing => format!(
                "Correct {place}; `kubectl describe` shows the cloud's error. Or take the change back."
            ),
            _ if edits.is_empty()
                && first.observed.as_ref().is_none_or(|it| Some(it) == first.desired.as_ref()) =>
            {
                return None;
            }
            _ if removes => format!("Remove {place}, which the cloud does not keep."),
            _ => format!("Make {place} match what the cloud has."),
        };
        let patch = Patch::new(self.object, self.root, &edits, self.redactor);
        let is_composed =
            faults.iter().any(|it| self.owner_of(&it.field.path) == FieldOwner::Composition);
        Some(self.aimed(advice, patch, is_composed))
    }

    /// Copying the cloud's value would abandon a change that is only waiting.
    fn is_pending(&self, difference: &Difference<'_>) -> bool {
        let field = &difference.field;
        let mut observed = self.root.observed.as_object().into_iter().flatten();
        let has_pending =
            observed.any(|(name, value)| name.starts_with("pending") && !is_zero(value));
        let is_deferred = difference.relation == Relation::Differs
            && [self.root.desired, self.root.observed]
                .iter()
                .any(|it| it["applyImmediately"] == false);
        let awaits_reboot =
            field.siblings["applyMethod"] == "pending-reboot" && field.name() == "value";
        has_pending || is_deferred || awaits_reboot
    }

    fn is_stale(&self, difference: &Difference<'_>) -> bool {
        self.owner_of(&difference.field.path) == FieldOwner::Controller
    }

    fn stop_late_initialization(&self) -> Option<Fix> {
        let advice = "The controller will copy the field again. To prevent that, turn off late \
                      initialization before you remove it. Do this only for objects that exist \
                      already: without it, a new object may not save its external name.";
        self.without_policy("LateInitialize", advice)
    }

    /// Takes one action out of the management policies. A list that names `Delete` overrides
    /// `deletionPolicy: Orphan`, so `*` becomes a list with it only if the object deletes now.
    fn without_policy(&self, action: &str, advice: &str) -> Option<Fix> {
        let current = self.object.management_policies()?;
        let is_orphaned = self.object.json["spec"]["deletionPolicy"] == "Orphan";
        let keeps = |policy: &&str| match *policy {
            "Delete" if is_orphaned => current.contains(policy),
            _ => *policy != action && self.object.allows(policy),
        };
        let policies: Vec<_> = ALL_POLICIES.into_iter().filter(keeps).collect();
        // Crossplane accepts every list with these two, and only some without them.
        let is_accepted =
            policies.starts_with(&["Observe", "Create"]) && self.object.allows(action);
        let patch = Patch::Merge(json!({"spec": {"managementPolicies": policies}}));
        let is_composed =
            self.owner_of(&"spec.managementPolicies".into()) == FieldOwner::Composition;
        is_accepted.then(|| self.aimed(advice.into(), Some(patch), is_composed))
    }

    fn where_to_look(
        &self,
        diagnosis: &Diagnosis<'_>,
        is_failing: bool,
        is_update: bool,
    ) -> &'static str {
        match self.object.controller() {
            _ if is_failing => {
                "`kubectl describe` shows the cloud's error. noopgate does not repeat it, because it may hold secrets."
            }
            _ if self.kind == IncidentKind::Storm => {
                "Watch the object with `kubectl get --watch -o yaml` to see what keeps changing. If it is the status, look for a release of the controller that fixes it."
            }
            _ if !is_update => {
                "Check that the annotation `crossplane.io/external-name` names the resource that was created, and look in the cloud for duplicates."
            }
            _ if !self.object.is_read() => {
                "Scan with the object and its CRD to get the manifest's path and a patch."
            }
            _ if diagnosis.basis.is_some() => {
                "No edit of the manifest is known to end this loop. Look for a release of the controller that fixes it."
            }
            Controller::Crossplane if self.object.is_upjet() => {
                "Run the provider with --debug, and give its log to `noopgate scan --logs`. The log has the provider's own diff."
            }
            Controller::Crossplane => {
                "Send the provider's calls through `noopgate serve --find-owners`, which compares each update with what the cloud returns."
            }
            _ => {
                "Give the controller's log to `noopgate scan --logs`. The log names the fields that differ."
            }
        }
    }

    /// Words a patch for the Composition if that would undo it, and else as a command.
    fn aimed(&self, advice: String, patch: Option<Patch>, is_composed: bool) -> Fix {
        if !is_composed {
            let snippet = patch.as_ref().map(|patch| patch.command(self.object));
            return Fix { advice, snippet, patch: patch.and_then(Patch::into_merge) };
        }
        let composition = self.composite.and_then(|composite| {
            let pointers = ["/spec/crossplane/compositionRef/name", "/spec/compositionRef/name"];
            pointers.iter().find_map(|pointer| text(&composite.json, pointer))
        });
        let composition =
            composition.map_or("its Composition".into(), |it| format!("the Composition `{it}`"));
        let entry = self
            .composition_entry()
            .map(|it| format!("the resource `{it}` of "))
            .unwrap_or_default();
        let advice = format!(
            "{advice} Make the change in {entry}{composition}, or in the composite if the value \
             comes from there. A patch of the object itself would be undone."
        );
        let patch = patch.and_then(Patch::into_merge);
        let snippet = patch.as_ref().and_then(|patch| serde_saphyr::to_string(patch).ok());
        Fix { advice, snippet: snippet.map(|yaml| yaml.trim_end().into()), patch }
    }

    fn composition_entry(&self) -> Option<&str> {
        self.object.annotation("crossplane.io/composition-resource-name")
    }

    fn owner_of(&self, path: &FieldPath) -> FieldOwner {
        if self.object.spec_managers().next().is_none() {
            // `kubectl get` leaves out `managedFields` unless it is asked for them.
            return self
                .composition_entry()
                .map_or(FieldOwner::Manifest, |_| FieldOwner::Composition);
        }
        // Lists of objects are atomic, so whoever owns a list owns its items.
        let names = || path.steps().iter().take_while(|step| !is_index(step));
        let owns = |entry: &&Value| {
            names()
                .try_fold(&entry["fieldsV1"], |fields, name| fields.get(format!("f:{name}")))
                .is_some()
        };
        let owners: Vec<_> = self.object.spec_managers().filter(owns).collect();
        let is_crossplane = |entry: &&Value| {
            let manager = entry["manager"].as_str().unwrap_or_default();
            manager == "crossplane" || manager.starts_with("apiextensions.crossplane.io/")
        };
        // A controller that fills in one item of a list takes over the whole list.
        let is_whole_field = names().count() == path.steps().len();
        match owners[..] {
            _ if owners.iter().any(is_crossplane) => FieldOwner::Composition,
            [only] if is_controllers_entry(only) && is_whole_field => FieldOwner::Controller,
            _ => FieldOwner::Manifest,
        }
    }
}

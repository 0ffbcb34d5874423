//! The incident for a dead machine that nobody replaces.

use std::time::Duration;

use crate::guards::rules::{DeadMachine, Symptom, UNREACHABLE_TAINT};
use crate::model::{Cause, Evidence, Finding, Fix, IncidentKind, Key};

pub fn stalled_repair(machine: &DeadMachine, key: &Key) -> Finding {
    let (name, since) = (&machine.subject.name, machine.since.timestamp());
    let taint = format!("{UNREACHABLE_TAINT}:NoExecute");
    let fix = |advice: &str, snippet| Fix::new(advice, snippet);
    let replace = fix("Start the machine, or delete it: no guard holds that delete.", None);
    let mut evidence = Vec::new();
    let (summary, fixes) = match machine.symptom {
        Symptom::Off => (
            format!("Machine {name} has been off or failed since {since}, and is still there."),
            vec![replace, fix(&format!("Check that its node has the taint {taint}."), None)],
        ),
        Symptom::Unreachable { tainted } => {
            let detail = format!("{taint} is {}", if tainted { "set" } else { "missing" });
            evidence.push(Evidence { condition: "tainted".into(), holds: tainted, detail });
            let dead = format!("Node {name} has been unreachable since {since}");
            if tainted {
                let check = "Check the pool's health check and its limit on unhealthy nodes.";
                (format!("{dead}, and nothing has replaced it."), vec![fix(check, None), replace])
            } else {
                // The API server admits only DNS names for nodes, so the name needs no quoting.
                let command = Some(format!("kubectl taint node {name} {taint}"));
                (
                    format!(
                        "{dead}. The taint {taint} is missing, and auto-replacement waits for it."
                    ),
                    vec![fix("Add the taint, which evicts the node's pods.", command), replace],
                )
            }
        }
    };
    Finding {
        id: DeadMachine::incident(key, &machine.subject.id),
        kind: IncidentKind::StalledRepair,
        resource: machine.subject.id.clone(),
        name: name.to_string(),
        client: machine.seen_by.client.clone(),
        controller: Default::default(),
        provider: machine.seen_by.provider.clone(),
        service: machine.seen_by.service.clone(),
        operation: machine.seen_by.operation.clone(),
        since: machine.since,
        action: "Flagged; noopgate repairs nothing itself.".into(),
        cause: Cause { summary, ..Cause::default() },
        evidence,
        fixes,
        owner: None,
        // A machine can be removed without any call passing through here.
        resolves_after: (machine.symptom == Symptom::Off).then_some(Duration::from_hours(24)),
    }
}

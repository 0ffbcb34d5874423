//! How much room an incident may take, and does.

use super::{Answer, Incident};
use crate::model::{Cause, Finding};

const MAX_TEXT_BYTES: usize = 2048;
const MAX_SUSPECTS: usize = 100;

/// Cuts what a client could make as long as it likes. Fixes stay whole, since they are copied.
pub fn clip_finding(finding: &mut Finding) {
    clip_cause(&mut finding.cause);
    let details = finding.evidence.iter_mut().map(|evidence| &mut evidence.detail);
    [&mut finding.resource, &mut finding.name, &mut finding.action]
        .into_iter()
        .chain(details)
        .for_each(clip);
}

pub fn clip_cause(Cause { field, summary, suspects, .. }: &mut Cause) {
    suspects.truncate(MAX_SUSPECTS);
    let values = suspects.iter_mut().flat_map(|suspect| {
        [Some(&mut suspect.field), suspect.sent.as_mut(), suspect.read.as_mut()]
    });
    [summary].into_iter().chain(field).chain(values.flatten()).for_each(clip);
}

pub fn fits(text: &str) -> bool {
    text.len() <= MAX_TEXT_BYTES
}

pub fn clip(text: &mut String) {
    if !fits(text) {
        *text = format!("{}…", &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]);
    }
}

/// About the bytes that an incident takes in memory.
pub fn weight(incident: &Incident) -> usize {
    let Finding { resource, action, cause, evidence, fixes, .. } = &incident.finding;
    let suspects = cause.suspects.iter().flat_map(|suspect| {
        [Some(&suspect.field), suspect.sent.as_ref(), suspect.read.as_ref()].into_iter().flatten()
    });
    let texts = [resource, action, &cause.summary]
        .into_iter()
        .chain(suspects)
        .chain(evidence.iter().map(|evidence| &evidence.detail))
        .chain(fixes.iter().flat_map(|fix| [&fix.advice].into_iter().chain(&fix.snippet)))
        .chain(incident.timeline.iter().map(|event| &event.text));
    let texts: usize = texts.map(|text| text.len() + 2 * size_of::<String>()).sum();
    let names: usize = incident.resources().chain(incident.clients()).map(str::len).sum();
    size_of::<Incident>() + texts + names + incident.answers.len() * size_of::<Answer>()
}

//! Decides which object stands behind a cloud resource. It must fit by kind and by name.

use serde_json::Value;
use smol_str::{SmolStr, StrExt};

use crate::kubernetes::discovery::ObjectKind;
use crate::kubernetes::names::{last_part, letters, singular_words};
use crate::kubernetes::object::{Object, Reference, cloud_of};
use crate::model::{Finding, Owner};

/// These settings name an ancestor, which must then be in the id.
const PARENTS: [&str; 6] =
    ["cluster", "clusterName", "resourceGroupName", "zoneId", "managedZone", "routeTableId"];
/// Many unrelated kinds end in one of these words, so every word before it must fit too.
const GENERIC_NOUNS: [&str; 8] =
    ["group", "policy", "rule", "configuration", "attachment", "association", "key", "set"];
/// An operation's name may end in one of these without being about another kind.
const OPERATION_ENDINGS: [&str; 3] = ["set", "attribute", "configuration"];
/// A longer setting is no name.
const MAX_NAME_LENGTH: usize = 512;

/// The little that is kept of each listed object. All text is in lower case.
pub(super) struct Identity {
    pub reference: Reference,
    /// The names that the cloud resource may have.
    names: Vec<SmolStr>,
    /// The parts of its settings and of its external name, which may name the resources around it.
    parts: Vec<SmolStr>,
    /// Its ARN, link or full id.
    links: Vec<SmolStr>,
    parents: Vec<SmolStr>,
    region: Option<SmolStr>,
}

/// A resource as the wire names it, in lower case.
pub(super) struct Wanted<'f> {
    finding: &'f Finding,
    /// The segments of the id, after the provider and the service.
    segments: Vec<SmolStr>,
    segment_words: Vec<Vec<String>>,
    operation_noun: Vec<String>,
}

/// How well an object fits. A greater one is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    is_tagged: bool,
    /// One point if the operation names the kind, and one if the end of the id does.
    closeness: u8,
    loops: bool,
    same_service: bool,
    shared_segments: usize,
}

impl Identity {
    pub fn of(object: &Object) -> Self {
        let normal = |text: &str| text.trim_end_matches('.').to_lowercase_smolstr();
        let strings = |settings: &'_ Value| -> Vec<(String, SmolStr)> {
            let string = |(name, value): (&String, &Value)| {
                let text =
                    value.as_str().filter(|it| !it.is_empty() && it.len() <= MAX_NAME_LENGTH)?;
                Some((name.clone(), normal(text)))
            };
            settings.as_object().into_iter().flatten().filter_map(string).collect()
        };
        let (desired, observed) = (strings(object.desired()), strings(object.observed()));
        let of = |settings: &[(String, SmolStr)], wanted: &[&str]| -> Vec<SmolStr> {
            settings
                .iter()
                .filter(|(name, _)| wanted.contains(&name.as_str()))
                .map(|it| it.1.clone())
                .collect()
        };
        let own_name = object
            .annotation("crossplane.io/external-name")
            .or(object.desired()["resourceID"].as_str());
        let own_name =
            normal(own_name.filter(|it| !it.is_empty()).unwrap_or(&object.reference.id.name));
        let arn = object.json["status"]["ackResourceMetadata"]["arn"].as_str().map(normal);
        let links =
            [of(&observed, &["id", "arn", "selfLink"]), vec![own_name], Vec::from_iter(arn)]
                .concat();
        let named = [&desired, &observed]
            .map(|settings| of(settings, &["name", "identifier", "fqdn"]))
            .concat();
        let texts = desired.iter().chain(&observed).map(|(_, text)| text).chain(&links);
        let mut parts: Vec<SmolStr> = texts
            .flat_map(|text| {
                text.split(['/', ':', '_', ',', '|']).chain([last_part(text)]).map(normal)
            })
            .collect();
        parts.sort_unstable();
        parts.dedup();
        let is_record = singular_words(&object.reference.kind).iter().any(|word| word == "record");
        let parents =
            [of(&desired, &PARENTS), of(&desired, if is_record { &["type"] } else { &[] })]
                .concat();
        Self {
            reference: object.reference.clone(),
            names: links.iter().chain(&named).map(|it| last_part(it).into()).collect(),
            parents: parents.iter().map(|it| last_part(it).into()).collect(),
            region: of(&desired, &["region"]).pop(),
            parts,
            links,
        }
    }
}

impl<'f> Wanted<'f> {
    pub fn new(finding: &'f Finding) -> Self {
        let segments = || finding.resource.split('/').skip(2);
        // AWS puts the verb first, and Google puts it after a dot.
        let mut operation_noun = match finding.operation.rsplit('.').nth(1) {
            Some(collection) => singular_words(collection),
            None => singular_words(&finding.operation).into_iter().skip(1).collect(),
        };
        if operation_noun.len() > 1 {
            operation_noun.pop_if(|word| OPERATION_ENDINGS.contains(&word.as_str()));
        }
        Self {
            finding,
            segments: segments()
                .map(|it| last_part(it).trim_end_matches('.').to_lowercase_smolstr())
                .collect(),
            segment_words: segments().map(singular_words).collect(),
            operation_noun,
        }
    }

    /// Says whether the objects of a kind are worth listing.
    pub fn may_be(&self, kind: &ObjectKind) -> bool {
        let is_of_cloud = match cloud_of(&kind.group) {
            Some(cloud) => cloud == self.finding.provider,
            None => !matches!(&*self.finding.provider, "aws" | "azure" | "gcp"),
        };
        let words = kind_words(&kind.name, &kind.group);
        is_of_cloud
            && (self.tag_for(&kind.name, &kind.group).is_some()
                || self.fits(&words, &self.operation_noun)
                || self.segment_words.iter().any(|segment| self.fits(&words, segment)))
    }

    /// `loops` says whether the object's Events show repeated writes.
    pub fn fit(&self, object: &Identity, loops: bool) -> Option<Fit> {
        let Reference { id, kind, .. } = &object.reference;
        let is_tagged = self.tag_for(kind, &id.group).is_some_and(|tag| {
            id.name == tag.name
                && tag.namespace.iter().all(|it| id.namespace.as_deref() == Some(it))
        });
        let has = |text: &SmolStr| self.segments.contains(text);
        let is_region = |text: &SmolStr| {
            text.matches('-').count() >= 2 && text.ends_with(|c: char| c.is_ascii_digit())
        };
        let region =
            self.segments.get(1).filter(|it| self.finding.provider == "aws" && is_region(it));
        if !object.parents.iter().all(has)
            || region.zip(object.region.as_ref()).is_some_and(|(a, b)| a != b)
        {
            return None;
        }
        let is_linked = object.links.iter().any(|link| self.is_link_to_it(link));
        let same_service = is_linked || self.is_of_service(object);
        let closeness = self.closeness(object).filter(|_| same_service || loops);
        let closeness = closeness.or((is_tagged || is_linked).then_some(0))?;
        let shared_segments = self.segments.iter().filter(|it| object.parts.contains(it)).count();
        Some(Fit { is_tagged, closeness, loops, same_service, shared_segments })
    }

    fn closeness(&self, object: &Identity) -> Option<u8> {
        let words = kind_words(&object.reference.kind, &object.reference.id.group);
        let (is_name, is_part) = (|it| object.names.contains(it), |it| object.parts.contains(it));
        let in_operation = self.fits(&words, &self.operation_noun);
        let in_id = (0..self.segments.len()).rev().find_map(|at| {
            self.fits(&words, &self.segment_words[at]).then_some(())?;
            match &self.segments[at + 1..] {
                // The kind is a part of another resource, as in `bucket/logs/policy`.
                [] => is_part(&self.segments[at.checked_sub(1)?]).then_some(1),
                [between @ .., name] if is_name(name) && between.iter().all(is_part) => Some(1),
                // The id is of a part of the object's resource, as in `queue/jobs/tags`.
                [name, _] if is_name(name) => Some(0),
                [name, ..] if is_name(name) && in_operation => Some(0),
                _ => None,
            }
        });
        let has_collection = self.segment_words.iter().any(|segment| self.fits(&words, segment));
        // A route has no id of its own, so the id is its table's and only the operation names it.
        let in_parent =
            !has_collection && in_operation && self.segments.last().is_some_and(is_part);
        in_id.map(|points| points + u8::from(in_operation)).or(in_parent.then_some(2))
    }

    /// Says whether a kind is what an id's segment or an operation's name calls `noun`.
    fn fits(&self, kind: &[String], noun: &[String]) -> bool {
        let (Some(head), Some(noun_head)) = (kind.last(), noun.last()) else { return false };
        // GitHub has `repos` for repositories, and Azure's ids have no capitals to split at.
        let is_abbreviated = noun_head.len() >= 4 && head.starts_with(noun_head);
        let is_joined = kind.len() > 1 && noun_head.ends_with(&kind.concat());
        let is_known = |word: &String| {
            noun.contains(word) || self.segment_words.iter().flatten().any(|it| it == word)
        };
        let is_in_operation = self.operation_noun.windows(kind.len()).any(|words| words == kind);
        let has_own_words = kind.iter().all(is_known) || (noun.len() == 1 && is_in_operation);
        // `db-cluster-parameter-group` is not a `ParameterGroup`, though `db-parameter-group` is.
        let is_of_cluster = noun.iter().any(|word| word == "cluster" && !kind.contains(word));
        let is_specific =
            !GENERIC_NOUNS.contains(&head.as_str()) || (has_own_words && !is_of_cluster);
        is_joined || ((head == noun_head || is_abbreviated) && is_specific)
    }

    fn is_of_service(&self, object: &Identity) -> bool {
        let (group, service) = (&object.reference.id.group, letters(&self.finding.service));
        let label = group.split('.').next().unwrap_or_default();
        let names_provider =
            cloud_of(group).is_none() && group.split('.').any(|it| it == self.finding.provider);
        // Classic providers have one group for all of a cloud's databases.
        let is_database = label == "database" && matches!(&*service, "rds" | "sqladmin");
        names_provider
            || is_database
            || (!service.is_empty() && (service.contains(label) || label.contains(&service)))
            || self.segments.contains(&format!("microsoft.{label}").into())
            || object.links.iter().any(|link| link.contains(&format!(":{service}:")))
    }

    /// Google's and Azure's own ids are the end of noopgate's.
    fn is_link_to_it(&self, link: &str) -> bool {
        let start = ["subscriptions/", "projects/"].iter().find_map(|it| link.find(it));
        start.is_some_and(|start| {
            self.finding.resource.to_ascii_lowercase().ends_with(&link[start..])
        })
    }

    /// Crossplane's tag has the kind and its group, in whatever characters the cloud allows.
    fn tag_for(&self, kind: &str, group: &str) -> Option<&'f Owner> {
        self.finding.owner.as_ref().filter(|tag| {
            let (tagged, kind) = (letters(&tag.kind), letters(kind));
            tagged.starts_with(&kind) && (kind + &letters(group)).starts_with(&tagged)
        })
    }
}

/// Config Connector's kinds begin with their service, as in `ComputeFirewall`.
fn kind_words(kind: &str, group: &str) -> Vec<String> {
    let label = group.split('.').next().unwrap_or_default();
    let (start, rest) = kind.split_at_checked(label.len()).unwrap_or_default();
    let has_service = start.eq_ignore_ascii_case(label) && rest.starts_with(char::is_uppercase);
    singular_words(if has_service { rest } else { kind })
}

/// Returns the best of the objects that fit. Naming none is better than naming the wrong one.
pub(super) fn best(mut fits: Vec<(Fit, &Identity)>) -> Option<&Identity> {
    fits.sort_by_key(|(fit, _)| *fit);
    let (best, object) = fits.pop()?;
    fits.last().is_none_or(|(second, _)| *second < best).then_some(object)
}

#[cfg(test)]
mod tests;

//! Where a request and the read that shows it have different forms, these functions make them
//! agree. An operation picks one by `wire.reshape`.

mod ec2;
mod elb;
mod owner;
mod route53;
mod sqs;

use serde_json::{Map, Value};
use smol_str::SmolStr;

pub use self::owner::bind_owner;
use super::Style;
use super::request::collections;
use crate::catalog::{Operation, Reshape, Service};
use crate::dialect::Request;

type Members = Map<String, Value>;

/// `None` if the request has no form that the function knows.
pub fn request(service: &Service, operation: &Operation, request: &mut Request) -> Option<()> {
    let Some(function) = operation.wire.reshape else { return Some(()) };
    let body = request.body.as_object_mut()?;
    match function {
        Reshape::Ec2Attribute => ec2::name_attribute(body),
        Reshape::Ec2Rules => body.get_mut("IpPermissions").map_or(Some(()), ec2::split_rules)?,
        Reshape::Ec2TagList => ec2::name_tagged(service, body),
        Reshape::Ec2Tags => ec2::type_resources(service, body.get_mut("ResourceId")?)?,
        Reshape::ElbForms => request.implied = elb::complete_request(body)?,
        Reshape::Route53Changes => route53::changes(body)?,
        Reshape::Route53Records => route53::name_record(&mut request.parameters),
        Reshape::SnsAttribute => attribute_as_map(body)?,
        Reshape::SqsAttributes => request.mask = sqs::take_mask(body)?,
        _ => {}
    }
    Some(())
}

pub fn answer(service: &Service, operation: &Operation, members: &mut Members) -> Option<()> {
    for (path, source) in &operation.wire.gather {
        let (name, holders) = path.steps().split_last()?;
        for_each_object(members, holders, &mut |holder| {
            let (member, list) = source.steps().split_last()?;
            let mut values = Vec::new();
            for_each_object(holder, list, &mut |item| {
                values.extend(item.get(member.as_str()).cloned());
                Some(())
            })?;
            holder.insert(name.to_string(), values.into());
            Some(())
        })?;
    }
    match operation.wire.reshape {
        Some(Reshape::Ec2Groups) => ec2::split_rules_of_groups(members),
        Some(Reshape::Ec2TagList) => ec2::group_tags(service, members),
        Some(Reshape::ElbForms) => elb::complete_each(members),
        Some(Reshape::IamPolicyVersion) => {
            for_each_object(members, &["PolicyVersion"], &mut |version| {
                // Only the default version is the policy's document, which a write names otherwise.
                let is_default = version.get("IsDefaultVersion").is_some_and(|flag| flag == "true");
                let document = version.remove("Document").filter(|_| is_default);
                version.extend(document.map(|document| ("PolicyDocument".into(), document)));
                Some(())
            })
        }
        Some(Reshape::Route53Records) => route53::records(members),
        Some(Reshape::SqsAttributes | Reshape::SqsTags) => sqs::from_query(members),
        _ => Some(()),
    }
}

/// Reshapes one item of the list that a read shows, as if the answer had no other.
pub fn item(service: &Service, operation: &Operation, item: Value) -> Option<Value> {
    let steps = operation.shows.first()?.each.as_ref()?.steps();
    let within = |value, step: &SmolStr| Map::from_iter([(step.to_string(), value)]).into();
    let mut whole = steps.iter().rfold(item, within);
    answer(service, operation, whole.as_object_mut()?)?;
    steps.iter().try_fold(whole, |mut value, step| Some(value.get_mut(step.as_str())?.take()))
}

/// Brings a decoded form to the names that the catalog uses.
pub fn form(service: &Service, style: Style, path: &str, members: &mut Members) -> Option<()> {
    if style == Style::Ec2 {
        members.values_mut().for_each(|value| ec2::respell(value, false));
    } else if service.service == "aws/sqs" {
        if path.len() > 1 {
            members.entry("QueueUrl").or_insert_with(|| path.into());
        }
        sqs::from_query(members)?;
    }
    Some(())
}

/// Strips an XML answer's wrappers. Emulators leave some out, down to a list's bare items.
pub fn unwrap(
    service: &Service,
    operation: &Operation,
    style: Style,
    mut members: Members,
) -> Members {
    let shows = operation.shows.first();
    let path = shows.map_or(&[][..], |shows| shows.each.as_ref().unwrap_or(&shows.at).steps());
    for is_root in [true, false] {
        members.remove("ResponseMetadata");
        let Some((name, _)) = members.iter().next().filter(|_| members.len() == 1) else { break };
        let is_item = matches!(path, [list] if collections(service).holds(list, name));
        let is_content = path.first().is_some_and(|first| first == name);
        let is_wrapper = name.ends_with("Result")
            || (is_root && (style.is_rest() || name.ends_with("Response")));
        if is_content || !(is_wrapper || is_item) {
            break;
        }
        members = match members.into_iter().next().map(|(_, value)| value) {
            Some(items) if is_item => {
                return Map::from_iter([(path[0].to_string(), list(items).into())]);
            }
            Some(Value::Object(inner)) => inner,
            _ => Map::new(),
        };
    }
    members
}

/// An XML element that may repeat gives a list only when it does.
fn list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        one => vec![one],
    }
}

/// Visits each object at a path, which passes through lists.
fn for_each_object(
    members: &mut Members,
    steps: &[impl AsRef<str>],
    visit: &mut dyn FnMut(&mut Members) -> Option<()>,
) -> Option<()> {
    let Some((first, rest)) = steps.split_first() else { return visit(members) };
    let values = match members.get_mut(first.as_ref()) {
        Some(Value::Array(items)) => items.as_mut_slice(),
        Some(one) => std::slice::from_mut(one),
        None => &mut [],
    };
    let mut objects = values.iter_mut().filter_map(Value::as_object_mut);
    objects.try_for_each(|object| for_each_object(object, rest, visit))
}

/// SNS sets one attribute by its name, and shows them all as a map. No value clears it.
fn attribute_as_map(body: &mut Members) -> Option<()> {
    let Value::String(name) = body.remove("AttributeName")? else { return None };
    let value = body.remove("AttributeValue").unwrap_or_default();
    body.insert("Attributes".into(), Map::from_iter([(name, value)]).into()).is_none().then_some(())
}

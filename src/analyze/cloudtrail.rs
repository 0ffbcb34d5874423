//! CloudTrail's records, which spell a request's members in a way of their own.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::judge::{Judge, Judged, Rebuilt};
use super::record::{Raw, Record, field, source, text, tree};
use super::tally::{Event, Phase};
use crate::catalog::Operation;
use crate::dialect::Parsed;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Identity<'a> {
    arn: Raw<'a>,
    invoked_by: Raw<'a>,
    principal_id: Raw<'a>,
    account_id: Raw<'a>,
    session_context: Option<Box<Identity<'a>>>,
    session_issuer: Option<Box<Identity<'a>>>,
}

pub(super) fn write(judge: &Judge, record: &Record<'_>) -> Option<Event> {
    let name = text(record.event_name);
    let reads = || {
        ["Get", "List", "Describe", "Head", "Lookup", "AssumeRole"]
            .iter()
            .any(|verb| name.starts_with(verb))
    };
    if record.read_only.map_or_else(reads, |flag| flag.get().contains("true")) {
        return None;
    }
    let identity: Identity<'_> = field(record.user_identity).unwrap_or_default();
    // A role, not its session, whose name is often new each time.
    let role =
        identity.session_context.as_ref().and_then(|context| context.session_issuer.as_ref()?.arn);
    let principal = text(role.or(identity.arn).or(identity.invoked_by).or(identity.principal_id));
    let account = text(record.recipient_account_id.or(identity.account_id));
    let (host, region) = (text(record.event_source), text(record.aws_region));
    let content = [&*host, &name, &account, &region, source(record.request_parameters)];
    let judged = judge.once(&content, || {
        judged(judge, &host, &name, &account, &region, tree(record.request_parameters))
    })?;
    let error = Some(text(record.error_code)).filter(|code| !code.is_empty());
    Some(Event {
        judged,
        principal: principal.into(),
        error: error.map(Into::into),
        phase: Phase::Whole,
    })
}

fn judged(
    judge: &Judge,
    host: &str,
    name: &str,
    account: &str,
    region: &str,
    request: Value,
) -> Option<Judged> {
    let service = host.split('.').next().unwrap_or(host);
    // Lambda and CloudFront add their API's date to the name.
    let dated = name
        .find("20")
        .filter(|&at| name[at..].bytes().all(|b| b.is_ascii_digit() || b"_v".contains(&b)));
    let name = &name[..dated.unwrap_or(name.len())];
    let resource = likely_name(&request)
        .map_or_else(String::new, |name| format!("aws/{service}/{account}/{region}/{name}"));
    let literal = judge.literally("aws", service, name, resource, &request);

    let entry = judge.catalog.service(&format!("aws/{service}"));
    let Some(operation) = entry.and_then(|entry| entry.operations.get(name)) else {
        return Some(literal);
    };
    let Sorted { body, parameters, mut others } =
        sort_members(operation, service == "ec2", name, request);
    let url = format!("https://{service}.{region}.amazonaws.com/");
    let head = http::Request::post(url).header("x-amz-target", format!("log.{name}"));
    let rebuilt = Rebuilt::new(head, Value::Object(body).to_string());
    judge.decoded(literal, rebuilt, |parsed: &mut Parsed| {
        for (variable, value) in &mut parsed.variables {
            if variable == "account" || *value == parsed.account {
                *value = account.into();
            }
        }
        parsed.variables.extend(labels(operation, &mut others));
        if let Ok(request) = &mut parsed.request {
            request.parameters.extend(parameters);
            request.body.as_object_mut().into_iter().for_each(|body| body.append(&mut others));
        }
    })
}

fn likely_name(request: &Value) -> Option<&str> {
    let named = |ending: &&str| {
        let mut members = request.as_object()?.iter();
        members.find_map(|(name, value)| {
            value.as_str().filter(|_| name.to_lowercase().ends_with(ending))
        })
    };
    ["arn", "identifier", "name", "url", "id"].iter().find_map(named)
}

/// A logged request's members, by where the catalog expects them.
#[derive(Default)]
struct Sorted {
    body: Map<String, Value>,
    parameters: Map<String, Value>,
    others: Map<String, Value>,
}

fn sort_members(operation: &Operation, is_ec2: bool, name: &str, mut request: Value) -> Sorted {
    // Some of EC2's records wrap the request.
    if let Some(inner) = request.get_mut(format!("{name}Request")).filter(|_| is_ec2) {
        request = inner.take();
    }
    let paths = (operation
        .keys
        .values()
        .flatten()
        .chain(operation.sets.keys())
        .chain(operation.hazards.keys()))
    .chain(
        operation
            .noise
            .iter()
            .chain(&operation.neutral)
            .chain(&operation.tokens)
            .chain(&operation.each),
    );
    let known: Vec<&str> = paths.filter_map(|path| Some(path.steps().first()?.as_str())).collect();
    let mut sorted = Sorted::default();
    for (logged, value) in request.as_object_mut().map(std::mem::take).unwrap_or_default() {
        let (logged, value) = without_ec2_wrappers(logged, value);
        let plain = |name: &str| name.trim_start_matches('?').trim_end_matches('s').to_lowercase();
        match known.iter().find(|known| plain(known) == plain(&logged)) {
            Some(known) if known.starts_with('?') => {
                sorted.parameters.insert(known[1..].into(), value)
            }
            Some(known) if known.starts_with(char::is_uppercase) => {
                sorted.body.insert((*known).into(), capitalized(value, is_ec2))
            }
            Some(known) => sorted.body.insert((*known).into(), value),
            None if logged == "Host" => None,
            // The dialect may reshape these, as it does SNS's `AttributeName`.
            None if operation.routes.is_empty() => {
                sorted.body.insert(capital(&logged), capitalized(value, is_ec2))
            }
            None => sorted.others.insert(logged, value),
        };
    }
    sorted
}

/// `tagSet: {items: [...]}` is the list `tag`, and `instancesSet: {items: [{instanceId: "i"}]}` is
/// the list `instanceId`.
fn without_ec2_wrappers(name: String, mut value: Value) -> (String, Value) {
    let Some(Value::Array(mut items)) = value.get_mut("items").map(Value::take) else {
        return (name, value);
    };
    let only = items.first().and_then(Value::as_object).filter(|item| item.len() == 1);
    match only.and_then(|item| item.keys().next()).filter(|member| member.ends_with("Id")).cloned()
    {
        Some(id) => {
            let ids =
                items.iter_mut().filter_map(|item| item.get_mut(&id).map(Value::take)).collect();
            (id, ids)
        }
        None => (name.trim_end_matches("Set").into(), items.into()),
    }
}

fn capital(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The catalog has the items of EC2's lists as its answers spell them, which is how they are logged.
fn capitalized(value: Value, is_ec2: bool) -> Value {
    match value {
        Value::Object(members) => members
            .into_iter()
            .map(|(name, value)| (capital(&name), capitalized(value, is_ec2)))
            .collect(),
        Value::Array(items) if !is_ec2 => {
            items.into_iter().map(|item| capitalized(item, false)).collect()
        }
        other => other,
    }
}

/// The variables of a REST operation's path, which the log has among the other members.
fn labels(operation: &Operation, others: &mut Map<String, Value>) -> crate::catalog::Variables {
    let route = operation.routes.first().map_or("", |route| &route.text);
    let names = route
        .split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0.trim_start_matches(['+', '_'])));
    let mut take = |variable: &str| {
        let likeness = |member: &String| {
            strsim::jaro_winkler(&member.to_lowercase(), &variable.to_lowercase())
        };
        let texts = others.iter().filter(|(_, value)| value.is_string()).map(|(member, _)| member);
        let member = texts.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?.clone();
        Some((variable.into(), others.remove(&member)?.as_str()?.into()))
    };
    names.filter_map(&mut take).collect()
}

//! CloudTrail's records.

mod members;

use serde::Deserialize;
use serde_json::Value;

use self::members::{Members, without_ec2_wrappers};
use super::decoder::{Decoder, LoggedWrite, RebuiltRequest, Unknown};
use super::pairing::Phase;
use super::record::{Raw, Record, field, raw_json, text, tree};
use super::tally::LoggedCall;
use crate::catalog::{Operation, Service};
use crate::model::{Hazard, Kind};

/// Older records do not say whether a call only reads.
const READ_VERBS: [&str; 6] = ["Get", "List", "Describe", "Head", "Lookup", "AssumeRole"];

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

pub(super) fn call(decoder: &Decoder, record: &Record<'_>) -> Option<LoggedCall> {
    let name = text(record.event_name);
    let is_read = record.read_only.map_or_else(
        || READ_VERBS.iter().any(|verb| name.starts_with(verb)),
        |flag| flag.get().contains("true"),
    );
    // The other types and categories are sign-ins, data calls and AWS's own events.
    let is_absent_or = |raw, wanted| ["", wanted].contains(&&*text(raw));
    if is_read
        || !is_absent_or(record.event_type, "AwsApiCall")
        || !is_absent_or(record.event_category, "Management")
    {
        return None;
    }
    let identity: Identity<'_> = field(record.user_identity).unwrap_or_default();
    let (host, region) = (text(record.event_source), text(record.aws_region));
    // A call that an AWS service makes passes through no proxy.
    if text(identity.invoked_by).ends_with(".amazonaws.com") || host.starts_with("signin.") {
        return None;
    }
    // The role stands for its sessions, whose names are often new each time.
    let role =
        identity.session_context.as_ref().and_then(|context| context.session_issuer.as_ref()?.arn);
    let principal = text(role.or(identity.arn).or(identity.principal_id)).into();
    let account = text(record.recipient_account_id.or(identity.account_id));
    let content = [&*host, &name, &account, &region, raw_json(record.request_parameters)];
    let write = decoder.cached(&content, || {
        decode(decoder, &host, &name, &account, &region, tree(record.request_parameters))
    })?;
    let error = Some(text(record.error_code)).filter(|code| !code.is_empty()).map(Into::into);
    Some(LoggedCall { write, principal, error, phase: Phase::Whole })
}

fn decode(
    decoder: &Decoder,
    host: &str,
    name: &str,
    account: &str,
    region: &str,
    mut request: Value,
) -> Option<LoggedWrite> {
    let service = host.split('.').next().unwrap_or(host);
    let name = without_api_date(name);
    // CloudTrail puts a note in place of a request that is too large.
    if request["omitted"] == true || request["reason"] == "requestParameters too large" {
        request = Value::Null;
    }
    let names = likely_names(&request).into_iter();
    let resources = names.map(|name| format!("aws/{service}/{account}/{region}/{name}")).collect();
    let mut write = decoder.as_logged("aws", service, name, resources, &request);
    if matches!(write.unknown, Some(Unknown::Missing)) {
        return Some(write);
    }
    let entry = decoder.catalog.service(&format!("aws/{service}"));
    let operation = entry.and_then(|entry| find_operation(entry, name));
    // Agents report through operations that are in no public model of the API.
    if operation.is_none() && request.get("agentVersion").is_some() {
        return None;
    }
    if let Some(field) = left_out_field(service, name, operation, &request) {
        write.unknown.get_or_insert(Unknown::Masked(field.into()));
    }
    let url = format!("https://{service}.{region}.amazonaws.com/");
    let target = format!("log.{}", operation.map_or(name, |operation| &operation.name));
    let head = http::Request::post(url).header("x-amz-target", target);
    let Some(operation) = operation else {
        return decoder.with_catalog(write, RebuiltRequest::new(head, "{}"), |_| {});
    };
    let mut members = Members::sort(service, operation, request);
    let variables = members.take_path_variables(operation);
    let Members { body, parameters, mut unlisted } = members;
    decoder.with_catalog(
        write,
        RebuiltRequest::new(head, Value::Object(body).to_string()),
        |parsed| {
            for (variable, value) in &mut parsed.variables {
                if variable == "account" || *value == parsed.account {
                    *value = account.into();
                }
            }
            parsed.variables.extend(variables);
            if let Ok(request) = &mut parsed.request {
                request.parameters.extend(parameters);
                request
                    .body
                    .as_object_mut()
                    .into_iter()
                    .for_each(|body| body.append(&mut unlisted));
            }
        },
    )
}

/// Lambda and CloudFront add their API's date to an operation's name.
fn without_api_date(name: &str) -> &str {
    let is_date =
        |&at: &usize| name[at..].bytes().all(|b| b.is_ascii_digit() || b"_v".contains(&b));
    &name[..name.find("20").filter(is_date).unwrap_or(name.len())]
}

/// S3 logs some operations under other names than its API has for them.
fn find_operation<'s>(service: &'s Service, name: &str) -> Option<&'s Operation> {
    let find = |name: &str| service.operations.get(name).map(|operation| &**operation);
    let in_s3 = || find(&format!("{name}Configuration")).or(find(&name.replacen("Bucket", "", 1)));
    find(name).or_else(|| if service.service == "aws/s3" { in_s3() } else { None })
}

/// Names a member that CloudTrail drops or empties, without a mask in its place.
fn left_out_field<'o>(
    service: &str,
    name: &str,
    operation: Option<&'o Operation>,
    request: &Value,
) -> Option<&'o str> {
    let members = request.as_object()?;
    let has = |wanted: &str| members.keys().any(|name| name.eq_ignore_ascii_case(wanted));
    match (service, name) {
        ("lambda", "UpdateFunctionConfiguration") if has("environment") => Some("environment"),
        ("lambda", "UpdateFunctionCode") if !has("s3Key") && !has("imageUri") => Some("zipFile"),
        _ => {
            // An update that can carry a secret, and shows nothing else, must have carried one.
            let Operation { sets, hazards, .. } = operation.filter(|it| it.kind == Kind::Update)?;
            let (secret, _) = hazards.iter().rfind(|(_, hazard)| **hazard == Hazard::Secret)?;
            let mut paths = sets.keys().chain(hazards.keys());
            let shows_content = paths.any(|path| path.steps().first().is_none_or(|name| has(name)));
            let is_in_body = |name: &&str| !name.starts_with('?');
            secret
                .steps()
                .first()
                .map(|name| name.as_str())
                .filter(is_in_body)
                .filter(|_| !shows_content)
        }
    }
}

/// Guesses the resources of a request, for when the catalog cannot tell them.
fn likely_names(request: &Value) -> Vec<String> {
    let members = request.as_object().into_iter().flatten();
    let members: Vec<_> =
        members.map(|(name, value)| without_ec2_wrappers(name.clone(), value.clone())).collect();
    let named = |ending: &&str| {
        members.iter().find_map(|(name, value)| {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let is_name = name.to_lowercase().trim_end_matches('s').ends_with(ending);
            let names = values.iter().filter(|_| is_name).filter_map(Value::as_str);
            Some(names.map(str::to_owned).collect::<Vec<_>>()).filter(|names| !names.is_empty())
        })
    };
    ["arn", "identifier", "name", "url", "id"].iter().find_map(named).unwrap_or_default()
}

//! Made-up successes.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, ETAG};
use http::{HeaderValue, Response, StatusCode};
use memchr::memmem;
use serde_json::{Value, json};

use super::Style;
use super::protocol::{AwsProtocol, Success};
use crate::codec::{cbor, json};
use crate::dialect::{MadeUp, request_id};

pub fn make_up(protocol: &AwsProtocol, made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
    let (style, name) = (protocol.style, protocol.operation.as_ref()?.name.as_str());
    let id = request_id();
    let token_member = protocol.wire("token").as_str();
    let status = protocol.wire("status").as_u64().unwrap_or(200);
    let status = StatusCode::from_u16(status.try_into().ok()?).ok()?;
    let body = match protocol.success() {
        _ if status == StatusCode::NO_CONTENT => Vec::new(),
        Success::EksUpdate => eks_update(made_up).to_string().into(),
        Success::Route53Change => route53_change(name, made_up).into(),
        Success::Empty if style.is_xml() => empty_xml(style, name, &id).into(),
        Success::Last if style.is_xml() => with_request_id(made_up.last_answer?, &id),
        success => {
            let parse = if style == Style::Cbor { cbor::parse } else { json::parse_body };
            let last = if success == Success::Last { made_up.last_answer? } else { &[] };
            match token_member {
                None if !last.is_empty() => last.to_vec(),
                _ => {
                    // The write carried the current token, and nothing has moved it.
                    let mut members = parse(last).ok()?;
                    if let (Some(member), Some(token)) = (token_member, &protocol.token) {
                        members.as_object_mut()?.insert(member.into(), token.clone());
                    }
                    if style == Style::Cbor {
                        cbor::encode(&members)
                    } else {
                        members.to_string().into()
                    }
                }
            }
        }
    };
    let mut response = respond(style, status, &id, body);
    if style.is_xml() && token_member == Some("ETag") {
        response.headers_mut().insert(ETAG, protocol.token.as_ref()?.as_str()?.parse().ok()?);
    }
    Some(response)
}

/// An answer with the headers that its protocol's SDKs look for.
pub fn respond(style: Style, status: StatusCode, id: &str, body: Vec<u8>) -> Response<Bytes> {
    let mut response = Response::new(Bytes::from(body));
    *response.status_mut() = status;
    let content_type = match style {
        Style::Ec2 | Style::Query | Style::RestXml => "text/xml",
        Style::S3 => "application/xml",
        Style::Json => "application/x-amz-json-1.1",
        Style::RestJson => "application/json",
        Style::Cbor => "application/cbor",
    };
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    if let Ok(id) = id.parse() {
        headers
            .insert(if style == Style::S3 { "x-amz-request-id" } else { "x-amzn-requestid" }, id);
    }
    if style == Style::Cbor {
        headers.insert("smithy-protocol", HeaderValue::from_static("rpc-v2-cbor"));
    }
    response
}

fn empty_xml(style: Style, name: &str, id: &str) -> String {
    match style {
        Style::Ec2 => format!(
            "<{name}Response><requestId>{id}</requestId><return>true</return></{name}Response>"
        ),
        Style::Query => format!(
            "<{name}Response><{name}Result/><ResponseMetadata><RequestId>{id}</RequestId>\
             </ResponseMetadata></{name}Response>"
        ),
        _ => String::new(),
    }
}

fn with_request_id(answer: &[u8], id: &str) -> Vec<u8> {
    let around = ["<RequestId>", "<requestId>"].iter().find_map(|tag| {
        let start = memmem::rfind(answer, tag.as_bytes())? + tag.len();
        Some((&answer[..start], &answer[start + memchr::memchr(b'<', &answer[start..])?..]))
    });
    around
        .map_or_else(|| answer.to_vec(), |(before, after)| [before, id.as_bytes(), after].concat())
}

fn eks_update(made_up: &MadeUp<'_>) -> Value {
    let last = made_up.last_answer.and_then(|it| json::parse(it).ok()).unwrap_or_default();
    json!({"update": {
        "id": made_up.id.uuid(),
        "status": if made_up.running { "InProgress" } else { "Successful" },
        "type": last["update"]["type"].as_str().unwrap_or("ConfigUpdate"),
        "params": [],
        "errors": [],
        "createdAt": made_up.now.timestamp().as_second(),
    }})
}

fn route53_change(name: &str, made_up: &MadeUp<'_>) -> String {
    // A change's id has at most 32 characters, so the id is the whole of it.
    let id = made_up.id.to_string().to_uppercase();
    let status = if made_up.running { "PENDING" } else { "INSYNC" };
    format!(
        "<{name}Response xmlns=\"https://route53.amazonaws.com/doc/2013-04-01/\"><ChangeInfo>\
         <Id>/change/{id}</Id><Status>{status}</Status><SubmittedAt>{}</SubmittedAt>\
         </ChangeInfo></{name}Response>",
        made_up.now.timestamp()
    )
}

//! Made-up successes.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, ETAG};
use http::{HeaderValue, Response, StatusCode};
use serde_json::{Value, json};

use super::Style;
use super::protocol::AwsProtocol;
use super::request::collections;
use crate::catalog::AnswerKind;
use crate::codec::{cbor, json};
use crate::dialect::real_answer::set_element;
use crate::dialect::{FinishedOperation, MadeUp, Protocol, answered_resource, request_id};
use crate::model::Time;

pub fn make_up(protocol: &AwsProtocol, made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
    match protocol.answer_kind() {
        Some(AnswerKind::EksUpdate) => eks_update(made_up),
        Some(AnswerKind::Route53Change) => route53_change(made_up),
        _ => like_the_real_one(protocol, made_up),
    }
}

fn like_the_real_one(protocol: &AwsProtocol, made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
    let ((service, operation), real) = (protocol.entries().ok()?, made_up.real);
    let sent = protocol.members(&real.as_answer()).ok()?;
    let mut members = sent.clone();
    // The write carried the current token, and nothing has moved it.
    let token = operation.wire.token.as_deref().zip(protocol.token.as_ref());
    let handed_back = token.filter(|(name, _)| {
        members.as_object_mut().and_then(|members| members.remove(*name)).is_some()
    });
    answered_resource::refresh(&mut members, &made_up.state(collections(service)))?;
    if let Some((name, token)) = handed_back {
        members.as_object_mut()?.insert(name.into(), token.clone());
    }
    let body = match (protocol.style, handed_back) {
        _ if members == sent => real.body.clone(),
        (Style::Json | Style::RestJson, _) => members.to_string().into(),
        (Style::Cbor, Some(_)) => cbor::encode(&members).into(),
        (_, Some((name, token))) => set_element(&real.body, name, token.as_str()?)?,
        // The tree has lost the names of XML's items and the types of CBOR's values.
        (_, None) => real.body.clone(),
    };
    let mut response = real.again(body);
    if let (Some(etag), Some(token)) = (response.headers_mut().get_mut(ETAG), &protocol.token) {
        *etag = token.as_str()?.parse().ok()?;
    }
    Some(response)
}

fn eks_update(made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
    let real = made_up.real;
    let mut members = json::parse(real.finished.as_ref().unwrap_or(&real.body)).ok()?;
    let update = members.get_mut("update")?.as_object_mut()?;
    update.insert("id".into(), made_up.id.uuid().into());
    update.insert("status".into(), "Successful".into());
    update.entry("createdAt").and_modify(|it| *it = made_up.now.timestamp().as_second().into());
    let body = Bytes::from(members.to_string());
    let mut response = real.again(body.clone());
    response.extensions_mut().insert(FinishedOperation(body));
    Some(response)
}

fn route53_change(made_up: &MadeUp<'_>) -> Option<Response<Bytes>> {
    // A change's id has at most 32 characters, so the made-up id is the whole of it.
    let id = format!("/change/{}", made_up.id.to_string().to_uppercase());
    let body = set_element(&set_element(&made_up.real.body, "Id", &id)?, "Status", "INSYNC")?;
    let dated = set_element(&body, "SubmittedAt", &made_up.now.timestamp().to_string());
    Some(made_up.real.again(dated.unwrap_or(body)))
}

pub fn answer_poll(
    protocol: &AwsProtocol,
    now: Time,
    remembered: Option<Value>,
) -> Option<Response<Bytes>> {
    let id = protocol.polled.as_deref()?;
    let body = match protocol.answer_kind()? {
        AnswerKind::EksUpdate => {
            let done = || json!({"update": {"id": id, "status": "Successful", "errors": []}});
            remembered.unwrap_or_else(done).to_string()
        }
        AnswerKind::Route53Change => format!(
            "<GetChangeResponse xmlns=\"https://route53.amazonaws.com/doc/2013-04-01/\">\
             <ChangeInfo><Id>/change/{}</Id><Status>INSYNC</Status><SubmittedAt>{}</SubmittedAt>\
             </ChangeInfo></GetChangeResponse>",
            quick_xml::escape::escape(id),
            now.timestamp()
        ),
        _ => return None,
    };
    Some(respond(protocol.style, StatusCode::OK, &request_id(), body.into()))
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

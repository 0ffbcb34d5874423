//! A real answer without its values, which is safe to save. With it, a later run or another
//! replica can make up the same answer.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, ETAG, LOCATION};
use http::{HeaderName, HeaderValue, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::answered_resource::{self, is_receipt};
use super::real_answer::{is_request_id, set_element};
use super::{Decoded, MadeUp, RealAnswer};
use crate::codec::json;
use crate::codec::xml::Collections;
use crate::model::{Outcome, is_among, is_update_time_name, words};

/// Stands for the resource's members, under an empty name. No cloud sends this text.
const RESOURCE: &str = "\0resource";
const LONGEST_RECEIPT: usize = 64;
const LONGEST_LINK: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedAnswer {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    /// The body is the JSON of a finished operation or of a gRPC message.
    is_finished: bool,
}

impl Decoded {
    /// `None` if no answer can be made up from the real one, or none without keeping a value.
    pub fn save_answer(&self, made_up: &MadeUp<'_>) -> Option<SavedAnswer> {
        self.protocol.succeed(made_up)?;
        let real = made_up.real;
        let is_operation =
            matches!(self.protocol.outcome(&real.as_answer()), Outcome::Accepted(Some(_)));
        let format = real.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let is_grpc = format.is_some_and(|format| format.contains("grpc"));
        // Azure's operation is in its headers, and its body is the resource.
        let has_link = real.headers.contains_key(LOCATION)
            || real.headers.contains_key("azure-asyncoperation");
        let finished = real.finished.as_ref().filter(|_| !has_link);
        let mut members = match finished {
            Some(finished) => json::parse(finished).ok()?,
            None => self.protocol.members(&real.as_answer()).ok()?,
        };
        let state = made_up.state(Collections(&self.written.as_ref()?.service.wire.collections));
        let resource = answered_resource::find(&members, &state).map(std::ptr::from_ref);
        let mut removed = Vec::new();
        strip("", &mut members, resource, is_operation && !has_link, &mut removed);
        // An operation is still the same operation without its details.
        (removed.is_empty() || (is_operation && !has_link)).then_some(())?;

        let is_finished = is_grpc || finished.is_some();
        let body = if is_finished || real.body.trim_ascii_start().starts_with(b"{") {
            members.to_string().into()
        } else {
            // Other formats cannot be written from the tree, but XML's elements can be emptied.
            resource.is_none().then_some(())?;
            let empty = |xml: Bytes, name: &String| set_element(&xml, name, "");
            let is_repeated = |name| removed.iter().filter(|other| *other == name).count() > 1;
            (!removed.iter().any(is_repeated)).then_some(())?;
            removed.iter().try_fold(real.body.clone(), empty)?.to_vec()
        };
        let headers = real.headers.iter().map(|(name, value)| safe_header(name, value));
        let headers = headers.collect::<Option<_>>()?;
        Some(SavedAnswer { status: real.status.as_u16(), headers, body, is_finished })
    }
}

impl SavedAnswer {
    /// `state` is the JSON of the client's latest read, which takes the resource's place.
    pub fn restore(&self, state: Option<&[u8]>) -> Option<RealAnswer> {
        let mut body = Bytes::copy_from_slice(&self.body);
        let placeholder = Value::from(RESOURCE).to_string();
        if let Some(at) = memchr::memmem::find(&body, placeholder.as_bytes()) {
            let (before, after) = (&body[..at], &body[at + placeholder.len()..]);
            let members = state?.trim_ascii().strip_prefix(b"{")?.strip_suffix(b"}")?;
            let before = before.strip_suffix(b"\"\":")?;
            body = [before, members, after].concat().into();
        }
        let header =
            |(name, value): &(String, String)| Some((name.parse().ok()?, value.parse().ok()?));
        Some(RealAnswer {
            status: StatusCode::from_u16(self.status).ok()?,
            headers: self
                .headers
                .iter()
                .map(header)
                .collect::<Option<Vec<(HeaderName, _)>>>()?
                .into_iter()
                .collect(),
            trailers: None,
            finished: self.is_finished.then(|| body.clone()),
            body,
        })
    }

    pub fn weight(&self) -> usize {
        let headers = self.headers.iter().map(|(name, value)| 48 + name.len() + value.len());
        size_of::<Self>() + self.body.len() + headers.sum::<usize>()
    }
}

/// Takes out the resource and each text that is not known to be safe. False if the value itself has
/// to go.
fn strip(
    name: &str,
    value: &mut Value,
    resource: Option<*const Value>,
    is_operation: bool,
    removed: &mut Vec<String>,
) -> bool {
    let is_resource = resource == Some(std::ptr::from_ref(value));
    match value {
        Value::Object(members) if is_resource => {
            members.retain(|name, _| name == "@type");
            members.insert(String::new(), RESOURCE.into());
        }
        // Nothing is removed during a walk, because the resource is known by its address.
        Value::Object(members) => {
            let is_unsafe = |(name, member): (&String, &mut Value)| {
                (!strip(name, member, resource, is_operation, removed)).then(|| name.clone())
            };
            for name in members.iter_mut().filter_map(is_unsafe).collect::<Vec<_>>() {
                members.remove(&name);
            }
        }
        Value::Array(items) => {
            let kept =
                items.iter_mut().map(|item| strip(name, item, resource, is_operation, removed));
            if kept.filter(|is_kept| !is_kept).count() > 0 {
                items.clear();
            }
        }
        Value::String(text) if !is_safe(name, text, is_operation) => {
            removed.push(name.into());
            return false;
        }
        _ => {}
    }
    true
}

fn is_safe(name: &str, text: &str, is_operation: bool) -> bool {
    const OF_AN_OPERATION: &str = "name id link time at type zone region location project";
    let describes_operation = || words(name).last().is_some_and(|it| is_among(it, OF_AN_OPERATION));
    text.is_empty()
        || ((is_receipt(name) || is_update_time_name(name)) && text.len() <= LONGEST_RECEIPT)
        || ((name == "@type" || (is_operation && describes_operation()))
            && text.len() <= LONGEST_LINK)
}

/// `None` for a header whose value may be a member of the answer.
fn safe_header(name: &HeaderName, value: &HeaderValue) -> Option<(String, String)> {
    let value = value.to_str().ok()?;
    let value = match name.as_str() {
        "content-type" | "smithy-protocol" => value,
        // Its query may hold a signature.
        "azure-asyncoperation" => value.split('&').next()?,
        // A made-up answer gives these new values.
        name if name == ETAG
            || name == LOCATION
            || name.starts_with("grpc-")
            || is_request_id(name) =>
        {
            ""
        }
        _ => return None,
    };
    Some((name.as_str().into(), value.into()))
}

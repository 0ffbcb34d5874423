//! Works out the effect of a parsed request, in the same way for every dialect.

use smol_str::SmolStr;

use super::echo::WrittenResource;
use super::google::is_grpc;
use super::reads::ReadRequest;
use super::request::is_parameter;
use super::writes::{WriteEntry, opaque};
use super::{Dialect, Incoming, Parsed, Protocol, Request, address, headers, renewal};
use crate::catalog::Catalog;
use crate::codec::DecodeError;
use crate::model::{
    Call, Client, Controller, Digest, Hazard, Intent, Key, Kind, Target, Write, push_text,
};

/// Everything that follows from the content of a request, whoever sent it.
pub struct Decoded {
    provider: SmolStr,
    account: SmolStr,
    region: SmolStr,
    service: SmolStr,
    operation: SmolStr,
    pub kind: Kind,
    pub effect: Effect,
    pub protocol: Box<dyn Protocol>,
    /// Why the request was not understood, if it was not.
    pub error: Option<DecodeError>,
    pub(super) written: Option<WrittenResource>,
}

pub enum Effect {
    /// It neither shows nor changes a resource that the catalog knows.
    None,
    Read(Box<ReadRequest>),
    Write(Write),
    /// With the id of the operation.
    Poll(SmolStr),
}

impl Decoded {
    pub fn new(
        dialect: &dyn Dialect,
        incoming: &Incoming<'_>,
        catalog: &Catalog,
        key: &Key,
    ) -> Self {
        let mut decoded = Self::from_parsed(dialect.parse(incoming, catalog), incoming, key);
        if let Effect::Write(write) = &mut decoded.effect {
            for intent in &mut write.intents {
                intent.alternate_names = dialect.alternate_names(&intent.target);
            }
        }
        decoded
    }

    pub fn from_parsed(mut parsed: Parsed, incoming: &Incoming<'_>, key: &Key) -> Self {
        let (operation, kind) = match &parsed.operation {
            Some(operation) => (operation.name.clone(), operation.kind),
            None => (SmolStr::new_static("unknown"), parsed.kind),
        };
        let mut error = match parsed.operation {
            None if parsed.polled.is_none() => Some(DecodeError::UnknownOperation),
            _ => parsed.request.as_ref().err().copied(),
        };
        let mut request = parsed.request.as_mut().map(std::mem::take).ok();
        if let Some(request) = &mut request {
            request.context.extend(&incoming.host.as_bytes()[incoming.host_name().len()..]);
        }
        let mut effect = match (parsed.polled.take(), &parsed.entry, &parsed.operation) {
            (Some(id), ..) => Effect::Poll(id),
            (None, _, Some(operation)) if operation.data => Effect::None,
            (None, Some(service), Some(operation)) if kind.is_write() => {
                let (variables, head) =
                    (&parsed.variables, head_digest(&parsed, request.as_ref(), incoming, key));
                let version =
                    request.as_ref().map(|it| it.version(key, variables)).unwrap_or_default();
                let path = incoming.head.uri.path();
                let entry = WriteEntry { key, service, operation, variables, path, head, version };
                let write = request.map(|request| entry.decode(request)).transpose();
                let write = write.inspect_err(|&cause| error = Some(cause)).ok().flatten();
                let undecoded = || entry.undecoded(literal_fingerprint(head, incoming, None, key));
                Effect::Write(write.unwrap_or_else(undecoded))
            }
            _ if kind.is_write() => Effect::Write(unknown_write(&parsed, request, incoming, key)),
            (None, Some(service), Some(operation)) if !operation.shows.is_empty() => {
                let (service, operation) = (service.clone(), operation.clone());
                let read = ReadRequest::new(
                    key,
                    service,
                    operation,
                    std::mem::take(&mut parsed.variables),
                    request,
                );
                Effect::Read(Box::new(read))
            }
            _ => Effect::None,
        };
        if let Effect::Write(write) = &mut effect
            && has_undescribed_path(&parsed)
            && renewal::is_renewing_path(incoming.head.uri.path(), incoming.head.method == "POST")
        {
            for intent in &mut write.intents {
                intent.renews = true;
                intent.obstacle.get_or_insert(Hazard::SideEffect.into());
            }
        }
        let kind = if matches!(effect, Effect::Poll(_)) { Kind::Poll } else { kind };
        let is_declarative = matches!(&effect, Effect::Write(write) if write.is_declarative());
        let entries = parsed.entry.zip(parsed.operation).filter(|_| is_declarative);
        let variables = parsed.variables;
        let written =
            entries.map(|(service, operation)| WrittenResource { service, operation, variables });
        let Parsed { provider, account, region, service, protocol, .. } = parsed;
        Decoded {
            provider,
            account,
            region,
            service,
            operation,
            kind,
            effect,
            protocol,
            error,
            written,
        }
    }

    pub fn write(&self) -> Option<&Write> {
        if let Effect::Write(write) = &self.effect { Some(write) } else { None }
    }

    /// The bytes that it holds, roughly.
    pub fn weight(&self) -> usize {
        const EACH_TARGET: usize = 1024;
        let sets =
            |intent: &Intent| intent.sets.iter().map(|set| 256 + set.value.weight()).sum::<usize>();
        EACH_TARGET
            + match &self.effect {
                Effect::Write(write) => {
                    write.intents.iter().map(|one| EACH_TARGET + sets(one)).sum()
                }
                Effect::Read(read) => EACH_TARGET * read.named.len(),
                Effect::None | Effect::Poll(_) => 0,
            }
    }

    pub fn call(&self, client: Client, credential: Digest, controller: Controller) -> Call {
        let resource = match &self.effect {
            Effect::Read(read) => read.subject(),
            Effect::Write(write) => write.intents.first().map(|intent| &intent.target.id),
            Effect::None | Effect::Poll(_) => None,
        };
        Call {
            client,
            credential,
            controller,
            provider: self.provider.clone(),
            account: self.account.clone(),
            region: self.region.clone(),
            service: self.service.clone(),
            operation: self.operation.clone(),
            kind: self.kind,
            resource: resource.cloned(),
        }
    }
}

/// A write whose operation is not in the catalog may change anything in its service.
fn unknown_write(
    parsed: &Parsed,
    request: Option<Request>,
    incoming: &Incoming<'_>,
    key: &Key,
) -> Write {
    let root = match &parsed.entry {
        Some(service) => address::root(service, &parsed.variables),
        None => [&*parsed.provider, &parsed.service, &parsed.account].join("/"),
    };
    let hazard = if request.is_some() { Hazard::NotDeclarative } else { Hazard::Undecoded };
    let mentions = request.as_ref().map(Request::mentions).unwrap_or_default();
    let head = head_digest(parsed, request.as_ref(), incoming, key);
    let target = incoming.head.headers.get("x-amz-target").and_then(|it| it.to_str().ok());
    let path = incoming.head.uri.path();
    let action = path.rsplit('/').next().filter(|_| is_grpc(incoming.head));
    let renews = target.or(action).is_some_and(renewal::is_renewing_operation)
        || request
            .as_ref()
            .is_some_and(|it| renewal::find_lifetime(path, it, &|_| false).is_some());
    let fingerprint = literal_fingerprint(head, incoming, request, key);
    let mut write = opaque(Target::whole_service(root.as_str().into()), fingerprint, hazard);
    write.intents[0].mentions = mentions;
    write.intents[0].renews = renews;
    write
}

fn has_undescribed_path(parsed: &Parsed) -> bool {
    parsed.operation.is_none()
        || parsed.variables.iter().any(|(name, _)| name == "path" || name == "action")
}

/// Digests the host, the account, and each header that is not noise or a parameter already.
fn head_digest(
    parsed: &Parsed,
    request: Option<&Request>,
    incoming: &Incoming<'_>,
    key: &Key,
) -> Digest {
    let noise = parsed.entry.iter().flat_map(|service| &service.noise);
    let noise = noise.chain(parsed.operation.iter().flat_map(|operation| &operation.noise));
    let counts = |name: &str| {
        headers::identifies_a_write(name)
            && request.is_none_or(|request| !request.parameters.contains_key(name))
            && !noise.clone().any(|path| is_parameter(path, name))
    };
    let mut form = Vec::with_capacity(256);
    push_text(&mut form, incoming.host);
    push_text(&mut form, &parsed.account);
    headers::push_headers(&incoming.head.headers, counts, &mut form);
    key.digest(&form)
}

/// For a write that the catalog does not describe.
fn literal_fingerprint(
    head: Digest,
    incoming: &Incoming<'_>,
    request: Option<Request>,
    key: &Key,
) -> Digest {
    let mut form = head.0.to_vec();
    push_text(&mut form, incoming.head.method.as_str());
    push_text(&mut form, &incoming.head.uri.to_string());
    match (request, incoming.body) {
        (Some(request), _) => request.push_canonical(&mut form),
        (None, Some(body)) => form.extend(key.digest(body).0),
        // A body that was not seen cannot be compared with any other.
        (None, None) => form.extend(fastrand::u128(..).to_le_bytes()),
    }
    key.digest(&form)
}

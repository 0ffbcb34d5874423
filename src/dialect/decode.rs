//! From a request to a call and its effect, for every dialect alike.

use smol_str::SmolStr;

use super::reads::ReadRequest;
use super::writes::{WriteEntry, opaque};
use super::{Dialect, Incoming, Parsed, Protocol, Request, address};
use crate::catalog::Catalog;
use crate::model::{
    Call, Client, Controller, Digest, Hazard, Intent, Key, Kind, ResourceId, Target, Write,
    push_text,
};

/// All that follows from a request's content. Who sent it is no part of it.
pub struct Decoded {
    provider: SmolStr,
    account: SmolStr,
    region: SmolStr,
    service: SmolStr,
    operation: SmolStr,
    pub kind: Kind,
    pub effect: Effect,
    pub protocol: Box<dyn Protocol>,
    /// Its body was decoded and its operation is in the catalog.
    pub understood: bool,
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
        let understood = parsed.operation.is_some() && parsed.request.is_some();
        let effect = match (parsed.polled.take(), &parsed.entry, &parsed.operation) {
            (Some(id), ..) => Effect::Poll(id),
            (None, _, Some(operation)) if operation.data => Effect::None,
            _ if kind.is_write() => Effect::Write(write(&mut parsed, incoming, key)),
            (None, Some(service), Some(operation)) if !operation.shows.is_empty() => {
                let (variables, request) =
                    (std::mem::take(&mut parsed.variables), parsed.request.take());
                Effect::Read(Box::new(ReadRequest::new(
                    key,
                    service.clone(),
                    operation.clone(),
                    variables,
                    request,
                )))
            }
            _ => Effect::None,
        };
        let kind = if matches!(effect, Effect::Poll(_)) { Kind::Poll } else { kind };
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
            understood,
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
                Effect::Read(reading) => EACH_TARGET * reading.named.len(),
                Effect::None | Effect::Poll(_) => 0,
            }
    }

    pub fn call(&self, client: Client, credential: Digest, controller: Controller) -> Call {
        let resource = match &self.effect {
            Effect::Read(reading) => reading.subject(),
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

fn write(parsed: &mut Parsed, incoming: &Incoming<'_>, key: &Key) -> Write {
    let request = parsed.request.take();
    let (Some(service), Some(operation)) = (&parsed.entry, &parsed.operation) else {
        let root: ResourceId = match &parsed.entry {
            Some(service) => address::root(service, &parsed.variables).as_str().into(),
            None => [&*parsed.provider, &parsed.service, &parsed.account].join("/").as_str().into(),
        };
        let hazard = if request.is_some() { Hazard::NotDeclarative } else { Hazard::Undecoded };
        let mentions = request.as_ref().map(Request::mentions).unwrap_or_default();
        let mut write = opaque(
            Target::whole_service(root),
            literal_fingerprint(incoming, request, key),
            hazard,
        );
        write.intents[0].mentions = mentions;
        return write;
    };
    let entry = WriteEntry { key, service, operation, variables: &parsed.variables };
    request
        .and_then(|request| entry.decode(request))
        .unwrap_or_else(|| entry.undecoded(literal_fingerprint(incoming, None, key)))
}

/// For a write that the catalog does not describe. Nothing is known to be noise, but for a few
/// headers that every SDK renews.
fn literal_fingerprint(incoming: &Incoming<'_>, request: Option<Request>, key: &Key) -> Digest {
    let mut form = Vec::new();
    for part in [incoming.host, incoming.head.method.as_str(), &incoming.head.uri.to_string()] {
        push_text(&mut form, part);
    }
    super::headers::push_lasting(&incoming.head.headers, &mut form);
    match (request, incoming.body) {
        (Some(request), _) => request.push_form(&mut form),
        (None, Some(body)) => form.extend(key.digest(body).0),
        // Unseen, it is like no other write.
        (None, None) => form.extend(fastrand::u128(..).to_le_bytes()),
    }
    key.digest(&form)
}

//! What the targets share: one call through a dialect and the interpreter, with nothing caught.

use std::sync::LazyLock;

use bytes::Bytes;
use http::{HeaderMap, Request, StatusCode};
use noopgate::catalog::Catalog;
use noopgate::dialect::{
    self, Answer, Decoded, Effect, Incoming, Inspector, KeptState, MadeUp, MadeUpId, RealAnswer,
    Refusal, StateCache,
};
use noopgate::model::{IncidentId, Key, Time};

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| Catalog::new(&[]).unwrap());

/// `head` is `METHOD URL`, and then a header a line.
pub fn exchange(head: &str, body: &[u8], answer: &[u8]) -> Option<()> {
    let mut lines = head.lines();
    let (method, url) = lines.next()?.split_once(' ')?;
    let headers = lines.filter_map(|line| line.split_once(": "));
    let request = headers
        .fold(Request::builder().method(method).uri(url), |request, (name, value)| {
            request.header(name, value)
        });
    let (head, ()) = request.body(()).ok()?.into_parts();
    let host = head.uri.host()?.to_ascii_lowercase();
    let (key, body, answer) =
        (Key::derive(b"fuzz"), Bytes::copy_from_slice(body), Bytes::copy_from_slice(answer));

    let (dialect, _) = dialect::of_host(&host, &CATALOG);
    dialect.credential(&head);
    dialect.streams(&host, &head, &CATALOG);
    let decoded = Decoded::new(
        dialect,
        &Incoming { host: &host, head: &head, body: Some(&body) },
        &CATALOG,
        &key,
    );
    let protocol = &decoded.protocol;
    protocol.refuse(Refusal::Hold, &String::from_utf8_lossy(&answer));
    protocol.answer_poll(Time(0), None);
    let state = KeptState { text: body.clone(), token: None };

    let headers = HeaderMap::new();
    let answer =
        Answer { status: StatusCode::OK, headers: &headers, trailers: None, body: Some(&answer) };
    protocol.outcome(&answer);
    protocol.outcome(&Answer { status: StatusCode::BAD_REQUEST, ..answer });
    let id = MadeUpId::new(&key, Time(0), &IncidentId("0".into()));
    let real = &RealAnswer::new(&answer)?;
    let made_up = MadeUp { now: Time(0), id, real, state: Some(&state) };
    protocol.succeed(&made_up);
    decoded.save_answer(&made_up).and_then(|saved| saved.restore(Some(&body)));
    if let Ok(members) = protocol.members(&answer) {
        decoded.echo(&key, &members, &state);
    }
    if let Effect::Read(reading) = &decoded.effect {
        let inspector = Inspector {
            key: &key,
            cache: &StateCache::new(1 << 16),
            watches: &|_| true,
            team_tags: &[],
        };
        inspector.inspect(reading, &protocol.document(&answer).ok()?, None).ok()?;
    }
    Some(())
}

//! What differs between families of APIs: identity, errors, operations and made-up answers.
//!
//! A family implements [`Dialect`], which only names the operation and turns the wire into a tree.
//! [`Decoded`] and [`Inspector`] then follow the catalog, the same way for all of them.

pub mod aws;
pub mod google;

mod address;
mod assignments;
mod decode;
mod headers;
mod made_up_id;
mod observe;
mod reads;
mod request;
mod rest;
mod state;
mod traits;
mod writes;

pub use decode::{Decoded, Effect};
pub use headers::push_significant_headers;
pub use made_up_id::{MadeUpId, request_id};
pub use observe::{InspectedAnswer, Inspector, KeptState, StateCache};
pub use reads::{ReadRequest, Watches};
pub use request::{Request, query_parameters};
pub use traits::{
    Answer, Dialect, HostKind, Incoming, MadeUp, Parsed, Protocol, Refusal, Trailers,
};

use crate::catalog::Catalog;

/// The dialect that a host speaks. One that nobody knows is private, and plain REST if a policy
/// has it intercepted all the same.
pub fn of_host(host: &str, catalog: &Catalog) -> (&'static dyn Dialect, HostKind) {
    // REST is first, so that a host that a user lists is theirs.
    const DIALECTS: [&dyn Dialect; 3] = [&rest::Rest, &google::Google, &aws::Aws];
    let claim = |dialect: &'static dyn Dialect| Some((dialect, dialect.host(host, catalog)?));
    DIALECTS.into_iter().find_map(claim).unwrap_or((&rest::Rest, HostKind::Private))
}

//! What differs between families of APIs: identity, errors, operations and made-up answers.
//!
//! A family implements [`Dialect`], which only names the operation and turns the wire into a tree.
//! [`Decoded`] and [`Inspector`] then follow the catalog, the same way for all of them.

pub mod aws;
pub mod google;

mod address;
mod answered_resource;
mod assignments;
mod decode;
mod echo;
mod headers;
mod health;
mod hosts;
mod made_up_id;
mod observe;
mod reads;
mod real_answer;
mod renewal;
mod request;
mod rest;
mod saved_answer;
mod state;
mod traits;
mod writes;

pub use decode::{Decoded, Effect};
pub use headers::push_headers;
pub use hosts::{intercept_entry_for_host, intercept_entry_for_provider, names_of_host, of_host};
pub use made_up_id::{MadeUpId, request_id};
pub use observe::{InspectedAnswer, Inspector, KeptState, StateCache};
pub use reads::{ReadRequest, Watches};
pub use real_answer::{FinishedOperation, MadeUp, RealAnswer};
pub use request::{Request, query_parameters};
pub use saved_answer::SavedAnswer;
pub use traits::{Answer, Dialect, HostKind, Incoming, Parsed, Protocol, Refusal, Trailers};

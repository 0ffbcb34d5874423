//! The vocabulary that every other module shares: calls, intents, states and incidents.

mod cache;
mod call;
mod controller;
mod decision;
mod description;
mod digest;
mod equivalence;
mod field_kind;
mod form;
mod hazard;
mod incident;
mod intent;
mod node;
mod outcome;
mod outline;
mod path;
mod reader;
mod sensitive;
mod shape;
mod state;
mod text;
mod time;

pub use cache::BoundedCache;
pub use call::{Call, Client, Kind, ResourceId, Role, Target, TraceRef};
pub use controller::Controller;
pub use decision::{Action, Decision, Reason, Savings, Verdict};
pub use description::{Description, Drain, Phase};
pub use digest::{Digest, Key};
pub use equivalence::Equivalence;
pub use field_kind::{FieldKind, ends_in, is_among, is_update_time_name, words};
pub use form::{push_text, scalar_text};
pub use hazard::Hazard;
pub use incident::{
    Cause, Evidence, Finding, Fix, IncidentId, IncidentKind, Origin, Owner, Relation, Suspect,
};
pub use intent::{AlternateName, Assignment, Intent, Obstacle, Reach, Write};
pub use node::Node;
pub use outcome::{CloudError, ErrorClass, OperationStatus, Outcome, Progress, QuotaHint};
pub use outline::Outline;
pub use path::FieldPath;
pub use reader::Reader;
pub use sensitive::is_sensitive_name;
pub use shape::{Ignored, Pattern, Place, Rule, Shape};
pub use state::{Coverage, Facts, Health, Listing, Observation, ObservedResource, State, View};
pub use text::{as_utf8, read_bytes, read_text};
pub use time::{Clock, Time};

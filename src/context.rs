//! What loops, guards and budgets are given to work with.

use std::sync::Arc;

use crate::model::{Call, Clock, Key, TraceRef};
use crate::policy::{LoopPolicy, Mode, Policy};
use crate::report::Reporter;
use crate::store::Store;

/// What one process has one of.
#[derive(Clone)]
pub struct Services {
    pub clock: Clock,
    pub key: Key,
    pub store: Store,
    pub reporter: Arc<Reporter>,
}

/// One call, with the policy as it applies to that call.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub services: &'a Services,
    pub call: &'a Call,
    pub policy: &'a Policy,
    pub mode: Mode,
    pub loops: &'a LoopPolicy,
    pub trace: Option<TraceRef>,
}

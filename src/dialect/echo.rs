//! The state of a write's target, as the cloud's answer to that write shows it.

use std::sync::Arc;

use serde_json::Value;

use super::state::read_state;
use super::{Decoded, KeptState, answered_resource};
use crate::catalog::{Operation, Service, Variables};
use crate::codec::xml::Collections;
use crate::model::{Coverage, Digest, Key, State, View};

/// What it takes to read the resource in the answer to a declarative write.
pub(super) struct WrittenResource {
    pub service: Arc<Service>,
    pub operation: Arc<Operation>,
    pub variables: Variables,
}

impl Decoded {
    /// `answer` has the members of the write's success or of its finished operation. `None` unless
    /// it holds all of the resource that `latest_read` shows. If its settings differ from that
    /// read's, the state covers nothing.
    pub fn echo(&self, key: &Key, answer: &Value, latest_read: &KeptState) -> Option<State> {
        let WrittenResource { service, operation, variables } = self.written.as_ref()?;
        let resource = service.resources.get(operation.resource.as_ref()?)?;
        let [intent] = &self.write()?.intents[..] else { return None };
        // The answer lacks what a dialect adds to a read, so it would seem to have been ignored.
        let alters_it = |read: &Arc<Operation>| {
            read.wire.alters_state() && read.shows.iter().any(|it| it.resource == resource.name)
        };
        if service.operations.values().any(alters_it) {
            return None;
        }
        let read = latest_read.parse(Collections(&service.wire.collections))?;
        let mut answered = answered_resource::find(answer, &read)
            .filter(|it| answered_resource::is_whole(it, &read, resource.fields.root()))?
            .clone();
        answered.as_object_mut()?.remove("@type");
        let version = intent.version.clone();
        let view = View { id: Digest::ABSENT, version, coverage: Coverage::Whole };
        let state_of = |value| read_state(key, resource, variables, view.clone(), value, &[], &[]);
        let mut echo = state_of(&answered);
        // If the write has changed any setting, the catalog may be wrong about where its fields lie.
        if echo.tree.meaning != state_of(&read).tree.meaning {
            echo.view.coverage = Coverage::Only(Vec::new());
        }
        Some(echo)
    }
}

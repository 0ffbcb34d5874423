//! Notices a write that leaves its own fields as they are and still does work, such as running a
//! test again. The sign is an output field that moves with each write and never without one.

use serde::{Deserialize, Serialize};

use crate::model::{FieldPath, State, Time};

/// What the settled reads of one view have shown of the resource's output fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SideEffects {
    /// In the order of [`State::outputs`].
    outputs: Vec<Output>,
    /// When a write was last seen to have moved one, and which.
    pub latest: Option<(Time, FieldPath)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Output {
    value: u32,
    moves_by_itself: bool,
}

impl SideEffects {
    pub fn new(state: &State) -> Self {
        let output = |value| Output { value, moves_by_itself: false };
        Self { outputs: values(state).map(output).collect(), latest: None }
    }

    /// `after_write` says whether a write may have taken effect since the previous read.
    pub fn observe(&mut self, state: &State, after_write: bool, now: Time) {
        // Fields have come or gone, so the old ones can no longer be told apart.
        if state.outputs.len() != self.outputs.len() {
            let latest = after_write.then(|| (now, FieldPath::default())).or(self.latest.take());
            *self = Self { latest, ..Self::new(state) };
            return;
        }
        for (index, (output, value)) in self.outputs.iter_mut().zip(values(state)).enumerate() {
            if std::mem::replace(&mut output.value, value) == value {
                continue;
            }
            output.moves_by_itself |= !after_write;
            if !output.moves_by_itself {
                self.latest = Some((now, state.outputs[index].0.clone()));
            }
        }
    }

    pub fn weight(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.outputs[..])
    }
}

fn values(state: &State) -> impl Iterator<Item = u32> {
    state.outputs.iter().map(|(_, digest)| u128::from_le_bytes(digest.0) as u32)
}

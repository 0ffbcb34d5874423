//! The open connections to one destination.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::sender::{Sender, StreamSlot};

/// More connections than this are closed after their call.
const MAX_KEPT: usize = 256;

#[derive(Default)]
pub struct Pool {
    kept: Mutex<Vec<Kept>>,
    /// Whether the last connection spoke HTTP/1.1, so that waiting for another's would be in vain.
    unshared: AtomicBool,
    opening: tokio::sync::Mutex<()>,
    /// Is notified whenever a call fails because no connection may be opened.
    pub exhausted: tokio::sync::Notify,
}

struct Kept {
    sender: Sender,
    used_lately: bool,
}

impl Pool {
    /// The most recently used connection that is free, which lets the others go idle.
    pub fn take(&self) -> Option<Sender> {
        let mut kept = self.kept.lock();
        let place = kept.iter().rposition(|kept| kept.sender.is_free())?;
        kept[place].used_lately = true;
        kept[place].sender.share().or_else(|| Some(kept.remove(place).sender))
    }

    /// Takes a sender back once its answer has begun; hyper tells when the connection is free.
    /// A shared connection gives its stream slot instead, to be held until the answer ends.
    pub fn put_back(&self, sender: Sender) -> Option<StreamSlot> {
        match sender {
            Sender::Http2(_, slot) => return Some(slot),
            Sender::Http1(_) => self.keep(sender),
        }
        None
    }

    /// Awaits `dial`, unless a connection that another caller is opening turns out to be shared.
    pub async fn open<E>(
        &self,
        dial: impl Future<Output = Result<Sender, E>>,
    ) -> Result<Sender, E> {
        let turn = self.opening.lock().await;
        if let Some(sender) = self.take() {
            return Ok(sender);
        }
        let _turn = (!self.unshared.load(Relaxed)).then_some(turn);
        // After a failure too, the callers that wait should each try at once.
        let sender = dial.await.inspect_err(|_| self.unshared.store(true, Relaxed))?;
        let shared = sender.share();
        self.unshared.store(shared.is_none(), Relaxed);
        self.kept.lock().retain(|kept| !kept.sender.is_closed());
        if let Some(shared) = shared {
            self.keep(shared);
        }
        Ok(sender)
    }

    fn keep(&self, sender: Sender) {
        let mut kept = self.kept.lock();
        if kept.len() < MAX_KEPT {
            kept.push(Kept { sender, used_lately: true });
        }
    }

    /// Lets go of the connections unused since the last time, and says how many remain.
    /// An answer that is still arriving on one is not cut.
    pub fn close_idle(&self) -> usize {
        let mut kept = self.kept.lock();
        kept.retain_mut(|kept| std::mem::take(&mut kept.used_lately) && !kept.sender.is_closed());
        kept.len()
    }
}

//! Calls that wait for one budget. Clients take turns, and so do each client's reads and writes.

use std::collections::VecDeque;

use foldhash::HashMap;

/// A client counts as quiet until it has had a turn in this many rounds running.
const QUIET_TURNS: u32 = 10;

/// One client's reads, or its writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flow {
    pub client: u64,
    pub writes: bool,
}

/// A call's place. Numbers must rise from one call to the next.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    pub flow: Flow,
    pub number: u64,
}

struct ClientQueue<W> {
    /// Reads, then writes.
    flows: [VecDeque<(u64, W)>; 2],
    wrote_last: bool,
    turns: u32,
}

pub(super) struct FairQueue<W> {
    clients: HashMap<u64, ClientQueue<W>>,
    /// Clients that have just come. They go ahead of the round, once.
    newcomers: VecDeque<u64>,
    /// A client leaves when its turn finds it with no call, so a busy one is never a newcomer.
    round: VecDeque<u64>,
    len: usize,
}

impl<W> FairQueue<W> {
    pub fn new() -> Self {
        let (newcomers, round) = Default::default();
        Self { clients: HashMap::default(), newcomers, round, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, Ticket { flow, number }: Ticket, waiter: W) {
        let queue = self.clients.entry(flow.client).or_insert_with(|| {
            self.newcomers.push_back(flow.client);
            ClientQueue { flows: Default::default(), wrote_last: false, turns: 0 }
        });
        queue.flows[usize::from(flow.writes)].push_back((number, waiter));
        self.len += 1;
    }

    pub fn remove(&mut self, Ticket { flow, number }: Ticket) {
        let Some(queue) = self.clients.get_mut(&flow.client) else { return };
        let calls = &mut queue.flows[usize::from(flow.writes)];
        if let Ok(position) = calls.binary_search_by_key(&number, |call| call.0) {
            calls.remove(position);
            self.len -= 1;
        }
    }

    /// Whether the next call is a quiet client's, or `None` if no call waits.
    pub fn next_is_quiet(&mut self) -> Option<bool> {
        loop {
            let client = *self.line().front()?;
            let queue = self.clients.get(&client)?;
            if queue.flows.iter().any(|calls| !calls.is_empty()) {
                return Some(queue.turns < QUIET_TURNS);
            }
            self.clients.remove(&client);
            self.line().pop_front();
        }
    }

    pub fn pop(&mut self) -> Option<W> {
        self.next_is_quiet()?;
        let client = self.line().pop_front()?;
        self.round.push_back(client);
        let queue = self.clients.get_mut(&client)?;
        let [reads, writes] = &mut queue.flows;
        queue.wrote_last = reads.is_empty() || (!queue.wrote_last && !writes.is_empty());
        queue.turns = queue.turns.saturating_add(1);
        let (_, waiter) = if queue.wrote_last { writes } else { reads }.pop_front()?;
        self.len -= 1;
        Some(waiter)
    }

    fn line(&mut self) -> &mut VecDeque<u64> {
        if self.newcomers.is_empty() { &mut self.round } else { &mut self.newcomers }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is a call of that client: a read in lower case, a write in upper case.
    fn push(queue: &mut FairQueue<char>, calls: &str) {
        for call in calls.chars() {
            let flow =
                Flow { client: call.to_ascii_lowercase().into(), writes: call.is_uppercase() };
            queue.push(Ticket { flow, number: queue.len() as u64 }, call);
        }
    }

    fn pop(queue: &mut FairQueue<char>, turns: usize) -> String {
        std::iter::from_fn(|| queue.pop()).take(turns).collect()
    }

    #[test]
    fn clients_take_turns_and_so_do_their_reads_and_writes() {
        let mut queue = FairQueue::new();
        push(&mut queue, "aaaaAAbbb");
        assert_eq!(pop(&mut queue, 99), "AbabAbaaa");
    }

    #[test]
    fn a_newcomer_goes_first_but_cannot_stay_new() {
        let mut queue = FairQueue::new();
        push(&mut queue, "aaabbb");
        assert_eq!(pop(&mut queue, 2), "ab");
        push(&mut queue, "c");
        assert_eq!(pop(&mut queue, 1), "c");
        push(&mut queue, "c");
        assert_eq!(pop(&mut queue, 3), "abc");
    }

    #[test]
    fn a_call_that_left_gets_no_turn() {
        let mut queue = FairQueue::new();
        push(&mut queue, "ab");
        queue.remove(Ticket { flow: Flow { client: 'a'.into(), writes: false }, number: 0 });
        assert_eq!((queue.len(), pop(&mut queue, 9).as_str()), (1, "b"));
    }
}

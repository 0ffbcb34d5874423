//! The guards, through the real gate and the real catalog.

#[path = "../support/mod.rs"]
mod support;
#[path = "../store/valkey.rs"]
mod valkey;

mod clients;
mod clouds;
mod clusters;
mod directives;
mod durability;
mod machines;
mod pools;
mod protected;
mod repairs;
mod replacement;
mod replicas;
mod resizes;
mod rollouts;

use support::Reply;

const PROTECT: &str = "protect: ['prod*']";

#[track_caller]
fn assert_held(reply: &Reply, reason: &str) {
    assert_eq!(reply.verdict(), "held", "{}", reply.text());
    assert!(reply.text().contains(reason), "no {reason:?} in {}", reply.text());
}

#[track_caller]
fn assert_forwarded(reply: &Reply) {
    assert_eq!(reply.verdict(), "forwarded", "{}", reply.text());
}

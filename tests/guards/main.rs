//! The guards, through the real gate and the real catalog.

#[path = "../support/mod.rs"]
mod support;

mod clouds;
mod directives;
mod durability;
mod machines;
mod pools;
mod repairs;
mod replacement;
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

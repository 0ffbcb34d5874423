//! Joins the rules, the dialects and the store, without sockets.

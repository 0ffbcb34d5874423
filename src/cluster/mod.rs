//! The admission webhook and the node watch.

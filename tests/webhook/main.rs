//! The admission webhook, and `noopgate check`.

mod check;

//! The listener and its CA.

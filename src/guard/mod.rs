//! The rules for destructive changes.

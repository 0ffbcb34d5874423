//! The suppression rule.

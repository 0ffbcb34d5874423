//! Finds repeated writes in audit logs.

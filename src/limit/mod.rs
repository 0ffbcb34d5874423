//! Budgets and storms.

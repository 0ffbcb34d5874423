//! The admin API, as the commands reach it.

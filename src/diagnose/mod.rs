//! Names the cause of a loop, and its fix.

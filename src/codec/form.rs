//! Form-encoded requests to the tree.

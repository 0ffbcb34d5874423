//! XML to the tree.

//! Protobuf to the tree and back.

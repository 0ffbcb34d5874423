//! CBOR to the tree and back.

//! AWS, in its six protocols.

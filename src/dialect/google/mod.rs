//! Google, over REST and unary gRPC.

//! The gate's view of a cloud.

use http::{Request, Response};

use super::{Body, BoxError};

/// One host and port. It sends each request at most once.
pub trait Upstream: Clone + Send + Sync + 'static {
    fn send(
        &self,
        request: Request<Body>,
    ) -> impl Future<Output = Result<Response<Body>, Fault>> + Send;
}

/// A call that got no answer.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Fault {
    /// False only if it is certain that no byte of the request was sent.
    pub reached_cloud: bool,
    pub timed_out: bool,
    pub cause: BoxError,
}

//! How the cloud answered.

use std::time::Duration;

use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// With no operation, the work is done. A poll's answer has the operation that it asked for.
    Accepted(Option<OperationStatus>),
    Rejected(CloudError),
    /// It is certain that no byte reached the cloud.
    NotSent,
    /// A time-out, a reset or a 5xx: the write may land at any time.
    Unknown,
}

/// An asynchronous operation of the cloud's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OperationStatus {
    /// The same in the write's answer and in its polls. Empty if the answer does not name one.
    pub id: SmolStr,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Running,
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CloudError {
    pub class: ErrorClass,
    pub status: u16,
    /// The cloud's own code, such as `InvalidParameterException`.
    pub code: SmolStr,
    /// May quote the request's secrets: search it for field names, but never keep or show it.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    /// The request itself is wrong, and will fail the same way again.
    Invalid,
    Throttled,
    NotFound,
    /// Anything that may pass without a change to the request: permission, conflict, capacity, quota.
    Other,
}

/// What an answer's headers say about the caller's quota.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QuotaHint {
    pub limit: Option<u64>,
    pub remaining: Option<u64>,
    pub retry_after: Option<Duration>,
}

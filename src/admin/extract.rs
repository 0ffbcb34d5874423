//! What handlers take from a request.

use axum::extract::{FromRequest, FromRequestParts, Request};
use bytes::Bytes;
use http::request::Parts;
use serde::de::DeserializeOwned;

use super::{ApiError, Caller, access};

/// A JSON body, or the default if there is none. The content type is not looked at, so that a
/// plain `curl -d` works. A `reason` may be left out, but may not be blank.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Default> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let bytes = Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|why| ApiError::new(why.status(), why.body_text()))?;
        if bytes.trim_ascii().is_empty() {
            return Ok(Body(T::default()));
        }
        let fields = serde_json::from_slice::<serde_json::Value>(&bytes).unwrap_or_default();
        if fields["reason"].as_str().is_some_and(|reason| reason.trim().is_empty()) {
            return Err(ApiError::bad_request("the reason is blank"));
        }
        let body = serde_json::from_slice(&bytes);
        body.map(Body).map_err(|why| ApiError::bad_request(format!("the body is unusable: {why}")))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.get().cloned().ok_or_else(access::needs_token)
    }
}

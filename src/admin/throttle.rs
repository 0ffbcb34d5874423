//! The routes for throttle.

use axum::Router;

use super::Admin;

pub fn routes() -> Router<Admin> {
    Router::new()
}

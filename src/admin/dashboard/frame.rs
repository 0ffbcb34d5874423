//! What surrounds each page: who is signed in, and what is amiss with the server.

use std::convert::Infallible;
use std::sync::Arc;

use askama::Template;
use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use jiff::Timestamp;
use smol_str::SmolStr;

use super::render;
use crate::admin::{Access, Admin, ApiError, Caller};
use crate::policy::Mode;
use crate::report::words;
use crate::store::Health;

pub struct Frame {
    pub path: String,
    /// With the query.
    pub here: String,
    pub now: Timestamp,
    pub user: Option<Caller>,
    pub mode: Mode,
    pub store: Health,
    /// No call has been counted in the last week, and there is no incident.
    pub is_empty: bool,
    pub distrusting: Vec<SmolStr>,
    access: Arc<Access>,
}

#[derive(Template)]
#[template(path = "problem.html")]
struct Problem {
    frame: Frame,
    message: String,
}

impl FromRequestParts<Admin> for Frame {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, admin: &Admin) -> Result<Self, Infallible> {
        Ok(Self {
            path: parts.uri.path().into(),
            here: parts.uri.path_and_query().map_or("/", |here| here.as_str()).into(),
            now: admin.gate.services.clock.now().timestamp(),
            user: parts.extensions.get().cloned(),
            mode: admin.gate.policy().mode,
            store: admin.gate.services.store.health(),
            is_empty: admin.reporter().has_seen_nothing().await,
            distrusting: admin.reporter().distrusting_clients(),
            access: Arc::clone(&admin.access),
        })
    }
}

impl Frame {
    pub fn age(&self, at: &Timestamp) -> String {
        words::gap(*at, self.now)
    }

    pub fn may_change(&self) -> bool {
        self.user.as_ref().is_some_and(|user| user.may_change)
    }

    /// The commands that send a shell's calls through this server.
    pub fn setup(&self) -> String {
        let proxy = self.access.proxy_url.replacen("://", "://my-controller:x@", 1);
        let bundle = shell_word(&self.access.ca_bundle.to_string_lossy());
        format!(
            "export HTTPS_PROXY={}\nexport SSL_CERT_FILE={bundle}\nnoopgate doctor",
            shell_word(&proxy)
        )
    }

    pub fn problem(self, error: ApiError) -> Response {
        (error.status, render(Problem { frame: self, message: error.message })).into_response()
    }
}

fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/:@._-".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

//! One request to one target. Nothing that it returns holds the URL, which may be a secret.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::uri::Scheme;
use http::{Request, Response, StatusCode, Uri};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::model::read_text;
use crate::policy::notify::{Address, Format, Target, Url};
use crate::report::https;

const DEADLINE: Duration = Duration::from_secs(10);
const LONGEST_ANSWER: usize = 1 << 20;
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(10);
const ALERTS_PATH: &str = "/api/v2/alerts";

pub enum Outcome {
    Sent,
    /// The target objects to this message, which must not block those behind it.
    Refused(StatusCode),
    Failed {
        cause: String,
        retry_after: Duration,
    },
}

pub async fn send(target: &Target, body: &Value, proxy: Option<&Matcher>) -> Outcome {
    let answer = match exchange(target, body, proxy).await {
        Ok(answer) => answer,
        Err(error) => {
            return Outcome::Failed { cause: format!("{error:#}"), retry_after: Duration::ZERO };
        }
    };
    match answer.status().as_u16() {
        200..300 => Outcome::Sent,
        400 | 413 | 422 => Outcome::Refused(answer.status()),
        _ => {
            let seconds =
                answer.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
            let retry_after = Duration::from_secs(seconds.unwrap_or(0)).min(LONGEST_RETRY_AFTER);
            Outcome::Failed { cause: format!("it answered {}", answer.status()), retry_after }
        }
    }
}

async fn exchange(
    target: &Target,
    body: &Value,
    proxy: Option<&Matcher>,
) -> anyhow::Result<Response<Bytes>> {
    let request = request(target, body).await?;
    let proxy = proxy.filter(|_| request.uri().scheme() == Some(&Scheme::HTTPS));
    let Some(proxy) = proxy.and_then(|proxy| proxy.intercept(request.uri())) else {
        return https::exchange(https::over(https::tcp()), request, DEADLINE, LONGEST_ANSWER).await;
    };
    let mut tunnel = Tunnel::new(proxy.uri().clone(), https::over(https::tcp()));
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    https::exchange(https::over(tunnel), request, DEADLINE, LONGEST_ANSWER).await
}

/// Files are read each time, so that a rotated secret needs no reload.
async fn request(target: &Target, body: &Value) -> anyhow::Result<Request<Bytes>> {
    let Url(mut uri) = match &target.address {
        Address::Url(url) => url.clone(),
        Address::File(path) => {
            read(path).await?.parse().map_err(|why| anyhow!("{}: {why}", path.display()))?
        }
    };
    if target.format == Format::Alertmanager && !uri.path().ends_with(ALERTS_PATH) {
        uri = format!("{}{ALERTS_PATH}", uri.to_string().trim_end_matches('/')).parse()?;
    }
    let authorization = match &target.token_file {
        Some(path) => Some(format!("Bearer {}", read(path).await?)),
        None => basic_credentials(&uri),
    };
    let mut request = Request::post(uri)
        .header(CONTENT_TYPE, "application/json")
        .header(USER_AGENT, concat!("noopgate/", env!("CARGO_PKG_VERSION")));
    if let Some(authorization) = authorization {
        request = request.header(AUTHORIZATION, authorization);
    }
    Ok(request.body(body.to_string().into())?)
}

fn basic_credentials(uri: &Uri) -> Option<String> {
    let (user, _) = uri.authority()?.as_str().rsplit_once('@')?;
    Some(format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(user).collect::<Vec<_>>())))
}

async fn read(path: &Path) -> anyhow::Result<String> {
    let file = path.to_owned();
    let text = tokio::task::spawn_blocking(move || read_text(&file)).await?;
    Ok(text.with_context(|| format!("cannot read {}", path.display()))?.trim().into())
}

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
use rustls::ClientConfig;
use serde_json::Value;
use tower::ServiceExt;

use crate::model::read_text;
use crate::policy::notify::{Address, Format, Target, Url};
use crate::report::https;

const DEADLINE: Duration = Duration::from_secs(10);
const LONGEST_ANSWER: usize = 1 << 20;
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(10);
const ALERTS_PATH: &str = "/api/v2/alerts";

/// How notifications reach their targets.
pub struct NotificationRoute {
    /// The upstream proxy, which only https targets use.
    pub proxy: Option<Matcher>,
    pub connect_to: Box<Redirect>,
    pub tls: Box<dyn Fn() -> ClientConfig + Send + Sync>,
}

/// Gives the address to connect to in place of a host and a port.
type Redirect = dyn Fn(&str, u16) -> Option<Uri> + Send + Sync;

pub enum Outcome {
    Sent,
    /// The target objects to this message, which must not block those behind it.
    Refused(StatusCode),
    Failed {
        cause: String,
        retry_after: Duration,
    },
}

pub async fn send(target: &Target, body: &Value, route: Option<&NotificationRoute>) -> Outcome {
    let answer = match exchange(target, body, route).await {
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
    route: Option<&NotificationRoute>,
) -> anyhow::Result<Response<Bytes>> {
    let request = request(target, body).await?;
    let Some(route) = route else {
        return https::exchange(https::over(https::tcp()), request, DEADLINE, LONGEST_ANSWER).await;
    };
    let (uri, tls) = (request.uri(), (route.tls)());
    let is_https = uri.scheme() == Some(&Scheme::HTTPS);
    let port = uri.port_u16().unwrap_or(if is_https { 443 } else { 80 });
    let host = uri.host().unwrap_or_default();
    // A rule for every host is not meant for a receiver on this machine.
    let instead = (route.connect_to)(host, port).filter(|_| !https::names_loopback(host));
    let proxy = route.proxy.as_ref().filter(|_| is_https && instead.is_none());
    let Some(proxy) = proxy.and_then(|proxy| proxy.intercept(uri)) else {
        let tcp = https::tcp().map_request(move |uri: Uri| instead.clone().unwrap_or(uri));
        return https::exchange(https::over_with(tls, tcp), request, DEADLINE, LONGEST_ANSWER)
            .await;
    };
    let mut tunnel = Tunnel::new(proxy.uri().clone(), https::over_with(tls.clone(), https::tcp()));
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    https::exchange(https::over_with(tls, tunnel), request, DEADLINE, LONGEST_ANSWER).await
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

//! How a command reaches a running noopgate.

mod incidents;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Method, Request, Response, StatusCode, Uri};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::incidents::Source;
use super::serve::StateDir;
use crate::report::https::{self, names_loopback};
use crate::report::words::inert;

const DEFAULT_SERVER: &str = "http://127.0.0.1:9128";
const DEADLINE: Duration = Duration::from_secs(30);
const LONGEST_ANSWER: usize = 512 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Remote {
    /// The admin listener [default: the state directory's, else http://127.0.0.1:9128]
    #[arg(long, env = "NOOPGATE_SERVER", value_name = "URL", value_parser = server_url, global = true)]
    server: Option<Uri>,

    /// An admin token [default: the state directory's admin.token]
    #[arg(long, env = "NOOPGATE_TOKEN", hide_env_values = true, global = true)]
    token: Option<String>,

    /// The server's state directory [default: ~/.local/state/noopgate]
    #[arg(long, env = "NOOPGATE_STATE_DIR", value_name = "DIR", global = true)]
    state_dir: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("no noopgate is running {0}; start one with `noopgate serve`, or give --server URL")]
struct NotRunning(String);

impl Remote {
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.call(Method::GET, path, Bytes::new()).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        self.call(Method::POST, path, serde_json::to_vec(body)?.into()).await
    }

    pub async fn delete<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.call(Method::DELETE, path, Bytes::new()).await
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Bytes,
    ) -> anyhow::Result<T> {
        let server = self.server()?;
        let send = |token| send(&server, &method, path, body.clone(), token);
        let mut answer = send(self.token.clone()).await?;
        if answer.status() == StatusCode::UNAUTHORIZED && self.token.is_none() {
            let missing = "this needs an admin token: set NOOPGATE_TOKEN, or give --state-dir";
            answer = send(Some(self.saved_token(&server).context(missing)?)).await?;
        }
        if !answer.status().is_success() {
            let refusal = serde_json::from_slice::<serde_json::Value>(answer.body()).ok();
            match refusal.as_ref().and_then(|refusal| refusal["error"].as_str()) {
                Some(message) => bail!("{}", inert(message)),
                None => bail!("{server} answered {}; is it the admin listener?", answer.status()),
            }
        }
        let unexpected = || format!("{server} did not answer as noopgate's admin listener does");
        serde_json::from_slice(answer.body()).with_context(unexpected)
    }

    fn state_dir(&self) -> anyhow::Result<PathBuf> {
        Ok(StateDir::at(self.state_dir.clone())?.path().into())
    }

    fn saved(&self, name: &str) -> Option<String> {
        crate::model::read_text(&self.state_dir().ok()?.join(name)).ok()
    }

    fn server(&self) -> anyhow::Result<Uri> {
        if let Some(server) = &self.server {
            return Ok(server.clone());
        }
        match (self.saved("admin.url"), &self.state_dir) {
            (Some(url), _) => server_url(&url),
            // Whatever has the default port belongs to another directory.
            (None, Some(dir)) => Err(NotRunning(format!("on {}", dir.display())).into()),
            (None, None) => server_url(DEFAULT_SERVER),
        }
    }

    /// The default directory's token is for this machine's server, and never leaves the machine.
    fn saved_token(&self, server: &Uri) -> Option<String> {
        let is_local = self.server.is_none() || names_loopback(server.authority()?.as_str());
        let file = self.saved("admin.token").filter(|_| is_local || self.state_dir.is_some())?;
        crate::admin::Tokens::bare(&file).map(String::from)
    }
}

fn server_url(text: &str) -> anyhow::Result<Uri> {
    let text = text.trim();
    let scheme = if text.contains("://") { "" } else { "http://" };
    let url = format!("{scheme}{text}").parse::<crate::policy::notify::Url>();
    Ok(url.map_err(anyhow::Error::msg)?.0)
}

async fn send(
    server: &Uri,
    method: &Method,
    path: &str,
    body: Bytes,
    token: Option<String>,
) -> anyhow::Result<Response<Bytes>> {
    let url = format!("{}{path}", server.to_string().trim_end_matches('/'));
    let mut request = Request::builder().method(method).uri(url);
    if let Some(token) = token {
        request = request.header(AUTHORIZATION, format!("Bearer {}", token.trim()));
    }
    let request = request.header(CONTENT_TYPE, "application/json").body(body)?;
    let answer =
        https::exchange(https::over(https::tcp()), request, DEADLINE, LONGEST_ANSWER).await;
    answer.map_err(|error| match error.root_cause().downcast_ref().map(io::Error::kind) {
        Some(ErrorKind::ConnectionRefused) => NotRunning(format!("at {server}")).into(),
        _ => anyhow::anyhow!("cannot reach {server}: {}", error.root_cause()),
    })
}

/// Writes to standard output. A reader that has seen enough, as `head` does, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

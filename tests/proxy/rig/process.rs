use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::{Caller, GKE, Origin, PATIENCE, Protocol, eventually, read_head, read_to_end, tls};

const MEMORY_CAP_KIB: usize = 512 << 10;

/// A folder with a policy, and the flags that lead to an origin.
#[derive(Clone)]
pub struct Setup {
    folder: Arc<TempDir>,
    flags: Vec<String>,
}

impl Setup {
    pub fn new() -> Self {
        let setup = Self { folder: Arc::new(TempDir::new().unwrap()), flags: Vec::new() };
        setup.policy("mode: enforce").flags(&["--policy=policy.yaml"])
    }

    /// Every host leads to the origin.
    pub fn before(origin: &Origin) -> Self {
        let setup = Self::new();
        setup.write("origin.crt", &origin.root);
        setup.flags(&["--upstream-ca=origin.crt", &format!("--connect-to=*={}", origin.address)])
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(ToString::to_string));
        self
    }

    pub fn policy(self, text: &str) -> Self {
        self.write("policy.yaml", text);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path("draft"), text).unwrap();
        fs::rename(self.path("draft"), self.path(name)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary, with nothing of this process's environment but `PATH`, under a cap on memory.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new("sh");
        let capped = format!(r#"ulimit -d {MEMORY_CAP_KIB} && exec "$0" "$@""#);
        command.args(["-c", &capped, env!("CARGO_BIN_EXE_noopgate")]);
        command.current_dir(self.folder.path()).env_clear().kill_on_drop(true).stdin(Stdio::null());
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("NOOPGATE_STATE_DIR", "state");
        // Each thread's stack counts towards the cap.
        command.env("TOKIO_WORKER_THREADS", "2");
        command.args(words);
        command
    }

    pub fn run(&self, script: &str) -> Command {
        let mut command = self.command(&["run"]);
        command.args(&self.flags).args(["--", "sh", "-c", script]);
        command
    }

    pub fn serve_command(&self) -> Command {
        let mut command = self.command(&["serve"]);
        command.env("NOOPGATE_LISTEN", "127.0.0.1:0").env("NOOPGATE_ADMIN_LISTEN", "127.0.0.1:0");
        command.args(&self.flags);
        command
    }

    pub async fn serve(&self) -> Noopgate {
        let log = File::create(self.path("log")).unwrap();
        let mut child =
            self.serve_command().env("NOOPGATE_LOG", "trace").stderr(log).spawn().unwrap();
        let listening = || {
            let log = self.read("log");
            let lines = log.lines().flat_map(serde_json::from_str::<serde_json::Value>);
            lines.into_iter().find(|line| line["message"] == "listening")
        };
        eventually("listening", async || {
            assert!(child.try_wait().unwrap().is_none(), "{}", self.read("log"));
            listening().is_some()
        })
        .await;
        Noopgate::new(self.clone(), child, &listening().unwrap())
    }
}

/// The exit code, stdout and stderr.
pub async fn finish(command: &mut Command) -> (i32, String, String) {
    let output = timeout(PATIENCE, command.output()).await.expect("it did not end").unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

pub struct Noopgate {
    pub proxy: SocketAddr,
    pub admin: SocketAddr,
    pub setup: Setup,
    child: Child,
}

impl Noopgate {
    /// `listening` is the line of the log that gives the addresses.
    pub fn new(setup: Setup, child: Child, listening: &serde_json::Value) -> Self {
        let address = |name| listening[name].as_str().unwrap().parse().unwrap();
        Self { proxy: address("proxy"), admin: address("admin"), setup, child }
    }

    /// Sends raw text to the proxy's port, and reads the head of the answer.
    pub async fn ask(&self, text: &str) -> (String, TcpStream) {
        let mut stream = TcpStream::connect(self.proxy).await.unwrap();
        stream.set_nodelay(true).unwrap();
        stream.write_all(text.as_bytes()).await.ok();
        (read_head(&mut stream).await, stream)
    }

    pub async fn connect(&self, host: &str) -> (String, TcpStream) {
        self.ask(&format!("CONNECT {host}:443 HTTP/1.1\r\nhost: {host}:443\r\n\r\n")).await
    }

    /// TLS to a host, whether noopgate or the origin answers for it.
    pub async fn secure(&self, host: &str, protocol: Protocol) -> noopgate::proxy::Link {
        let (head, stream) = self.connect(host).await;
        assert!(head.starts_with("HTTP/1.1 200"), "{head}");
        let roots = self.setup.read("state/ca/bundle.crt");
        Box::new(tls(Box::new(stream), host, &roots, protocol).await.unwrap())
    }

    pub async fn caller(&self, protocol: Protocol) -> Caller {
        self.caller_of(GKE, protocol).await
    }

    pub async fn caller_of(&self, host: &str, protocol: Protocol) -> Caller {
        Caller::over(self.secure(host, protocol).await, protocol).await
    }

    /// CONNECT to GKE with `NAME:PASSWORD`.
    pub async fn sign_in(&self, credentials: &str) -> (String, TcpStream) {
        let header = format!("proxy-authorization: basic {}", BASE64_STANDARD.encode(credentials));
        self.ask(&format!("CONNECT {GKE}:443 HTTP/1.1\r\n{header}\r\n\r\n")).await
    }

    /// One of the process's files under `/proc`.
    pub fn proc_file(&self, name: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{name}", self.child.id().unwrap())).unwrap()
    }

    pub fn peak_mib(&self) -> usize {
        let status = self.proc_file("status");
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10
    }

    /// The whole answer to a GET on the admin listener.
    pub async fn admin_get(&self, path: &str, token: &str) -> String {
        let mut stream = TcpStream::connect(self.admin).await.unwrap();
        let headers =
            format!("host: localhost\r\nconnection: close\r\nauthorization: Bearer {token}");
        stream
            .write_all(format!("GET {path} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes())
            .await
            .unwrap();
        read_to_end(&mut stream).await
    }

    /// The sum of the series that start with `name` and hold `label`.
    pub async fn metric(&self, name: &str, label: &str) -> f64 {
        let metrics = self.admin_get("/metrics", "").await;
        let series = metrics.lines().filter(|line| line.starts_with(name) && line.contains(label));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    /// Replaces a file, and waits for the log to say `message` once more.
    pub async fn edit(&self, name: &str, text: &str, message: &str) {
        let count = || self.setup.read("log").matches(message).count();
        let before = count();
        self.setup.write(name, text);
        eventually(message, async || count() > before).await;
    }

    pub async fn reload(&self, policy: &str) {
        self.edit("policy.yaml", policy, "reloaded the policy").await;
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.child.id().unwrap().cast_signed()).unwrap(), signal)
            .unwrap();
    }

    pub async fn exit(&mut self) -> ExitStatus {
        timeout(PATIENCE, self.child.wait()).await.expect("it did not exit").unwrap()
    }
}

//! A real Valkey from the lab, on a socket of its own.

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use noopgate::model::Clock;
use noopgate::store::Store;
use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio_util::task::AbortOnDropHandle;

use crate::records::{clock, flags};

pub struct Valkey {
    folder: TempDir,
    process: Child,
}

/// One replica's own way to Valkey. Dropping it cuts that replica off.
pub type Wire = AbortOnDropHandle<()>;

impl Valkey {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        Self { process: spawn(folder.path()), folder }
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Starts it again, with no data.
    pub fn restart(&mut self) {
        self.process = spawn(self.folder.path());
    }

    pub async fn replica(&self) -> Store {
        self.connect("valkey", &[], clock()).await.unwrap()
    }

    pub async fn connect(
        &self,
        socket: &str,
        more: &[&str],
        clock: Clock,
    ) -> anyhow::Result<Store> {
        let settings = flags(&[&["--store", &self.url(socket)], more].concat());
        Store::connect(settings, TempDir::new()?.path(), clock).await
    }

    pub async fn replica_in(&self, state_dir: &TempDir) -> Store {
        let settings = flags(&["--store", &self.url("valkey")]);
        Store::connect(settings, state_dir.path(), clock()).await.unwrap()
    }

    /// Relays a socket named `name` to Valkey's.
    pub fn wire(&self, name: &str) -> Wire {
        let (near, far) = (self.folder.path().join(name), self.folder.path().join("valkey"));
        std::fs::remove_file(&near).ok();
        let listener = UnixListener::bind(near).unwrap();
        AbortOnDropHandle::new(tokio::spawn(async move {
            while let Ok((mut replica, _)) = listener.accept().await {
                let mut valkey = tokio::net::UnixStream::connect(&far).await.unwrap();
                tokio::io::copy_bidirectional(&mut replica, &mut valkey).await.ok();
            }
        }))
    }

    pub fn ask<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let mut client = redis::Client::open(self.url("valkey")).unwrap();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut client).unwrap()
    }

    fn url(&self, socket: &str) -> String {
        format!("redis+unix://{}", self.folder.path().join(socket).display())
    }
}

impl Drop for Valkey {
    fn drop(&mut self) {
        self.kill();
    }
}

fn spawn(folder: &Path) -> Child {
    let lab = std::env::var_os("NOOPGATE_LAB").map_or("target/lab".into(), PathBuf::from);
    let socket = folder.join("valkey");
    let process = Command::new(lab.join("obs/bin/valkey-server"))
        .args(["--port", "0", "--save", "", "--unixsocket"])
        .arg(&socket)
        .stdout(Stdio::null())
        .spawn()
        .expect("valkey-server is missing: `cargo xtask lab --install` installs it");
    for _ in 0..3000 {
        if UnixStream::connect(&socket).is_ok() {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    process
}

/// Valkey's clock cannot be faked, so these tests poll.
pub async fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    for _ in 0..1500 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("waited in vain until {what}");
}

//! A real Valkey from the lab, on a socket of its own.

// The guards' tests use a part of this.
#![allow(dead_code)]

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use noopgate::model::Clock;
use noopgate::store::{Settings, Store};
use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio_util::task::AbortOnDropHandle;

/// The flags, as a user would give them.
pub fn flags(flags: &[&str]) -> Settings {
    #[derive(clap::Parser)]
    struct Command {
        #[command(flatten)]
        store: noopgate::cli::StoreFlags,
    }
    <Command as clap::Parser>::parse_from([&["noopgate"], flags].concat()).store.into()
}

pub struct Valkey {
    folder: TempDir,
    process: Child,
    arguments: Vec<String>,
}

/// One replica's own way to Valkey. Dropping it cuts that replica off.
pub type Wire = AbortOnDropHandle<()>;

impl Valkey {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn start_with(arguments: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let arguments: Vec<_> = arguments.iter().map(|it| it.to_string()).collect();
        Self { process: spawn(folder.path(), &arguments), folder, arguments }
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Starts it again, with the data of its last `SAVE` or else with none.
    pub fn restart(&mut self) {
        self.process = spawn(self.folder.path(), &self.arguments);
    }

    pub async fn replica(&self) -> Store {
        self.connect("valkey", &[], Clock::system()).await.unwrap()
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
        Store::connect(settings, state_dir.path(), Clock::system()).await.unwrap()
    }

    /// Relays a socket named `name` to Valkey's.
    pub fn wire(&self, name: &str) -> Wire {
        let (near, far) = (self.folder.path().join(name), self.folder.path().join("valkey"));
        std::fs::remove_file(&near).ok();
        let listener = UnixListener::bind(near).unwrap();
        AbortOnDropHandle::new(tokio::spawn(async move {
            let mut relays = tokio::task::JoinSet::new();
            while let Ok((mut replica, _)) = listener.accept().await {
                let mut valkey = tokio::net::UnixStream::connect(&far).await.unwrap();
                relays.spawn(async move {
                    tokio::io::copy_bidirectional(&mut replica, &mut valkey).await
                });
            }
        }))
    }

    pub fn ask<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let mut client = redis::Client::open(self.url("valkey")).unwrap();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut client).unwrap()
    }

    pub fn url(&self, socket: &str) -> String {
        format!("redis+unix://{}", self.folder.path().join(socket).display())
    }
}

impl Drop for Valkey {
    fn drop(&mut self) {
        self.kill();
    }
}

fn spawn(folder: &Path, arguments: &[String]) -> Child {
    let lab = std::env::var_os("NOOPGATE_LAB").map_or("target/lab".into(), PathBuf::from);
    let socket = folder.join("valkey");
    let settings = folder.join("valkey.conf");
    std::fs::write(&settings, format!("port 0\nunixsocket {socket:?}\ndir {folder:?}\n")).unwrap();
    let process = Command::new(lab.join("obs/bin/valkey-server"))
        .arg(settings)
        .args(arguments)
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

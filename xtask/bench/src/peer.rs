//! Starting a proxy on a core of its own, and reading what it has used.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::Args;
use crate::tls::Certificates;
use crate::workload::Workload;

/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Peer {
    Noopgate,
    Haproxy,
    Nginx,
    Squid,
    /// Straight to the origin
    None,
}

impl Peer {
    /// A forward proxy, not a reverse one.
    pub fn takes_connect(self) -> bool {
        matches!(self, Self::Noopgate | Self::Squid)
    }

    pub fn is_present(self, args: &Args) -> anyhow::Result<()> {
        self.program(args).map(drop)
    }

    /// The root that it is unpacked or installed under, and the program.
    fn program(self, args: &Args) -> anyhow::Result<(PathBuf, PathBuf)> {
        let file = match self {
            Self::Noopgate | Self::None => return Ok((PathBuf::new(), args.noopgate.clone())),
            Self::Haproxy => "usr/sbin/haproxy",
            Self::Nginx => "usr/sbin/nginx",
            Self::Squid => "usr/sbin/squid",
        };
        let mut places =
            [args.peers.clone(), "/".into()].into_iter().map(|root| (root.join(file), root));
        let found = places.find(|(program, _)| program.exists());
        found.map(|(program, root)| (root, program)).with_context(|| format!("/{file} is missing"))
    }
}

/// Keeps this process to one core, and returns another for the proxy.
pub fn split_cores() -> anyhow::Result<String> {
    let status = fs::read_to_string("/proc/self/status").context("the benchmark needs Linux")?;
    let allowed = field(&status, "Cpus_allowed_list:").unwrap_or("0");
    let cores: Vec<_> = allowed.split([',', '-']).collect();
    if cores.len() == 1 {
        eprintln!("note: with one core, the proxy shares it with the load");
    }
    let mut taskset = Command::new("taskset");
    taskset.args(["-pc", cores[0], &std::process::id().to_string()]).stdout(Stdio::null());
    ensure!(taskset.status().context("cannot run taskset")?.success(), "taskset failed");
    Ok(cores[cores.len() - 1].into())
}

pub struct Running {
    pub peer: Peer,
    pub port: u16,
    pub origin_port: u16,
    child: Option<Child>,
    folder: TempDir,
}

#[derive(Default)]
pub struct Usage {
    pub cpu: Duration,
    pub peak_bytes: u64,
}

impl Running {
    pub async fn start(
        args: &Args,
        peer: Peer,
        workload: Workload,
        certificates: &Certificates,
        origin_port: u16,
        core: &str,
    ) -> anyhow::Result<Self> {
        let mut running =
            Self { peer, port: origin_port, origin_port, child: None, folder: TempDir::new()? };
        let (config, words) = match peer {
            Peer::None => return Ok(running),
            Peer::Noopgate => (
                workload.policy(),
                "serve --listen=127.0.0.1:@PORT@ --admin-listen=127.0.0.1:0 --state-dir=state \
                 --policy=config --connect-to=*=127.0.0.1:@ORIGIN@ --upstream-ca=origin-ca.pem \
                 --ca-cert=proxy-ca.pem --ca-key=proxy-ca.pem",
            ),
            Peer::Haproxy => (include_str!("../peers/haproxy.cfg"), "-db -f config"),
            Peer::Nginx => (include_str!("../peers/nginx.conf"), "-e stderr -p @DIR@ -c config"),
            Peer::Squid => (include_str!("../peers/squid.conf"), "-N -d1 -n bench@PORT@ -f config"),
        };
        running.port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let ((root, program), folder) = (peer.program(args)?, running.folder.path());
        let fill = |text: &str| {
            text.replace("@PORT@", &running.port.to_string())
                .replace("@ORIGIN@", &origin_port.to_string())
                .replace("@HOST@", workload.host())
                .replace("@DIR@", &folder.to_string_lossy())
                .replace("@ROOT@", &root.to_string_lossy())
        };
        // Started by root, Squid becomes another user.
        fs::set_permissions(folder, fs::Permissions::from_mode(0o1777))?;
        for (name, text) in [
            ("config", config),
            ("hosts", "127.0.0.1 @HOST@\n"),
            ("origin-ca.pem", &certificates.origin_ca),
            ("proxy-ca.pem", &certificates.proxy_ca),
            ("front.pem", &certificates.front),
        ] {
            fs::write(folder.join(name), fill(text))?;
        }
        let mut command = Command::new("taskset");
        command.args(["-c", core]).args(args.under.split_whitespace()).arg(program);
        command.args(words.split_whitespace().map(fill)).current_dir(folder);
        command.env("LD_LIBRARY_PATH", libraries(&root)?);
        command.stdout(Stdio::null()).stderr(File::create(folder.join("log"))?);
        running.child = Some(command.spawn()?);

        for _ in 0..600 {
            if std::net::TcpStream::connect(("127.0.0.1", running.port)).is_ok() {
                return Ok(running);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        bail!("it never listened; {}", running.log())
    }

    pub fn log(&self) -> String {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        format!("its log:\n{log}")
    }

    /// Summed over the process and those under it.
    pub fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for id in self.processes() {
            let ticks = stat(id)
                .get(11..13)
                .into_iter()
                .flatten()
                .flat_map(|n| n.parse::<u32>())
                .sum::<u32>();
            usage.cpu += TICK * ticks;
            let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
            usage.peak_bytes +=
                field(&status, "VmHWM:").and_then(|kib| kib.parse::<u64>().ok()).unwrap_or(0) << 10;
        }
        usage
    }

    /// The process and its children. No peer has grandchildren.
    fn processes(&self) -> Vec<u32> {
        let Some(parent) = self.child.as_ref().map(Child::id) else { return Vec::new() };
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.filter(|id| *id == parent || stat(*id).get(1) == Some(&parent.to_string())).collect()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        for id in self.processes().into_iter().filter_map(|id| Pid::from_raw(id.cast_signed())) {
            kill_process(id, Signal::TERM).ok();
        }
        self.child.as_mut().map(Child::wait);
    }
}

/// The fields of `/proc/ID/stat` that follow the program's name.
fn stat(id: u32) -> Vec<String> {
    let line = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    line.rsplit(')').next().unwrap_or_default().split_whitespace().map(String::from).collect()
}

fn field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next())
}

fn libraries(root: &Path) -> anyhow::Result<std::ffi::OsString> {
    let own = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    Ok(std::env::join_paths([root.join("usr").join(&own), root.join(own), root.join("usr/lib")])?)
}

//! Installs the lab's programs into its folder, and nothing anywhere else.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::Context;

use super::{TESTS, finish, go};

pub struct Program {
    /// The pytest fixtures that use it.
    pub fixtures: &'static [&'static str],
    source: Source,
}

enum Source {
    Conda {
        folder: &'static str,
        name: &'static str,
        version: &'static str,
    },
    /// Unpacked, so it needs no root. Debian keeps only the current version, so there is no pin.
    Debian(&'static str),
    BenchmarkPeers,
    /// Built from the lab's own Go module.
    Go,
    /// Needs the system's libraries, so the user installs it.
    System(&'static str),
}

pub const PROGRAMS: &[Program] = &[
    conda(&["tofu"], "tf", "opentofu", "1.11.5"),
    conda(&["tofu"], "tf", "terraform-provider-aws", "6.46.0"),
    conda(&["tofu"], "tf", "terraform-provider-google", "7.33.0"),
    conda(&["kubernetes"], "k8s", "kubernetes-server", "1.34.3"),
    conda(&["kubernetes"], "k8s", "kubernetes-client", "1.34.3"),
    conda(&["kubernetes"], "k8s", "etcd", "3.4.16"),
    conda(&["helm"], "k8s", "kubernetes-helm", "4.2.0"),
    conda(&["valkey"], "obs", "valkey-server", "9.1.0"),
    // conda-forge's build has no promtool.
    Program { fixtures: &["prometheus", "promtool"], source: Source::Debian("prometheus") },
    Program { fixtures: &["libfaketime"], source: Source::Debian("libfaketime") },
    Program { fixtures: &["chromium"], source: Source::System("chromium") },
    Program { fixtures: &["squid"], source: Source::BenchmarkPeers },
    Program { fixtures: &["go_controller", "go_sdk_call"], source: Source::Go },
];

/// Installed only if the `go` on the PATH is missing or too old.
const GO_TOOLCHAIN: Program = conda(&[], "golang", "go-nocgo", "1.26.3");

const fn conda(
    fixtures: &'static [&'static str],
    folder: &'static str,
    name: &'static str,
    version: &'static str,
) -> Program {
    Program { fixtures, source: Source::Conda { folder, name, version } }
}

impl Program {
    pub fn is_in(&self, lab: &Path) -> bool {
        match self.source {
            Source::Conda { folder, name, version } => {
                let record = format!("{name}-{version}-");
                let records = fs::read_dir(lab.join(folder).join("conda-meta"));
                let mut names =
                    records.into_iter().flatten().flatten().map(|file| file.file_name());
                names.any(|name| name.to_string_lossy().starts_with(&record))
            }
            Source::Debian(name) => lab.join("deb/usr/share/doc").join(name).exists(),
            Source::BenchmarkPeers => crate::bench::has_peers(&lab.join("peers")),
            Source::Go => go::is_built(lab),
            Source::System(name) => {
                let path = env::var_os("PATH").unwrap_or_default();
                env::split_paths(&path).any(|folder| folder.join(name).exists())
            }
        }
    }

    fn install(&self, lab: &Path) -> anyhow::Result<()> {
        match self.source {
            Source::Conda { folder, name, version } => {
                eprintln!("installing {name} {version}");
                let folder = lab.join(folder);
                let verb = if folder.join("conda-meta").exists() { "install" } else { "create" };
                let mut micromamba = Command::new("micromamba");
                micromamba.args([verb, "--yes", "--quiet", "--channel=conda-forge", "--prefix"]);
                finish(micromamba.arg(folder).arg(format!("{name}={version}")))
                    .with_context(|| format!("{name} comes from conda-forge, through micromamba"))
            }
            Source::Debian(name) => {
                eprintln!("installing {name}");
                let unpack = r#"apt-get download "$0" && dpkg -x "$0"_*.deb deb && rm "$0"_*.deb"#;
                finish(Command::new("sh").args(["-c", unpack, name]).current_dir(lab)).with_context(
                    || format!("without apt, unpack Debian's {name} in {}/deb", lab.display()),
                )
            }
            Source::BenchmarkPeers => crate::bench::unpack_peers(&lab.join("peers"))
                .context("Squid comes from Debian, through apt"),
            Source::Go if go::can_build("go".as_ref()) => go::build("go".as_ref(), lab),
            Source::Go => {
                if !GO_TOOLCHAIN.is_in(lab) {
                    GO_TOOLCHAIN.install(lab)?;
                }
                go::build(&lab.join("golang/bin/go"), lab)
            }
            Source::System(name) => anyhow::bail!("install {name} from your system's packages"),
        }
    }
}

/// Installs all that it can, and then names all that it could not.
pub fn programs(lab: &Path, missing: &[&Program]) -> anyhow::Result<()> {
    let failures: Vec<_> = missing
        .iter()
        .filter_map(|program| program.install(lab).err())
        .map(|error| format!("\n  - {error:#}"))
        .collect();
    anyhow::ensure!(failures.is_empty(), "the lab lacks programs:{}", failures.concat());
    Ok(())
}

pub fn python_packages(lab: &Path) -> anyhow::Result<()> {
    let requirements = crate::project_root().join(TESTS).join("requirements.txt");
    let (venv, wanted) = (lab.join("venv"), fs::read(&requirements)?);
    let installed = venv.join("requirements.txt");
    if fs::read(&installed).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    eprintln!("installing Python packages");
    if !venv.join("bin/pip").exists() {
        finish(Command::new("python3").args(["-m", "venv"]).arg(&venv))
            .context("the lab needs Python 3.11 or later, with its venv module")?;
    }
    let flags = ["install", "--quiet", "--disable-pip-version-check", "--no-compile", "-r"];
    finish(Command::new(venv.join("bin/pip")).args(flags).arg(requirements))?;
    Ok(fs::write(installed, wanted)?)
}

//! Embeds the catalog, and tells the linker which functions belong together.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let project = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    list_catalog(&project.join("policies/catalog"), &out)?;
    order_functions(&project.join("link-order.txt"), &out)
}

fn list_catalog(root: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=policies/catalog");
    let mut files = Vec::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else {
                let name = path.strip_prefix(root)?.to_string_lossy().replace('\\', "/");
                files.push((name, path));
            }
        }
    }
    files.sort();
    // Apart from their names, which start-up reads, the contents stay on disk until they are needed.
    let (mut table, mut contents) = (String::from("&[\n"), Vec::new());
    for (name, path) in files {
        let start = contents.len();
        contents.extend(fs::read(path)?);
        writeln!(
            table,
            "({name:?}, CONTENTS.split_at({}).0.split_at({start}).1),",
            contents.len()
        )?;
    }
    fs::write(out.join("catalog_contents"), contents)?;
    Ok(fs::write(out.join("catalog_files.rs"), table + "]")?)
}

/// The kernel maps code 64 KiB or more at a time, so functions that lie scattered keep most of it resident.
fn order_functions(list: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=link-order.txt");
    // lld and GNU ld take such a script, but a linker that the user has chosen may not.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    let has_own_linker = env::var_os("RUSTC_LINKER").is_some() || flags.contains("link");
    if env::var("PROFILE")? != "release"
        || env::var("CARGO_CFG_TARGET_OS")? != "linux"
        || has_own_linker
    {
        return Ok(());
    }
    let list = fs::read_to_string(list)?;
    let groups = || list.split("\n#").skip(1).map(|group| group.lines().skip(1));
    let mut script = String::from("SECTIONS { .text.ordered : {\n");
    // The hash in a symbol tells the instances of a generic function apart, but another version of
    // the compiler or of a crate changes it. Whatever has only the name in common comes next.
    for with_hashes in [true, false] {
        for group in groups() {
            let name = |line| {
                if with_hashes { line } else { str::split(line, '*').next().unwrap_or(line) }
            };
            let names: BTreeSet<&str> = group.filter(|line| !line.is_empty()).map(name).collect();
            let sections =
                names.iter().map(|name| format!(".text.{name}* .text.unlikely.{name}*\n"));
            writeln!(script, "*({})", String::from_iter(sections))?;
        }
    }
    let file = out.join("order.ld");
    fs::write(&file, script + "} } INSERT BEFORE .text;\n")?;
    println!("cargo::rustc-link-arg-bins=-T{}", file.display());
    Ok(())
}

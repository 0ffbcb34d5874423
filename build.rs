//! Embeds the catalog.

use std::error::Error;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let project = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    list_catalog(&project.join("policies/catalog"), &out)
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

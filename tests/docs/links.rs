use std::fs;
use std::path::Path;

use crate::page::{Page, captures};
use crate::{assert_no_faults, files_under, project};

/// `link` is relative to `folder`, and an anchor alone belongs to `from`.
fn resolves(from: &Path, folder: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { from.to_owned() } else { folder.join(file) };
    target.exists() && (anchor.is_empty() || Page::read(&target).anchors().contains(&anchor.into()))
}

#[test]
fn every_relative_link_resolves() {
    let (mut checked, mut faults) = (0, Vec::new());
    for page in Page::all().into_iter().chain([Page::read(&project().join("CHANGELOG.md"))]) {
        for link in captures(r"\]\(([^):]+)\)", &page.prose) {
            checked += 1;
            if !resolves(&page.path, page.path.parent().unwrap(), link) {
                faults.push(format!("{}: {link}", page.name()));
            }
        }
    }
    assert_no_faults(checked, &faults);
}

#[test]
fn every_page_that_the_source_names_exists() {
    let (mut checked, mut faults) = (0, Vec::new());
    let folders = ["src", "deploy", "policies", "tests", "xtask"];
    for file in folders.iter().flat_map(|folder| files_under(&project().join(folder))) {
        let bytes = fs::read(&file).unwrap();
        let Ok(text) = str::from_utf8(&bytes) else { continue };
        for line in text.lines().filter(|line| line.contains("docs/") && !line.contains("://")) {
            for link in captures(r"(docs/[\w/-]+\.md(?:#[\w-]+)?)", line) {
                checked += 1;
                if !resolves(&file, project(), link) {
                    faults.push(format!("{}: {link}", file.display()));
                }
            }
        }
    }
    assert_no_faults(checked, &faults);
}

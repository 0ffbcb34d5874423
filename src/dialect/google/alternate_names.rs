//! A project, and a resource of Compute's, answer to a number as well as to a name.

use crate::model::{AlternateName, Target};

/// Both leave out the project, and stand for the outermost resource with all that lies below it.
pub(super) fn of(target: &Target) -> Vec<AlternateName> {
    let outermost = target.ancestors.first().unwrap_or(&target.id).as_str();
    let (Some((service, project)), Some(path)) = (
        target.root.as_str().split_once("/projects/"),
        outermost.strip_prefix(target.root.as_str()),
    ) else {
        return Vec::new();
    };
    let by_project = AlternateName::new(&format!("{service}{path}#project"), is_number(project));
    let in_compute = path.rsplit_once('/').filter(|_| service == "gcp/compute");
    let by_own_name = in_compute.map(|(collection, name)| {
        AlternateName::new(&format!("{service}{collection}#name"), is_number(name))
    });
    [by_project].into_iter().chain(by_own_name).collect()
}

/// A name starts with a letter.
fn is_number(name: &str) -> bool {
    name.parse::<u64>().is_ok()
}

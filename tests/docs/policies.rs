use crate::page::Page;
use crate::{Workspace, assert_no_faults};

#[test]
fn every_policy_loads_without_a_warning() {
    let (workspace, mut checked, mut faults) = (Workspace::new(), 0, Vec::new());
    for page in Page::all() {
        for policy in page.blocks.iter().filter(|block| block.is_policy()) {
            checked += 1;
            workspace.save_policy(&policy.text);
            let output = workspace.noopgate(&["policy", "check", "policy.yaml"]);
            let errors = String::from_utf8(output.stderr).unwrap();
            // Any use of `protect` is told which services are tunnelled.
            let is_expected = |line: &str| line.contains("protect: nothing in aws/");
            if !output.status.success() || !errors.lines().all(is_expected) {
                faults.push(format!("{}: {errors}{}", page.name(), policy.text));
            }
        }
    }
    assert_no_faults(checked, &faults);
}

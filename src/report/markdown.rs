//! Incidents for a pull request comment or a CI job's summary.

use super::View;
use super::text::{MOST_EXPLAINED, explain, table};
use super::words::{self, several};

pub fn markdown(incidents: &[View]) -> String {
    if incidents.is_empty() {
        return "## noopgate: no incidents\n".into();
    }
    let count = several(incidents.len() as u64, "incident");
    let mut page = format!("## noopgate: {count}\n\n{}", fenced(&table(incidents)));
    for view in incidents.iter().take(MOST_EXPLAINED) {
        page +=
            &format!("\n### {} {}\n\n{}", words::title(view.kind), view.id, fenced(&explain(view)));
    }
    page
}

/// A block that nothing within it can close, so that names stay text.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}text\n{text}{fence}\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fence_is_longer_than_any_within_it() {
        assert_eq!(super::fenced("````\n"), "`````text\n````\n`````\n");
    }
}

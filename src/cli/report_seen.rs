//! `noopgate catalog --seen`: what a running noopgate could do about the traffic that it has seen.

use super::remote::Remote;
use crate::report::text::columns;
use crate::report::words::{number, service, several};
use crate::report::{Coverage, LoopGroup, ServiceCoverage};

const HOSTS_SHOWN: usize = 10;

pub async fn fetch(remote: &Remote, is_wanted: impl Fn(&str) -> bool) -> anyhow::Result<Coverage> {
    let mut coverage: Coverage = remote.get("/api/v1/coverage").await?;
    coverage.services.retain(|it| it.writes > 0 && is_wanted(&service(&it.provider, &it.service)));
    coverage.loops.retain(|group| is_wanted(&group.service));
    Ok(coverage)
}

pub fn text(coverage: &Coverage) -> String {
    [writes(&coverage.services), loops(&coverage.loops), tunnels(coverage)].join("\n")
}

fn writes(services: &[ServiceCoverage]) -> String {
    let cells = |name: &str, [writes, suppressible, suppressed]: [u64; 3]| {
        let share = format!("{}%", suppressible * 100 / writes.max(1));
        [name.into(), number(writes), number(suppressible), share, number(suppressed)]
    };
    let counts = |it: &ServiceCoverage| [it.writes, it.suppressible, it.suppressed];
    let total = std::array::from_fn(|column| services.iter().map(|it| counts(it)[column]).sum());
    let rows = services.iter().map(|it| cells(&service(&it.provider, &it.service), counts(it)));
    let header = ["SERVICE", "WRITES", "SUPPRESSIBLE", "SHARE", "SUPPRESSED"];
    columns(header, rows.chain([cells("total", total)]))
}

fn loops(groups: &[LoopGroup]) -> String {
    if groups.is_empty() {
        return "No loop was seen in the last week.\n".into();
    }
    let rows = groups.iter().map(|it| {
        [
            it.service.to_string(),
            it.operation.to_string(),
            number(it.loops),
            number(it.calls),
            it.example.to_string(),
            it.unmet.as_deref().unwrap_or("-").into(),
            it.action.clone(),
        ]
    });
    let header = ["SERVICE", "OPERATION", "LOOPS", "CALLS", "EXAMPLE", "UNMET", "REMEDY"];
    format!(
        "Loops of the last week:\n\n{}\nUNMET is the condition that stands in the way of \
         suppression. For a loop's cause and fix: noopgate explain ID\n",
        columns(header, rows)
    )
}

fn tunnels(Coverage { tunnelled, tunnelled_hosts, .. }: &Coverage) -> String {
    if *tunnelled == 0 {
        return "No connection was tunnelled unread.\n".into();
    }
    let busiest = tunnelled_hosts.iter().take(HOSTS_SHOWN);
    format!(
        "Tunnelled unread: {}. Loops on these hosts cannot be seen, unless `hosts.intercept` \
         lists them.\n\n{}",
        several(*tunnelled, "connection"),
        columns(
            ["HOST", "CONNECTIONS"],
            busiest.map(|it| [it.host.to_string(), number(it.connections)])
        )
    )
}

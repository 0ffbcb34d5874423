//! `noopgate catalog`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use serde::Serialize;
use serde_json::{Value, json};

use super::remote::{Remote, print, print_json};
use super::report_seen;
use crate::catalog::{Catalog, Operation, Service};
use crate::model::{Hazard, Kind};
use crate::policy::Policy;
use crate::report::text::columns;
use crate::report::words::number;

#[derive(clap::Args)]
pub struct Args {
    /// Such as aws/sqs, or just sqs; a provider lists its services
    service: Option<String>,

    /// Such as SetQueueAttributes
    operation: Option<String>,

    /// Ask a running noopgate what it could do about the writes and the loops that it has seen
    #[arg(long, env = "NOOPGATE_SEEN", conflicts_with = "operation")]
    seen: bool,

    /// Include this policy's entries
    #[arg(long, env = "NOOPGATE_POLICY", value_name = "FILE")]
    policy: Option<PathBuf>,

    /// Print JSON
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,

    #[command(flatten)]
    remote: Remote,
}

/// What a form of the command prints, as text and as JSON.
struct Output(String, Value);

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let wanted = args.service.as_deref().unwrap_or_default();
    let Output(text, json) = if args.seen {
        let seen = report_seen::fetch(&args.remote, |name| is_wanted(name, wanted)).await?;
        Output(report_seen::text(&seen), serde_json::to_value(seen)?)
    } else {
        let policy = args.policy.as_deref().map_or_else(|| Ok(Policy::default()), Policy::load)?;
        let catalog = Catalog::new(&policy.catalog)?;
        match (&find_services(&catalog, wanted)?[..], &args.operation) {
            ([name], Some(operation)) => describe_operation(&catalog, name, operation)?,
            ([name], None) => list_operations(load(&catalog, name)?)?,
            (names, None) => list_services(&catalog, names)?,
            (names, Some(_)) => bail!("name one service, such as {}", names[0]),
        }
    };
    if args.json { print_json(&json) } else { print(&text) }?;
    Ok(ExitCode::SUCCESS)
}

fn is_wanted(name: &str, wanted: &str) -> bool {
    wanted.is_empty() || name.split('/').chain([name]).any(|part| part.eq_ignore_ascii_case(wanted))
}

fn closest<'a>(names: impl IntoIterator<Item = &'a str>, wanted: &str) -> &'a str {
    let likeness = |name: &&str| {
        let parts = name.split('/').chain([*name]);
        parts
            .map(|part| strsim::jaro_winkler(&part.to_lowercase(), &wanted.to_lowercase()))
            .fold(0.0, f64::max)
    };
    names.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

fn find_services<'c>(catalog: &'c Catalog, wanted: &str) -> anyhow::Result<Vec<&'c str>> {
    let all = catalog.service_names();
    let found: Vec<_> = all.iter().copied().filter(|name| is_wanted(name, wanted)).collect();
    if found.is_empty() {
        bail!("the catalog has no service {wanted}; did you mean {}?", closest(all, wanted));
    }
    Ok(found)
}

fn load<'c>(catalog: &'c Catalog, name: &str) -> anyhow::Result<&'c Service> {
    Ok(catalog.service(name).with_context(|| format!("the entry of {name} is unusable"))?)
}

fn list_services(catalog: &Catalog, names: &[&str]) -> anyhow::Result<Output> {
    #[derive(Serialize)]
    struct Row<'a> {
        service: &'a str,
        operations: u64,
        updates: u64,
        suppressible: u64,
    }
    let mut rows = Vec::new();
    for &service in names {
        let operations = &load(catalog, service)?.operations;
        let count = |test: fn(&Operation) -> bool| {
            operations.values().filter(|one| test(one)).count() as u64
        };
        let (updates, suppressible) =
            (count(|one| one.kind == Kind::Update), count(Operation::is_suppressible));
        rows.push(Row { service, operations: operations.len() as u64, updates, suppressible });
    }
    let sum = |column: fn(&Row<'_>) -> u64| rows.iter().map(column).sum();
    let total = Row {
        service: "total",
        operations: sum(|row| row.operations),
        updates: sum(|row| row.updates),
        suppressible: sum(|row| row.suppressible),
    };
    let cells = |row: &Row<'_>| {
        [row.service.into(), number(row.operations), number(row.updates), number(row.suppressible)]
    };
    let table = columns(
        ["SERVICE", "OPERATIONS", "UPDATES", "SUPPRESSIBLE"],
        rows.iter().chain([&total]).map(cells),
    );
    let version = Catalog::version();
    Ok(Output(
        format!("{table}\nCatalog version {version}.\n"),
        json!({"version": version, "services": rows}),
    ))
}

/// Whether the operation can be suppressed, in words.
fn standing(operation: &Operation) -> String {
    let hazard = operation.never.or(operation.revises.as_ref().map(|_| Hazard::SideEffect));
    match operation.kind {
        _ if operation.is_suppressible() => "yes".into(),
        Kind::Update => format!("no: it {}", hazard.unwrap_or(Hazard::NotDeclarative).describe()),
        _ => "-".into(),
    }
}

fn list_operations(service: &Service) -> anyhow::Result<Output> {
    let resource = |one: &Operation| {
        one.resource.clone().or(one.shows.first().map(|shows| shows.resource.clone()))
    };
    let entries = || service.operations.iter().map(|(key, one)| (key, &**one));
    let cells = entries().map(|(key, one)| {
        [
            key.to_string(),
            one.kind.as_str().into(),
            resource(one).unwrap_or("-".into()).into(),
            standing(one),
        ]
    });
    let rows = entries().map(|(key, one)| {
        json!({"operation": key, "kind": one.kind, "resource": resource(one), "suppressible": one.is_suppressible()})
    });
    let json = json!({"service": service.service, "operations": rows.collect::<Vec<_>>()});
    Ok(Output(columns(["OPERATION", "KIND", "RESOURCE", "SUPPRESSIBLE"], cells), json))
}

fn describe_operation(catalog: &Catalog, name: &str, wanted: &str) -> anyhow::Result<Output> {
    let operations = &load(catalog, name)?.operations;
    let is_named = |(key, one): &(&smol_str::SmolStr, &std::sync::Arc<Operation>)| {
        key.eq_ignore_ascii_case(wanted) || one.name.eq_ignore_ascii_case(wanted)
    };
    let Some((key, operation)) = operations.iter().find(is_named) else {
        let closest = closest(operations.keys().map(|key| key.as_str()), wanted);
        bail!("{name} has no operation {wanted}; did you mean {closest}?");
    };
    let source = catalog.source(name)?;
    let mut entry =
        json!({"service": name, "operations": {key.as_str(): source["operations"][key.as_str()]}});
    let resources: Vec<_> = operation
        .resource
        .iter()
        .chain(operation.shows.iter().map(|shows| &shows.resource))
        .collect();
    for resource in &resources {
        entry["resources"][resource.as_str()] = source["resources"][resource.as_str()].clone();
    }
    let shows_it = |read: &Operation| {
        read.shows.iter().any(|shows| operation.resource.as_ref() == Some(&shows.resource))
    };
    let reads: Vec<_> =
        operations.iter().filter(|(_, read)| shows_it(read)).map(|(key, _)| key.as_str()).collect();
    let mut text = format!("# kind: {}\n", operation.kind.as_str());
    if operation.kind == Kind::Update {
        text += &format!(
            "# suppressible: {}\n# checked against: {}\n",
            standing(operation),
            reads.join(", ")
        );
    }
    text += &serde_saphyr::to_string(&entry)?;
    let json = json!({"kind": operation.kind, "suppressible": operation.is_suppressible(), "reads": reads, "entry": entry});
    Ok(Output(text, json))
}

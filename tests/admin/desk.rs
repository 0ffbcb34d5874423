//! A reporter behind the admin router, and findings to feed it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use arc_swap::ArcSwap;
use axum::Router;
use http::{HeaderMap, Request};
use http_body_util::BodyExt;
use noopgate::admin::{self, Access, Tokens};
use noopgate::model::{
    Action, Call, Cause, Client, Clock, Controller, Decision, Digest, Evidence, Finding, Fix,
    IncidentId, IncidentKind, Kind, Origin, Owner, Reason, Relation, Suspect, Verdict,
};
use noopgate::report::{CallReport, Reporter};
use noopgate::store::Store;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tower::ServiceExt;

use crate::support::{Reply, Rig, START};

pub const APPROVER: (&str, &str) = ("authorization", "Bearer approving-token");
pub const READER: (&str, &str) = ("authorization", "Bearer reading-token");
pub const QUIET: u64 = 600;

pub struct Desk {
    pub rig: Rig,
    pub reporter: Arc<Reporter>,
    pub tokens: Arc<ArcSwap<Tokens>>,
    pub ready: Arc<AtomicBool>,
    router: Router,
    upkeep: AbortOnDropHandle<()>,
}

impl Desk {
    pub async fn new() -> Self {
        Self::listening(true).await
    }

    pub async fn listening(on_loopback: bool) -> Self {
        let clock = Clock::starting_at(START);
        Self::on(clock.clone(), Store::in_memory(clock), on_loopback).await
    }

    pub async fn on(clock: Clock, store: Store, on_loopback: bool) -> Self {
        Self::behind(Rig::on_store("", clock, store).await, on_loopback)
    }

    pub async fn with_policy(policy: &str) -> Self {
        Self::behind(Rig::new(policy).await, true)
    }

    pub fn behind(rig: Rig, on_loopback: bool) -> Self {
        let gate = rig.gate.clone();
        let tokens = "oncall approve approving-token\nviewer read reading-token";
        let tokens = Arc::new(ArcSwap::from_pointee(Tokens::parse(tokens).unwrap()));
        let ready = Arc::new(AtomicBool::new(true));
        let access = Access {
            tokens: tokens.clone(),
            on_loopback,
            ready: ready.clone(),
            proxy_url: "http://127.0.0.1:4000".into(),
            ca_bundle: "/my state/ca/bundle.crt".into(),
        };
        let (router, reporter) =
            (admin::router(access, gate.clone()), gate.services.reporter.clone());
        let upkeep = tokio::spawn(async move {
            gate.services.reporter.run(|| gate.policy(), CancellationToken::new()).await;
        });
        Self { rig, reporter, tokens, ready, router, upkeep: AbortOnDropHandle::new(upkeep) }
    }

    /// Nothing is then saved but by a flush, and a week goes by at no cost.
    pub fn stop_upkeep(&self) {
        self.upkeep.abort();
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.ask(&format!("GET {path}"), &[], "").await
    }

    /// `line` is `METHOD /path`.
    pub async fn ask(&self, line: &str, headers: &[(&'static str, &str)], body: &str) -> Reply {
        let (method, path) = line.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(path);
        let mut request = request.body(body.to_string()).unwrap();
        for (name, value) in [("host", "127.0.0.1:9128")].iter().chain(headers) {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let (head, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        Reply { status: head.status, headers: head.headers, trailers: None, body }
    }

    pub async fn status(&self, line: &str, headers: &[(&'static str, &str)]) -> u16 {
        self.ask(line, headers, "").await.status.as_u16()
    }

    /// The ids that `GET /api/v1/incidents?query` lists.
    pub async fn listed(&self, query: &str) -> Vec<String> {
        let page = self.get(&format!("/api/v1/incidents?{query}")).await.json();
        let incidents = page["incidents"].as_array().unwrap().iter();
        incidents.map(|incident| incident["id"].as_str().unwrap().into()).collect()
    }

    /// The rows of `GET /api/v1/report?query`, each as its key and one of its figures.
    pub async fn reported(&self, query: &str, figure: &str) -> BTreeMap<String, u64> {
        let report = self.get(&format!("/api/v1/report?{query}")).await.json();
        let rows = report["rows"].as_array().unwrap().iter();
        rows.map(|row| (row["key"].as_str().unwrap().into(), row[figure].as_u64().unwrap()))
            .collect()
    }

    /// The sum of the samples that start with `name` and have `label`.
    pub async fn metric(&self, name: &str, label: &str) -> u64 {
        let page = self.get("/metrics").await;
        let lines = page.text().lines().filter(|it| it.starts_with(name) && it.contains(label));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }

    /// What a reader sees of a page: its words, with one space between each two.
    pub async fn words_of(&self, path: &str) -> String {
        let page = self.ask(&format!("GET {path}"), &[APPROVER], "").await;
        let texts = page.text().split('<').filter_map(|tag| Some(tag.split_once('>')?.1));
        texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }

    /// One call of a finding, as the rules and the gate report it.
    pub fn call(&self, finding: &Finding, verdict: Verdict) {
        self.reporter.record(&finding.id, verdict, || finding.clone());
        let call =
            Call { resource: Some(finding.resource.as_str().into()), ..call(&finding.client) };
        self.finish(&call, verdict, Some(&finding.id));
    }

    pub fn finish(&self, call: &Call, verdict: Verdict, incident: Option<&IncidentId>) {
        let action = match verdict {
            Verdict::Forwarded => Action::Forward,
            Verdict::Suppressed => Action::Suppress { proved_by: Vec::new() },
            Verdict::Replayed => Action::Replay { credential_accepted: true },
            Verdict::Throttled => {
                Action::Throttle { retry_after: Duration::ZERO, message: "".into() }
            }
            Verdict::Held => Action::Hold { message: "".into() },
        };
        let decision =
            Decision { incident: incident.cloned(), ..Decision::new(action, Reason::Proven) };
        self.finish_as(call, &decision);
    }

    pub fn finish_as(&self, call: &Call, decision: &Decision) {
        let report = CallReport {
            call,
            decision,
            status: 200,
            fingerprint: Some(Digest([7; 16])),
            batch: &[],
            uninspected: None,
            suppressible: true,
        };
        self.reporter.finish(self.reporter.begin(&HeaderMap::new()), report);
    }
}

pub fn id(name: &str) -> IncidentId {
    IncidentId(name.into())
}

pub fn call(client: &str) -> Call {
    Call {
        client: Client { name: client.into(), signed_in: false },
        credential: Digest::ABSENT,
        controller: Controller::Crossplane,
        provider: "gcp".into(),
        account: "shop".into(),
        region: "europe-west1".into(),
        service: "container".into(),
        operation: "nodePools.update".into(),
        kind: Kind::Update,
        resource: None,
    }
}

/// A loop on the pool `name`, which is also its id and is owned by `<name>-owner`.
pub fn finding(name: &str) -> Finding {
    let suspect = Suspect {
        field: "config.oauthScopes".into(),
        sent_as: None,
        sent: Some(r#"["monitoring","logging"]"#.into()),
        read: Some(r#"["logging","monitoring"]"#.into()),
        relation: Relation::Equivalent,
        equivalence: None,
        origin: Origin::Create,
    };
    Finding {
        id: id(name),
        kind: IncidentKind::NoopLoop,
        resource: format!("gcp/container/projects/shop/locations/l/clusters/c/nodePools/{name}"),
        name: name.into(),
        client: "provider-gcp".into(),
        controller: Controller::Crossplane,
        provider: "gcp".into(),
        service: "container".into(),
        operation: "nodePools.update".into(),
        since: START,
        action: "Repeats are suppressed.".into(),
        cause: Cause {
            field: Some(suspect.field.clone()),
            summary: "The cloud sorts `config.oauthScopes`.".into(),
            suspects: vec![suspect],
            error_code: None,
        },
        evidence: vec![Evidence { condition: "fresh".into(), holds: true, detail: "Read.".into() }],
        fixes: vec![Fix {
            patch: None,
            advice: "Sort it.".into(),
            snippet: Some("scopes:\n  - logging".into()),
        }],
        owner: Some(owner(&format!("{name}-owner"))),
        resolves_after: Some(Duration::from_secs(QUIET)),
    }
}

pub fn owner(name: &str) -> Owner {
    Owner { kind: "NodePool".into(), name: name.into(), namespace: None, composite: None }
}

pub fn hold(name: &str) -> Finding {
    Finding { kind: IncidentKind::HeldChange, resolves_after: None, ..finding(name) }
}

//! What a `storm` incident says.

use std::time::Duration;

use serde_json::json;
use smol_str::SmolStr;

use crate::budgets::rules::Surge;
use crate::budgets::spec::Origin;
use crate::budgets::storms::StormSignal;
use crate::budgets::talkers::{Talker, TopTalkers};
use crate::context::Context;
use crate::model::{
    Call, Cause, Client, Controller, Evidence, Finding, Fix, IncidentId, IncidentKind, ResourceId,
    Time,
};
use crate::policy::{Mode, duration};

const RESOLVES_AFTER: Duration = Duration::from_mins(2);
const BUSIEST_SHOWN: usize = 3;

/// `talkers` are the client's calls to this service.
pub(in crate::budgets) fn of_calls(
    id: IncidentId,
    cx: &Context<'_>,
    signal: &StormSignal<'_>,
    talkers: &TopTalkers,
    now: Time,
) -> Finding {
    let call = cx.call;
    let per_minute = talkers.clients.first().map_or(0.0, |client| client.calls_per_minute);
    let (operation, resource) = match signal {
        StormSignal::Steady(_) => (&call.operation, call.resource.as_ref()),
        StormSignal::Fast(..) | StormSignal::Refused(_) => {
            let dominates = |talker: &&Talker| talker.calls_per_minute > per_minute / 2.0;
            let resource = talkers.resources.first().filter(dominates);
            let operation = talkers.operations.first().map_or(&call.operation, |it| &it.operation);
            (operation, resource.and_then(|talker| talker.resource.as_ref()))
        }
    };
    let (since, per_second) = match signal {
        StormSignal::Steady(surge) | StormSignal::Fast(surge, _) => (surge.since, surge.per_second),
        StormSignal::Refused(_) => (now, per_minute / 60.0),
    };
    let (condition, excess) = excess(cx, signal);
    let (client, rate) = (&call.client.name, rate_text(per_second));
    let summary = format!("{client} makes {rate} of {} ({operation}), {excess}.", call.service);
    let busiest = [&talkers.operations, &talkers.resources].into_iter();
    let busiest = busiest.flat_map(|list| list.iter().take(BUSIEST_SHOWN)).map(busy);
    let over = Evidence { condition: condition.into(), holds: true, detail: excess };
    let whole_service = || format!("{}/{}/{}", call.provider, call.service, call.account);
    Finding {
        id,
        kind: IncidentKind::Storm,
        resource: resource.map_or_else(whole_service, |id| shown(id).into()),
        name: String::new(),
        client: client.clone(),
        controller: call.controller,
        provider: call.provider.clone(),
        service: call.service.clone(),
        operation: operation.clone(),
        since,
        action: action(cx.mode, signal),
        cause: Cause { summary, ..Cause::default() },
        evidence: [over].into_iter().chain(busiest).collect(),
        fixes: fixes(call, signal),
        owner: None,
        resolves_after: Some(RESOLVES_AFTER),
    }
}

pub(in crate::budgets) fn of_connections(
    id: IncidentId,
    client: &Client,
    host: &str,
    surge: Surge,
) -> Finding {
    let rate = rate_text(surge.per_second).replace("calls", "connections");
    let summary = format!(
        "{} opens {rate} to the token host {host}, so it probably signs in anew for each call.",
        client.name
    );
    let cache = "Have the client keep its credentials until they expire, or fix the loop that it \
                 fetches them for.";
    let inspect = "To see the operation and give it a budget, intercept the host. Its answers hold \
                   credentials, which noopgate passes on unread.";
    Finding {
        id,
        kind: IncidentKind::Storm,
        resource: host.to_owned(),
        name: host.to_owned(),
        client: client.name.clone(),
        controller: Default::default(),
        provider: SmolStr::default(),
        service: host.into(),
        operation: "CONNECT".into(),
        since: surge.since,
        action: "Flagged only: a budget counts calls, not connections.".into(),
        cause: Cause { summary, ..Cause::default() },
        evidence: vec![Evidence { condition: "token_rate".into(), holds: true, detail: rate }],
        fixes: vec![
            fix(cache, None),
            fix(inspect, Some(format!("hosts:\n  intercept: [{}]", json!(host)))),
        ],
        owner: None,
        resolves_after: Some(RESOLVES_AFTER),
    }
}

/// The name of the threshold that was crossed, and the same in words.
fn excess(cx: &Context<'_>, signal: &StormSignal<'_>) -> (&'static str, String) {
    let storms = &cx.policy.storms;
    match signal {
        StormSignal::Refused(spec) => ("budget", format!("more than {} leaves it", spec.origin)),
        StormSignal::Fast(_, None) => {
            ("rate", format!("over the {} that counts as a storm", storms.rate))
        }
        StormSignal::Fast(_, quota) => {
            ("quota_share", format!("over {} of {}", storms.quota_share, Origin::Quota(*quota)))
        }
        StormSignal::Steady(_) => {
            let after = duration::format(storms.steady.after);
            ("steady", format!("the same call without a break for over {after}"))
        }
    }
}

fn action(mode: Mode, signal: &StormSignal<'_>) -> String {
    let StormSignal::Refused(spec) = signal else {
        return "Flagged only: no budget has had to refuse these calls.".into();
    };
    let max_wait = duration::format(spec.max_wait);
    match mode {
        Mode::Enforce => format!("Calls wait up to {max_wait}, then get a throttle answer."),
        Mode::Observe | Mode::Bypass => {
            format!("Calls would wait up to {max_wait}, then get a throttle answer.")
        }
    }
}

fn busy(talker: &Talker) -> Evidence {
    let place = talker.resource.as_ref().map(|id| format!(" on {}", shown(id))).unwrap_or_default();
    let detail =
        format!("{}{place}: {}", talker.operation, rate_text(talker.calls_per_minute / 60.0));
    Evidence { condition: "top_talker".into(), holds: true, detail }
}

/// A list's scope ends in a mark for the listed type, which means nothing to people.
fn shown(id: &ResourceId) -> &str {
    id.as_str().rsplit_once("/*").map_or(id.as_str(), |(collection, _)| collection)
}

fn rate_text(per_second: f64) -> String {
    match per_second {
        10.0.. => format!("{per_second:.0} calls a second"),
        _ => format!("{:.0} calls a minute", per_second * 60.0),
    }
}

fn fixes(call: &Call, signal: &StormSignal<'_>) -> Vec<Fix> {
    let at_source = match call.controller {
        Controller::Crossplane => {
            "Lower the provider's --max-reconcile-rate or raise its --poll, and pause any resource \
             that never becomes ready (annotation crossplane.io/paused: \"true\")."
        }
        Controller::Terraform => "Lower -parallelism, or plan with -refresh=false.",
        Controller::Pulumi => "Lower --parallel.",
        _ => "Lengthen the controller's resync period, or fix the object that it keeps retrying.",
    };
    let client = shell_word(&call.client.name);
    let origin = match signal {
        StormSignal::Refused(spec) => spec.origin,
        StormSignal::Fast(_, quota) => Origin::Quota(*quota),
        StormSignal::Steady(_) => Origin::Subject,
    };
    let here = match origin {
        Origin::Throttle(_) => {
            fix("Lift the throttle.", Some(format!("noopgate throttle --client={client} --lift")))
        }
        Origin::Limit(rule) => fix(&format!("If the traffic is wanted, raise {rule}."), None),
        Origin::Subject | Origin::Quota(_) => fix(
            "Slow the client down while you look; an entry under `limits` does so for good.",
            Some(format!("noopgate throttle --client={client} --for 1h")),
        ),
    };
    let raised = matches!(origin, Origin::Quota(Some(_)))
        .then(|| fix("If the account's quota was raised, state it under `quotas.custom`.", None));
    [fix(at_source, None), here].into_iter().chain(raised).collect()
}

fn fix(advice: &str, snippet: Option<String>) -> Fix {
    Fix::new(advice, snippet)
}

/// A client chooses its own name, and the snippet is pasted into a shell.
fn shell_word(text: &str) -> String {
    match text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.:@".contains(it)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

//! What the demo does and says. Every figure in it is counted as it runs.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use http::Method;
use tokio::time::sleep;

use super::clients::{Controller, IMAGE};
use super::gke::Gke;
use crate::cli::remote::print;
use crate::cli::serve::Server;
use crate::model::IncidentKind;
use crate::report::text;

const POOL: &str = "web";
const PASSES: u64 = 30;
const BETWEEN_PASSES: Duration = Duration::from_millis(100);

pub struct Scenario<'a> {
    server: &'a Server,
    gke: &'a Gke,
    crossplane: Controller,
    sweeper: Controller,
}

impl<'a> Scenario<'a> {
    pub fn new(server: &'a Server, gke: &'a Gke) -> anyhow::Result<Self> {
        let crossplane = Controller::new("crossplane-provider-gcp", server)?;
        Ok(Self { server, gke, crossplane, sweeper: Controller::new("orphan-sweeper", server)? })
    }

    pub async fn run(&mut self) -> anyhow::Result<()> {
        self.perpetual_diff().await?;
        self.drift().await?;
        self.storm().await?;
        self.hold().await?;
        print(&format!("\n{}", text::table(&self.server.gate.services.reporter.views())))
    }

    /// Keeps the loop and the storm going, so that the dashboard has something to show.
    pub async fn repeat_forever(&mut self) -> anyhow::Result<()> {
        loop {
            sleep(Duration::from_secs(1)).await;
            self.crossplane.reconcile(POOL).await?;
            self.sweep(8).await?;
        }
    }

    async fn perpetual_diff(&mut self) -> anyhow::Result<()> {
        print(
            "\n1. A controller creates a GKE node pool, then sends the same update on every pass.\n   \
             # reached the cloud   . answered by noopgate\n\n   ",
        )?;
        self.crossplane.create(POOL, 6).await?;
        let mut sent = 0;
        for _ in 0..PASSES {
            sleep(BETWEEN_PASSES).await;
            if let Some(reply) = self.crossplane.reconcile(POOL).await? {
                sent += 1;
                print(match reply.made_up.as_deref() {
                    None => "#",
                    Some("suppressed") => ".",
                    Some(other) => bail!("an update was {other}: {}", reply.body),
                })?;
            }
        }
        let reached = self.gke.updates();
        print(&format!(
            "\n\n   Updates sent: {sent}. Updates that reached the cloud: {reached}.\n"
        ))?;

        let views = self.server.gate.services.reporter.views();
        let incident = views
            .iter()
            .find(|view| view.kind == IncidentKind::NoopLoop)
            .context("the loop raised no incident")?;
        print(&format!(
            "\n2. noopgate says why. This is `noopgate explain {}`:\n\n{}",
            incident.id,
            indented(&text::explain(incident))
        ))
    }

    async fn drift(&mut self) -> anyhow::Result<()> {
        print("\n3. Someone changes the pool's image to UBUNTU_CONTAINERD in the console.\n")?;
        self.gke.in_console(POOL, |pool| pool["config"]["imageType"] = "UBUNTU_CONTAINERD".into());
        sleep(BETWEEN_PASSES).await;
        self.crossplane.reconcile(POOL).await?;
        let repaired = self.gke.in_console(POOL, |pool| pool["config"]["imageType"] == IMAGE);
        ensure!(repaired == Some(true), "the drift was not repaired");
        print(&format!(
            "   The very next update is forwarded, and the drift is repaired: the image is {IMAGE} again.\n"
        ))
    }

    async fn storm(&self) -> anyhow::Result<()> {
        const LISTS: usize = 200;
        print(
            "\n4. Another controller lists the pools as fast as it can, against a budget of 5 a second.\n",
        )?;
        let throttled = self.sweep(LISTS).await?;
        print(&format!(
            "   Of {LISTS} calls, {throttled} got GKE's own \"slow down\" from noopgate.\n"
        ))
    }

    /// Says how many of the lists were throttled.
    async fn sweep(&self, lists: usize) -> anyhow::Result<usize> {
        let mut throttled = 0;
        for _ in 0..lists {
            throttled +=
                usize::from(self.sweeper.call(Method::GET, "", None).await?.made_up.is_some());
        }
        Ok(throttled)
    }

    async fn hold(&self) -> anyhow::Result<()> {
        print(
            "\n5. Pulumi replaces the 6-node pool with a 1-node pool, and deletes the old one.\n",
        )?;
        let pulumi = Controller::new("pulumi", self.server)?;
        pulumi.create("web-v2", 1).await?;
        pulumi.call(Method::GET, "", None).await?;
        let reply = pulumi.call(Method::DELETE, &format!("/{POOL}"), None).await?;
        let message = reply.body["error"]["message"].as_str().context("the delete was not held")?;
        print(&format!("   The delete is held, and Pulumi prints:\n\n{}", indented(message)))
    }
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("   {line}").trim_end().to_owned() + "\n").collect()
}

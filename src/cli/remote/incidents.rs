//! Incidents and reports from the server or, when none is running, from its state directory.

use std::sync::Arc;

use anyhow::Context;

use super::{NotRunning, Remote};
use crate::model::{Clock, IncidentId};
use crate::report::{Filter, Report, ReportQuery, Reporter, Status, View, Views};
use crate::store::{self, Store};

pub enum Source<'a> {
    Server(&'a Remote),
    Saved(Arc<Reporter>),
}

impl Remote {
    pub async fn source(&self) -> anyhow::Result<Source<'_>> {
        match self.get::<Views>("/api/v1/incidents?limit=0").await {
            Err(error) if self.server.is_none() && error.is::<NotRunning>() => {
                let (dir, clock) = (self.state_dir()?, Clock::system());
                if !dir.join(store::FILE_NAME).exists() {
                    return Err(error);
                }
                let store = Store::read_only(&dir, clock.clone()).context(error)?;
                eprintln!("noopgate is not running; this is what it saved in {}", dir.display());
                Ok(Source::Saved(Reporter::new(clock, store).await))
            }
            answer => answer.map(|_| Source::Server(self)),
        }
    }
}

impl Source<'_> {
    pub async fn find(&self, filter: &Filter) -> anyhow::Result<Vec<View>> {
        match self {
            Self::Server(remote) => {
                let path = format!("/api/v1/incidents?{}", filter.query());
                Ok(remote.get::<Views>(&path).await?.incidents)
            }
            Self::Saved(reporter) => {
                Ok(reporter.find(filter).iter().map(|it| reporter.brief_view(it)).collect())
            }
        }
    }

    pub async fn report(&self, query: &ReportQuery) -> anyhow::Result<Report> {
        match self {
            Self::Server(remote) => remote.get(&format!("/api/v1/report?{}", query.query())).await,
            Self::Saved(reporter) => Ok(reporter.report(query).await?),
        }
    }

    /// The open incidents that `name` stands for or, if there are none, the resolved ones.
    pub async fn about(&self, name: &str) -> anyhow::Result<Vec<View>> {
        let filter = Filter { status: Status::All, about: Some(name.into()), ..Filter::default() };
        let mut found = self.find(&filter).await?;
        if found.iter().any(View::is_open) {
            found.retain(View::is_open);
        }
        Ok(found)
    }

    /// With its timeline and latest answers.
    pub async fn whole(&self, id: &IncidentId) -> anyhow::Result<View> {
        match self {
            Self::Server(remote) => remote.get(&format!("/api/v1/incidents/{id}")).await,
            Self::Saved(reporter) => {
                reporter.incident(id).map(|it| reporter.view(&it)).context("the incident is gone")
            }
        }
    }
}

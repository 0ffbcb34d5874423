//! An intercepted host, for the life of one client's connection.

use smol_str::SmolStr;

use crate::dialect::Dialect;
use crate::model::{Client, Controller};

#[derive(Clone)]
pub struct InterceptedHost {
    pub(super) name: SmolStr,
    pub(super) dialect: &'static dyn Dialect,
    /// What the client's name says. It serves where a call's `User-Agent` names no controller.
    pub(super) controller_by_name: Controller,
}

impl InterceptedHost {
    pub(super) fn new(client: &Client, name: &str, dialect: &'static dyn Dialect) -> Self {
        let controller_by_name = Controller::from_client_name(&client.name);
        Self { name: name.into(), dialect, controller_by_name }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

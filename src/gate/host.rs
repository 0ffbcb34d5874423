//! An intercepted host, for the life of one client's connection.

use smol_str::{SmolStr, format_smolstr};

use crate::dialect::Dialect;
use crate::model::{Client, Controller};

#[derive(Clone)]
pub struct InterceptedHost {
    pub(super) name: SmolStr,
    /// The name with its port, unless that is 443. Two ports of a host may be two APIs.
    pub(super) authority: SmolStr,
    pub(super) dialect: &'static dyn Dialect,
    /// What the client's name says. It serves where a call's `User-Agent` names no controller.
    pub(super) controller_by_name: Controller,
}

impl InterceptedHost {
    pub(super) fn new(client: &Client, name: &str, dialect: &'static dyn Dialect) -> Self {
        let controller_by_name = Controller::from_client_name(&client.name);
        Self { name: name.into(), authority: name.into(), dialect, controller_by_name }
    }

    pub fn on_port(self, port: u16) -> Self {
        match port {
            443 => self,
            _ => Self { authority: format_smolstr!("{}:{port}", self.name), ..self },
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

//! Calls that each have a budget of their own.

use std::sync::Arc;

use noopgate::context::Context;
use noopgate::model::{Call, Client, Controller, Digest, Kind};

use crate::support::Rig;

pub const POLICY: &str = "limits: [{ per: [resource], rate: 1/4s }]";

pub async fn is_admitted(rig: Arc<Rig>, number: usize) -> bool {
    let call = Call {
        client: Client { name: format!("client-{}", number % 2000).into(), signed_in: false },
        credential: Digest::ABSENT,
        controller: Controller::Unknown,
        provider: "aws".into(),
        account: "111122223333".into(),
        region: "eu-west-1".into(),
        service: "sqs".into(),
        operation: "GetQueueAttributes".into(),
        kind: Kind::Read,
        resource: Some(format!("aws/sqs/111122223333/eu-west-1/queue-{number}").as_str().into()),
    };
    let (services, policy) = (&rig.gate.services, &*rig.gate.policy());
    let (mode, loops) = policy.for_call(&call);
    let cx = Context { services, call: &call, policy, mode, loops, trace: None };
    rig.gate.budgets.admit(&cx).await.is_ok()
}

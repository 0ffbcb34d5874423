//! Tags are set by ARN, and everything else by name. These variables bring the two together.

use smol_str::{SmolStr, format_smolstr};

use crate::catalog::{Operation, Service, Variables};
use crate::dialect::Request;

/// Binds `tail`, the last part of the variable that `wire.tail` names. For an ARN it also binds
/// `owner`: the id of the resource itself, if the service's `wire.owners` has its type.
pub fn bind_owner(
    variables: &mut Variables,
    service: &Service,
    operation: &Operation,
    request: &Request,
) -> Option<()> {
    let name = operation.wire.tail.as_deref()?;
    let routed = variables.iter().find(|(variable, _)| variable == name);
    let sent = || operation.keys.get(name)?.iter().find_map(|path| request.get(path)?.as_str());
    let value = SmolStr::new(routed.map(|(_, value)| value.as_str()).or_else(sent)?);
    let tail = value.rsplit(['/', ':']).next()?;
    variables.push(("tail".into(), tail.into()));
    if name == "tagged" && !service.wire.owners.is_empty() {
        let owner =
            owner(service, &value).unwrap_or_else(|| format_smolstr!("tags/{tail}/{value}"));
        variables.push(("owner".into(), owner));
    }
    Some(())
}

/// With `nodegroup: [cluster, nodegroup]`, `...:nodegroup/a/b/UUID` is `cluster/a/nodegroup/b`.
fn owner(service: &Service, arn: &str) -> Option<SmolStr> {
    let mut parts = arn.splitn(6, ':').nth(5)?.split(['/', ':']);
    let types = service.wire.owners.get(parts.next()?)?;
    let pairs = types.iter().map(|kind| Some([kind.as_str(), parts.next()?]));
    Some(pairs.collect::<Option<Vec<_>>>()?.concat().join("/").into())
}

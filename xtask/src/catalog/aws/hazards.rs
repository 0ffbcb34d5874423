//! Why a repeated write may still do something. The models' marks miss much, so names and
//! documentation count too, and a doubt counts as a hazard.

use super::model::{Api, Field, Operation};
use super::names::kebab;
use super::pattern;

pub enum Mark {
    Never(&'static str),
    /// Any other value is a moving alias.
    OnlyIf(&'static str),
}

pub fn of_field(field: &Field<'_>) -> Option<Mark> {
    let (words, item) = (kebab(field.name), field.item());
    let documentation = &field.member.documentation;
    let secret = pattern!(
        "(^|-)(passwords?|passphrase|secret|secret-(string|binary|key|value|access-key)|token|credentials?",
        "|secrets|access-key|private-key|api-key|auth-key|shared-key|stream-key|license-key|pin|user-data|psk)$"
    );
    let force = pattern!(
        "^(force|reboot|restart|rotate|regenerate|reset|refresh|publish|redeploy|renew)(-|$)",
        "|-force(-|$)"
    );
    let pointer = pattern!(
        "(^|-)(s3|image|template|script|code|manifest|truststore|trust-store|bundle|artifacts?|package|schema",
        "|metadata|definition|model-data|source|repository|jwks|discovery|readme|license)",
        "(-.*)?-(url|key|location|path|object|bucket)s?$|(^|-)(uri|file|image|image-id|ami-id)s?$|^s3$",
        "|(content|blueprint)-location$|(^|-)secret(s-manager.*)?-(arn|id)$"
    );
    let written_to = pattern!(
        "(^|-)(output|log|logs|logging|destination|report|export|kms|redirect|endpoint|landing)(-|$)"
    );
    if (item.is_free_text() || item.is("blob")) && secret.is_match(&words) {
        Some(Mark::Never("secret"))
    } else if force.is_match(&words) && (item.is("boolean") || words.contains("force")) {
        Some(Mark::Never("force"))
    } else if pointer.is_match(&words)
        && !written_to.is_match(&words)
        && (item.is_free_text() || item.is_structure())
    {
        Some(Mark::Never("pointer"))
    } else if item.is_free_text() && pattern!("(^|-)(version|revision)$").is_match(&words) {
        Some(Mark::OnlyIf(r"^v?\d+\.\d+\.\d+"))
    } else if field.is_free_text()
        && (words.contains("kms-key") || documentation.contains("alias/"))
    {
        // A key's alias can be moved to another key, unless it is one of AWS's own.
        Some(Mark::OnlyIf("^[^/]*$|:key/|alias/aws/"))
    } else if field.is_free_text()
        && documentation.contains("latest")
        && names_latest(documentation)
    {
        Some(Mark::Never("alias"))
    } else {
        None
    }
}

fn names_latest(documentation: &str) -> bool {
    pattern!(r"(?i)latest (active )?(version|revision)").is_match(documentation)
}

/// Whether the operation is sent for something other than the state that it leaves.
pub fn has_side_effect(api: &Api, operation: &Operation, state: &[Field<'_>]) -> bool {
    let by_name = pattern!(
        "Heartbeat|Lease|Visibility|Password$|Credentials?$|Secret$|SecretValue|Code$|Token$|Session$",
        "|Deployment$|Health$|Feedback|Result$|Progress|TaskProtection$|ExecutionStatus$|ProvisionedProduct$|Stack(Set|Instances)?$"
    );
    let by_documentation = pattern!(
        "new (\\w+ )?(version|revision|deployment)|creates? a (version|revision)|increment|restart|reboot",
        "|re-?deploy|re-?sync|re-?build|re-?creat|re-?generat|re-?evaluat|heartbeat|time to live|expir",
        "|retrain|invalidates|(set|put|move)s? it back to a|operation triggers|to retry the operation",
        "|starts? (an? |the )(asynchronous|workflow|job|task)|revision control|propagates",
        "|sends? (you )?(an? )?(\\w+ )?(email|message|notification|verification|invitation)"
    );
    // A job or a version that only the answer tells of is one that no read would show piling up.
    let made = pattern!(
        "(?i)(job|task|operation|execution|deployment|workflow|version)(id|identifier|arn|number)?$"
    );
    let is_known = |name: &str| {
        api.input(operation).iter().chain(state).any(|field| field.name.eq_ignore_ascii_case(name))
    };
    let is_new =
        |field: &Field<'_>| field.is_scalar() && made.is_match(field.name) && !is_known(field.name);
    let documentation = operation.documentation.to_lowercase();
    api.input(operation).iter().any(is_revision_counter)
        || api.output(operation).iter().any(is_new)
        || by_name.is_match(&operation.name)
        || by_documentation.is_match(&documentation)
        || only_makes(&documentation)
}

/// A write that must quote the current revision makes the next one.
fn is_revision_counter(field: &Field<'_>) -> bool {
    pattern!("(?i)(version|revision)(id|number)?$|^lastmodified").is_match(field.name)
        && pattern!("(?i)optimistic|concurren|current (version|revision)|last read")
            .is_match(&field.member.documentation)
        && !is_concurrency_token(field)
}

/// Whether its documentation opens as a create's or an action's does, and never speaks of a change.
fn only_makes(documentation: &str) -> bool {
    pattern!("^(<[^>]*>| )*(creates|imports|sends|starts|submits|uploads) ").is_match(documentation)
        && !pattern!("updat|modif|replac|overwrit|existing|chang").is_match(documentation)
}

pub fn is_concurrency_token(field: &Field<'_>) -> bool {
    let token =
        pattern!("(?i)^((lock|update|version|revision)token|(policy)?revisionid|etag|ifmatch)$");
    field.is("string") && token.is_match(field.name)
}

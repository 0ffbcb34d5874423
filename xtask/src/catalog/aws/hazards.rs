//! Why a repeated write may still do something. The models' marks miss much, so names and
//! documentation count too, and a doubt counts as a hazard.

use super::model::{Field, Operation};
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
        "|private-key|api-key|auth-key|shared-key|stream-key|license-key|pin|user-data|psk)$"
    );
    let force = pattern!(
        "^(force|reboot|restart|rotate|regenerate|reset|refresh|publish|redeploy|renew)(-|$)",
        "|-force(-|$)"
    );
    let pointer = pattern!(
        "(^|-)(s3|image|template|script|code|manifest|truststore|trust-store|bundle|artifacts?|package|schema",
        "|metadata|definition|model-data|source|repository|jwks|discovery)",
        "(-.*)?-(uri|url|key|location|path|object|bucket|file)s?$|^(image|s3)$|(^|-)secret(s-manager.*)?-(arn|id)$"
    );
    let written_to = pattern!("(^|-)(output|log|logs|logging|destination|report|export|kms)(-|$)");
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
pub fn has_side_effect(operation: &Operation) -> bool {
    let by_name = pattern!(
        "Heartbeat|Lease|Visibility|Password$|Credentials?$|Secret$|SecretValue|Code$|Token$|Session$",
        "|Deployment$|Health$|Feedback|Result$|Progress|Protection$"
    );
    let by_documentation = pattern!(
        "new (\\w+ )?(version|revision|deployment)|creates? a (version|revision)|increment|restart|reboot",
        "|re-?deploy|re-?sync|re-?build|re-?creat|re-?generat|re-?evaluat|heartbeat|time to live|expir",
        "|sends? (you )?(an? )?(\\w+ )?(email|message|notification|verification|invitation)"
    );
    by_name.is_match(&operation.name)
        || by_documentation.is_match(&operation.documentation.to_lowercase())
}

pub fn is_concurrency_token(field: &Field<'_>) -> bool {
    let token =
        pattern!("(?i)^((lock|update|version|revision)token|(policy)?revisionid|etag|ifmatch)$");
    field.is("string") && token.is_match(field.name)
}

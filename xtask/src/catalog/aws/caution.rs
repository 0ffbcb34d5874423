//! Stricter rules for the APIs that have no reviewed entries to correct the generator.
//!
//! Lists of known hazards always miss the next one, so here an update needs evidence that it is a
//! plain setting, and any word of work or of content kept elsewhere rules it out.

use super::cloudformation::Marks;
use super::hazards::{self, Mark};
use super::model::{Api, Field, Operation};
use super::names::kebab;
use super::pattern;

/// By botocore's names.
fn is_reviewed(api: &Api) -> bool {
    pattern!(
        "^(autoscaling|cloudwatch|ec2|ecr|eks|elbv2|iam|lambda|rds|route53|s3|secretsmanager|sns|sqs",
        "|stepfunctions|wafv2)$"
    )
    .is_match(&api.name)
}

/// Why an update that pairs with a read is still not trusted.
pub fn of_update(
    api: &Api,
    marks: &Marks,
    update: &Operation,
    state: &[Field<'_>],
) -> Option<&'static str> {
    // Of EC2's hundreds of updates, only these have been reviewed.
    let is_attribute = pattern!("Attribute$|MetadataOptions$|LaunchTemplate$");
    if is_reviewed(api) && (!api.is_ec2() || is_attribute.is_match(&update.name)) {
        None
    } else if speaks_of_work(&update.documentation)
        || speaks_of_work(&kebab(&update.name))
        || state.iter().chain(&api.output(update)).any(tracks_work)
    {
        Some("side_effect")
    } else {
        // CloudFormation converges with these calls, which is the evidence of a plain setting.
        (!marks.updates_with(&update.name)).then_some("not_declarative")
    }
}

/// The mark of a member that an update sets.
pub fn of_setting(field: &Field<'_>) -> Option<Mark> {
    match hazards::of_field(field) {
        Some(Mark::Never(hazard)) => Some(Mark::Never(hazard)),
        lenient if is_reviewed(field.api) => lenient,
        lenient => doubt(field).map(Mark::Never).or(lenient),
    }
}

fn doubt(field: &Field<'_>) -> Option<&'static str> {
    let (words, item) = (kebab(field.name), field.item());
    let documentation = &field.member.documentation;
    let location = pattern!(
        "(^|-)(url|uri|s3|bucket|location|path|file|image|ami|script|template|document-name|layer",
        "|repository|secret|artifact|package|plugin|issuer|endpoint)s?(-|$)"
    );
    let version =
        pattern!("(^|-)(version|revision|release|alias|branch|commit|runtime|latest)(e?s)?(-|$)");
    let free_form = pattern!("parameters|properties|arguments|options|settings|config");
    let is_text = item.is_free_text();
    if speaks_of_work(documentation) {
        Some("side_effect")
    } else if version.is_match(&words)
        || item.shape.choices.iter().any(|choice| choice.to_lowercase().contains("latest"))
        || (is_text && pattern!(r"(?i)\b(latest|newest|most recent)\b").is_match(documentation))
    {
        Some("alias")
    } else if ((is_text || item.is_structure()) && location.is_match(&words))
        || (is_text && pattern!(r"\b(S3|URLs?|URIs?)\b|s3://").is_match(documentation))
        || ((field.is("map") || item.shape.document) && free_form.is_match(&words))
    {
        Some("pointer")
    } else {
        None
    }
}

fn speaks_of_work(text: &str) -> bool {
    pattern!(
        r"(?i)\b(re-?)?(start(s|ed|ing)?\b|deploy|sync|validat|verif|notif(y|ies|ied)|import|trigger",
        r"|initiat|asynchron|publish|rotat|refresh|reset|boot|provision|install|upgrad|migrat|replay",
        r"|renew|resum|retr(y|ies)|approv|invit|draft|ingest|immediately|propagat|disrupt|interrupt",
        r"|downtime|new (\w+ )?(version|revision))"
    )
    .is_match(&pattern!("<[^>]*>").replace_all(text, ""))
}

/// A resource that has versions, or passes through a busy state, does work on each update.
fn tracks_work(field: &Field<'_>) -> bool {
    let busy = pattern!("(?i)updat|modif|deploy|progress|pending|provision|sync");
    let words = kebab(field.name);
    pattern!("(^|-)(version|revision)(-(id|number|arn))?$").is_match(&words)
        || (pattern!("(status|state)$").is_match(&words)
            && (field.is_free_text() || field.shape.choices.iter().any(|one| busy.is_match(one))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn api(name: &str) -> Api {
        let text = json!({"shape": "Text"});
        let members = json!({"Description": text, "RulesUrl": text, "EngineRelease": text});
        let shapes =
            json!({"Text": {"type": "string"}, "In": {"type": "structure", "members": members}});
        let operations = json!({"U": {"name": "UpdateThing", "input": {"shape": "In"}}});
        let model = json!({"metadata": {}, "operations": operations, "shapes": shapes});
        Api { name: name.into(), ..serde_json::from_value(model).unwrap() }
    }

    #[test]
    fn an_unreviewed_update_needs_a_cloudformation_handler() {
        let verdict = |api: Api| of_update(&api, &Marks::default(), &api.operations["U"], &[]);
        assert_eq!((verdict(api("new")), verdict(api("iam"))), (Some("not_declarative"), None));
    }

    #[test]
    fn locations_and_versions_are_doubted() {
        let api = api("new");
        let doubts: Vec<_> = api.input(&api.operations["U"]).iter().map(doubt).collect();
        assert_eq!(doubts, [None, Some("alias"), Some("pointer")]);
    }

    #[test]
    fn work_is_found_in_prose_but_not_in_links() {
        assert!(speaks_of_work("<p>The agent restarts.</p>"));
        assert!(!speaks_of_work(r#"<a href="deploy.html">Sets a name.</a>"#));
    }
}

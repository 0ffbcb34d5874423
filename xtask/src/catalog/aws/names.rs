//! What an operation's name says: its verb, its noun and its kind.

use super::model::{Api, Operation};
use super::pattern;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    Token,
    Create,
    Update,
    Delete,
    Action,
    /// An action that changes no resource.
    Data,
}

impl Kind {
    pub fn of(api: &Api, operation: &Operation) -> Self {
        let name = &*operation.name;
        let token = pattern!(
            "^(AssumeR|GetSessionToken|GetFederationToken|GetRoleCredentials|GetAuthorizationToken",
            "|GetCredentialsForIdentity|GetOpenIdToken|GetWebIdentityToken|CreateToken(WithIAM)?$)"
        );
        let read = pattern!(
            "^(Batch|Admin)?(Get|List|Describe|Search|Head|Lookup|Query|Scan|Select|Count|Validate",
            "|Estimate|Preview|Simulate|Discover|Is|Filter|View|Calculate|Compare|CheckIf)([A-Z]|$)",
            "|^Test(DNSAnswer|EventPattern|MetricFilter|Transformer)$"
        );
        let data = pattern!(
            "^(Send(Message|Email|RawEmail|Bulk|Templated|Task|Text|Event)|Invoke|Receive|Poll",
            "|Publish(Batch)?$|(Batch)?(Put|Update|Delete|Write)(Item|Records?)$|Transact",
            "|Put(Events|LogEvents|MetricData|TraceSegments|TelemetryRecords|RecordBatch)$",
            "|(Delete|Change)Message|(Batch)?Execute(Statement|Transaction)|(Start|StartSync|Stop)Execution$|PutPartnerEvents|WriteGetObject|(Run|Start|Stop)Task$",
            "|(Re)?Encrypt$|Decrypt$|Sign$|Verify(Mac)?$|Generate(DataKey|Mac|Random)|(Start|Stop)Query$|(Create|Delete)LogStream$",
            "|(Initiate|Complete)LayerUpload|UploadLayerPart|BatchCheckLayer|PutImage$|DeleteObjects$)"
        );
        let data_plane = pattern!("(^|-)(data|dataplane|runtime|ingest)($|-)");
        let verb = verb(operation);
        if token.is_match(name) {
            Self::Token
        } else if read.is_match(name) || operation.readonly {
            Self::Read
        } else if data.is_match(name)
            || data_plane.is_match(&api.service_name())
            || (api.name == "s3" && operation.http.request_uri.contains("{Key+}"))
        {
            Self::Data
        } else if matches!(&*verb, "create" | "allocate") || name == "RunInstances" {
            Self::Create
        } else if matches!(&*verb, "delete" | "terminate") {
            Self::Delete
        } else if matches!(&*verb, "update" | "modify" | "put" | "set" | "change" | "tag" | "untag")
        {
            Self::Update
        } else {
            Self::Action
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Token => "token",
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Action | Self::Data => "action",
        }
    }
}

/// `DBInstanceIdentifier` is `db-instance-identifier`, and `TopicARNs` is `topic-arns`.
pub fn kebab(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut words = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
        // `As` before another word is a word, not the end of a plural such as `CAs`.
        let is_word = letter == 'A' && at + 2 < letters.len();
        let plural_acronym = letters.get(at + 1) == Some(&'s') && !lower(at + 2) && !is_word;
        let starts_word = at > 0
            && letter.is_ascii_uppercase()
            && (!letters[at - 1].is_ascii_uppercase() || (lower(at + 1) && !plural_acronym));
        if starts_word && !words.ends_with('-') {
            words.push('-');
        }
        words.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '-' });
    }
    words
}

fn verb_and_noun(operation: &Operation) -> (String, String) {
    let words = kebab(&operation.name);
    let words = ["batch-", "admin-"].iter().find_map(|p| words.strip_prefix(p)).unwrap_or(&words);
    let (verb, noun) = words.split_once('-').unwrap_or((words, ""));
    (verb.into(), noun.into())
}

pub fn verb(operation: &Operation) -> String {
    verb_and_noun(operation).0
}

/// In the singular.
pub fn noun(operation: &Operation) -> String {
    singular(&verb_and_noun(operation).1)
}

pub fn singular(noun: &str) -> String {
    let ends = |ending: &&str| noun.ends_with(ending);
    if let Some(stem) = noun.strip_suffix("ies") {
        format!("{stem}y")
    } else if ["sses", "xes", "tches", "nches", "shes", "aliases", "uses"].iter().any(ends) {
        noun[..noun.len() - 2].into()
    } else if ["ss", "us", "is", "alias", "dns", "tls", "fs", "cors"].iter().any(ends) {
        noun.into()
    } else {
        noun.strip_suffix('s').unwrap_or(noun).into()
    }
}

/// The words of `noun` that follow those of `start`.
pub fn after<'n>(noun: &'n str, start: &str) -> Option<&'n str> {
    let rest = noun.strip_prefix(start)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('-') }
}

/// Whether two nouns can name one thing, as `rule` and `resolver-rule` can.
pub fn akin(one: &str, other: &str) -> bool {
    let ends = |long: &str, short| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('-'));
    one.replace('-', "") == other.replace('-', "") || ends(one, other) || ends(other, one)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_into_words_around_acronyms() {
        let names = ["DBInstanceIdentifier", "TopicARNs", "webACL", "S3Key", "EnableIAMAsRole"];
        let words =
            ["db-instance-identifier", "topic-arns", "web-acl", "s3-key", "enable-iam-as-role"];
        assert_eq!(names.map(kebab), words);
    }

    #[test]
    fn a_plural_and_its_singular_agree() {
        for (plural, one) in
            [("policies", "policy"), ("aliases", "alias"), ("addresses", "address")]
        {
            assert_eq!((singular(plural), singular(one)), (one.into(), one.into()));
        }
    }
}

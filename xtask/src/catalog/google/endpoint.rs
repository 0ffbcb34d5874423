//! One method of one version, with its path taken apart.

use super::discovery::{Document, Method, Schema};

const SCOPES: [&str; 4] = ["projects", "organizations", "folders", "billingAccounts"];

pub struct Endpoint<'d> {
    pub document: &'d Document,
    pub method: &'d Method,
    /// The path up to the account, with [`VERSION`] in place of the version.
    pub prefix: String,
    pub version: String,
    /// The rest, as an id template. Variables are named after their collections, so all
    /// methods of one resource agree.
    pub tail: Vec<String>,
    /// What follows a closing colon.
    pub custom_verb: Option<&'d str>,
}

pub const VERSION: &str = "{version}";

pub fn is_variable(segment: &str) -> bool {
    segment.starts_with('{')
}

pub fn variable_name(segment: &str) -> &str {
    segment.trim_matches(['{', '}', '+'])
}

fn is_version(segment: &str) -> bool {
    matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..] | b"alpha" | b"beta" | b"preview")
}

impl<'d> Endpoint<'d> {
    /// With `is_rooted`, the account belongs to the prefix.
    pub fn new(document: &'d Document, method: &'d Method, is_rooted: bool) -> Self {
        let path = method.flat_path.as_ref().unwrap_or(&method.path);
        let (path, custom_verb) = match path.rsplit_once(':') {
            Some((path, verb)) if !verb.contains('/') => (path, Some(verb)),
            _ => (path.as_str(), None),
        };
        let base = if path.starts_with('/') { "" } else { &document.service_path };
        let segments: Vec<_> =
            base.split('/').chain(path.split('/')).filter(|s| !s.is_empty()).collect();

        let (mut prefix, mut version, mut rest) = (Vec::new(), "", &segments[..]);
        if let Some(at) = segments.iter().position(|segment| is_version(segment)) {
            (version, rest) = (segments[at], &segments[at + 1..]);
            prefix = [&segments[..at], &[VERSION]].concat();
            if let [scope, account, below @ ..] = rest
                && is_rooted
                && SCOPES.contains(scope)
                && is_variable(account)
            {
                prefix.extend([*scope, "{project}"]);
                rest = below;
            }
        }
        let mut tail = name_variables(rest, is_rooted);
        let spans =
            |parameter: &Schema| parameter.location == "path" && parameter.pattern.ends_with(".*$");
        if method.parameters.values().any(spans)
            && let Some(last) = tail.iter_mut().rfind(|segment| is_variable(segment))
        {
            last.insert(1, '+');
        }
        let prefix = prefix.iter().flat_map(|segment| ["/", segment]).collect();
        Endpoint { document, method, prefix, version: version.into(), tail, custom_verb }
    }

    pub fn route(&self) -> String {
        let tail: String = self.tail.iter().flat_map(|segment| ["/", segment]).collect();
        let verb = self.custom_verb.map(|verb| format!(":{verb}")).unwrap_or_default();
        format!("{} {}{tail}{verb}", self.method.http_method, self.prefix)
    }

    /// Its id without the service, and without the account and location that most ids begin with.
    pub fn name(&self) -> String {
        let mut words: Vec<_> = self.method.id.split('.').skip(1).collect();
        for leading in [&SCOPES[..], &["locations"]] {
            if words.len() > 2 && leading.contains(&words[0]) {
                words.remove(0);
            }
        }
        words.join(".")
    }

    pub fn has_account(&self) -> bool {
        self.prefix.ends_with("{project}")
    }

    /// Whether both have the same version and kind of account, so that one can read what the other writes.
    pub fn is_beside(&self, other: &Endpoint<'_>) -> bool {
        std::ptr::eq(self.document, other.document) && self.prefix == other.prefix
    }

    pub fn is(&self, http_method: &str) -> bool {
        self.method.http_method == http_method
    }

    pub fn request(&self) -> Option<&'d Schema> {
        self.method.request.as_ref().map(|schema| self.document.resolve(schema))
    }

    pub fn response(&self) -> Option<&'d Schema> {
        self.method.response.as_ref().map(|schema| self.document.resolve(schema))
    }

    /// The path that a verb acts on. Compute writes the verb as one more segment.
    pub fn subject(&self) -> &[String] {
        match self.tail.split_last() {
            Some((last, subject)) if self.custom_verb.is_none() && last == self.method.verb() => {
                subject
            }
            _ => &self.tail,
        }
    }
}

fn name_variables(segments: &[&str], is_rooted: bool) -> Vec<String> {
    let mut taken = vec!["version".to_owned(), "scope".to_owned()];
    taken.extend(is_rooted.then(|| "project".to_owned()));
    let mut name = |(index, segment): (usize, &&str)| {
        if !is_variable(segment) {
            return segment.to_string();
        }
        let collection = segments[..index].last().filter(|before| !is_variable(before));
        let mut name = collection.map_or("part".to_owned(), |collection| singular(collection));
        while taken.contains(&name) {
            name += "Id";
        }
        taken.push(name.clone());
        format!("{{{name}}}")
    };
    segments.iter().enumerate().map(&mut name).collect()
}

fn singular(collection: &str) -> String {
    let endings = [("ies", "y"), ("sses", "ss"), ("ss", "ss"), ("s", "")];
    let shorten = |(many, one): (&str, &str)| Some(collection.strip_suffix(many)?.to_owned() + one);
    endings.into_iter().find_map(shorten).unwrap_or_else(|| collection.to_owned())
}

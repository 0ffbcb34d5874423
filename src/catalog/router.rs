//! Finds the operation for a method, a path and a query.

use std::sync::Arc;

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use smol_str::SmolStr;

use super::{Operation, Variables};

/// `METHOD /path[?required&key=value]`. A segment is a literal, `{name}`, `{name=a|b}` or `{+name}`
/// (one or more segments). The last one may end in `:verb`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Route {
    pub text: String,
}

impl TryFrom<String> for Route {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split_once(" /") {
            Some((method, _)) if method.bytes().all(|b| b.is_ascii_uppercase()) => {
                Ok(Self { text })
            }
            _ => Err(format!("the route `{text}` should look like `PUT /things/{{name}}`")),
        }
    }
}

#[derive(Debug, Default)]
pub struct Router {
    root: RouteNode,
    fold_case: bool,
}

#[derive(Debug, Default)]
struct RouteNode {
    literals: HashMap<SmolStr, RouteNode>,
    one: Option<Box<RouteNode>>,
    many: Option<Box<RouteNode>>,
    ends: Vec<RouteEnd>,
}

#[derive(Debug)]
struct RouteEnd {
    method: SmolStr,
    verb: SmolStr,
    query: Vec<(SmolStr, Option<SmolStr>)>,
    captures: Vec<Capture>,
    operation: Arc<Operation>,
}

#[derive(Debug)]
struct Capture {
    name: SmolStr,
    /// Empty allows any value.
    allowed: Vec<SmolStr>,
}

struct Search<'a> {
    method: &'a str,
    verb: &'a str,
    query: &'a str,
    fold_case: bool,
    captured: Vec<&'a str>,
}

/// Bounds the search, which backtracks over `{+name}`.
const MOST_SEGMENTS: usize = 64;

impl Router {
    pub fn new<'a>(operations: impl Iterator<Item = &'a Arc<Operation>>, fold_case: bool) -> Self {
        let mut router = Router { root: RouteNode::default(), fold_case };
        for operation in operations {
            operation.routes.iter().for_each(|route| router.add(route, operation));
        }
        router
    }

    fn add(&mut self, route: &Route, operation: &Arc<Operation>) {
        let (method, target) = route.text.split_once(' ').unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (path, verb) = split_verb(path).unwrap_or((path, ""));
        let mut node = &mut self.root;
        let mut captures = Vec::new();
        for segment in path.split('/').filter(|segment| !segment.is_empty()) {
            let Some(variable) = segment.strip_prefix('{').and_then(|s| s.strip_suffix('}')) else {
                let literal = if self.fold_case { &segment.to_ascii_lowercase() } else { segment };
                node = node.literals.entry(literal.into()).or_default();
                continue;
            };
            let (name, allowed) = variable.split_once('=').unwrap_or((variable, ""));
            let allowed = allowed.split_terminator('|').map(SmolStr::new).collect();
            captures.push(Capture { name: name.trim_start_matches('+').into(), allowed });
            let next = if name.starts_with('+') { &mut node.many } else { &mut node.one };
            node = next.get_or_insert_default();
        }
        let condition = |pair: &str| match pair.split_once('=') {
            Some((name, value)) => (name.into(), Some(value.into())),
            None => (pair.into(), None),
        };
        let query = query.split_terminator('&').map(condition).collect();
        let operation = Arc::clone(operation);
        node.ends.push(RouteEnd {
            method: method.into(),
            verb: verb.into(),
            query,
            captures,
            operation,
        });
        // The route that asks most of the query is tried first.
        node.ends.sort_by_key(|end| std::cmp::Reverse(end.query.len()));
    }

    /// The operation, and the path's variables, percent-decoded. A literal beats a variable.
    pub fn find(
        &self,
        method: &str,
        path: &str,
        query: &str,
    ) -> Option<(&Arc<Operation>, Variables)> {
        if path.bytes().filter(|&byte| byte == b'/').count() > MOST_SEGMENTS {
            return None;
        }
        // A colon in the last segment starts a verb, or else is part of a name such as an ARN.
        split_verb(path).into_iter().chain([(path, "")]).find_map(|(path, verb)| {
            let fold_case = self.fold_case;
            let mut search = Search { method, verb, query, fold_case, captured: Vec::new() };
            let end = search.descend(&self.root, path.strip_prefix('/')?)?;
            let decoded = |raw| percent_decode_str(raw).decode_utf8().ok().map(SmolStr::new);
            let named = end.captures.iter().zip(search.captured);
            let variables = named.map(|(capture, raw)| Some((capture.name.clone(), decoded(raw)?)));
            Some((&end.operation, variables.collect::<Option<_>>()?))
        })
    }
}

fn split_verb(path: &str) -> Option<(&str, &str)> {
    path.rsplit_once(':').filter(|(_, verb)| !verb.contains('/'))
}

impl<'a> Search<'a> {
    fn descend<'r>(&mut self, node: &'r RouteNode, path: &'a str) -> Option<&'r RouteEnd> {
        if path.is_empty() {
            return node.ends.iter().find(|end| self.accepts(end));
        }
        let (segment, rest) = path.split_once('/').unwrap_or((path, ""));
        if segment.is_empty() {
            return None;
        }
        let literal = match self.fold_case {
            true => node.literals.get(segment.to_ascii_lowercase().as_str()),
            false => node.literals.get(segment),
        };
        if let Some(end) = literal.and_then(|next| self.descend(next, rest)) {
            return Some(end);
        }
        if let Some(end) = node.one.as_ref().and_then(|next| self.capture(next, segment, rest)) {
            return Some(end);
        }
        let many = node.many.as_ref()?;
        let path = path.strip_suffix('/').unwrap_or(path);
        let splits = path.match_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..]));
        splits.chain([(path, "")]).find_map(|(taken, rest)| self.capture(many, taken, rest))
    }

    fn capture<'r>(
        &mut self,
        node: &'r RouteNode,
        taken: &'a str,
        rest: &'a str,
    ) -> Option<&'r RouteEnd> {
        self.captured.push(taken);
        let end = self.descend(node, rest);
        if end.is_none() {
            self.captured.pop();
        }
        end
    }

    fn accepts(&self, end: &RouteEnd) -> bool {
        let allowed = |(capture, value): (&Capture, &&str)| {
            capture.allowed.is_empty() || capture.allowed.iter().any(|allowed| allowed == value)
        };
        let present = |(name, wanted): &(SmolStr, Option<SmolStr>)| {
            form_urlencoded::parse(self.query.as_bytes())
                .any(|(key, value)| *name == *key && wanted.as_ref().is_none_or(|w| *w == *value))
        };
        end.method == self.method
            && end.verb == self.verb
            && end.captures.iter().zip(&self.captured).all(allowed)
            && end.query.iter().all(present)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(routes: &[&str], request: &str) -> Option<String> {
        let operation = |route: &&str| {
            let routes = vec![Route::try_from(route.to_string()).unwrap()];
            Arc::new(Operation { name: (*route).into(), routes, ..Operation::default() })
        };
        let operations: Vec<_> = routes.iter().map(operation).collect();
        let router = Router::new(operations.iter(), false);
        let (method, target) = request.split_once(' ').unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (operation, variables) = router.find(method, path, query)?;
        let values: Vec<_> =
            variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Some(format!("{} {}", operation.name, values.join(",")))
    }

    #[test]
    fn a_literal_beats_a_variable_and_a_dead_end_backtracks() {
        let routes = ["GET /a/{x}", "GET /a/all", "GET /a/{x}/b"];
        assert_eq!(found(&routes, "GET /a/all").unwrap(), "GET /a/all ");
        assert_eq!(found(&routes, "GET /a/all/b").unwrap(), "GET /a/{x}/b x=all");
        assert_eq!(found(&routes, "PUT /a/all"), None);
        assert_eq!(found(&routes, "GET /a//b"), None);
    }

    #[test]
    fn a_colon_is_a_verb_only_where_a_route_has_that_verb() {
        let routes = ["POST /a/{x}:stop", "POST /a/{x}"];
        assert_eq!(found(&routes, "POST /a/p:stop").unwrap(), "POST /a/{x}:stop x=p");
        assert_eq!(found(&routes, "POST /a/arn:aws%3Aq").unwrap(), "POST /a/{x} x=arn:aws:q");
    }

    #[test]
    fn paths_choices_and_queries_narrow_a_route() {
        let routes = ["GET /{v=v1|v2}/{+name}/keys", "GET /{bucket}?acl", "GET /{bucket}"];
        assert!(found(&routes, "GET /v2/a/b/keys").unwrap().ends_with(" v=v2,name=a/b"));
        assert_eq!(found(&routes, "GET /v3/a/b/keys"), None);
        assert_eq!(found(&routes, "GET /b/?acl=").unwrap(), "GET /{bucket}?acl bucket=b");
        assert_eq!(found(&routes, "GET /b?other").unwrap(), "GET /{bucket} bucket=b");
    }
}

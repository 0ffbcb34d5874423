//! Turns values into nodes, by the rules of their shape.

use serde::Serialize;
use serde_json::{Map, Value};
use smol_str::{SmolStr, format_smolstr};

use super::equivalence::{embedded_json, full_link, is_zero};
use super::form::{push_scalar, push_text, scalar_text};
use super::node::MAX_SHOWN_BYTES;
use super::sensitive::is_private_path;
use super::{Digest, Equivalence, FieldPath, Ignored, Key, Node, Place};

/// Turns the values of one resource into nodes, and collects its bookkeeping on the way.
pub struct Reader<'a> {
    key: &'a Key,
    /// The variables of the resource's id, which complete a short name.
    variables: &'a [(SmolStr, SmolStr)],
    path: Vec<SmolStr>,
    scratch: Vec<u8>,
    pub tokens: Vec<Digest>,
    pub bookkeeping: Vec<(FieldPath, Digest)>,
}

impl<'a> Reader<'a> {
    pub fn new(key: &'a Key, variables: &'a [(SmolStr, SmolStr)]) -> Self {
        Self {
            key,
            variables,
            path: Vec::new(),
            scratch: Vec::new(),
            tokens: Vec::new(),
            bookkeeping: Vec::new(),
        }
    }

    pub fn node(&mut self, place: Place<'_>, value: &Value) -> Node {
        let mut node = match value {
            Value::Null => return Node::ABSENT,
            Value::Array(items) => self.list(place, items),
            one if place.has(Equivalence::OneOrMany) => Node {
                spelling: self.node(place.item(), one).spelling,
                shown: self.is_safe(place, one).then(|| shown(one)).flatten(),
                respelled: Some(Equivalence::OneOrMany),
                ..self.list(place, std::slice::from_ref(one))
            },
            Value::Object(members) => self.object(place, members),
            scalar => self.scalar(place, scalar),
        };
        let zero = is_zero(value) || (place.has(Equivalence::Text) && *value == "0");
        let left_out = match place.default() {
            // Zero is a real value of a field whose default is something else.
            Some(default) => (self.node(place.item(), default).meaning == node.meaning
                || default == value)
                .then_some(Equivalence::Default),
            None => (zero && place.has(Equivalence::Zero)).then_some(Equivalence::Zero),
        };
        if left_out.is_some() {
            node.meaning = Digest::ABSENT;
            node.respelled = left_out;
        }
        node
    }

    /// The value of a field that lies at `path` in its resource.
    pub fn field(&mut self, path: &FieldPath, place: Place<'_>, value: &Value) -> Node {
        self.path.extend_from_slice(path.steps());
        let node = self.node(place, value);
        self.path.clear();
        node
    }

    /// Whether the value may be kept. Most booleans and numbers need no rule that says so.
    fn is_safe(&self, place: Place<'_>, value: &Value) -> bool {
        match value {
            Value::Object(_) | Value::Array(_) => false,
            _ if place.is_shown() => true,
            Value::Number(_) => !place.is_private() && !is_private_path(&self.path),
            Value::String(text) => text.is_empty(),
            _ => !place.is_private(),
        }
    }

    /// The items of a list under the names that a state has them by, if each has its own.
    pub fn keyed_items(
        &mut self,
        list: Place<'_>,
        items: &[Value],
    ) -> Option<Vec<(SmolStr, Node)>> {
        let nodes: Vec<Node> = items.iter().map(|item| self.node(list.item(), item)).collect();
        Some(item_keys(list.key(), items, &nodes)?.into_iter().zip(nodes).collect())
    }

    /// Notes a concurrency token. An empty one is no precondition.
    pub fn token(&mut self, value: &Value) {
        if !is_zero(value) {
            let digest = self.text(&scalar_text(value));
            self.tokens.push(digest);
        }
    }

    fn object(&mut self, place: Place<'_>, members: &Map<String, Value>) -> Node {
        let mut children = Vec::with_capacity(members.len());
        for (name, value) in members {
            let place = place.member(name);
            self.path.push(SmolStr::new(name));
            match place.ignored() {
                None if !value.is_null() => children.push((name.into(), self.node(place, value))),
                None | Some(Ignored::Output) => {}
                Some(ignored) => {
                    if ignored == Ignored::Token {
                        self.token(value);
                    }
                    let digest = self.text(&scalar_text(value));
                    self.bookkeeping.push((FieldPath(self.path.clone()), digest));
                }
            }
            self.path.pop();
        }
        children.sort_unstable_by(|a: &(SmolStr, Node), b| a.0.cmp(&b.0));
        let spelling = self.members(&children, |node| node.spelling);
        let plain = children.iter().all(|(_, node)| node.meaning == node.spelling);
        let meaning = if plain { spelling } else { self.members(&children, |node| node.meaning) };
        let shown = children.is_empty().then(|| SmolStr::new_static("{}"));
        Node { meaning, spelling, shown, respelled: None, children }
    }

    fn members(&mut self, children: &[(SmolStr, Node)], pick: fn(&Node) -> Digest) -> Digest {
        self.scratch.clear();
        self.scratch.push(b'{');
        for (name, node) in children.iter().filter(|(_, node)| pick(node) != Digest::ABSENT) {
            push_text(&mut self.scratch, name);
            self.scratch.extend(pick(node).0);
        }
        self.key.digest(&self.scratch)
    }

    fn list(&mut self, place: Place<'_>, items: &[Value]) -> Node {
        let nodes: Vec<Node> = items.iter().map(|item| self.node(place.item(), item)).collect();
        let spelling = self.items(nodes.iter().map(|node| node.spelling));
        let mut meanings: Vec<Digest> = nodes.iter().map(|node| node.meaning).collect();
        let is_set = place.has(Equivalence::Set);
        if is_set {
            meanings.sort_unstable();
        }
        let meaning = self.items(meanings.into_iter());
        let scalars = items.iter().all(|item| self.is_safe(place, item));
        let names = item_keys(place.key(), items, &nodes)
            .unwrap_or_else(|| (0..items.len()).map(|i| format_smolstr!("[{i}]")).collect());
        let mut children: Vec<_> = names.into_iter().zip(nodes).collect();
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Node {
            meaning,
            spelling,
            shown: scalars.then(|| shown(&items)).flatten(),
            respelled: is_set.then_some(Equivalence::Set),
            children,
        }
    }

    /// The digest of a list with these items, in this order.
    pub fn items(&mut self, digests: impl Iterator<Item = Digest>) -> Digest {
        self.scratch.clear();
        self.scratch.push(b'[');
        self.scratch.extend(digests.flat_map(|digest| digest.0));
        self.key.digest(&self.scratch)
    }

    fn scalar(&mut self, place: Place<'_>, value: &Value) -> Node {
        self.scratch.clear();
        push_scalar(&mut self.scratch, value);
        let spelling = self.key.digest(&self.scratch);
        let shown = self.is_safe(place, value).then(|| shown(value)).flatten();
        let mut node = Node { meaning: spelling, spelling, shown, ..Node::ABSENT };
        let mut respelled = None;
        if let Value::String(text) = value {
            if let Some((inner, document)) =
                place.embedded().and_then(|p| Some((p, embedded_json(text)?)))
            {
                let Node { meaning, children, .. } = self.node(inner, &document);
                return Node { meaning, children, respelled: Some(Equivalence::Json), ..node };
            }
        } else if place.has(Equivalence::Text) {
            node.respelled = Some(Equivalence::Text);
            respelled = Some(scalar_text(value).into_owned());
        }
        for &equivalence in place.rules().flat_map(|rule| &rule.same) {
            let Some(text) = respelled.as_deref().or(value.as_str()) else { break };
            let standard = match equivalence {
                Equivalence::SelfLink => Some(self.link(place, text)).filter(|link| link != text),
                _ => equivalence.respell(text),
            };
            if standard.is_some() {
                respelled = standard;
                node.respelled.get_or_insert(equivalence);
            }
        }
        if let Some(text) = respelled {
            node.meaning = self.text(&text);
        }
        node
    }

    fn text(&mut self, text: &str) -> Digest {
        self.scratch.clear();
        self.scratch.push(b'"');
        push_text(&mut self.scratch, text);
        self.key.digest(&self.scratch)
    }

    fn link(&self, place: Place<'_>, text: &str) -> String {
        let project = self.variables.iter().find(|(name, _)| name == "project");
        let collection = place.rules().find_map(|rule| rule.link.clone()).map(|template| {
            self.variables.iter().fold(template, |filled, (name, value)| {
                filled.replace(&format!("{{{name}}}"), value)
            })
        });
        full_link(text, project.map(|(_, value)| value.as_str()), collection)
    }
}

/// A name for each item, if every item has one of its own.
fn item_keys(key: &[FieldPath], items: &[Value], nodes: &[Node]) -> Option<Vec<SmolStr>> {
    let by_value = key.first()?.steps() == ["*"];
    let name = |(item, node): (&Value, &Node)| {
        if by_value {
            return Some(format_smolstr!("[{}]", node.meaning));
        }
        let parts: Vec<_> =
            key.iter().filter_map(|part| part.find(item)).map(scalar_text).collect();
        (!parts.is_empty()).then(|| format_smolstr!("[{}]", parts.join(" ")))
    };
    let names: Vec<SmolStr> = items.iter().zip(nodes).map(name).collect::<Option<_>>()?;
    let distinct: foldhash::HashSet<_> = names.iter().collect();
    (by_value || distinct.len() == names.len()).then_some(names)
}

fn shown(value: &impl Serialize) -> Option<SmolStr> {
    let json = serde_json::to_string(value).ok()?;
    (json.len() <= MAX_SHOWN_BYTES).then(|| json.into())
}

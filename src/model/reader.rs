//! Turns values into nodes, by the rules of their shape.

use serde::Serialize;
use serde_json::{Map, Value};
use smol_str::{SmolStr, format_smolstr};

use super::equivalence::{MOST_EMBEDDED_VALUES, embedded_json, full_link, is_empty, is_zero};
use super::form::{push_scalar, push_text, scalar_text};
use super::node::MAX_SHOWN_BYTES;
use super::sensitive::{is_address, is_private_path};
use super::{Digest, Equivalence, FieldKind, FieldPath, Ignored, Key, Node, Place};
use crate::codec::ValueBudget;

/// Turns the values of one resource into nodes, and collects its bookkeeping on the way.
pub struct Reader<'a> {
    key: &'a Key,
    /// The variables of the resource's id, which complete a short name.
    variables: &'a [(SmolStr, SmolStr)],
    path: Vec<SmolStr>,
    scratch: Vec<u8>,
    embedded_values: ValueBudget,
    /// The version markers and the outputs, each digested together with its path.
    pub tokens: Vec<Digest>,
    pub outputs: Vec<(FieldPath, Digest)>,
    pub bookkeeping: Vec<(FieldPath, Digest)>,
}

impl<'a> Reader<'a> {
    pub fn new(key: &'a Key, variables: &'a [(SmolStr, SmolStr)]) -> Self {
        Self {
            key,
            variables,
            path: Vec::new(),
            scratch: Vec::new(),
            embedded_values: ValueBudget::of(MOST_EMBEDDED_VALUES),
            tokens: Vec::new(),
            outputs: Vec::new(),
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
            None => ((zero && place.has(Equivalence::Zero))
                || (is_empty(value) && place.has(Equivalence::Empty)))
            .then_some(Equivalence::Zero),
        };
        if left_out.is_some() {
            node.meaning = Digest::ABSENT;
            node.respelled = left_out;
        }
        node
    }

    /// Whether the value may be kept. Most booleans, numbers and addresses need no rule that says so.
    fn is_safe(&self, place: Place<'_>, value: &Value) -> bool {
        match value {
            Value::Object(_) | Value::Array(_) => false,
            _ if place.is_shown() => true,
            Value::String(text) if !is_address(text) => text.is_empty(),
            Value::Bool(_) => !place.is_private(),
            _ => !place.is_private() && !is_private_path(&self.path),
        }
    }

    /// The items of a list under the names that a state has them by, if each has its own.
    pub fn keyed_items(
        &mut self,
        path: &FieldPath,
        list: Place<'_>,
        items: &[Value],
    ) -> Option<Vec<(SmolStr, Node)>> {
        self.path.extend_from_slice(path.steps());
        let (names, nodes, is_keyed) = self.named_items(list, items);
        self.path.clear();
        is_keyed.then(|| names.into_iter().zip(nodes).collect())
    }

    /// Also says whether the names are keys. Otherwise they are positions.
    fn named_items(&mut self, list: Place<'_>, items: &[Value]) -> (Vec<SmolStr>, Vec<Node>, bool) {
        let by_value = list.key().first().is_some_and(|key| key.steps() == ["*"]);
        let keys = item_keys(list.key(), items).filter(|_| !by_value);
        let is_keyed = by_value || keys.is_some();
        let positions = || (0..items.len()).map(|index| format_smolstr!("[{index}]")).collect();
        let mut names = keys.unwrap_or_else(positions);
        let read = |(name, item): (&SmolStr, &Value)| {
            self.path.push(name.clone());
            let node = self.node(list.item(), item);
            self.path.pop();
            node
        };
        let nodes: Vec<Node> = names.iter().zip(items).map(read).collect();
        if by_value {
            names = nodes.iter().map(|node| format_smolstr!("[{}]", node.meaning)).collect();
        }
        (names, nodes, is_keyed)
    }

    /// Notes a concurrency token that has no path, such as a header. An empty one is no condition.
    pub fn token(&mut self, value: &Value) {
        if !is_zero(value) {
            let digest = self.text(&scalar_text(value));
            self.tokens.push(digest);
        }
    }

    /// The node of the field at `path`, if it is a setting.
    pub fn field(&mut self, path: &FieldPath, place: Place<'_>, value: &Value) -> Option<Node> {
        self.path.extend_from_slice(path.steps());
        let node = self.setting(place, value);
        self.path.clear();
        node
    }

    /// The node of the current field if it is a setting. Any other field is noted instead.
    fn setting(&mut self, place: Place<'_>, value: &Value) -> Option<Node> {
        let kind = place.kind(self.path.last().map_or("", SmolStr::as_str), value);
        if kind == FieldKind::Setting {
            return Some(self.node(place, value));
        }
        let is_marker = kind == FieldKind::VersionMarker;
        if value.is_null() || (is_marker && is_zero(value)) {
            return None;
        }
        let digest = self.digest_with_path(place, value);
        self.tokens.push(digest);
        if !is_marker {
            self.outputs.push((FieldPath(self.path.clone()), digest));
        } else if place.describes_the_resource() {
            self.token(value);
        }
        if is_marker || place.ignored() != Some(Ignored::Output) {
            self.bookkeeping.push((FieldPath(self.path.clone()), digest));
        }
        None
    }

    fn digest_with_path(&mut self, place: Place<'_>, value: &Value) -> Digest {
        self.scratch.clear();
        self.path.iter().for_each(|step| push_text(&mut self.scratch, step));
        self.scratch.push(b'=');
        if value.is_object() || value.is_array() {
            place.within_ignored().push_canonical(value, &mut self.scratch);
            return self.key.digest(&self.scratch);
        }
        let text = scalar_text(value);
        // A resource's own name may be written short, or under its project's id or number.
        let is_own_name = matches!(&self.path[..], [it] if it == "name" || it == "selfLink");
        let text = text.rsplit('/').next().filter(|_| is_own_name).unwrap_or(&text);
        let start = self.scratch.len();
        self.scratch.extend(text.as_bytes());
        if place.has(Equivalence::Case) {
            self.scratch[start..].make_ascii_lowercase();
        }
        self.key.digest(&self.scratch)
    }

    fn object(&mut self, place: Place<'_>, members: &Map<String, Value>) -> Node {
        let mut children = Vec::with_capacity(members.len());
        for (name, value) in members.iter().filter(|(_, value)| !value.is_null()) {
            self.path.push(SmolStr::new(name));
            let node = self.setting(place.member_among(name, members), value);
            children.extend(self.path.pop().zip(node));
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
        let (names, nodes, _) = self.named_items(place, items);
        let spelling = self.items(nodes.iter().map(|node| node.spelling));
        let mut meanings: Vec<Digest> = nodes.iter().map(|node| node.meaning).collect();
        let is_set = place.has(Equivalence::Set);
        if is_set {
            meanings.sort_unstable();
        }
        let meaning = self.items(meanings.into_iter());
        let scalars = items.iter().all(|item| self.is_safe(place, item));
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
            if let Some((inner, document)) = place
                .embedded()
                .and_then(|p| Some((p, embedded_json(text, &self.embedded_values)?)))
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
fn item_keys(key: &[FieldPath], items: &[Value]) -> Option<Vec<SmolStr>> {
    key.first()?;
    let name = |item: &Value| {
        let parts: Vec<_> =
            key.iter().filter_map(|part| part.find(item)).map(scalar_text).collect();
        (!parts.is_empty()).then(|| format_smolstr!("[{}]", parts.join(" ")))
    };
    let names: Vec<SmolStr> = items.iter().map(name).collect::<Option<_>>()?;
    let distinct: foldhash::HashSet<_> = names.iter().collect();
    (distinct.len() == names.len()).then_some(names)
}

fn shown(value: &impl Serialize) -> Option<SmolStr> {
    let json = serde_json::to_string(value).ok()?;
    (json.len() <= MAX_SHOWN_BYTES).then(|| json.into())
}

//! What is known of each field of one type of resource.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};
use smol_str::SmolStr;

use super::{Equivalence, FieldPath, Hazard};

/// What the catalog says of one field. A list's rule holds for its items too.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    pub same: Vec<Equivalence>,
    /// With `set`: the order may matter after all, so it stays part of a request and of a state.
    pub keep_order: bool,
    /// The rule applies only where each of these members, beside the field, has a listed value.
    pub when: BTreeMap<String, Vec<Value>>,
    /// The value that means the same as leaving the field out.
    pub default: Option<Value>,
    /// With `self_link`: the collection that a short name is in, such as
    /// `projects/{project}/global/networks`.
    pub link: Option<String>,
    /// The members that name a list's items. `["*"]` names an item by its whole value.
    pub key: Vec<FieldPath>,
    /// The value, and all below it, is safe to keep and to show.
    pub show: bool,
    /// Not even a boolean or a number is shown, here or below.
    pub hide: bool,
    /// No write can set it, so it causes no loop. Unlike an ignored field, it is part of the state.
    pub read_only: bool,
    pub ignore: Option<Ignored>,
    /// A write that carries this field is never suppressed.
    pub never: Option<Hazard>,
    /// Any other value is a moving alias.
    pub only_if: Option<Pattern>,
    /// A merge replaces this object instead of merging into it.
    pub whole: bool,
    /// The names below are the user's, as in labels, so no `**` rule or guess applies to them.
    pub verbatim: bool,
    /// Changing it replaces a pool's nodes.
    pub rolls: bool,
    /// Setting it may change other fields of the resource.
    pub resets: bool,
    /// Setting it may change the resource's relatives too.
    pub wide: bool,
}

impl Rule {
    fn hides(&self) -> bool {
        self.hide || self.never == Some(Hazard::Secret)
    }
}

/// Why a field is no part of a state's digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ignored {
    /// No write can set it.
    Output,
    /// Output that each write renews, such as an update time.
    Bookkeeping,
    /// Bookkeeping that a write sends back as a precondition.
    Token,
}

#[derive(Clone, Debug)]
pub struct Pattern(pub regex_lite::Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        regex_lite::Regex::new(&text).map(Pattern).map_err(serde::de::Error::custom)
    }
}

/// Rules by dotted path. A path passes through lists, `*` is any member of a map, `**.name` is a
/// member of that name at any depth, and `**` alone is every field.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<FieldPath, Rule>")]
pub struct Shape {
    root: Branch,
    anywhere: HashMap<SmolStr, Rule>,
    everywhere: Option<Rule>,
}

#[derive(Clone, Debug, Default)]
struct Branch {
    rule: Rule,
    members: HashMap<SmolStr, Branch>,
}

impl From<BTreeMap<FieldPath, Rule>> for Shape {
    fn from(rules: BTreeMap<FieldPath, Rule>) -> Self {
        let mut shape = Shape::default();
        for (path, rule) in rules {
            match path.steps() {
                [all] if all == "**" => shape.everywhere = Some(rule),
                [all, name] if all == "**" => drop(shape.anywhere.insert(name.clone(), rule)),
                steps => {
                    let descend = steps.iter().cloned().fold(&mut shape.root, |branch, step| {
                        branch.members.entry(step).or_default()
                    });
                    descend.rule = rule;
                }
            }
        }
        shape
    }
}

impl Shape {
    /// The shape of a resource that the catalog does not know.
    pub fn unknown() -> &'static Shape {
        static UNKNOWN: LazyLock<Shape> = LazyLock::new(Shape::default);
        &UNKNOWN
    }

    /// AWS's policy grammar: one value stands for a list of one, and no order matters.
    fn iam_policy() -> &'static Shape {
        static POLICY: LazyLock<Shape> = LazyLock::new(|| {
            let set = json!({"same": ["set", "one_or_many"]});
            // The skeleton is shown. A condition's values are not, since one may be a secret.
            let names = json!({"same": ["set", "one_or_many"], "show": true});
            let actions = json!({"same": ["set", "one_or_many", "case"], "show": true});
            let shown = json!({"show": true});
            let accounts = json!({"same": ["set", "one_or_many", "account_root"]});
            let rules = json!({
                "Statement": set, "Statement.Sid": {"default": "", "show": true},
                "Version": {"default": "2008-10-17", "show": true},
                "Id": shown, "Statement.Effect": shown,
                "Statement.Principal": shown, "Statement.NotPrincipal": shown,
                "Statement.Action": actions, "Statement.NotAction": actions,
                "Statement.Resource": names, "Statement.NotResource": names,
                "Statement.Principal.*": set, "Statement.NotPrincipal.*": set,
                "Statement.Principal.AWS": accounts, "Statement.NotPrincipal.AWS": accounts,
                "Statement.Condition.*.*": {"same": ["set", "one_or_many", "text"]},
            });
            serde_json::from_value(rules).expect("the rules above are valid")
        });
        &POLICY
    }

    pub fn root(&self) -> Place<'_> {
        Place {
            shape: self,
            branch: Some(&self.root),
            named: None,
            depth: 0,
            in_list: false,
            verbatim: false,
            shown: self.root.rule.show,
            private: self.root.rule.hide,
            in_secret: false,
        }
    }

    pub fn at(&self, path: &FieldPath) -> Place<'_> {
        path.steps().iter().fold(self.root(), |place, step| place.step(step))
    }

    /// Whether a rule names this very path.
    pub fn describes(&self, path: &FieldPath) -> bool {
        self.at(path).branch.is_some()
    }

    /// The place of each field that holds the one at `path`, outermost first.
    pub fn along<'s>(&'s self, path: &'s FieldPath) -> impl Iterator<Item = Place<'s>> {
        path.steps()
            .iter()
            .scan(self.root(), |place, step| Some(std::mem::replace(place, place.step(step))))
    }
}

/// A position in a [`Shape`], with the rules that hold there.
#[derive(Clone, Copy)]
pub struct Place<'s> {
    shape: &'s Shape,
    branch: Option<&'s Branch>,
    named: Option<&'s Rule>,
    /// How many objects lie above. It is `u8::MAX` within a list or an output.
    depth: u8,
    in_list: bool,
    verbatim: bool,
    shown: bool,
    /// Booleans and numbers are shown here only by a rule.
    private: bool,
    /// It is inside a document that is a secret, so nothing is shown.
    in_secret: bool,
}

impl<'s> Place<'s> {
    pub fn member(self, name: &str) -> Place<'s> {
        let verbatim = self.verbatim || self.any(|rule| rule.verbatim);
        let members = self.branch.map(|branch| &branch.members).filter(|all| !all.is_empty());
        let mut place = Place {
            branch: members.and_then(|members| members.get(name).or_else(|| members.get("*"))),
            named: if verbatim { None } else { self.shape.anywhere.get(name) },
            depth: self.depth.saturating_add(1),
            in_list: false,
            verbatim,
            ..self
        };
        let (mut show, mut hide, mut user_map) = (false, self.in_secret, false);
        for rule in place.rules() {
            (show, hide, user_map) =
                (show | rule.show, hide | rule.hides(), user_map | rule.verbatim);
        }
        place.shown = (show || self.shown && !user_map) && !hide;
        place.private |= hide || user_map;
        place
    }

    /// As [`Place::member`], but without a rule whose `when` the other members do not meet.
    pub fn member_among(self, name: &str, members: &Map<String, Value>) -> Place<'s> {
        let is_met = |(name, allowed): (&String, &Vec<Value>)| {
            members.get(name).is_some_and(|value| allowed.contains(value))
        };
        let place = self.member(name);
        match place.branch.is_none_or(|branch| branch.rule.when.iter().all(is_met)) {
            true => place,
            false => Place { branch: None, ..self }.member(name),
        }
    }

    /// Whether a member here is about the resource itself, perhaps within an envelope or a
    /// `metadata` object, and not about an item of a list or a part of an output.
    pub(super) fn describes_the_resource(self) -> bool {
        self.depth <= 3
    }

    pub(super) fn is_top_level(self) -> bool {
        self.depth == 1
    }

    /// The same place, for a walk through the value of an ignored field.
    pub(super) fn within_ignored(self) -> Place<'s> {
        let is_output = self.ignored() == Some(Ignored::Output);
        Place { depth: if is_output { u8::MAX } else { self.depth }, ..self }
    }

    fn step(self, step: &str) -> Place<'s> {
        if step.starts_with('[') { self.item() } else { self.member(step) }
    }

    pub fn item(self) -> Place<'s> {
        Place { in_list: true, depth: u8::MAX, ..self }
    }

    /// The root of the JSON document that a string here holds, if the rules say that it holds one.
    pub(super) fn embedded(self) -> Option<Place<'s>> {
        let shape = if self.has(Equivalence::IamPolicy) {
            Shape::iam_policy()
        } else if self.has(Equivalence::Json) {
            Shape::unknown()
        } else {
            return None;
        };
        Some(Place {
            shown: self.shown,
            private: true,
            verbatim: true,
            in_secret: self.any(Rule::hides),
            ..shape.root()
        })
    }

    /// Most specific first.
    pub fn rules(self) -> impl Iterator<Item = &'s Rule> {
        let everywhere = self.shape.everywhere.as_ref().filter(|_| !self.verbatim);
        [self.branch.map(|branch| &branch.rule), self.named, everywhere].into_iter().flatten()
    }

    pub fn any(self, test: impl Fn(&Rule) -> bool) -> bool {
        self.rules().any(test)
    }

    pub fn has(self, equivalence: Equivalence) -> bool {
        // A list within a set is not itself a set, and an item that is zero is still an item.
        let of_the_list = matches!(
            equivalence,
            Equivalence::Set | Equivalence::OneOrMany | Equivalence::Zero | Equivalence::Empty
        );
        !(self.in_list && of_the_list) && self.any(|rule| rule.same.contains(&equivalence))
    }

    pub fn ignored(self) -> Option<Ignored> {
        self.rules().find_map(|rule| rule.ignore)
    }

    pub(super) fn default(self) -> Option<&'s Value> {
        self.rules().find_map(|rule| rule.default.as_ref()).filter(|_| !self.in_list)
    }

    pub fn key(self) -> &'s [FieldPath] {
        self.rules().map(|rule| &rule.key[..]).find(|key| !key.is_empty()).unwrap_or_default()
    }

    pub(super) fn is_shown(self) -> bool {
        self.shown
    }

    pub(super) fn is_private(self) -> bool {
        self.private || self.verbatim
    }

    pub(super) fn is_verbatim(self) -> bool {
        self.verbatim
    }
}

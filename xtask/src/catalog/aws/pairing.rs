//! Finds the read that shows what a write sets.

use serde_json::{Map, Value, json};

use super::fields::Both;
use super::hazards::{self, Mark};
use super::keys::{self, Key, Vocabulary};
use super::model::{Field, Operation, join};
use super::names::{self, akin, kebab, singular};
use super::reads::Read;
use super::{caution, pattern, tags};

/// How a write lands in the state that one read shows.
pub struct Pairing<'r, 'a> {
    pub read: &'r Read<'a>,
    /// The write's own members for the read's keys.
    pub keys: Vec<Key<'a>>,
    pub sets: Vec<Setter<'a>>,
    pub token: Option<Field<'a>>,
    /// Members that the read does not show.
    pub unshown: Vec<Field<'a>>,
}

pub struct Setter<'a> {
    pub sent_as: String,
    pub to: String,
    pub both: Both<'a>,
    /// The request may leave it out.
    pub optional: bool,
}

/// How well two operations' names agree, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// `PutImageTagMutability` and `DescribeRepositories`.
    Keys,
    /// `UpdateClusterVersion` and `DescribeCluster`.
    Aspect,
    /// `UpdateStage` and `GetStageConfiguration`.
    Entity,
    Noun,
}

pub fn find<'r, 'a>(
    words: &Vocabulary<'a>,
    reads: &'r [Read<'a>],
    write: &Operation,
) -> Option<Pairing<'r, 'a>> {
    let (noun, keys) = (names::noun(write), words.keys(write));
    let paired = reads.iter().filter_map(|read| {
        let likeness = likeness(words, &noun, read)?;
        let pairing = Pairing::new(words, write, &keys, read, likeness)?;
        Some(((pairing.is_complete(), likeness, pairing.sets.len(), !read.is_list()), pairing))
    });
    paired.max_by_key(|(rank, _)| *rank).map(|(_, pairing)| pairing)
}

fn likeness(words: &Vocabulary<'_>, noun: &str, read: &Read<'_>) -> Option<Likeness> {
    let bare = |noun: &str| {
        pattern!("-(attribute|configuration|config|setting|detail|property)$")
            .replace(noun, "")
            .into_owned()
    };
    if noun == read.noun {
        Some(Likeness::Noun)
    } else if bare(noun) == bare(&read.noun) {
        Some(Likeness::Entity)
    } else if words.entity(noun) != words.entity(&read.noun) {
        // A write to another kind of thing may share its keys and a few names with this one.
        (read.is_main() && !words.is_entity(&words.entity(noun))).then_some(Likeness::Keys)
    } else {
        names::after(noun, &read.noun).map(|_| Likeness::Aspect)
    }
}

impl<'r, 'a> Pairing<'r, 'a> {
    fn new(
        words: &Vocabulary<'a>,
        write: &Operation,
        offered: &[Key<'a>],
        read: &'r Read<'a>,
        likeness: Likeness,
    ) -> Option<Self> {
        let own = |key: &Key<'_>| {
            let same = |own: &&Key<'a>| own.variable == key.variable && own.field.is_scalar();
            let exact =
                offered.iter().filter(same).min_by_key(|own| own.field.name != key.field.name);
            exact.cloned()
        };
        let keys: Vec<_> = read.keys.iter().map(own).collect::<Option<_>>()?;
        let mut pairing = Self { read, keys, sets: Vec::new(), token: None, unshown: Vec::new() };
        let mut rest = words.api.input(write);
        rest.retain(|field| {
            !keys::is_noise(field) && pairing.keys.iter().all(|key| key.field.name != field.name)
        });
        // Another part of the path names another resource.
        if rest.iter().any(|field| field.member.location == "uri") {
            return None;
        }
        let shows_token = read.state.iter().chain(&read.beside).any(hazards::is_concurrency_token);
        pairing.token =
            rest.extract_if(.., |f| shows_token && hazards::is_concurrency_token(f)).next();

        let noun = names::noun(write);
        let names_its_own = |key: &Key<'_>| {
            key.field.required
                && key.identifies()
                && akin(&key.stem, &noun)
                && rest.iter().any(|f| f.name == key.field.name)
        };
        if likeness == Likeness::Keys && offered.iter().any(names_its_own) {
            return None;
        }
        let aspect = names::after(&noun, &read.noun).unwrap_or(&noun);
        for &sent in &rest {
            let is_alone = rest.iter().filter(|field| field.in_body()).count() == 1;
            match place(read, sent, aspect, likeness, is_alone) {
                Some((to, shown)) => {
                    let both = Both { sent, read: shown };
                    pairing.add(sent.request_name(false), to, both, !sent.required);
                }
                None if is_alone && sent.is_structure() && likeness >= Likeness::Entity => {
                    pairing.add_members(&sent.request_name(false), "", sent, &read.state);
                }
                None => pairing.unshown.push(sent),
            }
        }
        let is_sure = likeness >= Likeness::Entity
            || (pairing.is_complete() && pairing.sets.len() >= pairing.unshown.len());
        (is_sure && (!pairing.sets.is_empty() || likeness == Likeness::Noun)).then_some(pairing)
    }

    /// A structure is set member by member if the read shows more in it, or spells it otherwise.
    fn add(&mut self, sent_as: String, to: String, both: Both<'a>, optional: bool) {
        let (sent, shown) = (both.sent.members(), both.read.members());
        let differs = both.sent.api.is_ec2()
            || to.is_empty()
            || shown.iter().any(|read| sent.iter().all(|sent| sent.name != read.name));
        if both.sent.is_structure() && differs && sent_as.matches('.').count() < 3 {
            self.add_members(&sent_as, &to, both.sent, &shown);
        } else {
            self.sets.push(Setter { sent_as, to, both, optional });
        }
    }

    fn add_members(&mut self, sent_as: &str, to: &str, parent: Field<'a>, shown: &[Field<'a>]) {
        for sent in parent.members().into_iter().filter(|field| !keys::is_noise(field)) {
            match shown.iter().find(|read| matches(&sent, read)) {
                Some(&read) => self.add(
                    join(sent_as, &sent.request_name(false)),
                    join(to, &read.answer_name()),
                    Both { sent, read },
                    !(sent.required && parent.required),
                ),
                None if sent.required && parent.required => self.unshown.push(sent),
                None => {}
            }
        }
    }

    /// Whether some request could be checked in full.
    pub fn is_complete(&self) -> bool {
        let is_barred = |setter: &Setter<'_>| {
            matches!(caution::of_setting(&setter.both.sent), Some(Mark::Never(_)))
        };
        self.sets.iter().any(|setter| !is_barred(setter))
            && self.sets.iter().all(|setter| setter.optional || !is_barred(setter))
            && self.unshown.iter().all(|field| !field.required)
    }

    pub fn describe(&self) -> Value {
        let setter = |setter: &Setter<'_>| {
            let to =
                if setter.to == setter.sent_as { json!({}) } else { setter.to.as_str().into() };
            (setter.sent_as.clone(), to)
        };
        let sets: Map<_, _> = self.sets.iter().map(setter).collect();
        json!({"sets": sets, "tokens": self.token.map(|token| [token.request_name(false)])})
    }
}

/// The path and the shape that the read shows a member at.
fn place<'a>(
    read: &Read<'a>,
    sent: Field<'a>,
    aspect: &str,
    likeness: Likeness,
    is_alone: bool,
) -> Option<(String, Field<'a>)> {
    // Tags have operations of their own, which would reach them unseen.
    if tags::is_tags(&sent) && !aspect.contains("tag") || sent.name == "DryRun" {
        return None;
    }
    let named = |parent: &str, fields: &[Field<'a>]| {
        let found = fields.iter().find(|read| matches(&sent, read))?;
        Some((join(parent, &found.answer_name()), *found))
    };
    let is_aspect = |field: &&Field<'a>| {
        let name = singular(&kebab(field.name));
        (likeness == Likeness::Aspect && name == aspect)
            || names::after(&name, &read.noun) == Some("config")
    };
    let in_aspect = || {
        let part = read.state.iter().find(is_aspect)?;
        let whole = (is_alone && same_form(&sent, part)).then(|| (part.answer_name(), *part));
        named(&part.answer_name(), &part.members()).or(whole)
    };
    let is_vague = pattern!(
        "(?i)^(name|description|status|state|type|enabled|mode|value|configuration|id|arn)$"
    );
    let in_state = || {
        let is_sure = likeness >= Likeness::Entity
            || !is_vague.is_match(sent.name)
            || akin(aspect, &kebab(sent.name));
        named("", &read.state).filter(|_| is_sure)
    };
    let as_holder = || {
        let holder = read.holder?.item();
        let is_whole = sent.is_structure()
            && (sent.name == holder.name || sent.member.shape == holder.member.shape);
        is_whole.then(|| (String::new(), holder))
    };
    in_aspect().or_else(in_state).or_else(as_holder)
}

fn matches(sent: &Field<'_>, read: &Field<'_>) -> bool {
    let switch = || sent.name.strip_prefix("Enable").zip(read.name.strip_suffix("Enabled"));
    let is_named =
        sent.name.eq_ignore_ascii_case(read.name) || switch().is_some_and(|(a, b)| a == b);
    is_named && same_form(sent, read)
}

fn same_form(sent: &Field<'_>, read: &Field<'_>) -> bool {
    let kind = |field: &Field<'_>| field.shape.kind.replace("long", "integer");
    let share_a_choice = sent.shape.choices.is_empty()
        || read.shape.choices.is_empty()
        || sent.shape.choices.iter().any(|choice| read.shape.choices.contains(choice));
    kind(sent) == kind(read)
        && share_a_choice
        && sent.inner().zip(read.inner()).is_none_or(|(sent, read)| same_form(&sent, &read))
}

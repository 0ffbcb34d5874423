//! Works out which fields a write sets.

use serde_json::Value;
use smol_str::format_smolstr;

use super::Request;
use crate::catalog::{How, Operation, Resource, Sets};
use crate::model::{
    Assignment, FieldPath, Hazard, Ignored, Node, Obstacle, Place, Reach, Reader, Rule, push_text,
};

/// What one member of a write sets, built up as its values are taken from the request.
pub(super) struct Assignments<'a> {
    resource: &'a Resource,
    pub reader: Reader<'a>,
    pub sets: Vec<Assignment>,
    pub obstacles: Vec<Obstacle>,
    pub reach: Reach,
    pub rolling: Vec<FieldPath>,
    /// The bytes of the fingerprint.
    pub form: Vec<u8>,
}

/// One field under both of its names.
#[derive(Clone)]
struct FieldNames {
    field: FieldPath,
    sent_as: FieldPath,
}

impl FieldNames {
    fn child(&self, step: &str) -> FieldNames {
        FieldNames { field: self.field.child(step), sent_as: self.sent_as.child(step) }
    }
}

impl<'a> Assignments<'a> {
    pub fn new(resource: &'a Resource, reader: Reader<'a>) -> Self {
        Self {
            resource,
            reader,
            sets: Vec::new(),
            obstacles: Vec::new(),
            reach: Reach::Fields,
            rolling: Vec::new(),
            form: Vec::with_capacity(512),
        }
    }

    pub fn take_from(&mut self, request: &mut Request, operation: &Operation) {
        self.widen(Reach::Everything, operation.wide);
        self.widen(Reach::Target, operation.resets);
        // In reverse, a member is taken before the whole that holds it.
        for (path, sets) in operation.sets.iter().rev() {
            let value = request.take(path).or_else(|| take_bare_wrapper(request, path, operation));
            if let Some(value) = value.or(sets.always.then_some(Value::Null)) {
                self.apply(path, sets, &value, request.mask.as_deref());
            }
        }
        let uses_mask = operation.sets.values().any(|sets| sets.how == How::Mask);
        if request.mask.is_some() && !uses_mask {
            self.block(Hazard::UnknownField, &FieldPath::from("mask"));
        }
    }

    pub fn block(&mut self, hazard: Hazard, field: &FieldPath) {
        let field = match field.steps() {
            [] => None,
            [first, rest @ ..] => {
                Some(FieldPath(vec![first.trim_start_matches('?').into()]).join(rest))
            }
        };
        self.obstacles.push(Obstacle { hazard, field });
    }

    fn widen(&mut self, reach: Reach, applies: bool) {
        if applies {
            self.reach = self.reach.max(reach);
        }
    }

    fn apply(&mut self, path: &FieldPath, sets: &Sets, value: &Value, mask: Option<&[FieldPath]>) {
        let names =
            FieldNames { field: sets.to.as_ref().unwrap_or(path).clone(), sent_as: path.clone() };
        let place = self.resource.fields.at(&names.field);
        self.form.push(b'=');
        path.steps().iter().for_each(|step| push_text(&mut self.form, step));
        place.push_canonical(value, &mut self.form);
        self.check(&names, value);
        let understood = match (sets.how, mask) {
            (How::Replace, _) => {
                self.widen(Reach::Everything, names.field.is_root());
                self.assign(names.clone(), place, value);
                Some(())
            }
            (How::Mask, Some(mask)) => self.mask(&names, value, mask),
            (How::Merge | How::Mask, _) => self.merge(&names, value, false),
            (How::Patch, _) => self.merge(&names, value, true),
            (How::Remove, _) => self.remove(&names, value),
        };
        if understood.is_none() {
            self.block(Hazard::UnknownField, path);
        }
    }

    fn check(&mut self, names: &FieldNames, value: &Value) {
        let shape = &self.resource.fields;
        let name = names.sent_as.steps().last().map_or("", |name| name.as_str());
        let marked_above =
            shape.along(&names.field).find_map(|place| place.rules().find_map(|rule| rule.never));
        match Hazard::find(shape.at(&names.field), name, value) {
            Some((hazard, below)) => self.block(hazard, &names.sent_as.join(below.steps())),
            None => marked_above.into_iter().for_each(|hazard| self.block(hazard, &names.sent_as)),
        }
    }

    fn assign(&mut self, names: FieldNames, place: Place<'_>, value: &Value) {
        if let Some(node) = self.reader.field(&names.field, place, value) {
            self.push(names, value, node);
        }
    }

    fn push(&mut self, FieldNames { field, sent_as }: FieldNames, value: &Value, node: Node) {
        let shape = &self.resource.fields;
        let marked = |test: fn(&Rule) -> bool| {
            shape.along(&field).any(|place| place.any(test))
                || carries(shape.at(&field), value, test)
        };
        let (wide, resets) = (marked(|rule| rule.wide), marked(|rule| rule.resets));
        if marked(|rule| rule.rolls) {
            self.rolling.push(field.clone());
        }
        self.widen(Reach::Everything, wide);
        self.widen(Reach::Target, resets);
        self.sets.push(Assignment { field, sent_as, value: node });
    }

    fn merge(&mut self, names: &FieldNames, value: &Value, deep: bool) -> Option<()> {
        let place = self.resource.fields.at(&names.field);
        match value {
            Value::Object(members) => {
                for (name, member) in members {
                    let place = place.member_among(name, members);
                    let descend = deep
                        && member.as_object().is_some_and(|inner| !inner.is_empty())
                        && place.ignored().is_none()
                        && !place.any(|rule| rule.whole);
                    if descend {
                        self.merge(&names.child(name), member, deep)?;
                    } else {
                        self.assign(names.child(name), place, member);
                    }
                }
            }
            Value::Array(items) if !deep => {
                for ((name, node), item) in
                    self.reader.keyed_items(&names.field, place, items)?.into_iter().zip(items)
                {
                    self.push(names.child(&name), item, node);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn mask(&mut self, names: &FieldNames, value: &Value, mask: &[FieldPath]) -> Option<()> {
        // The cloud checks a concurrency token whether or not the mask names it.
        for (name, member) in value.as_object().into_iter().flatten() {
            let path = names.field.child(name.as_str());
            let place = self.resource.fields.at(&path);
            if place.ignored() == Some(Ignored::Token) {
                self.reader.field(&path, place, member);
            }
        }
        for path in mask {
            let steps = if path.steps() == ["*"] { &[] } else { path.steps() };
            let masked = steps.iter().try_fold(value, |value, step| match value {
                Value::Object(members) if step != "*" => {
                    Some(members.get(step.as_str()).unwrap_or(&Value::Null))
                }
                Value::Null if step != "*" => Some(value),
                _ => None,
            })?;
            let names =
                FieldNames { field: names.field.join(steps), sent_as: names.sent_as.join(steps) };
            self.widen(Reach::Everything, names.field.is_root());
            if masked.is_null() {
                self.check(&names, masked);
            }
            let place = self.resource.fields.at(&names.field);
            self.assign(names, place, masked);
        }
        Some(())
    }

    fn remove(&mut self, names: &FieldNames, value: &Value) -> Option<()> {
        let place = self.resource.fields.at(&names.field);
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let keys: Vec<_> = match self.reader.keyed_items(&names.field, place, items) {
            Some(keyed) => keyed.into_iter().map(|(name, _)| name).collect(),
            None => {
                let in_list = !place.key().is_empty();
                let name =
                    |key: &str| if in_list { format_smolstr!("[{key}]") } else { key.into() };
                items.iter().map(|item| item.as_str().map(name)).collect::<Option<_>>()?
            }
        };
        keys.iter().for_each(|name| self.push(names.child(name), &Value::Null, Node::ABSENT));
        Some(())
    }
}

/// `{"labels": {}}` clears `labels.labels`, if that is all that the wrapper can hold.
fn take_bare_wrapper(
    request: &mut Request,
    path: &FieldPath,
    operation: &Operation,
) -> Option<Value> {
    let (_, wrapper) = path.steps().split_last().filter(|(_, wrapper)| !wrapper.is_empty())?;
    let inner = wrapper.iter().try_fold(&request.body, |value, step| value.get(step.as_str()))?;
    let wrapper = inner.as_object()?.is_empty().then(|| FieldPath(wrapper.to_vec()))?;
    let alone = operation.sets.keys().filter(|other| other.overlaps(&wrapper)).count() == 1;
    alone.then(|| request.take(&wrapper))?.map(|_| Value::Null)
}

fn carries(place: Place<'_>, value: &Value, test: fn(&Rule) -> bool) -> bool {
    place.any(test)
        || match value {
            Value::Object(members) => {
                members.iter().any(|(name, v)| carries(place.member(name), v, test))
            }
            Value::Array(items) => items.iter().any(|item| carries(place.item(), item, test)),
            _ => false,
        }
}

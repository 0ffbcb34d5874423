//! Google takes `snake_case` in a request, but answers in `camelCase`, as the catalog is written.

use std::borrow::Cow;

use serde_json::Value;
use smol_str::SmolStr;

use crate::catalog::Service;
use crate::model::FieldPath;

/// The members of a service whose own names, and all names below them, stay as they are written.
#[derive(Clone, Copy, Default)]
pub(super) struct CamelCase<'a>(pub &'a [SmolStr]);

impl<'a> CamelCase<'a> {
    pub fn of(service: &'a Service) -> Self {
        CamelCase(&service.wire.maps)
    }

    fn is_map(self, name: &str) -> bool {
        self.0.iter().any(|map| map == name)
    }

    pub fn member(self, name: &str) -> Cow<'_, str> {
        if !name.contains('_') || self.is_map(name) {
            return name.into();
        }
        let mut words = name.split('_');
        let mut camel = words.next().unwrap_or_default().to_owned();
        for mut letters in words.map(str::chars) {
            camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
            camel.extend(letters);
        }
        camel.into()
    }

    pub fn path<'s>(self, steps: impl Iterator<Item = &'s str>) -> FieldPath {
        let mut in_map = false;
        let step = |step| {
            let name = if in_map { Cow::Borrowed(step) } else { self.member(step) };
            in_map |= self.is_map(&name);
            name.into()
        };
        FieldPath(steps.map(step).collect())
    }

    /// `None` if a member is there under both of its names.
    pub fn respell(self, value: &mut Value) -> Option<()> {
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.respell(item)),
            Value::Object(members) => {
                if members.keys().any(|name| name.contains('_')) {
                    let count = members.len();
                    let rename = |(name, member): (String, _)| (self.member(&name).into(), member);
                    *members = std::mem::take(members).into_iter().map(rename).collect();
                    (members.len() == count).then_some(())?;
                }
                let holds_names = |member: &Value| member.is_object() || member.is_array();
                members
                    .iter_mut()
                    .filter(|(name, member)| holds_names(member) && !self.is_map(name))
                    .try_for_each(|(_, member)| self.respell(member))
            }
            _ => Some(()),
        }
    }
}

//! Resource ids with variables, such as `clusters/{cluster}/nodePools/{pool}`.

use serde::Deserialize;
use smol_str::SmolStr;

/// The values of id variables. There are few, so a list beats a map.
pub type Variables = Vec<(SmolStr, SmolStr)>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "String")]
pub struct IdTemplate(pub Vec<IdSegment>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IdSegment {
    Literal(SmolStr),
    Variable(SmolStr),
    /// `{+name}`: a path, each prefix of which is an ancestor.
    Path(SmolStr),
}

impl IdSegment {
    pub fn variable(&self) -> Option<&SmolStr> {
        match self {
            Self::Literal(_) => None,
            Self::Variable(name) | Self::Path(name) => Some(name),
        }
    }
}

impl From<String> for IdTemplate {
    fn from(text: String) -> Self {
        let segment = |text: &str| match text.strip_prefix('{').and_then(|t| t.strip_suffix('}')) {
            Some(name) => match name.strip_prefix('+') {
                Some(name) => IdSegment::Path(name.into()),
                None => IdSegment::Variable(name.into()),
            },
            None => IdSegment::Literal(text.into()),
        };
        IdTemplate(text.split('/').filter(|text| !text.is_empty()).map(segment).collect())
    }
}

impl IdTemplate {
    pub fn variables(&self) -> impl Iterator<Item = &SmolStr> {
        self.0.iter().filter_map(IdSegment::variable)
    }
}

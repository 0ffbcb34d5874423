//! Ranks suspects by their evidence, and names a field only where one stands out.

use foldhash::HashSet;

use crate::model::{Cause, FieldPath, Origin, Relation, Suspect};

const MAX_SUSPECTS: usize = 32;

/// The evidence against a field, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// It keeps changing, and the write is what changes it.
    Contested,
    /// The error speaks of it, and it is also something that the write would change.
    RefusedChange,
    /// The error spells its name as the API does.
    Named,
    /// The error has its name in ordinary words.
    Described,
    /// The error has a part of its name, or its value.
    Hinted,
    /// The read contradicts the write.
    Unmet,
    /// The cloud rewrites it in a way that controllers often take for a change, such as its order.
    Rewritten,
    /// The cloud fills it in, inside an object that the write replaces.
    FilledIn,
    /// As `Rewritten`, but only the create carried it.
    RewrittenSinceCreate,
    /// The cloud changes its letter case.
    Recased,
    /// The cloud respells it for everyone, as it does JSON and links, so most controllers allow
    /// for that.
    Respelled,
    /// It is sent, and no read can show it.
    Unverifiable,
    /// The write sends it and little else, so the controller probably sees a difference there.
    SentAlone,
    /// It is a set that is read but not sent. The cloud may have sorted it.
    UnsentSet,
    /// It is read but not sent, beside members that are.
    UnsentMember,
    Unsent,
    /// Nothing speaks against it, but that the write or the read has it.
    Present,
    /// Bookkeeping, a header or a flag.
    Incidental,
}

impl Rank {
    /// The weakest evidence against another field that still keeps this one from being named.
    /// `None` if this evidence never names a field.
    fn weakest_rival(self, context: Circumstances) -> Option<Rank> {
        Some(match self {
            Self::Contested | Self::RefusedChange | Self::Unmet | Self::RewrittenSinceCreate => {
                self
            }
            Self::Named => Self::Described,
            Self::Described => Self::Hinted,
            Self::Rewritten => Self::FilledIn,
            Self::FilledIn | Self::Recased | Self::Respelled if context.sets_one_field => {
                Self::Unverifiable
            }
            Self::FilledIn if context.adopts_defaults => Self::UnsentMember,
            Self::FilledIn => Self::Unsent,
            Self::Recased => Self::UnsentSet,
            _ => return None,
        })
    }
}

/// What decides whether the fields that a write leaves out could explain its loop.
#[derive(Clone, Copy, Default)]
pub(super) struct Circumstances {
    /// The request is about one field alone.
    pub sets_one_field: bool,
    /// The controller copies the cloud's top-level defaults into its manifest.
    pub adopts_defaults: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub rank: Rank,
    pub path: FieldPath,
    /// The map, list or embedded document of which it is an entry.
    pub container: Option<FieldPath>,
    pub suspect: Suspect,
}

impl Candidate {
    /// One of which neither side was recorded.
    pub fn new(rank: Rank, path: FieldPath, relation: Relation) -> Self {
        let suspect = Suspect {
            field: if path.is_root() { "(the whole resource)".into() } else { path.to_string() },
            sent_as: None,
            sent: Some(Suspect::NOT_RECORDED.into()),
            read: Some(Suspect::NOT_RECORDED.into()),
            relation,
            equivalence: None,
            origin: Origin::Update,
        };
        Self { rank, path, container: None, suspect }
    }

    pub fn at_most(self, rank: Rank) -> Self {
        Self { rank: self.rank.max(rank), ..self }
    }

    pub fn move_below(&mut self, parent: &FieldPath) {
        for path in [&mut self.path].into_iter().chain(&mut self.container) {
            *path = parent.join(path.steps());
        }
        self.suspect.field = self.path.to_string();
        self.suspect.sent_as.take_if(|name| *name == self.suspect.field);
    }

    /// Whether the two are the same member of different items of a list.
    fn is_same_member(&self, other: &Candidate) -> bool {
        fn members(path: &FieldPath) -> impl Iterator<Item = &str> {
            path.steps().iter().map(|step| if step.starts_with('[') { "[]" } else { step.as_str() })
        }
        members(&self.path).eq(members(&other.path))
    }
}

/// The suspects in order, and the field if one stands out. The summary is left to the caller.
pub(super) fn conclude(mut candidates: Vec<Candidate>, context: Circumstances) -> Cause {
    candidates.sort_by_key(|candidate| candidate.rank);
    let mut seen = HashSet::default();
    candidates.retain(|candidate| seen.insert(candidate.path.clone()));
    let field = standing_out(&candidates, context).filter(|path| !path.is_root());
    Cause {
        field: field.map(FieldPath::to_string),
        suspects: candidates.into_iter().take(MAX_SUSPECTS).map(|it| it.suspect).collect(),
        ..Cause::default()
    }
}

fn standing_out(sorted: &[Candidate], context: Circumstances) -> Option<&FieldPath> {
    let (first, rest) = sorted.split_first()?;
    let weakest = first.rank.weakest_rival(context)?;
    // Neither a field that is merely sent nor one that holds the first is an alternative to it.
    let rivals = || {
        let close = rest.iter().take_while(|rival| rival.rank <= weakest);
        close.filter(|it| it.rank != Rank::SentAlone && first.path.below(&it.path).is_none())
    };
    let shares = |container: &&FieldPath| rivals().all(|it| it.path.below(container).is_some());
    match first.container.as_ref().filter(shares) {
        _ if rivals().next().is_none() => Some(&first.path),
        // Defaults that are filled in side by side are alternatives, and only one may be at fault.
        Some(container) if first.rank <= Rank::Rewritten || context.sets_one_field => {
            Some(container)
        }
        _ => rivals().all(|rival| rival.is_same_member(first)).then_some(&first.path),
    }
}

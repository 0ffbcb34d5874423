//! What a path says, whether or not the catalog knows its route.

use smol_str::SmolStr;

use crate::catalog::Variables;

/// The kinds of account that own resources.
const SCOPES: [&str; 4] = ["projects", "organizations", "folders", "billingAccounts"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct PathParts<'a> {
    /// All before the account: `/compute/v1`.
    pub prefix: &'a str,
    /// One of [`SCOPES`], or empty if the path names no account.
    pub scope: &'a str,
    pub account: &'a str,
    /// `locations`, `regions`, `zones` or empty.
    pub location_kind: &'a str,
    pub location: &'a str,
}

impl<'a> PathParts<'a> {
    pub fn of(path: &'a str) -> Self {
        let mut segments = path.split('/');
        let mut length = 0;
        segments.by_ref().inspect(|segment| length += segment.len() + 1).find(|s| is_version(s));
        let Some(scope) = segments.next().filter(|scope| SCOPES.contains(scope)) else {
            return PathParts::default();
        };
        let without_verb = |segment: &'a str| segment.rsplit_once(':').map_or(segment, |s| s.0);
        let (account, kind, location) = (segments.next(), segments.next(), segments.next());
        // An old project's id has a colon of its own: `example.com:shop`.
        let account = if kind.is_some() { account } else { account.map(without_verb) };
        let (location_kind, location) = match (kind, location) {
            (Some(kind @ ("locations" | "regions" | "zones")), Some(name)) => {
                (kind, without_verb(name))
            }
            _ => ("", ""),
        };
        let prefix = &path[..length.saturating_sub(1)];
        PathParts { prefix, scope, account: account.unwrap_or_default(), location_kind, location }
    }

    /// `us-central1` for that region and for each of its zones.
    pub fn region(&self) -> &'a str {
        match self.location.rsplit_once('-') {
            Some((region, zone)) if zone.len() <= 1 => region,
            _ => self.location,
        }
    }
}

fn is_version(segment: &str) -> bool {
    matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..] | b"alpha" | b"beta" | b"preview")
}

/// `shop` for `ci@shop.iam.gserviceaccount.com`.
pub(super) fn project_of_service_account(variables: &Variables) -> Option<SmolStr> {
    let (_, email) = variables.iter().find(|(name, _)| name == "serviceAccount")?;
    Some(email.split_once('@')?.1.strip_suffix(".iam.gserviceaccount.com")?.into())
}

/// The collection and the id that a path ends in, a closing `wait` aside.
pub(super) fn last_name(path: &str) -> Option<(&str, &str)> {
    let path = path.strip_suffix("/wait").or_else(|| path.strip_suffix(":wait")).unwrap_or(path);
    let mut segments = path.rsplit('/');
    let id = segments.next().filter(|id| !id.is_empty())?;
    Some((segments.next()?, id))
}

//! Finds the fields that an error message speaks of.

use foldhash::HashSet;

use super::compare::{leaves, suspect, without_values};
use crate::model::{FieldPath, Intent, Relation, Suspect};

const LONGEST_MESSAGE: usize = 4096;
/// Words that end too many names to tell fields apart.
const VAGUE: [&str; 8] = ["id", "name", "type", "value", "size", "count", "config", "enabled"];

/// Every field that the request sets, those that `message` names first, and how many it names.
pub(super) fn rank_by_message(intent: &Intent, message: &str) -> (Vec<Suspect>, usize) {
    let said = words(&message[..message.floor_char_boundary(LONGEST_MESSAGE)]);
    let vocabulary: HashSet<_> = said.iter().collect();
    // Earlier is likelier: a message names the wrong field, and then the bound that it broke.
    let mention = |name: &str| {
        let name = words(name);
        let distinctive = name.iter().find(|word| !VAGUE.contains(&word.as_str()));
        let whole = said.windows(name.len().max(1)).position(|window| window == name);
        let partly = distinctive.filter(|word| name.len() > 1 && vocabulary.contains(word));
        match (whole, partly) {
            (Some(at), _) => Some((distinctive.is_none(), at)),
            (None, Some(word)) if name.iter().all(|w| w == word || VAGUE.contains(&w.as_str())) => {
                Some((false, said.iter().position(|said| said == word)?))
            }
            _ => None,
        }
    };
    let rank = |path: &FieldPath| mention(path.steps().iter().rfind(|s| !s.starts_with('['))?);
    let mut ranked: Vec<_> = intent
        .mentions
        .iter()
        .map(|path| (rank(path), without_values(path, Relation::OnlySent)))
        .collect();
    for set in intent.sets.iter().filter(|set| !set.value.is_absent()) {
        for rest in leaves(&set.value) {
            let rest = rest.steps();
            ranked.push((rank(&set.sent_as.join(rest)), suspect(set, rest, Relation::OnlySent)));
        }
    }
    ranked.sort_by_key(|(rank, _)| (rank.is_none(), *rank));
    let named = ranked.iter().filter(|(rank, _)| rank.is_some()).count();
    (ranked.into_iter().map(|(_, suspect)| suspect).collect(), named)
}

/// `desiredSize`, `desired_size` and "Desired size" all give the same.
pub(super) fn words(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    let mut spaced = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let after_lower = index > 0 && letters[index - 1].is_ascii_lowercase();
        let before_lower = letters.get(index + 1).is_some_and(char::is_ascii_lowercase);
        if letter.is_ascii_uppercase() && (after_lower || before_lower) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}

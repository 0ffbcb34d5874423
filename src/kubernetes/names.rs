//! Comparing names that Kubernetes, Terraform and the clouds each spell their own way.

/// Splits `DBInstance`, `db_instance` and `db-instance` alike, into words in lower case.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()) {
        let (bytes, mut start) = (part.as_bytes(), 0);
        for index in 1..bytes.len() {
            // The `s` of `subnetIDs` is a plural, and starts no word.
            let ends_acronym = bytes.get(index + 1).is_some_and(u8::is_ascii_lowercase)
                && &bytes[index + 1..] != b"s";
            if bytes[index].is_ascii_uppercase()
                && (!bytes[index - 1].is_ascii_uppercase() || ends_acronym)
            {
                words.push(part[start..index].to_ascii_lowercase());
                start = index;
            }
        }
        words.push(part[start..].to_ascii_lowercase());
    }
    words
}

pub(super) fn singular_words(name: &str) -> Vec<String> {
    words(name).iter().map(|word| singular(word)).collect()
}

fn singular(word: &str) -> String {
    match word {
        _ if word.ends_with("ies") => format!("{}y", &word[..word.len() - 3]),
        _ if word.ends_with("sses") || word.ends_with("aliases") => word[..word.len() - 2].into(),
        _ if ["ss", "us", "alias", "aws"].iter().any(|ending| word.ends_with(ending)) => {
            word.into()
        }
        _ => word.strip_suffix('s').unwrap_or(word).into(),
    }
}

pub(super) fn letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Terraform often has the singular where the cloud has the plural.
pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    singular(&letters(one)) == singular(&letters(other))
}

/// Returns the last part of a path, a URL or an ARN.
pub(super) fn last_part(name: &str) -> &str {
    name.rsplit(['/', ':']).next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_words() {
        for name in ["DBSubnetIDs", "db_subnet_ids", "dbSubnetIds", "db-subnet-id"] {
            assert_eq!(singular_words(name), ["db", "subnet", "id"], "{name}");
        }
        assert_eq!(singular_words("policies addresses status"), ["policy", "address", "status"]);
    }
}

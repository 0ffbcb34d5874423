//! Tells safe values from others, where no model describes them.

use std::net::IpAddr;

use smol_str::SmolStr;

use super::hazard::looks_secret;

/// Whether a field of this name probably holds a secret.
pub fn is_sensitive_name(name: &str) -> bool {
    const SHORT: [&str; 8] = ["pin", "otp", "psk", "pwd", "pass", "passwd", "passcode", "cvv"];
    let lower = name.to_ascii_lowercase();
    let is_last_word = |word: &&str| {
        lower.strip_suffix(word).is_some_and(|before| {
            !before.ends_with(|c: char| c.is_ascii_alphabetic())
                || name[before.len()..].starts_with(|c: char| c.is_ascii_uppercase())
        })
    };
    looks_secret(name) || SHORT.iter().any(is_last_word)
}

/// Whether a value at this path may be a secret, or a value in a map that is the user's own.
pub(super) fn is_private_path(path: &[SmolStr]) -> bool {
    const USER_DATA: [&str; 9] = [
        "value",
        "values",
        "data",
        "env",
        "environment",
        "variables",
        "annotations",
        "metadata",
        "parameters",
    ];
    let is_user_data = |name: &str| USER_DATA.iter().any(|word| name.eq_ignore_ascii_case(word));
    path.iter().any(|name| is_user_data(name) || is_sensitive_name(name))
}

/// Whether the whole text is an ARN, an Azure resource's id, or an IP address or range.
pub(super) fn is_address(text: &str) -> bool {
    const LONGEST_IP_RANGE: usize = 49;
    if text.starts_with("arn:aws") || text.starts_with("/subscriptions/") {
        return !text.contains([' ', '\n', '?', '=']);
    }
    text.len() <= LONGEST_IP_RANGE
        && (text.parse::<IpAddr>().is_ok() || text.parse::<ipnet::IpNet>().is_ok())
}

//! The admin tokens, and the dashboard sessions that follow from them.

use anyhow::{bail, ensure};
use blake3::Hash;
use smol_str::SmolStr;

use super::sessions::Session;
use crate::model::Time;

/// Whoever showed a token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub name: SmolStr,
    pub may_change: bool,
}

/// Only hashes are kept. They compare in constant time.
#[derive(Default)]
pub struct Tokens(Vec<(Hash, Caller)>);

impl Tokens {
    /// Each line is `NAME read TOKEN`, `NAME approve TOKEN`, or a bare token, which is named
    /// `admin` and may approve. A complaint never quotes a line.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let mut tokens = Tokens::default();
        for (number, words) in (1..).zip(lines(text)) {
            let (name, may_change, token) = match words[..] {
                [] => continue,
                [token] => ("admin", true, token),
                [name, "approve", token] => (name, true, token),
                [name, "read", token] => (name, false, token),
                _ => {
                    bail!("line {number} is not `NAME read TOKEN`, `NAME approve TOKEN` or a token")
                }
            };
            ensure!(token.is_ascii(), "the token on line {number} is not ASCII");
            ensure!(tokens.caller(token).is_none(), "line {number} repeats an earlier token");
            tokens
                .0
                .push((blake3::hash(token.as_bytes()), Caller { name: name.into(), may_change }));
        }
        Ok(tokens)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first token of a file that has no name, as in the one that noopgate makes for itself.
    pub fn bare(text: &str) -> Option<&str> {
        lines(text).find(|words| words.len() == 1)?.pop()
    }

    fn find(&self, token: &str) -> Option<&(Hash, Caller)> {
        let shown = blake3::hash(token.trim().as_bytes());
        self.0.iter().find(|(hash, _)| *hash == shown)
    }

    pub(super) fn caller(&self, token: &str) -> Option<Caller> {
        self.find(token).map(|(_, caller)| caller.clone())
    }

    /// A cookie's value that stands for `token` until `ends`. It holds no token, works on any
    /// replica, and stops working when the token is withdrawn.
    pub(super) fn cookie(&self, token: &str, ends: Time) -> Option<String> {
        self.find(token).map(|(hash, _)| format!("{}.{}", ends.0, signature(hash, ends)))
    }

    pub(super) fn session(&self, cookie: &str, now: Time) -> Option<Session> {
        let (ends, shown) = cookie.split_once('.')?;
        let (ends, shown) = (Time(ends.parse().ok()?), Hash::from_hex(shown).ok()?);
        let found = self.0.iter().find(|(hash, _)| now < ends && signature(hash, ends) == shown);
        found.map(|(_, caller)| Session { caller: caller.clone(), ends, signature: shown })
    }
}

/// Each line's words, up to any comment.
fn lines(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines()
        .map(|line| line.split_whitespace().take_while(|word| !word.starts_with('#')).collect())
}

fn signature(token: &Hash, ends: Time) -> Hash {
    blake3::keyed_hash(token.as_bytes(), &ends.0.to_le_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_gives_the_same_tokens() {
        let tokens = Tokens::parse("bare\r\n# on call\r\n\r\nci\tread  r#1 # note\r\n").unwrap();
        assert_eq!(tokens.caller("bare"), Some(Caller { name: "admin".into(), may_change: true }));
        assert_eq!(tokens.caller("r#1"), Some(Caller { name: "ci".into(), may_change: false }));
        assert_eq!(tokens.caller(""), None);
    }

    #[test]
    fn a_mistake_is_located_and_not_quoted() {
        for (text, complaint) in [
            ("ci write hunter2", "line 1"),
            ("\nci hunter2", "line 2"),
            ("a read hunter2\nb approve hunter2", "line 2 repeats"),
        ] {
            let message = Tokens::parse(text).err().unwrap().to_string();
            assert!(message.contains(complaint) && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn a_session_ends_with_its_time_or_its_token() {
        let tokens = Tokens::parse("first").unwrap();
        let session = tokens.cookie("first", Time(100)).unwrap();
        assert!(tokens.session(&session, Time(99)).is_some());
        assert!(tokens.session(&session, Time(100)).is_none());
        assert!(tokens.session(&session.replacen("100", "900", 1), Time(99)).is_none());
        assert!(Tokens::parse("second").unwrap().session(&session, Time(99)).is_none());
    }
}

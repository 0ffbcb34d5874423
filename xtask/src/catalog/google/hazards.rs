//! Why an identical write of a member may still have an effect.

use super::marks::Member;

impl Member<'_> {
    pub fn hazard(&self) -> Option<&'static str> {
        let checks = [
            ("secret", self.is_secret()),
            ("write_only", self.is_write_only()),
            ("force", self.is_force()),
            ("pointer", self.is_pointer()),
            ("alias", self.is_alias()),
            ("side_effect", self.is_lease()),
            ("unknown_field", self.is_free_form()),
        ];
        checks.into_iter().find_map(|(hazard, applies)| applies.then_some(hazard))
    }

    fn is_secret(&self) -> bool {
        let is_key = self.ends_in(&["key", "keys"])
            && self.is_named(&[
                "private",
                "raw",
                "api",
                "access",
                "encrypted",
                "shared",
                "client",
                "auth",
                "service",
            ]);
        let is_named = self.is_named(&[
            "password",
            "passphrase",
            "passwd",
            "secret",
            "token",
            "credential",
            "credentials",
            "pin",
        ]);
        let is_reference =
            self.ends_in(&["id", "name", "uri", "url", "endpoint", "version", "type"]);
        self.is_text() && (is_key || (is_named && !is_reference))
    }

    fn is_write_only(&self) -> bool {
        self.says(&[
            "input only",
            "input-only",
            "write-only",
            "write only",
            "never returned",
            "not returned",
            "not be returned",
            "never be returned",
            "never populated",
            "not populated in",
            "obfuscated",
            "only used in update",
            "is not stored",
            "not persisted",
            "will be redacted",
            "is redacted",
        ])
    }

    fn is_force(&self) -> bool {
        const VERBS: [&str; 9] = [
            "force",
            "restart",
            "rotate",
            "regenerate",
            "reset",
            "redeploy",
            "recreate",
            "refresh",
            "rebuild",
        ];
        let is_flag = self.shape.kind == "boolean";
        (is_flag && VERBS.contains(&&*self.words[0])) || self.is_named(&["nonce"])
    }

    fn is_pointer(&self) -> bool {
        let names_content = self.ends_in(&["image", "images", "branch", "ref", "commitish"])
            || (self.is_named(&[
                "image", "source", "script", "archive", "file", "jar", "template", "artifact",
                "content", "schema", "spec", "package",
            ]) && self.ends_in(&["uri", "uris", "url", "urls", "path", "family", "tag"]))
            || (self.is_named(&["secret"]) && self.ends_in(&["version", "name", "id", "uri"]));
        let is_source =
            self.is_named(&["storage", "repo", "git", "gcs"]) && self.ends_in(&["source"]);
        let is_output =
            self.is_named(&["output", "destination", "bucket", "prefix", "log", "logs"]);
        let points = self.says(&[
            "gs://",
            "cloud storage uri",
            "cloud storage object",
            "container image",
            "docker image",
            "secrets/",
        ]);
        (self.is_text() && (names_content || (points && !is_output)))
            || (self.is_message() && is_source)
    }

    fn is_alias(&self) -> bool {
        self.is_text()
            && self.ends_in(&["version", "revision", "channel", "runtime"])
            && self.says(&["latest", "alias", "most recent", "newest"])
    }

    /// A time that counts from the write, so that each write moves it.
    fn is_lease(&self) -> bool {
        let is_span = self.shape.format == "google-duration";
        (self.is_named(&["lease", "heartbeat"]) && !self.is_message())
            || (is_span && self.says(&["from now", "from the time of the request", "now + "]))
    }

    /// The model does not say what it holds, so it may hold any of the above.
    fn is_free_form(&self) -> bool {
        self.shape.additional_properties.as_deref().unwrap_or(self.shape).kind == "any"
    }
}

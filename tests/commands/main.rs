//! The commands that need no server, run as a user runs them.

mod analyze;
mod catalog;
mod demo;

use std::process::Command;

struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

fn noopgate(arguments: &[&str]) -> Ran {
    let output = Command::new(env!("CARGO_BIN_EXE_noopgate")).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

impl Ran {
    fn json(&self) -> serde_json::Value {
        assert_eq!(self.code, Some(0), "{}", self.err);
        serde_json::from_str(&self.out).unwrap()
    }
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(noopgate(&["completions", shell]).out.contains("incidents"), "{shell}");
    }
}

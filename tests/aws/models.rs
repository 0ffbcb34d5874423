//! Loops made from botocore's models, with no help from the catalog.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, Request};
use noopgate::model::Client;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::requests::{rig, signed};
use crate::support::{Pair, Reply, Rig, answer, request, verdicts};

const FEWEST_SUPPRESSIBLE: usize = 900;
const PASSES: usize = 4;

#[derive(Deserialize)]
struct Update {
    service: String,
    operation: String,
    guesses: Vec<Guess>,
}

#[derive(Deserialize)]
struct Guess {
    member: String,
    read_name: String,
    read: [Message; 2],
    write: [Message; 2],
    changed: Message,
}

#[derive(Deserialize, Serialize)]
struct Message {
    /// A request's method and URL, or an answer's status.
    line: String,
    headers: HashMap<String, String>,
    body: String,
}

impl Message {
    fn fill(&self, headers: &mut HeaderMap, body: &mut Bytes) {
        headers.extend(HeaderMap::try_from(&self.headers).unwrap());
        headers.remove("content-length");
        *body = BASE64_STANDARD.decode(&self.body).unwrap().into();
    }

    fn route(&self) -> (String, Option<String>) {
        (self.line.clone(), self.headers.get("X-Amz-Target").cloned())
    }

    fn request(&self, account: &str) -> Request<Bytes> {
        let (mut head, mut body) = request(&self.line, "").into_parts();
        self.fill(&mut head.headers, &mut body);
        signed(Request::from_parts(head, body), account)
    }
}

fn pair([request, response]: &[Message; 2], account: &str) -> Pair {
    let (mut head, mut body) = answer(response.line.parse().unwrap(), "").into_parts();
    response.fill(&mut head.headers, &mut body);
    (request.request(account), http::Response::from_parts(head, body))
}

fn script() -> Command {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let lab =
        std::env::var_os("NOOPGATE_LAB").map_or_else(|| project.join("target/lab"), PathBuf::from);
    let mut python = Command::new(lab.join("venv/bin/python"));
    python.arg(project.join("tests/lab/clients/aws_model_loops.py"));
    python
}

/// The made-up answer, if the loop is suppressed and a changed value then always reaches the cloud.
async fn suppressed(rig: &Rig, guess: &Guess, account: &str) -> Option<Reply> {
    let (read, write) = (pair(&guess.read, account), pair(&guess.write, account));
    let last = rig.repeat(PASSES, &read, &write).await.pop()?;
    if last.verdict() != "suppressed" {
        return None;
    }
    // With the old answer, the cloud would be showing that it ignores the change.
    let changed = (guess.changed.request(account), answer(200, ""));
    let changed = rig.repeat(PASSES, &read, &changed).await;
    assert_eq!(changed[0].verdict(), "forwarded", "{}", guess.changed.line);
    // Otherwise the member was a key or a flag, and changing it showed nothing.
    (verdicts(&changed) == ["forwarded"; PASSES]).then_some(last)
}

#[tokio::test(start_paused = true)]
#[ignore = "needs the API models: cargo xtask lab"]
async fn many_updates_are_suppressible() {
    let mut maker = script().stdout(Stdio::piped()).spawn().unwrap();
    let mut checker = script().arg("--check").stdin(Stdio::piped()).spawn().unwrap();
    let mut to_check = checker.stdin.take().unwrap();
    let (by_default, client) = (Rig::new("").await, Client { name: "c".into(), signed_in: false });
    let (mut rig_of, mut counted) = (None, String::new());
    let (mut updates, mut intercepted, mut calls) = (0, 0, HashSet::new());
    for line in BufReader::new(maker.stdout.take().unwrap()).lines() {
        let Update { service, operation, guesses } = serde_json::from_str(&line.unwrap()).unwrap();
        // Some APIs are offered under two names, as RDS's is for Neptune.
        let call = guesses.first().map(|guess| (operation.clone(), guess.changed.route()));
        if call.is_some_and(|call| !calls.insert(call)) {
            continue;
        }
        let (_, rig) = match rig_of.take().filter(|(name, _)| *name == service) {
            Some(same) => rig_of.insert(same),
            None => rig_of.insert((service.clone(), rig("").await)),
        };
        updates += 1;
        for (number, guess) in guesses.iter().enumerate() {
            let Some(reply) = suppressed(rig, guess, &format!("key{updates}-{number}")).await
            else {
                continue;
            };
            counted += &format!("{service} {operation} {} {}\n", guess.read_name, guess.member);
            let write = guess.changed.request("key");
            intercepted += usize::from(
                by_default.gate.admit_host(&client, write.uri().host().unwrap()).is_some(),
            );
            let headers: HashMap<_, _> = reply
                .headers
                .iter()
                .map(|(name, value)| (name.as_str(), value.to_str().unwrap()))
                .collect();
            let (status, body) = (reply.status.as_u16(), BASE64_STANDARD.encode(&reply.body));
            let made_up = json!({"line": status.to_string(), "headers": headers, "body": body});
            let both = json!({"service": service, "operation": operation, "made_up": made_up, "real": guess.write[1]});
            writeln!(to_check, "{both}").unwrap();
            break;
        }
    }
    drop(to_check);
    assert!(maker.wait().unwrap().success());
    assert!(
        checker.wait().unwrap().success(),
        "to botocore, a made-up answer is unlike the real one"
    );

    fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join("suppressible-aws.txt"), &counted)
        .unwrap();
    let count = counted.lines().count();
    println!("suppressible aws operations: {count} of {updates} updates");
    println!("{intercepted} of them are on hosts that are intercepted by default");
    assert!(count >= FEWEST_SUPPRESSIBLE);
}

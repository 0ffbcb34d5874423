//! `cargo xtask bench-analyze`: `noopgate analyze` beside a `jq` pipeline, on a made-up trail.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::lab::build;

/// The pipeline only groups the records. It neither decodes nor judges them.
const JQ: &str = r#"cat "$0"/* | jq -r 'select(.readOnly | not)
    | [.userIdentity.sessionContext.sessionIssuer.arn, .eventName, (.requestParameters | tojson)] | @tsv' \
    | LC_ALL=C sort | uniq -c | sort -rn > /dev/null"#;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1000)]
    megabytes: usize,
    /// How many files the records are spread over
    #[arg(long, default_value_t = 200)]
    files: usize,
    /// Measure this binary instead of building one
    #[arg(long)]
    noopgate: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let binary = args.noopgate.clone().map_or_else(|| build(true).map(PathBuf::from), Ok)?;
    let folder = crate::project_root().join("target/trail");
    std::fs::create_dir_all(&folder)?;
    let mut records = 0;
    for file in 0..args.files {
        records = write_file(
            &folder.join(format!("{file}.jsonl")),
            records,
            args.megabytes * 1_000_000 / args.files,
        )?;
    }
    let ours = measure(Command::new(binary).arg("analyze").arg(&folder));
    let theirs = measure(Command::new("sh").args(["-c", JQ]).arg(&folder));
    std::fs::remove_dir_all(&folder)?;

    let ((took, peak), (jq_took, _)) = (ours?, theirs.context("is jq installed?")?);
    println!("{} MB, {records} records, {} files", args.megabytes, args.files);
    println!("noopgate analyze  {took:.2?}, peak {} MB", peak / 1000);
    println!(
        "jq | sort | uniq  {jq_took:.2?}, {:.1} times as long",
        jq_took.div_duration_f64(took)
    );
    Ok(())
}

/// Returns the wall time, and the peak resident size in kB.
fn measure(command: &mut Command) -> anyhow::Result<(Duration, u64)> {
    let (began, mut child, mut peak) = (Instant::now(), command.stdout(Stdio::null()).spawn()?, 0);
    loop {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak =
            line.and_then(|line| line.trim().trim_end_matches(" kB").parse().ok()).unwrap_or(peak);
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{command:?} ended with {status}");
            return Ok((began.elapsed(), peak));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Returns the number of the next record.
fn write_file(path: &Path, mut number: u64, bytes: usize) -> anyhow::Result<u64> {
    let (mut file, mut written) = (BufWriter::new(File::create(path)?), 0);
    let template = template().to_string();
    while written < bytes {
        let (service, name, request) = call(number);
        let time = format!(
            "2027-01-{:02}T{:02}:{:02}:{:02}Z",
            1 + number / 86_400 % 28,
            number / 3600 % 24,
            number / 60 % 60,
            number % 60
        );
        let line = format!(
            "{{\"eventTime\":\"{time}\",\"eventSource\":\"{service}.amazonaws.com\",\"eventName\":\"{name}\",\
             \"eventID\":\"{number:036}\",\"readOnly\":{},\"requestParameters\":{request},{}\n",
            name.starts_with("Describe"),
            &template[1..],
        );
        file.write_all(line.as_bytes())?;
        (written, number) = (written + line.len(), number + 1);
    }
    file.flush()?;
    Ok(number)
}

/// Seven calls in ten are reads. Of the writes, a third repeat exactly, a third with a new token, and a third
/// never.
fn call(number: u64) -> (&'static str, &'static str, String) {
    let resource = number / 10 % 2000;
    match number % 10 {
        0 => (
            "sqs",
            "SetQueueAttributes",
            format!(
                r#"{{"queueUrl":"https://sqs.us-east-1.amazonaws.com/111122223333/q{resource}","attributes":{{"DelaySeconds":"5"}}}}"#
            ),
        ),
        1 => (
            "eks",
            "UpdateNodegroupConfig",
            format!(
                r#"{{"name":"shop","nodegroupName":"n{resource}","clientRequestToken":"{number}","scalingConfig":{{"minSize":1,"maxSize":9}}}}"#
            ),
        ),
        2 => (
            "ec2",
            "CreateTags",
            format!(
                r#"{{"resourcesSet":{{"items":[{{"resourceId":"i-{number:017x}"}}]}},"tagSet":{{"items":[{{"key":"team","value":"a"}}]}}}}"#
            ),
        ),
        _ => (
            "ec2",
            "DescribeInstances",
            format!(
                r#"{{"instancesSet":{{"items":[{{"instanceId":"i-{resource:017x}"}}]}},"filterSet":{{}}}}"#
            ),
        ),
    }
}

fn template() -> Value {
    let account = "111122223333";
    json!({
        "eventVersion": "1.09", "awsRegion": "us-east-1", "sourceIPAddress": "192.0.2.1",
        "userIdentity": {
            "type": "AssumedRole", "principalId": "AROAEXAMPLEEXAMPLE123:1798761600000000000", "accountId": account,
            "arn": "arn:aws:sts::111122223333:assumed-role/crossplane/1798761600000000000", "accessKeyId": "ASIAEXAMPLEEXAMPLE12",
            "sessionContext": {
                "sessionIssuer": {"type": "Role", "principalId": "AROAEXAMPLEEXAMPLE123", "accountId": account,
                    "arn": "arn:aws:iam::111122223333:role/crossplane", "userName": "crossplane"},
                "attributes": {"creationDate": "2027-01-01T00:00:00Z", "mfaAuthenticated": "false"},
            },
        },
        "userAgent": "aws-sdk-go-v2/1.36.3 ua/2.1 os/linux lang/go#1.24.2 md/GOOS#linux md/GOARCH#amd64 crossplane-provider-aws/v1.23.0",
        "responseElements": null, "requestID": "5b1c0a52-7d1e-4c1b-9d0e-3f6a8b2c4d7e", "eventType": "AwsApiCall",
        "managementEvent": true, "recipientAccountId": account, "eventCategory": "Management",
        "tlsDetails": {"tlsVersion": "TLSv1.3", "cipherSuite": "TLS_AES_128_GCM_SHA256", "clientProvidedHostHeader": "ec2.us-east-1.amazonaws.com"},
    })
}

//! The catalog's AWS entries, from botocore's models and cfn-lint's schemas.
//!
//! A service is one host name, which may serve several APIs. Its resources come from its reads:
//! the members that a read requires are the resource's keys.

mod builder;
mod caution;
mod cloudformation;
mod entry;
mod fields;
mod hazards;
mod keys;
mod model;
mod names;
mod pairing;
mod reads;
mod tags;
mod targets;
mod values;
mod wire;

use std::collections::BTreeMap;

use self::cloudformation::Schemas;
use self::entry::Entry;
use self::model::Api;
use super::Job;

pub fn generate(job: &Job) -> anyhow::Result<()> {
    let schemas = Schemas::load(&job.package("cfnlint")?)?;
    let mut services = BTreeMap::<String, Vec<Api>>::new();
    for api in Api::load_all(&job.package("botocore")?)? {
        services.entry(api.service_name()).or_default().push(api);
    }
    for (name, mut apis) in services {
        // The largest API of a host is its main one.
        apis.sort_by_key(|api| std::cmp::Reverse(api.operations.len()));
        let mut entry = Entry::new(&name, &apis);
        for api in &apis {
            if entry.admit(api) {
                builder::add(&mut entry, api, &schemas.of(api));
            }
        }
        job.write_service(&name, &entry.finish())?;
    }
    Ok(())
}

/// A pattern that is compiled once.
macro_rules! pattern {
    ($($text:literal),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
            regex_lite::Regex::new(concat!($($text),+)).expect("the pattern is valid")
        });
        &*PATTERN
    }};
}
use pattern;

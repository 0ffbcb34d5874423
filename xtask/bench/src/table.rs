//! The results, as a Markdown table.

use std::time::Duration;

use clap::ValueEnum;

use crate::load::Tally;
use crate::peer::Peer;
use crate::workload::Workload;

/// A figure that a run does not have is NaN.
pub struct Sample {
    cpu_micros: f64,
    rate: f64,
    p50_millis: f64,
    p99_millis: f64,
    peak_megabytes: f64,
    suppressed_percent: f64,
}

impl Sample {
    pub fn new(mut tally: Tally, cpu: Duration, peak_bytes: u64) -> Self {
        tally.latencies.sort();
        let requests = tally.latencies.len();
        let percentile = |rank: usize| {
            tally
                .latencies
                .get(requests * rank / 100)
                .map_or(f64::NAN, |time| time.as_secs_f64() * 1e3)
        };
        Self {
            cpu_micros: cpu.as_secs_f64() * 1e6 / requests as f64,
            rate: requests as f64 / tally.elapsed.as_secs_f64(),
            p50_millis: percentile(50),
            p99_millis: percentile(99),
            peak_megabytes: peak_bytes as f64 / 1e6,
            suppressed_percent: 100.0 * tally.suppressed as f64 / tally.writes as f64,
        }
    }
}

pub fn print_head() {
    println!(
        "| workload   | proxy    | CPU µs/req |     min-max | ÷ Squid | ÷ HAProxy |  req/s | p50 ms | p99 ms | peak MB | writes suppressed % |\n\
         |------------|----------|-----------:|------------:|--------:|----------:|-------:|-------:|-------:|--------:|--------------------:|"
    );
}

pub fn print_rows(workload: Workload, rows: &[(Peer, Vec<Sample>)]) {
    let cpu_of = |wanted| {
        let row = rows.iter().find(|(peer, _)| *peer == wanted);
        row.map_or(f64::NAN, |(_, samples)| spread(samples, |sample| sample.cpu_micros)[1])
    };
    for (peer, samples) in rows {
        let median = |figure, decimals| cell(spread(samples, figure)[1], decimals);
        let [least, cpu, most] = spread(samples, |sample| sample.cpu_micros);
        let range = if cpu.is_normal() { format!("{least:.1}-{most:.1}") } else { String::new() };
        println!(
            "| {:10} | {:8} | {:>10} | {range:>11} | {:>7} | {:>9} | {:>6} | {:>6} | {:>6} | {:>7} | {:>19} |",
            workload.to_possible_value().unwrap_or_default().get_name().to_owned(),
            format!("{peer:?}").to_lowercase(),
            cell(cpu, 1),
            cell(cpu / cpu_of(Peer::Squid), 2),
            cell(cpu / cpu_of(Peer::Haproxy), 2),
            median(|sample| sample.rate, 0),
            median(|sample| sample.p50_millis, 2),
            median(|sample| sample.p99_millis, 2),
            median(|sample| sample.peak_megabytes, 0),
            median(|sample| sample.suppressed_percent, 0),
        );
    }
}

/// The least, the median and the most.
fn spread(samples: &[Sample], figure: fn(&Sample) -> f64) -> [f64; 3] {
    let mut figures: Vec<_> = samples.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    [0, figures.len() / 2, figures.len() - 1].map(|place| figures[place])
}

fn cell(figure: f64, decimals: usize) -> String {
    if figure.is_normal() { format!("{figure:.decimals$}") } else { String::new() }
}

use std::fs;

use clap::error::ErrorKind::{DisplayHelpOnMissingArgumentOrSubcommand, MissingRequiredArgument};

use crate::page::{Block, Page, captures};
use crate::{Workspace, assert_no_faults, project};

/// The arguments that a shell line gives to `program`. That program may come first, after a pipe,
/// or after the `--` of a command such as `kubectl exec`.
fn arguments_of(program: &str, line: &str) -> Option<Vec<String>> {
    let start = format!(r"(?s)(?:^(?:\w+=\S+ +)*|\| |-- ){program}\s(.*)");
    let rest = captures(&start, line.trim()).pop()?;
    let words = captures(r#"((?:'[^']*'|"[^"]*"|\S)+)"#, rest).into_iter();
    let arguments = words.take_while(|word| !["#", "|", ">", "&&"].contains(word));
    Some(arguments.map(|word| word.replace(['\'', '"'], "")).collect())
}

/// Each line of a block with `true`, and each code span with `false`, since it may be only a part.
fn lines_of(page: &Page) -> impl Iterator<Item = (String, bool)> {
    let whole = page.blocks.iter().flat_map(Block::command_lines).map(|line| (line, true));
    whole.chain(page.code_spans().map(|span| (span.to_owned(), false)))
}

#[test]
fn every_command_line_parses() {
    let (mut checked, mut faults) = (0, Vec::new());
    for page in Page::all() {
        for (line, is_whole) in lines_of(&page) {
            let found = arguments_of("noopgate", &line).or(arguments_of("cargo run --", &line));
            let Some(arguments) = found else { continue };
            checked += 1;
            let parser = noopgate::cli::parser().no_binary_name(true);
            let Err(error) = parser.try_get_matches_from(arguments) else { continue };
            let is_cut_short = [MissingRequiredArgument, DisplayHelpOnMissingArgumentOrSubcommand];
            if is_whole || !is_cut_short.contains(&error.kind()) {
                faults.push(format!("{}: {line}\n{error}", page.name()));
            }
        }
    }
    assert_no_faults(checked, &faults);
}

/// The exit code of a command that needs no server and no cluster.
fn expected_exit_code(arguments: &[String]) -> Option<i32> {
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    match arguments[0].as_str() {
        "analyze" | "ca" | "check" | "completions" | "policy" | "run" => Some(0),
        "catalog" if !has("--seen") => Some(0),
        // The saved object loops.
        "scan" if has("-f") => Some(1),
        _ => None,
    }
}

/// The commands of a page run in turn, in one folder, with the page's latest policy.
#[test]
fn every_command_that_needs_no_server_runs() {
    let (mut checked, mut faults) = (0, Vec::new());
    for page in Page::all() {
        let workspace = Workspace::new();
        for block in &page.blocks {
            if block.is_policy() {
                workspace.save_policy(&block.text);
            }
            for line in block.command_lines() {
                let Some(mut arguments) = arguments_of("noopgate", &line) else { continue };
                let Some(code) = expected_exit_code(&arguments) else { continue };
                // The program that `run` starts is the reader's own.
                if let Some(dashes) = arguments.iter().position(|argument| argument == "--") {
                    arguments.splice(dashes + 1.., ["true".into()]);
                }
                checked += 1;
                let output = workspace.noopgate(&arguments);
                if output.status.code() != Some(code) {
                    let errors = String::from_utf8_lossy(&output.stderr);
                    faults.push(format!("{}: {line}\n{}: {errors}", page.name(), output.status));
                }
            }
        }
    }
    assert_no_faults(checked, &faults);
}

/// Whether a source file of `xtask` has the variant that clap gives this name.
fn has_variant(file: &str, name: &str) -> bool {
    let source = fs::read_to_string(project().join(file)).unwrap();
    let variants = captures(r"(?m)^    ([A-Z]\w+)[(,]", &source);
    variants.iter().any(|variant| variant.eq_ignore_ascii_case(&name.replace('-', "")))
}

fn task_exists(arguments: &[String]) -> bool {
    let exists = |path: String| project().join(path).exists();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["bench", name, ..] if !name.starts_with('-') => {
            exists(format!("benches/{name}.rs"))
                || exists(format!("xtask/bench/scenarios/{name}.py"))
                || has_variant("xtask/bench/src/workload.rs", name)
        }
        [task, ref rest @ ..] => {
            let mut files = rest.iter().filter(|argument| argument.ends_with(".py"));
            has_variant("xtask/src/main.rs", task)
                && files.all(|file| exists(format!("tests/lab/{file}")))
        }
        [] => false,
    }
}

#[test]
fn every_task_and_test_suite_exists() {
    let (mut checked, mut faults) = (0, Vec::new());
    for page in Page::all() {
        for (line, _) in lines_of(&page) {
            let task = arguments_of("cargo xtask", &line).map(|arguments| task_exists(&arguments));
            let suites = captures(r"cargo test .*--test (\w+)", &line).into_iter();
            for exists in suites.map(|it| project().join("tests").join(it).exists()).chain(task) {
                checked += 1;
                if !exists {
                    faults.push(format!("{}: {line}", page.name()));
                }
            }
        }
    }
    assert_no_faults(checked, &faults);
}

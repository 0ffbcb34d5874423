//! The little of Markdown that the checks need.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::{files_under, project};

pub struct Page {
    pub path: PathBuf,
    /// Everything outside the fenced blocks.
    pub prose: String,
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub language: String,
    pub text: String,
}

impl Page {
    /// The README, and every page under `docs/`.
    pub fn all() -> Vec<Self> {
        let docs = files_under(&project().join("docs"));
        let pages = docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
        pages.chain([project().join("README.md")]).map(|path| Self::read(&path)).collect()
    }

    pub fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let mut page = Self { path: path.to_owned(), prose: String::new(), blocks: Vec::new() };
        for (position, part) in text.split("```").enumerate() {
            if position % 2 == 0 {
                page.prose += part;
            } else {
                let (language, text) = part.split_once('\n').unwrap();
                page.blocks.push(Block { language: language.into(), text: text.into() });
            }
        }
        page
    }

    pub fn name(&self) -> std::path::Display<'_> {
        self.path.strip_prefix(project()).unwrap().display()
    }

    pub fn code_spans(&self) -> impl Iterator<Item = &str> {
        self.prose.split('`').skip(1).step_by(2)
    }

    /// The anchors that GitHub gives the headings.
    pub fn anchors(&self) -> Vec<String> {
        let is_kept = |letter: &char| letter.is_alphanumeric() || "-_ ".contains(*letter);
        let anchor = |heading: &str| String::from_iter(heading.chars().filter(is_kept));
        let headings = captures(r"(?m)^#+ (.+)$", &self.prose);
        headings.into_iter().map(|it| anchor(it).to_lowercase().replace(' ', "-")).collect()
    }
}

impl Block {
    /// Any other YAML begins with a comment that names its file, such as `# values.yaml`.
    pub fn is_policy(&self) -> bool {
        self.language == "yaml" && captures(r"^# (\S+)\.yaml\n", &self.text).is_empty()
    }

    /// The lines of a shell script, or the lines after the prompts of a session.
    pub fn command_lines(&self) -> Vec<String> {
        let text = self.text.replace("\\\n", " ");
        match self.language.as_str() {
            "sh" => text.lines().map(String::from).collect(),
            "console" => captures(r"(?m)^\$ (.+)$", &text).into_iter().map(String::from).collect(),
            _ => Vec::new(),
        }
    }
}

/// The first group of each match.
pub fn captures<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

//! Compiler errors, which Go prints long before it says that their package failed.

use std::collections::VecDeque;

use crate::parse::runners::captured::tidy;
use crate::text::{split_word, trim};

const KEPT_PACKAGES: usize = 1_000;
/// The compiler itself stops after ten errors.
const KEPT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct BuildErrors {
    /// The latest last.
    packages: VecDeque<(String, String)>,
    is_open: bool,
}

impl BuildErrors {
    /// Takes a line of the console, and says whether it is surely the compiler's.
    pub(super) fn observe(&mut self, line: &str) -> bool {
        let text = trim(line);
        if let Some((package, rest)) = heading(text) {
            self.open(package);
            self.add(rest);
            return package.find('/').is_some_and(|at| at > 1);
        }
        if !self.is_open || text.is_empty() {
            return false;
        }
        let names_place = split_word(text).0.contains(".go:");
        let is_first = self.packages.back().is_some_and(|(_, errors)| errors.is_empty());
        self.is_open = names_place || is_first || line.starts_with([' ', '\t']);
        if self.is_open {
            self.add(line);
        }
        names_place
    }

    pub(super) fn end(&mut self) {
        self.is_open = false;
    }

    fn open(&mut self, package: &str) {
        self.is_open = true;
        if self.packages.back().is_none_or(|(last, _)| last != package) {
            if self.packages.len() == KEPT_PACKAGES {
                self.packages.pop_front();
            }
            self.packages.push_back((package.to_owned(), String::new()));
        }
    }

    fn add(&mut self, line: &str) {
        if let Some((_, errors)) = self.packages.back_mut().filter(|(_, errors)| errors.len() < KEPT_BYTES) {
            errors.extend([&line[..line.floor_char_boundary(KEPT_BYTES)], if line.is_empty() { "" } else { "\n" }]);
        }
    }

    /// A package without errors of its own failed by one that it imports: the latest is given, under its name.
    pub(super) fn of(&self, import_path: &str) -> Option<String> {
        let wanted = tested_package(import_path);
        let mut latest_first = self.packages.iter().rev().filter(|(_, errors)| !errors.is_empty());
        match latest_first.clone().find(|(package, _)| package == wanted) {
            Some((_, errors)) => tidy(errors),
            None => latest_first
                .find(|(_, errors)| errors.contains(".go:"))
                .and_then(|(package, errors)| Some(format!("# {package}\n{}", tidy(errors)?))),
        }
    }
}

/// Reads `# package`, `# package [package.test]` or vet's `# [package]`.
fn heading(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = split_word(text.strip_prefix("# ")?);
    let (second, after) = split_word(rest);
    let rest = if second.starts_with('[') && second.ends_with(']') { after } else { rest };
    (rest.is_empty() || split_word(rest).0.contains(".go:")).then(|| (tested_package(first), rest))
}

fn tested_package(import_path: &str) -> &str {
    let package = split_word(import_path).0.trim_matches(['[', ']']);
    package.strip_suffix("_test").or(package.strip_suffix(".test")).unwrap_or(package)
}

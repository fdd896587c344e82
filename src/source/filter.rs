//! `--include` and `--exclude`.

use anyhow::{Result, anyhow};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{Selection, names};

/// A glob matches a file or any folder or archive above it, at any depth below the path that the user gave.
#[derive(Debug, Default)]
pub(super) struct Filter {
    include: GlobSet,
    exclude: GlobSet,
}

impl Filter {
    /// `given` is the folder as the user spelt it, with which a glob may start.
    pub(super) fn new(selection: &Selection, given: &str) -> Result<Filter> {
        Ok(Filter {
            include: compile("--include", &selection.include, given)?,
            exclude: compile("--exclude", &selection.exclude, given)?,
        })
    }

    pub(super) fn excludes(&self, path: &str) -> bool {
        !self.exclude.is_empty() && self.exclude.is_match(path)
    }

    pub(super) fn includes(&self, path: &str) -> bool {
        self.include.is_empty() || self.include.is_match(path)
    }
}

fn compile(option: &str, globs: &[String], given: &str) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for written in globs {
        let glob = written.trim_start_matches("./");
        let below_given = names::inside(glob, given).filter(|rest| !given.is_empty() && !rest.is_empty());
        let anywhere = format!("**/{}", glob.trim_matches('/'));
        for start in [Some(anywhere.as_str()), below_given].into_iter().flatten() {
            for form in [start, &format!("{}/**", start.trim_end_matches('/'))] {
                let glob = GlobBuilder::new(form).literal_separator(true).build();
                set.add(glob.map_err(|error| anyhow!("{option} {written}: {}", error.kind()))?);
            }
        }
    }
    Ok(set.build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excluding(glob: &str) -> Result<Filter> {
        Filter::new(&Selection { exclude: vec![glob.into()], ..Selection::default() }, "logs")
    }

    #[test]
    fn globs_match_at_any_depth() {
        for (glob, path, expected) in [
            ("*.xml", "a/b/junit.xml", true),
            ("*.xml", "junit.xml.txt", false),
            ("pods", "artifacts/pods/a.log", true),
            ("pods/", "artifacts/pods/a.log", true),
            ("pods", "artifacts/pods.json", false),
            ("pods/*.log", "x/pods/a.log", true),
            ("pods/*.log", "x/pods/deeper/a.log", false),
            ("pods/**/*.log", "x/pods/deeper/a.log", true),
            ("**/pods/**", "x/pods/a.log", true),
            ("*.{xml,json}", "dump.tar/a.json", true),
            ("./logs/a.log", "a.log", true),
            ("logs/a.log", "old/a.log", false),
            ("logs", "a.log", false),
        ] {
            assert_eq!(excluding(glob).unwrap().excludes(path), expected, "{glob} on {path}");
        }
    }

    #[test]
    fn a_broken_glob_is_named() {
        assert!(excluding("[a").unwrap_err().to_string().starts_with("--exclude [a: unclosed"));
    }
}

//! Saved queries: SQL files whose opening comment describes them and their parameters.
//!
//! ```text
//! -- The summary, on one line.
//! --
//! -- Any further description.
//! --
//! -- $kind: A parameter that must be given.
//! -- $limit = 20: One with a default, which may also be NULL or 'quoted text'.
//! ```

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use include_dir::{Dir, include_dir};
use regex::Regex;

use crate::engine::{Params, nearest, parameter_names};
use crate::text::decode::decode_text;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/queries");

/// `$name`, then perhaps `= default`, then perhaps `: description`.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\$(\w+)\s*(?:=\s*('(?:[^']|'')*'|[^'\s].*?))?\s*(?::(?:\s+(.*))?)?$").expect("a valid regex")
});

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fallback {
    Required,
    Null,
    Value(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) default: Fallback,
}

#[derive(Clone, Debug)]
pub(crate) struct SavedQuery {
    pub(crate) name: String,
    /// The first line of the header.
    pub(crate) summary: String,
    /// The whole file, header included, so that an error's line number is the file's.
    pub(crate) sql: String,
    pub(crate) parameters: Vec<Parameter>,
}

impl SavedQuery {
    /// One of logquet's own, whatever the user has of that name.
    pub(crate) fn built_in(name: &str) -> Result<Self> {
        let sql = BUILT_IN.get_file(format!("{name}.sql")).and_then(|file| file.contents_utf8());
        Self::parse(name, sql.with_context(|| format!("there is no saved query '{name}'"))?)
    }

    fn parse(name: &str, sql: &str) -> Result<Self> {
        let used = parameter_names(sql);
        let mut prose = Vec::new();
        let mut parameters: Vec<Parameter> = Vec::new();
        let mut in_parameter = false;
        for comment in sql.trim_start().lines().map_while(|line| line.trim_start().strip_prefix("--")) {
            let text = comment.trim();
            if let Some(parameter) = Parameter::parse(text) {
                ensure!(
                    parameters.iter().all(|known| known.name != parameter.name),
                    "the header declares ${} twice",
                    parameter.name
                );
                ensure!(
                    used.contains(&parameter.name),
                    "the header declares ${}, which the SQL never uses",
                    parameter.name
                );
                parameters.push(parameter);
                in_parameter = true;
            } else if let Some(last) = parameters.last_mut().filter(|_| in_parameter && comment.starts_with("  ")) {
                last.description = format!("{} {text}", last.description).trim().to_owned();
            } else {
                prose.push(text);
                in_parameter = false;
            }
        }
        for name in used {
            if parameters.iter().all(|known| known.name != name) {
                parameters.push(Parameter { name, description: String::new(), default: Fallback::Required });
            }
        }
        let summary = prose.into_iter().find(|line| !line.is_empty()).unwrap_or_default().to_owned();
        Ok(Self { name: name.to_owned(), summary, sql: sql.to_owned(), parameters })
    }

    /// The values to run with: those given, and the defaults of the rest.
    pub(crate) fn bind(&self, given: &Params) -> Result<Params> {
        let names: Vec<&str> = self.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        if let Some(unknown) = given.keys().find(|name| !names.contains(&name.as_str())) {
            let advice = match nearest(unknown, names.iter().copied()) {
                Some(near) => format!("did you mean '{near}'?"),
                None if names.is_empty() => "it takes none".to_owned(),
                None => format!("it takes {}", names.join(", ")),
            };
            bail!("the saved query '{}' has no parameter '{unknown}'; {advice}", self.name);
        }
        let bind = |Parameter { name, description, default }: &Parameter| {
            let value = match (given.get(name), default) {
                (Some(value), _) => value.clone(),
                (None, Fallback::Value(value)) => Some(value.clone()),
                (None, Fallback::Null) => None,
                (None, Fallback::Required) => {
                    let about =
                        if description.is_empty() { String::new() } else { format!("\n  {name}: {description}") };
                    bail!("the saved query '{}' needs the parameter {name}=VALUE{about}", self.name)
                }
            };
            Ok((name.clone(), value))
        };
        self.parameters.iter().map(bind).collect()
    }
}

impl Parameter {
    fn parse(line: &str) -> Option<Self> {
        let parts = DECLARATION.captures(line)?;
        let default = match parts.get(2).map(|found| found.as_str()) {
            None => Fallback::Required,
            Some(text) if text.eq_ignore_ascii_case("null") => Fallback::Null,
            Some(text) => Fallback::Value(match text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
                Some(quoted) => quoted.replace("''", "'"),
                None => text.to_owned(),
            }),
        };
        let description = parts.get(3).map_or("", |found| found.as_str()).to_owned();
        Some(Self { name: parts[1].to_owned(), description, default })
    }
}

/// The saved queries by name. One that could not be read keeps its place, as the reason why.
#[derive(Debug)]
pub(crate) struct Catalog {
    entries: BTreeMap<String, Result<SavedQuery, String>>,
}

impl Catalog {
    /// The built-in queries, then those of `folders`; later ones win. A folder that does not exist holds none.
    pub(crate) fn load(folders: &[PathBuf]) -> Result<Self> {
        let mut entries = BTreeMap::new();
        for file in BUILT_IN.files() {
            if let (Some(name), Some(sql)) = (query_name(file.path()), file.contents_utf8()) {
                entries.insert(name.to_owned(), Ok(SavedQuery::parse(name, sql)?));
            }
        }
        for folder in folders {
            let unreadable = || format!("cannot read the saved queries in {}", folder.display());
            let listing = match fs::read_dir(folder) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                listing => listing.with_context(unreadable)?,
            };
            for entry in listing {
                let path = entry.with_context(unreadable)?.path();
                if let Some(name) = query_name(&path).filter(|_| !path.is_dir()) {
                    let query = read(name, &path)
                        .map_err(|error| format!("cannot use the saved query {}: {error:#}", path.display()));
                    entries.insert(name.to_owned(), query);
                }
            }
        }
        Ok(Self { entries })
    }

    /// The usable queries, by name.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &SavedQuery> {
        self.entries.values().flatten()
    }

    /// One sentence for each file that `iter` leaves out.
    pub(crate) fn problems(&self) -> impl Iterator<Item = &str> {
        self.entries.values().filter_map(|entry| entry.as_ref().err().map(String::as_str))
    }

    pub(crate) fn get(&self, name: &str) -> Result<&SavedQuery> {
        match self.entries.get(name) {
            Some(entry) => entry.as_ref().map_err(|problem| anyhow!("{problem}")),
            None => match nearest(name, self.entries.keys().map(String::as_str)) {
                Some(near) => bail!("there is no saved query '{name}'; did you mean '{near}'?"),
                None => bail!("there is no saved query '{name}'; `logquet saved` lists them"),
            },
        }
    }
}

/// Hidden files are editors' locks and other leftovers.
fn query_name(path: &Path) -> Option<&str> {
    let is_sql = path.extension()?.eq_ignore_ascii_case("sql");
    path.file_stem()?.to_str().filter(|name| is_sql && !name.starts_with('.'))
}

fn read(name: &str, path: &Path) -> Result<SavedQuery> {
    // Opening a pipe would block every command.
    ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
    SavedQuery::parse(name, &decode_text(&fs::read(path)?))
}

/// Writes `folder/name.sql`, replacing any query of that name there.
pub(crate) fn save(folder: &Path, name: &str, sql: &str) -> Result<PathBuf> {
    let plain =
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    ensure!(
        plain,
        "{name:?} cannot name a saved query; use letters, digits, '-' and '_', and start with a letter or digit"
    );
    SavedQuery::parse(name, sql)?;
    let path = folder.join(format!("{name}.sql"));
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&path, format!("{}\n", sql.trim())))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn params(pairs: &[(&str, Option<&str>)]) -> Params {
        pairs.iter().map(|(name, value)| (name.to_string(), value.map(str::to_owned))).collect()
    }

    #[test]
    fn declarations() {
        let value = |text: &str| Fallback::Value(text.to_owned());
        for (line, expected) in [
            ("$a", Some((Fallback::Required, ""))),
            ("$a: What: this.", Some((Fallback::Required, "What: this."))),
            ("$a = 20: Rows.", Some((value("20"), "Rows."))),
            ("$a=5m", Some((value("5m"), ""))),
            ("$a = null: None.", Some((Fallback::Null, "None."))),
            ("$a = 'NULL'", Some((value("NULL"), ""))),
            ("$a = '': All.", Some((value(""), "All."))),
            ("$a = 'it''s: so': Odd.", Some((value("it's: so"), "Odd."))),
            ("$a = 2025-03-01 10:30: From.", Some((value("2025-03-01 10:30"), "From."))),
            ("$a is used below", None),
            ("costs $5", None),
        ] {
            let found = Parameter::parse(line);
            assert_eq!(found.as_ref().map(|it| (it.default.clone(), it.description.as_str())), expected, "{line}");
        }
    }

    #[test]
    fn a_file_may_start_with_a_byte_order_mark() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("one.sql");
        fs::write(&path, "\u{feff}-- One.\r\nSELECT 1").unwrap();
        assert_eq!(read("one", &path).unwrap().summary, "One.");
    }

    #[test]
    fn a_header_describes_the_query() {
        let sql =
            "-- Spans.\n--\n-- Of one\n-- kind.\n--\n-- $n = 3: How\n--   many.\nSELECT $kind, '$no' LIMIT $n -- $nor";
        let query = SavedQuery::parse("spans", sql).unwrap();
        assert_eq!(query.summary, "Spans.");
        assert_eq!(query.parameters[0].description, "How many.");
        let bound = query.bind(&params(&[("kind", Some("pod"))])).unwrap();
        assert_eq!(bound, params(&[("kind", Some("pod")), ("n", Some("3"))]));
        assert!(query.bind(&params(&[])).unwrap_err().to_string().contains("needs the parameter kind="));
        assert!(query.bind(&params(&[("kinds", None)])).unwrap_err().to_string().contains("did you mean 'kind'"));
    }

    #[test]
    fn built_in_queries_are_documented() {
        for query in Catalog::load(&[]).unwrap().iter() {
            assert!(query.summary.ends_with('.') && query.summary.len() <= 80, "{}", query.name);
            assert!(query.parameters.iter().all(|parameter| parameter.description.ends_with('.')), "{}", query.name);
        }
    }

    #[test]
    fn later_folders_win_and_a_bad_file_costs_only_itself() {
        let root = tempfile::tempdir().unwrap();
        let folders = ["first", "absent", "second"].map(|name| root.path().join(name));
        save(&folders[0], "summary", "SELECT 1").unwrap();
        save(&folders[2], "summary", "SELECT 2").unwrap();
        fs::write(folders[2].join("bad.sql"), "-- $limt = 3\nSELECT 1 LIMIT $limit").unwrap();
        let catalog = Catalog::load(&folders).unwrap();
        assert_eq!(catalog.get("summary").unwrap().sql, "SELECT 2\n");
        assert!(catalog.get("bad").unwrap_err().to_string().contains("bad.sql: the header declares $limt"));
        assert_eq!(catalog.problems().count(), 1);
        assert!(catalog.get("slow-trace").unwrap_err().to_string().contains("'slow-traces'"));
    }

    #[test]
    fn a_name_is_never_a_path() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["", "../up", "a/b", "/abs", "a\\b", ".hidden", "-flag", "a b", "a\n"] {
            assert!(save(folder.path(), name, "SELECT 1").is_err(), "{name:?}");
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}

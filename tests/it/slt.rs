//! Runs the sqllogictest files of `tests/slt` through the binary, each on a store of its own.
//!
//! A record is SQL, or one of the commands below. Cells are separated by ` | `, an empty one reads `NULL`,
//! and a whole number has no `.0`.
//!
//! | first line | further lines |
//! |---|---|
//! | `saved NAME` | `PARAMETER=VALUE`, `run RUN`, and `columns A B ...` to compare only those |
//! | `ingest PATH` | none; the path is one of the project |
//! | `log NAME` | the text of a log of 2025, ingested as the run NAME |
//! | `job NAME` | `TEST OUTCOMES`: a run a day from 2025-03-01, a letter each: Passed, Failed, flaKy, Skipped |

use std::fs;
use std::io::{Error, Result};
use std::path::{Path, PathBuf};

use sqllogictest::{DB, DBOutput, DefaultColumnType, Runner};

use crate::sandbox::Sandbox;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

type Output = DBOutput<DefaultColumnType>;

struct Store(Sandbox);

impl Store {
    fn logquet(&self, args: &[&str]) -> Result<String> {
        let done = self.0.run(args);
        if done.status == Some(0) { Ok(done.stdout) } else { Err(Error::other(done.stderr)) }
    }

    fn ingest(&self, args: &[&str]) -> Result<Output> {
        self.logquet(&[&["ingest"], args].concat()).map(|_| DBOutput::StatementComplete(0))
    }

    fn rows(&self, args: &[&str], columns: Option<&str>) -> Result<Output> {
        let text = self.logquet(&[args, &["--format", "tsv", "--verbatim"]].concat())?;
        let mut lines = text.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let header = lines.next().unwrap_or_default();
        let place = |name| header.iter().position(|it| *it == name).ok_or(Error::other(format!("no column {name}")));
        let places: Vec<usize> = match columns {
            Some(names) => names.split(' ').map(place).collect::<Result<_>>()?,
            None => (0..header.len()).collect(),
        };
        let row = |cells: Vec<&str>| {
            let cells = places.iter().map(|&place| match cells[place] {
                "" => "NULL",
                cell => cell.strip_suffix(".0").unwrap_or(cell),
            });
            vec![cells.collect::<Vec<_>>().join(" | ")]
        };
        Ok(DBOutput::Rows { types: Vec::new(), rows: lines.map(row).collect() })
    }

    fn saved(&self, name: &str, settings: &str) -> Result<Output> {
        let mut args = vec!["saved", name];
        let mut columns = None;
        for line in settings.lines() {
            match line.split_once(' ') {
                Some(("columns", names)) => columns = Some(names),
                Some(("run", run)) => args.extend(["--run", run]),
                _ => args.extend(["-p", line]),
            }
        }
        self.rows(&args, columns)
    }

    fn job(&self, name: &str, tests: &str) -> Result<Output> {
        const MARCH_2025: usize = 1_740_787_200;
        let tests: Vec<(&str, &str)> = tests.lines().filter_map(|line| line.split_once(' ')).collect();
        for day in 0..tests[0].1.trim().len() {
            let case = |&(test, outcomes): &(&str, &str)| -> String {
                let attempts = match outcomes.trim().as_bytes()[day] {
                    b'P' => &[""][..],
                    b'F' => &["<failure>broke</failure>"],
                    b'K' => &["<failure>broke</failure>", ""],
                    _ => &["<skipped/>"],
                };
                attempts.iter().map(|verdict| format!(r#"<testcase name="{test}">{verdict}</testcase>"#)).collect()
            };
            let cases: String = tests.iter().map(case).collect();
            let folder = format!("logs/{name}/{}", day + 1);
            self.0
                .write(format!("{folder}/started.json"), format!(r#"{{"timestamp": {}}}"#, MARCH_2025 + day * 86_400));
            self.0.write(format!("{folder}/junit.xml"), format!(r#"<testsuite name="suite">{cases}</testsuite>"#));
        }
        self.ingest(&[&format!("logs/{name}")])
    }
}

impl DB for Store {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, record: &str) -> Result<Output> {
        let (first, rest) = record.split_once('\n').unwrap_or((record, ""));
        match first.split_once(' ') {
            Some(("saved", name)) => self.saved(name, rest),
            Some(("ingest", path)) => self.ingest(&[&format!("{PROJECT}/{path}")]),
            Some(("job", name)) => self.job(name, rest),
            Some(("log", name)) => {
                self.0.write(name, format!("{rest}\n"));
                self.ingest(&[name, "--year", "2025"])
            }
            _ => self.rows(&["query", record], None),
        }
    }
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(Path::new(PROJECT).join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn sql_logic() {
    let run = |file: PathBuf| {
        let mut runner = Runner::new(|| async { Ok(Store(Sandbox::new())) });
        runner.run_file(file).err().map(|error| error.to_string())
    };
    let failures: Vec<String> = std::thread::scope(|scope| {
        let threads: Vec<_> = files("tests/slt").map(|file| scope.spawn(move || run(file))).collect();
        threads.into_iter().filter_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_saved_query_is_tested_and_documented() {
    let tests: String = files("tests/slt").map(|file| fs::read_to_string(file).unwrap()).collect();
    let docs = fs::read_to_string(Path::new(PROJECT).join("docs/queries.md")).unwrap();
    for file in files("queries") {
        let name = file.file_stem().unwrap().to_str().unwrap();
        assert!(tests.contains(&format!("query\nsaved {name}\n")), "no test of {name} in tests/slt");
        let row = docs.lines().find(|line| line.starts_with(&format!("| `{name}` |")));
        let row = row.unwrap_or_else(|| panic!("no row for {name} in docs/queries.md"));
        for declaration in fs::read_to_string(&file).unwrap().lines().filter_map(|line| line.strip_prefix("-- $")) {
            let parameter = declaration.split([' ', ':']).next().unwrap();
            assert!(row.contains(&format!("`{parameter}")), "docs/queries.md lacks {parameter} of {name}");
        }
    }
}

//! The options that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use chrono_tz::{TZ_VARIANTS, Tz};
use clap::{Args, ValueHint};

use super::when::When;
use crate::app::{Gate, Session, Workspace, parse_parameter};
use crate::cluster::Scheduler;
use crate::display::shell_quoted;
use crate::engine::{Settings, nearest};
use crate::render::Format;
use crate::render::message::{self, Usage};
use crate::render::printer::{Printer, Redirection};
use crate::source::Choice;
use crate::{cloud, folders, ingest};

const LEAST_MEMORY: usize = 1 << 20;

#[derive(Args)]
#[command(next_help_heading = "Store")]
pub(super) struct StoreOption {
    /// The store [default: $LOGQUET_STORE, else ./logquet-data]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    store: Option<PathBuf>,
}

impl StoreOption {
    pub(super) fn path(&self) -> PathBuf {
        let from_environment = || std::env::var_os("LOGQUET_STORE").filter(|path| !path.is_empty()).map(PathBuf::from);
        self.store.clone().or_else(from_environment).unwrap_or_else(|| "logquet-data".into())
    }
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Reading logs")]
pub(super) struct Reading {
    /// Make all the paths one run of this name
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run_name: Option<String>,
    /// The year of the first stamp that states none
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(1970..=9999))]
    year: Option<i32>,
    /// The zone of stamps that state none, such as Europe/Prague [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone)]
    tz: Option<Tz>,
    /// Read only the files that match; may be repeated
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out the files that match; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Of each job, read only the N newest builds
    #[arg(long, value_name = "N", conflicts_with = "run_name")]
    last: Option<NonZeroUsize>,
    /// Read only the runs that started since a date, or within a duration such as 60d
    #[arg(long, value_name = "WHEN", value_parser = When::parse, conflicts_with = "run_name")]
    since: Option<When>,
    /// A log format of your own; may be repeated
    #[arg(long, value_name = "FILE.toml", value_hint = ValueHint::FilePath)]
    parser: Vec<PathBuf>,
    /// Fail, and write nothing, if a file cannot be read whole
    #[arg(long)]
    strict: bool,
}

impl Reading {
    pub(super) fn options(&self, threads: &Threads) -> ingest::Options {
        ingest::Options {
            run_name: self.run_name.clone(),
            year: self.year,
            zone: self.tz,
            strict: self.strict,
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            choice: Choice { last: self.last.map(NonZeroUsize::get), since: self.since.as_ref().map(When::micros) },
            parsers: self.parser.clone(),
            threads: threads.threads.map(NonZeroUsize::get),
            ..ingest::Options::default()
        }
    }

    /// The options as they would be typed again.
    fn words(&self) -> Vec<String> {
        let single = [
            ("--run-name", self.run_name.clone()),
            ("--year", self.year.map(|year| year.to_string())),
            ("--tz", self.tz.map(|zone| zone.to_string())),
            ("--last", self.last.map(|count| count.to_string())),
            ("--since", self.since.as_ref().map(|when| when.as_typed.clone())),
        ];
        let given = single.into_iter().filter_map(|(option, value)| Some((option, value?)));
        let given = given
            .chain(self.include.iter().map(|glob| ("--include", glob.clone())))
            .chain(self.exclude.iter().map(|glob| ("--exclude", glob.clone())))
            .chain(self.parser.iter().map(|file| ("--parser", file.display().to_string())));
        given.flat_map(|(option, value)| [option.to_owned(), value]).collect()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub(super) struct Threads {
    /// How many threads work [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Args)]
pub(super) struct Resources {
    #[command(flatten)]
    threads: Threads,
    /// The memory that a query may use before it spills to disk, such as 512M or 4G
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Resources")]
    memory_limit: Option<usize>,
}

impl Resources {
    pub(super) fn settings(&self) -> Settings {
        let threads = self.threads.threads.map(NonZeroUsize::get);
        Settings { threads, memory_limit: self.memory_limit, ..Settings::default() }
    }
}

/// Which logs a command sees, and what it may spend on them.
#[derive(Args)]
pub(super) struct Scope {
    #[command(flatten)]
    store: StoreOption,
    /// See only this run; the end of its name, such as a build number, is enough
    #[arg(long, value_name = "RUN", help_heading = "Store")]
    pub(super) run: Option<String>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    resources: Resources,
    /// Run queries on the Ballista cluster whose scheduler is here
    #[arg(long, value_name = "HOST:PORT", help_heading = "Resources")]
    cluster: Option<String>,
}

impl Scope {
    pub(super) fn store(&self) -> PathBuf {
        self.store.path()
    }

    /// Reads the paths, if there are any, and starts a session on them or else on the store.
    pub(super) fn open(&self, paths: &[PathBuf], printer: Printer) -> Result<Session> {
        if self.cluster.is_some() && !paths.is_empty() {
            bail!(Usage("--cluster reads a store that every node can see, not paths: ingest them first".into()));
        }
        if self.store.store.is_some() && !paths.is_empty() {
            message::note("--store is not read: with paths, a command sees just those logs");
        }
        if self.reading != Reading::default() && paths.is_empty() && !printer.is_shell {
            message::note("the options for reading logs apply to paths, and change nothing that is already stored");
        }
        let options = self.reading.options(&self.resources.threads);
        let cluster = self.cluster.clone().map(|address| Arc::new(Scheduler(address)) as _);
        let settings = Settings { cluster, ..self.resources.settings() };
        let mut session = Session::new(Workspace::open(self.store(), paths, options)?, settings, printer)?;
        session.logs_as_typed = self.as_typed(paths);
        if let Some(run) = &self.run {
            session.use_run(Some(run))?;
        }
        Ok(session)
    }

    /// What another command needs, quoted for a shell, to see the same logs.
    fn as_typed(&self, paths: &[PathBuf]) -> String {
        let words = match (paths, &self.store.store) {
            ([], None) => Vec::new(),
            ([], Some(store)) => vec!["--store".to_owned(), without_secrets(store)],
            _ => paths.iter().map(|path| without_secrets(path)).chain(self.reading.words()).collect(),
        };
        words.iter().map(|word| shell_quoted(word)).collect::<Vec<_>>().join(" ")
    }
}

/// A URL may carry a password or a signature, which no report may repeat.
fn without_secrets(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cloud::is_url(path) { cloud::shown(&text) } else { text.into_owned() }
}

/// What SQL is given, and what becomes of its results.
#[derive(Args)]
pub(super) struct Asking {
    /// Bind $NAME to a value; may be repeated
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = parse_parameter, help_heading = "Queries")]
    parameters: Vec<(String, String)>,
    /// A folder of more saved queries; may be repeated
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Queries")]
    queries: Vec<PathBuf>,
    /// Exit with status 3 if a result has rows
    #[arg(long, conflicts_with = "fail_if_empty", help_heading = "Queries")]
    fail_if_rows: bool,
    /// Exit with status 3 if a result has no rows
    #[arg(long, help_heading = "Queries")]
    fail_if_empty: bool,
    /// How results are written [default: table, or by the extension of -o]
    #[arg(long, value_name = "FORMAT", ignore_case = true, help_heading = "Output")]
    format: Option<Format>,
    /// Write the results to a file
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Output")]
    output: Option<PathBuf>,
    /// In CSV and TSV, put no ' before text that a spreadsheet would run as a formula
    #[arg(long, help_heading = "Output")]
    verbatim: bool,
}

impl Asking {
    pub(super) fn parameters(&self) -> crate::engine::Params {
        self.parameters.iter().map(|(name, value)| (name.clone(), Some(value.clone()))).collect()
    }

    pub(super) fn query_folders(&self) -> Result<Vec<PathBuf>> {
        for folder in &self.queries {
            ensure!(folder.is_dir(), "{} is not a folder of saved queries", folder.display());
        }
        Ok(folders::saved_queries().into_iter().chain(self.queries.iter().cloned()).collect())
    }

    pub(super) fn printer(&self, store: &Path) -> Result<Printer> {
        let file = self.output.as_deref().filter(|path| *path != Path::new("-"));
        Ok(Printer {
            format: self.format.unwrap_or_default(),
            verbatim: self.verbatim,
            redirection: file.map(|path| Redirection::new(path, self.format, store)).transpose()?,
            ..Printer::default()
        })
    }

    pub(super) fn open(&self, scope: &Scope, paths: &[PathBuf], is_shell: bool) -> Result<Session> {
        // What is quick to check comes before the logs are read.
        let query_folders = self.query_folders()?;
        let mut printer = self.printer(&scope.store())?;
        printer.is_shell = is_shell;
        printer.redirection.iter_mut().for_each(|redirection| redirection.is_eager = is_shell);
        let mut session = scope.open(paths, printer)?;
        session.parameters = self.parameters();
        session.query_folders = query_folders;
        session.gate = self.fail_if_rows.then_some(Gate::NoRows).or(self.fail_if_empty.then_some(Gate::SomeRows));
        Ok(session)
    }
}

fn parse_zone(name: &str) -> Result<Tz, String> {
    TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let of_city = |zone: &&str| zone.rsplit('/').next().is_some_and(|city| city.eq_ignore_ascii_case(name));
        let names = || TZ_VARIANTS.iter().map(|zone| zone.name());
        match names().find(of_city).or_else(|| nearest(name, names()).filter(|_| name.contains('/'))) {
            Some(near) => format!("no such zone; did you mean {near}?"),
            None => "no such zone; give a name such as UTC, Europe/Prague or America/New_York".to_owned(),
        }
    })
}

fn parse_size(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let prefix = unit.trim_end_matches('b').trim_end_matches('i');
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
    let number = number.trim().parse::<f64>().ok();
    let (number, power) = number.zip(power).ok_or("give a size such as 512M or 4G")?;
    let bytes = (number * 1024_f64.powi(power as i32)) as usize;
    if bytes < LEAST_MEMORY { Err("give at least 1M".to_owned()) } else { Ok(bytes) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        for (text, bytes) in [
            ("512M", Some(512 << 20)),
            ("1.5 GiB", Some(3 << 29)),
            ("2gb", Some(2 << 30)),
            ("2097152", Some(2 << 20)),
            ("512", None),
            ("-1G", None),
            ("4X", None),
            ("G", None),
        ] {
            assert_eq!(parse_size(text).ok(), bytes, "{text}");
        }
    }

    #[test]
    fn zones() {
        assert_eq!(parse_zone("europe/prague"), Ok(Tz::Europe__Prague));
        assert!(parse_zone("Tokyo").unwrap_err().contains("Asia/Tokyo"));
        assert!(parse_zone("Europe/Prage").unwrap_err().contains("did you mean Europe/Prague"));
    }

    #[test]
    fn urls_lose_their_secrets() {
        let url = Path::new("https://me:secret@logs.example:8443/a.log?signature=secret");
        assert_eq!(without_secrets(url), "https://logs.example:8443/a.log");
        assert_eq!(without_secrets(Path::new("a:b/why?.log")), "a:b/why?.log");
    }
}

//! `logquet report`

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, ValueEnum, ValueHint};

use super::baseline::add_passing_builds;
use super::options::Scope;
use crate::render::file::OutputFile;
use crate::render::message::{self, Usage};
use crate::render::printer::Printer;
use crate::render::screen::Screen;

const EXAMPLES: &str = "\
Without --run, the report is about the latest run that failed.

Examples:
  logquet report job-folder/
  logquet report --run 103
  logquet report https://prow.example.com/view/gs/results/logs/e2e-upgrade/103 --baseline 3
  logquet report jobs/ -o report.html
  logquet report job-folder/ --format markdown >> \"$GITHUB_STEP_SUMMARY\"";

#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("run", |run| run.help("The run to explain; the others stay its baseline")))]
pub(super) struct Report {
    /// Logs to read in place of the store: files, folders, archives, URLs, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write it to a file, in the format of its ending: .html, .md, .json or .txt
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Output")]
    output: Option<PathBuf>,
    /// The form of the report; text by default
    #[arg(long, value_name = "FORMAT", help_heading = "Output")]
    format: Option<ReportFormat>,
    /// With the URL of a build: also read the N newest builds of its job that passed before it
    #[arg(long, value_name = "N", conflicts_with_all = ["last", "since", "run_name"], help_heading = "Reading logs")]
    baseline: Option<NonZeroUsize>,
    #[command(flatten)]
    scope: Scope,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ReportFormat {
    /// For a terminal
    Text,
    /// One object, for programs
    Json,
    /// For a bug, a pull request or a job's summary
    #[value(alias = "md")]
    Markdown,
    /// A page with a timeline, which works offline
    Html,
}

impl Report {
    pub(super) fn run(mut self) -> Result<()> {
        let format = match (self.format, &self.output) {
            (Some(format), _) => format,
            (None, Some(path)) => ReportFormat::of_file(path)?,
            (None, None) => ReportFormat::Text,
        };
        let file = self.output.as_deref().map(|path| OutputFile::create(path, &self.scope.store())).transpose()?;
        if let Some(wanted) = self.baseline {
            let build = add_passing_builds(&mut self.paths, wanted.get())?;
            self.scope.run.get_or_insert(build);
        }
        let mut session = self.scope.open(&self.paths, Printer::default())?;
        if file.is_none() && format == ReportFormat::Text {
            return session.print_report();
        }
        let (report, logs) = (session.report()?, &session.logs_as_typed);
        let text = match format {
            ReportFormat::Text => report.terminal(Screen::FILE.width, false, logs),
            ReportFormat::Json => report.json(logs),
            ReportFormat::Markdown => report.markdown(logs),
            ReportFormat::Html => report.html(logs),
        };
        let Some(mut file) = file else { return Ok(message::print(&text)?) };
        file.append(|file| Ok(file.write_all(text.as_bytes())?))?;
        file.publish()?;
        message::status(&format!("Wrote {}", file.path().display()));
        Ok(())
    }
}

impl ReportFormat {
    fn of_file(path: &Path) -> Result<ReportFormat> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("html" | "htm") => Ok(ReportFormat::Html),
            Some("json") => Ok(ReportFormat::Json),
            Some("md" | "markdown") => Ok(ReportFormat::Markdown),
            Some("txt" | "") => Ok(ReportFormat::Text),
            _ => bail!(Usage(format!(
                "cannot write a report as {}: end the name in .html, .md, .json or .txt, or give --format",
                path.display()
            ))),
        }
    }
}

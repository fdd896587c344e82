//! `logquet report`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, ValueHint};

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
  logquet report jobs/ -o report.html";

#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("run", |run| run.help("The run to explain; the others stay its baseline")))]
pub(super) struct Report {
    /// Logs to read in place of the store: files, folders, archives, URLs, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write a page that works offline (FILE.html), or the text (FILE.txt)
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Output")]
    output: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
}

impl Report {
    pub(super) fn run(self) -> Result<()> {
        let is_page = self.output.as_deref().map(is_page).transpose()?.unwrap_or(false);
        let file = self.output.as_deref().map(|path| OutputFile::create(path, &self.scope.store())).transpose()?;
        let mut session = self.scope.open(&self.paths, Printer::default())?;
        let Some(mut file) = file else { return session.print_report() };
        let (report, logs) = (session.report()?, &session.logs_as_typed);
        let text = if is_page { report.html(logs) } else { report.terminal(Screen::FILE.width, false, logs) };
        file.append(|file| Ok(file.write_all(text.as_bytes())?))?;
        file.publish()?;
        message::status(&format!("Wrote {}", file.path().display()));
        Ok(())
    }
}

fn is_page(path: &Path) -> Result<bool> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("html" | "htm") => Ok(true),
        Some("txt" | "") => Ok(false),
        _ => bail!(Usage(format!("cannot write a report as {}: end the name in .html or .txt", path.display()))),
    }
}

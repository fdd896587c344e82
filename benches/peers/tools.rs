//! Running and timing programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub(crate) struct Timed {
    pub(crate) seconds: f64,
    pub(crate) answer: String,
}

/// The best of three turns, each after an untimed `prepare`.
pub(crate) fn time(prepare: impl Fn(), work: impl Fn() -> Result<String>) -> Result<Timed> {
    let mut best = Timed { seconds: f64::INFINITY, answer: String::new() };
    for _ in 0..3 {
        prepare();
        let began = Instant::now();
        best.answer = work()?;
        best.seconds = best.seconds.min(began.elapsed().as_secs_f64());
    }
    Ok(best)
}

pub(crate) fn run(program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub(crate) fn is_installed(program: &str) -> bool {
    std::env::var_os("PATH")
        .is_some_and(|path| std::env::split_paths(&path).any(|folder| folder.join(program).is_file()))
}

pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

pub(crate) fn size_of(folder: &Path) -> u64 {
    files_in(folder).iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

//! The peak memory of an ingest, at a usual size and at ten times that: `cargo bench --bench memory`. It needs GNU time.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Writes so many items into a folder.
type Generate = fn(&Path, usize) -> Result<()>;

const INPUTS: [(&str, usize, Generate); 5] = [
    ("klog records", 1_000_000, klog),
    ("monitor lines", 100_000, monitor),
    ("JUnit cases", 100_000, junit),
    ("Ginkgo specs", 10_000, ginkgo),
    ("files in one run", 10_000, files),
];

fn main() -> Result<()> {
    println!("| Input | Count | MiB | At ten times, MiB |\n|---|--:|--:|--:|");
    for (name, count, generate) in INPUTS {
        println!("| {name} | {count} | {} | {} |", peak_mib(generate, count)?, peak_mib(generate, 10 * count)?);
    }
    Ok(())
}

fn peak_mib(generate: Generate, count: usize) -> Result<u64> {
    let work = tempfile::tempdir()?;
    let (logs, figure) = (work.path().join("logs"), work.path().join("kib"));
    fs::create_dir(&logs)?;
    generate(&logs, count)?;
    let mut command = Command::new("time");
    command.args(["--format", "%M", "--output"]).arg(&figure).arg(env!("CARGO_BIN_EXE_logquet"));
    command.args(["ingest", "--threads", "2", "--store"]).arg(work.path().join("store")).arg(&logs);
    let output = command.output().context("cannot run GNU time")?;
    ensure!(output.status.success(), "the ingest failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(fs::read_to_string(figure)?.trim().parse::<u64>()? >> 10)
}

fn write(file: &Path, texts: impl IntoIterator<Item = String>) -> Result<()> {
    let mut out = BufWriter::new(File::create(file)?);
    texts.into_iter().try_for_each(|text| writeln!(out, "{text}"))?;
    Ok(out.flush()?)
}

fn clock(millis: usize) -> String {
    let seconds = millis / 1000;
    format!("{:02}:{:02}:{:02}.{:03}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60, millis % 1000)
}

fn klog(folder: &Path, count: usize) -> Result<()> {
    let line = |n| {
        format!("I0309 {}000       1 till.go:{}] \"Counted the coins\" drawer={n} pod=\"shop/till\"", clock(n), n % 90)
    };
    write(&folder.join("till.log"), (0..count).map(line))
}

fn monitor(folder: &Path, count: usize) -> Result<()> {
    let line = |n| {
        let (time, span) = (clock(n * 50), if n % 3 == 0 { "- 5s    " } else { "" });
        format!("Mar 09 {time} {span}W namespace/shop pod/till-{} reason/NotReady the probe failed {n} times", n / 7)
    };
    write(&folder.join("monitor.log"), (0..count).map(line))
}

fn junit(folder: &Path, count: usize) -> Result<()> {
    let case = |n| {
        let (element, lines) = if n % 50 == 0 { ("failure", 30) } else { ("system-out", 5) };
        let text = "a line of output\n".repeat(lines);
        format!(
            r#"<testcase name="the oven bakes loaf {n} evenly" time="0.5"><{element}>{text}</{element}></testcase>"#
        )
    };
    let cases = [r#"<testsuite name="oven">"#.to_owned()].into_iter().chain((0..count).map(case));
    write(&folder.join("junit.xml"), cases.chain(["</testsuite>".to_owned()]))
}

fn ginkgo(folder: &Path, count: usize) -> Result<()> {
    let spec = |n: usize| {
        let step =
            |degrees| format!("  STEP: heating kettle {n} to {degrees} @ 03/09/24 {}\n", clock(n * 500 + degrees));
        let steps: String = (0..20).map(step).collect();
        format!("{}\nKettle {n} boils\n/src/tea_test.go:{n}\n{steps}• [0.400 seconds]", "-".repeat(30))
    };
    write(&folder.join("tea.log"), ["Running Suite: Tea - /src".to_owned()].into_iter().chain((0..count).map(spec)))
}

fn files(folder: &Path, count: usize) -> Result<()> {
    (0..count).try_for_each(|n| {
        let folder = folder.join(format!("shop-{}", n / 100));
        fs::create_dir_all(&folder)?;
        write(&folder.join(format!("till-{n}.log")), [format!("I0309 10:00:00.000000 1 till.go:1] till {n} opened")])
    })
}

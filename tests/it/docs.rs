//! Runs what the README and the manual show, each page in a folder of its own that holds `examples`.
//!
//! - In a `console` block, a line that starts with `$ ` and calls logquet is run by `sh`. The lines under it, if there
//!   are any, must be what it prints, standard error first. There a line `...` stands for any lines, and `...` inside
//!   a line for any text. It must succeed, unless it ends in a comment such as `# exits 3`.
//! - After a `$ logquet PATH` line, what follows a `logquet> ` prompt is given to it as a script, which must succeed.
//! - A `sql` block must run on `examples/jobs`, after the earlier blocks of its page.
//! - A block is left out if `no-run` follows its language, as in `console no-run`.

use std::fs;
use std::path::Path;

use regex::Regex;

use crate::sandbox::{Outcome, Sandbox, example};

const PROMPT: &str = "logquet> ";

/// The blocks of one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let block = Regex::new(r"(?ms)^ *```([^\n]*)\n(.*?)^ *```$").unwrap();
    block.captures_iter(page).filter(|found| found[1].trim() == language).map(|found| found[2].to_owned()).collect()
}

/// Each command of a console block, with the lines under it.
fn commands(block: &str) -> Vec<(String, Vec<&str>)> {
    let mut commands: Vec<(String, Vec<&str>)> = Vec::new();
    for line in block.lines() {
        match (line.strip_prefix("$ "), commands.last_mut()) {
            (_, Some((command, _))) if is_unfinished(command) => *command += &format!("\n{line}"),
            (Some(command), _) => commands.push((command.to_owned(), Vec::new())),
            (None, Some((_, shown))) => shown.push(line),
            (None, None) => {}
        }
    }
    commands
}

fn is_unfinished(command: &str) -> bool {
    let closed = Regex::new(r#"(?s)^(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|#[^\n]*|[^'"\\])*$"#).unwrap();
    !closed.is_match(command)
}

/// What is typed at the prompts among these lines.
fn typed(shown: &[&str]) -> String {
    let mut script = String::new();
    let mut is_open = false;
    for line in shown {
        if let Some(text) = line.strip_prefix(PROMPT).or(is_open.then_some(line)) {
            script += &format!("{text}\n");
            is_open = !text.is_empty() && !text.starts_with(['.', '\\']) && !text.trim_end().ends_with(';');
        }
    }
    script
}

fn matches(shown: &[&str], printed: &str) -> bool {
    let pattern = |line: &&str| match line.trim_end() {
        "..." => "(?:.*\n)*".to_owned(),
        line => regex::escape(line).replace(r"\.\.\.", ".*") + "\n",
    };
    let shown = shown.iter().filter(|line| !line.trim().is_empty());
    let printed = printed.lines().filter(|line| !line.trim().is_empty()).map(|line| format!("{}\n", line.trim_end()));
    Regex::new(&format!("^{}$", shown.map(pattern).collect::<String>())).unwrap().is_match(&printed.collect::<String>())
}

/// What is wrong with a command, if anything is.
fn fault_of(sandbox: &Sandbox, command: &str, shown: &[&str]) -> Option<String> {
    let mut sh = sandbox.program("sh");
    sh.args(["-c", &format!("logquet() {{ \"$LOGQUET\" \"$@\"; }}\n{command}")]);
    sh.env("LOGQUET", env!("CARGO_BIN_EXE_logquet"));
    let script = typed(shown);
    let Outcome { status, stdout, stderr } = Outcome::of(sh, script.as_bytes());
    let expected = command.rsplit_once("# exits ").map_or(0, |(_, status)| status.trim().parse().unwrap());
    let printed = stderr + &stdout;
    let is_compared = script.is_empty() && shown.iter().any(|line| !line.trim().is_empty());
    let is_right = status == Some(expected) && (!is_compared || matches(shown, &printed));
    (!is_right).then(|| format!("$ {command}\nexited with {status:?} and printed:\n{printed}"))
}

/// How many examples the page has, and what is wrong with them.
fn check(page: &str) -> (usize, Vec<String>) {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(example(""), sandbox.path("examples")).unwrap();
    let calls_logquet = Regex::new(r"(^|[|&;] )(\w+=\S+ )*logquet( |$)").unwrap();
    let mut results = Vec::new();
    for block in blocks(page, "console") {
        let ours = commands(&block).into_iter().filter(|(command, _)| calls_logquet.is_match(command));
        results.extend(ours.map(|(command, shown)| fault_of(&sandbox, &command, &shown)));
    }
    let sql = blocks(page, "sql");
    if !sql.is_empty() {
        sandbox.write("page.sql", sql.join(";\n"));
        results.push(fault_of(&sandbox, "logquet query -f page.sql examples/jobs > page.out", &[]));
    }
    (results.len(), results.into_iter().flatten().collect())
}

#[test]
fn the_examples_in_the_readme_and_the_manual_work() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (mut examples, mut faults) = (0, Vec::new());
    for page in pages.filter(|path| path.extension().is_some_and(|end| end == "md")).chain([root.join("README.md")]) {
        let (count, found) = check(&fs::read_to_string(&page).unwrap());
        examples += count;
        faults.extend(found.iter().map(|fault| format!("{}: {fault}", page.display())));
    }
    assert!(examples > 10 && faults.is_empty(), "of {examples} examples, these fail:\n\n{}", faults.join("\n"));
}

#[test]
fn a_wrong_example_is_noticed() {
    for (page, faults) in [
        ("```console\n$ logquet query 'SELECT 41\n  + 1 AS n' --format csv\n...\n4...\n```", 0),
        ("```console\n$ logquet query 'SELECT 41 AS n' --format csv\nn\n42\n```", 1),
        ("```console\n$ logquet query 'SELECT 1' --fail-if-rows  # exits 3\n```", 0),
        ("```console\n$ logquet query 'SELECT 1' --fail-if-rows\n```", 1),
        ("```console\n$ logquet\nlogquet> SELECT\n  nope;\n```", 1),
        ("```console no-run\n$ logquet nope\n```", 0),
        ("```sql\nSELECT nope\n```", 1),
    ] {
        assert_eq!(check(page).1.len(), faults, "{page}");
    }
}

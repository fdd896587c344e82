use std::fs;
use std::path::Path;

use clap::{Command, CommandFactory, ValueEnum};
use regex::Regex;

use super::Cli;
use crate::app;
use crate::engine::{Engine, Settings};
use crate::queries::Catalog;
use crate::render::Format;
use crate::schema::{Column, ColumnKind};

fn commands(command: &Command) -> Vec<&Command> {
    let below = command.get_subcommands().filter(|command| command.get_name() != "help").flat_map(commands);
    [command].into_iter().chain(below).collect()
}

#[test]
fn the_definitions_are_consistent() {
    Cli::command().debug_assert();
}

#[test]
fn every_help_ends_with_examples() {
    for command in commands(&Cli::command()) {
        let help = command.clone().render_long_help().to_string();
        let last_paragraph = help.trim_end().rsplit("\n\n").next().unwrap();
        assert!(last_paragraph.starts_with("Examples:\n"), "{help}");
    }
}

#[test]
fn the_manual_names_every_command_and_option() {
    let manual = include_str!("../../docs/commands.md");
    for command in commands(&Cli::command()) {
        assert!(manual.contains(command.get_name()), "{}", command.get_name());
        for option in command.get_arguments().filter_map(clap::Arg::get_long) {
            assert!(manual.contains(&format!("--{option}")), "--{option}");
        }
    }
}

#[test]
fn the_manual_names_every_dot_command() {
    let manual = include_str!("../../docs/shell.md");
    for name in app::command_names().filter(|name| name.starts_with('.') && name.len() > 2) {
        assert!(manual.contains(&format!("`{name}")), "{name}");
    }
}

/// Compares text with a file of the project. With `UPDATE_SNAPSHOTS` set, it writes the file first.
fn assert_is_in_file(text: &str, file: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, text).unwrap();
    }
    let kept = fs::read_to_string(&path).unwrap();
    let lacking = |from: &str, to: &str| -> Vec<String> {
        from.lines().filter(|line| !to.lines().any(|other| other == *line)).map(String::from).collect()
    };
    let (gone, new) = (lacking(&kept, text), lacking(text, &kept));
    assert!(
        kept == text,
        "{file} differs; `UPDATE_SNAPSHOTS=1 cargo test` rewrites it\ngone: {gone:#?}\nnew: {new:#?}"
    );
}

fn command_line_names(command: &Command, above: &str, names: &mut Vec<String>) {
    let path = format!("{above} {}", command.get_name());
    names.push(path.clone());
    for option in command.get_arguments().filter(|option| !option.is_positional()) {
        names.extend(option.get_long().map(|long| format!("{path} --{long}")));
        names.extend(option.get_short().map(|short| format!("{path} -{short}")));
    }
    command.get_subcommands().for_each(|below| command_line_names(below, &path, names));
}

/// Users' scripts rely on these. A release may add lines to the file, and may never change or remove one.
#[test]
fn the_names_that_users_rely_on_stay() {
    let mut names = Vec::new();
    command_line_names(&Cli::command(), "command", &mut names);
    names.extend(Format::value_variants().iter().map(|format| format!("format {}", format.name())));
    names.extend(app::command_names().map(|name| format!("shell {name}")));
    for table in app::definitions() {
        let line = |column: &Column| format!("column {}.{} {}", table.name, column.name, type_of(column));
        names.extend(table.columns.iter().map(line));
    }
    let functions = Engine::new(None, Settings::default()).unwrap().function_docs();
    names.extend(functions.iter().filter(|function| function.is_ours).map(|it| format!("function {}", it.name)));
    for query in Catalog::load(&[]).unwrap().iter() {
        names.push(format!("saved {}", query.name));
        names.extend(query.parameters.iter().map(|parameter| format!("saved {} ${}", query.name, parameter.name)));
    }
    names.extend(public_names().into_iter().map(|name| format!("rust {name}")));
    names.sort();
    assert_is_in_file(
        &names.iter().map(|name| format!("{}\n", name.trim_end())).collect::<String>(),
        "tests/names.txt",
    );
}

/// The public items of the library, with their methods, fields and variants.
fn public_names() -> Vec<String> {
    let owner = Regex::new(r"^(?:pub struct|pub enum|impl) (\w+)(?: \{|\()").unwrap();
    let member = Regex::new(r"^    (?:pub (?:async )?(?:fn )?(\w+)|([A-Z]\w+),)").unwrap();
    let (mut names, mut current) = (Vec::new(), "");
    for line in [include_str!("../api.rs"), include_str!("../error.rs")].into_iter().flat_map(str::lines) {
        if let Some(name) = owner.captures(line).and_then(|found| found.get(1)) {
            current = name.as_str();
            if line.starts_with("pub") {
                names.push(current.to_owned());
            }
        } else if let Some(name) = member.captures(line).and_then(|found| found.get(1).or(found.get(2))) {
            names.push(format!("{current}::{}", name.as_str()));
        }
    }
    names
}

fn type_of(column: &Column) -> &'static str {
    column.kind.map_or("", ColumnKind::sql_name)
}

/// From its first table on, the page is made of `schemas/`.
#[test]
fn the_page_of_tables_says_what_the_schemas_say() {
    let mut page = include_str!("../../docs/tables.md").split("\n## events\n").next().unwrap().to_owned();
    for table in app::definitions() {
        let is_view = table.columns.iter().all(|column| column.kind.is_none());
        let heading =
            if is_view { "| column | meaning |\n|---|---|" } else { "| column | type | meaning |\n|---|---|---|" };
        let kind = if is_view { "A view. " } else { "" };
        page += &format!("\n## {}\n\n{kind}{}\n\n{heading}\n", table.name, table.description);
        for column in &table.columns {
            let never_null = if column.nullable { "" } else { " NOT NULL" };
            let kind = if is_view { String::new() } else { format!(" `{}{never_null}` |", type_of(column)) };
            page += &format!("| `{}` |{kind} {} |\n", column.name, column.description.replace('<', "\\<"));
        }
    }
    assert_is_in_file(&page, "docs/tables.md");
}

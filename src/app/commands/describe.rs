//! The commands that list what there is: tables, columns, functions, runs, saved queries and commands.

use std::sync::Arc;

use anyhow::{Result, bail};
use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};

use super::{COMMANDS, optional};
use crate::app::session::Session;
use crate::display::shell_quoted;
use crate::engine::{Params, nearest, type_name};
use crate::queries::{Catalog, Fallback, Parameter};
use crate::render::screen::{CYAN, Palette};
use crate::render::{Batches, message};
use crate::schema::{ColumnKind, Definition, Table, VIEWS};

const RUNS: &str = "
    SELECT r.run, r.result, coalesce(r.start_ts, e.first_ts) AS start_ts, coalesce(e.events, 0) AS events
    FROM runs r LEFT JOIN (SELECT run, min(ts) AS first_ts, count(*) AS events FROM events GROUP BY run) e USING (run)
    ORDER BY start_ts DESC NULLS LAST, r.run";

const KEYS: &str = "
SQL runs once it ends with ; and may take several lines. Tab completes, Ctrl-R
searches the history, Ctrl-C stops a query. psql's \\d, \\x, \\q and \\? work too.
";

pub(crate) fn definitions() -> impl Iterator<Item = &'static Definition> {
    Table::PUBLIC.into_iter().map(Table::definition).chain(VIEWS.iter())
}

impl Session {
    pub(super) fn tables(&mut self, _: &[&str]) -> Result<()> {
        let mut tables = Vec::new();
        for table in Table::PUBLIC.map(Table::definition) {
            tables.push((table.name.to_owned(), Some(self.database.count(table.name)?), table.description.to_owned()));
        }
        // To count a view is to run it.
        tables.extend(VIEWS.iter().map(|view| (view.name.to_owned(), None, format!("A view. {}", view.description))));
        tables.extend(self.database.own_tables().into_iter().map(|name| (name, None, "Made in this shell.".into())));
        self.printer.list(RecordBatch::try_from_iter([
            ("name", texts(tables.iter().map(|(name, ..)| name))),
            ("rows", Arc::new(tables.iter().map(|(_, rows, _)| *rows).collect::<Int64Array>())),
            ("description", texts(tables.iter().map(|(.., description)| description))),
        ])?)
    }

    pub(super) fn schema(&mut self, arguments: &[&str]) -> Result<()> {
        let mut names: Vec<_> = definitions().map(|table| table.name.to_owned()).collect();
        names.extend(self.database.own_tables());
        let Some(wanted) = optional(arguments)? else { return self.overview(&names) };
        let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case(wanted)) else {
            match nearest(wanted, names.iter().map(String::as_str)) {
                Some(near) => bail!("there is no table {wanted}; did you mean {near}?"),
                None => bail!("there is no table {wanted}; .tables lists them"),
            }
        };
        let columns = self.columns(name)?;
        self.printer.list(list(["column", "type", "description"], columns)?)
    }

    fn overview(&mut self, tables: &[String]) -> Result<()> {
        let row = |name: &String| {
            let columns = self.database.column_names(name).join(", ");
            [name.clone(), columns]
        };
        let rows = tables.iter().map(row).collect();
        self.printer.list(list(["name", "columns"], rows)?)?;
        self.confirm(".schema TABLE says what each column means");
        Ok(())
    }

    /// Each column's name, type and description.
    fn columns(&self, table: &str) -> Result<Vec<[String; 3]>> {
        let known = definitions().find(|known| known.name == table).map_or(&[][..], |known| &known.columns);
        if !known.is_empty() && known.iter().all(|column| column.kind.is_some()) {
            let row = |column: &crate::schema::Column| {
                [column.name, short_type(column.kind.map_or("", ColumnKind::sql_name)), column.description]
                    .map(String::from)
            };
            return Ok(known.iter().map(row).collect());
        }
        let schema = self.database.query(&no_rows_of(table), &Params::new())?.schema();
        let row = |field: &arrow::datatypes::FieldRef| {
            let description = known.iter().find(|column| column.name == field.name()).map(|column| column.description);
            [field.name(), short_type(&type_name(field.data_type())), description.unwrap_or_default()].map(String::from)
        };
        Ok(schema.fields().iter().map(row).collect())
    }

    pub(super) fn functions(&mut self, arguments: &[&str]) -> Result<()> {
        let wanted = optional(arguments)?.map(str::to_lowercase);
        let mut functions = self.database.engine.function_docs();
        let all = functions.len();
        match &wanted {
            Some(text) if functions.iter().any(|function| function.name.contains(text)) => {
                functions.retain(|function| function.name.contains(text));
            }
            Some(text) => functions.retain(|function| function.description.to_lowercase().contains(text)),
            None => functions.retain(|function| function.is_ours),
        }
        let rows = functions.into_iter().map(|function| [function.syntax, function.description]);
        self.printer.list(list(["function", "description"], rows.collect())?)?;
        if wanted.is_none() {
            self.confirm(&format!(".functions TEXT searches all {all} functions"));
        }
        Ok(())
    }

    pub(super) fn runs(&mut self, _: &[&str]) -> Result<()> {
        let last_sql = self.last_sql.take();
        let result = self.seeing(None, |session| session.run_script(&crate::app::Script::typed(RUNS)));
        self.last_sql = last_sql;
        result
    }

    pub(super) fn list_parameters(&mut self) -> Result<()> {
        let rows = self.parameters.iter().map(|(name, value)| [name.clone(), value.clone().unwrap_or_default()]);
        self.printer.list(list(["parameter", "value"], rows.collect())?)
    }

    pub(super) fn help(&mut self, _: &[&str]) -> Result<()> {
        let palette = Palette::of(&std::io::stdout());
        let width = COMMANDS.iter().map(|command| command.name.len() + command.arguments.len()).max().unwrap_or(0);
        let mut text = String::new();
        for command in &COMMANDS {
            let (name, room) = (palette.paint(CYAN, command.name), width - command.name.len());
            text += &format!("{name} {:room$}  {}\n", command.arguments, command.about);
        }
        Ok(message::print(&(text + KEYS))?)
    }
}

pub(in crate::app) fn no_rows_of(table: &str) -> String {
    format!("SELECT * FROM \"{}\" LIMIT 0", table.replace('"', "\"\""))
}

/// Also warns of the files that cannot be used.
pub(crate) fn list_saved_queries(catalog: &Catalog) -> Result<RecordBatch> {
    catalog.problems().for_each(message::warning);
    let rows = catalog.iter().map(|query| {
        let parameters: Vec<_> = query.parameters.iter().map(synopsis).collect();
        [query.name.clone(), parameters.join(" "), query.summary.clone()]
    });
    list(["name", "parameters", "description"], rows.collect())
}

fn synopsis(Parameter { name, default, .. }: &Parameter) -> String {
    match default {
        Fallback::Required => name.clone(),
        Fallback::Null => format!("[{name}]"),
        Fallback::Value(value) => format!("[{name}={}]", shell_quoted(value)),
    }
}

/// Every map is of text, which is not worth the width.
fn short_type(name: &str) -> &str {
    if name == ColumnKind::Map.sql_name() { "MAP" } else { name }
}

fn texts<'a>(values: impl Iterator<Item = &'a String>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}

fn list<const N: usize>(names: [&str; N], rows: Vec<[String; N]>) -> Result<RecordBatch> {
    let column = |(index, name)| (name, texts(rows.iter().map(|row| &row[index])));
    Ok(RecordBatch::try_from_iter(names.into_iter().enumerate().map(column))?)
}

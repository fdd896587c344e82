//! SQL as people type it: reading statements, binding parameters, and DuckDB's dialect.

mod aliases;
pub(super) mod casts;
mod copy;
mod dialect;
mod json_paths;
mod limits;
pub(super) mod literals;
mod names;
pub(super) mod operators;
pub(super) mod params;
pub(super) mod rounding;
mod row_values;
pub(super) mod scope;
pub(super) mod syntax;
pub(super) mod text;
pub(super) mod walk;

use std::ops::ControlFlow;

use datafusion::common::SchemaError;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::Statement as DataFusionStatement;
use datafusion::sql::sqlparser::ast::{
    CreateView, DescribeAlias, Ident, ObjectName, ObjectType, Query, Statement, TableFactor, Visitor,
};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;
use futures::FutureExt;

use super::{Destination, SqlError, workarounds};
use dialect::Grammar;
pub(super) use literals::duration_seconds;
pub(super) use names::UniqueNames;
pub(crate) use text::{is_complete, parameter_names, split_statements};
use walk::walk;

/// A statement, by what the engine has to do for it.
pub(super) enum Command {
    /// Only blanks and comments.
    Nothing,
    /// A query, or the `EXPLAIN` of one.
    Query(Box<Statement>),
    Copy(Box<Statement>, Destination),
    Describe {
        table: Option<String>,
        query: Box<Statement>,
    },
    ShowTables,
    CreateView(Creation, Box<Query>),
    CreateTable(Creation, Box<Statement>),
    /// `INSERT`, `UPDATE` or `DELETE`.
    Change(Box<Statement>),
    Drop {
        names: Vec<String>,
        if_exists: bool,
    },
}

pub(super) struct Creation {
    pub(super) name: String,
    pub(super) or_replace: bool,
    pub(super) if_not_exists: bool,
}

pub(super) fn parse(sql: &str) -> Result<Command> {
    let tokens = syntax::rewrite_tokens(text::tokenize(sql)?, sql)?;
    limits::check_chains(&tokens)?;
    let mut parser =
        Parser::new(&Grammar).with_recursion_limit(limits::DEEPEST_NESTING).with_tokens_with_locations(tokens);
    let is_over = |parser: &mut Parser| {
        while parser.consume_token(&Token::SemiColon) {}
        parser.peek_token_ref().token == Token::EOF
    };
    if is_over(&mut parser) {
        return Ok(Command::Nothing);
    }
    let first = parser.peek_token();
    let command = if parser.parse_keyword(Keyword::COPY) {
        let (query, destination) = copy::parse(&mut parser, sql)?;
        Some(Command::Copy(prepared(Statement::Query(query)), destination))
    } else {
        classify(*prepared(parser.parse_statement()?))?
    };
    let Some(command) = command else {
        let help = "logquet runs queries, EXPLAIN, DESCRIBE, SHOW TABLES, COPY ... TO, CREATE VIEW and CREATE TABLE";
        let error = SqlError::new(format!("this {} statement is not supported", first.to_string().to_uppercase()));
        return Err(error.at(text::span(sql, first.span)).with_help(help).into());
    };
    if !is_over(&mut parser) {
        return Ok(parser.expected("end of statement", parser.peek_token())?);
    }
    Ok(command)
}

fn prepared(mut statement: Statement) -> Box<Statement> {
    limits::balance(&mut statement);
    names::name_columns(&mut statement);
    limits::flatten(&mut statement);
    aliases::mark_volatile(&mut statement);
    syntax::rewrite_tree(&mut statement);
    Box::new(statement)
}

/// Plans a statement whose tables are loaded, and whose parameters are bound.
pub(super) fn plan(mut statement: Statement, session: &SessionState) -> Result<LogicalPlan> {
    json_paths::expand(&mut statement)?;
    workarounds::spell_out_using(&mut statement, &|part| plan_with_repairs(part, session));
    plan_with_repairs(statement, session)
}

/// Some valid SQL is told from the rest only by DataFusion's error. It is then rewritten, and planned again.
fn plan_with_repairs(mut statement: Statement, session: &SessionState) -> Result<LogicalPlan> {
    loop {
        let planning = session.statement_to_plan(DataFusionStatement::Statement(Box::new(statement.clone())));
        let error = match planning.now_or_never().ok_or_else(|| SqlError::new("a table is not loaded"))? {
            Ok(plan) => return Ok(plan),
            Err(error) => error,
        };
        let first = error.iter().next().unwrap_or(&error);
        let is_repaired = match first.find_root() {
            DataFusionError::SchemaError(cause, _) if matches!(**cause, SchemaError::FieldNotFound { .. }) => {
                let SchemaError::FieldNotFound { field, .. } = &**cause else { return Err(error) };
                let place = field.spans.first().or_else(|| first.diagnostic()?.span);
                field.relation.is_none()
                    && aliases::expand(&mut statement, &field.name, place, &|part| plan_with_repairs(part, session))?
            }
            cause => names::repair(&mut statement, cause) || workarounds::repair_clashing_names(&mut statement, cause),
        };
        if !is_repaired {
            return Err(error);
        }
    }
}

/// `None` for a statement that is not supported. Only those listed here run, so none can change the store.
fn classify(statement: Statement) -> Result<Option<Command>> {
    let describe = |table: &ObjectName| -> Result<Command> {
        Ok(Command::Describe { table: Some(table_name(table)), query: prepared(Statement::Query(all_of(table)?)) })
    };
    Ok(Some(match statement {
        Statement::Query(ref query) if syntax::only_reads(query) => Command::Query(Box::new(statement)),
        Statement::Explain { statement: ref inner, describe_alias, .. } => {
            match (classify(*inner.clone())?, describe_alias) {
                (Some(Command::Query(_)), DescribeAlias::Explain) => Command::Query(Box::new(statement)),
                (Some(Command::Query(query)), _) => Command::Describe { table: None, query },
                _ => return Ok(None),
            }
        }
        Statement::ExplainTable { table_name, .. } => describe(&table_name)?,
        Statement::ShowTables { .. } => Command::ShowTables,
        Statement::CreateView(view) if !view.materialized && syntax::only_reads(&view.query) => {
            let name = table_name(&view.name);
            let creation = Creation { name, or_replace: view.or_replace, if_not_exists: view.if_not_exists };
            Command::CreateView(creation, with_column_names(view)?)
        }
        Statement::CreateTable(mut table)
            if !table.external && table.query.as_deref().is_none_or(syntax::only_reads) =>
        {
            let name = table_name(&table.name);
            let creation = Creation { name, or_replace: table.or_replace, if_not_exists: table.if_not_exists };
            // Every table is temporary.
            table.temporary = false;
            Command::CreateTable(creation, Box::new(Statement::CreateTable(table)))
        }
        // DataFusion would leave out the subquery's condition, and change every row.
        Statement::Update(_) | Statement::Delete(_) if has_subquery(&statement) => {
            let help = "write CREATE OR REPLACE TABLE t AS SELECT ... FROM t";
            return Err(SqlError::new("UPDATE and DELETE cannot have a subquery").with_help(help).into());
        }
        Statement::Insert(_) | Statement::Update(_) | Statement::Delete(_) => Command::Change(Box::new(statement)),
        Statement::Drop { object_type: ObjectType::Table | ObjectType::View, names, if_exists, .. } => {
            Command::Drop { names: names.iter().map(table_name).collect(), if_exists }
        }
        _ => return Ok(None),
    }))
}

fn has_subquery(statement: &Statement) -> bool {
    struct Queries;
    impl Visitor for Queries {
        type Break = ();
        fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            ControlFlow::Break(())
        }
    }
    walk(statement, &mut Queries)
}

fn parse_query(sql: &str) -> Result<Box<Query>> {
    Ok(Parser::new(&Grammar).try_with_sql(sql)?.parse_query()?)
}

fn all_of(table: &ObjectName) -> Result<Box<Query>> {
    parse_query(&format!("SELECT * FROM {table}"))
}

/// The view's query, under the names of `CREATE VIEW v (a, b)` if it gives any.
fn with_column_names(view: CreateView) -> Result<Box<Query>> {
    if view.columns.is_empty() {
        return Ok(view.query);
    }
    let names: Vec<String> = view.columns.iter().map(|column| column.name.to_string()).collect();
    parse_query(&format!("SELECT * FROM ({}) AS named({})", view.query, names.join(", ")))
}

/// The query of a `CREATE VIEW` statement.
pub(super) fn view_query(sql: &str) -> Result<Box<Query>> {
    match parse(sql)? {
        Command::CreateView(_, query) => Ok(query),
        _ => Err(SqlError::new("the definition is not that of a view").into()),
    }
}

/// The table that an `INSERT`, `UPDATE` or `DELETE` changes: the first that it names.
pub(super) fn changed_table(statement: &Statement) -> Option<String> {
    struct First(Option<String>);
    impl Visitor for First {
        type Break = ();
        fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
            self.0 = Some(table_name(name));
            ControlFlow::Break(())
        }
    }
    let mut first = First(None);
    walk(statement, &mut first);
    first.0
}

/// The names that stand where a table would, but are called with arguments.
pub(super) fn table_functions(statement: &Statement) -> Vec<String> {
    struct Names(Vec<String>);
    impl Visitor for Names {
        type Break = ();
        fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
            if let TableFactor::Table { name, args: Some(_), .. } = factor {
                self.0.push(table_name(name));
            }
            ControlFlow::Continue(())
        }
    }
    let mut names = Names(Vec::new());
    walk(statement, &mut names);
    names.0
}

pub(super) fn table_name(name: &ObjectName) -> String {
    name.0.last().and_then(|part| part.as_ident()).map(normalised).unwrap_or_default()
}

/// A name as DataFusion looks it up: in lower case unless it is quoted.
pub(super) fn normalised(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

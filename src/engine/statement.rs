//! Carries out one statement.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::physical_plan::execute_stream;
use datafusion::physical_plan::memory::MemoryStream;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::sql::sqlparser::ast::{Query, Statement};
use futures::TryStreamExt;

use super::catalog::{Catalog, Defined, built_in};
use super::error::type_name;
use super::plan::{self, StopOnDrop};
use super::sql::{self, Command, Creation, params};
use super::{Params, Rows, Shared, SqlError};

pub(super) struct Execution {
    shared: Arc<Shared>,
    catalog: Catalog,
    sql: Arc<str>,
}

impl Execution {
    pub(super) fn new(shared: Arc<Shared>, run: Option<String>, sql: &str) -> Execution {
        let mut catalog = shared.catalog();
        catalog.scope.run = run;
        Execution { catalog, shared, sql: sql.into() }
    }

    pub(super) async fn start(mut self, params: Params) -> Result<Rows, SqlError> {
        let started = self.dispatch(&params).await;
        started.map_err(|error| SqlError::explain(error, &self.sql, &self.shared.session))
    }

    async fn dispatch(&mut self, params: &Params) -> Result<Rows> {
        match sql::parse(&self.sql)? {
            Command::Nothing => Ok(Rows::nothing()),
            Command::Query(statement) => {
                let plan = self.plan(*statement, params).await?;
                self.run(&plan).await
            }
            Command::Copy(statement, destination) => {
                let plan = self.plan(*statement, params).await?;
                Ok(self.run(&plan).await?.bound_for(destination))
            }
            Command::Describe { table, query } => {
                let plan = self.plan(*query, params).await?;
                self.show(describe(&plan, table.as_deref())?)
            }
            Command::ShowTables => self.show(self.list_tables()?),
            Command::CreateView(creation, query) => self.create_view(creation, query, params).await,
            Command::CreateTable(creation, statement) => self.create_table(creation, *statement, params).await,
            Command::Change(statement) => self.change(*statement, params).await,
            Command::Drop { names, if_exists } => self.drop_defined(&names, if_exists),
        }
    }

    async fn plan(&mut self, statement: Statement, params: &Params) -> Result<LogicalPlan> {
        let bound = params::bind(statement, params, &self.sql, &mut self.catalog).await?;
        self.catalog.plan(bound).await
    }

    async fn run(&self, plan: &LogicalPlan) -> Result<Rows> {
        let session = &self.catalog.session;
        let physical = session.create_physical_plan(plan).await?;
        let stop = StopOnDrop::default();
        let is_query = !matches!(plan, LogicalPlan::Explain(_) | LogicalPlan::Analyze(_) | LogicalPlan::Dml(_));
        // A recursion's rounds share a table, which cannot be sent.
        let is_recursive = || physical.exists(|step| Ok(step.is::<RecursiveQueryExec>()));
        let stream = match &self.shared.cluster {
            Some(cluster) if is_query && self.catalog.reads_store() && !is_recursive()? => {
                cluster.execute(physical, session).await?
            }
            Some(_) => execute_stream(stop.watch(plan::refine(physical)?)?, session.task_ctx())?,
            None => execute_stream(stop.watch(physical)?, session.task_ctx())?,
        };
        Ok(self.drive(stream, stop))
    }

    fn drive(&self, stream: SendableRecordBatchStream, stop: StopOnDrop) -> Rows {
        let (shared, sql) = (self.shared.clone(), self.sql.clone());
        Rows::drive(stream, stop, move |error| SqlError::explain(error, &sql, &shared.session))
    }

    fn show(&self, batch: RecordBatch) -> Result<Rows> {
        let schema = batch.schema();
        Ok(self.drive(Box::pin(MemoryStream::try_new(vec![batch], schema, None)?), StopOnDrop::default()))
    }

    fn list_tables(&self) -> Result<RecordBatch> {
        let defined = self.catalog.scope.defined.keys().map(|name| (name.as_str(), None));
        let (names, descriptions): (Vec<&str>, Vec<Option<&str>>) =
            built_in().map(|table| (table.name, Some(table.description))).chain(defined).unzip();
        let columns: [(&str, ArrayRef); 2] =
            [("name", Arc::new(StringArray::from(names))), ("description", Arc::new(StringArray::from(descriptions)))];
        Ok(RecordBatch::try_from_iter(columns)?)
    }

    /// Whether `creation` is to go ahead.
    fn may_create(&self, Creation { name, or_replace, if_not_exists }: &Creation) -> Result<bool> {
        refuse_built_in(name)?;
        let exists = self.catalog.scope.defined.contains_key(name);
        if exists && !or_replace && !if_not_exists {
            let error = SqlError::new(format!("'{name}' exists already")).about(name);
            return Err(error.with_help("CREATE OR REPLACE replaces it").into());
        }
        Ok(!exists || *or_replace)
    }

    async fn create_view(&mut self, creation: Creation, query: Box<Query>, params: &Params) -> Result<Rows> {
        if !self.may_create(&creation)? {
            return Ok(Rows::nothing());
        }
        let bound = params::bind(Statement::Query(query), params, &self.sql, &mut self.catalog).await?;
        let Statement::Query(query) = bound.clone() else { unreachable!("binding changes only values") };
        // With the view in place, so that one made from itself is refused now.
        let mut trial = self.shared.catalog();
        trial.scope.defined.insert(creation.name.clone(), Defined::View(query.clone()));
        let plan = trial.plan(bound).await?;
        trial.session.optimize(&plan)?;
        self.shared.scope().defined.insert(creation.name, Defined::View(query));
        Ok(Rows::nothing())
    }

    async fn create_table(&mut self, creation: Creation, statement: Statement, params: &Params) -> Result<Rows> {
        if !self.may_create(&creation)? {
            return Ok(Rows::nothing());
        }
        let LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(create)) = self.plan(statement, params).await? else {
            return Err(SqlError::new("this form of CREATE TABLE is not supported").into());
        };
        let memory = MemoryConsumer::new("table").register(&self.catalog.session.runtime_env().memory_pool);
        let mut rows = self.run(&create.input).await?;
        let mut batches = Vec::new();
        while let Some(batch) = rows.next().await.transpose()? {
            memory.try_grow(batch.get_array_memory_size())?;
            batches.push(batch);
        }
        let table = MemTable::try_new(rows.schema(), vec![batches])?
            .with_column_defaults(create.column_defaults.into_iter().collect());
        let defined = Defined::Table { rows: Arc::new(table), _memory: Arc::new(memory) };
        self.shared.scope().defined.insert(creation.name, defined);
        Ok(Rows::nothing())
    }

    /// `INSERT`, `UPDATE` or `DELETE`.
    async fn change(&mut self, statement: Statement, params: &Params) -> Result<Rows> {
        let target = sql::changed_table(&statement).unwrap_or_default();
        refuse_built_in(&target)?;
        if !matches!(self.catalog.scope.defined.get(&target), Some(Defined::Table { .. })) {
            return Err(SqlError::new("only a table made with CREATE TABLE can be changed").about(&target).into());
        }
        let plan = self.plan(statement, params).await?;
        let session = &self.catalog.session;
        let physical = plan::refine(session.create_physical_plan(&plan).await?)?;
        execute_stream(physical, session.task_ctx())?.try_for_each(async |_count| Ok(())).await?;
        Ok(Rows::nothing())
    }

    fn drop_defined(&self, names: &[String], if_exists: bool) -> Result<Rows> {
        for name in names {
            refuse_built_in(name)?;
            if !if_exists && !self.catalog.scope.defined.contains_key(name) {
                return Err(self.catalog.no_such_table(name).into());
            }
        }
        self.shared.scope().defined.retain(|name, _| !names.contains(name));
        Ok(Rows::nothing())
    }
}

fn refuse_built_in(name: &str) -> Result<(), SqlError> {
    if built_in().any(|table| table.name == name) {
        let error = SqlError::new(format!("'{name}' belongs to the store, which SQL cannot change")).about(name);
        return Err(error.with_help("`logquet ingest` adds runs, and `logquet remove` takes them out"));
    }
    Ok(())
}

fn describe(plan: &LogicalPlan, table: Option<&str>) -> Result<RecordBatch> {
    let fields = plan.schema().fields();
    let columns = built_in().find(|definition| Some(definition.name) == table).map_or(&[][..], |found| &found.columns);
    let description = |name: &str| columns.iter().find(|column| column.name == name).map(|column| column.description);
    let described: [(&str, ArrayRef); 4] = [
        ("column_name", Arc::new(StringArray::from_iter_values(fields.iter().map(|field| field.name())))),
        ("column_type", Arc::new(StringArray::from_iter_values(fields.iter().map(|it| type_name(it.data_type()))))),
        ("nullable", Arc::new(fields.iter().map(|field| Some(field.is_nullable())).collect::<BooleanArray>())),
        ("description", Arc::new(fields.iter().map(|field| description(field.name())).collect::<StringArray>())),
    ];
    Ok(RecordBatch::try_from_iter(described)?)
}

//! Makes Rust of `schemas/`: the enum `Table`, and for each table a struct with a field for each column.
//!
//! So a column is filled by its name, and one that is added to a schema does not compile until it has a value.

#[path = "src/schema/definition.rs"]
mod definition;

use std::fs;
use std::path::Path;

use definition::{Column, ColumnKind, Definition};

fn main() {
    // `include_dir!` does not tell Cargo what it read, so a changed or new saved query would not be built in.
    println!("cargo::rerun-if-changed=queries");
    println!("cargo::rerun-if-changed=schemas");

    let order = fs::read_to_string("schemas/order.txt").expect("schemas/order.txt lists the tables");
    let listed: Vec<&str> = order.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    refuse_unlisted_files(&listed);
    let (private, public): (Vec<&str>, Vec<&str>) = listed.iter().partition(|name| name.starts_with("private/"));
    let (views, mut tables): (Vec<_>, Vec<_>) = public.into_iter().map(read).partition(|found| found.is_view);
    let public_tables = tables.len();
    tables.extend(private.into_iter().map(read));

    let folder = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    let write = |file: &str, code: String| fs::write(Path::new(&folder).join(file), code).expect("OUT_DIR is writable");
    write("tables.rs", table_enum(&tables, public_tables, &views));
    write("rows.rs", tables.iter().map(row_struct).collect());
}

fn refuse_unlisted_files(listed: &[&str]) {
    for entry in fs::read_dir("schemas").expect("schemas/ is a folder").flatten() {
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".sql") {
            assert!(listed.contains(&name), "add '{name}' to schemas/order.txt");
        }
    }
}

fn read(name: &str) -> Definition {
    let path = format!("schemas/{name}.sql");
    let sql = fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {path}: {error}"));
    Definition::parse(sql.leak())
}

/// `test_results` is `TestResults`.
fn variant(table: &Definition) -> String {
    table.name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn table_enum(tables: &[Definition], public: usize, views: &[Definition]) -> String {
    let variants: String =
        tables.iter().map(|it| format!("#[doc = {:?}] {},\n", it.description, variant(it))).collect();
    let list = |tables: &[Definition]| tables.iter().map(|it| format!("Table::{}, ", variant(it))).collect::<String>();
    let sql = |definitions: &[Definition]| format!("{:?}", definitions.iter().map(|it| it.sql).collect::<Vec<_>>());
    let (all_list, public_list, table_sql, view_sql) = (list(tables), list(&tables[..public]), sql(tables), sql(views));
    let (all, view_count) = (tables.len(), views.len());
    format!(
        r#"
        /// A table of the store.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(crate) enum Table {{ {variants} }}

        impl Table {{
            pub(crate) const ALL: [Table; {all}] = [{all_list}];
            /// The tables that users see.
            pub(crate) const PUBLIC: [Table; {public}] = [{public_list}];
        }}

        const TABLE_SQL: [&str; {all}] = {table_sql};
        const VIEW_SQL: [&str; {view_count}] = {view_sql};
        "#
    )
}

fn row_struct(table: &Definition) -> String {
    let (name, description) = (variant(table), table.description);
    let fields: String = table.columns.iter().map(field).collect();
    let fills: String = table.columns.iter().map(fill).collect();
    format!(
        r#"
        #[doc = {description:?}]
        pub(crate) struct {name}Row<'a> {{ {fields} }}

        impl TableRow for {name}Row<'_> {{
            const TABLE: Table = Table::{name};

            #[inline(always)]
            fn fill(&self, row: &mut Row<'_>) {{ {fills} }}
        }}
        "#
    )
}

fn field(column: &Column) -> String {
    let value = match column.kind.expect("a table's column has a type") {
        ColumnKind::Text => "&'a str",
        ColumnKind::Integer | ColumnKind::Timestamp => "i64",
        ColumnKind::Double => "f64",
        ColumnKind::Boolean => "bool",
        ColumnKind::Map => "&'a Attrs",
    };
    let value = if column.nullable { format!("Option<{value}>") } else { value.to_owned() };
    format!("#[doc = {:?}] pub(crate) r#{}: {value},\n", column.description, column.name)
}

fn fill(column: &Column) -> String {
    let value = format!("self.r#{}", column.name);
    match column.kind.expect("a table's column has a type") {
        ColumnKind::Text => format!("row.text({value});\n"),
        ColumnKind::Integer | ColumnKind::Timestamp => format!("row.integer({value});\n"),
        ColumnKind::Double => format!("row.double({value});\n"),
        ColumnKind::Boolean => format!("row.boolean({value});\n"),
        ColumnKind::Map => format!("row.map({value}.iter());\n"),
    }
}

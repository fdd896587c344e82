//! Each fault that is worked around: DataFusion alone must still have it, and logquet must not.

use datafusion::prelude::{SessionConfig, SessionContext};
use futures::executor::block_on;

use crate::engine::tests::lines;
use crate::engine::{Engine, Params, Settings};

const TABLES: [&str; 3] = [
    "CREATE TABLE a AS SELECT * FROM (VALUES (1, 'x'), (1, 'x'), (200, 'y'), (NULL, NULL)) AS t(n, word)",
    "CREATE TABLE b AS SELECT * FROM (VALUES (1, 'x'), (3, NULL)) AS t(n, word)",
    "CREATE TABLE c AS SELECT n, named_struct('job', word, 'code', word) AS attrs FROM b",
];

/// The file of the workaround, a query, and its right answer.
const FAULTS: &[(&str, &str, &str)] = &[
    ("fields", "SELECT n, attrs['job'] FROM (SELECT n + 1 AS n, attrs FROM c WHERE n < 2)", "2|x"),
    ("windows/framed", "SELECT string_agg(n::TEXT, '+') OVER (ORDER BY n ROWS 1 PRECEDING) FROM b", "1;1+3"),
    (
        "recursion",
        "WITH RECURSIVE r AS (SELECT 0 AS i, (to_timestamp(n)::DATE < DATE '2025-06-10') IS FALSE AS late FROM b
                              UNION ALL SELECT i + 1, true FROM r WHERE i < 1)
         SELECT count(late) FROM r",
        "4",
    ),
    ("totals", "SELECT count(*) FROM (SELECT max(n) FROM b) WHERE (SELECT max(n) FROM b) = 7", "0"),
    ("chains", "SELECT n + 9223372036854775807 FROM b", "fails"),
    ("clashing_names", "SELECT sum(n), sum(n::DOUBLE) FROM b", "4|4.0"),
    ("clashing_names", "SELECT upper(word) AS word FROM b ORDER BY b.word NULLS LAST LIMIT 1", "X"),
    ("intervals", "SELECT count(*) FROM (SELECT INTERVAL '24 hours' UNION SELECT INTERVAL '1 day')", "1"),
    (
        "join_inputs",
        "SELECT c FROM (SELECT 1 AS c, value AS v FROM range(2, 3)) RIGHT JOIN range(4) ON value <= v AND value * 1 >= v
         ORDER BY c NULLS FIRST",
        "NULL;NULL;NULL;1",
    ),
    (
        "join_inputs",
        "SELECT v FROM (SELECT value % 2 AS j, value AS v FROM range(4) ORDER BY v LIMIT 4) l
         JOIN (SELECT value / 100 > 1 AS k, value % 2 AS j FROM range(6) ORDER BY k LIMIT 6) r ON l.j = r.j
         ORDER BY k, v LIMIT 4",
        "0;0;0;1",
    ),
    ("keys", "SELECT n FROM (SELECT n FROM b GROUP BY n) ORDER BY n::BOOLEAN, n DESC", "3;1"),
    ("lossy_casts", "SELECT count(*) FROM a WHERE try_cast(n AS TINYINT) > 3", "0"),
    ("lossy_casts", "SELECT count(*) FROM b WHERE try_cast((SELECT max(n) FROM a) AS TINYINT) > 3", "0"),
    (
        "moved_filters",
        "SELECT r.n FROM b l RIGHT JOIN a r ON l.n = r.n WHERE r.n > 0 AND (l.word IS DISTINCT FROM r.word)",
        "200",
    ),
    (
        "lost_order",
        "SELECT max(b.word) OVER (ORDER BY c), m, b.n FROM (SELECT 1 AS c, 'm' AS m, * FROM b) b JOIN a ON a.word = b.word",
        "x|m|1;x|m|1",
    ),
    ("negative_zero", "SELECT value FROM range(-1, 1) ORDER BY ceil(value::DOUBLE / 5), value DESC", "0;-1"),
    ("negative_zero", "SELECT count(*) OVER (PARTITION BY ceil(value::DOUBLE / 5)) FROM range(-1, 1)", "2;2"),
    ("negative_zero", "SELECT count(*) FROM range(-1, 1) WHERE ceil(value::DOUBLE / 5) IN (0, 7, 8, 9)", "2"),
    ("null_keys", "SELECT count(*) FROM b JOIN b o ON (b.word IS NOT DISTINCT FROM o.word) JOIN b p ON p.n = b.n", "2"),
    ("null_keys", "SELECT count(*) FROM b JOIN b o ON b.word = o.word JOIN b p ON (p.n IS NOT DISTINCT FROM b.n)", "1"),
    (
        "null_keys",
        "SELECT count(*) FROM b LEFT JOIN b o ON (b.n IS NOT DISTINCT FROM o.n) WHERE b.word = o.word",
        "1",
    ),
    (
        "running_extremes",
        "SELECT max(nullif(value, 0)) OVER (ORDER BY value) AS most FROM range(3) ORDER BY most NULLS LAST",
        "1;2;NULL",
    ),
    ("overflow", "SELECT sum(n * 3000000000000000000) FROM b", "fails"),
    (
        "series",
        "SELECT count(*) FROM range('2025-01-01'::TIMESTAMP(6), '2025-01-03'::TIMESTAMP(6), INTERVAL 1 DAY)",
        "2",
    ),
    ("set_operations", "SELECT n FROM a WHERE n = 1 EXCEPT ALL SELECT n FROM b", "1"),
    ("set_operations", "SELECT n FROM a INTERSECT ALL SELECT n FROM b", "1"),
    ("simplifier", "SELECT count(*) FROM a WHERE NOT (n IN (1, 2, 3, 4) AND n IN (5, 6, 7, 8))", "3"),
    ("subqueries", "SELECT count(*) FROM a WHERE n = 0 OR word NOT IN (SELECT word FROM b)", "0"),
    ("subqueries", "SELECT count(*) FROM a WHERE EXISTS (SELECT count(*) FROM b WHERE b.n = a.n AND b.n > 9)", "4"),
    ("subqueries", "SELECT (SELECT value FROM range(3) WHERE value > 5) IS NULL", "true"),
    ("subqueries", "SELECT (SELECT trim(' a') FROM b WHERE n > 5) IS NULL", "true"),
    ("using", "SELECT count(n) FROM a FULL JOIN b USING (n)", "4"),
    (
        "once",
        "SELECT count(*) FROM (SELECT random() AS r FROM range(200) GROUP BY value HAVING r < 0.5) WHERE r > 0.5",
        "0",
    ),
    (
        "moved_filters",
        "SELECT count(*) FROM (SELECT random() AS r FROM range(200) WHERE value <> 7) WHERE r < 0.5 AND r + 0 > 0.5",
        "0",
    ),
];

async fn ask_datafusion(sql: &str) -> datafusion::error::Result<String> {
    let context = SessionContext::new_with_config(SessionConfig::new().with_target_partitions(1));
    for table in TABLES {
        context.sql(table).await?.collect().await?;
    }
    Ok(lines(&context.sql(sql).await?.collect().await?).join(";"))
}

fn ask(engine: &Engine, sql: &str) -> String {
    block_on(engine.collect(sql, &Params::new())).map_or("fails".to_owned(), |batches| lines(&batches).join(";"))
}

#[tokio::test]
async fn every_workaround_is_still_needed() {
    let mut needless = Vec::new();
    for &(file, sql, right) in FAULTS {
        if ask_datafusion(sql).await.unwrap_or("fails".to_owned()) == right {
            needless.push(format!("{file}.rs: DataFusion now answers {sql}"));
        }
    }
    assert!(needless.is_empty(), "{needless:#?}");
}

#[test]
fn every_workaround_works() {
    let engine = Engine::new(None, Settings::default()).unwrap();
    TABLES.iter().for_each(|table| assert_eq!(ask(&engine, table), ""));
    let answers = FAULTS.iter().map(|&(_, sql, right)| (sql, ask(&engine, sql), right));
    let wrong: Vec<_> = answers.filter(|(_, found, right)| found != right).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// For `semi_joins.rs`.
#[tokio::test]
async fn datafusion_still_joins_every_copy_of_a_key() {
    let plan = ask_datafusion("EXPLAIN ANALYZE SELECT n FROM a WHERE n IN (SELECT n FROM a AS again)").await.unwrap();
    assert!(plan.contains("Semi") && !plan.contains("AggregateExec"), "{plan}");
    let engine = Engine::new(None, Settings::default()).unwrap();
    ask(&engine, TABLES[0]);
    assert!(ask(&engine, "EXPLAIN SELECT n FROM a WHERE n IN (SELECT n FROM a AS again)").contains("AggregateExec"));
}

/// For `windows/mod.rs`.
#[tokio::test]
async fn datafusion_still_counts_no_memory_for_a_window() {
    let runtime = datafusion::execution::runtime_env::RuntimeEnvBuilder::new().with_memory_limit(1 << 20, 1.0);
    let context = SessionContext::new_with_config_rt(
        SessionConfig::new().with_target_partitions(1),
        runtime.build_arc().unwrap(),
    );
    let sql = "SELECT max(value - most) FROM (SELECT value, max(value) OVER () AS most FROM range(1000000))";
    assert!(context.sql(sql).await.unwrap().collect().await.is_ok());
}

#[test]
fn a_window_spills_its_rows_and_needs_room_only_for_its_arguments() {
    let engine = Engine::new(None, Settings { memory_limit: Some(4 << 20), ..Settings::default() }).unwrap();
    let rows = "SELECT value, repeat('x', 200) || value AS text FROM range(50000)";
    let over = |argument: &str| {
        format!(
            "SELECT count(*), min(n), count_if(substr(text, 201)::INT = value) FROM (SELECT *, count({argument}) OVER () AS n FROM ({rows}))"
        )
    };
    assert_eq!(ask(&engine, &over("value")), "50000|50000|50000");
    assert_eq!(ask(&engine, &over("nullif(text, '')")), "fails");
}

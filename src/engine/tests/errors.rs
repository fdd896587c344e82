//! What a mistake is answered with.

use super::*;

#[test]
fn errors_point_at_the_place_and_say_what_to_try() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    let cases = [
        ("SELECT 'é', mesage FROM events", "[mesage] there is no column 'mesage'; did you mean 'message'?"),
        ("SELECT line FROM events\nWHERE time > now()", "[time] there is no column 'time'; did you mean 'ts'?"),
        (
            "FROM events WHERE level = \"error\"",
            "[\"error\"] there is no column 'error'; text goes in single quotes: 'error'",
        ),
        ("SELECT i.ts FROM events e, intervals i", "[i.ts] there is no column 'i.ts'; did you mean 'e.ts'?"),
        (
            "SELECT run FROM events, intervals",
            "[run] the column 'run' could be that of more than one table; put its table before it, as in e.run",
        ),
        ("FROM intervls", "[intervls] there is no table 'intervls'; did you mean 'intervals'?"),
        (
            "SELECT log_patern(message) FROM events",
            "[log_patern] there is no function 'log_patern'; did you mean 'log_pattern'?",
        ),
        (
            "SELECT frobnicate(1)",
            "[frobnicate] there is no function 'frobnicate'; `.functions` in the shell lists them",
        ),
        ("SELECT seconds(line) FROM events", "[seconds] seconds cannot take (BIGINT); it is called as seconds(x)"),
        (
            "SELECT sum(attrs['code']) FROM events",
            "[sum] sum cannot take (VARCHAR); try_cast(x AS DOUBLE) makes a number of text",
        ),
        (
            "SELECT median(end_ts - start_ts) FROM intervals",
            "[median] median cannot take (INTERVAL); seconds(x) makes a number of a difference of times",
        ),
        (
            "SELECT level, line FROM events GROUP BY level",
            "[line] the column 'line' is neither grouped nor aggregated; add it to GROUP BY, write GROUP BY ALL, or pick one with any_value(line)",
        ),
        (
            "FROM events WHERE attrs['code'] > 5",
            "[] cannot read 'none' as BIGINT; try_cast(value AS BIGINT) gives NULL where the text is something else",
        ),
        (
            "FROM events WHERE ts > 'noon'",
            "['noon'] cannot read 'noon' as a timestamp; write it as '2025-06-11 10:30' or '2025-06-11T10:30:00Z'",
        ),
        ("FROM events WHERE ts > 5.5", "[] cannot compare TIMESTAMP > DOUBLE"),
        ("FROM events WHERE duration_s > 5m", "[5m] 5m is not a number; a duration goes in quotes, such as '5m'"),
        ("FROM events WHERE count(*) > 1", "[] an aggregate cannot be in WHERE; use HAVING"),
        ("FROM events WHERE message ~ 'a('", "[] the regular expression is not valid: unclosed group"),
        ("SELECT regexp_extract(message, 'a', 2) FROM events", "['a'] the pattern has no group 2"),
        ("SELECT 1 // 0", "[] division by zero; nullif(divisor, 0) makes the result NULL"),
        ("SELECT error('no run ' || run) FROM intervals", "[] no run job/1"),
        ("SELEC 1", "[SELEC] syntax error at SELEC"),
        ("SELECT 1 FROM events WHERE", "[WHERE] syntax error: the statement ends where an expression should follow"),
        ("SELECT 1; SELECT 2", "[SELECT] syntax error at SELECT"),
        ("SELECT 'open", "['open] syntax error: unterminated string literal"),
    ];
    check(cases, |(sql, expected)| {
        let found = ask(&engine, sql)
            .unwrap_or_else(|error| format!("[{}] {error}", &sql[error.span.clone().unwrap_or_default()]));
        (sql.to_string(), found, expected.to_string())
    });
}

#[test]
fn no_error_names_the_insides() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    let inside = regex::Regex::new(
        r"(?i)datafusion|arrow|utf8|int64|float64|Timestamp\(|Exec\b|Expr\b|\{ ?\w+:|Some\(|coerc|planning",
    )
    .unwrap();
    let statements = [
        "SELECT message + 1 FROM events",
        "SELECT ts + ts, 1 FROM events",
        "SELECT -message FROM events",
        "SELECT attrs = 1 FROM events",
        "SELECT lower(attrs) FROM events",
        "SELECT substr(message) FROM events",
        "SELECT line['a'] FROM events",
        "SELECT CAST(attrs AS INT) FROM events",
        "SELECT CASE WHEN true THEN ts ELSE 1.5 END FROM events",
        "SELECT coalesce(ts, attrs) FROM events",
        "SELECT max(max(line)) FROM events",
        "SELECT row_number() FROM events",
        "SELECT date_trunc('fortnight', ts) FROM events",
        "SELECT INTERVAL 'long'",
        "SELECT 1 UNION SELECT 1, 2",
        "SELECT ts FROM events UNION SELECT attrs FROM events",
        "SELECT (SELECT line FROM events)",
        "SELECT (SELECT name FROM intervals WHERE start_ts < ts) FROM events",
        "SELECT line FROM events ORDER BY 3",
        "SELECT DISTINCT line FROM events ORDER BY ts",
        "FROM events WHERE line",
        "FROM events WHERE message AND line",
        "FROM events WHERE line LIKE 'a'",
        "FROM events WHERE ts IN (true)",
        "FROM events WHERE row_number() OVER () = 1",
        "FROM events LIMIT 'a'",
        "FROM events, events",
        "FROM events e ASOF JOIN intervals i MATCH_CONDITION (ts >= start_ts)",
        "FROM main.public.events",
        "FROM nothing(1)",
        "SELECT 1::UUID",
    ];
    check(statements, |sql| {
        let said = ask(&engine, sql).map_or_else(|error| error.to_string(), |_| "DataFusion took it".to_owned());
        (sql.to_string(), if inside.is_match(&said) { said } else { String::new() }, String::new())
    });
}

#[test]
fn sql_cannot_change_the_store() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    let store = fixture.store().display().to_string();
    for sql in [
        "DELETE FROM events",
        "UPDATE Events SET level = 'info'",
        "INSERT INTO events FROM events",
        "INSERT INTO public.events SELECT * FROM events",
        "EXPLAIN ANALYZE DELETE FROM events",
        "WITH a AS (SELECT 1) INSERT INTO events SELECT * FROM events",
        "SELECT 1 INTO events",
        "TRUNCATE events",
        "DROP TABLE events",
        "DROP VIEW patterns",
        "CREATE OR REPLACE TABLE events AS SELECT 1",
        "CREATE OR REPLACE VIEW events AS SELECT 1",
        "COPY events FROM 'a.csv'",
        &format!("INSERT INTO '{store}/events/0-run.parquet' SELECT * FROM events"),
        &format!("CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{store}/events/'"),
    ] {
        assert!(ask(&engine, sql).is_err(), "{sql}");
    }
    assert_eq!(ask(&engine, "SELECT count(*) FROM events").unwrap(), "900");
}

#[test]
fn only_a_table_needs_a_store() {
    let folder = TempDir::new().unwrap();
    let engine = Engine::new(Some(folder.path().join("absent")), Settings::default()).unwrap();
    assert_eq!(ask(&engine, "WITH events AS (SELECT 1) FROM events").unwrap(), "1");
    assert!(ask(&engine, "FROM patterns").unwrap_err().to_string().contains("logquet ingest"));
    assert_eq!(engine.run_names().unwrap(), [""; 0]);
}

#[test]
fn a_long_chain_is_answered_and_one_past_the_limit_refused() {
    let engine = Engine::new(None, Settings::default()).unwrap();
    let any_of = |terms: usize| (0..terms).map(|n| format!("value = {n}")).collect::<Vec<_>>().join(" OR ");
    assert_eq!(ask(&engine, &format!("SELECT count(*) FROM range(5000) WHERE {}", any_of(2000))).unwrap(), "2000");
    let sum = format!("SELECT value{} FROM range(2, 3)", " + value * 2 - 1".repeat(2000));
    assert_eq!(ask(&engine, &sum).unwrap(), "6002");
    assert_eq!(ask(&engine, &format!("SELECT length('a'{}) FROM range(1)", " || value".repeat(2000))).unwrap(), "2001");
    assert_eq!(ask(&engine, &format!("SELECT 1{} + 0.5", " + 1".repeat(200))).unwrap(), "201.5");
    for (sql, complaint) in [
        (format!("FROM range(1) WHERE {}", any_of(100_000)), "a chain of more than"),
        (format!("SELECT 1{}", "::INT".repeat(100_000)), "a chain of more than"),
        (format!("SELECT {}1{}", "(".repeat(300), ")".repeat(300)), "nested too deeply"),
    ] {
        assert!(ask(&engine, &sql).unwrap_err().message.contains(complaint), "{complaint}");
    }
}

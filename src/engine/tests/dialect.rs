//! What people type, and what they expect of it.

use super::*;

#[test]
fn functions() {
    let cases = [
        (
            r"regexp_extract('bay 42', 'bay (\d+)', 1), regexp_extract('bay 42', '\d'), regexp_extract('bay', '\d')",
            "42|4|NULL",
        ),
        (
            r"regexp_extract('ab', 'a(x)?', 1), regexp_extract(NULL, 'a'), regexp_extract_all('a1 b2', '\w(\d)', 1)",
            "NULL|NULL|[1, 2]",
        ),
        ("regexp_full_match('ab', 'a|ab'), regexp_full_match('ab', 'a'), regexp_matches('ab', 'a')", "true|false|true"),
        ("seconds('1h31m34s'), seconds('soon'), seconds(NULL), seconds(INTERVAL 2 DAY)", "5494.0|NULL|NULL|172800.0"),
        ("seconds(TIMESTAMP '2024-01-01 00:00:01.25' - TIMESTAMP '2024-01-01 00:00')", "1.25"),
        ("extract(epoch FROM TIMESTAMP '2024-01-01 00:00:01.25' - TIMESTAMP '2024-01-01')", "1.25"),
        ("epoch(TIMESTAMP '1970-01-01 00:01:00.5'), epoch_ms(TIMESTAMP '1970-01-01 00:01:00.5')", "60.5|60500"),
        ("strftime(TIMESTAMP '2025-03-01 10:00:01.5', '%-d %b %H:%M:%S.%g %f %%f')", "1 Mar 10:00:01.500 500000 %f"),
        ("strftime('%Y', TIMESTAMP '2025-03-01'), strftime(DATE '2025-03-01', '%j')", "2025|060"),
        ("strptime('01/Mar/2025:10:30:00 +0200', '%d/%b/%Y:%H:%M:%S %z')", "2025-03-01T08:30:00Z"),
        ("strptime('2025-03-01', '%Y-%m-%d'), strptime('soon', '%Y')", "2025-03-01T00:00:00Z|NULL"),
        ("time_bucket('5m', TIMESTAMP '2025-03-01 10:34:59')", "2025-03-01T10:30:00Z"),
        ("time_bucket(INTERVAL 1 WEEK, TIMESTAMP '1969-12-31 10:00')", "1969-12-29T00:00:00Z"),
        ("time_bucket(INTERVAL 3 MONTH, TIMESTAMP '2025-06-30 10:00')", "2025-04-01T00:00:00Z"),
        (
            "date_diff('minute', '2025-03-01 10:00:59', '2025-03-01 10:02'), date_diff('year', '2024-12-31', '2025-01-01')",
            "2|1",
        ),
        ("json_get_int('{\"a\": {\"b\": 7}}', 'a', 'b'), '{\"a\": 1}' ->> 'a'", "7|1"),
        ("to_json(MAP {'a': 'b'}), CAST(MAP {'a': 'b'} AS VARCHAR), to_json(NULL)", r#"{"a":"b"}|{"a":"b"}|NULL"#),
        ("round(fisher_exact(4, 1, 1, 8) * 2002), fisher_exact(1, NULL, 1, 1)", "46.0|NULL"),
        (
            "log_pattern('took 3s'), log_pattern(NULL), typeof(1), typeof('a'), len('é'), error(NULL)",
            "took <duration>|NULL|BIGINT|VARCHAR|1|NULL",
        ),
        ("coalesce(1, error('never')), CASE WHEN 1 > 2 THEN error('never') ELSE 'a' END, if(1 > 2, 'a', 'b')", "1|a|b"),
    ];
    let engine = Engine::new(None, Settings::default()).unwrap();
    let statements = cases.map(|(columns, row)| (format!("SELECT {columns}"), row));
    check_answers(&engine, &statements.each_ref().map(|(sql, row)| (sql.as_str(), *row)));
}

#[test]
fn arithmetic_and_literals() {
    check_answers(
        &Fixture::new().engine(),
        &[
            (
                "SELECT 1 / 2, 7 // 2, 7 % 2, 1_000 + 1, 1_000.5, CAST(1.6 AS INT), length('\\')",
                "0.5|3|1|1001|1000.5|2|1",
            ),
            ("SELECT count_if(level = 'error') / count(*), count_if(level = 'info' AND line = 1) FROM events", "0.2|3"),
            ("SELECT false IS DISTINCT FROM true AND 1 > 2, NULL IS NOT DISTINCT FROM NULL OR 1 > 2", "false|true"),
            (
                "SELECT coalesce(end_ts, 'infinity'), least(start_ts, '2025-03-01 10:01') FROM intervals WHERE ifnull(end_ts, '2200-01-01') > now() LIMIT 1",
                "9999-12-31T00:00:00Z|2025-03-01T10:01:00Z",
            ),
            (
                "SELECT seconds('5'::INTERVAL), seconds(INTERVAL '1h30m'), seconds(2.5 * INTERVAL 1 MINUTE)",
                "5.0|5400.0|150.0",
            ),
            ("SELECT INTERVAL '36 hours' > INTERVAL '1 day', seconds(INTERVAL (1 + 1) HOUR)", "true|7200.0"),
            (
                "SELECT count(*) FROM events WHERE ts >= '2025-03-01 10:04' AND ts < TIMESTAMP '2025-03-01 12:04:10+02:00'",
                "30",
            ),
            (
                "SELECT count(*) FROM events WHERE ts BETWEEN '2025-03-01 10:01' AND '2025-03-01T10:02Z' AND ts > '0001-01-01'",
                "183",
            ),
            ("SELECT count(*) FROM events WHERE ts::DATE = '2025-03-01' AND ts < now() - INTERVAL 1 DAY", "900"),
            ("SELECT count(*) FROM events WHERE duration_s > '42s' AND duration_s < INTERVAL '1 minute'", "12"),
            (
                "SELECT end_ts - start_ts > 5, end_ts - start_ts > '1m', start_ts + '1m' FROM intervals LIMIT 1",
                "true|false|2025-03-01T10:01:10Z",
            ),
            (
                "SELECT start_ts + (end_ts - start_ts) / 2, start_ts + to_seconds(1.5) FROM intervals LIMIT 1",
                "2025-03-01T10:00:14.500Z|2025-03-01T10:00:11.500Z",
            ),
        ],
    );
}

#[test]
fn order_by_all_takes_any_query() {
    check_answers(
        &Engine::new(None, Settings::default()).unwrap(),
        &[
            ("SELECT 2, 'a' UNION ALL SELECT 1, 'b' ORDER BY ALL", "1|b;2|a"),
            ("SELECT *, -value FROM range(3) ORDER BY ALL DESC LIMIT 2", "2|-2;1|-1"),
            ("FROM range(2, 3) UNION ALL FROM range(1) ORDER BY ALL", "0;2"),
        ],
    );
}

#[test]
fn the_shapes_of_queries() {
    check_answers(
        &Fixture::new().engine(),
        &[
            ("SELECT count(*) FROM (FROM intervals WHERE name = 'drain')", "3"),
            ("FROM events SELECT line, level WHERE level = 'error' LIMIT 2", "4|error;9|error"),
            ("WITH a AS (FROM (VALUES (1), (2)) t(n)) FROM a WHERE n > 1 UNION ALL FROM a ORDER BY 1", "1;2;2"),
            (
                "SELECT trim(BOTH ' ' FROM ' a '), extract(minute FROM ts), 1 IS DISTINCT FROM 2 FROM events LIMIT 1",
                "a|0|true",
            ),
            ("WITH a AS (SELECT 1 n) SELECT (n) FROM a", "1"),
            ("SELECT line * 2 AS twice, twice + 1 FROM events WHERE twice = 6 AND run = 'job/1'", "6|7"),
            ("SELECT line * 2 AS line FROM events WHERE line = 6 AND run = 'job/1'", "12"),
            ("SELECT duration_s FROM events ORDER BY duration_s DESC LIMIT 1", "42.714285714285715"),
            ("SELECT line FROM (SELECT line FROM events WHERE line < 3 ORDER BY line DESC)", "2;2;2;1;1;1"),
            ("SELECT level, count(*) FROM events GROUP BY ALL ORDER BY ALL", "error|180;info|360;warning|180;NULL|180"),
            ("SELECT level, count(*) FROM events GROUP BY level HAVING count(*) > 200 ORDER BY count(*)", "info|360"),
            (
                "SELECT attrs.URI, e.attrs.code, attrs ->> 'code', attrs['co' || substr(message, 0, 1) || 'de'] FROM events e WHERE line = 2 LIMIT 1",
                "/ovens|1|1|1",
            ),
            (
                "SELECT arg_max(line, duration_s), arg_min(line, duration_s), max_by(level, line), count_if(NULL) FROM events",
                "300|2|error|0",
            ),
            (
                "SELECT level, arg_max(run, line), arg_min(line, ts) FILTER (WHERE line > 9) FROM events WHERE level = 'error' GROUP BY 1",
                "error|job/1|14",
            ),
            (
                "SELECT count_if(level = 'info') OVER (ORDER BY line ROWS 1 PRECEDING) FROM events WHERE run = 'job/1' AND line < 5",
                "1;2;1;0",
            ),
            ("SELECT pattern, sum(records) FROM patterns GROUP BY 1", "tray <n> is ready|900"),
            ("SELECT count(*) FROM test_outcomes", "0"),
            ("SELECT count(*) FROM generate_series(1, 3)", "3"),
            ("-- nothing", ""),
        ],
    );
}

#[test]
fn columns_are_named_as_they_were_written() {
    let engine = Fixture::new();
    let engine = engine.engine();
    let cases = [
        ("SELECT max(ts), count(*) + 1, attrs['code'] FROM events GROUP BY 3", "max(ts) count(*) + 1 attrs['code']"),
        ("SELECT 1, 1, line, line, 2 AS line FROM events", "1 1_1 line line_1 line_2"),
        ("SELECT e.run, i.run FROM events e, intervals i", "run run_1"),
        ("SELECT n, * FROM (VALUES (1, 2)) t(m, n)", "n_1 m n"),
        ("SELECT * FROM (VALUES (1)) a(n), (VALUES (2)) b(n)", "n n_1"),
        ("DESCRIBE SELECT 1", "column_name column_type nullable description"),
    ];
    check(cases, |(sql, names)| {
        let schema = block_on(engine.execute(sql, &Params::new())).map(|rows| rows.schema());
        let join = |schema: arrow::datatypes::SchemaRef| {
            schema.fields().iter().map(|it| it.name().as_str()).collect::<Vec<_>>().join(" ")
        };
        (sql.to_string(), schema.map_or_else(|error| error.to_string(), join), names.to_string())
    });
}

#[test]
fn parameters_take_the_type_of_their_place() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    let cases = [
        ("SELECT $t, $n", "t=x';_DROP_TABLE_events;_-- n=007", "x'; DROP TABLE events; --|007"),
        ("SELECT line FROM events LIMIT $n OFFSET $n", "n=2", "3;4"),
        ("SELECT count(*) FROM (FROM events LIMIT $n)", "n", "900"),
        ("SELECT line * $x, $x || '!', line + $y FROM events LIMIT 1", "x=1.50 y=-2", "1.5|1.50!|-1"),
        ("SELECT $a + $b, round(1.26, $b), substr('abc', $b), $a", "a=2 b=1", "3|1.3|abc|2"),
        (
            "SELECT ts - $w, seconds(ts - $t) FROM events LIMIT 1",
            "w=1h30m t=2025-03-01_09:59",
            "2025-03-01T08:30:00Z|60.0",
        ),
        (
            "SELECT seconds(INTERVAL $w), seconds($w::INTERVAL), seconds(INTERVAL $n MINUTE)",
            "w=5m n=2",
            "300.0|300.0|120.0",
        ),
        ("SELECT count(DISTINCT time_bucket($w, ts)), count(DISTINCT date_bin($w, ts)) FROM events", "w=1m", "5|5"),
        (
            "SELECT count(*) FROM events WHERE duration_s > $d AND ts >= $t AND $on",
            "d=42s t=2025-03-01_10:04 on=true",
            "12",
        ),
        (
            "SELECT count(*) FROM events WHERE ($l IS NULL OR level = $l) AND run = coalesce($r, run)",
            "l r=job/2",
            "300",
        ),
        ("SELECT count(*) FROM events WHERE attrs[$k] = $v AND message LIKE '%' || $v || '%'", "k=code v=1", "21"),
        ("SELECT count(*) FROM generate_series(1, $n)", "n=4", "4"),
        (
            "SELECT $needle",
            "nedle=1",
            "the parameter $needle has no value; give it one with -p needle=VALUE, or did you mean $nedle?",
        ),
        ("FROM events LIMIT $n", "n=-1", "the parameter $n must be a whole number, 0 or more, not '-1'"),
        ("FROM events WHERE line = $n", "n=1_OR_true", "the parameter $n must be a number, not '1 OR true'"),
        (
            "FROM events WHERE ts > $t",
            "t=noon",
            "the parameter $t must be a time such as '2025-06-11 10:30', not 'noon'",
        ),
        (
            "SELECT ts + $w FROM events",
            "w=long",
            "cannot read 'long' as a duration; write it as '90s', '1h30m' or '5 minutes' (SQL)",
        ),
    ];
    check(cases, |(sql, params, expected)| {
        let found = ask_with(&engine, sql, params);
        (
            sql.to_string(),
            found.unwrap_or_else(|error| format!("{error}{}", if error.is_usage { "" } else { " (SQL)" })),
            expected.to_string(),
        )
    });
}

#[test]
fn views_and_tables_last_as_long_as_the_engine() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    check_answers(
        &engine,
        &[
            ("CREATE VIEW bad AS FROM events WHERE level = 'error'", ""),
            ("CREATE TEMP VIEW counted (n) AS SELECT count(*) FROM bad", ""),
            ("CREATE TEMP TABLE kept AS SELECT count(*) AS n FROM bad", ""),
            ("INSERT INTO kept VALUES (1), (2)", ""),
            ("DELETE FROM kept WHERE n = 2", ""),
            ("CREATE VIEW bad AS SELECT 1", "'bad' exists already; CREATE OR REPLACE replaces it"),
            ("CREATE OR REPLACE VIEW bad AS FROM counted", "the view 'counted' would be made from itself"),
        ],
    );
    engine.set_run(Some("job/2".to_owned())).unwrap();
    check_answers(&engine, &[("SELECT n FROM counted UNION ALL FROM kept", "60;180;1"), ("DROP VIEW counted", "")]);
    assert_eq!(engine.view_names(), ["bad", "kept"]);
}

#[test]
fn files_are_tables() {
    let fixture = Fixture::new();
    let folder = fixture.folder.path().display();
    fs::write(fixture.folder.path().join("a [1].csv"), "n,word\n1,\"two\nlines\"\n").unwrap();
    fs::write(fixture.folder.path().join("a.json"), r#" [{"n": 1}, {"n": 2}]"#).unwrap();
    check_answers(
        &Engine::new(None, Settings::default()).unwrap(),
        &[
            (&format!("SELECT count(*), max(attrs['shelf']) FROM '{folder}/store/events/*.parquet'"), "900|top"),
            (&format!("SELECT p.line FROM read_parquet('{folder}/store/events/1-run.parquet') p LIMIT 2"), "1;2"),
            (&format!("FROM '{folder}/a [1].csv'"), "1|two\nlines"),
            (&format!("FROM '{folder}/a.json'"), "1;2"),
            ("FROM 'absent.parquet'", "cannot read 'absent.parquet': there is no such file"),
        ],
    );
}

#[test]
fn copy_leaves_the_writing_to_the_caller() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    for (sql, format, rows) in [
        ("COPY intervals TO 'out'", None, 6),
        ("COPY (FROM events LIMIT 2) TO 'out' (FORMAT CSV, HEADER)", Some("csv"), 2),
        ("COPY (SELECT 1) TO 'out' WITH (FORMAT 'csv', DELIMITER '\\t');", Some("tsv"), 1),
        ("COPY (SELECT 1) TO 'out' STORED AS PARQUET", Some("parquet"), 1),
    ] {
        let result = block_on(engine.execute(sql, &Params::new())).unwrap();
        assert_eq!(result.destination(), Some(&Destination { path: "out".into(), format: format.map(str::to_owned) }));
        assert_eq!(lines(&block_on(result.collect()).unwrap()).len(), rows);
    }
}

#[test]
fn our_functions_are_all_in_the_manual() {
    let manual = include_str!("../../../docs/sql.md");
    for doc in Engine::new(None, Settings::default()).unwrap().function_docs().iter().filter(|doc| doc.is_ours) {
        assert!(
            manual.contains(&format!("| `{}` | {} |", doc.syntax, doc.description)),
            "| `{}` | {} |",
            doc.syntax,
            doc.description
        );
    }
}

//! Reading the store: which parts, in what order, and in how much memory and time.

use super::*;

#[test]
fn filters_agree_with_the_rows() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    ask(&engine, "CREATE TABLE copied AS FROM events").unwrap();
    for filter in [
        "true",
        "level = 'error'",
        "level IS NULL",
        "level IS DISTINCT FROM 'info' AND line > 120",
        "coalesce(level, 'none') LIKE '%n%' AND message LIKE '%1 is%'",
        "attrs['code'] = '3' OR attrs['shelf'] = 'top'",
        "attrs['code'] IS NULL AND run IN ('job/1', 'job/2')",
        "attrs['URI'] IS NOT NULL AND try_cast(attrs['code'] AS INT) > 4 AND cardinality(attrs) = 2",
        "line % 3 = 2 AND attrs['code'] > 4",
        "ts >= '2025-03-01 10:04:59' AND run NOT LIKE '%2'",
        "duration_s IS NULL AND pod IS NULL",
    ] {
        let rows = |table| {
            ask(&engine, &format!("SELECT run, line, message, attrs['code'], attrs FROM {table} WHERE {filter}"))
        };
        let expected = match filter.contains("> 4") && filter.starts_with("line") {
            true => rows("(FROM copied WHERE line % 3 = 2 LIMIT 1000)"),
            false => rows("copied"),
        };
        assert!(expected.as_ref().is_ok_and(|rows| !rows.is_empty()), "{filter}: {expected:?}");
        assert_eq!(rows("events"), expected, "{filter}");
    }
}

#[test]
fn rows_come_in_file_order() {
    let fixture = Fixture::new();
    let expected: Vec<String> =
        RUNS.iter().flat_map(|run| (4..300).step_by(5).map(move |line| format!("{run}|{line}"))).collect();
    assert_eq!(
        ask(&fixture.engine(), "SELECT run, line FROM events WHERE level = 'error'").unwrap(),
        expected.join(";")
    );
}

#[test]
fn results_do_not_depend_on_the_thread_count() {
    let fixture = Fixture::new();
    let engines =
        [1, 2, 7].map(|threads| fixture.engine_with(Settings { threads: Some(threads), ..Settings::default() }));
    for sql in [
        "SELECT message, sum(duration_s), string_agg(run, ''), any_value(line) FROM events GROUP BY 1",
        "SELECT DISTINCT line % 17, level FROM events",
        "SELECT run, line FROM events ORDER BY level LIMIT 25",
        "SELECT run, line FROM events ORDER BY ts DESC, attrs['code'] LIMIT 4",
        "SELECT run, line FROM events LIMIT 5 OFFSET 333",
        "SELECT line, row_number() OVER (PARTITION BY level) FROM events",
        "SELECT name FROM intervals UNION ALL SELECT message FROM events",
        "SELECT i.name, e.line FROM intervals i LEFT JOIN events e ON e.run = i.run AND e.ts = i.end_ts",
        "SELECT i.name, e.line FROM intervals i FULL JOIN events e ON e.ts BETWEEN i.start_ts AND i.end_ts",
    ] {
        let [one, two, seven] = engines.each_ref().map(|engine| ask(engine, sql).unwrap());
        assert!(one == two && one == seven, "{sql}");
        let plan = ask(&engines[0], &format!("EXPLAIN {sql}")).unwrap();
        assert!(
            plan.contains("InOrderExec")
                && !plan.contains("Repartition")
                && !plan.contains("CoalescePartitions")
                && !plan.contains("Merge"),
            "{plan}"
        );
    }
}

#[test]
fn the_top_rows_are_those_of_a_whole_sort() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    for order in
        ["ts DESC, run", "level NULLS FIRST, line, run", "attrs['code'] DESC, run, line", "duration_s, run DESC"]
    {
        let sql = format!("SELECT line, attrs['code'], run FROM events WHERE line <> 299 ORDER BY {order}");
        let all = ask(&engine, &sql).unwrap();
        let top: Vec<&str> = all.split(';').take(7).collect();
        assert_eq!(ask(&engine, &format!("{sql} LIMIT 7")).unwrap(), top.join(";"), "{order}");
    }
}

#[test]
fn of_equal_rows_the_earlier_are_on_top() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    for order in ["level", "level DESC", "level NULLS FIRST", "level DESC NULLS FIRST", "pod", "attrs['code'], level"] {
        let all = ask(&engine, &format!("SELECT run, line FROM events ORDER BY {order}, run, line")).unwrap();
        for count in [1, 25, 200, 800, 2000] {
            let top: Vec<&str> = all.split(';').take(count).collect();
            let sql = format!("SELECT run, line FROM events ORDER BY {order} LIMIT {count}");
            assert_eq!(ask(&engine, &sql).unwrap(), top.join(";"), "{sql}");
        }
    }
}

#[test]
fn top_rows_take_any_key_and_any_columns() {
    check_answers(
        &Fixture::new().engine(),
        &[
            ("SELECT count(*) FROM (FROM events ORDER BY random() LIMIT 5)", "5"),
            ("SELECT line, attrs FROM events ORDER BY [(line + 2) % 3, -line] LIMIT 1", "298|{}"),
            ("SELECT line FROM events ORDER BY duration_s > 40 DESC, ts - '1s' LIMIT 1 OFFSET 3", "283"),
            ("SELECT line FROM events ORDER BY NULL, length(message) DESC LIMIT 2", "11;12"),
            ("SELECT line FROM events WHERE level = 'none' ORDER BY ts LIMIT 2", ""),
        ],
    );
}

#[test]
fn a_bad_part_is_named_unless_the_run_rules_it_out() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes.truncate(100), |bytes| bytes.fill(0), |bytes| bytes[4..3000].fill(0xff)];
    for damage in damages.into_iter().map(Some).chain([None]) {
        let fixture = Fixture::new();
        let path = fixture.store().join("events/1-run.parquet");
        let mut bytes = fs::read(&path).unwrap();
        fs::remove_file(&path).unwrap();
        if let Some(damage) = damage {
            damage(&mut bytes);
            fs::write(&path, bytes).unwrap();
        }
        let engine = fixture.engine();
        assert!(ask(&engine, "SELECT max(line) FROM events").unwrap_err().message.contains("1-run.parquet"));
        assert_eq!(ask(&engine, "SELECT count(*) FROM events WHERE run LIKE '%1' OR run = 'job/3'").unwrap(), "600");
        engine.set_run(Some("job/3".to_owned())).unwrap();
        assert_eq!(ask(&engine, "SELECT count(*), min(run) FROM events").unwrap(), "300|job/3");
    }
}

#[test]
fn an_unknown_run_is_an_error() {
    let fixture = Fixture::new();
    let engine = fixture.engine_with(Settings { run: Some("2".to_owned()), ..Settings::default() });
    assert_eq!(ask(&engine, "FROM events").unwrap_err().to_string(), "there is no run '2'; did you mean 'job/2'?");
    assert!(engine.set_run(Some("absent".to_owned())).is_err());
}

#[test]
fn sorts_and_groupings_spill_and_a_join_says_that_it_cannot() {
    let engine = Engine::new(None, Settings { memory_limit: Some(8 << 20), ..Settings::default() }).unwrap();
    let wide = "(SELECT value AS n, repeat('x', 100) || value AS text FROM range(150_000))";
    check_answers(
        &engine,
        &[
            (
                &format!("SELECT max(text) = min(text), count(*) FROM (SELECT text, count(n) FROM {wide} GROUP BY 1)"),
                "false|150000",
            ),
            (&format!("SELECT n FROM {wide} ORDER BY text DESC OFFSET 149_999"), "0"),
        ],
    );
    let refusal = ask(&engine, &format!("SELECT count(*) FROM {wide} a JOIN {wide} b USING (text)")).unwrap_err();
    assert!(refusal.to_string().contains("--memory-limit"), "{refusal}");
}

/// With one thread, a later query is answered only if the first has let go of it. Else this test never ends.
#[test]
fn a_dropped_join_lets_go_of_its_thread() {
    let engine = Engine::new(None, Settings { threads: Some(1), ..Settings::default() }).unwrap();
    let many = "(SELECT value AS n, value // 9_000_000 AS one FROM range(500_000))";
    for condition in [
        "a.one = b.one",
        "a.one = b.one AND a.n + b.n < 0",
        "a.n + b.n < 0",
        "true",
        "a.n BETWEEN -b.n AND b.n + 500_000",
    ] {
        let sql = format!("SELECT max(a.n + b.n) FROM {many} a JOIN {many} b ON {condition}");
        let mut rows = block_on(engine.execute(&sql, &Params::new())).unwrap();
        std::thread::sleep(Duration::from_millis(300));
        assert!(futures::FutureExt::now_or_never(rows.next()).is_none(), "{condition}");
        drop(rows);
        assert_eq!(ask(&engine, "SELECT 1").unwrap(), "1");
    }
}

#[test]
fn a_session_of_ones_own_has_the_tables_and_functions() {
    let fixture = Fixture::new();
    let context = block_on(fixture.engine().session_context()).unwrap();
    let query = async {
        context.sql("SELECT log_pattern(min(example)), now() > min(first_ts) FROM patterns").await?.collect().await
    };
    let batches = tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(query).unwrap();
    assert_eq!(lines(&batches), ["tray <n> is ready|true"]);
}

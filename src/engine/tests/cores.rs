//! Sorts, groupings and windows on many threads and in little memory. Under test, a chunk has only 128 rows.

use super::*;

/// `n` in a scrambled order, a word that repeats, and a float whose sums depend on their order.
const ROWS: &str = "(
    SELECT value AS place, value * 7919 % 30011 AS n, nullif('a rather long word ' || value * 31 % 97, 'a rather long word 5') AS word,
           1 / (value + 3) AS share
    FROM range(30011))";

fn engine(threads: usize, memory_limit: Option<usize>) -> Engine {
    Engine::new(None, Settings { threads: Some(threads), memory_limit, ..Settings::default() }).unwrap()
}

fn word(place: usize) -> Option<String> {
    Some(place * 31 % 97).filter(|number| *number != 5).map(|number| format!("a rather long word {number}"))
}

#[test]
fn a_large_sort_keeps_equal_rows_in_their_order() {
    let sorted_by = |key: &dyn Fn(usize) -> (bool, Option<String>, usize)| {
        let mut places: Vec<usize> = (0..30011).collect();
        places.sort_by_key(|place| key(*place));
        places.iter().map(usize::to_string).collect::<Vec<_>>().join(";")
    };
    for (order, expected) in [
        ("n", sorted_by(&|place| (false, None, place * 7919 % 30011))),
        ("word", sorted_by(&|place| (word(place).is_none(), word(place), 0))),
        ("word NULLS FIRST, n % 3 DESC", sorted_by(&|place| (false, word(place), 2 - place * 7919 % 30011 % 3))),
    ] {
        for threads in [1, 3] {
            let found = ask(&engine(threads, None), &format!("SELECT place FROM {ROWS} ORDER BY {order}")).unwrap();
            assert!(found == expected, "{order} on {threads} threads");
        }
    }
}

#[test]
fn many_groups_are_whole_and_alike_on_any_threads() {
    let fixture = Fixture::new();
    let engines = [1, 4].map(|threads| fixture.engine_with(Settings { threads: Some(threads), ..Settings::default() }));
    let groups = "SELECT ts, level, count(*) AS n, sum(duration_s), count(*) FILTER (WHERE run = 'job/2') AS second
                  FROM events GROUP BY ALL";
    assert!(ask(&engines[0], &format!("EXPLAIN {groups}")).unwrap().contains("ParallelAggregateExec"));
    assert_eq!(ask(&engines[0], groups).unwrap(), ask(&engines[1], groups).unwrap());
    check_answers(
        &engines[1],
        &[
            (&format!("SELECT count(*), min(n), max(n), sum(second) FROM ({groups})"), "300|3|3|300"),
            (
                "SELECT level, attrs['shelf'], count(*) FROM events WHERE level IS NULL OR level = 'info' GROUP BY ALL ORDER BY ALL",
                "info|top|120;info|NULL|240;NULL|top|60;NULL|NULL|120",
            ),
        ],
    );
}

#[test]
fn windows_over_a_partition_that_does_not_fit_give_the_same_rows() {
    let (roomy, tight) = (engine(2, None), engine(2, Some(6 << 20)));
    for window in ["ORDER BY n", "PARTITION BY n < 29000 ORDER BY n"] {
        let sql = format!(
            "SELECT n, lag(word, 2) OVER w, lead(n) OVER w, row_number() OVER w, sum(share) OVER w, first_value(word) OVER w,
                    max(word) OVER (w ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING)
             FROM {ROWS} WINDOW w AS ({window})"
        );
        assert!(ask(&tight, &sql).unwrap() == ask(&roomy, &sql).unwrap(), "{window}");
    }
    let long = "SELECT max(total), count(before), max(number) FROM (
        SELECT sum(value) OVER w AS total, lag(repeat('x', 50) || value) OVER w AS before, row_number() OVER w AS number
        FROM range(200_000) WINDOW w AS (ORDER BY value))";
    assert_eq!(ask(&tight, long).unwrap(), "19999900000|199999|200000");
}

#[test]
fn explain_analyze_gives_the_rows_and_time_of_our_steps() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    for (sql, step, rows) in [
        ("SELECT line FROM events", "InOrderExec", 900),
        ("SELECT line FROM events ORDER BY ts LIMIT 7", "TopRowsExec", 7),
        ("SELECT line FROM events ORDER BY ts", "ParallelSortExec", 900),
        ("SELECT DISTINCT ts FROM events", "ParallelAggregateExec", 300),
        ("SELECT lag(line) OVER (ORDER BY ts) FROM events", "SpillingBoundedWindowAggExec", 900),
        ("SELECT 1 FROM events e JOIN intervals i ON e.ts BETWEEN i.start_ts AND i.end_ts", "TimeJoinExec", 90),
    ] {
        let plan = ask(&engine, &format!("EXPLAIN ANALYZE {sql}")).unwrap();
        let line = plan.lines().find(|line| line.contains(step)).unwrap_or_default();
        assert!(line.contains(&format!("output_rows={rows},")) && line.contains("elapsed_compute="), "{step}: {plan}");
    }
}

use std::collections::BTreeSet;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, TimestampMicrosecondArray};
use datafusion::datasource::MemTable;
use datafusion::physical_plan::{collect, displayable};
use datafusion::prelude::SessionContext;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::index::{Span, SpanIndex};
use super::*;
use crate::engine::tests::lines;
use crate::engine::{Settings, plan, session};

const YEAR: i64 = 365 * crate::text::time::DAY;

const CONDITIONS: [&str; 9] = [
    "b.s BETWEEN a.s AND a.e",
    "a.k = b.k AND a.s >= b.s AND a.s < b.e",
    "a.k = b.k AND a.s <= b.e AND b.s <= a.e",
    "a.s < b.e AND a.e > b.s AND a.id % 3 <> b.id % 2",
    "(a.k IS NOT DISTINCT FROM b.k) AND b.s >= a.s AND (a.e IS NULL OR b.s <= a.e)",
    "(b.e > a.s OR b.e IS NULL) AND (a.e IS NULL OR b.s < a.e)",
    "a.k = b.k AND b.s BETWEEN a.s - INTERVAL '2 microseconds' AND coalesce(a.e, '2200-01-01')",
    "a.id < b.id AND b.s BETWEEN a.s AND a.e",
    "b.id BETWEEN a.id - 1 AND a.id + a.k",
];

const QUERIES: [&str; 7] = [
    "SELECT a.id, b.id AS other, a.e FROM a JOIN b ON ?",
    "SELECT a.id, b.s FROM a LEFT JOIN b ON ?",
    "SELECT a.id, b.id AS other FROM a FULL JOIN b ON ?",
    "SELECT count(*) FROM a RIGHT JOIN b ON ?",
    "SELECT id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE ?)",
    "SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE ?)",
    "SELECT id FROM a WHERE id = 1 OR EXISTS (SELECT 1 FROM b WHERE ?)",
];

/// Mostly so close together that many are equal; sometimes unknown, or years or centuries away.
fn time() -> impl Strategy<Value = Option<i64>> {
    prop_oneof![8 => (0..12_i64).prop_map(Some), 1 => Just(None), 1 => (-200..200_i64).prop_map(|years| Some(years * YEAR))]
}

/// Rows of a key, a start and an end, which may come before the start, in three partitions.
fn table(runner: &mut TestRunner, rows: usize) -> Arc<MemTable> {
    let rows =
        vec((proptest::option::weighted(0.9, 0..2_i64), time(), time()), rows).new_tree(runner).unwrap().current();
    let times =
        |values: Vec<Option<i64>>| Arc::new(TimestampMicrosecondArray::from(values).with_timezone("UTC")) as ArrayRef;
    let batch = RecordBatch::try_from_iter_with_nullable([
        ("id", Arc::new(Int64Array::from_iter_values(0..rows.len() as i64)) as ArrayRef, false),
        ("k", Arc::new(rows.iter().map(|row| row.0).collect::<Int64Array>()), true),
        ("s", times(rows.iter().map(|row| row.1).collect()), true),
        ("e", times(rows.iter().map(|row| row.2).collect()), true),
    ])
    .unwrap();
    let cuts = [0, rows.len() / 3, rows.len() / 2, rows.len()];
    let partitions = cuts.windows(2).map(|cut| vec![batch.slice(cut[0], cut[1] - cut[0])]).collect();
    Arc::new(MemTable::try_new(batch.schema(), partitions).unwrap())
}

#[tokio::test]
async fn it_agrees_with_the_plain_join() {
    let mut runner = TestRunner::deterministic();
    let mut join_types = BTreeSet::new();
    for (a_rows, b_rows) in [(12, 40), (40, 12), (25, 30), (1, 9), (9, 0)] {
        // A cluster's client leaves its plans plain.
        let mut session = session::build(&Settings::default(), session::Placement::Cluster).unwrap();
        session.config_mut().options_mut().set("datafusion.execution.batch_size", "7").unwrap();
        // With the sides as written, and swapped, every type of join comes about.
        session.config_mut().options_mut().optimizer.join_reordering = a_rows > b_rows;
        let context = SessionContext::new_with_state(session);
        context.register_table("a", table(&mut runner, a_rows)).unwrap();
        context.register_table("b", table(&mut runner, b_rows)).unwrap();
        for sql in QUERIES.iter().flat_map(|query| CONDITIONS.map(|condition| query.replace('?', condition))) {
            let plain = async || context.sql(&sql).await.unwrap().create_physical_plan().await.unwrap();
            let refined = plan::refine(plain().await).unwrap();
            let shown = displayable(refined.as_ref()).indent(false).to_string();
            let (_, join) = shown.split_once("TimeJoinExec: join_type=").unwrap_or_else(|| panic!("{sql}\n{shown}"));
            join_types.insert(join.split(',').next().unwrap().to_owned());
            let rows = async |plan| lines(&collect(plan, context.task_ctx()).await.unwrap());
            let (mut found, mut expected) = (rows(refined).await, rows(plain().await).await);
            found.sort();
            expected.sort();
            assert_eq!(found, expected, "{sql}\n{shown}");
        }
    }
    assert_eq!(join_types.len(), 10, "{join_types:?}");
}

#[test]
fn the_index_finds_what_a_search_of_all_spans_finds() {
    let spans = vec((0..40_i128, 0..60_i128), 0..200);
    let run =
        TestRunner::deterministic().run(&(spans, 0..45_i128, 0..65_i128), |(spans, latest_start, earliest_end)| {
            let index =
                SpanIndex::new(spans.iter().zip(0..).map(|(&(start, end), row)| Span { start, end, row }).collect());
            let mut found: Vec<u32> = index.find(latest_start, earliest_end).collect();
            found.sort_unstable();
            let overlaps = |&row: &u32| spans[row as usize].0 <= latest_start && spans[row as usize].1 >= earliest_end;
            prop_assert_eq!(found, (0..spans.len() as u32).filter(overlaps).collect::<Vec<_>>());
            Ok(())
        });
    run.unwrap();
}

/// A walk from parent to parent would take 10^10 steps.
#[test]
fn spans_inside_one_another_are_passed_over_in_jumps() {
    let index =
        SpanIndex::new((0..100_000).map(|row| Span { start: row.into(), end: (200_000 - row).into(), row }).collect());
    assert_eq!((0..100_000).map(|_| index.find(200_000, 200_000).count()).sum::<usize>(), 100_000);
}

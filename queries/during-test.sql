-- The intervals, warnings and errors that overlapped a test, in time order.
--
-- The test is among the rows, so no rows means that no test of that name has a known time. An
-- interval or a test that never ended counts as still going. ts_inferred is true where the time
-- of the row, or of the test, was taken from a neighbouring record.
--
-- $test: Part of the test's name, in any case.
-- $status = NULL: Only attempts of this status, such as failed; all by default.
WITH attempts AS (
    SELECT run, name, attempt, start_ts, coalesce(end_ts, TIMESTAMPTZ '2200-01-01') AS end_ts, ts_inferred
    FROM test_results
    WHERE contains(lower(name), lower($test)) AND status = coalesce($status, status)
), problems AS (
    SELECT * FROM events e
    WHERE level IN ('warning', 'error', 'fatal')
      AND format NOT IN ('openshift_tests', 'go_test', 'ginkgo')  -- verdicts, which the tests' own rows give with better times
      -- A monitor span is a record too; list it once, as an interval.
      AND NOT EXISTS (SELECT 1 FROM intervals i
                      WHERE i.run = e.run AND i.source = e.source AND i.byte_offset = e.byte_offset
                        AND i.locator = e.locator)
)
SELECT i.start_ts AS ts, i.kind, i.name, i.message, i.level, i.duration_s, i.reason,
       coalesce(i.attrs['condition'] || '=' || i.attrs['status'], i.attrs['status'], i.attrs['alertstate'],
                i.attrs['connection'], i.attrs['phase']) AS state,
       i.ts_inferred OR t.ts_inferred AS ts_inferred, t.name AS test, t.attempt, t.run, i.source, i.line, i.byte_offset
FROM attempts t
JOIN intervals i ON i.run = t.run AND i.start_ts <= t.end_ts AND t.start_ts <= coalesce(i.end_ts, TIMESTAMPTZ '2200-01-01')
UNION ALL
SELECT e.ts, 'event', coalesce(e.pod, e.component, e.node), e.message, e.level, e.duration_s, e.reason, NULL,
       e.ts_inferred OR t.ts_inferred, t.name AS test, t.attempt, t.run, e.source, e.line, e.byte_offset
FROM attempts t
JOIN problems e ON e.run = t.run AND e.ts BETWEEN t.start_ts AND t.end_ts
ORDER BY ts, run, source, byte_offset, kind, name, test, attempt

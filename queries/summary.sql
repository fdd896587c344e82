-- Each run: its result, time span and counts.
--
-- The span is the job's own where it is known, else from the first record to the last.
WITH logged AS (
    SELECT run, min(ts) AS first_ts, max(ts) AS last_ts, count(*) AS events,
           count(*) FILTER (WHERE level IN ('error', 'fatal')) AS errors,
           count(*) FILTER (WHERE level = 'warning') AS warnings
    FROM events
    GROUP BY run
), tested AS (
    SELECT run, count(*) AS tests,
           count(*) FILTER (WHERE outcome = 'failed') AS failed,
           count(*) FILTER (WHERE outcome = 'flaky') AS flaky
    FROM test_outcomes
    GROUP BY run
)
SELECT r.run, r.result,
       coalesce(r.start_ts, l.first_ts) AS start_ts,
       coalesce(r.end_ts, l.last_ts) AS end_ts,
       coalesce(l.events, 0) AS events,
       coalesce(l.errors, 0) AS errors,
       coalesce(l.warnings, 0) AS warnings,
       coalesce(t.tests, 0) AS tests,
       coalesce(t.failed, 0) AS failed,
       coalesce(t.flaky, 0) AS flaky,
       coalesce(i.intervals, 0) AS intervals,
       coalesce(s.sources, 0) AS sources
FROM runs r
LEFT JOIN logged l ON l.run = r.run
LEFT JOIN tested t ON t.run = r.run
LEFT JOIN (SELECT run, count(*) AS intervals FROM intervals GROUP BY run) i ON i.run = r.run
LEFT JOIN (SELECT run, count(*) AS sources FROM sources GROUP BY run) s ON s.run = r.run
ORDER BY start_ts, r.run

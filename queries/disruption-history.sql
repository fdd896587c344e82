-- Each run's seconds of disruption, beside what is usual in its job.
--
-- The worst excess comes first. The median and the 95th percentile are over the job's runs that have
-- monitor data, this one included. A run in which the backend had no outage counts as 0 seconds.
--
-- $run = NULL: Only this run, by name or build number; all by default.
WITH monitored AS (
    SELECT run, build_id, coalesce(job, '') AS job FROM runs
    -- An operator's span without a locator comes from a dump.
    WHERE run IN (SELECT run FROM intervals
                  WHERE kind IN ('disruption', 'alert', 'node', 'pod', 'monitor') OR kind = 'operator' AND locator IS NOT NULL)
), outages AS (
    SELECT i.run, job, name AS backend, attrs['connection'] AS connection, count(*) AS outages, sum(duration_s) AS total_s
    FROM intervals i JOIN monitored m ON m.run = i.run
    WHERE kind = 'disruption'
    GROUP BY 1, 2, 3, 4
), every_run AS (
    SELECT m.run, m.build_id, b.*, o.outages, CASE WHEN o.run IS NULL THEN 0 ELSE o.total_s END AS total_s
    FROM (SELECT DISTINCT job, backend, connection FROM outages) b
    JOIN monitored m ON m.job = b.job
    LEFT JOIN outages o ON o.run = m.run AND o.backend = b.backend AND (o.connection IS NOT DISTINCT FROM b.connection)
), compared AS (
    SELECT *, median(total_s) OVER peers AS median_s, percentile_cont(total_s, 0.95) OVER peers AS p95_s,
           count(*) OVER peers AS runs
    FROM every_run
    WINDOW peers AS (PARTITION BY job, backend, connection)
)
SELECT backend, connection, outages, round(total_s, 3) AS total_s, round(median_s, 3) AS median_s,
       round(p95_s, 3) AS p95_s, runs, run
FROM compared
WHERE outages > 0 AND ($run IS NULL OR $run IN (run, build_id))
ORDER BY total_s - median_s DESC NULLS FIRST, backend, connection, run

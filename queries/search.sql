-- How common a text is: for each job that logged it, in how many runs.
--
-- It looks in log messages and in the failure messages of tests. failure_share is the part of the
-- job's failed runs that match. A run of no job stands for itself.
--
-- $text: The text to find, taken literally, in any case.
WITH matches AS (
    SELECT run FROM events WHERE contains(lower(message), lower($text))
    UNION
    SELECT run FROM test_results WHERE contains(lower(failure_message), lower($text))
)
SELECT coalesce(r.job, r.run) AS job,
       count(m.run) AS matching_runs,
       count(*) AS runs,
       count(*) FILTER (WHERE r.result IN ('failure', 'error')) AS failed_runs,
       round(avg(CASE WHEN m.run IS NULL THEN 0.0 ELSE 1.0 END)
             FILTER (WHERE r.result IN ('failure', 'error')), 3) AS failure_share,
       first_value(r.run ORDER BY r.start_ts, r.run) FILTER (WHERE m.run IS NOT NULL) AS first_run,
       first_value(r.payload ORDER BY r.start_ts, r.run) FILTER (WHERE m.run IS NOT NULL) AS first_payload
FROM runs r
LEFT JOIN matches m ON m.run = r.run
GROUP BY 1
HAVING count(m.run) > 0
ORDER BY matching_runs DESC, job

-- The ci-operator steps by the time that they take, the slowest first.
--
-- $limit = NULL: The most rows to return; all by default.
SELECT name AS step,
       max(duration_s) AS longest_s,
       round(median(duration_s), 3) AS median_s,
       count(DISTINCT run) AS runs,
       first_value(run ORDER BY duration_s DESC, run) AS longest_run
FROM intervals
WHERE kind = 'step' AND duration_s IS NOT NULL
GROUP BY name
ORDER BY longest_s DESC, step
LIMIT $limit

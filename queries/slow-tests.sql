-- Tests by the time that their attempts take, the slowest first.
--
-- $limit = NULL: The most rows to return; all by default.
SELECT name,
       max(duration_s) AS longest_s,
       round(median(duration_s), 3) AS median_s,
       count(*) AS attempts,
       first_value(run ORDER BY duration_s DESC, run) AS longest_run,
       suite, classname
FROM test_results
WHERE status <> 'skipped' AND duration_s IS NOT NULL
GROUP BY suite, classname, name
ORDER BY longest_s DESC, name, suite, classname
LIMIT $limit

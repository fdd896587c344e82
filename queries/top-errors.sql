-- Error messages grouped by pattern, the most frequent first.
--
-- $warnings = false: Whether warnings are counted too.
-- $limit = NULL: The most rows to return; all by default.
SELECT count(*) AS records,
       level,
       log_pattern(message) AS pattern,
       min(ts) AS first_ts,
       max(ts) AS last_ts,
       count(DISTINCT run) AS runs,
       min(concat_ws(' ', locator, message)) AS example,
       min(format) AS format,
       bool_or(ts_inferred) AS ts_inferred
FROM events
WHERE level IN ('error', 'fatal') OR level = 'warning' AND CAST($warnings AS BOOLEAN)
GROUP BY 2, 3
ORDER BY records DESC, pattern, level
LIMIT $limit

-- Error messages grouped by pattern, the most frequent first.
--
-- $limit = NULL: The most rows to return; all by default.
SELECT count(*) AS records,
       log_pattern(message) AS pattern,
       min(ts) AS first_ts,
       max(ts) AS last_ts,
       count(DISTINCT run) AS runs,
       min(message) AS example
FROM events
WHERE level IN ('error', 'fatal')
GROUP BY 2
ORDER BY records DESC, pattern
LIMIT $limit

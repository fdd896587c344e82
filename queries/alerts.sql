-- Alerts that fired or were pending: how often and how long; firing ones first.
--
-- A span that never ended counts in spans and unended, and adds no seconds.
SELECT name AS alert,
       attrs['alertstate'] AS state,
       attrs['severity'] AS severity,
       namespace,
       count(*) AS spans,
       round(sum(duration_s), 3) AS total_s,
       count(*) - count(end_ts) AS unended,
       count(DISTINCT run) AS runs,
       min(start_ts) AS first_ts
FROM intervals
WHERE kind = 'alert'
GROUP BY 1, 2, 3, 4
ORDER BY state, total_s DESC NULLS FIRST, alert, severity, namespace

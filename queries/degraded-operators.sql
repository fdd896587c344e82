-- Cluster operators that were degraded or unavailable: how often and how long.
--
-- The spans are the monitor's, and those that the Events and conditions of a dump add.
-- A span that never ended counts in spans and unended, and adds no seconds.
-- The reason is that of the longest span.
SELECT name AS operator,
       attrs['condition'] AS condition,
       count(*) AS spans,
       round(sum(duration_s), 3) AS total_s,
       max(duration_s) AS longest_s,
       count(*) - count(end_ts) AS unended,
       first_value(reason ORDER BY duration_s DESC NULLS FIRST, reason) AS reason,
       min(start_ts) AS first_ts
FROM intervals
WHERE kind = 'operator'
  AND (attrs['condition'] IN ('Degraded', 'Failing') AND attrs['status'] <> 'False'
       OR attrs['condition'] = 'Available' AND attrs['status'] <> 'True')
GROUP BY 1, 2
ORDER BY total_s DESC NULLS FIRST, operator, condition

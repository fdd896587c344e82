-- Backends that stopped answering: how often and how long, by kind of connection.
--
-- An outage that never ended counts in outages and unended, and adds no seconds.
SELECT name AS backend,
       attrs['connection'] AS connection,
       count(*) AS outages,
       round(sum(duration_s), 3) AS total_s,
       max(duration_s) AS longest_s,
       count(*) - count(end_ts) AS unended,
       count(DISTINCT run) AS runs,
       min(start_ts) AS first_ts
FROM intervals
WHERE kind = 'disruption'
GROUP BY 1, 2
ORDER BY total_s DESC NULLS FIRST, backend, connection

-- Containers that exited, by namespace, container and exit code; clean exits last.
SELECT namespace, container,
       try_cast(attrs['code'] AS BIGINT) AS code,
       count(*) AS exits,
       count(DISTINCT pod) AS pods,
       string_agg(DISTINCT nullif(attrs['cause'], ''), ', ' ORDER BY nullif(attrs['cause'], '')) AS causes,
       min(ts) AS first_ts,
       max(ts) AS last_ts
FROM events
WHERE reason = 'ContainerExit'
  AND attrs['constructed'] IS NULL  -- a constructed span repeats the instant that it was made from
GROUP BY 1, 2, 3
ORDER BY code IS NOT DISTINCT FROM 0, exits DESC, namespace, container, code

-- Containers that exited, by namespace, container and exit code; clean exits last.
--
-- The exits are those that the monitor saw, and those that the status of a pod tells: at most the last two.
WITH logged AS (
    SELECT run, ts, namespace, pod, container, try_cast(attrs['code'] AS BIGINT) AS code,
           nullif(attrs['cause'], '') AS cause, 1 AS exits
    FROM events
    WHERE reason = 'ContainerExit'
      AND attrs['constructed'] IS NULL  -- a constructed span repeats the instant that it was made from
), stated AS (
    SELECT run, end_ts AS ts, namespace, pod, container, exit_code AS code, reason AS cause
    FROM containers WHERE state = 'terminated'
    UNION
    SELECT run, last_end_ts, namespace, pod, container, last_exit_code, last_reason
    FROM containers WHERE last_exit_code IS NOT NULL
), told AS (
    -- The monitor sees an exit a little later, by a clock of its own.
    SELECT *, ts + INTERVAL '5 seconds' AS seen_ts, true AS is_seen FROM logged
    UNION ALL
    SELECT *, 1, NULL, false FROM stated
), compared AS (
    SELECT *, min(seen_ts) OVER (PARTITION BY run, namespace, pod, container, code
                                 ORDER BY coalesce(seen_ts, ts) DESC NULLS LAST, is_seen DESC
                                 ROWS UNBOUNDED PRECEDING) AS next_seen_ts
    FROM told
)
SELECT namespace, container, code,
       sum(exits) AS exits,
       count(DISTINCT pod) AS pods,
       string_agg(DISTINCT cause, ', ' ORDER BY cause) AS causes,
       min(ts) AS first_ts,
       max(ts) AS last_ts
FROM compared
WHERE is_seen OR next_seen_ts IS NULL OR next_seen_ts > ts + INTERVAL '5 minutes'
GROUP BY 1, 2, 3
ORDER BY code IS NOT DISTINCT FROM 0, exits DESC, namespace, container, code

-- Kubernetes events that happened again and again to one object in a run.
--
-- Event lists and the monitor state a running count, so the highest one is the total. A component
-- that logs its events writes a record each time.
--
-- $min_times = 2: The fewest repeats to list. OpenShift's tests object to more than 20.
WITH reports AS (
    SELECT run, ts, namespace, reason,
           coalesce(pod, attrs['name'], attrs['deployment'], attrs['daemonset'], node, locator) AS object,
           regexp_replace(coalesce(attrs['message'], attrs['msg'], message), ' \(\d+ times\)$', '') AS text,
           try_cast(attrs['count'] AS BIGINT) AS stated
    FROM events
    WHERE format = 'kube_event'
       OR format = 'monitor' AND attrs['count'] IS NOT NULL
       OR reason IS NOT NULL AND attrs['kind'] IS NOT NULL AND attrs['type'] IN ('Normal', 'Warning')
), totals AS (
    SELECT greatest(max(stated), count(*) - count(stated)) AS times,
           reason, namespace, object, text AS message, max(ts) AS last_ts, run
    FROM reports
    GROUP BY run, namespace, object, reason, text
)
SELECT * FROM totals
WHERE times >= $min_times
ORDER BY times DESC, run, namespace, object, reason, message

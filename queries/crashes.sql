-- Panics, out-of-memory kills, segfaults and fatal errors, in time order.
--
-- There is a row for each record, so a kill that both the kernel and the monitor saw has two.
-- Operators quote a dead pod's klog lines over and over; those copies are left out.
-- The status of a pod adds the crashes that neither the monitor nor the container's own log tells.
WITH marked AS (
    SELECT *,
           CASE
               WHEN regexp_like(message, 'OOMKilled|[Oo]ut of memory: Kill|System OOM|runtime: out of memory')
                   THEN 'out of memory'
               WHEN format = 'go_panic'
                 OR regexp_like(message, 'Observed a panic|apiserver panic|http2?: panic serving|(^|\n)panic: ')
                   THEN 'panic'
               WHEN regexp_like(message, 'segfault at |SIGSEGV|dumped core') THEN 'segfault'
               WHEN level = 'fatal' THEN 'fatal'
           END AS kind
    FROM events
), counted AS (
    SELECT *, count(*) OVER (PARTITION BY run, source, ts, message) AS copies FROM marked WHERE kind IS NOT NULL
), logged AS (
    SELECT ts, kind, coalesce(pod, node, component) AS subject, message,
           namespace, container, ts_inferred, run, source, line, byte_offset, format
    FROM counted
    QUALIFY format <> 'klog' OR row_number() OVER (PARTITION BY run, ts, message ORDER BY copies, source, byte_offset) = 1
), exits AS (
    SELECT run, end_ts AS ts, namespace, pod, container, exit_code AS code, reason, message, source, line
    FROM containers WHERE exit_code <> 0 OR reason = 'OOMKilled'
    UNION
    SELECT run, last_end_ts, namespace, pod, container, last_exit_code, last_reason, last_message, source, line
    FROM containers WHERE last_exit_code <> 0 OR last_reason = 'OOMKilled'
), quoted AS (
    SELECT *, nullif(regexp_extract(message, '(?m)^(panic: |fatal error: |F[0-9]{4} [0-9:.]+ |.*SIGSEGV).*$'), '') AS quote
    FROM exits
), told AS (
    -- The monitor tells of an exit after it, and a log before it.
    SELECT *, ts + CASE format WHEN 'monitor' THEN INTERVAL '5 seconds' ELSE INTERVAL '5 minutes' END AS seen_ts FROM logged
    UNION ALL
    SELECT ts,
           CASE WHEN reason = 'OOMKilled' OR contains(quote, 'out of memory') THEN 'out of memory'
                WHEN starts_with(quote, 'panic: ') OR starts_with(quote, 'fatal error: ') THEN 'panic'
                WHEN code = 139 OR contains(quote, 'SIGSEGV') THEN 'segfault'
                WHEN quote IS NOT NULL THEN 'fatal' END,
           pod, concat('exited with code ', code, ' (' || reason || ')', ': ' || quote),
           namespace, container, false, run, source, line, line, NULL, NULL
    FROM quoted
), compared AS (
    SELECT *,
           min(seen_ts) OVER (PARTITION BY run, namespace, subject, container, kind
                              ORDER BY coalesce(seen_ts, ts) DESC NULLS LAST, format NULLS LAST
                              ROWS UNBOUNDED PRECEDING) AS next_seen_ts,
           bool_or(format IS NOT NULL AND (ts IS NULL OR ts_inferred))
               OVER (PARTITION BY run, namespace, subject, container, kind) AS is_seen_untimed
    FROM told WHERE kind IS NOT NULL
)
SELECT ts, kind, subject, message, namespace, container, ts_inferred, run, source, line
FROM compared
WHERE format IS NOT NULL OR NOT is_seen_untimed AND (next_seen_ts IS NULL OR next_seen_ts > ts + INTERVAL '305 seconds')
ORDER BY ts, run, source, byte_offset, container

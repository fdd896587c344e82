-- Containers that restarted, with their last exit and last words.
--
-- source and line are the place of that line. Without a previous log they are the place of the pod,
-- and the termination message, whose last line is last_message, is all there is.
WITH previous AS (
    SELECT run, source_namespace AS namespace, source_pod AS pod, component AS container, source, max(ts) AS end_ts,
           max(line) AS line, last_value(message ORDER BY byte_offset) AS message,
           -- On a node, a container's logs are numbered by its restarts.
           try_cast(regexp_extract(source, '(?:^|/)([0-9]+)\.log$', 1) AS BIGINT) AS number
    FROM events
    WHERE source_pod IS NOT NULL AND message <> ''
      AND regexp_like(source, '(^|[/_-])previous(\.insecure)?\.log(\.gz)?$|(^|/)[0-9]+\.log$')
    GROUP BY run, source_namespace, source_pod, component, source
)
SELECT c.namespace, c.pod, c.container, c.restarts, c.last_reason, c.last_exit_code, c.last_end_ts,
       regexp_extract(p.message, '([^\n]*)\n*$', 1) AS last_line,
       regexp_extract(c.last_message, '([^\n]*)\n*$', 1) AS last_message,
       c.node, c.run,
       coalesce(p.source, c.source) AS source,
       coalesce(p.line + length(p.message) - length(replace(p.message, chr(10), '')), c.line) AS line
FROM containers c
LEFT JOIN previous p ON p.run = c.run AND p.namespace = c.namespace AND p.pod = c.pod AND p.container = c.container
                    AND (p.number IS NULL OR p.number = c.restarts - 1)
WHERE c.restarts > 0
QUALIFY row_number() OVER (PARTITION BY c.run, c.namespace, c.pod, c.uid, c.container
                           ORDER BY p.end_ts DESC NULLS LAST, p.source) = 1
ORDER BY c.restarts DESC, c.last_end_ts DESC NULLS LAST, c.run, c.namespace, c.pod, c.container

-- API server traces, slowest first, each with its slowest step.
--
-- $streams = true: Whether to list watches, and pods' logs and terminals, which are meant to last.
-- $limit = NULL: The most rows to return; all by default.
WITH slowest_steps AS (
    -- A step has the position of its trace. Trace ids are random, and can repeat.
    SELECT run, source, byte_offset, name, duration_s
    FROM intervals
    WHERE kind = 'trace_step'
    QUALIFY row_number() OVER (PARTITION BY run, source, byte_offset ORDER BY duration_s DESC NULLS LAST, name) = 1
)
SELECT t.duration_s, t.name, s.name AS slowest_step, s.duration_s AS step_s, t.start_ts,
       t.attrs['url'] AS url, t.attrs['trace_id'] AS trace_id, t.run, t.source, t.line
FROM intervals t
LEFT JOIN slowest_steps s ON s.run = t.run AND s.source = t.source AND s.byte_offset = t.byte_offset
WHERE t.kind = 'trace'
  AND ($streams OR NOT regexp_like(concat(t.attrs['verb'], ' ', t.attrs['url']),
                                   '^(WATCH|CONNECT) |/pods/[^/]+/(log|exec|attach|portforward)$'))
ORDER BY t.duration_s DESC NULLS LAST, t.run, t.source, t.byte_offset
LIMIT $limit

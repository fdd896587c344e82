-- Errors and warnings over time, drawn as bars, for each run.
--
-- A bar is solid for errors and shaded for warnings.
--
-- $every = NULL: The time that one bar covers, such as 30s or 5m. By default a round one that
--   gives each run at most about 40 bars.
WITH problems AS (
    SELECT run, level, CAST(floor(date_part('epoch', ts)) AS BIGINT) AS at_s
    FROM events
    WHERE level IN ('warning', 'error', 'fatal') AND ts IS NOT NULL
), spans AS (
    SELECT run, min(at_s) AS first_s, max(at_s) AS last_s FROM problems GROUP BY run
), scales AS (
    SELECT run, first_s, last_s,
           greatest(1, CAST(coalesce(seconds(CAST($every AS INTERVAL)), min(round_s)) AS BIGINT)) AS width_s
    FROM spans,
         (VALUES (1), (5), (15), (60), (120), (300), (900), (3600), (21600), (86400), (604800), (31536000)) v(round_s)
    WHERE last_s - first_s <= 40 * round_s OR round_s = 31536000
    GROUP BY run, first_s, last_s
), bins AS (
    SELECT run, width_s, unnest(generate_series(first_s // width_s, last_s // width_s)) AS bin
    FROM scales
    WHERE CASE WHEN last_s - first_s < 1000000 * width_s THEN true
               ELSE error('that makes over a million bars for ' || run || '; choose a longer time for every') END
), counts AS (
    SELECT p.run, at_s // width_s AS bin,
           count(*) FILTER (WHERE level <> 'warning') AS errors,
           count(*) FILTER (WHERE level = 'warning') AS warnings
    FROM problems p JOIN scales s ON s.run = p.run
    GROUP BY 1, 2
), bars AS (
    SELECT b.run, to_timestamp_seconds(b.bin * width_s) AS ts,
           coalesce(errors, 0) AS errors, coalesce(warnings, 0) AS warnings,
           24.0 / max(errors + warnings) OVER () AS scale
    FROM bins b LEFT JOIN counts c ON c.run = b.run AND c.bin = b.bin
)
SELECT arrow_cast(ts, 'Timestamp(Microsecond, Some("UTC"))') AS ts, errors, warnings,
       repeat('█', CAST(ceil(errors * scale) AS BIGINT)) || repeat('░', CAST(ceil(warnings * scale) AS BIGINT)) AS bar,
       run
FROM bars
ORDER BY run, ts

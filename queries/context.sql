-- The records around a place, in file order.
--
-- A record that holds the place is marked with >. Where the place is a later line of that record, the column
-- line_text has that line. A test report has no records: a place in one gives the failure text of the test
-- there, or the message of the step, and its name. A place among Kubernetes objects gives the object there.
--
-- $at: The place, as SOURCE:LINE. The end of a source's name is enough where it is unique.
-- $around = 5: How many records to show before it, and after it.
-- $byte_offset = NULL: Which record is meant, where several share the line.
WITH asked AS (
    SELECT regexp_extract(trim($at), '(?s)^(.+):\d+$', 1) AS name
),
candidates AS (
    -- The whole name is best, then a whole part of the path, then any ending.
    SELECT run, source, name, status, note
    FROM sources JOIN asked ON ends_with(source, name)
    QUALIFY rank() OVER (ORDER BY source <> name, NOT ends_with(source, '/' || name)) = 1
),
found AS (
    SELECT count(DISTINCT source) AS sources, count(DISTINCT run) AS runs, min(source) AS source, min(run) AS run,
           min(status || coalesce(': ' || note, '')) FILTER (WHERE status IN ('skipped', 'failed')) AS unread,
           array_sort(array_distinct(array_agg(source))) AS source_names,
           array_sort(array_distinct(array_agg(run))) AS run_names
    FROM candidates
),
place AS (
    SELECT run, source FROM found, asked
    WHERE error(CASE
        WHEN name IS NULL THEN concat('''', $at, ''' is no place: write SOURCE:LINE, such as build-log.txt:120')
        WHEN sources = 0 THEN concat('no source ends in ''', name, '''; `SELECT source FROM sources` lists them')
        WHEN sources > 1 THEN concat(sources, ' sources end in ''', name, '''; give more of the name: ',
                                     array_to_string(source_names[1:20], ', '), if(sources > 20, ', ...', ''))
        WHEN runs > 1 THEN concat(runs, ' runs have ', source, '; choose one with --run, or .use in the shell: ',
                                  array_to_string(run_names[1:20], ', '), if(runs > 20, ', ...', ''))
        ELSE source || ' was not read; it is ' || unread
    END) IS NULL
),
records AS (
    -- A condition on parameters alone reaches the scan, which then skips other files and lines.
    SELECT line, byte_offset, ts, level, message, try_cast(regexp_extract(trim($at), '\d+$') AS BIGINT) AS wanted
    FROM events
    WHERE ends_with(source, regexp_extract(trim($at), '(?s)^(.+):\d+$', 1))
      AND source = (SELECT source FROM place) AND run = (SELECT run FROM place)
),
near AS (
    -- One more before, since the place may be inside the last of those.
    (SELECT *, 'before' AS side FROM records
     WHERE line <= wanted AND (line < wanted OR byte_offset < CAST($byte_offset AS BIGINT))
     ORDER BY byte_offset DESC LIMIT CAST($around AS BIGINT) + 1)
    UNION ALL
    (SELECT *, 'at' AS side FROM records
     WHERE line = wanted AND coalesce(byte_offset = CAST($byte_offset AS BIGINT), true))
    UNION ALL
    (SELECT *, 'after' AS side FROM records
     WHERE line >= wanted AND (line > wanted OR byte_offset > CAST($byte_offset AS BIGINT))
     ORDER BY byte_offset LIMIT $around)
),
counted AS (
    SELECT *, bool_or(side = 'at') OVER () AS starts_there,
           row_number() OVER (PARTITION BY side ORDER BY byte_offset DESC) AS back,
           string_to_array(message, chr(10))[wanted - line + 1] AS own_line
    FROM near
),
logged AS (
    SELECT side = 'at' OR (side = 'before' AND back = 1 AND NOT starts_there AND own_line IS NOT NULL) AS is_marked,
           line, byte_offset, ts, level, message, if(line < wanted, own_line, NULL) AS own_line
    FROM counted
    WHERE side <> 'before' OR NOT starts_there OR back <= CAST($around AS BIGINT)
),
reports AS (
    SELECT run, source, line, end_ts, status, name, framework = 'junit' AS may_have_records,
           concat_ws(chr(10), failure_message, if(status = 'failed', output, NULL)) AS text
    FROM test_results
    UNION ALL
    SELECT run, source, line, end_ts, attrs['status'], name, false, message FROM intervals WHERE kind = 'step'
    UNION ALL
    SELECT run, source, line, NULL, NULL, concat_ws('/', kind, namespace, name), true, object FROM resources
),
reported AS (
    -- Of a report on one line, only what failed.
    SELECT line, end_ts AS ts, if(status = 'failed', 'error', NULL) AS level, name,
           coalesce(nullif(text, ''), status) AS message
    FROM reports
    WHERE ends_with(source, regexp_extract(trim($at), '(?s)^(.+):\d+$', 1))
      AND source = (SELECT source FROM place) AND run = (SELECT run FROM place)
      AND line <= try_cast(regexp_extract(trim($at), '\d+$') AS BIGINT)
      -- Records in a test's output do not hide the test, nor Events the objects beside them.
      AND ((SELECT count(*) FROM (SELECT line FROM records LIMIT 1)) = 0
           OR may_have_records AND line = try_cast(regexp_extract(trim($at), '\d+$') AS BIGINT))
    QUALIFY rank() OVER (ORDER BY line DESC, status IS DISTINCT FROM 'failed') = 1
)
SELECT mark, line, ts, level, message, line_text, name, source, run
FROM place, (
    SELECT if(is_marked, '>', '') AS mark, line, byte_offset, ts, level, NULL AS name, message,
           if(is_marked, own_line, NULL) AS line_text
    FROM logged
    UNION ALL
    SELECT '>', line, NULL AS byte_offset, ts, level, name, message, NULL AS line_text FROM reported
)
ORDER BY line, byte_offset NULLS FIRST, name, message

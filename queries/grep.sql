-- The records whose message matches, and their neighbours, in file order.
--
-- Each record is listed once, and those that match are marked with >.
--
-- $pattern: A regular expression, found anywhere in the message. (?i) at its start ignores case.
-- $around = 0: How many records of the same file to show before each match, and after it.
WITH records AS (
    SELECT *, byte_offset // 8192 AS block FROM events
),
near_blocks AS (
    -- This spares sorting every record. Each block has a record, so a neighbour is at most as many blocks away.
    SELECT run, source, block
    FROM (SELECT run, source, block, sum(matches) AS matches
          FROM (SELECT DISTINCT run, source, block, 0 AS matches FROM records
                UNION ALL
                SELECT run, source, block, 1 FROM records WHERE message ~ $pattern)
          GROUP BY ALL)
    QUALIFY sum(matches) OVER (
        PARTITION BY run, source ORDER BY block ROWS BETWEEN $around PRECEDING AND $around FOLLOWING) > 0
),
found AS (
    SELECT run, source, line, byte_offset, ts, level, message, 1 AS matches
    FROM events
    WHERE CAST($around AS BIGINT) = 0 AND message ~ $pattern
    UNION ALL
    SELECT run, source, line, byte_offset, ts, level, message, matches
    FROM (SELECT *, CAST(message ~ $pattern AS INT) AS matches
          FROM near_blocks JOIN records USING (run, source, block)
          WHERE CAST($around AS BIGINT) > 0)
    QUALIFY sum(matches) OVER (
        PARTITION BY run, source ORDER BY byte_offset ROWS BETWEEN $around PRECEDING AND $around FOLLOWING) > 0
)
SELECT if(matches = 1, '>', '') AS mark, line, ts, level, message, source, run
FROM found
ORDER BY run, source, byte_offset

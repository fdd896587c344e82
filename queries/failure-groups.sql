-- Each failure once, with how many runs and jobs had it; the most runs first.
--
-- Failures are the same if they have the same signature. first_ts and last_ts are the starts of the
-- first and the last run that had it. The example is from the last.
--
-- $since = NULL: Only runs that started since then: a date, or a duration before now such as 60d.
WITH given AS (
    SELECT CAST($since AS VARCHAR) AS since, regexp_like(CAST($since AS VARCHAR), '^\d{4}-') AS is_date
), had AS (
    SELECT f.signature, f.run, f.rank, f.stage, f.test, f.message, r.job, r.start_ts
    FROM failures f JOIN runs r ON r.run = f.run
    WHERE $since IS NULL OR r.start_ts >= (
        SELECT coalesce(CAST(CASE WHEN is_date THEN since END AS TIMESTAMPTZ),
                        now() - to_interval(CASE WHEN NOT is_date THEN since END),
                        CAST(error('since is neither a date nor a duration: ' || since) AS TIMESTAMPTZ))
        FROM given)
)
SELECT count(DISTINCT run) AS runs, count(DISTINCT job) AS jobs,
       first_value(stage ORDER BY start_ts DESC, run DESC, rank) AS stage,
       first_value(coalesce(message, test) ORDER BY start_ts DESC, run DESC, rank) AS example,
       min(start_ts) AS first_ts, max(start_ts) AS last_ts,
       first_value(run ORDER BY start_ts DESC, run DESC, rank) AS run, signature
FROM had
GROUP BY signature
ORDER BY runs DESC, min(rank), last_ts DESC, signature

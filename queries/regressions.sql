-- Tests that fail significantly more in a job than they used to, and since when.
--
-- The runs from some point on are compared with those before it, by Fisher's exact test. A test
-- must also fail more than 5 points more often than before.
--
-- $since = NULL: The time from which runs are recent. By default every run is tried as the first
--   recent one, and the clearest change is reported.
-- $max_p = NULL: The p-value to stay under: 0.05 where since is given, else 0.01, as many splits are tried.
-- $min_failures = 3: The fewest recent failures that count as a regression.
-- $count_flakes = false: Whether a flake counts as a failure.
WITH history AS (
    SELECT r.job, r.run, r.payload, r.start_ts, o.suite, o.classname, o.name,
           CASE WHEN outcome = 'failed' OR outcome = 'flaky' AND CAST($count_flakes AS BOOLEAN)
                THEN 1 ELSE 0 END AS failure
    FROM test_outcomes o JOIN runs r ON r.run = o.run
    WHERE outcome IN ('passed', 'flaky', 'failed')
), splits AS (
    SELECT *,
           sum(failure) OVER recent AS failed,
           count(*) OVER recent AS runs,
           sum(failure) OVER ever - sum(failure) OVER recent AS base_failed,
           count(*) OVER ever - count(*) OVER recent AS base_runs
    FROM history
    WINDOW ever AS (PARTITION BY job, suite, classname, name),
           recent AS (PARTITION BY job, suite, classname, name ORDER BY start_ts DESC NULLS LAST, run DESC)
), scored AS (
    SELECT *, fisher_exact(failed, runs - failed, base_failed, base_runs - base_failed) AS p_value
    FROM splits
    WHERE $since IS NULL AND failure = 1 OR start_ts >= $since
), chosen AS (
    SELECT * FROM scored
    QUALIFY row_number() OVER (PARTITION BY job, suite, classname, name
                               ORDER BY CASE WHEN $since IS NULL THEN p_value END, runs DESC) = 1
)
SELECT name, failed, runs, base_failed, base_runs, p_value,
       start_ts AS since_ts, run AS since_run, payload AS since_payload, job, suite, classname
FROM chosen
WHERE failed >= $min_failures
  AND 1.0 * failed / runs - 1.0 * base_failed / nullif(base_runs, 0) > 0.05
  AND p_value < coalesce(CAST($max_p AS DOUBLE), CASE WHEN $since IS NULL THEN 0.01 ELSE 0.05 END)
ORDER BY p_value, name, job, suite, classname

-- Warning and error patterns of one run that its baseline never logged.
--
-- They are compared with the baseline's warnings and errors. Where baseline_runs is 0 there was
-- nothing to compare with, and every pattern is listed.
--
-- $run = NULL: The run, by name or build number; the latest failed one by default.
-- $baseline = NULL: A run or build number, or a job for its passing runs. By default the passing runs
--   of the same job or, for logs of no job, all other runs that did not fail.
WITH target AS (
    SELECT coalesce(min(run), error('there is no run ' || $run)) AS run, min(job) AS job
    FROM (SELECT run, job FROM runs
          WHERE $run IS NULL OR $run IN (run, build_id)
          ORDER BY result IN ('failure', 'error') DESC, start_ts DESC, run DESC
          LIMIT 1)
), baseline AS (
    SELECT b.run FROM runs b JOIN target t ON b.run <> t.run
    WHERE b.run = $baseline OR b.build_id = $baseline
       OR b.job = coalesce($baseline, t.job) AND b.result = 'success'
       OR coalesce($baseline, t.job) IS NULL AND coalesce(b.result, 'success') = 'success'
), known AS (
    SELECT DISTINCT log_pattern(message) AS pattern FROM events
    WHERE level IN ('warning', 'error', 'fatal') AND run IN (SELECT run FROM baseline)
), logged AS (
    SELECT count(*) AS records, level, log_pattern(message) AS pattern,
           min(ts) AS first_ts, max(ts) AS last_ts, min(concat_ws(' ', locator, message)) AS example,
           min(format) AS format, bool_or(ts_inferred) AS ts_inferred, run
    FROM events
    WHERE level IN ('warning', 'error', 'fatal') AND run IN (SELECT run FROM target)
    GROUP BY run, level, log_pattern(message)
)
SELECT l.*, (SELECT coalesce(nullif(count(*), 0), error('there is no other run, or job that passed, called ' || $baseline), 0)
             FROM baseline) AS baseline_runs
FROM logged l
WHERE l.pattern IS NOT NULL AND NOT EXISTS (SELECT 1 FROM known k WHERE k.pattern = l.pattern)
ORDER BY level = 'warning', records DESC, first_ts, pattern, level

-- The failures of one run that no earlier run had.
--
-- With --fail-if-rows it is a gate.
-- A run is earlier if it started before, in any job. Where either has no start, it is earlier unless
-- it is this run.
--
-- $run = NULL: The run, by name or build number; the latest failed one by default.
WITH target AS (
    SELECT coalesce(min(run), error('there is no run ' || $run)) AS run, min(start_ts) AS start_ts
    FROM (SELECT r.run, r.start_ts FROM runs r LEFT JOIN failures f ON f.run = r.run AND f.rank = 1
          WHERE $run IS NULL AND f.run IS NOT NULL OR $run IN (r.run, r.build_id)
          ORDER BY r.run = $run DESC, r.start_ts DESC, r.run DESC
          LIMIT 1)
), known AS (
    SELECT DISTINCT f.signature
    FROM failures f JOIN runs r ON r.run = f.run JOIN target t ON r.run <> t.run
    WHERE coalesce(r.start_ts < t.start_ts OR r.start_ts = t.start_ts AND r.run < t.run, true)
)
SELECT f.rank, f.stage, f.step, f.test, f.message, f.source, f.line, f.signature, f.run
FROM failures f JOIN target t ON t.run = f.run
WHERE NOT EXISTS (SELECT 1 FROM known k WHERE k.signature = f.signature)
ORDER BY f.rank

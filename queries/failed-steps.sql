-- The steps that failed, in the order in which they began.
SELECT name AS step, attrs['phase'] AS phase, start_ts, end_ts, duration_s, message, ts_inferred, run
FROM intervals
WHERE kind = 'step' AND attrs['status'] = 'failed'
ORDER BY start_ts, run, step, end_ts

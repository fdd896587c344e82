-- Failed tests and packages that did not build, with why; flakes come last.
--
-- The outcome is 'failed', 'flaky' (failed and passed in one run), or 'broken': a package or
-- suite with a failure that belongs to no test. The message is that of the first failed attempt.
--
-- $count_flakes = true: Whether flaky tests are listed too. Turn it off for a CI gate.
WITH first_failures AS (
    SELECT * FROM test_results
    WHERE status = 'failed'
    QUALIFY row_number() OVER (PARTITION BY run, suite, classname, name ORDER BY attempt) = 1
)
SELECT o.outcome, o.name, f.failure_message, f.failure_location, f.attrs['lifecycle'] AS lifecycle,
       o.attempts, f.duration_s, o.suite, o.classname, o.run, f.source, f.line
FROM test_outcomes o
JOIN first_failures f ON f.run = o.run AND f.suite = o.suite AND f.classname = o.classname AND f.name = o.name
WHERE o.outcome = 'failed' OR CAST($count_flakes AS BOOLEAN)
UNION ALL
SELECT 'broken', s.name, s.failure_message, NULL AS failure_location, NULL AS lifecycle,
       NULL AS attempts, s.duration_s, s.name AS suite, '' AS classname, s.run, s.source, NULL AS line
FROM test_suites s
LEFT JOIN (SELECT DISTINCT run, suite FROM first_failures) f ON f.run = s.run AND f.suite = s.name
WHERE s.status = 'failed' AND (s.failure_message IS NOT NULL OR f.suite IS NULL)
ORDER BY outcome, run, suite, classname, name

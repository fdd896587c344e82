-- How often each test passed, flaked and failed; the lowest pass rate first.
--
-- Runs in which a test was skipped, or reached no verdict, do not count.
--
-- $test = '': Part of the test's name, in any case; all tests by default.
-- $count_flakes = false: Whether a flake counts as a failure in the pass rate.
SELECT name,
       count(*) AS runs,
       count(*) FILTER (WHERE outcome = 'passed') AS passed,
       count(*) FILTER (WHERE outcome = 'flaky') AS flaked,
       count(*) FILTER (WHERE outcome = 'failed') AS failed,
       round(avg(CASE WHEN outcome = 'failed' OR outcome = 'flaky' AND CAST($count_flakes AS BOOLEAN)
                      THEN 0.0 ELSE 1.0 END), 3) AS pass_rate,
       suite, classname
FROM test_outcomes
WHERE outcome IN ('passed', 'flaky', 'failed') AND contains(lower(name), lower($test))
GROUP BY suite, classname, name
ORDER BY pass_rate, flaked DESC, name, suite, classname

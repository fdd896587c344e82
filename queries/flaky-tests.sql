-- Tests that both failed and passed within a run: in how many of their runs.
SELECT name,
       count(*) FILTER (WHERE outcome = 'flaky') AS flaked,
       count(*) AS runs,
       round(avg(CASE outcome WHEN 'flaky' THEN 1.0 ELSE 0.0 END), 3) AS flake_rate,
       count(*) FILTER (WHERE outcome = 'failed') AS failed,
       suite, classname
FROM test_outcomes
WHERE outcome <> 'skipped'
GROUP BY suite, classname, name
HAVING bool_or(outcome = 'flaky')
ORDER BY flaked DESC, flake_rate DESC, name, suite, classname

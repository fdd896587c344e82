-- Who made slow API requests, from the audit log, with each user's slowest.
--
-- Watches and streams are meant to last, and are left out.
--
-- $min_seconds = 1: The time from which a request is slow.
SELECT attrs['user.username'] AS username,
       count(*) FILTER (WHERE duration_s >= $min_seconds) AS slow,
       count(*) AS requests,
       max(duration_s) AS slowest_s,
       first_value(attrs['verb'] ORDER BY duration_s DESC, ts, attrs['auditID']) AS verb,
       first_value(attrs['requestURI'] ORDER BY duration_s DESC, ts, attrs['auditID']) AS uri,
       first_value(attrs['responseStatus.code'] ORDER BY duration_s DESC, ts, attrs['auditID']) AS code
FROM events
WHERE format = 'audit' AND duration_s IS NOT NULL
  AND attrs['stage'] = 'ResponseComplete' AND attrs['verb'] <> 'watch'
  AND NOT regexp_like(attrs['requestURI'], '/pods/[^/]+/(exec|attach|portforward)|[?&]follow=true')
GROUP BY 1
HAVING max(duration_s) >= $min_seconds
ORDER BY slow DESC, slowest_s DESC, username

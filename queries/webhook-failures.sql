-- Admission webhooks that the API server could not call, and how often.
--
-- A call that fails open is logged as a warning and again as an error, and counts once. One that
-- fails closed is rejected, and other components then quote the error: those records are mentions.
-- Where the logs hold only mentions, the number of calls is unknown.
WITH records AS (
    SELECT run, source, ts, coalesce(attrs['err'], message) AS text, message,
           regexp_extract(message, 'failed calling (?:admission )?webhook \\*"([^"\\]+)', 1) AS webhook
    FROM events
    WHERE message LIKE '%failed calling %webhook %'
), by_source AS (
    SELECT webhook, min(ts) AS first_ts, max(ts) AS last_ts, min(text) AS example, count(*) AS records,
           count(*) FILTER (WHERE message LIKE '%Failed calling webhook, failing closed%') AS closed,
           count(*) FILTER (WHERE message LIKE '%Failed calling webhook, failing open%') AS warnings,
           count(*) FILTER (WHERE text LIKE 'failed calling %' AND message NOT LIKE '%, failing %') AS errors
    FROM records
    WHERE webhook IS NOT NULL
    GROUP BY run, source, webhook
)
SELECT webhook,
       nullif(sum(greatest(warnings, errors) + closed), 0) AS failed_calls,
       sum(closed) AS failed_closed,
       sum(records - warnings - errors - closed) AS mentions,
       min(first_ts) AS first_ts,
       max(last_ts) AS last_ts,
       regexp_extract(min(example), 'webhook \\*"[^"]+": (.*)', 1) AS example
FROM by_source
GROUP BY webhook
ORDER BY failed_calls DESC NULLS LAST, mentions DESC, webhook

-- One row for each message pattern of a level in a run.
CREATE VIEW patterns AS
SELECT
    run,                              -- The run that logged it
    level,                            -- debug, info, warning, error or fatal
    log_pattern(message) AS pattern,  -- The message with its variable parts masked
    count(*) AS records,              -- How often it was logged
    min(ts) AS first_ts,              -- When it was first logged
    max(ts) AS last_ts,               -- When it was last logged
    min(message) AS example           -- One of the messages
FROM events
GROUP BY run, level, log_pattern(message);

-- Each node's drain, system update, reboot and time not ready, in time order.
SELECT node,
       coalesce(attrs['phase'], attrs['state'], reason) AS phase,
       start_ts, duration_s, level, run, message
FROM intervals
WHERE kind = 'node' AND reason IN ('NodeUpdate', 'NotReady', 'NodeNotReady')
ORDER BY start_ts, run, node, duration_s DESC, phase

-- Everything about one pod, in time order: what it wrote and what was said of it.
--
-- relation is 'wrote' for the pod's own log, 'about' where the pod is the subject of a record,
-- and 'mention' where its name is only in the text.
--
-- $pod: The pod's name, or part of it.
SELECT ts, level,
       CASE WHEN contains(source_pod, $pod) THEN 'wrote'
            WHEN contains(pod, $pod) THEN 'about'
            ELSE 'mention' END AS relation,
       reason, message, duration_s, pod, container, node, run, source, line
FROM events
WHERE contains(source_pod, $pod) OR contains(pod, $pod) OR contains(message, $pod)
ORDER BY ts, run, source, byte_offset

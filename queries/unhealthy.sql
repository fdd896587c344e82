-- Operators, nodes, pods and workloads that a dump shows as not well, with why.
--
-- An object has one row, with its most telling problem. A manifest, which has no status, has none.
-- Nor has a failed pod of a Job that went on to complete.
WITH objects AS (
    SELECT *, json_get_str(object, 'status', 'phase') AS phase,
           json_get_str(object, 'metadata', 'ownerReferences', 0, 'uid') AS owner
    FROM resources
    WHERE kind IN ('Pod', 'Deployment', 'DeploymentConfig', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController')
), workloads AS (
    SELECT *, coalesce(json_get_int(object, 'status', 'desiredNumberScheduled'),
                       json_get_int(object, 'spec', 'replicas'), json_get_int(object, 'status', 'replicas')) AS wanted,
           coalesce(json_get_int(object, 'status', 'numberReady'), json_get_int(object, 'status', 'readyReplicas'), 0) AS ready
    FROM objects
    WHERE kind <> 'Pod' AND (owner IS NULL OR kind NOT IN ('ReplicaSet', 'ReplicationController'))
      AND json_length(object, 'status') > 0
), problems AS (
    SELECT run, kind, namespace, name, uid, source, line, since_ts, reason, message,
           CASE WHEN condition = 'PodScheduled' THEN 'not scheduled'
                WHEN status = 'True' THEN condition
                WHEN status = 'False' THEN 'not ' || condition
                ELSE condition || ' is unknown' END AS problem,
           CASE WHEN kind = 'Pod' AND condition = 'Ready' THEN 7
                WHEN condition IN ('ReplicaFailure', 'PodScheduled') THEN 2
                WHEN condition IN ('Available', 'Ready') THEN 3
                ELSE 4 END AS rank
    FROM conditions
    WHERE kind IN ('ClusterOperator', 'ClusterVersion', 'MachineConfigPool', 'APIService')
              AND (condition IN ('Degraded', 'Failing') AND status <> 'False' OR condition = 'Available' AND status <> 'True')
       OR kind = 'Node'
              AND (condition = 'Ready' AND status <> 'True'
                   OR (condition LIKE '%Pressure' OR condition = 'NetworkUnavailable') AND status = 'True')
       OR kind IN ('Deployment', 'DeploymentConfig')
              AND (condition IN ('Available', 'Progressing') AND status = 'False' OR condition = 'ReplicaFailure' AND status = 'True')
       OR kind = 'Job' AND condition = 'Failed' AND status = 'True'
       OR kind = 'Pod' AND condition IN ('Ready', 'PodScheduled') AND status <> 'True'
    UNION ALL
    SELECT run, kind, namespace, name, uid, source, line, NULL, NULL, NULL, concat(ready, ' of ', wanted, ' ready'), 5
    FROM workloads WHERE ready < wanted
    UNION ALL
    -- The containers of a pod wait for its init containers, so those come first.
    SELECT run, 'Pod', namespace, pod, uid, source, line, coalesce(end_ts, last_end_ts, start_ts), reason,
           nullif(concat_ws(': ', 'last exit code ' || last_exit_code || coalesce(' (' || last_reason || ')', ''),
                            CASE WHEN state = 'waiting' THEN message ELSE regexp_extract(message, '([^\n]*)\n*$', 1) END), ''),
           concat(CASE WHEN init THEN 'init ' END, 'container ', container,
                  CASE state WHEN 'waiting' THEN ' is waiting' WHEN 'terminated' THEN concat(' exited with code ', exit_code)
                       ELSE ' is not ready' END),
           CASE WHEN reason = 'PodInitializing' THEN 6 WHEN state = 'running' THEN 5 WHEN init THEN 3 ELSE 4 END
    FROM containers
    WHERE state = 'waiting' OR exit_code <> 0 AND ready IS NOT true OR state = 'running' AND NOT ready
    UNION ALL
    SELECT run, kind, namespace, name, uid, source, line, NULL,
           json_get_str(object, 'status', 'reason'), json_get_str(object, 'status', 'message'), phase,
           CASE WHEN json_contains(object, 'status', 'reason') THEN 1 ELSE 8 END
    FROM objects WHERE kind = 'Pod' AND phase IN ('Pending', 'Failed', 'Unknown')
), pods AS (
    SELECT o.run, o.source, o.line, o.namespace, o.name, json_get_str(o.object, 'spec', 'nodeName') AS node,
           o.phase = 'Succeeded' OR job.uid IS NOT NULL AS is_done
    FROM objects o
    LEFT JOIN conditions job
        ON job.run = o.run AND job.uid = o.owner AND job.kind = 'Job' AND job.condition = 'Complete' AND job.status = 'True'
    WHERE o.kind = 'Pod'
)
SELECT p.kind, p.namespace, p.name, p.problem, p.reason, p.message, p.since_ts,
       CASE WHEN p.kind = 'Node' THEN p.name ELSE pods.node END AS node, p.run, p.source, p.line
FROM problems p
LEFT JOIN pods ON p.kind = 'Pod' AND pods.run = p.run AND pods.source = p.source AND pods.line = p.line AND pods.name = p.name
              AND pods.namespace IS NOT DISTINCT FROM p.namespace
WHERE pods.is_done IS NOT true
QUALIFY row_number() OVER (PARTITION BY p.run, p.kind, p.namespace, p.name, p.uid ORDER BY p.rank, p.problem) = 1
ORDER BY p.run,
         CASE WHEN p.kind = 'Node' THEN 1 WHEN p.kind LIKE 'Cluster%' THEN 2 WHEN p.kind = 'Pod' THEN 4 ELSE 3 END,
         p.kind, p.namespace, p.name

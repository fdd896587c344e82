-- Everything that lasted: operator conditions, outages, alerts, tests, steps, traces, syncs.
CREATE TABLE intervals (
    run         VARCHAR NOT NULL COMMENT 'The run that the interval belongs to',
    source      VARCHAR NOT NULL COMMENT 'The file that reports it',
    line        BIGINT NOT NULL  COMMENT 'The line on which its record starts, from 1',
    byte_offset BIGINT NOT NULL  COMMENT 'The byte at which its record starts, from 0, in the decompressed file',
    kind        VARCHAR NOT NULL COMMENT 'operator, disruption, alert, node, pod, monitor, test, step, trace, trace_step, sync or cache_sync',
    name        VARCHAR          COMMENT 'What lasted: the operator, backend, alert, test, step, ...',
    start_ts    TIMESTAMPTZ      COMMENT 'When it began',
    end_ts      TIMESTAMPTZ      COMMENT 'When it ended; NULL if it never did',
    ts_inferred BOOLEAN NOT NULL COMMENT 'True when the times were taken from neighbouring records',
    duration_s  DOUBLE           COMMENT 'Seconds, as the log states them, else from the two stamps',
    level       VARCHAR          COMMENT 'debug, info, warning, error or fatal',
    namespace   VARCHAR          COMMENT 'The namespace that it is about',
    pod         VARCHAR          COMMENT 'The pod that it is about',
    container   VARCHAR          COMMENT 'The container that it is about',
    node        VARCHAR          COMMENT 'The node that it is about',
    locator     VARCHAR          COMMENT 'The subject of a monitor span, as written',
    reason      VARCHAR          COMMENT 'A machine reason, such as RolloutHung',
    message     VARCHAR          COMMENT 'The text of its record',
    attrs       MAP(VARCHAR, VARCHAR) NOT NULL COMMENT 'Fields by kind: condition, status, connection, alertstate, severity, phase, trace_id, key, ...'
);

-- One row for each status condition of an object in resources.
CREATE TABLE conditions (
    run       VARCHAR NOT NULL COMMENT 'The run that the object belongs to',
    kind      VARCHAR          COMMENT 'The kind of the object, such as ClusterOperator',
    namespace VARCHAR          COMMENT 'The namespace of the object',
    name      VARCHAR          COMMENT 'The name of the object',
    condition VARCHAR NOT NULL COMMENT 'The type of the condition, such as Ready or Degraded',
    status    VARCHAR          COMMENT 'True, False or Unknown',
    reason    VARCHAR          COMMENT 'A machine reason, such as KubeletNotReady',
    message   VARCHAR          COMMENT 'The reason in words',
    since_ts  TIMESTAMPTZ      COMMENT 'When the status last changed',
    uid       VARCHAR          COMMENT 'The uid of the object',
    source    VARCHAR NOT NULL COMMENT 'The file that has the object',
    line      BIGINT NOT NULL  COMMENT 'The line on which the object starts, from 1'
);

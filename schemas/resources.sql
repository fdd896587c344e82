-- One row for each Kubernetes object of a run: its newest copy. Events are in events.
CREATE TABLE resources (
    run         VARCHAR NOT NULL COMMENT 'The run that the object belongs to',
    source      VARCHAR NOT NULL COMMENT 'The file that has this copy',
    line        BIGINT NOT NULL  COMMENT 'The line on which the object starts, from 1',
    api_version VARCHAR          COMMENT 'Its group and version, such as apps/v1',
    kind        VARCHAR          COMMENT 'Its kind, such as Pod; that of its list, if it states none',
    namespace   VARCHAR          COMMENT 'Its namespace; NULL if it belongs to the whole cluster',
    name        VARCHAR          COMMENT 'Its name',
    uid         VARCHAR          COMMENT 'What tells it from an earlier object of the same name',
    created_ts  TIMESTAMPTZ      COMMENT 'When it was created',
    labels      MAP(VARCHAR, VARCHAR) NOT NULL COMMENT 'Its labels',
    object      VARCHAR NOT NULL COMMENT 'All of it as JSON, less managedFields and the values of Secrets'
);

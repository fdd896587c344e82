-- Facts as each source reported them, to merge again when a run changes.
CREATE TABLE reports (
    run     VARCHAR NOT NULL COMMENT 'The run',
    source  VARCHAR          COMMENT 'The source',
    payload VARCHAR NOT NULL COMMENT 'JSON, one report a line'
);

-- What is known of each run and source, to tell later what has changed.
CREATE TABLE ledger (
    run     VARCHAR NOT NULL COMMENT 'The run',
    source  VARCHAR          COMMENT 'The source; NULL for the run itself',
    payload VARCHAR NOT NULL COMMENT 'One JSON object'
);

-- One row for each file seen, whether it was read or not.
CREATE TABLE sources (
    run            VARCHAR NOT NULL COMMENT 'The run that the file belongs to',
    source         VARCHAR NOT NULL COMMENT 'The file, by its path inside the run',
    status         VARCHAR NOT NULL COMMENT 'ok, partial, skipped or failed',
    note           VARCHAR          COMMENT 'Why it was not read whole, which limit it met, or what was withheld',
    bytes          BIGINT           COMMENT 'Its size, decompressed',
    records        BIGINT NOT NULL  COMMENT 'The records and objects read from it, before those reported twice were merged',
    unrecognized   BIGINT NOT NULL  COMMENT 'How many of them are of format text',
    year_source    VARCHAR          COMMENT 'Where stamps without a year got one: flag, content, run, or mtime, which is a guess',
    fingerprint    VARCHAR          COMMENT 'A hash of its decompressed content',
    parser_version BIGINT NOT NULL  COMMENT 'The version of the parsers that read it'
);

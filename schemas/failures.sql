-- One row for each thing that failed a run, the best explanation first.
CREATE TABLE failures (
    run       VARCHAR NOT NULL COMMENT 'The run that failed',
    rank      BIGINT NOT NULL  COMMENT 'Its place among the failures of the run, from 1',
    stage     VARCHAR          COMMENT 'infrastructure, build, install, upgrade, test or cleanup',
    step      VARCHAR          COMMENT 'The step that failed',
    test      VARCHAR          COMMENT 'The test that failed, if one did',
    source    VARCHAR          COMMENT 'The file that has the message',
    line      BIGINT           COMMENT 'The line of the message, from 1; in a JUnit report, that of its test',
    ts        TIMESTAMPTZ      COMMENT 'When the message was logged, else the last stamp before it',
    message   VARCHAR          COMMENT 'The one line that says most, in the words of the log. Of a very long line, the part that does',
    excerpt   VARCHAR          COMMENT 'The lines around the message, at most 30',
    signature VARCHAR NOT NULL COMMENT 'Equal for the same failure in other runs and jobs. It may improve between releases'
);

-- One row for each attempt of a test. A test is (suite, classname, name).
CREATE TABLE test_results (
    run              VARCHAR NOT NULL COMMENT 'The run that the attempt belongs to',
    source           VARCHAR NOT NULL COMMENT 'The file that reports it',
    line             BIGINT NOT NULL  COMMENT 'The line that reports it, from 1',
    framework        VARCHAR NOT NULL COMMENT 'go, junit, ginkgo, openshift_tests, pytest, cargo or jest',
    suite            VARCHAR NOT NULL COMMENT 'The suite, or the Go package; empty where unknown',
    classname        VARCHAR NOT NULL COMMENT 'The JUnit class; empty where unknown or the same as suite',
    name             VARCHAR NOT NULL COMMENT 'The name of the test',
    status           VARCHAR NOT NULL COMMENT 'passed, failed, skipped, or incomplete: started, with no verdict',
    attempt          BIGINT NOT NULL  COMMENT 'Which attempt of this test in the run, from 1',
    start_ts         TIMESTAMPTZ      COMMENT 'When the attempt began',
    end_ts           TIMESTAMPTZ      COMMENT 'When it ended',
    ts_inferred      BOOLEAN NOT NULL COMMENT 'True when the times were taken from the last stamp before the verdict',
    duration_s       DOUBLE           COMMENT 'Seconds that it took',
    failure_message  VARCHAR          COMMENT 'Why it failed',
    failure_location VARCHAR          COMMENT 'Where it failed, such as service.go:88',
    output           VARCHAR          COMMENT 'What it printed',
    attrs            MAP(VARCHAR, VARCHAR) NOT NULL COMMENT 'Further facts, such as lifecycle: blocking or informing'
);

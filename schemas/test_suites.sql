-- One row for each Go package or JUnit suite.
CREATE TABLE test_suites (
    run             VARCHAR NOT NULL COMMENT 'The run that the suite belongs to',
    source          VARCHAR NOT NULL COMMENT 'The file that reports it',
    framework       VARCHAR NOT NULL COMMENT 'go, junit, ginkgo, openshift_tests, pytest, cargo or jest',
    name            VARCHAR NOT NULL COMMENT 'The suite or package, as in test_results.suite',
    status          VARCHAR NOT NULL COMMENT 'passed, failed, incomplete, or skipped: no test files, or nothing ran',
    duration_s      DOUBLE           COMMENT 'Seconds that it took',
    failure_message VARCHAR          COMMENT 'A failure that belongs to no test, such as a build error',
    attrs           MAP(VARCHAR, VARCHAR) NOT NULL COMMENT 'Further facts, such as coverage'
);

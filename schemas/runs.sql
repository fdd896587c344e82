-- One row for each run: a CI job, or a pile of logs.
CREATE TABLE runs (
    run      VARCHAR NOT NULL COMMENT 'Its name: job/build for a Prow job, else the path as given',
    job      VARCHAR          COMMENT 'The name of the Prow job',
    build_id VARCHAR          COMMENT 'The build number, as text',
    job_type VARCHAR          COMMENT 'periodic, presubmit, postsubmit or batch',
    result   VARCHAR          COMMENT 'success, failure, aborted or error',
    start_ts TIMESTAMPTZ      COMMENT 'When the job began',
    end_ts   TIMESTAMPTZ      COMMENT 'When the job ended',
    repo     VARCHAR          COMMENT 'The repository under test, as org/repo',
    pr       BIGINT           COMMENT 'The pull request under test',
    payload  VARCHAR          COMMENT 'The release payload under test',
    url      VARCHAR          COMMENT 'The page of the job',
    attrs    MAP(VARCHAR, VARCHAR) NOT NULL COMMENT 'Further facts, such as base_ref and cluster'
);

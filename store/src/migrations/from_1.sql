-- Format 2 files observations by period first.

ALTER TABLE observations RENAME TO by_target;

CREATE TABLE observations (
    period      INTEGER NOT NULL,
    target      INTEGER NOT NULL,
    observed_at INTEGER NOT NULL,
    run         INTEGER,
    toolset     INTEGER,
    attempt     INTEGER NOT NULL,
    PRIMARY KEY (period, target, observed_at)
) STRICT, WITHOUT ROWID;

INSERT INTO observations SELECT observed_at >> 41, * FROM by_target;
DROP TABLE by_target;

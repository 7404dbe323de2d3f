-- Format 2. Times are microseconds since 1970, UTC; days are numbers such as 20260929.
-- A column named like a table's first column refers to a row of that table.

CREATE TABLE targets (
    target    INTEGER PRIMARY KEY,
    target_id BLOB NOT NULL UNIQUE,
    source    TEXT NOT NULL,
    kind      TEXT NOT NULL,
    address   TEXT NOT NULL,
    server    TEXT NOT NULL,
    operator  TEXT NOT NULL
) STRICT;

-- Each target's newest observation and newest complete one, so that a night never walks through history.
CREATE TABLE heads (
    target        INTEGER PRIMARY KEY,
    tried_at      INTEGER NOT NULL,
    tried_run     INTEGER,
    tried_attempt INTEGER NOT NULL,
    read_at       INTEGER,
    read_toolset  INTEGER,
    read_attempt  INTEGER,
    wire_digest   BLOB
) STRICT;

-- Definitions that arrived together, one a line, compressed together. `ids` has 32 bytes for each line.
CREATE TABLE packs (
    pack INTEGER PRIMARY KEY,
    ids  BLOB NOT NULL,
    body BLOB NOT NULL
) STRICT;

CREATE TABLE tools (
    tool_id BLOB PRIMARY KEY,
    place   INTEGER NOT NULL, -- 65,536 times its pack, plus its line
    bytes   INTEGER NOT NULL,
    day     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE toolsets (
    toolset        INTEGER PRIMARY KEY,
    toolset_id     BLOB NOT NULL UNIQUE,
    day            INTEGER NOT NULL,
    tool_count     INTEGER NOT NULL,
    bytes          INTEGER NOT NULL,
    interop_digest TEXT,
    contents       BLOB NOT NULL -- compressed JSON: its tools' places, and its instructions
) STRICT;
CREATE INDEX toolsets_by_day ON toolsets (day);

-- Values that many observations repeat: how an attempt went, and a run's id.
CREATE TABLE shared (
    shared INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    json   TEXT NOT NULL
) STRICT;

-- A period is 25 days. By target alone, a night would rewrite a page for each target; by time alone, reading one
-- target's history would take a seek for each night.
CREATE TABLE observations (
    period      INTEGER NOT NULL, -- observed_at >> 41
    target      INTEGER NOT NULL,
    observed_at INTEGER NOT NULL,
    run         INTEGER,          -- in `shared`
    toolset     INTEGER,
    attempt     INTEGER NOT NULL, -- in `shared`
    PRIMARY KEY (period, target, observed_at)
) STRICT, WITHOUT ROWID;

-- Derived from observations, and safe to delete and derive again.
CREATE TABLE changes (
    target        INTEGER NOT NULL,
    basis         BLOB NOT NULL, -- a hash of all that it was derived from
    changed_at    INTEGER NOT NULL,
    json          TEXT NOT NULL,
    field_changes BLOB NOT NULL, -- compressed JSON
    UNIQUE (target, basis)
) STRICT;
CREATE INDEX changes_by_time ON changes (changed_at);

-- The rows of listings, runs, datasets and reported_changes.
CREATE TABLE facts (
    name TEXT NOT NULL,
    key  BLOB NOT NULL,
    day  INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (name, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX facts_by_day ON facts (name, day);

-- What each published table holds for each day, so that a publisher can tell what moved without reading it.
CREATE TABLE tallies (
    name        TEXT NOT NULL,
    day         INTEGER NOT NULL,
    rows        INTEGER NOT NULL,
    bytes       INTEGER NOT NULL,
    fingerprint BLOB NOT NULL,
    PRIMARY KEY (name, day)
) STRICT, WITHOUT ROWID;

-- What saves work but is no part of the record.
CREATE TABLE memos (
    topic TEXT NOT NULL,
    key   TEXT NOT NULL,
    json  TEXT NOT NULL,
    PRIMARY KEY (topic, key)
) STRICT, WITHOUT ROWID;

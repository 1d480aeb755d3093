-- The tables of postgres/0004_fleet.sql, which explains them.

INSERT INTO settings (name, value)
SELECT 'unsealed_events', CAST(CAST(max(position, coalesce((SELECT max(position) FROM events), 0)) AS TEXT) AS BLOB)
FROM counter;
DROP VIEW counter;
DROP TRIGGER events_follow_on;

ALTER TABLE events RENAME position TO slot;
ALTER TABLE events DROP latest_ms;

CREATE TABLE heads (
    session_id  TEXT PRIMARY KEY,
    seq         INTEGER NOT NULL,
    restored_ms INTEGER NOT NULL,
    seal        BLOB NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE trail (
    position  INTEGER PRIMARY KEY,
    size      INTEGER NOT NULL,
    slot      INTEGER NOT NULL UNIQUE,
    latest_ms INTEGER NOT NULL,
    fingerprints     BLOB NOT NULL,
    chain     BLOB NOT NULL
) STRICT;

-- SQLite has one writer at a time, so each commit takes its place in the trail at once, and none ever waits here.
CREATE VIEW arrivals AS SELECT slot, latest_ms AS time_ms, fingerprints FROM trail WHERE false;

CREATE TABLE store_state (
    id          INTEGER PRIMARY KEY CHECK (id = 1),
    era         INTEGER NOT NULL,
    keyring     BLOB NOT NULL,
    restored_ms INTEGER NOT NULL,
    position    INTEGER NOT NULL,
    latest_ms   INTEGER NOT NULL,
    chain       BLOB NOT NULL,
    seal        BLOB NOT NULL
) STRICT;

CREATE TABLE announcements (
    session_id  TEXT NOT NULL,
    approval_id TEXT NOT NULL,
    due_ms      INTEGER NOT NULL,
    tries       INTEGER NOT NULL,
    message     BLOB NOT NULL,
    PRIMARY KEY (session_id, approval_id)
) STRICT;
CREATE INDEX announcements_by_time ON announcements (due_ms);

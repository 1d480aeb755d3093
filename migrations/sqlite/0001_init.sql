-- A row is never removed: that is what retires an id for ever.
CREATE TABLE sessions (
    id          TEXT PRIMARY KEY,
    owner       TEXT NOT NULL,
    parent      TEXT,
    created_ms  INTEGER NOT NULL,
    wrapped_key BLOB,
    ending      TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

CREATE TABLE events (
    -- Gapless, in commit order. AUTOINCREMENT remembers the last one given out.
    position   INTEGER PRIMARY KEY AUTOINCREMENT,
    -- At least the time of every event up to this one, so that a time can be found by bisection.
    latest_ms  INTEGER NOT NULL,
    session_id TEXT NOT NULL,
    seq        INTEGER NOT NULL,
    time_ms    INTEGER NOT NULL,
    type       TEXT NOT NULL,
    decision   TEXT,
    tool       TEXT,
    call_id    TEXT,
    violations TEXT NOT NULL,
    hash       BLOB NOT NULL,
    public     TEXT NOT NULL,
    private    BLOB,
    UNIQUE (session_id, seq)
) STRICT;

-- The unique key stops a writer that is behind. This stops one whose last event was pruned or lost.
CREATE TRIGGER events_follow_on BEFORE INSERT ON events
WHEN NEW.seq > 1 AND NOT EXISTS (SELECT 1 FROM events WHERE session_id = NEW.session_id AND seq = NEW.seq - 1)
BEGIN
    SELECT RAISE(ABORT, 'the event before this one is missing');
END;

CREATE VIEW counter AS
SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0) AS position;

CREATE TABLE snapshots (
    session_id TEXT PRIMARY KEY,
    seq        INTEGER NOT NULL,
    state      BLOB NOT NULL
) STRICT;

CREATE TABLE variables (
    session_id TEXT NOT NULL,
    id         TEXT NOT NULL,
    seq        INTEGER NOT NULL,
    ordinal    INTEGER NOT NULL,
    size       INTEGER NOT NULL,
    meta       BLOB NOT NULL,
    content    BLOB NOT NULL,
    PRIMARY KEY (session_id, id)
) STRICT;

-- Large content, written piece by piece ahead of the row that refers to it.
CREATE TABLE parts (
    session_id TEXT NOT NULL,
    upload     INTEGER NOT NULL,
    part       INTEGER NOT NULL,
    content    BLOB NOT NULL,
    PRIMARY KEY (session_id, upload, part)
) STRICT;

CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    owner      TEXT NOT NULL,
    seq        INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    expires_ms INTEGER NOT NULL,
    status     TEXT NOT NULL,
    summary    TEXT NOT NULL,
    detail     BLOB
) STRICT;
CREATE INDEX approvals_by_age ON approvals (created_ms, seq, id);
CREATE INDEX approvals_by_status ON approvals (status, expires_ms);
CREATE INDEX approvals_by_session ON approvals (session_id);

CREATE TABLE principals (
    digest     BLOB NOT NULL,
    session_id TEXT NOT NULL,
    PRIMARY KEY (digest, session_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX principals_by_session ON principals (session_id);

CREATE TABLE policies (
    digest TEXT PRIMARY KEY,
    source BLOB NOT NULL
) STRICT;

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;

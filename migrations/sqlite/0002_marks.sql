-- Keyed digests of what the gateway said in a session, by which a request that names no session finds it.
CREATE TABLE marks (
    digest     BLOB NOT NULL,
    created_ms INTEGER NOT NULL,
    session_id TEXT NOT NULL,
    PRIMARY KEY (digest, created_ms, session_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX marks_by_session ON marks (session_id);

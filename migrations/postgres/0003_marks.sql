-- Keyed digests of what the gateway said in a session, by which a request that names no session finds it.
CREATE TABLE marks (
    digest     BYTEA NOT NULL,
    created_ms BIGINT NOT NULL,
    session_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (digest, created_ms, session_id)
);
CREATE INDEX marks_by_session ON marks (session_id);

-- A row is never removed: that is what retires an id for ever.
CREATE TABLE sessions (
    id          TEXT COLLATE "C" PRIMARY KEY,
    owner       TEXT NOT NULL,
    parent      TEXT COLLATE "C",
    created_ms  BIGINT NOT NULL,
    wrapped_key BYTEA,
    ending      TEXT
);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

CREATE TABLE events (
    -- Gapless, in commit order.
    position   BIGINT PRIMARY KEY,
    -- At least the time of every event up to this one, so that a time can be found by bisection.
    latest_ms  BIGINT NOT NULL,
    session_id TEXT COLLATE "C" NOT NULL,
    seq        BIGINT NOT NULL,
    time_ms    BIGINT NOT NULL,
    type       TEXT NOT NULL,
    decision   TEXT,
    tool       TEXT,
    call_id    TEXT,
    violations TEXT NOT NULL,
    hash       BYTEA NOT NULL,
    public     TEXT NOT NULL,
    private    BYTEA,
    UNIQUE (session_id, seq)
);

-- One row. A batch takes its positions from it and holds its lock until it commits, so no reader
-- sees a position before all lower ones, whichever replica wrote them.
CREATE TABLE counter (
    position  BIGINT NOT NULL,
    latest_ms BIGINT NOT NULL
);
INSERT INTO counter VALUES (0, 0);

CREATE TABLE snapshots (
    session_id TEXT COLLATE "C" PRIMARY KEY,
    seq        BIGINT NOT NULL,
    state      BYTEA NOT NULL
);

CREATE TABLE variables (
    session_id TEXT COLLATE "C" NOT NULL,
    id         TEXT COLLATE "C" NOT NULL,
    seq        BIGINT NOT NULL,
    ordinal    BIGINT NOT NULL,
    size       BIGINT NOT NULL,
    meta       BYTEA NOT NULL,
    content    BYTEA NOT NULL,
    PRIMARY KEY (session_id, id)
);

-- Large content, written piece by piece ahead of the row that refers to it.
CREATE TABLE parts (
    session_id TEXT COLLATE "C" NOT NULL,
    upload     BIGINT NOT NULL,
    part       BIGINT NOT NULL,
    content    BYTEA NOT NULL,
    PRIMARY KEY (session_id, upload, part)
);

CREATE TABLE approvals (
    id         TEXT COLLATE "C" PRIMARY KEY,
    session_id TEXT COLLATE "C" NOT NULL,
    owner      TEXT NOT NULL,
    seq        BIGINT NOT NULL,
    created_ms BIGINT NOT NULL,
    expires_ms BIGINT NOT NULL,
    status     TEXT NOT NULL,
    summary    TEXT NOT NULL,
    detail     BYTEA
);
CREATE INDEX approvals_by_age ON approvals (created_ms, seq, id);
CREATE INDEX approvals_by_status ON approvals (status, expires_ms);
CREATE INDEX approvals_by_session ON approvals (session_id);

CREATE TABLE principals (
    digest     BYTEA NOT NULL,
    session_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (digest, session_id)
);
CREATE INDEX principals_by_session ON principals (session_id);

CREATE TABLE policies (
    digest TEXT PRIMARY KEY,
    source BYTEA NOT NULL
);

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value BYTEA NOT NULL
);

-- Ciphertext does not compress.
ALTER TABLE variables ALTER content SET STORAGE EXTERNAL;
ALTER TABLE parts ALTER content SET STORAGE EXTERNAL;
ALTER TABLE snapshots ALTER state SET STORAGE EXTERNAL;
ALTER TABLE approvals ALTER detail SET STORAGE EXTERNAL;

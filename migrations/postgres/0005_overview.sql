-- Counts of the calls in each full block of the trail, as JSON. A row that is missing is worked out again.
CREATE TABLE activity (
    block  BIGINT PRIMARY KEY,
    counts TEXT NOT NULL
);

-- Finds the sessions that are locked, without reading other events.
CREATE INDEX events_of_locks ON events (session_id, seq, type) WHERE type IN ('locked', 'unlocked');

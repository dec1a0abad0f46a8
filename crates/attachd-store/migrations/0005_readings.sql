-- Readings that are queued or running, and have been for more than a moment. One whose node dies is begun again.
CREATE TABLE open_readings (
    owner TEXT NOT NULL,
    cid TEXT NOT NULL,
    mime TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    beat_at BIGINT NOT NULL,
    PRIMARY KEY (owner, cid, mime),
    FOREIGN KEY (owner, cid) REFERENCES blobs ON DELETE CASCADE
);

-- One dialect for SQLite and PostgreSQL. Times are microseconds since 1970.

CREATE TABLE users (
    did TEXT PRIMARY KEY,
    number BIGINT NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE,
    -- 'local' or 'pds'
    storage TEXT NOT NULL,
    used_bytes BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL
);

-- Users whose rows are gone and whose blobs are still being deleted.
CREATE TABLE removed_users (did TEXT PRIMARY KEY);

CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    -- Set for a browser's session, and only for that.
    expires_at BIGINT
);
CREATE INDEX tokens_by_owner ON tokens (owner);

CREATE TABLE blobs (
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    cid TEXT NOT NULL,
    mime TEXT NOT NULL,
    size BIGINT NOT NULL,
    -- 'pending' while its bytes are written, then 'ready', then 'doomed' while they are deleted.
    state TEXT NOT NULL,
    -- Rises with each upload and reference, so that a sweep notices one that it raced.
    version BIGINT NOT NULL DEFAULT 0,
    -- The last upload, or 0 once the blob's holder has let it go.
    touched_at BIGINT NOT NULL,
    PRIMARY KEY (owner, cid)
);
CREATE INDEX blobs_released ON blobs (owner, touched_at) WHERE touched_at = 0;

-- The same bytes can be a.txt and a.csv.
CREATE TABLE blob_types (
    owner TEXT NOT NULL,
    cid TEXT NOT NULL,
    mime TEXT NOT NULL,
    PRIMARY KEY (owner, cid, mime),
    FOREIGN KEY (owner, cid) REFERENCES blobs ON DELETE CASCADE
);

CREATE TABLE refs (
    owner TEXT NOT NULL,
    cid TEXT NOT NULL,
    -- 'conversation:SKEY', 'file:ID' or 'derived:CID'
    holder TEXT NOT NULL,
    name TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (owner, cid, holder),
    FOREIGN KEY (owner, cid) REFERENCES blobs ON DELETE CASCADE
);
CREATE INDEX refs_by_holder ON refs (owner, holder);

CREATE TABLE derived (
    owner TEXT NOT NULL,
    cid TEXT NOT NULL,
    kind TEXT NOT NULL,
    outcome TEXT NOT NULL,
    PRIMARY KEY (owner, cid, kind),
    FOREIGN KEY (owner, cid) REFERENCES blobs ON DELETE CASCADE
);

CREATE TABLE files (
    id BIGINT PRIMARY KEY,
    owner TEXT NOT NULL,
    cid TEXT NOT NULL,
    name TEXT NOT NULL,
    mime TEXT NOT NULL,
    size BIGINT NOT NULL,
    md5 TEXT,
    purpose TEXT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    FOREIGN KEY (owner, cid) REFERENCES blobs ON DELETE CASCADE
);
CREATE INDEX files_by_blob ON files (owner, cid);
CREATE INDEX files_by_age ON files (owner, created_at, id);
CREATE INDEX files_by_expiry ON files (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE conversations (
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    skey TEXT NOT NULL,
    door TEXT NOT NULL,
    title TEXT,
    created_at TEXT NOT NULL,
    PRIMARY KEY (owner, skey)
);

CREATE TABLE messages (
    owner TEXT NOT NULL,
    skey TEXT NOT NULL,
    rkey TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (owner, skey, rkey),
    FOREIGN KEY (owner, skey) REFERENCES conversations ON DELETE CASCADE
);

-- The turns that are running or waiting. Ids only: a PDS user's turns are here too.
CREATE TABLE turns (
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    skey TEXT NOT NULL,
    rkey TEXT NOT NULL,
    door TEXT NOT NULL,
    node TEXT NOT NULL,
    cancelled BIGINT NOT NULL DEFAULT 0,
    beat_at BIGINT NOT NULL,
    PRIMARY KEY (owner, skey, rkey)
);

-- Numbered events that another connection or node follows.
CREATE TABLE feeds (
    owner TEXT NOT NULL,
    skey TEXT NOT NULL,
    feed TEXT NOT NULL,
    seq BIGINT NOT NULL,
    body TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (owner, skey, feed, seq),
    FOREIGN KEY (owner, skey) REFERENCES conversations ON DELETE CASCADE
);

CREATE TABLE leases (name TEXT PRIMARY KEY, until BIGINT NOT NULL);

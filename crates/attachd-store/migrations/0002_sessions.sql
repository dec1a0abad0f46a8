-- Uploads that come in pieces. `id` becomes the file's.
CREATE TABLE uploads (
    id BIGINT PRIMARY KEY,
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    door TEXT NOT NULL,
    size BIGINT NOT NULL,
    plan TEXT NOT NULL,
    -- 'open', 'done' or 'cancelled'
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    touched_at BIGINT NOT NULL
);
CREATE INDEX uploads_by_owner ON uploads (owner, state);

CREATE TABLE pieces (
    upload BIGINT NOT NULL REFERENCES uploads ON DELETE CASCADE,
    id BIGINT NOT NULL,
    -- Where pieces overlap, the higher counts.
    seq BIGINT NOT NULL,
    -- Its offset in the file, once that is known.
    start BIGINT,
    -- The number that its sender gave it.
    slot BIGINT,
    size BIGINT NOT NULL,
    PRIMARY KEY (upload, id)
);

-- A conversation that a door knows under an id of its own, and that ends when it is left idle.
CREATE TABLE sessions (
    owner TEXT NOT NULL,
    door TEXT NOT NULL,
    id TEXT NOT NULL,
    skey TEXT NOT NULL,
    state TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (owner, door, id),
    FOREIGN KEY (owner, skey) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX sessions_by_conversation ON sessions (owner, skey);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- A session's requests for a reply, under the ids by which their senders ask again.
CREATE TABLE jobs (
    owner TEXT NOT NULL,
    id TEXT NOT NULL,
    skey TEXT NOT NULL,
    rkey TEXT NOT NULL,
    state TEXT NOT NULL,
    answered BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (owner, id, skey),
    FOREIGN KEY (owner, skey) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX jobs_by_session ON jobs (owner, skey, answered, created_at);

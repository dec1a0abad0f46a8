-- A named set of one user's files.
CREATE TABLE collections (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    -- JSON: its name, description and metadata, and the days for which it may be idle.
    about TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    active_at BIGINT NOT NULL,
    expires_at BIGINT,
    -- Rises with each change of its items or segments.
    version BIGINT NOT NULL,
    -- The version at which there was last nothing to read or merge.
    filled BIGINT NOT NULL
);
CREATE INDEX collections_by_owner ON collections (owner, created_at);
CREATE INDEX collections_to_fill ON collections (id) WHERE filled < version;
CREATE INDEX collections_by_expiry ON collections (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE collection_readers (
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    reader TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    PRIMARY KEY (collection, reader)
);
CREATE INDEX collection_readers_by_reader ON collection_readers (reader);

-- The indexes of some items, merged into one blob, which 'segment:ID' holds.
CREATE TABLE segments (
    id TEXT PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    cid TEXT NOT NULL,
    size BIGINT NOT NULL,
    items BIGINT NOT NULL
);
CREATE INDEX segments_by_collection ON segments (collection);

-- Items that were added by one request.
CREATE TABLE batches (
    id TEXT PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    is_cancelled BIGINT NOT NULL
);
CREATE INDEX batches_by_collection ON batches (collection);

-- A file in a collection. 'item:COLLECTION:FILE' holds its blob.
CREATE TABLE items (
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    file BIGINT NOT NULL,
    path TEXT NOT NULL,
    cid TEXT NOT NULL,
    mime TEXT NOT NULL,
    size BIGINT NOT NULL,
    -- JSON
    attributes TEXT NOT NULL,
    -- 'waiting', 'ready', 'failed' or 'cancelled'
    status TEXT NOT NULL,
    -- JSON: the status, with what was read or why nothing was.
    state TEXT NOT NULL,
    -- The folder that it is kept in step with, if any.
    folder TEXT,
    batch TEXT,
    segment TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (collection, file)
);
CREATE INDEX items_by_age ON items (collection, created_at);
CREATE INDEX items_by_status ON items (collection, status, segment, size);
CREATE INDEX items_by_cid ON items (collection, cid);
CREATE INDEX items_by_file ON items (file);
CREATE INDEX items_by_batch ON items (batch) WHERE batch IS NOT NULL;
CREATE INDEX items_by_segment ON items (segment) WHERE segment IS NOT NULL;

-- The conversations that draw on a collection, which may be another user's. A row outlasts its collection.
CREATE TABLE collection_uses (
    owner TEXT NOT NULL,
    skey TEXT NOT NULL,
    collection TEXT NOT NULL,
    -- 1 while the conversation may have something of a file that its user can no longer read.
    is_outdated BIGINT NOT NULL,
    PRIMARY KEY (owner, skey, collection),
    FOREIGN KEY (owner, skey) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX collection_uses_by_collection ON collection_uses (collection);
CREATE INDEX collection_uses_outdated ON collection_uses (owner, skey) WHERE is_outdated = 1;

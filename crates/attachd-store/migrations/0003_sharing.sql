-- Only ever added to. Ids, never names or contents, so it outlasts the users in it.
CREATE TABLE audit (
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    door TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT,
    object TEXT,
    outcome TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (at);

-- Keys that all nodes share.
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Lets a listing go on from a file that has been deleted, and its owner be told that it is gone.
CREATE TABLE deleted_files (
    id BIGINT PRIMARY KEY,
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    deleted_at BIGINT NOT NULL
);

-- File handles that only point somewhere else.
CREATE TABLE external_handles (
    id BIGINT PRIMARY KEY,
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    handle TEXT NOT NULL
);

-- Projects, folders and files, through which files are shared.
CREATE TABLE entities (
    id BIGINT PRIMARY KEY,
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    parent BIGINT REFERENCES entities ON DELETE CASCADE,
    -- Where its name must be unique: its parent's id or, for a project, its owner.
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    document TEXT NOT NULL,
    -- Without one, it inherits its parent's.
    acl TEXT,
    UNIQUE (scope, name)
);
CREATE INDEX entities_by_parent ON entities (parent);

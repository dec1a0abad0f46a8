-- A user's OAuth session with their PDS, sealed under a key that is not in the catalog.
CREATE TABLE pds_sessions (
    owner TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    sealed TEXT NOT NULL
);

-- The URI that the PDS gave each conversation's space. Its form differs between PDS builds.
CREATE TABLE spaces (
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    skey TEXT NOT NULL,
    uri TEXT NOT NULL,
    PRIMARY KEY (owner, skey)
);

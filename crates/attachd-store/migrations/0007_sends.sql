-- Sends that had an Idempotency-Key. Hashes and keys only: a PDS user's are here too.
CREATE TABLE sends (
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    key_hash TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    -- The message that it made.
    rkey TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (owner, key_hash)
);

-- One row for each call of a model or a service. Counts only.
CREATE TABLE calls (
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    at BIGINT NOT NULL,
    door TEXT NOT NULL,
    -- 'model', 'embedding' or 'transcription'
    kind TEXT NOT NULL,
    model TEXT NOT NULL,
    input_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    -- In billionths of the operator's currency. NULL where there is no price.
    cost BIGINT,
    -- 1 where the count is ours.
    is_estimate BIGINT NOT NULL
);
CREATE INDEX calls_by_owner ON calls (owner, at);

-- Any token can now expire.
ALTER TABLE tokens ADD COLUMN is_session BIGINT NOT NULL DEFAULT 0;
UPDATE tokens SET is_session = 1 WHERE expires_at IS NOT NULL;
ALTER TABLE tokens ADD COLUMN name TEXT;
ALTER TABLE tokens ADD COLUMN created_at BIGINT;
ALTER TABLE tokens ADD COLUMN used_at BIGINT;
-- The hash of the token that a session was traded for, with which it ends.
ALTER TABLE tokens ADD COLUMN origin TEXT;

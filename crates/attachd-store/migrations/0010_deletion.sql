-- The name of a file that came within a request, with no upload of its own. It is kept for an hour after its last use.
ALTER TABLE blobs ADD COLUMN inline_name TEXT;
CREATE INDEX blobs_inline ON blobs (touched_at) WHERE inline_name IS NOT NULL;

-- The message whose branch the owner is on. NULL for the newest.
ALTER TABLE conversations ADD COLUMN head TEXT;

-- The handle that an atproto user last signed in with.
ALTER TABLE users ADD COLUMN handle TEXT;

-- A token that only signs a browser in, once.
ALTER TABLE tokens ADD COLUMN is_link BIGINT NOT NULL DEFAULT 0;

-- The conversations that got a file by its id, which may be another user's.
CREATE TABLE file_uses (
    file BIGINT NOT NULL,
    owner TEXT NOT NULL,
    skey TEXT NOT NULL,
    cid TEXT NOT NULL,
    PRIMARY KEY (file, owner, skey),
    FOREIGN KEY (owner, skey) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX file_uses_by_conversation ON file_uses (owner, skey);

-- Stored responses. Those of one chain share a conversation, which holds their files.
CREATE TABLE responses (
    owner TEXT NOT NULL,
    id TEXT NOT NULL,
    skey TEXT NOT NULL,
    previous TEXT,
    created_at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    -- These two are NULL once it is deleted, while a later response still goes on from it.
    shown TEXT,
    input_items TEXT,
    carried TEXT,
    added TEXT NOT NULL,
    PRIMARY KEY (owner, id),
    FOREIGN KEY (owner, skey) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX responses_by_chain ON responses (owner, skey, size);
CREATE INDEX responses_by_previous ON responses (owner, previous);
CREATE INDEX responses_by_age ON responses (created_at) WHERE shown IS NOT NULL;
-- Format 2 kept each response in a blob. Opening the store moves them into the table.
CREATE INDEX responses_in_blobs ON conversations (owner) WHERE door = 'responses' AND length > 0;

-- A conversation that has a converted picture holds its original too, which takes the name.
INSERT INTO refs
SELECT held.owner, derived.cid, held.holder, MIN(held.name), MAX(held.created_at)
FROM derived
JOIN refs AS made ON made.owner = derived.owner AND made.holder = 'derived:' || derived.cid
JOIN refs AS held ON held.owner = made.owner AND held.cid = made.cid
JOIN blobs ON blobs.owner = derived.owner AND blobs.cid = derived.cid
WHERE derived.kind LIKE 'conversion %' AND derived.outcome LIKE '%' || made.cid || '%'
AND held.holder LIKE 'conversation:%' AND blobs.state = 'ready'
GROUP BY held.owner, derived.cid, held.holder
ON CONFLICT DO NOTHING;

UPDATE refs SET name = NULL WHERE holder LIKE 'conversation:%' AND (owner, cid) IN (
    SELECT made.owner, made.cid FROM derived
    JOIN refs AS made ON made.owner = derived.owner AND made.holder = 'derived:' || derived.cid
    WHERE derived.kind LIKE 'conversion %' AND derived.outcome LIKE '%' || made.cid || '%'
);

-- The sums of `calls` by day, so that checking a budget does not read them all.
CREATE TABLE daily_calls (
    owner TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    -- When the day began, in UTC.
    at BIGINT NOT NULL,
    door TEXT NOT NULL,
    kind TEXT NOT NULL,
    model TEXT NOT NULL,
    input_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost BIGINT,
    estimates BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    PRIMARY KEY (owner, at, door, kind, model)
);
INSERT INTO daily_calls
SELECT owner, at - at % 86400000000, door, kind, model,
       SUM(input_tokens), SUM(cached_tokens), SUM(output_tokens), SUM(cost), SUM(is_estimate), COUNT(*)
FROM calls GROUP BY 1, 2, 3, 4, 5;

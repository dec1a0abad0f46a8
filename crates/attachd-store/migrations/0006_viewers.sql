-- Conversations that anyone who is signed in may read.
CREATE TABLE public_conversations (
    owner TEXT NOT NULL,
    skey TEXT NOT NULL,
    PRIMARY KEY (owner, skey),
    FOREIGN KEY (owner, skey) REFERENCES conversations ON DELETE CASCADE
);

-- Those who may read a conversation, whether or not it is public.
CREATE TABLE members (
    owner TEXT NOT NULL,
    skey TEXT NOT NULL,
    member TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    PRIMARY KEY (owner, skey, member),
    FOREIGN KEY (owner, skey) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX members_by_user ON members (member);

-- A timestamp key for when a conversation was last added to.
ALTER TABLE conversations ADD COLUMN used TEXT NOT NULL DEFAULT '';
UPDATE conversations SET used = COALESCE(
    (SELECT MAX(SUBSTR(rkey, 1, 13)) FROM messages
     WHERE messages.owner = conversations.owner AND messages.skey = conversations.skey),
    skey
);

-- The type that a file's sender declared.
ALTER TABLE files ADD COLUMN label TEXT;

-- Outlasts a token, so that one that has been revoked is not taken for another service's and sent there.
CREATE TABLE issued_tokens (hash TEXT PRIMARY KEY);
INSERT INTO issued_tokens SELECT hash FROM tokens;

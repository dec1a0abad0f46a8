-- How many messages a conversation has, so that adding one does not count the rest.
ALTER TABLE conversations ADD COLUMN length BIGINT NOT NULL DEFAULT 0;
UPDATE conversations SET length = (
    SELECT COUNT(*) FROM messages WHERE messages.owner = conversations.owner AND messages.skey = conversations.skey
);

-- +goose Up
-- The processes that share a PostgreSQL database. On SQLite there is one, which has no row and the id ''.
CREATE TABLE nodes (
    id       TEXT PRIMARY KEY,
    address  TEXT NOT NULL, -- where other nodes reach it; empty for one that runs alone
    service  TEXT NOT NULL, -- derived from its secret key
    declared TEXT NOT NULL, -- a digest of the workspaces in its configuration file
    beat     BIGINT NOT NULL -- a count, not a time: it grows for as long as the node lives
);

-- What only one node may work on at a time, such as a thread's conversation.
CREATE TABLE leases (
    name TEXT PRIMARY KEY,
    node TEXT NOT NULL REFERENCES nodes (id) ON DELETE CASCADE
);
CREATE INDEX leases_by_node ON leases (node);

ALTER TABLE tool_calls ADD COLUMN node TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN node TEXT NOT NULL DEFAULT '';

-- Grows with each change to what nodes hold in memory of the workspace.
ALTER TABLE workspaces ADD COLUMN version BIGINT NOT NULL DEFAULT 0;

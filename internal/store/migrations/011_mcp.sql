-- Sayso as an MCP server.

-- +goose Up
CREATE TABLE mcp_secrets (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    learner    TEXT NOT NULL,
    email      TEXT NOT NULL,
    role       TEXT NOT NULL, -- that of the signed token which made it; empty for a member, whose own role holds
    name       TEXT NOT NULL,
    digest     TEXT NOT NULL UNIQUE,
    hint       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    used_at    BIGINT NOT NULL, -- 0 if never
    expires_at BIGINT NOT NULL, -- 0 if never
    UNIQUE (workspace, learner, name)
);
CREATE INDEX mcp_secrets_by_workspace ON mcp_secrets (workspace, id);

-- The threads that outside agents began. A secret can continue no others.
CREATE TABLE mcp_threads (
    thread_id TEXT PRIMARY KEY REFERENCES threads (id) ON DELETE CASCADE,
    agent     TEXT NOT NULL
);

-- A day's calls, so that any node knows one that is sent again or cancelled.
CREATE TABLE mcp_requests (
    id         TEXT PRIMARY KEY, -- a digest of the token and of what the client calls the request
    workspace  TEXT NOT NULL,
    learner    TEXT NOT NULL,
    content    TEXT NOT NULL, -- a digest of the tool's name and arguments
    step_id    TEXT NOT NULL,
    cancelled  BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX mcp_requests_by_learner ON mcp_requests (workspace, learner, created_at);

ALTER TABLE tool_calls ADD COLUMN outside_agent TEXT NOT NULL DEFAULT '';

-- +goose Up
CREATE TABLE workspaces (
    name       TEXT PRIMARY KEY, -- it never changes, and is the workspace's id everywhere
    title      TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

-- What admins changed. Tool calls are in tool_calls.
CREATE TABLE changes (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    actor      TEXT NOT NULL,
    email      TEXT NOT NULL,
    action     TEXT NOT NULL,
    target     TEXT NOT NULL,
    details    TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX changes_by_workspace ON changes (workspace, id) WHERE id <> ''; -- as tool_calls_by_workspace
CREATE INDEX changes_by_actor ON changes (workspace, actor, id);
CREATE INDEX changes_by_email ON changes (workspace, email, id);
CREATE INDEX changes_by_action ON changes (workspace, action, id);

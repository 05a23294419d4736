-- +goose Up
CREATE TABLE python_tools (
    id        TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces (name),
    name      TEXT NOT NULL,
    version   BIGINT NOT NULL, -- the one in use, which is the newest
    revision  BIGINT NOT NULL, -- goes up with each change that ends what learners approved
    rules     TEXT NOT NULL    -- JSON, attachments included
);
CREATE UNIQUE INDEX python_tools_by_name ON python_tools (workspace, lower(name));

CREATE TABLE python_versions (
    tool        TEXT NOT NULL REFERENCES python_tools (id) ON DELETE CASCADE,
    version     BIGINT NOT NULL,
    code        TEXT NOT NULL,
    description TEXT NOT NULL,
    schema_json TEXT NOT NULL,
    created_by  TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (tool, version)
);

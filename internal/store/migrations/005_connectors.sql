-- What the configuration file declares is not stored, but for its reviews.

-- +goose Up
CREATE TABLE connectors (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL REFERENCES workspaces (name),
    name       TEXT NOT NULL,
    rules      TEXT NOT NULL, -- JSON
    endpoint   TEXT NOT NULL, -- sealed JSON: the URL, headers and OAuth settings
    created_by TEXT NOT NULL
);
CREATE UNIQUE INDEX connectors_by_name ON connectors (workspace, lower(name));

-- Tests that passed lately. A connector is saved only with one.
CREATE TABLE connector_tests (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    actor      TEXT NOT NULL,
    endpoint   TEXT NOT NULL, -- sealed JSON
    tools      TEXT NOT NULL, -- JSON: what the test showed
    created_at BIGINT NOT NULL
);

-- The definition of each tool that was last accepted.
CREATE TABLE tool_reviews (
    connector   TEXT NOT NULL, -- an id
    tool        TEXT NOT NULL,
    digest      TEXT NOT NULL,
    description TEXT NOT NULL,
    schema_json TEXT NOT NULL,
    PRIMARY KEY (connector, tool)
);

CREATE TABLE assistants (
    id        TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces (name),
    name      TEXT NOT NULL,
    settings  TEXT NOT NULL -- JSON, attachments included
);
CREATE UNIQUE INDEX assistants_by_name ON assistants (workspace, lower(name));

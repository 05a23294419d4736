-- +goose Up
-- How each call went. It holds no words, arguments or results.
CREATE TABLE timelines (
    id        TEXT PRIMARY KEY, -- the call's
    workspace TEXT NOT NULL,
    learner   TEXT NOT NULL,
    node      TEXT NOT NULL,
    reason    TEXT NOT NULL, -- how the call ended; empty while it is live
    summary   TEXT NOT NULL, -- JSON
    marks     TEXT NOT NULL  -- JSON
);
CREATE INDEX timelines_of_workspace ON timelines (workspace, id);
CREATE INDEX timelines_of_learner ON timelines (workspace, learner, id);
CREATE INDEX timelines_live ON timelines (node) WHERE reason = '';

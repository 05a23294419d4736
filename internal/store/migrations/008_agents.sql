-- Delegated tasks and plans. Each change to one takes its thread's next seq.

-- +goose Up
CREATE TABLE plans (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    learner    TEXT NOT NULL,
    thread_id  TEXT NOT NULL REFERENCES threads (id) ON DELETE CASCADE,
    seq        BIGINT NOT NULL,
    step_id    TEXT NOT NULL, -- the tool call that proposed it
    title      TEXT NOT NULL,
    status     TEXT NOT NULL,
    steps      TEXT NOT NULL, -- JSON
    starter    TEXT NOT NULL DEFAULT '', -- JSON: the learner as they were when they last set it going
    created_at BIGINT NOT NULL
);
CREATE INDEX plans_by_seq ON plans (thread_id, seq);
CREATE INDEX plans_running ON plans (workspace) WHERE status = 'running';

-- One run of an agent.
CREATE TABLE activities (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    learner    TEXT NOT NULL,
    thread_id  TEXT NOT NULL REFERENCES threads (id) ON DELETE CASCADE,
    seq        BIGINT NOT NULL,
    step_id    TEXT NOT NULL, -- the tool call that delegated it
    parent_id  TEXT NOT NULL,
    plan_id    TEXT NOT NULL,
    plan_step  TEXT NOT NULL,
    assistant  TEXT NOT NULL,
    title      TEXT NOT NULL,
    task       TEXT NOT NULL,
    status     TEXT NOT NULL,
    result     TEXT NOT NULL,
    node       TEXT NOT NULL,
    stop_asked BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX activities_by_seq ON activities (thread_id, seq);
CREATE INDEX activities_by_thread ON activities (thread_id, id);
CREATE INDEX activities_open ON activities (workspace, learner) WHERE status IN ('running', 'waiting');

ALTER TABLE tool_calls ADD COLUMN activity_id TEXT NOT NULL DEFAULT '';
CREATE INDEX tool_calls_by_activity ON tool_calls (activity_id, id) WHERE activity_id <> '';

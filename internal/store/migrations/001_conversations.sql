-- Times are Unix microseconds. Ids sort by time of creation. An empty string means "none".

-- +goose Up
CREATE TABLE threads (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    learner    TEXT NOT NULL,
    assistant  TEXT NOT NULL,
    title      TEXT NOT NULL DEFAULT '',
    seq        BIGINT NOT NULL DEFAULT 0, -- each change to a message or tool call takes the next
    created_at BIGINT NOT NULL
);
CREATE INDEX threads_by_learner ON threads (workspace, learner, id);

CREATE TABLE messages (
    thread_id   TEXT NOT NULL REFERENCES threads (id) ON DELETE CASCADE,
    id          TEXT NOT NULL,
    seq         BIGINT NOT NULL,
    role        TEXT NOT NULL,
    text        TEXT NOT NULL,
    interrupted BOOLEAN NOT NULL,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (thread_id, id)
);
CREATE INDEX messages_by_seq ON messages (thread_id, seq);

-- The audit record of every tool call, and a thread's steps.
CREATE TABLE tool_calls (
    id               TEXT PRIMARY KEY,
    workspace        TEXT NOT NULL,
    learner          TEXT NOT NULL,
    email            TEXT NOT NULL,
    assistant        TEXT NOT NULL,
    thread_id        TEXT NOT NULL,
    seq              BIGINT NOT NULL,
    scope            TEXT NOT NULL, -- the provider session in which provider_call_id is unique
    provider_call_id TEXT NOT NULL,
    model_name       TEXT NOT NULL,
    connector        TEXT NOT NULL,
    tool             TEXT NOT NULL,
    arguments        TEXT NOT NULL,
    permit           TEXT NOT NULL, -- once sent: 'free', 'approval' (of the same id), or 'grant:<id>'
    status           TEXT NOT NULL,
    decision         TEXT NOT NULL, -- the approval's ending, or 'free', 'grant' or 'refused'
    outcome          TEXT NOT NULL, -- the status, or 'not_run' for a call that ended unsent
    result           TEXT NOT NULL,
    created_at       BIGINT NOT NULL,
    updated_at       BIGINT NOT NULL,
    UNIQUE (scope, provider_call_id)
);
CREATE INDEX tool_calls_by_thread ON tool_calls (thread_id, id);
CREATE INDEX tool_calls_by_seq ON tool_calls (thread_id, seq);
-- Every row meets the condition. Only a search with no filter states it, so no other is drawn to this index.
CREATE INDEX tool_calls_by_workspace ON tool_calls (workspace, id) WHERE id <> '';
CREATE INDEX tool_calls_by_learner ON tool_calls (workspace, learner, id);
CREATE INDEX tool_calls_by_email ON tool_calls (workspace, email, id);
CREATE INDEX tool_calls_by_connector ON tool_calls (workspace, connector, id);
CREATE INDEX tool_calls_by_tool ON tool_calls (workspace, tool, id);
CREATE INDEX tool_calls_by_decision ON tool_calls (workspace, decision, id);
CREATE INDEX tool_calls_by_outcome ON tool_calls (workspace, outcome, id);
CREATE INDEX tool_calls_by_ending ON tool_calls (workspace, decision, outcome, id);
CREATE INDEX tool_calls_open ON tool_calls (id) WHERE status IN ('waiting', 'running');

-- Each change to one of a learner's approvals takes the learner's next revision.
CREATE TABLE approval_revisions (
    workspace TEXT NOT NULL,
    learner   TEXT NOT NULL,
    revision  BIGINT NOT NULL,
    PRIMARY KEY (workspace, learner)
);

CREATE TABLE approvals (
    id              TEXT PRIMARY KEY,
    workspace       TEXT NOT NULL,
    learner         TEXT NOT NULL,
    thread_id       TEXT NOT NULL,
    call_id         TEXT NOT NULL,
    connector       TEXT NOT NULL,
    tool            TEXT NOT NULL,
    fingerprint     TEXT NOT NULL,
    description     TEXT NOT NULL,
    arguments       TEXT NOT NULL,
    window_ms       BIGINT NOT NULL,
    created_at      BIGINT NOT NULL,
    expires_at      BIGINT NOT NULL,
    extensions_left INTEGER NOT NULL,
    state           TEXT NOT NULL,
    run             TEXT NOT NULL,
    decision        TEXT NOT NULL,
    reason          TEXT NOT NULL,
    result          TEXT NOT NULL,
    revision        BIGINT NOT NULL
);
CREATE INDEX approvals_by_learner ON approvals (workspace, learner, id);
CREATE INDEX approvals_by_state ON approvals (workspace, learner, state, id);
CREATE INDEX approvals_by_revision ON approvals (workspace, learner, revision);
CREATE INDEX approvals_pending ON approvals (workspace, id) WHERE state = 'pending';
CREATE INDEX approvals_by_thread ON approvals (thread_id, workspace, learner);
CREATE INDEX approvals_open ON approvals (id)
    WHERE state = 'pending' OR (state = 'approved' AND run IN ('not_run', 'running') AND reason = '');

CREATE TABLE approval_history (
    approval_id TEXT NOT NULL REFERENCES approvals (id) ON DELETE CASCADE,
    id          TEXT NOT NULL,
    action      TEXT NOT NULL,
    actor       TEXT NOT NULL, -- empty for the server
    late        BOOLEAN NOT NULL,
    at          BIGINT NOT NULL,
    PRIMARY KEY (approval_id, id)
);

CREATE TABLE grants (
    id          TEXT PRIMARY KEY, -- that of the approval that gave it
    workspace   TEXT NOT NULL,
    learner     TEXT NOT NULL,
    thread_id   TEXT NOT NULL REFERENCES threads (id) ON DELETE CASCADE,
    connector   TEXT NOT NULL,
    tool        TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    UNIQUE (workspace, learner, thread_id, connector, tool)
);

-- One row for each provider session.
CREATE TABLE usage (
    id            TEXT PRIMARY KEY,
    workspace     TEXT NOT NULL,
    learner       TEXT NOT NULL,
    assistant     TEXT NOT NULL,
    provider      TEXT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    audio_ms      BIGINT NOT NULL,
    started_at    BIGINT NOT NULL,
    ended_at      BIGINT NOT NULL
);

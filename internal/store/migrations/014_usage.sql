-- +goose Up
-- A row of usage is one provider's part in one call or text reply.
ALTER TABLE usage ADD COLUMN call_ms BIGINT NOT NULL DEFAULT 0;

-- Usage summed by day, so that a report does not grow with the conversations. It names no learner.
CREATE TABLE usage_days (
    workspace     TEXT NOT NULL,
    day           BIGINT NOT NULL, -- since 1970, in UTC
    assistant     TEXT NOT NULL,
    provider      TEXT NOT NULL,
    call_ms       BIGINT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    begun         BIGINT NOT NULL, -- conversations in which this provider was the first
    joined        BIGINT NOT NULL, -- conversations in which it had a part
    PRIMARY KEY (workspace, day, assistant, provider)
);
INSERT INTO usage_days
SELECT workspace, started_at / 86400000000, assistant, provider, SUM(audio_ms), SUM(input_tokens), SUM(output_tokens), COUNT(*), COUNT(*)
FROM usage GROUP BY 1, 2, 3, 4;

-- The caps that admins have set.
CREATE TABLE caps (
    workspace TEXT NOT NULL,
    site      TEXT NOT NULL, -- empty for the workspace's own
    settings  TEXT NOT NULL, -- JSON
    PRIMARY KEY (workspace, site)
);

-- What has been used of a cap, until its window ends.
CREATE TABLE cap_counters (
    workspace TEXT NOT NULL,
    pool      TEXT NOT NULL, -- 'site:ID', 'visitors:ID', or empty for the whole workspace
    learner   TEXT NOT NULL, -- empty for the whole pool
    name      TEXT NOT NULL,
    used      BIGINT NOT NULL,
    ends_at   BIGINT NOT NULL,
    PRIMARY KEY (workspace, pool, learner, name)
);
CREATE INDEX cap_counters_by_end ON cap_counters (ends_at);
INSERT INTO cap_counters
SELECT s.workspace, 'visitors:' || s.id, CASE WHEN c.name LIKE 'visitor:%' THEN c.name ELSE '' END,
    CASE WHEN c.name LIKE 'visitor:%' THEN 'messages' ELSE c.name END, c.used, c.ends_at
FROM site_counters c JOIN sites s ON s.id = c.site;
DROP TABLE site_counters;

-- A live call's place under the caps on calls at once. Its node renews it.
CREATE TABLE call_slots (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    site       TEXT NOT NULL,
    learner    TEXT NOT NULL,
    visitor    BOOLEAN NOT NULL,
    thread_id  TEXT NOT NULL,
    node       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX call_slots_by_workspace ON call_slots (workspace);

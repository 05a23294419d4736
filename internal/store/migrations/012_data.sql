-- +goose Up
-- Erasures under way. Each node ends the conversations of whoever is named here.
CREATE TABLE erasures (
    workspace TEXT NOT NULL,
    subject   TEXT NOT NULL, -- a user id
    ends_at   BIGINT NOT NULL,
    PRIMARY KEY (workspace, subject)
);

CREATE INDEX usage_of_learner ON usage (workspace, learner, id);
CREATE INDEX grants_by_thread ON grants (thread_id); -- each deleted thread looks for its own
CREATE INDEX credentials_on_hold ON credentials (held_for) WHERE held_for <> '';

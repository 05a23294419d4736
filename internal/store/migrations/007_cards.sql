-- Who asks, when it is not the thread's own assistant.

-- +goose Up
ALTER TABLE approvals ADD COLUMN activity_id TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN requester TEXT NOT NULL DEFAULT '';

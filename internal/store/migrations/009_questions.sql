-- A question is an approval that a tool call raises on its way, beside the call's own card.

-- +goose Up
ALTER TABLE approvals ADD COLUMN kind TEXT NOT NULL DEFAULT ''; -- 'question' or 'secret'; empty for a tool's card
ALTER TABLE approvals ADD COLUMN step_id TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN question TEXT NOT NULL DEFAULT ''; -- JSON
ALTER TABLE approvals ADD COLUMN answer TEXT NOT NULL DEFAULT ''; -- a form's values as JSON; never a secret
ALTER TABLE approvals ADD COLUMN each_time BOOLEAN NOT NULL DEFAULT FALSE;

-- An answered question has nothing left to run.
DROP INDEX approvals_open;
CREATE INDEX approvals_open ON approvals (id)
    WHERE state = 'pending' OR (state = 'approved' AND kind = '' AND run IN ('not_run', 'running') AND reason = '');

-- The tool call that a credential was entered for, until that call saves what needs it.
ALTER TABLE credentials ADD COLUMN held_for TEXT NOT NULL DEFAULT '';

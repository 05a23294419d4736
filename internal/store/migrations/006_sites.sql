-- +goose Up
-- Whoever vouches for learners from outside: a partner's site, or a course platform.
CREATE TABLE sites (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    kind       TEXT NOT NULL, -- 'site' or 'lti'
    declared   BOOLEAN NOT NULL,
    settings   TEXT NOT NULL, -- JSON
    secret     TEXT NOT NULL, -- sealed
    epoch      TEXT NOT NULL, -- its tokens carry this, so a new one ends them all
    created_at BIGINT NOT NULL
);
CREATE INDEX sites_by_workspace ON sites (workspace, kind, id);

-- What anonymous visitors have used of a cap, until its window ends.
CREATE TABLE site_counters (
    site    TEXT NOT NULL REFERENCES sites (id) ON DELETE CASCADE,
    name    TEXT NOT NULL,
    used    BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    PRIMARY KEY (site, name)
);
CREATE INDEX site_counters_by_end ON site_counters (ends_at);

CREATE TABLE lti_platforms (
    site         TEXT PRIMARY KEY REFERENCES sites (id) ON DELETE CASCADE,
    registration TEXT NOT NULL -- JSON
);

-- A row uses up its nonce. Its learner is emptied when the browser collects the token.
CREATE TABLE lti_launches (
    nonce      TEXT PRIMARY KEY,
    site       TEXT NOT NULL REFERENCES sites (id) ON DELETE CASCADE,
    epoch      TEXT NOT NULL, -- the site's, when the launch was checked
    learner    TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX lti_launches_by_expiry ON lti_launches (expires_at);

CREATE TABLE lti_keys (
    id     TEXT PRIMARY KEY,
    sealed TEXT NOT NULL
);

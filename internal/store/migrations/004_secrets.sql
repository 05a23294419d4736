-- +goose Up
-- The data keys, wrapped by the master key. A second row exists only during a rotation.
CREATE TABLE keyrings (
    generation BIGINT PRIMARY KEY,
    wrapped    TEXT NOT NULL
);

CREATE TABLE credentials (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    learner    TEXT NOT NULL, -- empty if shared
    owner      TEXT NOT NULL, -- who entered the value
    hosts      TEXT NOT NULL, -- separated by spaces
    sealed     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    rotated_at BIGINT NOT NULL,
    UNIQUE (workspace, learner, name)
);

CREATE TABLE signing_secrets (
    workspace       TEXT PRIMARY KEY,
    key_id          TEXT NOT NULL,
    sealed          TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    previous_key_id TEXT NOT NULL,
    previous_sealed TEXT NOT NULL,
    previous_until  BIGINT NOT NULL
);

-- In the OAuth tables, server is a digest of a connector's URL and client id.
CREATE TABLE oauth_clients (
    workspace    TEXT NOT NULL,
    server       TEXT NOT NULL,
    issuer       TEXT NOT NULL,
    redirect_url TEXT NOT NULL,
    sealed       TEXT NOT NULL,
    PRIMARY KEY (workspace, server)
);

CREATE TABLE oauth_flows (
    state      TEXT PRIMARY KEY, -- a digest
    workspace  TEXT NOT NULL,
    starter    TEXT NOT NULL,
    server     TEXT NOT NULL,
    sealed     TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    UNIQUE (workspace, starter, server)
);

CREATE TABLE oauth_grants (
    workspace  TEXT NOT NULL,
    server     TEXT NOT NULL,
    learner    TEXT NOT NULL, -- empty if shared
    sealed     TEXT NOT NULL,
    renew_at   BIGINT NOT NULL, -- when the access token stops being used
    wanted     TEXT NOT NULL,   -- scopes that the server has asked for since
    created_at BIGINT NOT NULL,
    PRIMARY KEY (workspace, server, learner)
);

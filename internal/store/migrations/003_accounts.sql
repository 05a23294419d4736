-- Tokens and codes are stored only as SHA-256 digests.

-- +goose Up
-- An email address is not a key: whoever invites can type any address.
CREATE TABLE accounts (
    id         TEXT PRIMARY KEY,
    email      TEXT NOT NULL,
    name       TEXT NOT NULL,
    password   TEXT NOT NULL, -- hashed; empty if the account has none
    operator   BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX accounts_by_email ON accounts (email);
CREATE UNIQUE INDEX accounts_by_password ON accounts (email, password) WHERE password <> '';

-- One row. With an email address, it gives that address's salt.
CREATE TABLE password_seed (
    id   INTEGER PRIMARY KEY CHECK (id = 1),
    seed TEXT NOT NULL
);

CREATE TABLE oidc_identities (
    issuer  TEXT NOT NULL,
    subject TEXT NOT NULL,
    account TEXT NOT NULL REFERENCES accounts (id) ON DELETE CASCADE,
    PRIMARY KEY (issuer, subject)
);
CREATE INDEX oidc_identities_by_account ON oidc_identities (account);

CREATE TABLE members (
    workspace  TEXT NOT NULL,
    account    TEXT NOT NULL REFERENCES accounts (id) ON DELETE CASCADE,
    position   TEXT NOT NULL, -- an id that sorts by time of joining
    role       TEXT NOT NULL,
    joined_at  BIGINT NOT NULL,
    entered_at BIGINT NOT NULL, -- a sign-in goes to the workspace entered last
    PRIMARY KEY (workspace, account)
);
CREATE INDEX members_by_position ON members (workspace, position);
CREATE INDEX members_by_account ON members (account);

-- Those whom an email domain no longer lets in.
CREATE TABLE former_members (
    workspace TEXT NOT NULL,
    account   TEXT NOT NULL REFERENCES accounts (id) ON DELETE CASCADE,
    PRIMARY KEY (workspace, account)
);

-- A session has one token for each workspace that it has entered.
CREATE TABLE sessions (
    id         TEXT NOT NULL,
    workspace  TEXT NOT NULL,
    account    TEXT NOT NULL,
    digest     TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    used_at    BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (id, workspace),
    FOREIGN KEY (workspace, account) REFERENCES members (workspace, account) ON DELETE CASCADE
);
CREATE INDEX sessions_by_account ON sessions (account, workspace);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

CREATE TABLE api_keys (
    id            TEXT PRIMARY KEY,
    workspace     TEXT NOT NULL,
    name          TEXT NOT NULL,
    role          TEXT NOT NULL,
    digest        TEXT NOT NULL UNIQUE,
    hint          TEXT NOT NULL,
    creator       TEXT NOT NULL,
    creator_email TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    used_at       BIGINT NOT NULL, -- 0 if never
    expires_at    BIGINT NOT NULL  -- 0 if never
);
CREATE INDEX api_keys_by_workspace ON api_keys (workspace, id);
CREATE INDEX api_keys_by_creator ON api_keys (workspace, creator);

-- Links that work once.
CREATE TABLE account_links (
    id         TEXT PRIMARY KEY,
    kind       TEXT NOT NULL, -- 'setup', 'invitation' or 'reset'
    digest     TEXT NOT NULL UNIQUE,
    workspace  TEXT NOT NULL,
    email      TEXT NOT NULL,
    role       TEXT NOT NULL,
    account    TEXT NOT NULL, -- whose password a reset sets
    creator    TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX account_links_by_workspace ON account_links (workspace, id);
CREATE INDEX account_links_by_email ON account_links (workspace, email);
CREATE INDEX account_links_by_expiry ON account_links (expires_at);

-- What ACME gave: the account's key, certificates, and challenges under way.

-- +goose Up
CREATE TABLE certificates (
    name   TEXT PRIMARY KEY,
    sealed TEXT NOT NULL
);

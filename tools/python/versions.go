package python

import (
	"context"
	"fmt"
	"strconv"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// Versions returns a tool's versions, newest first. The page's cursor is a version's number.
func (s *Service) Versions(ctx context.Context, admin auth.Learner, id string, page store.Page) ([]PythonVersion, error) {
	r, err := findRecord(ctx, s.DB, admin.Workspace, id)
	if err != nil {
		return nil, err
	}
	before, err := strconv.Atoi(page.Before)
	if err != nil {
		before = r.version + 1
	}
	return store.All(ctx, s.DB, versionFields, selectVersions+`AND version < $2 ORDER BY version DESC LIMIT $3`, id, before, page.Limit)
}

// Version returns one of them.
func (s *Service) Version(ctx context.Context, admin auth.Learner, id string, version int) (PythonVersion, error) {
	if _, err := findRecord(ctx, s.DB, admin.Workspace, id); err != nil {
		return PythonVersion{}, err
	}
	return findVersion(ctx, s.DB, id, version)
}

// Compare returns a unified diff of two versions.
func (s *Service) Compare(ctx context.Context, admin auth.Learner, id string, from, to int) (string, error) {
	older, err := s.Version(ctx, admin, id, from)
	if err != nil {
		return "", err
	}
	newer, err := s.Version(ctx, admin, id, to)
	return udiff.Unified(fmt.Sprint("version ", from), fmt.Sprint("version ", to), older.Code, newer.Code), err
}

// Restore saves an earlier version's code as the next version.
func (s *Service) Restore(ctx context.Context, admin auth.Learner, id string, version int) (PythonTool, error) {
	v, err := s.Version(ctx, admin, id, version)
	if err != nil {
		return PythonTool{}, err
	}
	return s.Save(ctx, admin, id, PythonToolForm{Code: v.Code})
}

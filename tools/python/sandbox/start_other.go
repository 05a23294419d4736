//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"io/fs"

	"github.com/sayso-voice/sayso/internal/config"
)

func startWarden(context.Context, fs.FS, config.Limits) (*warden, error) {
	return nil, errors.New("their sandbox needs Linux")
}

package app

import (
	"github.com/sayso-voice/sayso/internal/caps"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/rates"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/realtime"
)

// openCaps sets parts.Caps and a.limiter.
func (a *App) openCaps(cfg config.Config, parts *realtime.Parts, key []byte) {
	parts.Caps = caps.New(parts.DB, cfg, store.NewID(), parts.Log)
	a.cleanups.add(parts.Caps.Close)
	a.limiter = rates.New(key)
}

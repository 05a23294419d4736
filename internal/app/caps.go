package app

import (
	"github.com/sayso-voice/sayso/internal/caps"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/rates"
	"github.com/sayso-voice/sayso/realtime"
)

// openCaps sets parts.Caps and a.limiter.
func (a *App) openCaps(cfg config.Config, parts *realtime.Parts, key []byte) {
	parts.Caps = caps.New(parts.DB, cfg, a.Node.ID(), parts.Log)
	a.cleanups.add(parts.Caps.Close)
	a.Node.OnOrphans(caps.FreeNode)
	a.limiter = rates.New(key)
	if client := cluster.Redis(a.Node); client != nil {
		a.cleanups.add(rates.Share(a.limiter, client, a.Node.RedisKey("rates")))
	}
}

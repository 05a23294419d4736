package app

import (
	"context"
	"sync"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/privacy"
)

// startPrivacy applies retention periods and heeds erasures until the app closes.
func (a *App) startPrivacy(ctx context.Context, cfg config.Config, options Options) *privacy.Service {
	service := &privacy.Service{DB: a.Engine.DB, Retention: cfg.Retention, EndConversations: a.Engine.EndAll, Busy: a.Engine.Busy, Log: options.Log}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { service.Run(ctx) })
	a.cleanups.add(running.Wait)
	a.cleanups.add(stop)
	return service
}

package app

import (
	"context"
	"net/http"
	"sync"
)

// join closes what nobody is working on any more, and starts to work with the other nodes.
func (a *App) join(ctx context.Context, public http.Handler) error {
	if a.Node.Several() {
		a.Engine.Gate.Rules = a.Workspaces
		a.Workspaces.Follow()
		ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
		var following sync.WaitGroup
		following.Go(func() { a.Outbound.Follow(ctx) })
		a.cleanups.add(following.Wait)
		a.cleanups.add(stop)
	}
	return a.Node.Start(ctx, public)
}

package web

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/web/api"
)

// routeCallSocket serves the socket of a call on this node, and passes any other to the node that has its call.
func (s *Server) routeCallSocket(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	if !cluster.Forwarded(ctx) {
		if node, err := s.Engine.CallNode(ctx, r.PathValue("id")); err != nil {
			return err
		} else if node != "" {
			return s.Engine.Node.Forward(w, r.WithContext(ctx), node, api.SignedIn(ctx).Address)
		}
	}
	return s.serveCallSocket(ctx, w, r)
}

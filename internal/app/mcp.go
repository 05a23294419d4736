package app

import (
	"maps"

	"github.com/sayso-voice/sayso/internal/memnet"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/web/mcpapi"
)

// serveManual lets a connector reach this node's own copy of the manual, with no
// port, no secret and no opening in the network guard.
func (a *App) serveManual(options *Options) {
	listener := memnet.Listen()
	serveHTTP(listener, mcpapi.ManualHandler(), options.Log, &a.cleanups)
	dials := map[string]upstream.DialFunc{mcpapi.ManualURL: listener.Dial}
	maps.Copy(dials, options.ConnectorDial)
	options.ConnectorDial = dials
}

package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"

	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

// serveFleet runs three nodes behind nginx, and adds their controls to mux. Each
// control names a node by a card that it raised.
func serveFleet(sayso string, config object, mux *http.ServeMux) (proxy, token string, stop func()) {
	config["drain"] = "3s"
	f, err := fleet.Start(context.Background(), fleet.Options{Sayso: sayso, Nodes: 3, Settings: config})
	if err != nil {
		log.Fatal(err)
	}
	if proxy, err = f.Proxy(context.Background()); err != nil {
		log.Fatal(f.Close(err))
	}
	control := func(pattern string, do func(card string, n *fleet.Node) (*fleet.Node, error)) {
		mux.HandleFunc(pattern+"/{card}", func(w http.ResponseWriter, r *http.Request) {
			n, err := f.NodeOf(r.Context(), r.PathValue("card"))
			if err == nil {
				n, err = do(r.PathValue("card"), n)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusConflict)
				return
			}
			_ = json.NewEncoder(w).Encode(n.Name)
		})
	}
	control("/raised-on", func(_ string, n *fleet.Node) (*fleet.Node, error) { return n, nil })
	control("/decided-through", func(card string, _ *fleet.Node) (*fleet.Node, error) { return f.DecidedThrough(card) })
	control("/drain-node", func(_ string, n *fleet.Node) (*fleet.Node, error) { return n, n.Drain() })
	control("/kill-node", func(_ string, n *fleet.Node) (*fleet.Node, error) {
		n.Kill()
		return n, nil
	})
	return proxy, f.Token("school", "learner"), func() { _ = f.Close(nil) }
}

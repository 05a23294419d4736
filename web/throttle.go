package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/rates"
	"github.com/sayso-voice/sayso/web/api"
)

// The rates where the operator has set none.
const (
	userRequests    = 1200   // a minute
	addressRequests = 30_000 // a minute: 100 for each of a class of 300
	eventStreams    = 50
	// scriptFactor raises a user's for a script, which stands for many people.
	scriptFactor = 20
)

// urgent are the routes that say yes, no or stop. Each has an allowance of its
// own for each user, which no other traffic can use up.
var urgent = map[string]bool{
	"POST /v1/approvals/{id}/decision":     true,
	"POST /v1/approvals/{id}/answer":       true,
	"POST /v1/approvals/{id}/extend":       true,
	"DELETE /v1/grants/{id}":               true,
	"GET /v1/calls/{id}/socket":            true,
	"DELETE /v1/calls/{id}":                true,
	"POST /v1/calls/{id}/continue-in-text": true,
	"DELETE /v1/pages/{id}":                true,
	"POST /v1/threads/{id}/stop":           true,
	"POST /v1/activities/{id}/stop":        true,
	"POST /v1/plans/{id}/stop":             true,
	"DELETE /v1/admin/calls/{id}":          true,
}

// throttle counts a request, or refuses it. Requests without a good token have an
// allowance apart, so that a stranger cannot shut out those behind the same address.
func (s *Server) throttle(r *http.Request, caller api.Caller) error {
	if cluster.Forwarded(r.Context()) { // the first node has counted it
		return nil
	}
	user := caller.Learner
	address := rates.Claim{Rule: rates.PerMinute("address", cmp.Or(s.Rates.Address, addressRequests)), Key: auth.Network(caller.Address)}
	if user.Role == auth.RoleAnonymous { // anyone can have such tokens
		address.Name = "address without signing in"
	}
	var claims []rates.Claim
	if user.ID == "" {
		address.Name = "address without a token"
		claims = []rates.Claim{address}
	} else if _, route := s.Router.Mux.Handler(r); urgent[route] {
		claims = []rates.Claim{{Rule: rates.PerMinute("user to this route", max(s.Rates.User, usual(user, userRequests))), Key: route + user.Key()}}
	} else if r.URL.Path == api.MCPPath { // a runaway agent must not shut its user out of the pages that stop it
		claims = []rates.Claim{address, {Rule: rates.PerMinute("user's MCP clients", cmp.Or(s.Rates.User, usual(user, userRequests))), Key: user.Key()}}
	} else {
		claims = []rates.Claim{address, {Rule: rates.PerMinute("user", cmp.Or(s.Rates.User, usual(user, userRequests))), Key: user.Key()}}
	}
	if refused, wait := s.Limiter.Take(claims...); wait > 0 {
		return &fault.Error{Kind: fault.Limit, Cap: "request_rate", RetryAfter: wait,
			Message: fmt.Sprintf("the limit is %d requests a minute from one %s; try again in a moment", refused.Burst, refused.Name)}
	}
	return nil
}

// readsDatabase reports whether a path outside the API is more than a file or a health check.
func readsDatabase(path string) bool {
	return strings.HasPrefix(path, "/embed/") || path == "/lti" || strings.HasPrefix(path, "/lti/")
}

func usual(user auth.Learner, limit int) int {
	if user.Script {
		return limit * scriptFactor
	}
	return limit
}

// streamCounts are the event streams that each learner has open on this node.
type streamCounts struct {
	mu   sync.Mutex
	open map[string]int
}

func (s *Server) admitStream(learner auth.Learner) (leave func(), _ error) {
	counts, key, limit := &s.streams, learner.Key(), cmp.Or(s.Rates.EventStreams, usual(learner, eventStreams))
	counts.mu.Lock()
	defer counts.mu.Unlock()
	if counts.open[key] >= limit {
		return nil, &fault.Error{Kind: fault.Limit, Cap: "event_streams", RetryAfter: 5 * time.Second,
			Message: fmt.Sprintf("a learner may have %d event streams open; close some tabs", limit)}
	}
	counts.open[key]++
	return func() {
		counts.mu.Lock()
		defer counts.mu.Unlock()
		if counts.open[key]--; counts.open[key] == 0 {
			delete(counts.open, key)
		}
	}, nil
}

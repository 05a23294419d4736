package mcpapi

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sayso-voice/sayso/internal/store"
)

// requestMemory is how long a request that is sent again is known for one.
const requestMemory = 24 * time.Hour

// request is the record of a call that the client can name again.
type request struct {
	id, content, stepID string
	cancelled           bool
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// nameInSession is empty without a session, since a client that starts again then counts from 1 again.
func (x *exchange) nameInSession(id mcp.RequestId) string {
	session := x.header.Get(server.HeaderKeySessionID)
	if session == "" || id.IsNil() {
		return ""
	}
	return digest(x.who.Token, session, id.String())
}

// names are those by which this call may be sent again.
func (x *exchange) names() (all []string) {
	if name := x.nameInSession(x.ID); name != "" {
		all = append(all, name)
	}
	if key := x.header.Get("Idempotency-Key"); key != "" {
		all = append(all, digest(x.who.Token, key))
	}
	return all
}

// remember stores r unless its id is taken, and returns the record that stands.
func (x *exchange) remember(ctx context.Context, tx *store.Tx, r request) (request, error) {
	if _, err := tx.ExecContext(ctx, `DELETE FROM mcp_requests WHERE workspace = $1 AND learner = $2 AND created_at < $3`,
		x.learner.Workspace, x.learner.ID, store.Now().Add(-requestMemory).UnixMicro()); err != nil {
		return r, err
	}
	err := tx.QueryRowContext(ctx, `INSERT INTO mcp_requests (id, workspace, learner, content, step_id, cancelled, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE SET cancelled = mcp_requests.cancelled OR excluded.cancelled
		RETURNING content, step_id, cancelled`, r.id, x.learner.Workspace, x.learner.ID, r.content, r.stepID, r.cancelled,
		store.Now().UnixMicro()).Scan(&r.content, &r.stepID, &r.cancelled)
	return r, err
}

// claim returns nil the first time that any node sees this call, and afterwards the answer to a repeat.
func (x *exchange) claim(ctx context.Context, params mcp.CallToolParams, stepID string) (*mcp.CallToolResult, error) {
	names := x.names()
	if names == nil {
		return nil, nil
	}
	content := digest(params.Name, string(params.RawArguments))
	first := request{content: content, stepID: stepID}
	err := x.engine.DB.WriteFor(ctx, x.learner.Key(), func(ctx context.Context, tx *store.Tx) (err error) {
		for _, first.id = range names {
			if first, err = x.remember(ctx, tx, first); err != nil || first.stepID != stepID {
				break
			}
		}
		return err
	})
	switch {
	case err != nil || first.stepID == stepID:
		return nil, err
	case first.stepID == "": // its cancellation came first
		return mcp.NewToolResultError("Nothing ran. " + string(cancelledByClient)), nil
	case first.content != content:
		return mcp.NewToolResultError("Nothing ran. This request's id was already used for a different call."), nil
	}
	step, err := x.engine.Gate.Step(ctx, first.stepID)
	if errors.Is(err, store.ErrNotFound) || err == nil && !step.Finished() {
		return mcp.NewToolResultError("This request was received before, and is not carried out twice. Do not retry unless the user asks."), nil
	}
	return resultOf(step), err
}

// cancelRequest stops the call that a notification names, whichever node has it, even if it has yet to arrive.
func (x *exchange) cancelRequest(ctx context.Context) error {
	name := x.nameInSession(x.Params.RequestID)
	if name == "" {
		return nil
	}
	return x.engine.DB.WriteFor(ctx, x.learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		tx.OnCommit(func() { x.engine.Bus.Wake(Topic(x.learner.Workspace)) })
		_, err := x.remember(ctx, tx, request{id: name, cancelled: true})
		return err
	})
}

func (x *exchange) isCancelled(ctx context.Context) (cancelled bool, err error) {
	if name := x.nameInSession(x.ID); name != "" {
		err = x.engine.DB.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM mcp_requests WHERE id = $1 AND cancelled)`, name).Scan(&cancelled)
	}
	return cancelled, err
}
